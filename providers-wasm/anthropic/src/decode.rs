//! From a valid request to the neutral conversation that a scenario is shown.

use parity_sdk::model::{Conversation, Part, Role, ToolCall, ToolResult};
use parity_sdk::provider::Speaker;

use crate::request::{Block, Content, Message, Request};

/// Unless `whole` is set, only the messages from the latest prompt on are converted.
pub fn conversation(request: &Request, whole: bool) -> Conversation {
    let system = || request.system.as_ref().map(text).unwrap_or_default();
    let gathered = Conversation::gather(&request.messages, whole, system, speaker, parts);
    let tool_names = request.tools().iter().filter_map(|tool| tool.name.clone());

    Conversation {
        model: request.model.clone().unwrap_or_default(),
        stream: request.stream.unwrap_or_default(),
        tools: tool_names.collect(),
        input_tokens: request.tokens(),
        ..gathered
    }
}

fn speaker(message: &Message) -> Speaker {
    match message.role {
        Role::System => Speaker::System,
        Role::Assistant => Speaker::Assistant,
        Role::User if has_tool_result(message) => Speaker::Tool,
        Role::User => Speaker::User,
    }
}

fn has_tool_result(message: &Message) -> bool {
    let blocks = message.content.list();
    blocks.iter().any(|block| block.kind == "tool_result")
}

fn parts(message: &Message) -> Vec<Part> {
    match &message.content {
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
        "tool_result" => Part::ToolResult(tool_result(block)),
        other => Part::Other(other.to_owned()),
    }
}

fn tool_result(block: &Block) -> ToolResult {
    // A result may have no content at all.
    let content: Option<Content> = block.content.get();
    ToolResult {
        id: block.tool_use_id.get(),
        text: content.as_ref().map(text).unwrap_or_default(),
        is_error: block.is_error.get(),
    }
}

/// The texts in some content, a line apart.
fn text(content: &Content) -> String {
    match content {
        Content::Text(text) => text.clone(),
        Content::List(blocks) => {
            let text_blocks = blocks.iter().filter(|block| block.kind == "text");
            let texts: Vec<String> = text_blocks.map(|block| block.text.get()).collect();
            texts.join("\n")
        }
    }
}
