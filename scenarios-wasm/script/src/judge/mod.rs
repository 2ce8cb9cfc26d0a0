//! Checks a finished run: first what holds for every script, then what this one expects.

mod events;
mod expected;
mod fates;
mod requests;
mod sound;
mod turns;

use parity_sdk::model::{Approval, Portable, Thread};
use parity_sdk::{Checks, Outcome, Result};

use crate::program::{Expect, Fact, Program, StepPart, Turn};
use crate::template;
use turns::Stretch;

// A profile's expected failures refer to checks by their names.
const FINAL_MESSAGE: &str = "the final message";
const ATTEMPTS: &str = "the attempts at each turn";

pub fn judge(program: &Program, run: &Outcome, checks: &mut Checks) -> Result<()> {
    let turns = program.turns(None)?;
    let subagent = program.turns(Some(Thread::Subagent))?;
    let summary = program.turns(Some(Thread::Summary))?;
    let steps = program.steps()?;
    let expect = program.expect()?;

    let main = Stretch::of_main(&turns, &steps, run);
    let threads = [
        Stretch::of_thread(Thread::Subagent, &subagent),
        Stretch::of_thread(Thread::Summary, &summary),
    ];
    let threads = threads.iter().filter(|thread| !thread.turns.is_empty());
    for stretch in main.iter().chain(threads) {
        if !expect.sound {
            stretch.check_every_turn_was_asked_for(run, checks);
        }
        requests::check(stretch, run, checks);
    }
    if expect.sound {
        for stretch in &main {
            sound::check(stretch, run, checks);
        }
    } else {
        check_the_script_was_followed(&expect, &main, run, checks);
        let lists_mcp_calls = |fact: &Fact| matches!(fact, Fact::McpCalls(_));
        if !expect.facts.iter().any(lists_mcp_calls) {
            check_each_mcp_call_arrived_once(&turns, &subagent, run, checks);
        }
    }

    for (index, step) in steps.iter().enumerate() {
        check_step(index, step, run, checks);
    }
    expected::check(&expect, &main, run, checks);
    // This comes last, since it leaves out the files that the expectations have named.
    check_no_other_file_changed(turns.iter().chain(&subagent), run, checks);
    Ok(())
}

fn check_the_script_was_followed(
    expect: &Expect,
    main: &[Stretch],
    run: &Outcome,
    checks: &mut Checks,
) {
    // A script that counts the requests has said for itself which retries it wants.
    let counts_requests = |fact: &Fact| matches!(fact, Fact::Requests(_) | Fact::Attempts(_));
    if !expect.facts.iter().any(counts_requests) {
        for stretch in main {
            stretch.check_no_answered_turn_was_repeated(run, checks);
            stretch.check_no_silent_surrender(run, checks);
        }
    }
    for stretch in main {
        stretch.check_every_tool_call_has_a_result(run, checks);
        stretch.check_final_message(run, checks);
    }
}

fn check_step(index: usize, step: &StepPart, run: &Outcome, checks: &mut Checks) {
    // The host has reported a step that was never taken.
    let Some(outcome) = run.steps.get(index) else {
        return;
    };
    let name = |check: &str| format!("step {}: {check}", index + 1);
    let message = &outcome.final_message;
    expected::apply(&step.final_message, &name(FINAL_MESSAGE), message, checks);
    if let Some(reason) = &step.stop_reason {
        checks.equal(&name("the stop reason"), &outcome.stop_reason, reason);
    }
    events::check(&step.events, &name(events::CHECK), &outcome.events, checks);
}

/// A denial or an interrupt may keep a call from its server, so there the script must list the calls.
fn check_each_mcp_call_arrived_once(
    turns: &[Turn],
    subagent: &[Turn],
    run: &Outcome,
    checks: &mut Checks,
) {
    let calls = turns
        .iter()
        .chain(subagent)
        .flat_map(|turn| turn.reply.calls());
    let made = calls
        .filter(|call| call.portable == Some(Portable::Mcp))
        .count();
    let mut questions = run.steps.iter().flat_map(|step| &step.questions);
    let was_hindered = run.steps.iter().any(|step| step.cut_short)
        || questions.any(|question| question.approval == Approval::Deny);
    if made > 0 && !was_hindered {
        checks.equal("the number of MCP calls", run.mcp_calls.len(), made);
    }
}

fn check_no_other_file_changed<'a>(
    turns: impl Iterator<Item = &'a Turn>,
    run: &Outcome,
    checks: &mut Checks,
) {
    let Some(written) = written_paths(turns) else {
        return;
    };
    for path in written {
        checks.may_change(path);
    }
    checks.rest_unchanged(run);
}

/// The files that the script's tool calls write, or `None` if one of them might change any file.
fn written_paths<'a>(turns: impl Iterator<Item = &'a Turn>) -> Option<Vec<&'a str>> {
    let mut paths = Vec::new();
    for call in turns.flat_map(|turn| turn.reply.calls()) {
        match call.portable {
            Some(Portable::Read | Portable::Search | Portable::Mcp | Portable::Subagent) => {}
            Some(Portable::Write | Portable::Edit) => {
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
