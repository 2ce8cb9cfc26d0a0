//! Reads `when`: the conditions under which a request gets a script or an inline reply.
//!
//! The host matches them against each request.

use parity_sdk::model::When;

use crate::document::{Node, Read};

const KEYS: [&str; 5] = [
    "prompt_contains",
    "model",
    "system_contains",
    "prompt_matches",
    "tool_offered",
];

/// A script without `when` answers only requests that name it, so an empty one is a slip.
pub fn of_script(node: &Node) -> Read<When> {
    let when = conditions(node)?;
    node.ensure(
        when != When::default(),
        "it has no condition; to answer every request, use `model = \"*\"`",
    )?;
    Ok(when)
}

/// An inline reply without `when` fits every request, and so does one whose `when` is empty.
pub fn of_inline_reply(node: &Node) -> Read<Option<When>> {
    if node.is_null() {
        return Ok(None);
    }
    let when = conditions(node)?;
    Ok((when != When::default()).then_some(when))
}

fn conditions(node: &Node) -> Read<When> {
    let table = node.table(&KEYS)?;
    Ok(When {
        prompt_contains: table.optional("prompt_contains", Node::filled)?,
        model: table.optional("model", Node::filled)?,
        system_contains: table.optional("system_contains", Node::filled)?,
        prompt_matches: table.optional("prompt_matches", pattern)?,
        tool_offered: table.optional("tool_offered", Node::filled)?,
    })
}

fn pattern(node: &Node) -> Read<String> {
    let pattern = node.filled()?;
    match regex_lite::Regex::new(&pattern) {
        Ok(_) => Ok(pattern),
        Err(error) => node.fail(format!("it is not a valid regular expression: {error}")),
    }
}
