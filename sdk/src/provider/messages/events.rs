//! The messages and events that `encode` writes.
//!
//! They are types, and not `json!` values, because building a tree for each event is slow.

use std::borrow::Cow;

use crate::Value;
use crate::model::Reply;
use crate::provider::UNKNOWN_EVENT;
use serde::Serialize;

/// The model's message. A stream opens with one that has no content and no ending.
#[derive(Clone, Serialize)]
pub struct Message<'a> {
    pub id: &'a str,
    pub r#type: &'static str,
    pub role: &'static str,
    pub model: Option<&'a str>,
    pub content: Vec<Block<'a>>,
    #[serde(flatten)]
    pub ending: Ending<'a>,
    pub usage: Tokens,
}

/// Why a message ended. The default says that it has not.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Ending<'a> {
    pub stop_reason: Option<&'static str>,
    pub stop_sequence: Option<&'a str>,
}

/// A message's `usage`. Its `input_tokens` are only those that no cache had.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Tokens {
    input_tokens: u64,
    cache_creation_input_tokens: u64,
    cache_read_input_tokens: u64,
    output_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_tokens_details: Option<OutputDetails>,
    /// The message has these, and the event that ends a stream does not.
    #[serde(flatten)]
    pub billing: Option<Billing>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Billing {
    cache_creation: CacheCreation,
    service_tier: &'static str,
}

#[derive(Clone, Copy, Default, Serialize)]
struct CacheCreation {
    ephemeral_5m_input_tokens: u64,
    ephemeral_1h_input_tokens: u64,
}

#[derive(Clone, Copy, Serialize)]
struct OutputDetails {
    thinking_tokens: u64,
}

impl Tokens {
    pub fn of(reply: &Reply) -> Self {
        let usage = reply.usage.unwrap_or_default();
        let thinking_tokens = reply.reasoning_tokens;
        Self {
            input_tokens: usage.input_tokens.saturating_sub(reply.cached_tokens),
            cache_creation_input_tokens: 0,
            cache_read_input_tokens: reply.cached_tokens,
            output_tokens: usage.output_tokens,
            output_tokens_details: (thinking_tokens > 0)
                .then_some(OutputDetails { thinking_tokens }),
            billing: Some(Billing {
                cache_creation: CacheCreation::default(),
                service_tier: "standard",
            }),
        }
    }

    /// The counts as they stand before the model has said anything.
    pub fn without_output(mut self) -> Self {
        self.output_tokens = 0;
        self.output_tokens_details = None;
        self
    }
}

/// A content block of the model's message.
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
    /// A block that the scenario wrote, or added members to.
    #[serde(untagged)]
    Raw(Value),
}

/// A piece that a stream adds to a block.
#[derive(Clone, Serialize)]
#[serde(tag = "type")]
pub enum Delta<'a> {
    #[serde(rename = "text_delta")]
    Text { text: Cow<'a, str> },
    #[serde(rename = "citations_delta")]
    Citation { citation: Value },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: &'a str },
    #[serde(rename = "signature_delta")]
    Signature { signature: String },
    #[serde(rename = "input_json_delta")]
    Input { partial_json: Cow<'a, str> },
}

/// An event of a stream, without the `type` that [`Event::typed`] adds.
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
        delta: Ending<'a>,
        usage: Tokens,
    },
    MessageStop {},
    Ping {},
    Unknown {},
}

/// The data of an event: its `type`, and then its other members.
#[derive(Serialize)]
pub struct TypedEvent<'a> {
    pub r#type: &'static str,
    #[serde(flatten)]
    event: &'a Event<'a>,
}

impl Event<'_> {
    /// The event's data as it is sent.
    pub fn typed(&self) -> TypedEvent<'_> {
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
        TypedEvent {
            r#type: name,
            event: self,
        }
    }

    /// The bytes of content in the event's delta, if it has any.
    pub fn size(&self) -> Option<usize> {
        let Self::BlockDelta { delta, .. } = self else {
            return None;
        };
        match delta {
            Delta::Text { text } => Some(text.len()),
            Delta::Thinking { thinking } => Some(thinking.len()),
            Delta::Input { partial_json } => Some(partial_json.len()),
            Delta::Signature { .. } | Delta::Citation { .. } => None,
        }
    }
}
