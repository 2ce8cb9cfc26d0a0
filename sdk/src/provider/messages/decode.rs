//! From a valid request to the neutral conversation that a scenario is shown.

use xxhash_rust::xxh64::xxh64;

use crate::model::{Conversation, Part, Role, ToolCall, ToolResult};
use crate::provider::Speaker;

use super::request::{Block, Content, Message, Request};

/// Unless `whole` is set, only the messages from the latest prompt on are converted.
pub fn conversation(request: &Request, whole: bool) -> Conversation {
    let system = || request.system.as_ref().map(text).unwrap_or_default();
    let gathered = Conversation::gather(&request.messages, whole, system, speaker, parts);
    let tools = request.offered_tools();

    Conversation {
        model: request.model.clone().unwrap_or_default(),
        stream: request.stream.unwrap_or_default(),
        checksum: Some(checksum(request, &tools)),
        tools,
        input_tokens: request.tokens(),
        ..gathered
    }
}

/// It covers just what a whole conversation has, so that a retry may move its marks for the cache.
fn checksum(request: &Request, tools: &[String]) -> String {
    let mut sum = Checksum(0);
    if let Some(system) = &request.system {
        sum.add_content(system);
    }
    for name in tools {
        sum.add(name);
    }
    for message in &request.messages {
        sum.add(match message.role {
            Role::System => "system",
            Role::User => "user",
            Role::Assistant => "assistant",
        });
        sum.add_content(message.content());
    }
    format!("{:016x}", sum.0)
}

struct Checksum(u64);

impl Checksum {
    fn add_content(&mut self, content: &Content) {
        if let Content::Text(text) = content {
            self.add(text);
        }
        for block in content.list() {
            self.add(&block.kind);
            let members = [
                block.text,
                block.thinking,
                block.id,
                block.name,
                block.input,
                block.tool_use_id,
                block.content,
                block.is_error,
            ];
            for member in members.into_iter().filter(|member| !member.is_absent()) {
                self.add(member.json());
            }
        }
    }

    fn add(&mut self, text: &str) {
        self.0 = xxh64(text.as_bytes(), self.0);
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
    let blocks = message.content().list();
    blocks.iter().any(|block| block.kind == "tool_result")
}

fn parts(message: &Message) -> Vec<Part> {
    match message.content() {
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
