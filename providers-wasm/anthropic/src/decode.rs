//! From a valid request to a neutral conversation.

use parity_sdk::model::{Conversation, Part, Role, ToolCall, ToolResult};
use parity_sdk::provider::Speaker;

use crate::request::{Block, Content, Message, Request};

pub fn conversation(request: &Request, whole: bool) -> Conversation {
    let system = || request.system.as_ref().map(text).unwrap_or_default();
    Conversation {
        model: request.model.clone().unwrap_or_default(),
        stream: request.stream.unwrap_or_default(),
        tools: request
            .tools()
            .iter()
            .filter_map(|tool| tool.name.clone())
            .collect(),
        input_tokens: request.tokens(),
        ..Conversation::gather(&request.messages, whole, system, speaker, |message| {
            parts(&message.content)
        })
    }
}

fn speaker(message: &Message) -> Speaker {
    match message.role {
        Role::System => Speaker::System,
        Role::Assistant => Speaker::Assistant,
        Role::User
            if message
                .content
                .list()
                .iter()
                .any(|block| block.kind == "tool_result") =>
        {
            Speaker::Tool
        }
        Role::User => Speaker::User,
    }
}

fn parts(content: &Content) -> Vec<Part> {
    match content {
        Content::Text(text) => vec![Part::Text(text.clone())],
        Content::List(blocks) => blocks.iter().map(part).collect(),
    }
}

fn part(block: &Block) -> Part {
    match &*block.kind {
        "text" => Part::Text(block.text.get()),
        "thinking" => Part::Thinking(block.thinking.get()),
        "tool_use" => Part::ToolCall(ToolCall {
            id: block.id.get(),
            name: block.name.get(),
            input: block.input.get(),
        }),
        "tool_result" => Part::ToolResult(ToolResult {
            id: block.tool_use_id.get(),
            text: serde_json::from_str(block.content.json())
                .map(|content| text(&content))
                .unwrap_or_default(),
            is_error: block.is_error.get(),
        }),
        other => Part::Other(other.to_owned()),
    }
}

fn text(content: &Content) -> String {
    match content {
        Content::Text(text) => text.clone(),
        Content::List(blocks) => {
            let texts = blocks
                .iter()
                .filter(|block| block.kind == "text")
                .map(|block| block.text.get());
            texts.collect::<Vec<String>>().join("\n")
        }
    }
}
