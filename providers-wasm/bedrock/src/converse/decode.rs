//! From a request's body to the neutral conversation that a scenario is shown.

use parity_sdk::model::{Conversation, Part, Role, ToolCall, ToolResult};
use parity_sdk::provider::{ApiError, Decoded, Head, Speaker, parse};
use parity_sdk::{Value, json, require};

use super::request::{Block, Message, Request, Tool};
use super::validate;
use crate::Context;

pub fn decode(head: &Head, body: &[u8], model: &str, stream: bool) -> Result<Decoded, ApiError> {
    let request: Request = parse(body)?;
    // The ARN of a managed prompt stands in for the model, and brings messages of its own.
    require!(
        !request.messages.is_empty() || model.contains(":prompt/"),
        "A conversation must start with a user message. Try again with a conversation that starts \
         with a user message."
    );
    validate::request(&request)?;

    let system = || text(&request.system);
    let gathered = Conversation::gather(&request.messages, head.whole, system, speaker, parts);
    let conversation = Conversation {
        model: model.into(),
        stream,
        tools: request
            .tools()
            .filter_map(Tool::name)
            .map(String::from)
            .collect(),
        input_tokens: request.tokens(),
        ..gathered
    };
    Ok(Decoded::Turn {
        conversation,
        context: json!(Context::Converse),
    })
}

pub fn count_tokens(body: &[u8]) -> Result<u64, ApiError> {
    let request: Request = parse(body)?;
    validate::request(&request)?;
    Ok(request.tokens())
}

fn speaker(message: &Message) -> Speaker {
    match message.role {
        Role::System => Speaker::System,
        Role::Assistant => Speaker::Assistant,
        Role::User if message.tool_results().next().is_some() => Speaker::Tool,
        Role::User => Speaker::User,
    }
}

fn parts(message: &Message) -> Vec<Part> {
    let said = message
        .content
        .iter()
        .filter(|block| block.cache_point.is_absent());
    said.map(part).collect()
}

fn part(block: &Block) -> Part {
    if let Some(text) = text_of(block) {
        Part::Text(text)
    } else if let Some(call) = &block.tool_use {
        Part::ToolCall(ToolCall {
            id: call.tool_use_id.clone(),
            name: call.name.clone(),
            input: call.input.get(),
        })
    } else if let Some(result) = &block.tool_result {
        Part::ToolResult(ToolResult {
            id: result.tool_use_id.clone(),
            text: text(&result.content),
            is_error: result.status.as_deref() == Some("error"),
        })
    } else if let Some(reasoning) = &block.reasoning_content {
        let thought = reasoning.reasoning_text.as_ref();
        Part::Thinking(
            thought
                .map(|thought| thought.text.clone())
                .unwrap_or_default(),
        )
    } else {
        let media = [
            ("image", block.image),
            ("document", block.document),
            ("video", block.video),
        ];
        let present = media.iter().find(|(_, member)| !member.is_absent());
        Part::Other(present.map_or("unknown", |(name, _)| name).into())
    }
}

/// The texts in some blocks, a line apart.
fn text(blocks: &[Block]) -> String {
    let texts: Vec<String> = blocks.iter().filter_map(text_of).collect();
    texts.join("\n")
}

fn text_of(block: &Block) -> Option<String> {
    if block.text.is_string() {
        return Some(block.text.get());
    }
    if !block.json.is_absent() {
        return Some(block.json.get::<Value>().to_string());
    }
    let guarded: Value = block.guard_content.get();
    guarded["text"]["text"].as_str().map(String::from)
}
