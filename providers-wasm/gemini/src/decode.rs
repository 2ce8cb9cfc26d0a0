//! From a valid request to the neutral conversation that a scenario is shown.
//!
//! A neutral result names its tool call by id, but here ids are optional on both sides. So a first
//! pass over the whole history pairs them, before the end of it is converted.

use parity_sdk::Value;
use parity_sdk::model::{Conversation, Part, ToolCall, ToolResult};
use parity_sdk::provider::{OpenCalls, Speaker};
use serde_json::Map;

use crate::request::{self, Content, Function, Request};

/// The members in which clients wrap what a tool returned, since a response must be an object.
const WRAPPERS: [&str; 4] = ["output", "result", "return_value", "error"];

/// A content, with the ids that the first pass found for it.
struct Entry<'a> {
    content: &'a Content<'a>,
    /// The id of each function call or response in the content, in order.
    ids: Vec<String>,
}

/// Unless `whole` is set, only the contents from the latest prompt on are converted.
pub fn conversation(request: &Request, model: &str, stream: bool, whole: bool) -> Conversation {
    let entries = identify(&request.contents);
    let instruction = request.system_instruction.as_ref();
    let system = || instruction.map(Content::text).unwrap_or_default();
    let gathered = Conversation::gather(&entries, whole, system, speaker, parts);
    let tool_names = request.functions().map(|function| function.name.clone());

    Conversation {
        model: model.to_owned(),
        stream,
        tools: tool_names.collect(),
        input_tokens: request.tokens(),
        ..gathered
    }
}

/// Gives each tool call an id, and each response the id of its tool call.
fn identify<'a>(contents: &'a [Content<'a>]) -> Vec<Entry<'a>> {
    let mut entries = Vec::with_capacity(contents.len());
    let mut open = OpenCalls::default();

    for (index, content) in contents.iter().enumerate() {
        let mut ids = Vec::new();
        for (part_index, part) in content.parts.iter().enumerate() {
            if let Some(call) = &part.function_call {
                ids.push(open.open(call.id.as_deref(), &call.name, [index, part_index]));
            } else if let Some(response) = &part.function_response {
                ids.extend(open.answer(response.id.as_deref(), &response.name));
            }
        }
        entries.push(Entry { content, ids });
    }
    entries
}

fn speaker(entry: &Entry) -> Speaker {
    entry.content.speaker()
}

fn parts(entry: &Entry) -> Vec<Part> {
    let mut ids = entry.ids.iter().cloned();
    let mut parts = Vec::new();
    for part in &entry.content.parts {
        if let Some(call) = &part.function_call {
            let id = ids.next().unwrap_or_default();
            parts.push(Part::ToolCall(tool_call(id, call)));
        } else if let Some(function) = &part.function_response {
            let id = ids.next().unwrap_or_default();
            parts.push(Part::ToolResult(tool_result(id, function)));
        } else {
            parts.push(text_or_media(part));
        }
    }
    parts
}

fn tool_call(id: String, call: &Function) -> ToolCall {
    ToolCall {
        id,
        name: call.name.clone(),
        input: Value::Object(call.args.get()),
    }
}

fn tool_result(id: String, function: &Function) -> ToolResult {
    let members: Map<String, Value> = function.response.get();
    let is_error = members.get("error").is_some_and(|error| !error.is_null());
    let text = match unwrapped(&members, &function.name) {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => Value::Object(members).to_string(),
    };
    ToolResult { id, text, is_error }
}

/// What the tool returned, if the response is a mere wrapper around that.
fn unwrapped<'a>(members: &'a Map<String, Value>, tool_name: &str) -> Option<&'a Value> {
    let content = members.get("content");
    let names_the_tool = members.get("name").is_some_and(|name| name == tool_name);
    match members.len() {
        // LiteLLM wraps only a text so. Any other `content` is a member of the tool's own object.
        1 if content.is_some_and(Value::is_string) => content,
        1 => WRAPPERS.iter().find_map(|name| members.get(*name)),
        // Vercel's SDK wraps every result, and repeats the tool's name beside it.
        2 if names_the_tool => content,
        _ => None,
    }
}

/// Converts a part that is neither a function call nor a response.
fn text_or_media(part: &request::Part) -> Part {
    if part.text.is_string() && part.thought == Some(true) {
        Part::Thinking(part.text.get())
    } else if part.text.is_string() {
        Part::Text(part.text.get())
    } else if !part.inline_data.is_absent() {
        Part::Other("inlineData".into())
    } else if !part.file_data.is_absent() {
        Part::Other("fileData".into())
    } else {
        Part::Other("unknown".into())
    }
}
