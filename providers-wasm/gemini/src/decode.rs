//! From a valid request to a neutral conversation.

use parity_sdk::model::{Conversation, Part, ToolCall, ToolResult};
use parity_sdk::provider::Member;
use parity_sdk::{Value, json};
use serde_json::Map;

use crate::request::{self, Content, Function, Request};

/// A content, and the id of each call or response in it.
type Entry<'a> = (&'a Content<'a>, Vec<String>);

pub fn conversation(request: &Request, model: &str, stream: bool, whole: bool) -> Conversation {
    let system = || {
        request
            .system_instruction
            .as_ref()
            .map(Content::text)
            .unwrap_or_default()
    };
    let parts = |(content, ids): &Entry| {
        let mut ids = ids.iter().cloned();
        content
            .parts
            .iter()
            .map(|each| part(each, &mut ids))
            .collect()
    };
    Conversation {
        model: model.to_owned(),
        stream,
        tools: request
            .functions()
            .map(|function| function.name.clone())
            .collect(),
        input_tokens: request.tokens(),
        ..Conversation::gather(
            &identify(&request.contents),
            whole,
            system,
            |(content, _)| content.speaker(),
            parts,
        )
    }
}

/// Ids are optional on both sides. A call without one is named by its place, and a response goes
/// with the open call of its id, or else the first of its name, or else the first.
fn identify<'a>(contents: &'a [Content<'a>]) -> Vec<Entry<'a>> {
    let mut open: Vec<(String, &str)> = Vec::new();
    let entry = |(n, content): (usize, &'a Content<'a>)| {
        let mut ids = Vec::new();
        for (m, part) in content.parts.iter().enumerate() {
            if let Some(call) = &part.function_call {
                let id = call
                    .id
                    .clone()
                    .filter(|id| !id.is_empty())
                    .unwrap_or_else(|| format!("call_{n}_{m}"));
                open.push((id.clone(), &call.name));
                ids.push(id);
            } else if let Some(Function { id, name, .. }) =
                part.function_response.as_ref().filter(|_| !open.is_empty())
            {
                let by_id = open.iter().position(|call| Some(&call.0) == id.as_ref());
                let at = by_id.or_else(|| open.iter().position(|call| call.1 == name));
                ids.push(open.remove(at.unwrap_or(0)).0);
            }
        }
        (content, ids)
    };
    contents.iter().enumerate().map(entry).collect()
}

fn part(part: &request::Part, ids: &mut impl Iterator<Item = String>) -> Part {
    if let Some(call) = &part.function_call {
        let input = json!(call.args.get::<Map<String, Value>>());
        return Part::ToolCall(ToolCall {
            id: ids.next().unwrap_or_default(),
            name: call.name.clone(),
            input,
        });
    }
    if let Some(function) = &part.function_response {
        return Part::ToolResult(result(ids.next().unwrap_or_default(), function.response));
    }
    match part.text.is_string() {
        true if part.thought == Some(true) => Part::Thinking(part.text.get()),
        true => Part::Text(part.text.get()),
        false if !part.inline_data.is_absent() => Part::Other("inlineData".into()),
        false if !part.file_data.is_absent() => Part::Other("fileData".into()),
        false => Part::Other("unknown".into()),
    }
}

/// A response must be an object, so clients wrap a tool's text in one member; this unwraps it.
fn result(id: String, response: Member) -> ToolResult {
    let members: Map<String, Value> = response.get();
    let wrapped = ["output", "result", "error"]
        .iter()
        .find_map(|name| members.get(*name))
        .filter(|_| members.len() == 1);
    let text = match wrapped {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => json!(members).to_string(),
    };
    ToolResult {
        id,
        text,
        is_error: members.get("error").is_some_and(|error| !error.is_null()),
    }
}
