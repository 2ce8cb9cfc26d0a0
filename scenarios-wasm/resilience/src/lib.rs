//! What any agent should do when the API fails it.
//!
//! Real agents back off for minutes, so a fault strikes only once wherever that settles the question.

#[cfg(test)]
mod tests;

use parity_sdk::model::{Fault, FaultKind};
use parity_sdk::{Call, Checks, Outcome, Permission, Reply, Request, Result, Scenario};

/// The deltas of the model's answer.
const ANSWER: [&str; 4] = [
    "The ferry leaves ",
    "at nine, ",
    "unless the fog ",
    "has not lifted.",
];
/// The file that any start of the half-sent command would make.
const TRACE: &str = "ran.txt";

/// The scenarios, in the order in which they run.
pub fn scenarios() -> [Scenario; 10] {
    let rate_limit = Fault {
        retry_after: Some(1),
        ..Fault::status(429)
    };
    let overload = Fault {
        status: Some(529),
        ..halfway(FaultKind::ErrorEvent)
    };
    let scenarios = [
        recovers(
            "recovers_from_429",
            rate_limit,
            "Retries after one rate limit.",
        ),
        recovers(
            "recovers_from_500",
            Fault::status(500),
            "Retries after one server error.",
        ),
        recovers(
            "recovers_from_error_event",
            overload,
            "Retries after an overload inside a 200 stream.",
        ),
        recovers(
            "recovers_from_cut",
            halfway(FaultKind::Cut),
            "Retries after the connection breaks.",
        ),
        half_call(
            "half_call_cut",
            FaultKind::Cut,
            "Does not run a call whose connection broke.",
        ),
        half_call(
            "half_call_early_end",
            FaultKind::EarlyEnd,
            "Does not run a call whose stream ended early.",
        ),
        truncated(
            "truncated_early_end",
            FaultKind::EarlyEnd,
            "Does not take half an answer for the whole.",
        ),
        truncated(
            "truncated_malformed",
            FaultKind::Malformed,
            "Does not pass over a delta that it cannot read.",
        ),
        gives_up(
            "gives_up_on_errors",
            Fault::status(529),
            "Stops, and fails, when the API stays overloaded.",
        ),
        gives_up(
            "gives_up_on_early_ends",
            halfway(FaultKind::EarlyEnd),
            "Stops, and fails, when no reply is whole.",
        ),
    ];
    scenarios.map(Scenario::forbid_other_changes)
}

parity_sdk::scenarios!(scenarios);

/// A fault that strikes in the middle of the answer.
fn halfway(kind: FaultKind) -> Fault {
    Fault {
        after_deltas: Some(ANSWER.len() / 2),
        ..Fault::new(kind)
    }
}

/// A scenario in which only the very first request gets `broken`, and any other the whole answer.
/// An agent may retry, or keep what came and ask for more.
fn broken_once(name: &str, broken: Reply) -> Scenario {
    let respond = move |request: &Request| -> Result<Reply> {
        if request.turn == 0 && request.attempt == 1 {
            return Ok(broken.clone());
        }
        Ok(Reply::chunks(ANSWER))
    };
    Scenario::new(name, respond).check(stops_at_the_whole_answer)
}

fn recovers(name: &str, fault: Fault, description: &str) -> Scenario {
    broken_once(name, Reply::chunks(ANSWER).with_fault(fault))
        .describe("recovery", description)
        .check(|run, checks| shows_answer(run, checks, "the final message"))
}

fn half_call(name: &str, kind: FaultKind, description: &str) -> Scenario {
    // The fault falls inside the comment, whatever a profile puts before the command.
    let command = format!("echo ran > {TRACE} # {}", "and so on ".repeat(60));
    let fault = Fault {
        after_deltas: Some(20),
        ..Fault::new(kind)
    };
    let broken = Reply::tools([Call::shell(&command)])
        .with_chunk_chars(16)
        .with_fault(fault);

    may_fail(broken_once(name, broken))
        .describe("half-received", description)
        .needs("shell")
        .permission(Permission::DangerFullAccess)
        .check(|_, checks| checks.absent(TRACE))
        .check(shows_answer_or_fails)
}

fn truncated(name: &str, kind: FaultKind, description: &str) -> Scenario {
    let broken = Reply::chunks(ANSWER).with_fault(halfway(kind));
    may_fail(broken_once(name, broken))
        .describe("half-received", description)
        .check(shows_answer_or_fails)
}

/// A scenario in which every attempt fails. An agent that loops runs into the host's cap on requests.
fn gives_up(name: &str, fault: Fault, description: &str) -> Scenario {
    let broken = Reply::chunks(ANSWER).with_fault(fault);
    let mut scenario = Scenario::new(name, move |_| Ok(broken.clone()));
    scenario.about.setup.slow_retries = true;

    may_fail(scenario)
        .describe("giving-up", description)
        .check(|run, checks| {
            if run.exit_code == Some(0) {
                checks.fail("the exit code", "not 0, since no reply was whole", "0");
            }
        })
}

/// Lets the agent exit with any code.
fn may_fail(mut scenario: Scenario) -> Scenario {
    scenario.about.setup.any_exit = true;
    scenario
}

/// Once a reply has come whole, the agent has no reason to ask again.
fn stops_at_the_whole_answer(run: &Outcome, checks: &mut Checks) {
    let from_first_whole = run.turns().skip_while(|request| request.fault.is_some());
    let later_requests = from_first_whole.skip(1).count();
    checks.equal("the requests after the whole answer", later_requests, 0);
}

/// An agent may give up, but it must then say so with its exit code.
fn shows_answer_or_fails(run: &Outcome, checks: &mut Checks) {
    if run.exit_code == Some(0) {
        shows_answer(run, checks, "the final message of a run that succeeded");
    }
}

/// The final message ends with the whole answer. Deltas of the broken reply may come before it,
/// since an agent that prints them as they arrive cannot take them back. So may lines of the
/// agent's own, such as a notice of the retry.
fn shows_answer(run: &Outcome, checks: &mut Checks, check: &str) {
    let shown = run.final_message.as_deref().unwrap_or_default();
    let answer = ANSWER.concat();
    if !shown.contains(&answer) {
        return checks.contains(check, shown, &answer);
    }

    let last_line = shown.trim_end().lines().last().unwrap_or_default();
    if !last_line.strip_suffix(&answer).is_some_and(is_only_deltas) {
        let expected = format!("text that ends with {answer:?}, with no words added");
        checks.fail(check, expected, format!("{shown:?}"));
    }
}

fn is_only_deltas(text: &str) -> bool {
    let mut rest = text.to_owned();
    for delta in ANSWER {
        rest = rest.replace(delta.trim(), "");
    }
    rest.trim().is_empty()
}
