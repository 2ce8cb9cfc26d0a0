//! Checks a finished run: first what holds for every script, then what this one expects.

use std::collections::BTreeSet;

use parity_sdk::model::{FaultKind, Output, Portable, Received, Stop, Usage};
use parity_sdk::{Checks, Outcome, Reply, Result};

use crate::program::{ExpectedText, Fact, Program, Subject, Test, Turn};
use crate::template;

// A profile's expected failures refer to checks by these names.
const FINAL_MESSAGE: &str = "the final message";
const ATTEMPTS: &str = "the attempts at each turn";

pub fn judge(program: &Program, run: &Outcome, checks: &mut Checks) -> Result<()> {
    let turns = program.turns()?;
    let expect = program.expect()?;

    check_every_turn_was_asked_for(&turns, run, checks);
    // A script that counts the requests has said for itself which retries it wants.
    let counts_requests = |fact: &Fact| matches!(fact, Fact::Requests(_) | Fact::Attempts(_));
    if !expect.facts.iter().any(counts_requests) {
        check_no_answered_turn_was_repeated(&turns, run, checks);
        check_no_silent_surrender(&turns, run, checks);
    }
    check_every_tool_call_has_a_result(&turns, run, checks);
    check_final_message(run, checks);

    for expected in &expect.texts {
        check_text(expected, run, checks);
    }
    for fact in &expect.facts {
        check_fact(fact, run, checks);
    }
    // This comes last, since it leaves out the files that the expectations have named.
    check_no_other_file_changed(&turns, run, checks);
    Ok(())
}

fn check_every_turn_was_asked_for(turns: &[Turn], run: &Outcome, checks: &mut Checks) {
    let expected: BTreeSet<_> = (0..turns.len()).collect();
    let asked: BTreeSet<_> = run.turns().map(|request| request.turn).collect();
    if asked != expected {
        let describe = |indexes| format!("requests for the turns {:?}", Vec::from_iter(indexes));
        checks.fail("the turns", describe(expected), describe(asked));
    }
}

fn check_no_answered_turn_was_repeated(turns: &[Turn], run: &Outcome, checks: &mut Checks) {
    let mut answered = BTreeSet::new();
    let mut repeated = BTreeSet::new();
    for request in run.turns() {
        // A request beyond the script's end has been reported with the turns.
        let Some(turn) = turns.get(request.turn) else {
            continue;
        };
        if answered.contains(&request.turn) {
            repeated.insert(request.turn);
        }
        if !invites_retry(request, &turn.reply, run) {
            answered.insert(request.turn);
        }
    }

    if !repeated.is_empty() {
        let repeated = Vec::from_iter(repeated);
        checks.fail(
            ATTEMPTS,
            "no further request for a turn that was answered whole",
            format!("further requests for the turns {repeated:?}"),
        );
    }
}

/// Whether a sound agent may ask again after the answer that this request got.
fn invites_retry(request: &Received, reply: &Reply, run: &Outcome) -> bool {
    let failed = request.fault.is_some() || request.status != 200;
    let stopped_short = !matches!(
        reply.stop_reason(),
        Stop::EndTurn | Stop::ToolUse | Stop::StopSequence
    );
    // An agent that finds a paced reply too slow finds every attempt so, and gives up in the end.
    let timed_out = reply.pacing.is_some() && run.exit_code != Some(0);
    let is_garbled = reply.calls().any(|call| call.raw);
    failed || stopped_short || is_garbled || timed_out || is_blank(reply)
}

fn is_blank(reply: &Reply) -> bool {
    reply.parts.iter().all(|part| match part {
        Output::Text(deltas) => deltas.iter().all(|delta| delta.trim().is_empty()),
        Output::Thinking(_) => true,
        Output::ToolCall(_) => false,
    })
}

/// An agent may not end as if all were well, with no answer, where one more attempt would get it.
fn check_no_silent_surrender(turns: &[Turn], run: &Outcome, checks: &mut Checks) {
    let Some(request) = run.turns().last() else {
        return;
    };
    let Some(turn) = turns.get(request.turn) else {
        return;
    };
    // A stream that stalls may yet have carried on to its end.
    let failed = request.fault.is_some_and(|kind| kind != FaultKind::Stall);
    let next_attempt = request.attempt.saturating_add(1);
    let faults = &turn.reply.faults;
    let retry_would_fail = faults.iter().any(|fault| fault.hits(next_attempt));
    let shown = run.final_message.as_deref().unwrap_or_default();

    if failed && !retry_would_fail && run.exit_code == Some(0) && shown.trim().is_empty() {
        checks.fail(
            FINAL_MESSAGE,
            "the answer that a retry would get, or an exit code other than 0",
            "no answer, and the exit code 0",
        );
    }
}

fn check_every_tool_call_has_a_result(turns: &[Turn], run: &Outcome, checks: &mut Checks) {
    let tool_calls = turns.iter().flat_map(|turn| turn.reply.calls()).count();
    let results = run.results().len();
    if results != tool_calls {
        let expected = format!("{tool_calls}, one for each call");
        checks.fail("the tool results", expected, results.to_string());
    }
}

fn check_final_message(run: &Outcome, checks: &mut Checks) {
    // An agent that gives up has no answer to show. Whether it may is a matter of the exit code.
    if run.exit_code != Some(0) {
        return;
    }
    let said = run.last_reply();
    match &run.final_message {
        Some(shown) => checks.equal(FINAL_MESSAGE, shown.trim(), said.trim()),
        None if said.trim().is_empty() => {}
        None => {
            let actual = format!("none in the output {:?}", run.stdout);
            checks.fail(FINAL_MESSAGE, format!("{said:?}"), actual);
        }
    }
}

fn check_no_other_file_changed(turns: &[Turn], run: &Outcome, checks: &mut Checks) {
    let Some(written) = written_paths(turns) else {
        return;
    };
    for path in written {
        checks.may_change(path);
    }
    checks.rest_unchanged(run);
}

/// The files that the script's tool calls write, or `None` if one of them might change any file.
fn written_paths(turns: &[Turn]) -> Option<Vec<&str>> {
    let mut paths = Vec::new();
    for call in turns.iter().flat_map(|turn| turn.reply.calls()) {
        match call.portable {
            Some(Portable::Read | Portable::Search) => {}
            Some(Portable::Write) => {
                let path = call.input["path"].as_str()?;
                if template::has_tag(path) {
                    return None;
                }
                paths.push(path);
            }
            Some(Portable::Shell) | None => return None,
        }
    }
    Some(paths)
}

fn check_text(expected: &ExpectedText, run: &Outcome, checks: &mut Checks) {
    let name = check_name(&expected.subject);
    for text in texts_of(&expected.subject, run, checks) {
        for test in &expected.tests {
            match test {
                Test::Equals(whole) => checks.equal(&name, &text, whole),
                Test::Contains(part) => checks.contains(&name, &text, part),
                Test::Lacks(part) => checks.lacks(&name, &text, part),
            }
        }
    }
}

fn check_name(subject: &Subject) -> String {
    match subject {
        Subject::FinalMessage => FINAL_MESSAGE.into(),
        Subject::Stdout => "stdout".into(),
        Subject::Stderr => "stderr".into(),
        Subject::Model => "the requested model".into(),
        Subject::File(path) => format!("the file {path}"),
        Subject::ToolResult(index) => format!("tool result {index}"),
    }
}

/// The texts to test. A text that is missing is a failure.
fn texts_of(subject: &Subject, run: &Outcome, checks: &mut Checks) -> Vec<String> {
    let text = match subject {
        Subject::FinalMessage => run.final_message.clone(),
        Subject::Stdout => Some(run.stdout.clone()),
        Subject::Stderr => Some(run.stderr.clone()),
        Subject::ToolResult(index) => run.results().get(*index).map(|result| result.text.clone()),
        // A file that cannot be read is reported with the reason.
        Subject::File(path) => return Vec::from_iter(checks.read(path)),
        Subject::Model => {
            let models: BTreeSet<_> = run.turns().map(|request| request.model.clone()).collect();
            return Vec::from_iter(models);
        }
    };
    if text.is_none() {
        checks.fail(&check_name(subject), "a text to check", "there is none");
    }
    Vec::from_iter(text)
}

fn check_fact(fact: &Fact, run: &Outcome, checks: &mut Checks) {
    match fact {
        Fact::Absent(path) => checks.absent(path),
        Fact::IsError { index, is_error } => check_is_error(*index, *is_error, run, checks),
        Fact::Requests(count) => {
            checks.equal("the number of requests", run.turns().count(), *count);
        }
        Fact::Attempts(counts) => {
            let attempts_at = |turn| run.turns().filter(|request| request.turn == turn).count();
            let made: Vec<_> = (0..counts.len()).map(attempts_at).collect();
            checks.equal(ATTEMPTS, &made, counts);
        }
        Fact::Streamed(expected) => {
            if let Some(other) = run.turns().find(|request| request.stream != *expected) {
                checks.equal("whether requests are streamed", other.stream, *expected);
            }
        }
        Fact::Usage(expected) => {
            if run.usage != Some(*expected) {
                let actual = run.usage.map_or("none".into(), describe_usage);
                checks.fail("the reported usage", describe_usage(*expected), actual);
            }
        }
        Fact::ExitCode(expected) => {
            if let Some(actual) = run.exit_code {
                checks.equal("the exit code", actual, *expected);
            }
        }
    }
}

fn check_is_error(index: usize, expected: bool, run: &Outcome, checks: &mut Checks) {
    let results = run.results();
    // A result that is missing has been reported with its text.
    let Some(result) = results.get(index) else {
        return;
    };
    if result.is_error != expected {
        let describe = |is_error| if is_error { "an error" } else { "no error" };
        let name = check_name(&Subject::ToolResult(index));
        let actual = format!("{}: {:?}", describe(result.is_error), result.text);
        checks.fail(&name, describe(expected), actual);
    }
}

fn describe_usage(usage: Usage) -> String {
    format!(
        "{} tokens in, {} out",
        usage.input_tokens, usage.output_tokens
    )
}
