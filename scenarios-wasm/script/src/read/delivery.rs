//! Reads the `faults`, the `pacing`, the `variant` and the `headers` of a turn, which the host applies as it delivers the reply.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use parity_sdk::model::{Fault, FaultKind, MAX_HEADERS, Pacing, Variant, header_problem};
use parity_sdk::{Value, serde_json};

use super::values::{MAX_COUNT, count, positive_count};
use crate::document::{Node, Read};

/// The keys of any kind of fault.
const FAULT_KEYS: [&str; 9] = [
    "kind",
    "attempts",
    "status",
    "code",
    "message",
    "headers",
    "retry_after",
    "after_deltas",
    "stall_ms",
];
const ERROR_STATUSES: RangeInclusive<i64> = 400..=599;
const TOKEN_RATES: RangeInclusive<f64> = 0.01..=MAX_COUNT as f64;

pub fn fault(node: &Node) -> Read<Fault> {
    let kind = fault_kind(node)?;
    let keys_of_kind: &[&str] = match kind {
        FaultKind::Status => &["status", "code", "message", "headers", "retry_after"],
        FaultKind::ErrorEvent => &["status", "code", "message", "after_deltas"],
        FaultKind::Stall => &["after_deltas", "stall_ms"],
        FaultKind::Cut | FaultKind::EarlyEnd | FaultKind::Malformed => &["after_deltas"],
    };
    let table = node.table(&[&["kind", "attempts"], keys_of_kind].concat())?;

    Ok(Fault {
        kind,
        attempts: table.or_default("attempts", attempts)?,
        status: table.optional("status", |node| node.integer(ERROR_STATUSES))?,
        code: table.optional("code", Node::filled)?,
        message: table.optional("message", Node::plain)?,
        headers: table.or_default("headers", headers)?,
        retry_after: table.optional("retry_after", count)?,
        after_deltas: table.optional("after_deltas", count)?,
        stall_ms: table.optional("stall_ms", count)?,
        overflow: None,
    })
}

/// A fault that has a `status` need not say its kind.
fn fault_kind(node: &Node) -> Read<FaultKind> {
    let table = node.table(&FAULT_KEYS)?;
    if table.has("status") && !table.has("kind") {
        return Ok(FaultKind::Status);
    }
    table.need("kind")?.choice()
}

pub fn headers(node: &Node) -> Read<BTreeMap<String, String>> {
    let mut headers = BTreeMap::new();
    for member in node.members()? {
        let value = match member.node.json(Node::plain)? {
            Value::String(text) => text,
            Value::Number(number) => number.to_string(),
            _ => return member.node.fail("expected a string or a number"),
        };
        if let Some(problem) = header_problem(member.name, &value) {
            return member.node.fail(problem);
        }
        let is_new = headers
            .insert(member.name.to_ascii_lowercase(), value)
            .is_none();
        member.node.ensure(is_new, "this header is listed twice")?;
    }
    if headers.len() > MAX_HEADERS {
        return node.fail(format!("there may be at most {MAX_HEADERS} headers"));
    }
    Ok(headers)
}

fn attempts(node: &Node) -> Read<Vec<u32>> {
    let attempts = node.each(positive_count)?;
    node.ensure(
        !attempts.is_empty(),
        "the list is empty; to hit every attempt, remove it",
    )?;
    Ok(attempts)
}

/// An inline reply is asked for again only after a fault, so a fault for a later attempt needs one before it.
pub fn refuse_unreachable(node: &Node, faults: &[Fault]) -> Read<()> {
    if faults.iter().any(|fault| fault.attempts.is_empty()) {
        return Ok(());
    }
    let struck: BTreeSet<u32> = faults
        .iter()
        .flat_map(|fault| fault.attempts.clone())
        .collect();
    for &attempt in &struck {
        let before = attempt - 1;
        if before > 0 && !struck.contains(&before) {
            return node.fail(format!(
                "attempt {attempt} would never come, since no fault strikes attempt {before}"
            ));
        }
    }
    Ok(())
}

/// Names between commas, as `--variant` takes them. The host reads what follows `split=`.
pub fn variant(node: &Node) -> Read<String> {
    let names = node.filled()?.to_lowercase().replace('_', "-");
    for name in names.split(',').map(str::trim) {
        let is_split = name.split('=').next() == Some("split");
        if !is_split && let Err(error) = serde_json::from_value::<Variant>(name.into()) {
            return node.fail(format!("{error}, or `split`"));
        }
    }
    Ok(names)
}

pub fn pacing(node: &Node) -> Read<Pacing> {
    let table = node.table(&["first_token_ms", "tokens_per_second", "jitter"])?;
    Ok(Pacing {
        first_token_ms: table.or_default("first_token_ms", count)?,
        tokens_per_second: table.optional("tokens_per_second", |node| node.number(TOKEN_RATES))?,
        jitter: table.or_default("jitter", |node| node.number(0.0..=1.0))?,
    })
}
