//! Messages and events. They are types because building JSON trees for them is slow.

use parity_sdk::Value;
use parity_sdk::model::Usage;
use parity_sdk::provider::UNKNOWN_EVENT;
use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct Message<'a> {
    pub id: &'a str,
    pub r#type: &'static str,
    pub role: &'static str,
    pub model: Option<&'a str>,
    pub content: Vec<Block<'a>>,
    #[serde(flatten)]
    pub ending: Ending,
    pub usage: Tokens,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Ending {
    pub stop_reason: Option<&'static str>,
    pub stop_sequence: (),
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Tokens {
    input_tokens: u64,
    cache_creation_input_tokens: u64,
    cache_read_input_tokens: u64,
    output_tokens: u64,
}

impl From<Usage> for Tokens {
    fn from(
        Usage {
            input_tokens,
            output_tokens,
        }: Usage,
    ) -> Self {
        Self {
            input_tokens,
            output_tokens,
            ..Self::default()
        }
    }
}

#[derive(Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block<'a> {
    Text {
        text: String,
    },
    Thinking {
        thinking: String,
        signature: String,
    },
    ToolUse {
        id: String,
        name: &'a str,
        input: Value,
    },
}

#[derive(Clone, Serialize)]
#[serde(tag = "type")]
pub enum Delta<'a> {
    #[serde(rename = "text_delta")]
    Text { text: &'a str },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: &'a str },
    #[serde(rename = "signature_delta")]
    Signature { signature: String },
    #[serde(rename = "input_json_delta")]
    Input { partial_json: &'a str },
}

/// The members of an event, after its `type`.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Event<'a> {
    MessageStart {
        message: Message<'a>,
    },
    BlockStart {
        index: usize,
        content_block: Block<'a>,
    },
    BlockDelta {
        index: usize,
        delta: Delta<'a>,
    },
    BlockStop {
        index: usize,
    },
    MessageDelta {
        delta: Ending,
        usage: Tokens,
    },
    MessageStop {},
    Ping {},
    Unknown {},
}

#[derive(Serialize)]
struct Typed<'a> {
    r#type: &'static str,
    #[serde(flatten)]
    event: &'a Event<'a>,
}

impl Event<'_> {
    pub fn frame(&self) -> Vec<u8> {
        let name = match self {
            Self::MessageStart { .. } => "message_start",
            Self::BlockStart { .. } => "content_block_start",
            Self::BlockDelta { .. } => "content_block_delta",
            Self::BlockStop { .. } => "content_block_stop",
            Self::MessageDelta { .. } => "message_delta",
            Self::MessageStop {} => "message_stop",
            Self::Ping {} => "ping",
            Self::Unknown {} => UNKNOWN_EVENT,
        };
        parity_sdk::provider::event(
            Some(name),
            &Typed {
                r#type: name,
                event: self,
            },
        )
    }

    /// The bytes of content in its delta, if it has any.
    pub fn size(&self) -> Option<usize> {
        use Delta::{Input, Text, Thinking};
        match self {
            Self::BlockDelta {
                delta: Text { text } | Thinking { thinking: text } | Input { partial_json: text },
                ..
            } => Some(text.len()),
            _ => None,
        }
    }
}
