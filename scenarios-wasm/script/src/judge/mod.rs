//! Checks a finished run: first what holds for every script, then what this one expects.

mod denials;
mod events;
mod expected;
mod fates;
mod json;
mod requests;
mod sound;
mod turns;

use parity_sdk::model::{Approval, Portable, Thread};
use parity_sdk::{Call, Checks, Outcome, Result};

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
    let subagents = Stretch::of_thread(Thread::Subagent, &subagent);
    let summaries = Stretch::of_thread(Thread::Summary, &summary);
    let threads = [&subagents, &summaries]
        .into_iter()
        .filter(|thread| !thread.turns.is_empty());
    for stretch in main.iter().chain(threads) {
        if !expect.sound {
            stretch.check_every_turn_was_asked_for(run, checks);
        }
        requests::check(stretch, run, checks);
    }

    let calls = calls_that_may_run(&main, &subagent, run);
    if expect.sound {
        for stretch in &main {
            sound::check(stretch, run, checks);
        }
    } else {
        check_the_script_was_followed(&expect, &main, run, checks);
        let started = count_of(Portable::Subagent, &calls);
        if started > 0 && !was_hindered(run) {
            subagents.check_each_was_played_once(started, run, checks);
        }
        let lists_mcp_calls = |fact: &Fact| matches!(fact, Fact::McpCalls(_));
        if !expect.facts.iter().any(lists_mcp_calls) {
            check_each_mcp_call_arrived_once(&calls, run, checks);
        }
    }

    for (index, step) in steps.iter().enumerate() {
        check_step(index, step, run, checks);
    }
    expected::check(&expect, &main, run, checks);
    // This comes last, since it leaves out the files that the expectations have named.
    check_no_other_file_changed(&calls, run, checks);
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

/// The calls that the user did not deny, and those of each sub-agent.
fn calls_that_may_run<'a>(
    main: &[Stretch<'a>],
    subagent: &'a [Turn],
    run: &Outcome,
) -> Vec<&'a Call> {
    let mut calls = denials::other_calls(main, run);
    // A sub-agent may also be started by a tool's own name.
    let subagents = count_of(Portable::Subagent, &calls).max(1);
    for _ in 0..subagents {
        calls.extend(subagent.iter().flat_map(|turn| turn.reply.calls()));
    }
    calls
}

fn count_of(tool: Portable, calls: &[&Call]) -> usize {
    let uses = calls.iter().filter(|call| call.portable == Some(tool));
    uses.count()
}

/// Whether a denial or an interrupt may have kept any call from running.
fn was_hindered(run: &Outcome) -> bool {
    let mut questions = run.steps.iter().flat_map(|step| &step.questions);
    run.cut_short
        || run.steps.iter().any(|step| step.cut_short)
        || questions.any(|question| question.approval == Approval::Deny)
}

fn check_each_mcp_call_arrived_once(calls: &[&Call], run: &Outcome, checks: &mut Checks) {
    let made = count_of(Portable::Mcp, calls);
    // A call by a tool's own name may be to an MCP server too.
    let by_name = calls.iter().filter(|call| call.portable.is_none()).count();
    let least = if was_hindered(run) { 0 } else { made };
    let most = made + by_name;

    let arrived = run.mcp_calls.len();
    if !(least..=most).contains(&arrived) {
        let expected = if least == most {
            most.to_string()
        } else {
            format!("{least} to {most}")
        };
        checks.fail("the number of MCP calls", expected, arrived.to_string());
    }
}

fn check_no_other_file_changed(calls: &[&Call], run: &Outcome, checks: &mut Checks) {
    let Some(written) = written_paths(calls) else {
        return;
    };
    for path in written {
        checks.may_change(path);
    }
    checks.rest_unchanged(run);
}

/// The files that the script's tool calls write, or `None` if one of them might change any file.
fn written_paths<'a>(calls: &[&'a Call]) -> Option<Vec<&'a str>> {
    let mut paths = Vec::new();
    for call in calls {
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
