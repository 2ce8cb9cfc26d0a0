//! The MCP servers that the host plays for a scenario, and the calls that reach them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_default;

/// A server's tools, by name.
pub type McpServer = BTreeMap<String, McpTool>;

/// A tool of an MCP server. It answers every call in the same way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct McpTool {
    /// The text of the result, or of the error.
    pub text: String,
    /// Whether the result is marked as an error of the tool.
    #[serde(skip_serializing_if = "is_default")]
    pub is_error: bool,
    /// Answers with a JSON-RPC error of this code, in place of a result.
    #[serde(skip_serializing_if = "is_default")]
    pub error_code: Option<i32>,
    /// How long a call takes.
    #[serde(skip_serializing_if = "is_default")]
    pub delay_ms: u64,
    /// What the list of tools says about it.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// The JSON Schema of its input. If null, it takes any object.
    #[serde(skip_serializing_if = "is_default")]
    pub input_schema: Value,
}

impl McpTool {
    /// A tool that returns this text.
    pub fn result(text: &str) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// A tool that fails with this text.
    pub fn error(text: &str) -> Self {
        Self {
            is_error: true,
            ..Self::result(text)
        }
    }
}

/// How an agent is told to reach the servers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum McpTransport {
    /// It starts a program for each.
    #[default]
    Stdio,
    /// It calls a URL, by streamable HTTP.
    Http,
}

/// A call that reached an MCP server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct McpCall {
    /// The server's name.
    pub server: String,
    /// The tool's name.
    pub tool: String,
    /// The call's arguments.
    pub input: Value,
}
