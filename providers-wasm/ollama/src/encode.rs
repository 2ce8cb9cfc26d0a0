//! From a scenario's reply to what the server would send: one object, or a line for each delta.

use parity_sdk::model::{Outline, Output, Reply, Stop, Variant};
use parity_sdk::provider::{ApiError, CREATED_AT, Decoded, Order, Response, merge};
use parity_sdk::{Result, Value, json};
use serde::{Deserialize, Serialize};

use crate::{error_body, whole};

/// How long each stage is said to have taken, in nanoseconds. Clients divide by it.
pub const STAGE_NS: u64 = 1_000_000;

/// Which endpoint a reply is for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Endpoint {
    Chat,
    Generate,
}

/// What one line of a stream says, or all of them together.
#[derive(Default)]
struct Said {
    text: String,
    thinking: String,
    tool_calls: Vec<Value>,
}

impl Said {
    fn bytes(&self) -> usize {
        let calls = self.tool_calls.iter().map(|call| call.to_string().len());
        self.text.len() + self.thinking.len() + calls.sum::<usize>()
    }
}

/// The answer to a request with nothing in it, which only loads the model, or unloads it.
pub fn loaded(endpoint: Endpoint, model: &str, keep_alive: &Value) -> Decoded {
    let unloads =
        keep_alive.as_f64() == Some(0.0) || matches!(keep_alive.as_str(), Some("0" | "0s" | "0m"));
    let mut answer = object(endpoint, model, &Said::default());
    answer["done"] = json!(true);
    answer["done_reason"] = json!(if unloads { "unload" } else { "load" });
    whole(200, &answer).answer("load")
}

pub fn reply(order: &Order, reply: &Reply) -> Result<Response> {
    let endpoint: Endpoint = order.read_context()?;
    let raw = reply.raw_members_for("ollama")?;
    let model = reply.model.as_deref().unwrap_or_default();
    let deltas = deltas(order, reply, endpoint)?;
    let last = |said: &Said| {
        let mut last = object(endpoint, model, said);
        finish(&mut last, endpoint, reply);
        merge(&mut last, &raw);
        last
    };

    if !order.stream {
        let mut all = Said::default();
        for delta in deltas {
            all.text += &delta.text;
            all.thinking += &delta.thinking;
            all.tool_calls.extend(delta.tool_calls);
        }
        return Ok(whole(200, &last(&all)));
    }

    let line = |value: Value| format!("{value}\n").into_bytes();
    let mut frames = Vec::from_iter(
        deltas
            .iter()
            .map(|delta| line(object(endpoint, model, delta))),
    );
    frames.push(line(last(&Said::default())));

    let sizes = deltas.iter().map(|delta| Some(delta.bytes()));
    let outline = || Outline::new(sizes, deltas.len(), &[&Variant::DELTAS]);
    let error_frame = |error: &ApiError, _| line(error_body(error));
    Ok(Response::new(200, "application/x-ndjson", frames).outlined(order, outline, error_frame))
}

/// A tool call always comes whole.
fn deltas(order: &Order, reply: &Reply, endpoint: Endpoint) -> Result<Vec<Said>> {
    let mut deltas = Vec::new();
    let mut earlier_calls = 0;
    for (index, part) in reply.parts.iter().enumerate() {
        match part {
            Output::Text(chunks) => deltas.extend(chunks.iter().map(|chunk| Said {
                text: chunk.clone(),
                ..Said::default()
            })),
            Output::Thinking(chunks) => deltas.extend(chunks.iter().map(|chunk| Said {
                thinking: chunk.clone(),
                ..Said::default()
            })),
            Output::ToolCall(_) if endpoint == Endpoint::Generate => {
                return Err("the reply calls a tool, but `/api/generate` has none".into());
            }
            Output::ToolCall(call) => {
                let written = json!({
                    "id": order.call_id("call", index, call),
                    "function": { "index": earlier_calls, "name": call.name, "arguments": call.object()? },
                });
                deltas.push(Said {
                    tool_calls: vec![written],
                    ..Said::default()
                });
                earlier_calls += 1;
            }
        }
    }
    Ok(deltas)
}

/// An object that is not yet the last.
fn object(endpoint: Endpoint, model: &str, said: &Said) -> Value {
    let mut object = json!({ "model": model, "created_at": CREATED_AT });
    let holder = match endpoint {
        Endpoint::Chat => {
            object["message"] = json!({ "role": "assistant", "content": said.text });
            &mut object["message"]
        }
        Endpoint::Generate => {
            object["response"] = json!(said.text);
            &mut object
        }
    };
    if !said.thinking.is_empty() {
        holder["thinking"] = json!(said.thinking);
    }
    if !said.tool_calls.is_empty() {
        holder["tool_calls"] = json!(said.tool_calls);
    }
    object["done"] = json!(false);
    object
}

/// Makes an object the last of its reply.
fn finish(object: &mut Value, endpoint: Endpoint, reply: &Reply) {
    let usage = reply.usage.unwrap_or_default();
    let ran_out = matches!(
        reply.stop_reason(),
        Stop::MaxTokens | Stop::ContextWindowExceeded
    );

    object["done"] = json!(true);
    object["done_reason"] = json!(if ran_out { "length" } else { "stop" });
    if endpoint == Endpoint::Generate {
        // These stand for the tokens of the exchange, which a client may send back.
        object["context"] = json!([1, 2, 3]);
    }
    object["total_duration"] = json!(3 * STAGE_NS);
    object["load_duration"] = json!(STAGE_NS);
    object["prompt_eval_count"] = json!(usage.input_tokens);
    object["prompt_eval_duration"] = json!(STAGE_NS);
    object["eval_count"] = json!(usage.output_tokens);
    object["eval_duration"] = json!(STAGE_NS);
}
