//! From a scenario's reply, or an error, to what the API would send: one response, or a stream of
//! them as server-sent events or as a JSON array.

use parity_sdk::model::{Outline, Output, Overflow, Raw, Reply, Stop, Variant};
use parity_sdk::provider::{ApiError, CREATED_AT, Order, Response, merge, signature};
use parity_sdk::{Result, Value, json};
use serde::{Deserialize, Serialize};

const AVERAGE_LOG_PROBABILITY: f64 = -0.01;

/// What a reply needs to know of its request.
#[derive(Serialize, Deserialize)]
pub struct Context {
    /// The model gives its tool calls ids and thought signatures.
    pub signs: bool,
    /// A stream is to be server-sent events, and not a JSON array.
    pub sse: bool,
    /// The request came by one of Vertex's paths.
    pub on_vertex: bool,
    /// How many of the request's tokens are in the cache that it names.
    pub cached_tokens: u64,
}

pub fn reply(order: &Order, reply: &Reply) -> Result<Response> {
    let context: Context = order.read_context()?;
    let raw = reply.raw_for("gemini")?;
    let mut parts = parts(order, reply, &raw, context.signs)?;
    let respond = |parts: &[Value], is_last: bool| {
        let mut response = content_response(order, reply, &context, parts, is_last);
        if is_last {
            merge(&mut response, &raw.members);
        }
        response
    };
    if !order.stream {
        return Ok(Response::json(200, &respond(&parts, true)));
    }

    if order.wants(Variant::UsageOnly) {
        // An event without a candidate would mean a blocked prompt, so this one has an empty text.
        parts.push(json!({ "text": "" }));
    }

    // Each event is a response of one part.
    let mut events = Vec::with_capacity(parts.len());
    for (index, part) in parts.chunks(1).enumerate() {
        let is_last = index + 1 == parts.len();
        events.push(respond(part, is_last));
    }

    if context.sse {
        let response = server_sent_events(&events, context.on_vertex);
        // An error comes as bare JSON, and not as an event.
        let error_frame = |error: &ApiError, _| format!("{}\n", error_body(error)).into_bytes();
        Ok(response.outlined(order, || outline(&parts), error_frame))
    } else {
        let response = json_array(&events);
        Ok(response.outlined(order, || outline(&parts), error_element))
    }
}

/// A `GenerateContentResponse`. Only the last of a reply says why it ended, and counts the output.
fn content_response(
    order: &Order,
    reply: &Reply,
    context: &Context,
    parts: &[Value],
    is_last: bool,
) -> Value {
    let tokens = reply.usage.unwrap_or_default();
    let mut candidate = json!({
        "content": { "role": "model", "parts": parts },
        "index": 0,
    });
    let mut usage = json!({
        "promptTokenCount": tokens.input_tokens,
        "totalTokenCount": tokens.input_tokens,
        "promptTokensDetails": as_text_tokens(tokens.input_tokens),
    });

    let cached_tokens = reply.cached_tokens.max(context.cached_tokens);
    if cached_tokens > 0 {
        usage["cachedContentTokenCount"] = json!(cached_tokens.min(tokens.input_tokens));
    }

    if is_last {
        candidate["finishReason"] = json!(finish_reason(reply.stop_reason()));
        // This API never passes on a tool call whose arguments it cannot read.
        if let Some(call) = reply.calls().find(|call| call.raw) {
            let written = format!("{}({})", call.name, call.chunks.concat());
            candidate["finishReason"] = json!("MALFORMED_FUNCTION_CALL");
            candidate["finishMessage"] = json!(format!("Malformed function call: {written}"));
        }

        // The thoughts are counted apart from the answer.
        let answer_tokens = tokens.output_tokens.saturating_sub(reply.reasoning_tokens);
        usage["candidatesTokenCount"] = json!(answer_tokens);
        if reply.reasoning_tokens > 0 {
            usage["thoughtsTokenCount"] = json!(reply.reasoning_tokens);
        }
        usage["totalTokenCount"] = json!(tokens.input_tokens.saturating_add(tokens.output_tokens));
        if context.on_vertex {
            usage["candidatesTokensDetails"] = as_text_tokens(answer_tokens);
        }
    }

    let mut response = json!({
        "candidates": [candidate],
        "usageMetadata": usage,
        "modelVersion": reply.model,
        "responseId": order.id,
    });
    if context.on_vertex {
        response["createTime"] = json!(CREATED_AT);
        response["usageMetadata"]["trafficType"] = json!("ON_DEMAND");
        if !order.stream {
            response["candidates"][0]["avgLogprobs"] = json!(AVERAGE_LOG_PROBABILITY);
        }
    }
    response
}

/// A count of tokens by modality.
fn as_text_tokens(count: u64) -> Value {
    json!([{ "modality": "TEXT", "tokenCount": count }])
}

fn server_sent_events(events: &[Value], on_vertex: bool) -> Response {
    let blank_line = if on_vertex { "\r\n\r\n" } else { "\n\n" };
    let frame = |event: &Value| format!("data: {event}{blank_line}").into_bytes();
    Response::events(events.iter().map(frame).collect())
}

/// One JSON array, with a frame for each element and a last one for the closing bracket.
fn json_array(events: &[Value]) -> Response {
    let mut frames = Vec::with_capacity(events.len() + 1);
    for (index, event) in events.iter().enumerate() {
        frames.push(array_element(index, event));
    }
    frames.push(b"]".to_vec());
    Response::new(200, "application/json", frames)
}

/// An element of the array, after the bracket or the comma that comes before it.
fn array_element(index: usize, element: &Value) -> Vec<u8> {
    let separator = if index == 0 { "[" } else { ",\r\n" };
    format!("{separator}{element}").into_bytes()
}

/// An error as the last element of the array, which it closes.
fn error_element(error: &ApiError, index: usize) -> Vec<u8> {
    let mut frame = array_element(index, &error_body(error));
    frame.push(b']');
    frame
}

/// Outlines a stream that has one frame for each part.
fn outline(parts: &[Value]) -> Outline {
    let sizes = parts.iter().map(|part| Some(content_bytes(part)));
    let ending = parts.len() - 1;
    // Not all variants of server-sent events are legal: Google's Python SDK takes a comment for an
    // error, and its JavaScript SDK reads a single `data` line.
    let accepted = [Variant::Crlf, Variant::Cr, Variant::UsageOnly];
    Outline::new(sizes, ending, &[&accepted, &Variant::DELTAS])
}

fn content_bytes(part: &Value) -> usize {
    match part["text"].as_str() {
        Some(text) => text.len(),
        None => part["functionCall"].to_string().len(),
    }
}

/// The parts of a reply, of which there is at least one. In a stream each delta of a text is a
/// part, but the arguments of a tool call always come whole.
fn parts(order: &Order, reply: &Reply, raw: &Raw, signs: bool) -> Result<Vec<Value>> {
    let mut parts = raw.blocks.clone();
    let mut is_first_tool_call = true;

    for (index, output) in reply.parts.iter().enumerate() {
        let start = parts.len();
        match output {
            Output::Text(chunks) => {
                for text in texts(order, chunks) {
                    parts.push(json!({ "text": text }));
                }
            }
            Output::Thinking(chunks) => {
                for text in texts(order, chunks) {
                    parts.push(json!({ "text": text, "thought": true }));
                }
            }
            Output::ToolCall(call) if call.raw => {}
            Output::ToolCall(call) => {
                let mut part = json!({
                    "functionCall": { "name": call.name, "args": call.object()? },
                });
                if signs || call.id.is_some() {
                    part["functionCall"]["id"] = json!(order.call_id("call", index, call));
                }
                if signs && is_first_tool_call {
                    part["thoughtSignature"] = json!(signature::sign(0, &call.name));
                }
                parts.push(part);
                is_first_tool_call = false;
            }
        }
        if let Some(last) = parts[start..].last_mut() {
            raw.add_to_block(index, last);
        }
    }

    if parts.is_empty() {
        parts.push(json!({ "text": "" }));
    }
    Ok(parts)
}

/// A text's deltas for a stream, or else the whole text.
fn texts(order: &Order, chunks: &[String]) -> Vec<String> {
    if order.stream {
        chunks.to_vec()
    } else {
        vec![chunks.concat()]
    }
}

fn finish_reason(stop: Stop) -> &'static str {
    match stop {
        Stop::MaxTokens | Stop::ContextWindowExceeded => "MAX_TOKENS",
        Stop::Refusal => "SAFETY",
        Stop::EndTurn | Stop::ToolUse | Stop::StopSequence | Stop::PauseTurn => "STOP",
    }
}

/// An error, as a whole body and within a stream.
pub fn error_body(error: &ApiError) -> Value {
    let status = error.code.as_deref().unwrap_or(status_name(error.status));
    let message = match error.overflow {
        Some(Overflow { tokens, window }) => format!(
            "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window})."
        ),
        None => error.message.clone(),
    };
    let mut body = json!({
        "error": { "code": error.status, "message": message, "status": status },
    });
    // Google's clients look for the wait here, and not in a header.
    if let Some(seconds) = error.retry_after {
        body["error"]["details"] = json!([{
            "@type": "type.googleapis.com/google.rpc.RetryInfo",
            "retryDelay": format!("{seconds}s"),
        }]);
    }
    body
}

/// Google's name for an HTTP status.
fn status_name(status: u16) -> &'static str {
    match status {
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
    }
}
