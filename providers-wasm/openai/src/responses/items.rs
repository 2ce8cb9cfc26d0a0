//! From each part of a scenario's reply to an output item, and the events that stream it.

use parity_sdk::model::Call;
use parity_sdk::provider::{merge, signature};
use parity_sdk::{Value, json};
use serde_json::Map;

use super::request::{CUSTOM_ITEM_PREFIX, FUNCTION_ITEM_PREFIX};
use crate::common::replies::{OBFUSCATION, fragments, is_custom};

/// An event of a stream, before it is numbered.
#[derive(Clone)]
pub struct Event {
    /// The event's type, without the `response.` that every type starts with.
    pub kind: String,
    /// An object of the event's other members.
    pub members: Value,
}

impl Event {
    pub fn new(kind: impl Into<String>, members: Value) -> Self {
        Self {
            kind: kind.into(),
            members,
        }
    }
}

/// An output item in each of the forms in which it can be sent.
pub struct OutputItem {
    /// The empty item that opens it in a stream.
    start: Value,
    /// The events that fill it in a stream. They do not yet say which item they belong to.
    filling: Vec<Event>,
    /// The finished item.
    pub whole: Value,
}

impl OutputItem {
    /// A message that answers the user.
    pub fn answer(id: &str, chunks: &[String]) -> Self {
        let part = |text: &str| {
            json!({
                "type": "output_text",
                "text": text,
                "annotations": [],
                "logprobs": [],
            })
        };
        let place = json!({ "content_index": 0, "logprobs": [] });
        let events = text_events("output_text", "text", chunks, &place);
        Self::message(id, part(""), events, part(&chunks.concat()))
    }

    /// A message in which the model declines to answer.
    pub fn refusal(id: &str, chunks: &[String]) -> Self {
        let part = |text: &str| json!({ "type": "refusal", "refusal": text });
        let place = json!({ "content_index": 0 });
        let events = text_events("refusal", "refusal", chunks, &place);
        Self::message(id, part(""), events, part(&chunks.concat()))
    }

    /// A message of one part. The `events` lead from the empty part to the whole one.
    fn message(id: &str, empty_part: Value, events: Vec<Event>, whole_part: Value) -> Self {
        let item = |status: &str, content: Value| {
            json!({
                "id": id,
                "type": "message",
                "status": status,
                "role": "assistant",
                "content": content,
            })
        };

        let opened = json!({ "content_index": 0, "part": empty_part });
        let closed = json!({ "content_index": 0, "part": whole_part });
        let mut filling = vec![Event::new("content_part.added", opened)];
        filling.extend(events);
        filling.push(Event::new("content_part.done", closed));

        Self {
            start: item("in_progress", json!([])),
            filling,
            whole: item("completed", json!([whole_part])),
        }
    }

    /// Reasoning, shown as its summary, which an empty text leaves out. If the client asked for it, the
    /// item is `encrypted` too.
    pub fn reasoning(id: &str, chunks: &[String], encrypted: bool) -> Self {
        let item = |summary: Value| json!({ "id": id, "type": "reasoning", "summary": summary });
        let part = |text: &str| json!({ "type": "summary_text", "text": text });
        let text = chunks.concat();

        let mut whole = item(json!([]));
        let mut filling = Vec::new();
        if !text.is_empty() {
            let opened = json!({ "summary_index": 0, "part": part("") });
            let place = json!({ "summary_index": 0 });
            let closed = json!({ "summary_index": 0, "part": part(&text) });
            filling.push(Event::new("reasoning_summary_part.added", opened));
            filling.extend(text_events(
                "reasoning_summary_text",
                "text",
                chunks,
                &place,
            ));
            filling.push(Event::new("reasoning_summary_part.done", closed));
            whole = item(json!([part(&text)]));
        }
        if encrypted {
            whole["encrypted_content"] = json!(signature::sign(0, &text));
        }
        Self {
            start: item(json!([])),
            filling,
            whole,
        }
    }

    pub fn tool_call(call_id: &str, call: &Call) -> Self {
        let spelling = if is_custom(call) { CUSTOM } else { FUNCTION };
        let item = |status: &str, input: &str| {
            let mut item = json!({
                "id": format!("{}{call_id}", spelling.id_prefix),
                "type": spelling.kind,
                "status": status,
                "call_id": call_id,
                "name": call.name,
                spelling.input: input,
            });
            if !call.namespace.is_empty() {
                item["namespace"] = call.namespace.as_str().into();
            }
            item
        };

        let chunks: Vec<String> = fragments(call).into_iter().map(String::from).collect();
        Self {
            start: item("in_progress", ""),
            filling: text_events(spelling.events, spelling.input, &chunks, &json!({})),
            whole: item("completed", &chunks.concat()),
        }
    }

    /// An item that the scenario wrote. A stream has it whole, as it is added and as it is done.
    pub fn raw(item: &Value, default_id: String) -> Self {
        let mut whole = item.clone();
        if let Value::Object(members) = &mut whole {
            members.entry("id").or_insert(default_id.into());
        }
        Self {
            start: whole.clone(),
            filling: Vec::new(),
            whole,
        }
    }

    /// Adds the members that the scenario wrote for this item.
    pub fn add(&mut self, members: &Map<String, Value>) {
        merge(&mut self.whole, members);
        let mut from_the_start = members.clone();
        from_the_start.retain(|name, _| self.start.get(name).is_none());
        merge(&mut self.start, &from_the_start);

        // A message's part may have gained annotations, and each has an event before the part is done.
        let part = &self.whole["content"][0];
        let Some(done) = self
            .filling
            .pop_if(|event| event.kind == "content_part.done")
        else {
            return;
        };
        let annotations = part["annotations"].as_array().into_iter().flatten();
        for (index, annotation) in annotations.enumerate() {
            let added =
                json!({ "content_index": 0, "annotation_index": index, "annotation": annotation });
            self.filling
                .push(Event::new("output_text.annotation.added", added));
        }
        let closed = json!({ "content_index": 0, "part": part });
        self.filling.push(Event::new(done.kind, closed));
    }

    /// All the events of the item, which is at `index` in the response's output.
    pub fn into_events(self, index: usize) -> Vec<Event> {
        let opened = json!({ "output_index": index, "item": self.start });
        let place = json!({ "item_id": self.whole["id"], "output_index": index });
        let closed = json!({ "output_index": index, "item": self.whole });

        let mut events = vec![Event::new("output_item.added", opened)];
        for event in self.filling {
            let members = merged(place.clone(), event.members);
            events.push(Event::new(event.kind, members));
        }
        events.push(Event::new("output_item.done", closed));
        events
    }
}

/// How the API spells a tool call, which differs between a function and a custom tool.
struct Spelling {
    /// The item's type.
    kind: &'static str,
    /// What comes before the tool call's id in the item's id.
    id_prefix: &'static str,
    /// The member that has the input.
    input: &'static str,
    /// How the types of the events that stream the input start.
    events: &'static str,
}

const FUNCTION: Spelling = Spelling {
    kind: "function_call",
    id_prefix: FUNCTION_ITEM_PREFIX,
    input: "arguments",
    events: "function_call_arguments",
};

const CUSTOM: Spelling = Spelling {
    kind: "custom_tool_call",
    id_prefix: CUSTOM_ITEM_PREFIX,
    input: "input",
    events: "custom_tool_call_input",
};

/// A `KIND.delta` event for each chunk, then a `KIND.done` that has the whole text as `member`.
/// Each event starts with the members of `place`.
fn text_events(kind: &str, member: &str, chunks: &[String], place: &Value) -> Vec<Event> {
    let mut events = Vec::with_capacity(chunks.len() + 1);
    for chunk in chunks {
        let members = merged(
            place.clone(),
            json!({ "delta": chunk, "obfuscation": OBFUSCATION }),
        );
        events.push(Event::new(format!("{kind}.delta"), members));
    }

    let members = merged(place.clone(), json!({ member: chunks.concat() }));
    events.push(Event::new(format!("{kind}.done"), members));
    events
}

/// An object with the members of another added. Where both have a member, the other's value wins.
pub fn merged(mut object: Value, other: Value) -> Value {
    if let Value::Object(members) = &mut object
        && let Value::Object(added) = other
    {
        members.extend(added);
    }
    object
}
