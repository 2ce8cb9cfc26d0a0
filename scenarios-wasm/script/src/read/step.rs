//! Reads a `[[step]]`: the user's side for the host, and what the step expects for the judge.

use std::ops::Range;

use parity_sdk::model::{Approvals, Interrupt, UserStep};

use super::events;
use super::text_tests::tests;
use super::values::workspace_path;
use crate::document::{Node, Read, Table};
use crate::program::StepPart;

pub const KEYS: [&str; 6] = [
    "prompt",
    "approve",
    "interrupt",
    "relaunch",
    "turn",
    "expect",
];
const EXPECT_KEYS: [&str; 5] = [
    "final_equals",
    "final_contains",
    "final_lacks",
    "stop_reason",
    "events",
];

/// Those of the Agent Client Protocol.
const STOP_REASONS: [&str; 5] = [
    "end_turn",
    "max_tokens",
    "max_turn_requests",
    "refusal",
    "cancelled",
];

pub fn users_side(step: &Table, is_first: bool) -> Read<UserStep> {
    let relaunch = step.or_default("relaunch", Node::flag)?;
    if let Some(node) = step.get("relaunch") {
        node.ensure(
            !(relaunch && is_first),
            "the first step has no conversation to resume",
        )?;
    }
    Ok(UserStep {
        prompt: step.or_default("prompt", Node::plain)?,
        approve: step.optional("approve", approvals)?,
        interrupt: step.optional("interrupt", interrupt)?,
        relaunch,
    })
}

/// `turns` says which turns of the main conversation are the step's.
pub fn models_side(step: &Table, turns: Range<usize>) -> Read<StepPart> {
    let mut part = StepPart {
        turns,
        final_message: Vec::new(),
        stop_reason: None,
        events: Vec::new(),
    };
    if let Some(node) = step.get("expect") {
        let expect = node.table(&EXPECT_KEYS)?;
        part.final_message = tests(&expect, "final_")?;
        part.stop_reason = expect.optional("stop_reason", stop_reason)?;
        part.events = expect.or_default("events", events::read)?;
        node.ensure(
            EXPECT_KEYS.iter().any(|key| expect.has(key)),
            "it checks nothing; fill it in or remove it",
        )?;
    }
    Ok(part)
}

fn stop_reason(node: &Node) -> Read<String> {
    let reason = node.filled()?;
    node.ensure(
        STOP_REASONS.contains(&reason.as_str()),
        &format!("an agent stops with one of {}", STOP_REASONS.join(", ")),
    )?;
    Ok(reason)
}

fn approvals(node: &Node) -> Read<Approvals> {
    if node.is_list() {
        return node.each(Node::choice).map(Approvals::Each);
    }
    node.choice().map(Approvals::Every)
}

pub fn interrupt(node: &Node) -> Read<Interrupt> {
    if node.is_table() {
        let table = node.table(&["file"])?;
        let file = table.need("file")?;
        return workspace_path(file, &file.filled()?).map(Interrupt::File);
    }
    match node.verbatim().unwrap_or_default() {
        "streaming" => Ok(Interrupt::Streaming),
        "tool" => Ok(Interrupt::Tool),
        _ => node.fail(r#"expected "streaming", "tool" or { file = "PATH" }"#),
    }
}
