//! From a session's items to the conversation that a scenario is shown, and from its reply to events.

use base64::prelude::{BASE64_STANDARD, Engine};
use parity_sdk::model::{Call, Outline, Output, Part, Reply, ToolResult, Variant, estimate_tokens};
use parity_sdk::provider::{
    ApiError, Conversation, Decoded, Head, Order, Response, Speaker, merge,
};
use parity_sdk::{Result, Value, json};

use super::Context;
use super::state::{Job, State};
use crate::common::replies::{Incomplete, fragments};
use crate::common::{content, errors};

/// A spoken answer is 100 ms of silence, in the default format.
const SILENCE: [u8; 4800] = [0; 4800];

impl Context {
    /// What the `response.create` says, or else the session.
    fn setting(&self, name: &str) -> &Value {
        match &self.job {
            Job::Respond { options } if !options[name].is_null() => &options[name],
            _ => &self.state.session[name],
        }
    }

    /// The items that the model is to read: those that the client names, or else all.
    fn input(&self) -> Vec<&Value> {
        let Some(named) = self.setting("input").as_array() else {
            return self.state.items.iter().collect();
        };
        let looked_up = |item| look_up(&self.state, item);
        named.iter().map(looked_up).collect()
    }
}

/// The item of the conversation that this one refers to, or else this one.
fn look_up<'a>(state: &'a State, item: &'a Value) -> &'a Value {
    match state.position_of(&item["id"]) {
        Ok(position) if item["type"] == "item_reference" => &state.items[position],
        _ => item,
    }
}

pub fn decode(head: &Head, context: Context) -> Decoded {
    let items = context.input();
    let instructions = text(context.setting("instructions"));
    let bytes = instructions.len() + json!(items).to_string().len();
    let gathered = Conversation::gather(&items, head.whole, || instructions, speaker, parts);
    let tools = context.setting("tools").as_array().into_iter().flatten();

    let conversation = Conversation {
        model: text(&context.state.session["model"]),
        stream: true,
        tools: tools.map(|tool| text(&tool["name"])).collect(),
        input_tokens: estimate_tokens(bytes),
        ..gathered
    };
    Decoded::Turn {
        conversation,
        context: json!(crate::Context::Realtime(context.into())),
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn speaker(item: &&Value) -> Speaker {
    match item["type"].as_str() {
        Some("function_call") => Speaker::Assistant,
        Some("function_call_output") => Speaker::Tool,
        _ => content::speaker(&text(&item["role"])).unwrap_or(Speaker::System),
    }
}

fn parts(item: &&Value) -> Vec<Part> {
    let call_id = text(&item["call_id"]);
    match item["type"].as_str() {
        Some("function_call") => {
            vec![content::function_call(
                call_id,
                text(&item["name"]),
                text(&item["arguments"]),
            )]
        }
        Some("function_call_output") => vec![Part::ToolResult(ToolResult {
            id: call_id,
            text: text(&item["output"]),
            is_error: false,
        })],
        _ => {
            let part = |part: &Value| match part["text"].as_str().or(part["transcript"].as_str()) {
                Some(said) => Part::Text(said.into()),
                None => Part::Other(text(&part["type"])),
            };
            item["content"]
                .as_array()
                .into_iter()
                .flatten()
                .map(part)
                .collect()
        }
    }
}

/// Writes the events of one response.
struct Writer {
    state: State,
    response_id: String,
    is_spoken: bool,
    /// Whether the response's items go into the conversation.
    is_in_conversation: bool,
    output: Vec<Value>,
}

pub fn respond(order: &Order, reply: &Reply, mut context: Context) -> Result<Response> {
    let raw = reply.raw_members_for("realtime")?;
    let modalities = context.setting("output_modalities").clone();
    let mut response = json!({
        "object": "realtime.response",
        "id": context.state.new_id("resp"),
        "status": "in_progress",
        "status_details": null,
        "output": [],
        "output_modalities": modalities,
        "max_output_tokens": context.setting("max_output_tokens"),
        "metadata": context.setting("metadata"),
        "usage": null,
    });
    let mut failed = response.clone();
    let item_count = context.state.items.len();
    let mut writer = Writer {
        response_id: text(&response["id"]),
        is_spoken: modalities[0] == "audio",
        is_in_conversation: context.setting("conversation") != "none",
        state: context.state,
        output: Vec::new(),
    };

    writer
        .state
        .send("response.created", json!({ "response": response }));
    for (index, part) in reply.parts.iter().enumerate() {
        match part {
            Output::Text(chunks) => writer.message(chunks),
            Output::ToolCall(call) => {
                writer.function_call(&order.call_id("call", index, call), call)
            }
            Output::Thinking(_) => {}
        }
    }
    finish(&mut response, reply, writer.output);
    merge(&mut response, &raw);
    let mut state = writer.state;
    state.send("response.done", json!({ "response": response }));

    // A response that fails adds nothing, so that its retry is the same turn.
    if order
        .shaping
        .as_ref()
        .is_some_and(|shaping| shaping.error.is_some())
    {
        state.items.truncate(item_count);
    }
    let mut done = state.event("response.done", &Value::Null);
    let error_frame = |error: &ApiError, _| {
        failed["status"] = json!("failed");
        failed["status_details"] =
            json!({ "type": "failed", "error": errors::body(error)["error"] });
        done["response"] = failed;
        done.to_string().into_bytes()
    };
    let sizes = state.delta_sizes();
    let ending = sizes.len() - 1;
    let outline = || Outline::new(sizes, ending, &[&Variant::DELTAS]);
    Ok(state.into_response().outlined(order, outline, error_frame))
}

fn finish(response: &mut Value, reply: &Reply, output: Vec<Value>) {
    let usage = reply.usage.unwrap_or_default();
    response["output"] = Value::Array(output);
    response["usage"] = json!({
        "total_tokens": usage.input_tokens.saturating_add(usage.output_tokens),
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "input_token_details": {
            "text_tokens": usage.input_tokens,
            "audio_tokens": 0,
            "cached_tokens": reply.cached_tokens,
        },
        "output_token_details": { "text_tokens": usage.output_tokens, "audio_tokens": 0 },
    });

    response["status"] = json!("completed");
    if let Some(incomplete) = Incomplete::of(reply) {
        response["status"] = json!("incomplete");
        response["status_details"] = json!({ "type": "incomplete", "reason": incomplete.reason() });
    }
}

impl Writer {
    fn message(&mut self, chunks: &[String]) {
        let (kind, member, events) = if self.is_spoken {
            ("audio", "transcript", "output_audio_transcript")
        } else {
            ("text", "text", "output_text")
        };
        let whole = chunks.concat();

        let mut item = self.open(json!({ "type": "message", "role": "assistant", "content": [] }));
        self.fill(
            &item,
            "content_part.added",
            json!({ "part": { "type": kind, member: "" } }),
        );
        for chunk in chunks {
            self.fill(&item, &format!("{events}.delta"), json!({ "delta": chunk }));
        }
        if self.is_spoken {
            let audio = BASE64_STANDARD.encode(SILENCE);
            self.fill(&item, "output_audio.delta", json!({ "delta": audio }));
            self.fill(&item, "output_audio.done", json!({}));
        }
        self.fill(&item, &format!("{events}.done"), json!({ member: whole }));
        self.fill(
            &item,
            "content_part.done",
            json!({ "part": { "type": kind, member: whole } }),
        );

        item["content"] = json!([{ "type": format!("output_{kind}"), member: whole }]);
        self.close(item);
    }

    fn function_call(&mut self, call_id: &str, call: &Call) {
        let fragments = fragments(call);
        let arguments = fragments.concat();

        let opening = json!({ "type": "function_call", "name": call.name, "call_id": call_id, "arguments": "" });
        let mut item = self.open(opening);
        for fragment in fragments {
            let delta = json!({ "call_id": call_id, "delta": fragment });
            self.fill(&item, "function_call_arguments.delta", delta);
        }
        let done = json!({ "call_id": call_id, "name": call.name, "arguments": arguments });
        self.fill(&item, "function_call_arguments.done", done);

        item["arguments"] = json!(arguments);
        self.close(item);
    }

    fn open(&mut self, mut item: Value) -> Value {
        item["id"] = json!(self.state.new_id("item"));
        item["status"] = json!("in_progress");
        self.announce("added", &item);
        item
    }

    /// Sends an event about the content of the item that is open.
    fn fill(&mut self, item: &Value, kind: &str, mut members: Value) {
        members["response_id"] = json!(self.response_id);
        members["item_id"] = item["id"].clone();
        members["output_index"] = json!(self.output.len());
        if item["type"] == "message" {
            members["content_index"] = json!(0);
        }
        self.state.send(&format!("response.{kind}"), members);
    }

    fn close(&mut self, mut item: Value) {
        item["status"] = json!("completed");
        self.announce("done", &item);
        if self.is_in_conversation {
            self.state.items.push(item.clone());
        }
        self.output.push(item);
    }

    /// Tells the client that an item is `added` or `done`, in the response and in the conversation.
    fn announce(&mut self, stage: &str, item: &Value) {
        let in_response = json!({
            "response_id": self.response_id,
            "output_index": self.output.len(),
            "item": item,
        });
        self.state
            .send(&format!("response.output_item.{stage}"), in_response);

        if self.is_in_conversation {
            let previous_id = self.state.id_before(self.state.items.len());
            let in_conversation = json!({ "previous_item_id": previous_id, "item": item });
            self.state
                .send(&format!("conversation.item.{stage}"), in_conversation);
        }
    }
}
