//! The body of a request, as `validate` and `decode` read it.
//!
//! It borrows from the body, so long texts are neither unescaped nor copied until they are wanted.

use std::borrow::Cow;

use crate::model::{Role, estimate_tokens};
use crate::provider::{Member, TextOr};
use serde::Deserialize;
use serde_json::Value;

/// The content of a message or of the system prompt: one text, or a list of blocks.
pub type Content<'a> = TextOr<Block<'a>>;

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
pub struct Request<'a> {
    /// The model's name. On a cloud platform the path gives it instead.
    pub model: Option<String>,
    /// The API's version, on a cloud platform. Elsewhere a header gives it.
    pub anthropic_version: Option<String>,
    #[serde(borrow)]
    pub messages: Vec<Message<'a>>,
    pub max_tokens: Option<u64>,
    pub stream: Option<bool>,
    pub system: Option<Content<'a>>,
    pub tools: Option<Vec<Tool<'a>>>,
    pub tool_choice: Option<ToolChoice>,
    pub stop_sequences: Option<Vec<String>>,
    pub thinking: Option<Thinking>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub top_k: Option<u64>,
    /// The beta features, on a cloud platform. Elsewhere a header lists them.
    #[serde(default)]
    pub anthropic_beta: Member<'a>,
    thread: Option<Thread>,
}

/// A conversation that the server holds.
#[derive(Deserialize)]
#[serde(expecting = "a thread object")]
struct Thread {
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
#[serde(expecting = "a message object")]
pub struct Message<'a> {
    pub role: Role,
    /// A system message that only changes settings has none.
    #[serde(borrow)]
    content: Option<Content<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a tool object")]
pub struct Tool<'a> {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub name: Option<String>,
    #[serde(borrow, default)]
    pub description: Member<'a>,
    #[serde(default)]
    pub input_schema: Member<'a>,
}

#[derive(Deserialize)]
#[serde(expecting = "a tool choice object")]
pub struct ToolChoice {
    /// The tool that the model must call, if the choice names one.
    pub name: Option<String>,
}

#[derive(Deserialize)]
pub struct Thinking {
    #[serde(rename = "type")]
    pub kind: String,
    pub budget_tokens: Option<u64>,
}

/// A content block of any type. Its members stay untyped, because a block of an unknown type may
/// use their names otherwise.
#[derive(Deserialize)]
#[serde(expecting = "a content block object")]
pub struct Block<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Cow<'a, str>,
    #[serde(default)]
    pub text: Member<'a>,
    #[serde(default)]
    pub citations: Member<'a>,
    #[serde(default)]
    pub id: Member<'a>,
    #[serde(default)]
    pub name: Member<'a>,
    #[serde(default)]
    pub input: Member<'a>,
    #[serde(default)]
    pub tool_use_id: Member<'a>,
    #[serde(default)]
    pub content: Member<'a>,
    #[serde(default)]
    pub is_error: Member<'a>,
    #[serde(default)]
    pub thinking: Member<'a>,
    #[serde(default)]
    pub signature: Member<'a>,
    /// Where an image or a document has its data.
    #[serde(default)]
    pub source: Member<'a>,
    /// The tool that a block adds or removes.
    #[serde(default)]
    tool: Member<'a>,
}

impl Request<'_> {
    pub fn tools(&self) -> &[Tool<'_>] {
        self.tools.as_deref().unwrap_or_default()
    }

    /// The names of the tools that the model has, once the messages have added and removed some.
    pub fn offered_tools(&self) -> Vec<String> {
        let mut names: Vec<String> = self
            .tools()
            .iter()
            .filter_map(|tool| tool.name.clone())
            .collect();
        let blocks = self
            .messages
            .iter()
            .flat_map(|message| message.content().list());
        for block in blocks.filter(|block| !block.tool.is_absent()) {
            let tool: Value = block.tool.get();
            let Some(name) = tool.get("definition").unwrap_or(&tool)["name"].as_str() else {
                continue;
            };
            match &*block.kind {
                "tool_addition" if !names.iter().any(|offered| offered == name) => {
                    names.push(name.into())
                }
                "tool_removal" => names.retain(|offered| offered != name),
                _ => {}
            }
        }
        names
    }

    /// Whether the messages follow earlier ones that only the server has.
    pub fn continues_a_thread(&self) -> bool {
        self.thread
            .as_ref()
            .is_some_and(|thread| thread.kind == "continue")
    }

    /// The size of what a model would read: the system prompt, the tools and the messages.
    pub fn tokens(&self) -> u64 {
        let messages = self.messages.iter().map(Message::content);
        let content_bytes: usize = messages.chain(&self.system).map(content_bytes).sum();
        let tool_bytes: usize = self.tools().iter().map(Tool::bytes).sum();
        estimate_tokens(content_bytes + tool_bytes)
    }
}

impl<'a> Message<'a> {
    pub fn has_content(&self) -> bool {
        self.content.is_some()
    }

    pub fn content(&self) -> &Content<'a> {
        const NONE: &Content = &Content::List(Vec::new());
        self.content.as_ref().unwrap_or(NONE)
    }
}

impl Tool<'_> {
    fn bytes(&self) -> usize {
        let name_bytes = self.name.as_ref().map_or(0, String::len);
        name_bytes + self.description.json().len() + self.input_schema.json().len()
    }
}

impl Block<'_> {
    fn bytes(&self) -> usize {
        let members = [self.text, self.input, self.content, self.thinking];
        let bytes = members.iter().map(|member| member.json().len());
        bytes.sum::<usize>() + self.document_bytes() - self.result_media_bytes()
    }

    /// The size of the images and PDFs in a tool's result.
    fn result_media_bytes(&self) -> usize {
        let content = self.content.json();
        if self.kind != "tool_result" || !content.starts_with('[') {
            return 0;
        }
        let blocks: Vec<Block> = self.content.get();
        let media_bytes = |block: &Block| block.source.json().len() - block.document_bytes();
        blocks.iter().map(media_bytes).sum()
    }

    /// Only a document of text is counted: the size of a PDF says little about its tokens.
    fn document_bytes(&self) -> usize {
        #[derive(Default, Deserialize)]
        struct Source {
            r#type: String,
        }
        let is_text = self.kind == "document"
            && matches!(&*self.source.get::<Source>().r#type, "text" | "content");
        if is_text { self.source.json().len() } else { 0 }
    }
}

fn content_bytes(content: &Content) -> usize {
    match content {
        Content::Text(text) => text.len(),
        Content::List(blocks) => blocks.iter().map(Block::bytes).sum(),
    }
}
