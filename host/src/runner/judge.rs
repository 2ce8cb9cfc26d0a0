//! What was wrong with a run. The host judges what holds for every scenario, so that no pack can
//! pass an agent that hung, crashed or never called the model.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::agent::{Cut, Finished, MAX_OUTPUT_BYTES};
use super::folder::Folder;
use super::{Case, Runner};
use crate::components::catalog::Scenario;
use crate::mock::{Entry, is_miss};
use crate::model::{
    Failure, Fault, FaultKind, Message, Outcome, Output, Part, Received, Reply, Role, ToolCall,
};
use crate::process::Exit;

pub enum Stop {
    TimedOut,
    Flooded,
    /// Under a variant, it asked the model more often than this, as it had without.
    Repeated(usize),
    Interrupted,
}

pub fn outcome(
    case: &Case,
    folder: &Folder,
    finished: &Finished<Stop>,
    entries: &[Arc<Entry>],
) -> Outcome {
    let printed = case.agent.profile.output.read(&finished.stdout);
    Outcome {
        scenario: case.scenario.name.clone(),
        data: case.scenario.data.clone(),
        agent: case.agent.profile.name.clone(),
        workspace: folder.path("workspace"),
        exit_code: if let Ok(Exit::Code(code)) = finished.end {
            Some(code)
        } else {
            None
        },
        stdout: finished.stdout.clone(),
        stderr: finished.stderr.clone(),
        output: printed.last_object,
        final_message: printed.final_message,
        usage: printed.usage,
        requests: entries.iter().map(|entry| received(entry)).collect(),
        messages: entries
            .iter()
            .rev()
            .find_map(|entry| messages(entry))
            .unwrap_or_default(),
        changes: BTreeMap::new(),
    }
}

fn received(entry: &Entry) -> Received {
    let timeline = entry
        .trace
        .iter()
        .flat_map(|trace| trace.timeline.lock().unwrap().clone())
        .collect();
    Received {
        timeline,
        ..entry.received.clone()
    }
}

/// What the scenario was shown, and its answer unless a fault kept that from the agent.
fn messages(entry: &Entry) -> Option<Vec<Message>> {
    let (shown, reply) = entry.exchange.as_ref()?;
    let answered = matches!(entry.received.fault, None | Some(FaultKind::Stall));
    Some(
        shown
            .iter()
            .cloned()
            .chain(answered.then(|| spoken(reply)))
            .collect(),
    )
}

/// Why there is no verdict, if the agent ran out of time in retries that the scenario allows to be slow.
pub fn undecided(
    case: &Case,
    runner: &Runner,
    finished: &Finished<Stop>,
    outcome: &Outcome,
) -> Option<String> {
    let faults = outcome
        .turns()
        .filter(|request| request.fault.is_some())
        .count();
    let timed_out = matches!(finished.end, Err(Cut::Stopped(Stop::TimedOut)));
    (case.scenario.setup.slow_retries && timed_out && faults > 1).then(|| {
        format!(
            "undecided: it was still retrying after {faults} faults in {:?}; raise --timeout",
            runner.timeout
        )
    })
}

fn spoken(reply: &Reply) -> Message {
    let part = |output: &Output| match output {
        Output::Text(chunks) => Part::Text(chunks.concat()),
        Output::Thinking(chunks) => Part::Thinking(chunks.concat()),
        Output::ToolCall(call) => Part::ToolCall(ToolCall {
            id: call.id.clone().unwrap_or_default(),
            name: call.name.clone(),
            input: call.input.clone(),
        }),
    };
    Message {
        role: Role::Assistant,
        parts: reply.parts.iter().map(part).collect(),
    }
}

pub fn conduct(
    case: &Case,
    runner: &Runner,
    finished: &Finished<Stop>,
    entries: &[Arc<Entry>],
    dropped: u64,
) -> Vec<Failure> {
    let mut failures = Vec::from_iter(ending(case, runner, &finished.end));
    for Entry {
        received:
            Received {
                method,
                path,
                kind,
                status,
                ..
            },
        error,
        ..
    } in entries.iter().map(AsRef::as_ref)
    {
        if is_miss(kind, method) || kind == Received::REFUSED {
            let actual = format!("{status}: {}", error.as_deref().unwrap_or_default());
            let failure = Failure::new(
                format!("{method} {path}"),
                "a request that the mock can answer",
                actual,
            );
            if !failures.contains(&failure) {
                failures.push(failure);
            }
        }
    }
    if entries
        .iter()
        .all(|entry| entry.received.kind != Received::TURN)
    {
        let others: Vec<_> = entries
            .iter()
            .map(|it| {
                format!(
                    "{} {} ({})",
                    it.received.method, it.received.path, it.received.status
                )
            })
            .collect();
        let actual = if others.is_empty() {
            "the agent never called the model".into()
        } else {
            format!("only {}", others.join(", "))
        };
        failures.push(Failure::new(
            "requests to the model",
            "at least one message request",
            actual,
        ));
    }
    if dropped > 0 {
        failures.push(Failure::new(
            "the journal",
            "room for every request",
            format!("{dropped} did not fit"),
        ));
    }
    failures
}

fn ending(case: &Case, runner: &Runner, end: &Result<Exit, Cut<Stop>>) -> Option<Failure> {
    let hint = match runner.bubblewrap {
        Some(_) => "; if the agent needs files that the seal hides, pass --mount PATH",
        None => "",
    };
    let (check, expected, actual) = match end {
        Ok(Exit::Code(0)) | Err(Cut::Stopped(Stop::Interrupted)) => return None,
        Ok(Exit::Code(code @ (126 | 127))) => (
            "the exit code",
            "0".into(),
            format!("{code}, a program was not found{hint}"),
        ),
        Ok(Exit::Code(_)) if case.scenario.setup.any_exit => return None,
        Ok(Exit::Code(code)) => ("the exit code", "0".into(), code.to_string()),
        Ok(Exit::Signal(signal)) => (
            "the exit code",
            "0".into(),
            format!("killed by signal {signal}"),
        ),
        Ok(Exit::NotStarted(error)) => (
            "starting the agent",
            "it starts".into(),
            format!("{error}{hint}"),
        ),
        Err(Cut::Stopped(Stop::TimedOut)) => (
            "the time limit",
            format!("an exit within {:?} (--timeout)", runner.timeout),
            "timed out, and was killed".into(),
        ),
        Err(Cut::Stopped(Stop::Flooded)) => {
            let expected = format!("at most {} requests (--max-requests)", runner.max_requests);
            (
                "the request cap",
                expected,
                "it sent more, and was stopped".into(),
            )
        }
        Err(Cut::Stopped(Stop::Repeated(turns))) => (
            "requests to the model",
            format!("{turns}, as in the plain run"),
            "it asked again, and was stopped".into(),
        ),
        Err(Cut::TooMuchOutput) => {
            let expected = format!(
                "at most {} MiB each of stdout and stderr",
                MAX_OUTPUT_BYTES >> 20
            );
            (
                "the output limit",
                expected,
                "it printed more, and was stopped".into(),
            )
        }
    };
    Some(Failure::new(check, expected, actual))
}

/// A fault that never struck has tested nothing. One of its attempts is enough, since an agent may give up early.
pub fn idle_faults(entries: &[Arc<Entry>]) -> Vec<Failure> {
    let mut turns = BTreeMap::<usize, Vec<(u32, &[Fault])>>::new();
    for entry in entries {
        let asked = entry
            .exchange
            .iter()
            .map(|(_, reply)| (entry.received.attempt, &reply.faults[..]));
        turns.entry(entry.received.turn).or_default().extend(asked);
    }
    let mut failures = Vec::new();
    for (turn, asked) in turns {
        let struck: Vec<_> = asked
            .iter()
            .filter_map(|(attempt, faults)| faults.iter().find(|fault| fault.hits(*attempt)))
            .collect();
        let last = asked.iter().map(|(attempt, _)| *attempt).max().unwrap_or(0);
        for fault in asked
            .iter()
            .flat_map(|(_, faults)| *faults)
            .filter(|fault| !struck.contains(fault))
        {
            let why = match (1..=last).any(|attempt| fault.hits(attempt)) {
                true => "another fault comes before it".into(),
                false => format!("the agent's last attempt was number {last}"),
            };
            let expected = format!("a strike by {}", serde_json::json!(fault));
            let failure = Failure::new(
                format!("the faults of turn {turn}"),
                expected,
                format!("it never struck: {why}"),
            );
            if !failures.contains(&failure) {
                failures.push(failure);
            }
        }
    }
    failures
}

/// A check that cannot finish has not passed.
pub async fn by_scenario(scenario: &Scenario, outcome: &Outcome, folder: &Folder) -> Vec<Failure> {
    let verdict = scenario
        .check(outcome, &folder.root().join("workspace"))
        .await;
    match verdict {
        Ok(failures) => failures.into_iter().map(without_errno).collect(),
        Err(error) => vec![Failure::new(
            "the scenario's checks",
            "a verdict",
            format!("{error:#}"),
        )],
    }
}

/// A component's error numbers are WASI's, and mean something else on the user's system.
fn without_errno(mut failure: Failure) -> Failure {
    if let Some((words, number)) = failure
        .actual
        .strip_suffix(')')
        .and_then(|it| it.rsplit_once(" (os error "))
        && number.parse::<u8>().is_ok()
    {
        failure.actual.truncate(words.len());
    }
    failure
}
