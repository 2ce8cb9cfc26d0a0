//! Reads the `raw` of a turn: additions in one API's own JSON.

use std::collections::BTreeMap;

use parity_sdk::Value;
use parity_sdk::model::Raw;
use parity_sdk::serde_json::Map;

use crate::document::{Node, Read};

const KEYS: [&str; 3] = ["members", "blocks", "block_members"];

pub fn read(node: &Node) -> Read<BTreeMap<String, Raw>> {
    let mut by_api = BTreeMap::new();
    for api in node.members()? {
        api.node.ensure(
            !KEYS.contains(&api.name),
            "this goes under the name of an API, as in `raw.anthropic.blocks`",
        )?;
        let table = api.node.table(&KEYS)?;
        let raw = Raw {
            members: table.or_default("members", object)?,
            blocks: table.list("blocks", |node| object(node).map(Value::Object))?,
            block_members: table.list("block_members", object)?,
        };
        let name = api.plain_name()?.to_ascii_lowercase();
        let is_new = by_api.insert(name, raw).is_none();
        api.node.ensure(is_new, "this API is listed twice")?;
    }
    Ok(by_api)
}

fn object(node: &Node) -> Read<Map<String, Value>> {
    match node.json(Node::plain)? {
        Value::Object(members) => Ok(members),
        _ => node.fail("expected a table"),
    }
}
