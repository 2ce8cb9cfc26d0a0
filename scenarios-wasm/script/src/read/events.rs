//! Reads a list of `events` that the agent must report.

use super::text_tests::{one_or_more, part_to_look_for};
use super::values::{by_pointer, count};
use crate::document::{Node, Read};
use crate::program::ExpectedEvent;

pub fn read(node: &Node) -> Read<Vec<ExpectedEvent>> {
    one_or_more(node)?.iter().map(event).collect()
}

fn event(node: &Node) -> Read<ExpectedEvent> {
    let table = node.table(&["where", "contains", "count"])?;
    let event = ExpectedEvent {
        values: table.or_default("where", by_pointer)?,
        parts: table.list("contains", part_to_look_for)?,
        count: table.optional("count", count)?,
    };
    node.ensure(
        !event.values.is_empty() || !event.parts.is_empty() || event.count.is_some(),
        "it checks nothing; give `where`, `contains` or `count`",
    )?;
    Ok(event)
}
