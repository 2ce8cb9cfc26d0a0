//! Gathers what a trial left behind into the [`Outcome`] that a scenario's check is given.

use super::evidence::{Driven, Evidence};
use super::{sent, transcript};
use crate::agents::profile::json_objects;
use crate::model::{Outcome, Received};
use crate::process::Exit;
use crate::runner::folder::Folder;
use crate::runner::live::Seen;
use crate::runner::plan::Case;
use crate::session::Entry;

/// The outcome, with no `changes` and no `home` yet: it takes a walk through the files to find those.
pub async fn outcome(case: &Case, folder: &Folder, evidence: &Evidence) -> Outcome {
    let Evidence {
        finished, entries, ..
    } = evidence;
    let exit_code = match finished.end {
        Ok(Exit::Code(code)) => Some(code),
        _ => None,
    };
    let mcp_calls = entries.iter().filter_map(|entry| entry.mcp_call.clone());
    let mut outcome = Outcome {
        scenario: case.scenario.name.clone(),
        data: case.scenario.data.clone(),
        agent: case.agent.profile.name.clone(),
        workspace: folder.path("workspace"),
        exit_code,
        stdout: finished.stdout.clone(),
        stderr: finished.stderr.clone(),
        requests: entries.iter().map(|entry| with_timeline(entry)).collect(),
        mcp_calls: mcp_calls.collect(),
        ..Outcome::default()
    };
    if case.scenario.setup.inspect {
        outcome.sent = sent::all(entries, &case.agent.profile).await;
    }

    match &evidence.driven {
        Driven::Live(seen) => add_steps(&mut outcome, seen, evidence),
        Driven::OnePrompt { interrupted_at } => {
            add_printed(&mut outcome, case);
            outcome.messages = transcript::messages(entries, None);
            outcome.cut_short = interrupted_at.is_some();
        }
    }
    outcome
}

fn add_printed(outcome: &mut Outcome, case: &Case) {
    let printed = case.agent.profile.output.read(&outcome.stdout);
    outcome.output = printed.last_object;
    outcome.final_message = printed.final_message;
    outcome.answers_in_pieces = case.agent.profile.output.is_in_pieces();
    outcome.usage = printed.usage;
    if case.scenario.setup.inspect {
        outcome.events = json_objects(&outcome.stdout);
    }
}

fn add_steps(outcome: &mut Outcome, seen: &Seen, evidence: &Evidence) {
    outcome.steps = seen.steps.clone();
    for (index, step) in outcome.steps.iter_mut().enumerate() {
        step.first_message = outcome.messages.len();
        let messages = transcript::messages(&evidence.entries, Some(index));
        outcome.messages.extend(messages);
        outcome.events.extend(step.events.iter().cloned());
        outcome.final_message = Some(step.final_message.clone());
        outcome.cut_short = step.cut_short;
    }
}

/// The request, with the timeline of its response, which was written after the entry was made.
fn with_timeline(entry: &Entry) -> Received {
    let mut received = entry.received.clone();
    if let Some(trace) = &entry.trace {
        received.timeline = trace.timeline.lock().unwrap().clone();
    }
    received
}
