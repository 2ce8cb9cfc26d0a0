//! From a scenario's reply to what the API would send: one response, or the events that build it.

use std::borrow::Cow;

use parity_sdk::model::{Fault, FaultKind, Outline, Output, Raw, Reply, Variant};
use parity_sdk::provider::{
    ApiError, CREATED, Order, Response, UNKNOWN_EVENT, alternate, checksum, event, merge, sprinkle,
};
use parity_sdk::{Result, Value, json};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::items::{Event, OutputItem, merged};
use super::stored::Stored;
use crate::common::errors;
use crate::common::replies::{Incomplete, interleaving};
use crate::conversations::Conversation;

/// What a reply needs to know of its request.
#[derive(Serialize, Deserialize)]
pub struct Context {
    pub settings: Settings,
    /// The JSON of every item so far, if the response is to be kept.
    pub history: Option<Vec<String>>,
    /// Present if it is to be kept only for this socket.
    pub only_on_socket: Option<u64>,
    /// The stored conversation that the request adds to, as it was before.
    pub conversation: Option<Conversation>,
}

/// How a response is to be written.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    /// The members that a response repeats from its request.
    pub echo: Value,
    /// Reasoning items are to have `encrypted_content`.
    pub encrypts_reasoning: bool,
    pub is_background: bool,
    pub is_on_socket: bool,
    /// What each event is to be marked with.
    pub stream_id: Option<String>,
}

impl Context {
    pub fn is_on_socket(&self) -> bool {
        self.settings.is_on_socket
    }
}

pub fn encode(order: &Order, reply: &Reply, context: Context) -> Result<Response> {
    let written = Written::new(order, reply, &context.settings)?;
    let mut items = context.history.clone().unwrap_or_default();
    let input_count = items.len();
    if context.history.is_some() {
        items.extend(written.items.iter().map(|item| item.whole.to_string()));
    }
    let list = format!("[{}]", items.join(","));

    let id = response_id(order, &list, &context);

    let mut response = if order.stream {
        written.stream(&id)
    } else if context.settings.is_background {
        Response::json(200, &written.unfinished(&id, "queued"))
    } else {
        Response::json(200, &written.finished(&id))
    };
    if context.history.is_none() {
        return Ok(response);
    }

    // A response that fails adds nothing, so that its retry is the same turn.
    let ends_whole = |fault: &Fault| fault.kind == FaultKind::Stall && fault.stall_ms.is_some();
    let fails = !reply.faults.iter().all(ends_whole);
    if let Some(mut conversation) = context.conversation.filter(|_| !fails) {
        let added = items.iter().skip(conversation.items.len());
        conversation.add(added.filter_map(|item| serde_json::from_str(item).ok()));
        response = conversation.saved_with(response);
    }
    let stored = Stored {
        items: RawValue::from_string(list).map_err(|error| error.to_string())?,
        input_count,
        only_on_socket: context.only_on_socket,
        order_id: order.id.clone(),
        reply: raw_json(reply)?,
        settings: raw_json(&context.settings)?,
        error: order
            .shaping
            .as_ref()
            .and_then(|shaping| shaping.error.clone()),
        is_cancelled: false,
    };
    Ok(stored.saved_with(&id, response))
}

/// Requests that differ only before the scenario began share an order id, but not a stored response.
fn response_id(order: &Order, items: &str, context: &Context) -> String {
    let mut id = format!("resp_{}{}", order.id, checksum(items.as_bytes()));
    if let Some(socket) = context.only_on_socket {
        id += &format!("s{socket}");
    }
    if context.settings.is_background {
        id += "b";
    }
    id
}

fn raw_json(value: &impl Serialize) -> Result<Box<RawValue>> {
    to_raw_value(value).map_err(|error| error.to_string())
}

/// A reply as output items, from which each form of the response is made.
pub struct Written<'a> {
    order: &'a Order,
    reply: &'a Reply,
    settings: &'a Settings,
    raw: Cow<'a, Raw>,
    items: Vec<OutputItem>,
}

impl<'a> Written<'a> {
    pub fn new(order: &'a Order, reply: &'a Reply, settings: &'a Settings) -> Result<Self> {
        let raw = reply.raw_for("responses")?;
        let mut items = Vec::new();
        for (index, block) in raw.blocks.iter().enumerate() {
            items.push(OutputItem::raw(block, order.part_id("item", index)));
        }
        for index in 0..reply.parts.len() {
            let mut item = output_item(order, reply, settings, index);
            if let Some(members) = raw.block_members.get(index) {
                item.add(members);
            }
            items.push(item);
        }
        Ok(Self {
            order,
            reply,
            settings,
            raw,
            items,
        })
    }

    /// The response as it stands before the model has said anything.
    pub fn unfinished(&self, id: &str, status: &str) -> Value {
        let opening = json!({
            "id": id,
            "object": "response",
            "created_at": CREATED,
            "completed_at": null,
            "status": status,
            "model": self.reply.model,
            "service_tier": "default",
            "output": [],
            "error": null,
            "incomplete_details": null,
            "usage": null,
        });
        merged(opening, self.settings.echo.clone())
    }

    pub fn finished(&self, id: &str) -> Value {
        let mut response = self.unfinished(id, final_status(self.reply));
        response["output"] = self.items.iter().map(|item| item.whole.clone()).collect();
        response["usage"] = usage(self.reply);
        match Incomplete::of(self.reply) {
            Some(incomplete) => {
                response["incomplete_details"] = json!({ "reason": incomplete.reason() })
            }
            None => response["completed_at"] = json!(CREATED),
        }
        merge(&mut response, &self.raw.members);
        response
    }

    pub fn stream(mut self, id: &str) -> Response {
        let events = self.events(id);
        let mut sizes = Vec::with_capacity(events.len());
        let mut frames = Vec::with_capacity(events.len());
        for (number, event) in events.into_iter().enumerate() {
            sizes.push(event.members["delta"].as_str().map(str::len));
            frames.push(self.frame(number, event));
        }

        let error_frame = |error: &ApiError, number| self.frame(number, self.failed(id, error));
        Response::events(frames).outlined(self.order, || self.outline(sizes), error_frame)
    }

    /// The events of the response, in the variants that the host asks for. They use the items up.
    fn events(&mut self, id: &str) -> Vec<Event> {
        let status_event = |kind: &str, status: &str| {
            Event::new(kind, json!({ "response": self.unfinished(id, status) }))
        };
        let mut events = if self.settings.is_background {
            vec![
                status_event("created", "queued"),
                status_event("queued", "queued"),
            ]
        } else {
            vec![status_event("created", "in_progress")]
        };
        events.push(status_event("in_progress", "in_progress"));
        let finished = json!({ "response": self.finished(id) });

        let mut remaining = std::mem::take(&mut self.items).into_iter().enumerate();
        for (index, item) in remaining.by_ref().take(self.raw.blocks.len()) {
            events.extend(item.into_events(index));
        }
        // The items of a group take turns. Only neighbouring tool calls are ever grouped.
        let is_tool_call = |part: &Output| matches!(part, Output::ToolCall(_));
        let interleaves = self.order.wants(Variant::Interleave);
        let parts = &self.reply.parts;
        for group in
            parts.chunk_by(|one, next| interleaves && is_tool_call(one) && is_tool_call(next))
        {
            let grouped_items = remaining.by_ref().take(group.len());
            let lists = grouped_items.map(|(index, item)| item.into_events(index));
            events.extend(alternate(lists));
        }
        events.push(Event::new(final_status(self.reply), finished));

        if self.order.wants(Variant::UnknownEvents) {
            events = sprinkle(events, &Event::new(UNKNOWN_EVENT, json!({})));
        }
        events
    }

    /// `sizes` has an item for each frame: the bytes in its delta, if it has one.
    fn outline(&self, sizes: Vec<Option<usize>>) -> Outline {
        let ending = sizes.len() - 1;
        let of_framing: &[Variant] = if self.settings.is_on_socket {
            &[]
        } else {
            &Variant::SSE
        };
        let variants = [
            of_framing,
            &Variant::DELTAS,
            &[Variant::UnknownEvents],
            interleaving(self.reply),
        ];
        Outline::new(sizes, ending, &variants)
    }

    /// An event as it is sent. `number` is its place in the stream.
    fn frame(&self, number: usize, Event { kind, members }: Event) -> Vec<u8> {
        let kind = format!("response.{kind}");
        let mut data = merged(json!({ "type": kind, "sequence_number": number }), members);
        if !self.settings.is_on_socket {
            return event(Some(&kind), &data);
        }
        if let Some(stream_id) = &self.settings.stream_id {
            data["stream_id"] = json!(stream_id);
        }
        data.to_string().into_bytes()
    }

    /// A response that has failed, as it is retrieved: whole, or as a stream of its last event.
    pub fn retrieved_failure(&self, id: &str, error: &ApiError) -> Response {
        let failed = self.failed(id, error);
        if self.order.stream {
            return Response::events(vec![self.frame(0, failed)]);
        }
        Response::json(200, &failed.members["response"])
    }

    /// The event that ends a stream which an error has broken off.
    fn failed(&self, id: &str, error: &ApiError) -> Event {
        let mut response = self.unfinished(id, "failed");
        response["error"] = json!({
            "code": errors::code(error).unwrap_or("server_error"),
            "message": error.message,
        });
        Event::new("failed", json!({ "response": response }))
    }
}

/// The output item for the reply's part at `index`.
fn output_item(order: &Order, reply: &Reply, settings: &Settings, index: usize) -> OutputItem {
    match &reply.parts[index] {
        Output::Text(chunks) if reply.refusal => {
            OutputItem::refusal(&order.part_id("msg", index), chunks)
        }
        Output::Text(chunks) => OutputItem::answer(&order.part_id("msg", index), chunks),
        Output::Thinking(chunks) => OutputItem::reasoning(
            &order.part_id("rs", index),
            chunks,
            settings.encrypts_reasoning,
        ),
        Output::ToolCall(call) => OutputItem::tool_call(&order.call_id("call", index, call), call),
    }
}

/// The status of the finished response, which is also the type of a stream's last event.
fn final_status(reply: &Reply) -> &'static str {
    match Incomplete::of(reply) {
        Some(_) => "incomplete",
        None => "completed",
    }
}

pub fn usage(reply: &Reply) -> Value {
    let usage = reply.usage.unwrap_or_default();
    json!({
        "input_tokens": usage.input_tokens,
        "input_tokens_details": { "cached_tokens": reply.cached_tokens, "cache_write_tokens": 0 },
        "output_tokens": usage.output_tokens,
        "output_tokens_details": { "reasoning_tokens": reply.reasoning_tokens },
        "total_tokens": usage.input_tokens.saturating_add(usage.output_tokens),
    })
}
