//! Puts together what was said in the main conversation, from the requests that each repeat a part of it.

use std::sync::Arc;

use crate::model::{FaultKind, Message, Output, Part, Received, Reply, Role, ToolCall};
use crate::session::{CaseTurn, Entry};

/// The messages of one step, or with `None` of a case without steps.
///
/// The last request has them all, unless the agent has rewritten its history. Each request after that adds its news.
pub fn messages(entries: &[Arc<Entry>], step: Option<usize>) -> Vec<Message> {
    let mut turns = Vec::new();
    for entry in entries {
        let request = &entry.received;
        if let Some(turn) = &entry.exchange
            && request.kind == Received::TURN
            && request.step == step
        {
            turns.push((request, turn));
        }
    }
    let last_whole = turns.iter().rposition(|(_, turn)| !turn.is_rewritten);

    let mut messages = Vec::new();
    for &(request, turn) in &turns[last_whole.unwrap_or(0)..] {
        if !turn.is_rewritten {
            messages = turn.shown.clone();
        } else if request.attempt == 1 {
            add_news(&mut messages, turn);
        }
        // Any other fault has kept the answer from the agent.
        if matches!(request.fault, None | Some(FaultKind::Stall)) {
            messages.push(as_message(&turn.reply));
        }
    }
    messages
}

/// Adds what follows the assistant's last words in a rewritten history.
fn add_news(messages: &mut Vec<Message>, turn: &CaseTurn) {
    let is_reply = |message: &Message| message.role == Role::Assistant;
    let shown = &turn.shown;
    let end = shown.iter().rposition(is_reply).map_or(0, |last| last + 1);
    let before = shown[..end].iter().rposition(|message| !is_reply(message));
    let reply = &shown[before.map_or(0, |index| index + 1)..end];

    // Only the agent's copy of a tool call has the id that its result refers to.
    let calls_a_tool = |message: &Message| message.calls().next().is_some();
    if reply.iter().any(calls_a_tool) && messages.pop_if(|last| calls_a_tool(last)).is_some() {
        messages.extend_from_slice(reply);
    }
    messages.extend_from_slice(&shown[end..]);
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
