//! From a scenario's reply, or an error, to what the API would send: one message, or its events.

use parity_sdk::model::{Call, Outline, Output, Reply, Stop, Variant};
use parity_sdk::provider::{ApiError, Order, Response, event, signature, sprinkle};
use parity_sdk::{Result, Value, json};
use serde::{Deserialize, Serialize};

use crate::events::{Block, Delta, Ending, Event, Message, Tokens};

/// What a reply needs to know of its request.
#[derive(Serialize, Deserialize)]
pub struct Context {
    /// The request had `max_tokens: 0`, so the reply gets no content.
    pub wants_no_output: bool,
}

/// A content block in each of the forms in which it can be sent.
struct BlockForms<'a> {
    /// The empty block that opens it in a stream.
    start: Block<'a>,
    /// The deltas that fill it in a stream.
    deltas: Vec<Delta<'a>>,
    /// The block in a message that is not streamed.
    whole: Block<'a>,
}

/// All that a message has besides what its first event says.
struct Completion<'a> {
    blocks: Vec<BlockForms<'a>>,
    ending: Ending,
    usage: Tokens,
}

pub fn reply(order: &Order, reply: &Reply) -> Result<Response> {
    let context: Context = order.read_context()?;
    let usage = Tokens::of(reply);

    let completion = if context.wants_no_output {
        Completion {
            blocks: Vec::new(),
            ending: ending(Stop::MaxTokens),
            usage: usage.without_output(),
        }
    } else {
        Completion {
            blocks: blocks(order, reply)?,
            ending: ending(reply.stop_reason()),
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

    if order.stream {
        let events = events(order, opening, completion);
        Ok(stream(order, &events))
    } else {
        Ok(whole(opening, completion))
    }
}

fn whole(opening: Message, completion: Completion) -> Response {
    let content = completion.blocks.into_iter().map(|block| block.whole);
    let message = Message {
        content: content.collect(),
        ending: completion.ending,
        usage: completion.usage,
        ..opening
    };
    Response::json(200, &message)
}

/// The events of a message, in the variants that the host asks for.
fn events<'a>(order: &Order, opening: Message<'a>, completion: Completion<'a>) -> Vec<Event<'a>> {
    let mut events = vec![Event::MessageStart { message: opening }];
    for (index, block) in completion.blocks.into_iter().enumerate() {
        events.push(Event::BlockStart {
            index,
            content_block: block.start,
        });
        for delta in block.deltas {
            events.push(Event::BlockDelta { index, delta });
        }
        events.push(Event::BlockStop { index });
    }

    // A stream may have several of these events, and their counts are cumulative.
    if order.wants(Variant::UsageOnly) {
        events.push(Event::MessageDelta {
            delta: Ending::default(),
            usage: completion.usage,
        });
    }
    events.push(Event::MessageDelta {
        delta: completion.ending,
        usage: completion.usage,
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

fn stream(order: &Order, events: &[Event]) -> Response {
    let frames = events.iter().map(Event::frame).collect();
    let error_frame = |error: &ApiError, _| event(Some("error"), &error_body(order, error));
    Response::events(frames).outlined(order, || outline(events), error_frame)
}

fn outline(events: &[Event]) -> Outline {
    let sizes = events.iter().map(Event::size);
    let is_ending = |event: &Event| matches!(event, Event::MessageDelta { .. });
    let ending = events.iter().position(is_ending).unwrap_or_default();
    let extra_events = [Variant::Pings, Variant::UnknownEvents, Variant::UsageOnly];
    Outline::new(
        sizes,
        ending,
        &[&Variant::SSE, &Variant::DELTAS, &extra_events],
    )
}

/// A content block for each part of the reply.
fn blocks<'a>(order: &Order, reply: &'a Reply) -> Result<Vec<BlockForms<'a>>> {
    let mut blocks = Vec::with_capacity(reply.parts.len());
    let mut earlier_thoughts = 0;
    for (index, part) in reply.parts.iter().enumerate() {
        match part {
            Output::Text(chunks) => blocks.push(text_block(chunks)),
            Output::Thinking(chunks) => {
                blocks.push(thinking_block(chunks, earlier_thoughts));
                earlier_thoughts += 1;
            }
            Output::ToolCall(call) => {
                let id = order.call_id("toolu", index, call);
                blocks.push(tool_use_block(id, call, order.stream)?);
            }
        }
    }
    Ok(blocks)
}

fn text_block(chunks: &[String]) -> BlockForms<'_> {
    BlockForms {
        start: Block::Text {
            text: String::new(),
        },
        deltas: chunks.iter().map(|text| Delta::Text { text }).collect(),
        whole: Block::Text {
            text: chunks.concat(),
        },
    }
}

/// The signature covers the block's text and its place among the message's thinking blocks.
fn thinking_block(chunks: &[String], earlier_thoughts: usize) -> BlockForms<'_> {
    let thinking = chunks.concat();
    let signature = signature::sign(earlier_thoughts, &thinking);

    let mut deltas = Vec::new();
    for chunk in chunks {
        deltas.push(Delta::Thinking { thinking: chunk });
    }
    deltas.push(Delta::Signature {
        signature: signature.clone(),
    });

    BlockForms {
        start: Block::Thinking {
            thinking: String::new(),
            signature: String::new(),
        },
        deltas,
        whole: Block::Thinking {
            thinking,
            signature,
        },
    }
}

fn tool_use_block(id: String, call: &Call, is_streamed: bool) -> Result<BlockForms<'_>> {
    // A stream sends only the fragments, so there they need not make an object.
    let input = if call.raw && is_streamed {
        Value::Null
    } else {
        call.object()?.clone()
    };
    let fragments = call.chunks.iter();
    let deltas = fragments.map(|partial_json| Delta::Input { partial_json });
    Ok(BlockForms {
        start: Block::ToolUse {
            id: id.clone(),
            name: &call.name,
            input: json!({}),
        },
        deltas: deltas.collect(),
        whole: Block::ToolUse {
            id,
            name: &call.name,
            input,
        },
    })
}

fn ending(stop: Stop) -> Ending {
    let stop_reason = match stop {
        Stop::EndTurn => "end_turn",
        Stop::ToolUse => "tool_use",
        Stop::MaxTokens => "max_tokens",
        Stop::StopSequence => "stop_sequence",
        Stop::PauseTurn => "pause_turn",
        Stop::Refusal => "refusal",
        Stop::ContextWindowExceeded => "model_context_window_exceeded",
    };
    Ending {
        stop_reason: Some(stop_reason),
        ..Ending::default()
    }
}

/// An error, as a whole body and as the data of an `error` event.
pub fn error_body(order: &Order, error: &ApiError) -> Value {
    let kind = error.code.as_deref().unwrap_or(error_type(error.status));
    json!({
        "type": "error",
        "error": { "type": kind, "message": error.message },
        "request_id": format!("req_{}", order.id),
    })
}

fn error_type(status: u16) -> &'static str {
    match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        409 => "conflict_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        504 => "timeout_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    }
}
