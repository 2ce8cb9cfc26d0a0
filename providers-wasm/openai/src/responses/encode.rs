//! From a scenario's reply to what the API would send: one response, or the events that build it.

use parity_sdk::model::{Outline, Output, Reply, Variant};
use parity_sdk::provider::{
    ApiError, Order, Response, UNKNOWN_EVENT, alternate, checksum, event, sprinkle,
};
use parity_sdk::{Value, json};
use serde::{Deserialize, Serialize};

use super::items::{Event, OutputItem, merged};
use crate::common::replies::{Incomplete, interleaving};
use crate::common::{CREATED, errors};

/// What a reply needs to know of its request.
#[derive(Serialize, Deserialize)]
pub struct Context {
    /// The members that a response repeats from its request.
    pub echo: Value,
    /// The JSON of every item so far, if the response is to be stored.
    pub history: Option<Vec<String>>,
    /// Reasoning items are to have `encrypted_content`.
    pub encrypts_reasoning: bool,
}

pub fn encode(order: &Order, reply: &Reply, context: &Context) -> Response {
    let items = output_items(order, reply, context);
    let history = context.history.as_deref();
    let stored = history.map(|history| stored_items(history, &items));

    // Requests that differ only before the scenario began share an order id, but not a history.
    let history_sum = checksum(stored.as_deref().unwrap_or_default().as_bytes());
    let id = format!("resp_{}{history_sum}", order.id);
    let opening = opening(&id, reply, context);
    let whole = merged(opening.clone(), ending(reply, &items));

    let mut response = if order.stream {
        let events = events(order, reply, &opening, items, whole);
        stream(order, reply, opening, events)
    } else {
        Response::json(200, &whole)
    };
    response.remember = stored.map(|items| (id, items));
    response
}

/// An output item for each part of the reply.
fn output_items(order: &Order, reply: &Reply, context: &Context) -> Vec<OutputItem> {
    let mut items = Vec::with_capacity(reply.parts.len());
    for (index, part) in reply.parts.iter().enumerate() {
        let item = match part {
            Output::Text(chunks) => {
                let id = order.part_id("msg", index);
                if reply.refusal {
                    OutputItem::refusal(&id, chunks)
                } else {
                    OutputItem::answer(&id, chunks)
                }
            }
            Output::Thinking(chunks) => {
                let id = order.part_id("rs", index);
                OutputItem::reasoning(&id, chunks, context.encrypts_reasoning)
            }
            Output::ToolCall(call) => {
                let call_id = order.call_id("call", index, call);
                OutputItem::tool_call(&call_id, call)
            }
        };
        items.push(item);
    }
    items
}

/// The JSON list of the items that a request which continues this response starts from.
fn stored_items(history: &[String], output: &[OutputItem]) -> String {
    let mut items = history.to_vec();
    items.extend(output.iter().map(|item| item.whole.to_string()));
    format!("[{}]", items.join(","))
}

/// The response as it stands before the model has said anything.
fn opening(id: &str, reply: &Reply, context: &Context) -> Value {
    let opening = json!({
        "id": id,
        "object": "response",
        "created_at": CREATED,
        "status": "in_progress",
        "model": reply.model,
        "output": [],
        "error": null,
        "incomplete_details": null,
        "usage": null,
    });
    merged(opening, context.echo.clone())
}

/// The members of the response that change once the model has finished.
fn ending(reply: &Reply, items: &[OutputItem]) -> Value {
    let output: Vec<&Value> = items.iter().map(|item| &item.whole).collect();
    let incomplete_details = match Incomplete::of(reply) {
        Some(Incomplete::Length) => json!({ "reason": "max_output_tokens" }),
        Some(Incomplete::ContentFilter) => json!({ "reason": "content_filter" }),
        None => Value::Null,
    };
    json!({
        "status": final_status(reply),
        "output": output,
        "incomplete_details": incomplete_details,
        "usage": usage(reply),
    })
}

/// The status of the finished response, which is also the type of a stream's last event.
fn final_status(reply: &Reply) -> &'static str {
    match Incomplete::of(reply) {
        Some(_) => "incomplete",
        None => "completed",
    }
}

fn usage(reply: &Reply) -> Value {
    let usage = reply.usage.unwrap_or_default();
    json!({
        "input_tokens": usage.input_tokens,
        "input_tokens_details": { "cached_tokens": reply.cached_tokens, "cache_write_tokens": 0 },
        "output_tokens": usage.output_tokens,
        "output_tokens_details": { "reasoning_tokens": reply.reasoning_tokens },
        "total_tokens": usage.input_tokens.saturating_add(usage.output_tokens),
    })
}

/// The events that lead from the `opening` response to the `whole` one, in the variants that the
/// host asks for.
fn events(
    order: &Order,
    reply: &Reply,
    opening: &Value,
    items: Vec<OutputItem>,
    whole: Value,
) -> Vec<Event> {
    let mut events = vec![
        Event::new("created", json!({ "response": opening })),
        Event::new("in_progress", json!({ "response": opening })),
    ];

    // The items of a group take turns. Only neighbouring tool calls are ever grouped.
    let is_tool_call = |part: &Output| matches!(part, Output::ToolCall(_));
    let interleaves = order.wants(Variant::Interleave);
    let groups = reply
        .parts
        .chunk_by(|one, next| interleaves && is_tool_call(one) && is_tool_call(next));
    let mut remaining = items.into_iter().enumerate();
    for group in groups {
        let grouped_items = remaining.by_ref().take(group.len());
        let lists = grouped_items.map(|(index, item)| item.into_events(index));
        events.extend(alternate(lists));
    }

    let finished = json!({ "response": whole });
    events.push(Event::new(final_status(reply), finished));

    if order.wants(Variant::UnknownEvents) {
        events = sprinkle(events, &Event::new(UNKNOWN_EVENT, json!({})));
    }
    events
}

fn stream(order: &Order, reply: &Reply, opening: Value, events: Vec<Event>) -> Response {
    let mut sizes = Vec::with_capacity(events.len());
    let mut frames = Vec::with_capacity(events.len());
    for (number, event) in events.into_iter().enumerate() {
        sizes.push(event.members["delta"].as_str().map(str::len));
        frames.push(frame(number, event));
    }

    let error_frame = |error: &ApiError, number| frame(number, failed(opening, error));
    Response::events(frames).outlined(order, || outline(reply, sizes), error_frame)
}

/// `sizes` has an item for each frame: the bytes in its delta, if it has one.
fn outline(reply: &Reply, sizes: Vec<Option<usize>>) -> Outline {
    let ending = sizes.len() - 1;
    let variants = [
        &Variant::SSE,
        &Variant::DELTAS[..],
        &[Variant::UnknownEvents],
        interleaving(reply),
    ];
    Outline::new(sizes, ending, &variants)
}

/// An event as it is sent. `number` is its place in the stream.
fn frame(number: usize, Event { kind, members }: Event) -> Vec<u8> {
    let kind = format!("response.{kind}");
    let envelope = json!({ "type": kind, "sequence_number": number });
    event(Some(&kind), &merged(envelope, members))
}

/// The event that ends a stream which an error has broken off.
fn failed(opening: Value, error: &ApiError) -> Event {
    let failure = json!({
        "status": "failed",
        "error": {
            "code": errors::code(error).unwrap_or("server_error"),
            "message": error.message,
        },
    });
    Event::new("failed", json!({ "response": merged(opening, failure) }))
}
