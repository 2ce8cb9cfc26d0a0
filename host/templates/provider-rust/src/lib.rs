//! A provider for an invented API. Change it into the one that you need.
//!
//! ```text
//! POST /__NAME__/chat
//! {"model": "m", "tools": ["read"], "stream": false, "log": [{"user": "PARITY_SCENARIO:streaming_text"}]}
//! ```
//!
//! An entry of `log` is `{"user": TEXT}`, `{"say": TEXT}`, `{"call": {"id", "name", "input"}}` or
//! `{"result": {"id", "text"}}`. The answer is `{"log": [...]}` with the entries to append, or with
//! `stream` an event for each entry and then `{"done": true}`.

use parity_sdk::model::{Output, Part, ToolCall, ToolResult, estimate_tokens};
use parity_sdk::provider::{
    ApiError, Conversation, Decoded, Description, Head, Order, Provider, Response, Route, Speaker,
    event, parse,
};
use parity_sdk::{Reply, Result, Value, json, require};
use serde::{Deserialize, Serialize};

parity_sdk::provider!(Api);

#[derive(Deserialize)]
struct Chat {
    log: Vec<Entry>,
    #[serde(default)]
    model: String,
    #[serde(default)]
    tools: Vec<String>,
    #[serde(default)]
    stream: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    User(String),
    Say(String),
    Call(ToolCall),
    Result(ToolResult),
}

impl Entry {
    fn speaker(&self) -> Speaker {
        match self {
            Self::User(_) => Speaker::User,
            Self::Say(_) | Self::Call(_) => Speaker::Assistant,
            Self::Result(_) => Speaker::Tool,
        }
    }

    fn parts(&self) -> Vec<Part> {
        vec![match self {
            Self::User(text) | Self::Say(text) => Part::Text(text.clone()),
            Self::Call(call) => Part::ToolCall(call.clone()),
            Self::Result(result) => Part::ToolResult(result.clone()),
        }]
    }
}

pub struct Api;

impl Provider for Api {
    fn describe() -> Description {
        Description {
            routes: vec![Route::new("POST", "/__NAME__/chat")],
            ..Description::default()
        }
    }

    fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
        let Chat {
            log,
            model,
            tools,
            stream,
        } = parse(body)?;
        require!(!log.is_empty(), at "log" => "`log` must not be empty");
        let said =
            Conversation::gather(&log, head.whole, String::new, Entry::speaker, Entry::parts);
        let conversation = Conversation {
            model,
            tools,
            stream,
            input_tokens: estimate_tokens(body.len()),
            ..said
        };
        Ok(Decoded::Turn {
            conversation,
            context: Value::Null,
        })
    }

    fn reply(order: &Order, reply: &Reply) -> Result<Response> {
        let mut log = Vec::new();
        for (index, part) in reply.parts.iter().enumerate() {
            match part {
                Output::Text(deltas) if order.stream => {
                    log.extend(deltas.iter().cloned().map(Entry::Say))
                }
                Output::Text(deltas) => log.push(Entry::Say(deltas.concat())),
                Output::ToolCall(call) => {
                    let id = order.call_id("call", index, call);
                    log.push(Entry::Call(ToolCall {
                        id,
                        name: call.name.clone(),
                        input: call.input.clone(),
                    }));
                }
                Output::Thinking(_) => {}
            }
        }
        if !order.stream {
            return Ok(Response::json(200, &json!({ "log": log })));
        }
        let mut events: Vec<_> = log.iter().map(|entry| event(None, entry)).collect();
        events.push(event(None, &json!({ "done": true })));
        Ok(Response::events(events))
    }

    fn error(_: &Order, error: &ApiError) -> Response {
        Response::json(
            error.status,
            &json!({ "error": { "message": error.message } }),
        )
    }
}

#[test]
fn refuses_an_empty_log() {
    let refusal = Api::decode(&Head::default(), br#"{"log": []}"#).unwrap_err();
    assert_eq!(refusal.status, 400);
}
