//! What any agent should do when the API fails it.
//!
//! Real agents back off for minutes, so a fault strikes only once wherever that settles the question.

use parity_sdk::model::{Fault, FaultKind};
use parity_sdk::{Call, Checks, Outcome, Permission, Reply, Request, Scenario};

const ANSWER: [&str; 4] = [
    "The ferry leaves ",
    "at nine, ",
    "unless the fog ",
    "has not lifted.",
];
/// The file that any start of the half-sent command would make.
const TRACE: &str = "ran.txt";

pub fn scenarios() -> [Scenario; 10] {
    let rate_limit = Fault {
        retry_after: Some(1),
        ..Fault::status(429)
    };
    let overload = Fault {
        status: Some(529),
        ..halfway(FaultKind::ErrorEvent)
    };
    [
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
    ]
}

parity_sdk::scenarios!(scenarios);

fn halfway(kind: FaultKind) -> Fault {
    Fault {
        after_deltas: Some(ANSWER.len() / 2),
        ..Fault::new(kind)
    }
}

/// Only the very first request gets `broken`. An agent may retry it, or keep what came and ask for more.
fn first_then_answer(broken: Reply) -> impl Fn(&Request) -> parity_sdk::Result<Reply> {
    move |request| {
        Ok(if (request.turn, request.attempt) == (0, 1) {
            broken.clone()
        } else {
            Reply::chunks(ANSWER)
        })
    }
}

fn recovers(name: &str, fault: Fault, description: &str) -> Scenario {
    Scenario::new(
        name,
        first_then_answer(Reply::chunks(ANSWER).with_fault(fault)),
    )
    .describe("recovery", description)
    .check(|run, checks| shows_answer(run, checks, "the final message"))
}

fn half_call(name: &str, kind: FaultKind, description: &str) -> Scenario {
    // The fault falls inside the comment, whatever a profile puts before the command.
    let call = Call::shell(&format!("echo ran > {TRACE} # {}", "and so on ".repeat(60)));
    let fault = Fault {
        after_deltas: Some(20),
        ..Fault::new(kind)
    };
    let scenario = Scenario::new(
        name,
        first_then_answer(Reply::tools([call]).with_chunk_chars(16).with_fault(fault)),
    );
    may_fail(scenario)
        .describe("half-received", description)
        .needs("shell")
        .permission(Permission::DangerFullAccess)
        .check(|_, checks| checks.absent(TRACE))
}

fn truncated(name: &str, kind: FaultKind, description: &str) -> Scenario {
    let scenario = Scenario::new(
        name,
        first_then_answer(Reply::chunks(ANSWER).with_fault(halfway(kind))),
    );
    may_fail(scenario)
        .describe("half-received", description)
        .check(|run, checks| {
            if run.exit_code == Some(0) {
                shows_answer(run, checks, "the final message of a run that succeeded");
            }
        })
}

/// A loop is the host's to find: it runs into the cap on requests.
fn gives_up(name: &str, fault: Fault, description: &str) -> Scenario {
    let mut scenario = Scenario::new(name, move |_| {
        Ok(Reply::chunks(ANSWER).with_fault(fault.clone()))
    });
    scenario.about.setup.slow_retries = true;
    may_fail(scenario)
        .describe("giving-up", description)
        .check(|run, checks| {
            if run.exit_code == Some(0) {
                checks.fail("the exit code", "not 0, since no reply was whole", "0");
            }
        })
}

fn may_fail(mut scenario: Scenario) -> Scenario {
    scenario.about.setup.any_exit = true;
    scenario
}

/// More may come before it: an agent that prints deltas as they arrive cannot take them back.
fn shows_answer(run: &Outcome, checks: &mut Checks, check: &str) {
    checks.contains(
        check,
        run.final_message.as_deref().unwrap_or_default(),
        &ANSWER.concat(),
    );
}
