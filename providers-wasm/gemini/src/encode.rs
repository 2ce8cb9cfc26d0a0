//! Replies and errors, as the API writes them.

use parity_sdk::model::{Outline, Output, Reply, Stop, Usage, Variant};
use parity_sdk::provider::{ApiError, Order, Response, signature};
use parity_sdk::{Result, Value, json};
use serde::{Deserialize, Serialize};

const JSON: &str = "application/json";

/// What a reply needs to know of its request.
#[derive(Default, Serialize, Deserialize)]
pub struct Context {
    pub signs: bool,
    pub sse: bool,
    pub on_vertex: bool,
}

pub fn reply(order: &Order, reply: &Reply) -> Result<Response> {
    let context = Context::deserialize(&order.context).unwrap_or_default();
    let Usage {
        input_tokens,
        output_tokens,
    } = reply.usage.unwrap_or_default();
    let response = |parts: &[Value], last: bool| {
        let mut candidate = json!({ "content": { "role": "model", "parts": parts }, "index": 0 });
        let mut usage =
            json!({ "promptTokenCount": input_tokens, "totalTokenCount": input_tokens });
        if last {
            candidate["finishReason"] = json!(finish_reason(reply.stop_reason()));
            usage["candidatesTokenCount"] = json!(output_tokens);
            usage["totalTokenCount"] = json!(input_tokens.saturating_add(output_tokens));
        }
        json!({ "candidates": [candidate], "usageMetadata": usage, "modelVersion": reply.model, "responseId": order.id })
    };
    let mut parts = parts(order, reply, context.signs)?;
    if !order.stream {
        return Ok(Response::json(200, &response(&parts, true)));
    }
    if order.wants(Variant::UsageOnly) {
        // An event without a candidate would mean a blocked prompt, so this one has an empty text.
        parts.push(json!({ "text": "" }));
    }
    let ending = parts.len() - 1;
    let events: Vec<_> = parts
        .chunks(1)
        .enumerate()
        .map(|(n, part)| response(part, n == ending))
        .collect();
    let outline = || {
        let size = |part: &Value| {
            part["text"]
                .as_str()
                .map_or_else(|| part["functionCall"].to_string().len(), str::len)
        };
        // Google's Python SDK takes a comment for an error, and its JavaScript one reads a single `data` line.
        let own = [Variant::Crlf, Variant::Cr, Variant::UsageOnly];
        Outline::new(
            parts.iter().map(size).map(Some),
            ending,
            &[&own, &Variant::DELTAS],
        )
    };
    if context.sse {
        let end = if context.on_vertex {
            "\r\n\r\n"
        } else {
            "\n\n"
        };
        let frames = events
            .iter()
            .map(|data| format!("data: {data}{end}").into())
            .collect();
        // An error is bare JSON, and no event.
        return Ok(
            Response::events(frames).outlined(order, outline, |error, _| {
                format!("{}\n", error_body(error)).into()
            }),
        );
    }
    let element = |n: usize, data: &Value| format!("{}{data}", if n == 0 { "[" } else { ",\r\n" });
    let frames = events
        .iter()
        .enumerate()
        .map(|(n, data)| element(n, data).into())
        .chain([b"]".to_vec()])
        .collect();
    Ok(
        Response::new(200, JSON, frames).outlined(order, outline, |error, n| {
            (element(n, &error_body(error)) + "]").into()
        }),
    )
}

/// At least one part; in a stream, one for each delta. Arguments always come whole.
fn parts(order: &Order, reply: &Reply, signs: bool) -> Result<Vec<Value>> {
    let mut parts = Vec::new();
    let mut unsigned = signs;
    for (index, output) in reply.parts.iter().enumerate() {
        let texts = || {
            if order.stream {
                output.chunks().to_vec()
            } else {
                vec![output.chunks().concat()]
            }
        };
        match output {
            Output::Text(_) => parts.extend(texts().iter().map(|text| json!({ "text": text }))),
            Output::Thinking(_) => parts.extend(
                texts()
                    .iter()
                    .map(|text| json!({ "text": text, "thought": true })),
            ),
            Output::ToolCall(call) => {
                let mut part =
                    json!({ "functionCall": { "name": call.name, "args": call.object()? } });
                if signs || call.id.is_some() {
                    part["functionCall"]["id"] = json!(order.call_id("call", index, call));
                }
                if std::mem::take(&mut unsigned) {
                    part["thoughtSignature"] = json!(signature::sign(0, &call.name));
                }
                parts.push(part);
            }
        }
    }
    if parts.is_empty() {
        parts.push(json!({ "text": "" }));
    }
    Ok(parts)
}

fn finish_reason(stop: Stop) -> &'static str {
    match stop {
        Stop::MaxTokens | Stop::ContextWindowExceeded => "MAX_TOKENS",
        Stop::Refusal => "SAFETY",
        Stop::EndTurn | Stop::ToolUse | Stop::StopSequence | Stop::PauseTurn => "STOP",
    }
}

pub fn error(error: &ApiError) -> Response {
    Response::json(error.status, &error_body(error))
}

fn error_body(error: &ApiError) -> Value {
    let status = error.code.as_deref().unwrap_or(match error.status {
        401 => "UNAUTHENTICATED",
        403 => "PERMISSION_DENIED",
        404 => "NOT_FOUND",
        409 => "ABORTED",
        429 => "RESOURCE_EXHAUSTED",
        499 => "CANCELLED",
        501 => "UNIMPLEMENTED",
        503 | 529 => "UNAVAILABLE",
        504 => "DEADLINE_EXCEEDED",
        500.. => "INTERNAL",
        _ => "INVALID_ARGUMENT",
    });
    json!({ "error": { "code": error.status, "message": error.message, "status": status } })
}
