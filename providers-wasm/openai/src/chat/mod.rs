//! Chat Completions.

mod encode;
mod request;
mod validate;

use parity_sdk::json;
use parity_sdk::model::{Conversation, Part, ToolCall};
use parity_sdk::provider::{ApiError, Decoded, Head, Speaker, parse};
use serde::{Deserialize, Serialize};

use crate::common;
pub use encode::encode;
use request::{Call, Message, Request};

#[derive(Serialize, Deserialize)]
pub struct Context {
    include_usage: bool,
    choices: usize,
}

pub fn decode(head: &Head, body: &[u8], deployment: Option<&str>) -> Result<Decoded, ApiError> {
    let request: Request = parse(body)?;
    let model = common::model(request.model.as_deref(), deployment)?;
    validate::request(&request)?;
    let speaker = |message: &Message| common::speaker(&message.role).unwrap_or(Speaker::Tool);
    let conversation = Conversation {
        model,
        stream: request.stream.unwrap_or_default(),
        tools: request
            .tools()
            .iter()
            .filter_map(|tool| tool.definition()?.name.clone())
            .collect(),
        input_tokens: request.tokens(),
        ..Conversation::gather(&request.messages, head.whole, String::new, speaker, parts)
    };
    let include_usage = request
        .stream_options
        .and_then(|options| options.include_usage)
        .unwrap_or_default();
    Ok(Decoded::Turn {
        conversation,
        context: json!({ "chat": Context { include_usage, choices: request.n.unwrap_or(1) } }),
    })
}

fn parts(message: &Message) -> Vec<Part> {
    if common::speaker(&message.role).is_none() {
        return vec![common::result(
            message.tool_call_id.clone().unwrap_or_default(),
            message.content,
        )];
    }
    let thinking = message
        .reasoning_content
        .is_string()
        .then(|| Part::Thinking(message.reasoning_content.get()));
    // Clients write "" as well as null beside tool calls.
    let said = common::parts(message.content)
        .into_iter()
        .filter(|part| *part != Part::Text(String::new()));
    thinking
        .into_iter()
        .chain(said)
        .chain(message.calls().iter().map(call))
        .collect()
}

fn call(call: &Call) -> Part {
    let id = call.id.clone();
    match (&call.function, &call.custom) {
        (Some(function), _) => {
            common::function_call(id, function.name.clone(), function.arguments.get())
        }
        (_, Some(custom)) => Part::ToolCall(ToolCall {
            id,
            name: custom.name.clone(),
            input: custom.input.get(),
        }),
        _ => Part::Other(call.kind.clone()),
    }
}
