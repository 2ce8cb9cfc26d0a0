//! What the API answers: the model's reply, which `assembly` builds and the task acts on, or else an error.

use serde::Deserialize;
use serde_json::Value;

use super::usage::Usage;
use crate::text::excerpt;

/// How much an error quotes of an answer that has no known form.
pub const MAX_QUOTED_CHARS: usize = 200;
/// How much is kept of the API's own message.
const MAX_MESSAGE_CHARS: usize = 2000;

/// A reply whose stream ran to its end.
pub struct Reply {
    /// The content in order, ready to be sent back. Blocks of unknown types are as they came.
    pub blocks: Vec<Value>,
    pub tool_calls: Vec<ToolCall>,
    pub stop_reason: String,
    pub usage: Usage,
}

#[derive(Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub input: Value,
    /// Why the model's input could not be read, in which case `input` is empty.
    #[serde(skip)]
    pub unreadable: Option<String>,
}

impl Reply {
    /// Whether the model stopped by its own choice. If not, the reply has no blocks and no tool calls.
    pub fn is_whole(&self) -> bool {
        matches!(
            self.stop_reason.as_str(),
            "end_turn" | "stop_sequence" | "tool_use" | "pause_turn"
        )
    }

    pub fn text(&self) -> String {
        self.blocks
            .iter()
            .filter(|block| block["type"] == "text")
            .filter_map(|block| block["text"].as_str())
            .collect()
    }
}

/// The message in the body of an error response, or in the data of an error event.
pub fn error_message(body: &str) -> String {
    let document: Value = serde_json::from_str(body).unwrap_or_default();
    let error = &document["error"];
    if let Some(kind) = error["type"].as_str()
        && let Some(message) = error["message"].as_str()
    {
        return excerpt(&format!("{kind}: {message}"), MAX_MESSAGE_CHARS);
    }
    excerpt(body, MAX_QUOTED_CHARS)
}
