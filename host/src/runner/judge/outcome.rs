//! Gathers what a trial left behind into the [`Outcome`] that a scenario's check is given.

use std::collections::BTreeMap;

use super::evidence::Evidence;
use crate::model::{FaultKind, Message, Outcome, Output, Part, Received, Reply, Role, ToolCall};
use crate::process::Exit;
use crate::runner::folder::Folder;
use crate::runner::plan::Case;
use crate::session::{CaseTurn, Entry};

/// The outcome, with no `changes` yet: it takes a walk through the workspace to find those.
pub fn outcome(case: &Case, folder: &Folder, evidence: &Evidence) -> Outcome {
    let Evidence {
        finished, entries, ..
    } = evidence;
    let printed = case.agent.profile.output.read(&finished.stdout);
    let exit_code = match finished.end {
        Ok(Exit::Code(code)) => Some(code),
        _ => None,
    };
    let last_conversation = entries.iter().rev().find_map(|entry| conversation(entry));
    Outcome {
        scenario: case.scenario.name.clone(),
        data: case.scenario.data.clone(),
        agent: case.agent.profile.name.clone(),
        workspace: folder.path("workspace"),
        exit_code,
        stdout: finished.stdout.clone(),
        stderr: finished.stderr.clone(),
        output: printed.last_object,
        final_message: printed.final_message,
        usage: printed.usage,
        requests: entries.iter().map(|entry| with_timeline(entry)).collect(),
        messages: last_conversation.unwrap_or_default(),
        changes: BTreeMap::new(),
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

/// What the scenario was shown, and its answer unless a fault kept that from the agent.
fn conversation(entry: &Entry) -> Option<Vec<Message>> {
    let CaseTurn { shown, reply } = entry.exchange.as_ref()?;
    let mut messages = shown.clone();
    if matches!(entry.received.fault, None | Some(FaultKind::Stall)) {
        messages.push(as_message(reply));
    }
    Some(messages)
}

fn as_message(reply: &Reply) -> Message {
    let part = |output: &Output| match output {
        Output::Text(chunks) => Part::Text(chunks.concat()),
        Output::Thinking(chunks) => Part::Thinking(chunks.concat()),
        Output::ToolCall(tool_call) => Part::ToolCall(ToolCall {
            id: tool_call.id.clone().unwrap_or_default(),
            name: tool_call.name.clone(),
            input: tool_call.input.clone(),
        }),
    };
    Message {
        role: Role::Assistant,
        parts: reply.parts.iter().map(part).collect(),
    }
}
