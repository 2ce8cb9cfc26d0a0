//! Replies, whole and as events.

use parity_sdk::model::{Call, Outline, Output, Reply, Usage, Variant};
use parity_sdk::provider::{
    ApiError, Order, Response, UNKNOWN_EVENT, alternate, checksum, event, signature, sprinkle,
};
use parity_sdk::{Value, json};

use super::Context;
use super::request::{CUSTOM_ITEM, FUNCTION_ITEM};
use crate::common::{CREATED, Cut, error_body, fragments, interleaving};

/// An event's type without the `response.` prefix, and its own members.
type Event = (String, Value);

/// An output item: as it opens in a stream, the events that fill it, and whole.
struct Item {
    start: Value,
    events: Vec<Event>,
    whole: Value,
}

pub fn encode(order: &Order, reply: &Reply, context: &Context) -> Response {
    let item = |(index, part): (usize, &Output)| match part {
        Output::Text(chunks) => message(&order.part_id("msg", index), chunks),
        Output::Thinking(chunks) => reasoning(
            &order.part_id("rs", index),
            chunks,
            context.encrypts_reasoning,
        ),
        Output::ToolCall(call) => tool_call(&order.call_id("call", index, call), call),
    };
    let items: Vec<Item> = reply.parts.iter().enumerate().map(item).collect();
    let output: Vec<&Value> = items.iter().map(|item| &item.whole).collect();
    let stored = context.history.as_ref().map(|history| {
        let items = history
            .iter()
            .cloned()
            .chain(output.iter().map(ToString::to_string));
        format!("[{}]", items.collect::<Vec<_>>().join(","))
    });
    // Requests that differ only before the scenario began share an order id, but not a history.
    let id = format!(
        "resp_{}{}",
        order.id,
        checksum(stored.as_deref().unwrap_or_default().as_bytes())
    );
    let opening = json!({
        "id": id, "object": "response", "created_at": CREATED, "status": "in_progress", "model": reply.model,
        "output": [], "error": null, "incomplete_details": null, "usage": null,
    });
    let opening = merged(opening, context.echo.clone());
    let (status, details) = match Cut::of(reply.stop_reason()) {
        Some(Cut::Length) => ("incomplete", json!({ "reason": "max_output_tokens" })),
        Some(Cut::Filter) => ("incomplete", json!({ "reason": "content_filter" })),
        None => ("completed", Value::Null),
    };
    let usage = usage(reply.usage.unwrap_or_default());
    let ending = json!({ "status": status, "output": output, "incomplete_details": details, "usage": usage });
    let whole = merged(opening.clone(), ending);
    let response = if order.stream {
        stream(
            order,
            reply,
            opening,
            items,
            (status.into(), json!({ "response": whole })),
        )
    } else {
        Response::json(200, &whole)
    };
    Response {
        remember: stored.map(|items| (id, items)),
        ..response
    }
}

fn stream(order: &Order, reply: &Reply, opening: Value, items: Vec<Item>, last: Event) -> Response {
    let mut events: Vec<Event> = ["created", "in_progress"]
        .map(|kind| (kind.into(), json!({ "response": opening })))
        .into();
    let items: Vec<_> = items
        .into_iter()
        .enumerate()
        .map(|(index, item)| item_events(index, item))
        .collect();
    let mut items = items.into_iter();
    let together = |a: &Output, b: &Output| {
        order.wants(Variant::Interleave)
            && matches!((a, b), (Output::ToolCall(_), Output::ToolCall(_)))
    };
    for run in reply.parts.chunk_by(together) {
        events.extend(alternate(items.by_ref().take(run.len())));
    }
    events.push(last);
    if order.wants(Variant::UnknownEvents) {
        events = sprinkle(events, &(UNKNOWN_EVENT.into(), json!({})));
    }
    let sizes: Vec<_> = events
        .iter()
        .map(|(_, members)| members["delta"].as_str().map(str::len))
        .collect();
    let variants = [
        &Variant::SSE,
        &Variant::DELTAS[..],
        &[Variant::UnknownEvents],
        interleaving(reply),
    ];
    let outline = || Outline::new(sizes.iter().copied(), sizes.len() - 1, &variants);
    let frames = events
        .into_iter()
        .enumerate()
        .map(|(number, event)| frame(number, event))
        .collect();
    Response::events(frames).outlined(order, outline, |error, number| {
        frame(number, failed(opening, error))
    })
}

fn item_events(index: usize, item: Item) -> Vec<Event> {
    let place = json!({ "item_id": item.whole["id"], "output_index": index });
    let mut events = vec![(
        "output_item.added".into(),
        json!({ "output_index": index, "item": item.start }),
    )];
    events.extend(
        item.events
            .into_iter()
            .map(|(kind, members)| (kind, merged(place.clone(), members))),
    );
    events.push((
        "output_item.done".into(),
        json!({ "output_index": index, "item": item.whole }),
    ));
    events
}

fn frame(number: usize, (kind, members): Event) -> Vec<u8> {
    let kind = format!("response.{kind}");
    event(
        Some(&kind),
        &merged(json!({ "type": kind, "sequence_number": number }), members),
    )
}

fn failed(opening: Value, error: &ApiError) -> Event {
    let worded = &error_body(error)["error"];
    let error = json!({ "code": worded["code"].as_str().unwrap_or("server_error"), "message": error.message });
    (
        "failed".into(),
        json!({ "response": merged(opening, json!({ "status": "failed", "error": error })) }),
    )
}

fn message(id: &str, chunks: &[String]) -> Item {
    let part = |text: &str| json!({ "type": "output_text", "text": text, "annotations": [], "logprobs": [] });
    let item = |status, content| json!({ "id": id, "type": "message", "status": status, "role": "assistant", "content": content });
    let text = filling(
        "output_text",
        "text",
        chunks,
        json!({ "content_index": 0, "logprobs": [] }),
    );
    let whole = part(&chunks.concat());
    Item {
        start: item("in_progress", json!([])),
        events: in_part("content_part", "content_index", part(""), text, &whole),
        whole: item("completed", json!([whole])),
    }
}

fn reasoning(id: &str, chunks: &[String], encrypts: bool) -> Item {
    let part = |text: &str| json!({ "type": "summary_text", "text": text });
    let item = |summary| json!({ "id": id, "type": "reasoning", "summary": summary });
    let text = filling(
        "reasoning_summary_text",
        "text",
        chunks,
        json!({ "summary_index": 0 }),
    );
    let summary = part(&chunks.concat());
    let mut whole = item(json!([summary]));
    if encrypts {
        whole["encrypted_content"] = json!(signature::sign(0, &chunks.concat()));
    }
    Item {
        start: item(json!([])),
        events: in_part(
            "reasoning_summary_part",
            "summary_index",
            part(""),
            text,
            &summary,
        ),
        whole,
    }
}

fn tool_call(call_id: &str, call: &Call) -> Item {
    let (kind, member, prefix) = match call.input.is_string() {
        true => ("custom_tool_call", "input", CUSTOM_ITEM),
        false => ("function_call", "arguments", FUNCTION_ITEM),
    };
    let item = |status: &str, input: &str| {
        let id = format!("{prefix}{call_id}");
        json!({ "id": id, "type": kind, "status": status, "call_id": call_id, "name": call.name, member: input })
    };
    let chunks: Vec<String> = fragments(call).into_iter().map(String::from).collect();
    Item {
        start: item("in_progress", ""),
        events: filling(&format!("{kind}_{member}"), member, &chunks, json!({})),
        whole: item("completed", &chunks.concat()),
    }
}

/// A delta for each chunk, then the whole text as `member`. Each event also has `shared`.
fn filling(kind: &str, member: &str, chunks: &[String], shared: Value) -> Vec<Event> {
    let deltas = chunks
        .iter()
        .map(|chunk| ("delta", json!({ "delta": chunk })));
    let steps = deltas.chain([("done", json!({ member: chunks.concat() }))]);
    steps
        .map(|(step, members)| (format!("{kind}.{step}"), merged(shared.clone(), members)))
        .collect()
}

/// Puts events between those that open and close an item's only part.
fn in_part(
    kind: &str,
    index: &str,
    start: Value,
    mut events: Vec<Event>,
    whole: &Value,
) -> Vec<Event> {
    events.insert(
        0,
        (format!("{kind}.added"), json!({ index: 0, "part": start })),
    );
    events.push((format!("{kind}.done"), json!({ index: 0, "part": whole })));
    events
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

fn usage(
    Usage {
        input_tokens,
        output_tokens,
    }: Usage,
) -> Value {
    json!({
        "input_tokens": input_tokens, "input_tokens_details": { "cached_tokens": 0, "cache_write_tokens": 0 },
        "output_tokens": output_tokens, "output_tokens_details": { "reasoning_tokens": 0 },
        "total_tokens": input_tokens.saturating_add(output_tokens),
    })
}
