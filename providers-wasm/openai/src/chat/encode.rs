//! From a scenario's reply to what the API would send: one completion, or a stream of chunks.

use parity_sdk::model::{Call, Outline, Output, Reply, Variant};
use parity_sdk::provider::{ApiError, CREATED, Order, Response, alternate, event, merge};
use parity_sdk::{Result, Value, json};
use serde::{Deserialize, Serialize};
use serde_json::Map;

use crate::common::errors;
use crate::common::replies::{
    OBFUSCATION, chat_usage, finish_reason, fragments, interleaving, is_custom,
};

/// What a reply needs to know of its request.
#[derive(Serialize, Deserialize)]
pub struct Context {
    /// A stream is to end with a chunk that has the token counts.
    pub include_usage: bool,
    /// How many times the reply is repeated, as one choice each.
    pub choices: usize,
}

/// What one chunk adds to the message.
struct Delta {
    members: Value,
    /// The bytes of content, unless the delta only opens the message or a tool call.
    size: Option<usize>,
}

/// How the API spells a tool call, which differs between a function and a custom tool.
struct Spelling {
    /// The tool call's type, and also the name of the member that has its details.
    kind: &'static str,
    /// The member of those details that has the input.
    input: &'static str,
}

impl Spelling {
    fn of(call: &Call) -> Self {
        if is_custom(call) {
            Self {
                kind: "custom",
                input: "input",
            }
        } else {
            Self {
                kind: "function",
                input: "arguments",
            }
        }
    }
}

pub fn encode(order: &Order, reply: &Reply, context: &Context) -> Result<Response> {
    let raw = reply.raw_members_for("chat")?;
    if order.stream {
        Ok(streamed(order, reply, context, raw))
    } else {
        Ok(whole(order, reply, context, &raw))
    }
}

fn whole(order: &Order, reply: &Reply, context: &Context, raw: &Map<String, Value>) -> Response {
    let message = message(order, reply);
    let finish = Some(finish_reason(reply));
    let choices = (0..context.choices).map(|index| choice(index, "message", &message, finish));

    let mut body = completion(order, reply, "chat.completion", choices.collect());
    body["usage"] = chat_usage(reply);
    merge(&mut body, raw);
    Response::json(200, &body)
}

fn streamed(
    order: &Order,
    reply: &Reply,
    context: &Context,
    mut raw: Map<String, Value>,
) -> Response {
    let raw_choices = raw.shift_remove("choices").unwrap_or_default();
    let raw_usage = raw.shift_remove("usage").unwrap_or_default();
    let chunk = |choices: Vec<Value>, usage: Value| {
        let mut chunk = completion(order, reply, "chat.completion.chunk", choices);
        if context.include_usage {
            chunk["usage"] = usage;
        }
        chunk["obfuscation"] = json!(OBFUSCATION);
        merge(&mut chunk, &raw);
        event(None, &chunk)
    };

    // Each choice gets a chunk of its own for each delta, and then one that says why it ended.
    let deltas = deltas(order, reply);
    let mut frames = Vec::new();
    for delta in &deltas {
        for index in 0..context.choices {
            let choice = choice(index, "delta", &delta.members, None);
            frames.push(chunk(vec![choice], Value::Null));
        }
    }
    for index in 0..context.choices {
        let mut choice = choice(index, "delta", &json!({}), Some(finish_reason(reply)));
        add_to_last_choice(&mut choice, &raw_choices[index]);
        frames.push(chunk(vec![choice], Value::Null));
    }

    if context.include_usage {
        let mut usage = chat_usage(reply);
        if let Value::Object(members) = &raw_usage {
            merge(&mut usage, members);
        }
        frames.push(chunk(Vec::new(), usage));
    }
    frames.push(b"data: [DONE]\n\n".to_vec());

    let outline = || outline(reply, &deltas, context.choices);
    let error_frame = |error: &ApiError, _| event(None, &errors::body(error));
    Response::events(frames).outlined(order, outline, error_frame)
}

/// Adds the raw members of a whole choice to the chunk that ends it, where its message is a delta.
fn add_to_last_choice(choice: &mut Value, raw: &Value) {
    let Some(mut members) = raw.as_object().cloned() else {
        return;
    };
    if let Some(mut message) = members.shift_remove("message") {
        let tool_calls = message.get_mut("tool_calls").and_then(Value::as_array_mut);
        for (index, call) in tool_calls.into_iter().flatten().enumerate() {
            if let Value::Object(call) = call {
                call.insert("index".into(), json!(index));
            }
        }
        members.insert("delta".into(), message);
    }
    merge(choice, &members);
}

fn outline(reply: &Reply, deltas: &[Delta], choices: usize) -> Outline {
    let sizes = deltas
        .iter()
        .flat_map(|delta| std::iter::repeat_n(delta.size, choices));
    let ending = deltas.len() * choices;
    let variants = [&Variant::SSE, &Variant::DELTAS[..], interleaving(reply)];
    Outline::new(sizes, ending, &variants)
}

/// What a whole completion and a chunk have in common. `object` says which of them this is.
fn completion(order: &Order, reply: &Reply, object: &str, choices: Vec<Value>) -> Value {
    json!({
        "id": format!("chatcmpl-{}", order.id),
        "object": object,
        "created": CREATED,
        "model": reply.model,
        "service_tier": "default",
        "system_fingerprint": "fp_parity",
        "choices": choices,
    })
}

/// `member` is `message` in a whole completion, and `delta` in a chunk.
fn choice(index: usize, member: &str, value: &Value, finish_reason: Option<&str>) -> Value {
    json!({
        "index": index,
        member: value,
        "logprobs": null,
        "finish_reason": finish_reason,
    })
}

/// The message before anything is said in it.
fn empty_message(reply: &Reply) -> Value {
    // Content is null only beside tool calls or a refusal, since a client cannot send back an empty message.
    let content = if has_tool_calls(reply) || reply.refusal {
        None
    } else {
        Some("")
    };
    json!({ "role": "assistant", "content": content, "refusal": null })
}

fn has_tool_calls(reply: &Reply) -> bool {
    reply.calls().next().is_some()
}

/// The whole message. All the reply's texts join into one, and so does its reasoning.
fn message(order: &Order, reply: &Reply) -> Value {
    let mut message = empty_message(reply);
    message["annotations"] = json!([]);
    for part in &reply.parts {
        if let Some(member) = text_member(reply, part) {
            let so_far = message[member].as_str().unwrap_or_default();
            let joined = so_far.to_owned() + &part.chunks().concat();
            message[member] = Value::String(joined);
        }
    }

    if has_tool_calls(reply) {
        let mut tool_calls = Vec::new();
        for (index, call) in reply.calls().enumerate() {
            let input = fragments(call).concat();
            tool_calls.push(tool_call(order, index, call, &input));
        }
        message["tool_calls"] = Value::Array(tool_calls);
    }
    message
}

/// The message as a stream builds it. Interleaved tool calls come after all the texts.
fn deltas(order: &Order, reply: &Reply) -> Vec<Delta> {
    let mut deltas = vec![Delta {
        members: empty_message(reply),
        size: None,
    }];
    let mut interleaved = Vec::new();
    let mut tool_call_index = 0;

    for part in &reply.parts {
        if let Some(member) = text_member(reply, part) {
            for chunk in part.chunks() {
                deltas.push(Delta {
                    members: json!({ member: chunk }),
                    size: Some(chunk.len()),
                });
            }
        } else if let Output::ToolCall(call) = part {
            let of_call = tool_call_deltas(order, tool_call_index, call);
            if order.wants(Variant::Interleave) {
                interleaved.push(of_call);
            } else {
                deltas.extend(of_call);
            }
            tool_call_index += 1;
        }
    }

    deltas.extend(alternate(interleaved));
    deltas
}

/// A delta that opens the tool call, and one for each fragment of its input.
fn tool_call_deltas(order: &Order, index: usize, call: &Call) -> Vec<Delta> {
    let delta = |mut piece: Value, size: Option<usize>| {
        piece["index"] = json!(index);
        Delta {
            members: json!({ "tool_calls": [piece] }),
            size,
        }
    };

    let spelling = Spelling::of(call);
    let mut deltas = vec![delta(tool_call(order, index, call, ""), None)];
    for fragment in fragments(call) {
        let piece = json!({ spelling.kind: { spelling.input: fragment } });
        deltas.push(delta(piece, Some(fragment.len())));
    }
    deltas
}

fn tool_call(order: &Order, index: usize, call: &Call, input: &str) -> Value {
    let spelling = Spelling::of(call);
    json!({
        "id": order.call_id("call", index, call),
        "type": spelling.kind,
        spelling.kind: { "name": call.name, spelling.input: input },
    })
}

/// The member of the message that has this part's text, unless the part is a tool call.
fn text_member(reply: &Reply, part: &Output) -> Option<&'static str> {
    match part {
        Output::Text(_) if reply.refusal => Some("refusal"),
        Output::Text(_) => Some("content"),
        // OpenAI itself shows no reasoning in this API. This is where compatible servers put it.
        Output::Thinking(_) => Some("reasoning_content"),
        Output::ToolCall(_) => None,
    }
}
