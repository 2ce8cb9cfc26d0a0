//! Answers the messages to one MCP server. It keeps no state, so it needs no session id.

use std::time::Duration;

use serde_json::{Value, json};

use crate::jsonrpc::{self, INVALID_PARAMS, INVALID_REQUEST, Message, PARSE_ERROR};
use crate::model::{McpCall, McpServer, McpTool};

/// The versions of the protocol that start with `initialize`, the latest first.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const CALL: &str = "tools/call";

pub struct Answer {
    pub status: u16,
    /// A notification gets none.
    pub message: Option<Value>,
    /// How long to wait before it is sent.
    pub delay: Duration,
}

impl Answer {
    fn new(status: u16, message: Option<Value>) -> Self {
        Self {
            status,
            message,
            delay: Duration::ZERO,
        }
    }

    /// Has a tool's result repeat its text as structured content.
    pub fn add_structured_content(&mut self) {
        let message = self.message.as_mut();
        if let Some(result) = message.and_then(|message| message.get_mut("result"))
            && let Some(text) = result.pointer("/content/0/text")
        {
            result["structuredContent"] = json!({ "result": text });
        }
    }

    fn unreadable(code: i32, problem: &str) -> Self {
        Self::new(400, Some(jsonrpc::error(&Value::Null, code, problem)))
    }
}

pub fn answer(name: &str, tools: &McpServer, body: &[u8]) -> Answer {
    let Ok(value) = serde_json::from_slice(body) else {
        return Answer::unreadable(PARSE_ERROR, "the body is not JSON");
    };
    let (id, method, params) = match Message::read(value) {
        Some(Message::Request { id, method, params }) => (id, method, params),
        Some(_) => return Answer::new(202, None),
        None => return Answer::unreadable(INVALID_REQUEST, "send one JSON-RPC message"),
    };
    let message = match method.as_str() {
        "initialize" => jsonrpc::success(&id, greeting(name, &params)),
        "ping" => jsonrpc::success(&id, json!({})),
        "tools/list" => jsonrpc::success(&id, listing(tools)),
        CALL => return answer_call(tools, &id, &params),
        _ => jsonrpc::unknown_method(&id),
    };
    Answer::new(200, Some(message))
}

/// The call that a message to this server makes, if it makes one.
pub fn call_in(server: &str, body: &[u8]) -> Option<McpCall> {
    let Message::Request { method, params, .. } = Message::parse(body)? else {
        return None;
    };
    (method == CALL).then(|| McpCall {
        server: server.to_owned(),
        tool: params["name"].as_str().unwrap_or_default().to_owned(),
        input: params.get("arguments").cloned().unwrap_or(json!({})),
    })
}

fn greeting(name: &str, params: &Value) -> Value {
    let mut versions = VERSIONS.into_iter();
    let asked_for = versions.find(|version| params["protocolVersion"] == *version);
    json!({
        "protocolVersion": asked_for.unwrap_or(VERSIONS[0]),
        "capabilities": { "tools": {} },
        "serverInfo": { "name": name, "version": "1.0.0" },
    })
}

fn listing(tools: &McpServer) -> Value {
    let describe = |(name, tool): (&String, &McpTool)| {
        let description = if tool.description.is_empty() {
            name
        } else {
            &tool.description
        };
        let schema = match &tool.input_schema {
            Value::Null => json!({ "type": "object" }),
            schema => schema.clone(),
        };
        json!({ "name": name, "description": description, "inputSchema": schema })
    };
    json!({ "tools": Value::from_iter(tools.iter().map(describe)) })
}

fn answer_call(tools: &McpServer, id: &Value, params: &Value) -> Answer {
    let name = params["name"].as_str().unwrap_or_default();
    let Some(tool) = tools.get(name) else {
        let error = jsonrpc::error(id, INVALID_PARAMS, &format!("Unknown tool: {name}"));
        return Answer::new(200, Some(error));
    };
    let content = json!([{ "type": "text", "text": tool.text }]);
    let message = match tool.error_code {
        Some(code) => jsonrpc::error(id, code, &tool.text),
        None => jsonrpc::success(id, json!({ "content": content, "isError": tool.is_error })),
    };
    Answer {
        delay: Duration::from_millis(tool.delay_ms),
        ..Answer::new(200, Some(message))
    }
}
