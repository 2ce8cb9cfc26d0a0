//! A request body, borrowed: long texts are neither unescaped nor copied until they are wanted.

use std::borrow::Cow;

use parity_sdk::model::{Role, estimate_tokens};
use parity_sdk::provider::{Member, TextOr};
use serde::Deserialize;

pub type Content<'a> = TextOr<Block<'a>>;

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
pub struct Request<'a> {
    /// On Vertex the model is in the path, and the version is here.
    pub model: Option<String>,
    pub anthropic_version: Option<String>,
    #[serde(borrow)]
    pub messages: Vec<Message<'a>>,
    pub max_tokens: Option<u64>,
    pub stream: Option<bool>,
    pub system: Option<Content<'a>>,
    pub tools: Option<Vec<Tool<'a>>>,
    pub thinking: Option<Thinking>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub top_k: Option<u64>,
}

#[derive(Deserialize)]
#[serde(expecting = "a message object")]
pub struct Message<'a> {
    pub role: Role,
    #[serde(borrow)]
    pub content: Content<'a>,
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
pub struct Thinking {
    #[serde(rename = "type")]
    pub kind: String,
    pub budget_tokens: Option<u64>,
}

/// Members stay untyped, because a block of an unknown type may use their names otherwise.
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
}

impl Request<'_> {
    pub fn tools(&self) -> &[Tool<'_>] {
        self.tools.as_deref().unwrap_or_default()
    }

    /// The size of what a model would read: the system prompt, the tools and the messages.
    pub fn tokens(&self) -> u64 {
        let tool = |tool: &Tool| {
            tool.name.as_ref().map_or(0, String::len)
                + tool.description.json().len()
                + tool.input_schema.json().len()
        };
        let contents = self
            .messages
            .iter()
            .map(|message| &message.content)
            .chain(&self.system);
        estimate_tokens(
            contents
                .map(bytes)
                .chain(self.tools().iter().map(tool))
                .sum(),
        )
    }
}

fn bytes(content: &Content) -> usize {
    match content {
        Content::Text(text) => text.len(),
        Content::List(blocks) => {
            let members = blocks
                .iter()
                .flat_map(|block| [block.text, block.input, block.content, block.thinking]);
            members.map(|member| member.json().len()).sum()
        }
    }
}
