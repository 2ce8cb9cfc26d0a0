//! From a scenario's reply to what the API would send: one message, or its events.

use serde_json::{Map, Value, json};

use super::Context;
use super::blocks::{self, BlockForms};
use super::events::{Ending, Event, Message, Tokens};
use crate::Result;
use crate::model::{Order, Outline, Reply, Stop, Variant};
use crate::provider::response::serialize;
use crate::provider::{merge, sprinkle};

/// The name under which a reply has its raw additions for this format.
const API: &str = "anthropic";
/// The members of a message that a stream gives only at its end.
const ENDING_MEMBERS: [&str; 4] = ["stop_reason", "stop_sequence", "stop_details", "container"];

/// A reply in this format, before the provider frames it.
pub enum Written {
    /// The JSON of the whole message.
    Whole(Vec<u8>),
    /// The events of a stream.
    Stream(Vec<WrittenEvent>),
}

/// One event of a stream.
pub struct WrittenEvent {
    /// The event's name, which is also its `type`.
    pub name: &'static str,
    /// The event's JSON.
    pub data: Vec<u8>,
    /// The bytes of content in its delta, if it has any.
    size: Option<usize>,
}

/// All that a message has besides what its first event says.
struct Completion<'a> {
    blocks: Vec<BlockForms<'a>>,
    ending: Ending<'a>,
    usage: Tokens,
}

/// Writes a reply, as a stream if the order is for one.
pub fn reply(order: &Order, reply: &Reply, context: &Context) -> Result<Written> {
    let raw = reply.raw_for(API)?;
    let usage = Tokens::of(reply);

    let completion = if context.wants_no_output {
        Completion {
            blocks: Vec::new(),
            ending: ending(Stop::MaxTokens, context),
            usage: usage.without_output(),
        }
    } else {
        Completion {
            blocks: blocks::all(order, reply, &raw)?,
            ending: ending(reply.stop_reason(), context),
            usage,
        }
    };
    let opening = Message {
        id: &format!("msg_{}", order.id),
        r#type: "message",
        role: "assistant",
        model: reply.model.as_deref(),
        content: Vec::new(),
        ending: Ending::default(),
        usage: usage.without_output(),
    };

    if !order.stream {
        return Ok(Written::Whole(whole(opening, completion, &raw.members)));
    }
    let events = events(order, opening, completion);
    let written = events.iter().map(|event| write(event, &raw.members));
    Ok(Written::Stream(written.collect()))
}

fn whole(opening: Message, completion: Completion, members: &Map<String, Value>) -> Vec<u8> {
    let content = completion.blocks.into_iter().map(|block| block.whole);
    let message = Message {
        content: content.collect(),
        ending: completion.ending,
        usage: completion.usage,
        ..opening
    };
    if members.is_empty() {
        return serialize(&message);
    }
    let mut message = json!(message);
    merge(&mut message, members);
    serialize(&message)
}

/// The events of a message, in the variants that the host asks for.
fn events<'a>(order: &Order, opening: Message<'a>, completion: Completion<'a>) -> Vec<Event<'a>> {
    let mut events = vec![Event::MessageStart { message: opening }];
    for (index, block) in completion.blocks.into_iter().enumerate() {
        events.push(Event::BlockStart {
            index,
            content_block: block.start,
        });
        if index == 0 {
            events.push(Event::Ping {});
        }
        for delta in block.deltas {
            events.push(Event::BlockDelta { index, delta });
        }
        events.push(Event::BlockStop { index });
    }

    let mut usage = completion.usage;
    usage.billing = None;
    // A stream may have several of these events, and their counts are cumulative.
    if order.wants(Variant::UsageOnly) {
        events.push(Event::MessageDelta {
            delta: Ending::default(),
            usage,
        });
    }
    events.push(Event::MessageDelta {
        delta: completion.ending,
        usage,
    });
    events.push(Event::MessageStop {});

    if order.wants(Variant::Pings) {
        events = sprinkle(events, &Event::Ping {});
    }
    if order.wants(Variant::UnknownEvents) {
        events = sprinkle(events, &Event::Unknown {});
    }
    events
}

/// Writes an event, with those of the message's raw `members` that belong in it.
fn write(event: &Event, members: &Map<String, Value>) -> WrittenEvent {
    let typed = event.typed();
    let data = if members.is_empty() {
        serialize(&typed)
    } else {
        serialize(&with_members(event, json!(typed), members))
    };
    WrittenEvent {
        name: typed.r#type,
        data,
        size: event.size(),
    }
}

fn with_members(event: &Event, mut data: Value, members: &Map<String, Value>) -> Value {
    let mut opening = members.clone();
    let mut ending = Map::new();
    for name in ENDING_MEMBERS {
        ending.extend(opening.shift_remove_entry(name));
    }

    match event {
        Event::MessageStart { .. } => merge(&mut data["message"], &opening),
        Event::MessageDelta { delta, .. } if delta.stop_reason.is_some() => {
            merge(&mut data["delta"], &ending);
            if let Some(Value::Object(usage)) = members.get("usage") {
                merge(&mut data["usage"], usage);
            }
        }
        _ => {}
    }
    data
}

/// Outlines a stream that has one frame for each event. The `variants` are legal besides those of deltas.
pub fn outline(events: &[WrittenEvent], variants: &[Variant]) -> Outline {
    let sizes = events.iter().map(|event| event.size);
    let is_ending = |event: &WrittenEvent| event.name == "message_delta";
    let ending = events.iter().position(is_ending).unwrap_or_default();
    Outline::new(sizes, ending, &[variants, &Variant::DELTAS])
}

fn ending(stop: Stop, context: &Context) -> Ending<'_> {
    let stop_reason = match stop {
        Stop::EndTurn => "end_turn",
        Stop::ToolUse => "tool_use",
        Stop::MaxTokens => "max_tokens",
        Stop::StopSequence => "stop_sequence",
        Stop::PauseTurn => "pause_turn",
        Stop::Refusal => "refusal",
        Stop::ContextWindowExceeded => "model_context_window_exceeded",
    };
    let stop_sequence = context.stop_sequence.as_deref();
    Ending {
        stop_reason: Some(stop_reason),
        stop_sequence: stop_sequence.filter(|_| stop == Stop::StopSequence),
    }
}
