//! From a request to `/api/chat` to the neutral conversation that a scenario is shown.
//!
//! The real server checks only the types of the members. It takes any role, and any order of messages.

use parity_sdk::model::{Conversation, Part, ToolCall, ToolResult, estimate_tokens};
use parity_sdk::provider::{ApiError, Decoded, Head, Member, OpenCalls, Speaker, parse};
use parity_sdk::{Value, json};
use serde::Deserialize;
use serde_json::Map;

use crate::encode::{self, Endpoint};
use crate::required_model;

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Request<'a> {
    model: Option<String>,
    messages: Option<Vec<Message>>,
    #[serde(borrow, default)]
    tools: Member<'a>,
    stream: Option<bool>,
    #[serde(default)]
    keep_alive: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a message object")]
struct Message {
    role: String,
    content: Option<String>,
    thinking: Option<String>,
    images: Option<Vec<serde::de::IgnoredAny>>,
    tool_calls: Option<Vec<Call>>,
    tool_name: Option<String>,
    tool_call_id: Option<String>,
}

impl Message {
    /// The size of what a model would read of it.
    fn bytes(&self) -> usize {
        let texts = self.content.iter().chain(&self.thinking).map(String::len);
        let calls = self.tool_calls.iter().flatten();
        let arguments = calls.map(|call| json!(call.function.arguments).to_string().len());
        texts.chain(arguments).sum()
    }
}

/// A tool as it is offered, or as it is called.
#[derive(Deserialize)]
#[serde(expecting = "a tool object")]
struct Call {
    id: Option<String>,
    function: Function,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a function object")]
struct Function {
    name: String,
    arguments: Option<Map<String, Value>>,
}

/// A message, converted, with whom it comes from.
struct Entry {
    speaker: Speaker,
    parts: Vec<Part>,
}

pub fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
    let request: Request = parse(body)?;
    let model = required_model(request.model)?;
    let messages = request.messages.unwrap_or_default();
    if messages.is_empty() {
        return Ok(encode::loaded(Endpoint::Chat, &model, &request.keep_alive));
    }

    let mut open = OpenCalls::default();
    let mut entries = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        entries.push(entry(index, message, &mut open));
    }
    let speaker = |entry: &Entry| entry.speaker;
    let parts = |entry: &Entry| entry.parts.clone();
    let gathered = Conversation::gather(&entries, head.whole, String::new, speaker, parts);

    let tools: Vec<Call> = request.tools.get();
    let text_bytes: usize = messages.iter().map(Message::bytes).sum();
    let conversation = Conversation {
        model,
        stream: request.stream.unwrap_or(true),
        tools: tools.into_iter().map(|tool| tool.function.name).collect(),
        input_tokens: estimate_tokens(text_bytes + request.tools.json().len()),
        ..gathered
    };
    Ok(Decoded::Turn {
        conversation,
        context: json!(Endpoint::Chat),
    })
}

fn entry<'a>(index: usize, message: &'a Message, open: &mut OpenCalls<'a>) -> Entry {
    let speaker = match message.role.to_ascii_lowercase().as_str() {
        "system" => Speaker::System,
        "assistant" => Speaker::Assistant,
        "tool" => Speaker::Tool,
        _ => Speaker::User,
    };
    let text = message.content.clone().unwrap_or_default();

    let mut parts = Vec::from_iter(message.thinking.clone().map(Part::Thinking));
    if speaker == Speaker::Tool {
        let name = message.tool_name.as_deref().unwrap_or_default();
        let id = open.answer(message.tool_call_id.as_deref(), name);
        parts.push(Part::ToolResult(ToolResult {
            id: id.unwrap_or_default(),
            text,
            is_error: false,
        }));
    } else if !text.is_empty() {
        parts.push(Part::Text(text));
    }
    parts.extend(
        message
            .images
            .iter()
            .flatten()
            .map(|_| Part::Other("image".into())),
    );

    for (call_index, call) in message.tool_calls.iter().flatten().enumerate() {
        let Function { name, arguments } = &call.function;
        parts.push(Part::ToolCall(ToolCall {
            id: open.open(call.id.as_deref(), name, [index, call_index]),
            name: name.clone(),
            input: Value::Object(arguments.clone().unwrap_or_default()),
        }));
    }
    Entry { speaker, parts }
}
