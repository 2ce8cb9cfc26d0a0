//! From a scenario's reply to what the API would send: one message, or the events that build it.

use parity_sdk::model::{Call, Outline, Output, Raw, Reply, Stop, Variant};
use parity_sdk::provider::{Order, Response, merge, signature};
use parity_sdk::{Result, Value, json};

use crate::{LATENCY_MS, errors, frames};

/// The members of a whole answer that a stream has in `messageStop`. The others are in `metadata`.
const STOP_MEMBERS: [&str; 2] = ["stopReason", "additionalModelResponseFields"];

/// A content block in each of the forms in which it can be sent.
struct BlockForms {
    /// What opens it in a stream, if anything does.
    start: Option<Value>,
    deltas: Vec<Delta>,
    whole: Value,
}

struct Delta {
    members: Value,
    /// The bytes of content in it, unless it is only a signature or the like.
    size: Option<usize>,
}

pub fn encode(order: &Order, reply: &Reply) -> Result<Response> {
    let raw = reply.raw_for("converse")?;
    let blocks = blocks(order, reply, &raw)?;
    let content: Vec<&Value> = blocks.iter().map(|block| &block.whole).collect();
    let mut answer = json!({
        "output": { "message": { "role": "assistant", "content": content } },
        "stopReason": stop_reason(reply.stop_reason()),
        "usage": usage(reply),
        "metrics": { "latencyMs": LATENCY_MS },
    });
    merge(&mut answer, &raw.members);

    if order.stream {
        Ok(stream(order, blocks, answer))
    } else {
        Ok(Response::json(200, &answer))
    }
}

fn stream(order: &Order, blocks: Vec<BlockForms>, answer: Value) -> Response {
    let mut frames = Vec::new();
    let mut sizes = Vec::new();
    let mut send = |name: &str, payload: Value, size: Option<usize>| {
        frames.push(frames::event(name, payload));
        sizes.push(size);
    };

    send("messageStart", json!({ "role": "assistant" }), None);
    for (index, block) in blocks.into_iter().enumerate() {
        if let Some(start) = block.start {
            send(
                "contentBlockStart",
                json!({ "contentBlockIndex": index, "start": start }),
                None,
            );
        }
        for delta in block.deltas {
            let payload = json!({ "contentBlockIndex": index, "delta": delta.members });
            send("contentBlockDelta", payload, delta.size);
        }
        send(
            "contentBlockStop",
            json!({ "contentBlockIndex": index }),
            None,
        );
    }

    let mut stop = json!({});
    let mut metadata = json!({});
    for (name, value) in answer.as_object().into_iter().flatten() {
        if STOP_MEMBERS.contains(&name.as_str()) {
            stop[name] = value.clone();
        } else if name != "output" {
            metadata[name] = value.clone();
        }
    }
    send("messageStop", stop, None);
    send("metadata", metadata, None);

    let ending = frames.len() - 2;
    let outline = || Outline::new(sizes, ending, &[&Variant::DELTAS]);
    frames::stream(frames).outlined(order, outline, |error, _| errors::frame(error))
}

/// The reply's raw blocks, and then a block for each of its parts.
fn blocks(order: &Order, reply: &Reply, raw: &Raw) -> Result<Vec<BlockForms>> {
    let mut blocks: Vec<BlockForms> = raw.blocks.iter().map(raw_block).collect();
    let is_thought =
        |block: &BlockForms| block.whole["reasoningContent"]["reasoningText"].is_object();

    for (index, part) in reply.parts.iter().enumerate() {
        let mut block = match part {
            Output::Text(chunks) => text_block(chunks),
            Output::Thinking(chunks) => {
                let earlier_thoughts = blocks.iter().filter(|block| is_thought(block)).count();
                reasoning_block(chunks, earlier_thoughts)
            }
            Output::ToolCall(call) => {
                let id = order.call_id("tooluse", index, call);
                tool_use_block(&id, call, order.stream)?
            }
        };
        let plain = block.whole.clone();
        raw.add_to_block(index, &mut block.whole);
        if let Some(start) = &mut block.start {
            raw.add_to_block(index, start);
        } else if block.whole != plain {
            // Nothing opens such a block in a stream, so its deltas must have the members.
            block = raw_block(&block.whole);
        }
        blocks.push(block);
    }
    Ok(blocks)
}

fn deltas(chunks: &[String], members: impl Fn(&str) -> Value) -> Vec<Delta> {
    let delta = |chunk: &String| Delta {
        members: members(chunk),
        size: Some(chunk.len()),
    };
    chunks.iter().map(delta).collect()
}

fn without_content(members: Value) -> Delta {
    Delta {
        members,
        size: None,
    }
}

fn text_block(chunks: &[String]) -> BlockForms {
    BlockForms {
        start: None,
        deltas: deltas(chunks, |text| json!({ "text": text })),
        whole: json!({ "text": chunks.concat() }),
    }
}

fn reasoning_block(chunks: &[String], earlier_thoughts: usize) -> BlockForms {
    let text = chunks.concat();
    let signature = signature::sign(earlier_thoughts, &text);
    let mut deltas = deltas(
        chunks,
        |text| json!({ "reasoningContent": { "text": text } }),
    );
    deltas.push(without_content(
        json!({ "reasoningContent": { "signature": signature } }),
    ));
    BlockForms {
        start: None,
        deltas,
        whole: json!({ "reasoningContent": { "reasoningText": { "text": text, "signature": signature } } }),
    }
}

fn tool_use_block(id: &str, call: &Call, is_streamed: bool) -> Result<BlockForms> {
    // A stream sends only the fragments, so there they need not make an object.
    let input = if call.raw && is_streamed {
        &Value::Null
    } else {
        call.object()?
    };
    Ok(BlockForms {
        start: Some(json!({ "toolUse": { "toolUseId": id, "name": call.name } })),
        deltas: deltas(
            &call.chunks,
            |input| json!({ "toolUse": { "input": input } }),
        ),
        whole: json!({ "toolUse": { "toolUseId": id, "name": call.name, "input": input } }),
    })
}

/// A block that the scenario wrote. A stream spells some kinds otherwise, and has any other as one delta.
fn raw_block(whole: &Value) -> BlockForms {
    let mut start = whole.clone();
    let mut take =
        |kind: &str, member: &str| start.get_mut(kind)?.as_object_mut()?.shift_remove(member);

    let mut is_opened = false;
    let mut deltas = Vec::new();
    if let Some(input) = take("toolUse", "input") {
        is_opened = true;
        deltas.push(json!({ "toolUse": { "input": input.to_string() } }));
    } else if let Some(content) = take("toolResult", "content") {
        is_opened = true;
        deltas.push(json!({ "toolResult": content }));
    } else if let Some(Value::Array(texts)) = take("citationsContent", "content") {
        deltas.extend(texts);
        let citations = whole["citationsContent"]["citations"]
            .as_array()
            .into_iter()
            .flatten();
        deltas.extend(citations.map(|citation| json!({ "citation": citation })));
    } else if let Some(Value::Object(members)) = take("reasoningContent", "reasoningText") {
        let delta = |(name, value): (String, Value)| json!({ "reasoningContent": { name: value } });
        deltas.extend(members.into_iter().map(delta));
    } else {
        deltas.push(whole.clone());
    }

    BlockForms {
        start: is_opened.then_some(start),
        deltas: deltas.into_iter().map(without_content).collect(),
        whole: whole.clone(),
    }
}

fn stop_reason(stop: Stop) -> &'static str {
    match stop {
        Stop::EndTurn | Stop::PauseTurn => "end_turn",
        Stop::ToolUse => "tool_use",
        Stop::MaxTokens => "max_tokens",
        Stop::StopSequence => "stop_sequence",
        Stop::Refusal => "content_filtered",
        Stop::ContextWindowExceeded => "model_context_window_exceeded",
    }
}

/// Its `inputTokens` are only those that no cache had.
fn usage(reply: &Reply) -> Value {
    let usage = reply.usage.unwrap_or_default();
    json!({
        "inputTokens": usage.input_tokens.saturating_sub(reply.cached_tokens),
        "outputTokens": usage.output_tokens,
        "totalTokens": usage.input_tokens.saturating_add(usage.output_tokens),
        "cacheReadInputTokens": reply.cached_tokens,
        "cacheWriteInputTokens": 0,
        "serverToolUsage": {},
    })
}
