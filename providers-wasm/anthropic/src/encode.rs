//! Replies and errors, as the API writes them.

use parity_sdk::model::{Outline, Output, Reply, Stop, Usage, Variant};
use parity_sdk::provider::{ApiError, Order, Response, event, signature, sprinkle};
use parity_sdk::{Result, Value, json};

use crate::events::{Block, Delta, Ending, Event, Message};

/// A content block: as it opens a stream, the deltas that follow, and whole.
struct Forms<'a> {
    start: Block<'a>,
    deltas: Vec<Delta<'a>>,
    whole: Block<'a>,
}

/// The order's context says whether the request had `max_tokens: 0`, and so gets no content.
pub fn reply(order: &Order, reply: &Reply) -> Result<Response> {
    let usage = reply.usage.unwrap_or_default();
    let no_output = Usage {
        output_tokens: 0,
        ..usage
    };
    let (blocks, stop, usage) = match order.context == true {
        true => (Vec::new(), Stop::MaxTokens, no_output.into()),
        false => (blocks(order, reply)?, reply.stop_reason(), usage.into()),
    };
    let ending = Ending {
        stop_reason: Some(stop_reason(stop)),
        ..Ending::default()
    };
    let message = Message {
        id: &format!("msg_{}", order.id),
        r#type: "message",
        role: "assistant",
        model: reply.model.as_deref(),
        content: Vec::new(),
        ending: Ending::default(),
        usage: no_output.into(),
    };
    let response = if order.stream {
        let mut events = vec![Event::MessageStart { message }];
        for (index, Forms { start, deltas, .. }) in blocks.into_iter().enumerate() {
            events.push(Event::BlockStart {
                index,
                content_block: start,
            });
            events.extend(
                deltas
                    .into_iter()
                    .map(|delta| Event::BlockDelta { index, delta }),
            );
            events.push(Event::BlockStop { index });
        }
        // There may be several of these, and their counts are cumulative.
        let endings = order
            .wants(Variant::UsageOnly)
            .then(Ending::default)
            .into_iter()
            .chain([ending]);
        events.extend(endings.map(|delta| Event::MessageDelta { delta, usage }));
        events.push(Event::MessageStop {});
        stream(order, events)
    } else {
        let content = blocks.into_iter().map(|block| block.whole).collect();
        Response::json(
            200,
            &Message {
                content,
                ending,
                usage,
                ..message
            },
        )
    };
    Ok(response.with_header("request-id", format!("req_{}", order.id)))
}

fn stream(order: &Order, mut events: Vec<Event>) -> Response {
    for (variant, extra) in [
        (Variant::Pings, Event::Ping {}),
        (Variant::UnknownEvents, Event::Unknown {}),
    ] {
        if order.wants(variant) {
            events = sprinkle(events, &extra);
        }
    }
    let outline = || {
        let ending = events
            .iter()
            .position(|event| matches!(event, Event::MessageDelta { .. }))
            .unwrap_or_default();
        let own = [Variant::Pings, Variant::UnknownEvents, Variant::UsageOnly];
        Outline::new(
            events.iter().map(Event::size),
            ending,
            &[&Variant::SSE, &Variant::DELTAS, &own],
        )
    };
    let frames = events.iter().map(Event::frame).collect();
    Response::events(frames).outlined(order, outline, |error, _| {
        event(Some("error"), &error_body(order, error))
    })
}

fn blocks<'a>(order: &Order, reply: &'a Reply) -> Result<Vec<Forms<'a>>> {
    let mut thoughts = 0..;
    let block = |(index, part): (usize, &'a Output)| {
        let deltas =
            |delta: fn(&'a str) -> Delta<'a>| part.chunks().iter().map(move |chunk| delta(chunk));
        Ok(match part {
            Output::Text(chunks) => Forms {
                start: Block::Text {
                    text: String::new(),
                },
                deltas: deltas(|text| Delta::Text { text }).collect(),
                whole: Block::Text {
                    text: chunks.concat(),
                },
            },
            Output::Thinking(chunks) => {
                let thinking = chunks.concat();
                let signature = signature::sign(thoughts.next().unwrap_or_default(), &thinking);
                let signed = Delta::Signature {
                    signature: signature.clone(),
                };
                Forms {
                    start: Block::Thinking {
                        thinking: String::new(),
                        signature: String::new(),
                    },
                    deltas: deltas(|thinking| Delta::Thinking { thinking })
                        .chain([signed])
                        .collect(),
                    whole: Block::Thinking {
                        thinking,
                        signature,
                    },
                }
            }
            Output::ToolCall(call) => {
                let with = |input| Block::ToolUse {
                    id: order.call_id("toolu", index, call),
                    name: &call.name,
                    input,
                };
                Forms {
                    start: with(json!({})),
                    deltas: deltas(|partial_json| Delta::Input { partial_json }).collect(),
                    whole: with(call.object()?.clone()),
                }
            }
        })
    };
    reply.parts.iter().enumerate().map(block).collect()
}

fn stop_reason(stop: Stop) -> &'static str {
    match stop {
        Stop::EndTurn => "end_turn",
        Stop::ToolUse => "tool_use",
        Stop::MaxTokens => "max_tokens",
        Stop::StopSequence => "stop_sequence",
        Stop::PauseTurn => "pause_turn",
        Stop::Refusal => "refusal",
        Stop::ContextWindowExceeded => "model_context_window_exceeded",
    }
}

pub fn error(order: &Order, error: &ApiError) -> Response {
    Response::json(error.status, &error_body(order, error))
        .with_header("request-id", format!("req_{}", order.id))
}

fn error_body(order: &Order, error: &ApiError) -> Value {
    let kind = error.code.as_deref().unwrap_or(match error.status {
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
    });
    let id = format!("req_{}", order.id);
    json!({ "type": "error", "error": { "type": kind, "message": error.message }, "request_id": id })
}
