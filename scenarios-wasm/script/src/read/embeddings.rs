//! Reads a turn that answers a request for embeddings.

use parity_sdk::Reply;

use super::delivery;
use crate::document::{Node, Read, Table};
use crate::program::Turn;

pub const KEYS: [&str; 3] = ["embeddings", "faults", "pacing"];

pub fn read(table: &Table) -> Read<Turn> {
    let node = table.need("embeddings")?;
    let mut turn = Turn::default();
    let mut in_order = Vec::new();

    if node.is_table() {
        for member in node.members()? {
            let text = member.plain_name()?.to_owned();
            turn.vectors_by_text.insert(text, vector(&member.node)?);
        }
        node.ensure(!turn.vectors_by_text.is_empty(), NO_VECTORS)?;
    } else if node.is_list() {
        let items = node.items();
        node.ensure(!items.is_empty(), NO_VECTORS)?;
        // A list of numbers is one vector.
        in_order = if items[0].is_list() {
            node.each(vector)?
        } else {
            vec![vector(node)?]
        };
    } else {
        node.ensure(node.flag().is_ok_and(|flag| flag), NO_VECTORS)?;
    }

    turn.reply = Reply {
        faults: table.list("faults", delivery::fault)?,
        pacing: table.optional("pacing", delivery::pacing)?,
        ..Reply::embeddings(in_order)
    };
    Ok(turn)
}

const NO_VECTORS: &str = "expected a list of vectors, a table of texts and their vectors, \
                          or `true` for vectors that are derived from the texts";

/// The APIs send numbers of 32 bits.
fn vector(node: &Node) -> Read<Vec<f64>> {
    let range = f64::from(f32::MIN)..=f64::from(f32::MAX);
    let numbers = node.each(|item| item.number(range.clone()))?;
    node.ensure(
        node.is_list() && !numbers.is_empty(),
        "a vector is a list of at least one number",
    )?;
    Ok(numbers)
}
