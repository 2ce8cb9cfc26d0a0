//! The last step of validation: each tool call has its result at the start of the next turn, and
//! thinking blocks come back as they were sent.

use std::collections::BTreeSet;

use crate::model::Role;
use crate::provider::{ApiError, Verdict, signature};
use crate::require;

use super::request::{Content, Message};

/// A message, and its index in the request.
struct Numbered<'a> {
    index: usize,
    message: &'a Message<'a>,
}

/// A tool call that has no result yet.
struct OpenToolCall {
    /// The index of the message that made the tool call.
    message_index: usize,
    id: String,
}

/// If the request `continues` a thread, its first results answer tool calls that it does not repeat.
pub fn check(messages: &[Message], continues: bool) -> Verdict {
    let mut spoken = Vec::with_capacity(messages.len());
    for (index, message) in messages.iter().enumerate() {
        if message.role != Role::System {
            spoken.push(Numbered { index, message });
        }
    }

    // Neighbouring messages of one role are one turn, whatever system messages lie between them.
    let turns = spoken.chunk_by(|one, next| one.message.role == next.message.role);
    let mut open = Vec::new();
    for (number, turn) in turns.enumerate() {
        if turn[0].message.role == Role::Assistant {
            open = assistant_turn(turn)?;
        } else if number > 0 || !continues {
            let answered = user_turn(turn, &open)?;
            open.retain(|call| !answered.contains(&call.id));
            none_left(&open)?;
        }
    }
    none_left(&open)
}

/// Checks the turn's ids and signatures, and returns its tool calls.
fn assistant_turn(turn: &[Numbered]) -> Result<Vec<OpenToolCall>, ApiError> {
    let mut calls = Vec::new();
    let mut ids = BTreeSet::new();
    let mut earlier_thoughts = 0;

    for &Numbered { index, message } in turn {
        for (block_index, block) in message.content().list().iter().enumerate() {
            if block.kind == "tool_use" {
                let id: String = block.id.get();
                let is_new = ids.insert(id.clone());
                require!(
                    is_new,
                    "messages.{index}.content.{block_index}: `tool_use` ids must be unique"
                );
                calls.push(OpenToolCall {
                    message_index: index,
                    id,
                });
            } else if block.kind == "thinking" {
                let signature: String = block.signature.get();
                let thinking: String = block.thinking.get();
                require!(
                    signature::holds(&signature, earlier_thoughts, &thinking),
                    "messages.{index}.content.{block_index}: Invalid `signature` in `thinking` \
                     block; thinking blocks must be sent back unchanged and in order"
                );
                earlier_thoughts += 1;
            }
        }
    }
    Ok(calls)
}

/// Checks the turn's results against the open tool calls, and returns the ids that it answers.
/// A result answers its tool call only if nothing but other results comes before it.
fn user_turn(turn: &[Numbered], open: &[OpenToolCall]) -> Result<BTreeSet<String>, ApiError> {
    let called: BTreeSet<&str> = open.iter().map(|call| call.id.as_str()).collect();
    let mut seen = BTreeSet::new();
    let mut answered = BTreeSet::new();
    let mut only_results_so_far = true;

    for &Numbered { index, message } in turn {
        if let Content::Text(_) = message.content() {
            only_results_so_far = false;
        }
        for (block_index, block) in message.content().list().iter().enumerate() {
            if block.kind != "tool_result" {
                only_results_so_far = false;
                continue;
            }

            let id: String = block.tool_use_id.get();
            require!(
                called.contains(id.as_str()),
                "messages.{index}.content.{block_index}: unexpected `tool_use_id` found in \
                 `tool_result` blocks: {id}. Each `tool_result` block must have a corresponding \
                 `tool_use` block in the previous message."
            );
            let is_first = seen.insert(id.clone());
            require!(
                is_first,
                "messages.{index}.content.{block_index}: each tool_use must have a single result. \
                 Found multiple `tool_result` blocks with id: {id}"
            );
            if only_results_so_far {
                answered.insert(id);
            }
        }
    }
    Ok(answered)
}

/// Refuses the request if any tool call is still open.
fn none_left(open: &[OpenToolCall]) -> Verdict {
    let Some(first) = open.first() else {
        return Ok(());
    };
    let ids: Vec<&str> = open.iter().map(|call| call.id.as_str()).collect();
    Err(ApiError::invalid(format!(
        "messages.{}: `tool_use` ids were found without `tool_result` blocks immediately after: \
         {}. Each `tool_use` block must have a corresponding `tool_result` block in the next \
         message.",
        first.message_index,
        ids.join(", ")
    )))
}
