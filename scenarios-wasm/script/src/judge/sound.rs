//! What any sound agent does, whatever the model says. `expect.sound` asks for this in place of the checks in `turns`.
//!
//! Such an agent may retry, ask the model to go on, or give up when it has reason to.

use parity_sdk::model::{Output, Received, Stop};
use parity_sdk::{Checks, Outcome, Reply};

use super::turns::{Stretch, is_blank, is_garbled, stops_short, was_broken};
use super::{FINAL_MESSAGE, fates};
use crate::program::Turn;

const GIVING_UP: &str = "giving up";
const RESULTS: &str = "the tool results";
/// What Python, Rust, Go, Node.js and Bun print when an error is not caught.
const SIGNS_OF_A_CRASH: [&str; 5] = [
    "Traceback (most recent call last)",
    "panicked at",
    "[running]:",
    "\nNode.js v",
    "\nBun v",
];

/// The last request of a stretch, and the reply that it was due.
struct Last<'a> {
    request: &'a Received,
    reply: &'a Reply,
}

/// Whether a new request was taken for a turn that had been played, so that the script repeated its calls.
///
/// That happens if the agent shortens its history by itself, or keeps a broken reply and joins the next one to it.
/// A request that was sent before is no such thing: that agent has only forgotten what it did.
pub fn has_lost_its_place(stretch: &Stretch, run: &Outcome) -> bool {
    let calls_a_tool = |turn: usize| stretch.turns.get(turn).is_some_and(Turn::calls_a_tool);
    let repeats = |earlier: &Received, later: &Received| {
        let stays = later.turn == earlier.turn && !was_broken(earlier) && calls_a_tool(later.turn);
        later.attempt == 1 && (later.turn < earlier.turn || stays)
    };
    let requests = stretch.requests(run);
    requests.windows(2).any(|pair| repeats(pair[0], pair[1]))
}

pub fn check(stretch: &Stretch, run: &Outcome, checks: &mut Checks) {
    if stretch.is_cut_short || stretch.turns.is_empty() {
        return;
    }
    let Some(request) = stretch.requests(run).pop() else {
        return checks.fail(&stretch.name("the turns"), "a request", "there was none");
    };
    let last = Last {
        request,
        reply: &stretch.turns[request.turn.min(stretch.turns.len() - 1)].reply,
    };

    if gave_up(stretch, run) {
        check_it_had_reason_to_give_up(stretch, &last, run, checks);
    } else if was_broken(request) {
        check_the_broken_reply_was_whole_enough(stretch, &last, run, checks);
    } else if last.reply.calls().next().is_some() && !stops_short(last.reply) {
        let expected = "a request that returns the results of the last tool calls";
        checks.fail(
            &stretch.name(RESULTS),
            expected,
            "it ended as if all were well",
        );
    } else {
        check_answer(stretch, &last, run, checks);
    }
    check_no_call_was_dropped(stretch, &last, run, checks);
}

/// A live agent may also say so by its reason for stopping.
fn gave_up(stretch: &Stretch, run: &Outcome) -> bool {
    let step = stretch.step.and_then(|step| run.steps.get(step));
    stretch.ending(run).gave_up || step.is_some_and(|step| step.stop_reason != "end_turn")
}

fn check_it_had_reason_to_give_up(
    stretch: &Stretch,
    last: &Last,
    run: &Outcome,
    checks: &mut Checks,
) {
    if was_broken(last.request) {
        return;
    }
    // An API may leave out a garbled tool call, so that there is nothing to answer but by asking again.
    let stays_garbled = is_garbled(last.reply) && last.request.attempt > 1;
    let has_reason = stops_short(last.reply) || is_blank(last.reply) || stays_garbled;
    let has_crashed = SIGNS_OF_A_CRASH
        .iter()
        .any(|sign| run.stderr.contains(sign));
    if has_reason && !has_crashed {
        return;
    }

    let expected = if has_reason {
        "an orderly end"
    } else if last.reply.stop_reason() == Stop::ToolUse {
        "a result for each tool call, be it an error"
    } else {
        "the model's answer, which arrived whole"
    };
    let how = if has_crashed { "crashed" } else { "gave up" };
    let actual = format!("it {how}, with {}", ending_in_words(stretch, run));
    checks.fail(&stretch.name(GIVING_UP), expected, actual);
}

fn ending_in_words(stretch: &Stretch, run: &Outcome) -> String {
    match stretch.step.and_then(|step| run.steps.get(step)) {
        Some(step) => match &step.error {
            Some(error) => format!("the error {error:?}"),
            None => format!("the stop reason {:?}", step.stop_reason),
        },
        None => match run.exit_code {
            Some(code) => format!("the exit code {code}"),
            None => "a signal".into(),
        },
    }
}

/// A fault may strike after the last word of an answer. Only then may the agent end as if all were well.
fn check_the_broken_reply_was_whole_enough(
    stretch: &Stretch,
    last: &Last,
    run: &Outcome,
    checks: &mut Checks,
) {
    let shown = stretch.ending(run).shown.unwrap_or_default().trim();
    let is_answer = last.reply.calls().next().is_none();
    if is_answer && shown.ends_with(text_of(last.reply).trim()) {
        return;
    }
    checks.fail(
        &stretch.name("ending after a fault"),
        "a retry, or an end that says that it failed",
        format!("it ended as if all were well, with the answer {shown:?}"),
    );
}

fn check_answer(stretch: &Stretch, last: &Last, run: &Outcome, checks: &mut Checks) {
    let ending = stretch.ending(run);
    let shown = ending.shown.unwrap_or_default().trim();
    let said = ending.said.trim();
    let name = stretch.name(FINAL_MESSAGE);

    // An agent may withhold a refusal, and say what it likes about silence.
    if said.is_empty() || last.reply.stop_reason() == Stop::Refusal {
        return;
    }
    if stops_short(last.reply) {
        // It may add a notice.
        return checks.contains(&name, shown, said);
    }
    if !may_follow_other_text(stretch, last, run) || !shown.ends_with(said) {
        checks.equal(&name, shown, said);
    }
}

/// Whether the answer goes on from an earlier reply, or follows a part of one that could not be taken back.
fn may_follow_other_text(stretch: &Stretch, last: &Last, run: &Outcome) -> bool {
    if run.answers_in_pieces && stretch.requests(run).into_iter().any(was_broken) {
        return true;
    }
    let Some(previous) = last.request.turn.checked_sub(1) else {
        return false;
    };
    let Some(turn) = stretch.turns.get(previous) else {
        return true;
    };
    let called_tools = turn.reply.stop_reason() == Stop::ToolUse && !is_garbled(&turn.reply);
    !called_tools || !fates::arrived_whole(stretch, previous, run)
}

fn check_no_call_was_dropped(stretch: &Stretch, last: &Last, run: &Outcome, checks: &mut Checks) {
    if stretch.summed_up_turns(run) > 0 || has_lost_its_place(stretch, run) {
        return;
    }
    for (index, turn) in stretch.turns.iter().enumerate().take(last.request.turn) {
        // After a fault, an agent may send back the calls of the broken attempt too.
        let mut attempts = stretch.requests(run).into_iter();
        let was_usable = fates::arrived_whole(stretch, index, run)
            && !attempts.any(|request| request.turn == index && was_broken(request))
            && !stops_short(&turn.reply)
            && !is_garbled(&turn.reply);
        let fates = fates::of_turn(stretch, index, run);
        if was_usable && fates.iter().any(|fate| matches!(fate, fates::Fate::Open)) {
            let expected = format!("one for each tool call of turn {index}");
            checks.fail(&stretch.name(RESULTS), expected, "a call was left out");
        }
    }
}

fn text_of(reply: &Reply) -> String {
    let texts = reply
        .parts
        .iter()
        .filter(|part| matches!(part, Output::Text(_)));
    texts.map(|part| part.chunks().concat()).collect()
}
