//! What Chat Completions and Responses both ask of a scenario's reply when they write it.

use parity_sdk::model::{Call, Reply, Stop, Variant};
use parity_sdk::{Value, json};

/// Whether the tool call is for a custom tool, which takes free text, and not for a function.
pub fn is_custom(call: &Call) -> bool {
    call.input.is_string()
}

/// A tool call's input as it is streamed. A function without arguments still has `{}`.
pub fn fragments(call: &Call) -> Vec<&str> {
    let mut fragments: Vec<&str> = call.chunks.iter().map(String::as_str).collect();
    let is_blank = fragments.iter().all(|fragment| fragment.trim().is_empty());
    if is_blank && call.input.is_object() {
        fragments.push("{}");
    }
    fragments
}

/// [`Variant::Interleave`], if the reply has tool calls to interleave.
pub fn interleaving(reply: &Reply) -> &'static [Variant] {
    if reply.calls().count() > 1 {
        &[Variant::Interleave]
    } else {
        &[]
    }
}

/// Why a reply is incomplete.
pub enum Incomplete {
    /// The model ran out of tokens.
    Length,
    /// A filter stopped the model.
    ContentFilter,
}

impl Incomplete {
    /// The word for it in Responses and in Realtime.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Length => "max_output_tokens",
            Self::ContentFilter => "content_filter",
        }
    }

    /// `None` for a reply that is complete.
    pub fn of(reply: &Reply) -> Option<Self> {
        match reply.stop_reason() {
            Stop::MaxTokens | Stop::ContextWindowExceeded => Some(Self::Length),
            // A refusal in the model's own words is a whole answer.
            Stop::Refusal if reply.refusal => None,
            Stop::Refusal => Some(Self::ContentFilter),
            Stop::EndTurn | Stop::ToolUse | Stop::StopSequence | Stop::PauseTurn => None,
        }
    }
}

/// The padding with which the API hides the size of a delta.
pub const OBFUSCATION: &str = "parity";

/// The token counts, as Chat Completions and its forerunner give them.
pub fn chat_usage(reply: &Reply) -> Value {
    let usage = reply.usage.unwrap_or_default();
    json!({
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens.saturating_add(usage.output_tokens),
        "prompt_tokens_details": { "cached_tokens": reply.cached_tokens, "audio_tokens": 0 },
        "completion_tokens_details": {
            "reasoning_tokens": reply.reasoning_tokens,
            "audio_tokens": 0,
            "accepted_prediction_tokens": 0,
            "rejected_prediction_tokens": 0,
        },
    })
}

pub fn finish_reason(reply: &Reply) -> &'static str {
    match Incomplete::of(reply) {
        Some(Incomplete::Length) => "length",
        Some(Incomplete::ContentFilter) => "content_filter",
        None if reply.stop_reason() == Stop::ToolUse => "tool_calls",
        None => "stop",
    }
}
