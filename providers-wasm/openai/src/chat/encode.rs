//! Replies, whole and as chunks.

use parity_sdk::model::{Call, Outline, Output, Reply, Stop, Usage, Variant};
use parity_sdk::provider::{Order, Response, alternate, event};
use parity_sdk::{Value, json};

use super::Context;
use crate::common::{CREATED, Cut, error_body, fragments, interleaving};

pub fn encode(order: &Order, reply: &Reply, context: &Context) -> Response {
    let completion = |object: &str, choices: Vec<Value>| {
        let id = format!("chatcmpl-{}", order.id);
        json!({ "id": id, "object": object, "created": CREATED, "model": reply.model, "choices": choices })
    };
    let choice = |index: usize, member: &str, value: &Value, finish: Option<&str>| json!({ "index": index, member: value, "logprobs": null, "finish_reason": finish });
    let (usage, finish) = (
        usage(reply.usage.unwrap_or_default()),
        finish_reason(reply.stop_reason()),
    );
    if !order.stream {
        let message = message(order, reply);
        let choices =
            (0..context.choices).map(|index| choice(index, "message", &message, Some(finish)));
        let mut body = completion("chat.completion", choices.collect());
        body["usage"] = usage;
        return Response::json(200, &body);
    }
    let chunk = |choices: Vec<Value>, usage: Value| {
        let mut chunk = completion("chat.completion.chunk", choices);
        if context.include_usage {
            chunk["usage"] = usage;
        }
        event(None, &chunk)
    };
    let (mut frames, deltas) = (Vec::new(), deltas(order, reply));
    for (delta, finish) in deltas
        .iter()
        .map(|(delta, _)| (delta, None))
        .chain([(&json!({}), Some(finish))])
    {
        frames.extend(
            (0..context.choices)
                .map(|index| chunk(vec![choice(index, "delta", delta, finish)], Value::Null)),
        );
    }
    frames.extend(context.include_usage.then(|| chunk(Vec::new(), usage)));
    frames.push(b"data: [DONE]\n\n".to_vec());
    let outline = || {
        let sizes = deltas
            .iter()
            .flat_map(|(_, size)| std::iter::repeat_n(*size, context.choices));
        Outline::new(
            sizes,
            deltas.len() * context.choices,
            &[&Variant::SSE, &Variant::DELTAS, interleaving(reply)],
        )
    };
    Response::events(frames).outlined(order, outline, |error, _| event(None, &error_body(error)))
}

fn message(order: &Order, reply: &Reply) -> Value {
    let mut message =
        json!({ "role": "assistant", "content": opening_content(reply), "refusal": null });
    for part in &reply.parts {
        if let Some(member) = text_member(part) {
            message[member] = json!(
                message[member].as_str().unwrap_or_default().to_owned() + &part.chunks().concat()
            );
        }
    }
    let whole = |(index, call)| tool_call(order, index, call, &fragments(call).concat());
    if reply.calls().next().is_some() {
        message["tool_calls"] = reply.calls().enumerate().map(whole).collect();
    }
    message
}

/// Each with the size of its content, unless it only opens the message or a call.
fn deltas(order: &Order, reply: &Reply) -> Vec<(Value, Option<usize>)> {
    let mut deltas = vec![(
        json!({ "role": "assistant", "content": opening_content(reply), "refusal": null }),
        None,
    )];
    let (mut index, mut interleaved) = (0, Vec::new());
    for part in &reply.parts {
        if let Some(member) = text_member(part) {
            deltas.extend(
                part.chunks()
                    .iter()
                    .map(|chunk| (json!({ member: chunk }), Some(chunk.len()))),
            );
        } else if let Output::ToolCall(call) = part {
            let (kind, member) = call_members(call);
            let pieces = fragments(call)
                .into_iter()
                .map(|it| (json!({ kind: { member: it } }), Some(it.len())));
            let pieces = [(tool_call(order, index, call, ""), None)]
                .into_iter()
                .chain(pieces)
                .map(|(mut piece, size)| {
                    piece["index"] = json!(index);
                    (json!({ "tool_calls": [piece] }), size)
                });
            match order.wants(Variant::Interleave) {
                true => interleaved.push(pieces.collect()),
                false => deltas.extend(pieces),
            }
            index += 1;
        }
    }
    deltas.extend(alternate(interleaved));
    deltas
}

/// Null only beside tool calls, since a client could not send back a message with neither.
fn opening_content(reply: &Reply) -> Option<&'static str> {
    reply.calls().next().is_none().then_some("")
}

/// OpenAI itself shows no reasoning here; `reasoning_content` is where compatible servers put it.
fn text_member(part: &Output) -> Option<&'static str> {
    match part {
        Output::Text(_) => Some("content"),
        Output::Thinking(_) => Some("reasoning_content"),
        Output::ToolCall(_) => None,
    }
}

/// The call's type, and the member that holds its input.
fn call_members(call: &Call) -> (&'static str, &'static str) {
    if call.input.is_string() {
        ("custom", "input")
    } else {
        ("function", "arguments")
    }
}

fn tool_call(order: &Order, index: usize, call: &Call, input: &str) -> Value {
    let (kind, member) = call_members(call);
    json!({ "id": order.call_id("call", index, call), "type": kind, kind: { "name": call.name, member: input } })
}

fn finish_reason(stop: Stop) -> &'static str {
    match Cut::of(stop) {
        Some(Cut::Length) => "length",
        Some(Cut::Filter) => "content_filter",
        None if stop == Stop::ToolUse => "tool_calls",
        None => "stop",
    }
}

fn usage(
    Usage {
        input_tokens,
        output_tokens,
    }: Usage,
) -> Value {
    json!({
        "prompt_tokens": input_tokens, "completion_tokens": output_tokens,
        "total_tokens": input_tokens.saturating_add(output_tokens),
        "prompt_tokens_details": { "cached_tokens": 0 }, "completion_tokens_details": { "reasoning_tokens": 0 },
    })
}
