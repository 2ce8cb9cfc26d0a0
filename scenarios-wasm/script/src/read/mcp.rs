//! Reads `setup.mcp`: the MCP servers that the host plays.

use std::collections::BTreeMap;

use parity_sdk::model::{McpServer, McpTool};

use super::values::count;
use crate::document::{Node, Read};

const TOOL_KEYS: [&str; 6] = [
    "result",
    "error",
    "error_code",
    "delay_ms",
    "description",
    "input_schema",
];

pub fn servers(node: &Node) -> Read<BTreeMap<String, McpServer>> {
    let mut servers = BTreeMap::new();
    for server in node.members()? {
        let mut tools = McpServer::new();
        for member in server.node.members()? {
            tools.insert(member.plain_name()?.into(), tool(&member.node)?);
        }
        servers.insert(server.plain_name()?.into(), tools);
    }
    Ok(servers)
}

fn tool(node: &Node) -> Read<McpTool> {
    let table = node.table(&TOOL_KEYS)?;
    let text = match (table.get("result"), table.get("error")) {
        (Some(text), None) | (None, Some(text)) => text.plain()?,
        _ => return node.fail("an MCP tool has either a `result` or an `error`"),
    };
    if let Some(code) = table.get("error_code") {
        code.ensure(table.has("error"), "it needs an `error` as its message")?;
    }
    let any_code = i32::MIN.into()..=i32::MAX.into();
    Ok(McpTool {
        text,
        is_error: table.has("error"),
        error_code: table.optional("error_code", |code| code.integer(any_code))?,
        delay_ms: table.or_default("delay_ms", count)?,
        description: table.or_default("description", Node::plain)?,
        input_schema: table.or_default("input_schema", schema)?,
    })
}

fn schema(node: &Node) -> Read<parity_sdk::Value> {
    node.ensure(node.is_table(), "expected a table")?;
    node.json(Node::plain)
}
