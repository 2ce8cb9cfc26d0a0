//! Reads the `tools` of a turn: tool calls by a portable name, or by the agent's own.

use std::collections::BTreeSet;

use parity_sdk::model::Portable;
use parity_sdk::serde_json::{self, Map};
use parity_sdk::{Call, Value};

use crate::document::{Node, Read};

/// The keys of either kind of tool call.
const KEYS: [&str; 16] = [
    "use",
    "name",
    "id",
    "input",
    "fragments",
    "raw_input",
    "path",
    "content",
    "pattern",
    "command",
    "old",
    "new",
    "server",
    "tool",
    "prompt",
    "namespace",
];

pub fn read_all(node: &Node) -> Read<Vec<Call>> {
    let mut ids = BTreeSet::new();
    let mut calls = Vec::new();
    for item in node.items() {
        let call = read(&item)?;
        if let Some(id) = &call.id {
            let is_new = ids.insert(id.clone());
            item.ensure(is_new, "an earlier call in this turn has the same `id`")?;
        }
        calls.push(call);
    }
    Ok(calls)
}

fn read(node: &Node) -> Read<Call> {
    let table = node.table(&KEYS)?;
    let mut call = match table.optional("use", Node::choice)? {
        Some(tool) if !table.has("name") => portable(node, tool)?,
        None if table.has("name") && table.has("raw_input") => raw(node)?,
        None if table.has("name") => named(node)?,
        _ => node.fail(
            "a tool call has either `use`, for a portable tool, or `name`, for the agent's own",
        )?,
    };
    call.id = table.optional("id", Node::filled_template)?;
    Ok(call)
}

fn portable(node: &Node, tool: Portable) -> Read<Call> {
    let mut keys = [&["use", "id"], tool.arguments()].concat();
    if tool == Portable::Mcp {
        keys.push("input");
    }
    let table = node.table(&keys)?;
    let mut input = Map::new();
    for &argument in tool.arguments() {
        let template = table.need(argument)?.template()?;
        input.insert(argument.into(), template.into());
    }
    if let Some(node) = table.get("old") {
        node.ensure(
            input["old"] != "",
            "an empty text is at every place in a file; give whole lines",
        )?;
    }
    if let Some(node) = table.get("input") {
        node.ensure(node.is_table(), "expected a table")?;
        input.insert("input".into(), node.json(Node::template)?);
    }
    Ok(tool.call(Value::Object(input)))
}

fn named(node: &Node) -> Read<Call> {
    let table = node.table(&["name", "namespace", "id", "input", "fragments"])?;
    let fragments = table.list("fragments", Node::plain)?;
    let input = table.or_default("input", |node| input(node, &fragments))?;
    if let Some(node) = table.get("fragments") {
        check_fragments(node, &fragments, &input)?;
    }

    Ok(Call {
        name: table.need("name")?.filled_template()?,
        namespace: table.or_default("namespace", Node::filled)?,
        input,
        chunks: fragments,
        ..Call::default()
    })
}

/// A tool call whose arguments are sent as they are written, be they JSON or not.
fn raw(node: &Node) -> Read<Call> {
    let table = node.table(&["name", "id", "raw_input"])?;
    Ok(Call {
        name: table.need("name")?.filled_template()?,
        chunks: table.list("raw_input", Node::plain)?,
        raw: true,
        ..Call::default()
    })
}

fn input(node: &Node, fragments: &[String]) -> Read<Value> {
    // Fragments are sent exactly as written, and an `input` beside them only repeats them.
    let input = if fragments.is_empty() {
        node.json(Node::template)?
    } else {
        node.json(Node::plain)?
    };
    node.ensure(
        input.is_object() || input.is_string(),
        "expected a table, or a string for a free-text tool",
    )?;
    Ok(input)
}

/// The fragments must join into an input, and into `input` unless that is null.
fn check_fragments(node: &Node, fragments: &[String], input: &Value) -> Read<()> {
    let text = fragments.concat();
    let joined = if input.is_string() {
        Value::String(text)
    } else if text.is_empty() {
        Value::Object(Map::new())
    } else if let Ok(object) = serde_json::from_str(&text) {
        Value::Object(object)
    } else {
        return node.fail(
            "they do not join into a JSON object; for free text, give it as `input` too, \
             and for broken JSON, use `raw_input`",
        );
    };
    node.ensure(
        input.is_null() || *input == joined,
        "they do not join into the call's `input`",
    )
}
