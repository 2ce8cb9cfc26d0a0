//! Assembles the events of one stream into the model's reply.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::sse::Event;
use super::usage::Usage;
use crate::text::excerpt;

/// A reply whose stream ran to its end.
pub struct Reply {
    /// In the order of their indexes, ready to be sent back. Blocks of unknown types are as they came.
    pub blocks: Vec<Value>,
    pub calls: Vec<Call>,
    pub stop_reason: String,
    pub usage: Usage,
}

#[derive(Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub input: Value,
}

impl Reply {
    /// Whether the model stopped by its own choice. If not, the reply has no blocks and no calls.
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

/// The message of an error body or an error event.
pub fn complaint(body: &str) -> String {
    let error = &serde_json::from_str::<Value>(body).unwrap_or_default()["error"];
    match (error["type"].as_str(), error["message"].as_str()) {
        (Some(kind), Some(message)) => excerpt(&format!("{kind}: {message}"), 2000),
        _ => excerpt(body, 200),
    }
}

/// The events that matter. Any other may hold anything, and is not even parsed.
const KNOWN: [&str; 7] = [
    "message_start",
    "content_block_start",
    "content_block_delta",
    "content_block_stop",
    "message_delta",
    "message_stop",
    "error",
];

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Step {
    MessageStart {
        message: Value,
    },
    ContentBlockStart {
        index: u64,
        content_block: Map<String, Value>,
    },
    ContentBlockDelta {
        index: u64,
        delta: Delta,
    },
    ContentBlockStop {
        index: u64,
    },
    MessageDelta {
        delta: Value,
        #[serde(default)]
        usage: Value,
    },
    MessageStop,
    Error,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Delta {
    #[serde(rename = "text_delta")]
    Text { text: String },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: String },
    #[serde(rename = "signature_delta")]
    Signature { signature: String },
    #[serde(rename = "input_json_delta")]
    Input { partial_json: String },
    #[serde(other)]
    Unknown,
}

#[derive(Default)]
pub struct Assembly {
    started: bool,
    blocks: BTreeMap<u64, Block>,
    stop_reason: Option<String>,
    usage: Usage,
}

impl Assembly {
    /// Gives the reply at its last event. After an error, nothing in this stream can be trusted.
    pub fn take(&mut self, event: &Event) -> Result<Option<Reply>> {
        let unnamed = matches!(event.name.as_str(), "" | "message") && !event.data.is_empty();
        if !unnamed && !KNOWN.contains(&event.name.as_str()) {
            return Ok(None);
        }
        let step = serde_json::from_str(&event.data);
        match step.with_context(|| format!("malformed event {}", excerpt(&event.data, 200)))? {
            Step::Unknown => {}
            Step::Error => bail!("error in the stream: {}", complaint(&event.data)),
            Step::MessageStart { message } => {
                ensure!(!self.started, "message_start came twice");
                self.started = true;
                self.usage.update(&message["usage"]);
            }
            _ if !self.started => bail!("the stream did not begin with message_start"),
            Step::ContentBlockStart {
                index,
                content_block,
            } => {
                let block = Block {
                    members: content_block,
                    input: String::new(),
                    open: true,
                };
                ensure!(
                    self.blocks.insert(index, block).is_none(),
                    "block {index} started twice"
                );
            }
            Step::ContentBlockDelta { index, delta } => self.open_block(index)?.extend(delta),
            Step::ContentBlockStop { index } => self.open_block(index)?.open = false,
            Step::MessageDelta { delta, usage } => {
                self.stop_reason = delta["stop_reason"]
                    .as_str()
                    .map(str::to_owned)
                    .or(self.stop_reason.take());
                self.usage.update(&usage);
            }
            Step::MessageStop => return std::mem::take(self).finish().map(Some),
        }
        Ok(None)
    }

    fn open_block(&mut self, index: u64) -> Result<&mut Block> {
        self.blocks
            .get_mut(&index)
            .filter(|block| block.open)
            .with_context(|| format!("block {index} is not open"))
    }

    fn finish(self) -> Result<Reply> {
        let stop_reason = self
            .stop_reason
            .context("the message ended without a stop reason")?;
        let mut reply = Reply {
            blocks: Vec::new(),
            calls: Vec::new(),
            stop_reason,
            usage: self.usage,
        };
        if !reply.is_whole() {
            return Ok(reply);
        }
        for (index, block) in self.blocks {
            let block = block
                .finish()
                .with_context(|| format!("block {index} is incomplete"))?;
            if block["type"] == "tool_use" {
                reply.calls.push(
                    Call::deserialize(&block)
                        .with_context(|| format!("block {index} is malformed"))?,
                );
            }
            reply.blocks.push(block);
        }
        ensure!(
            reply.stop_reason != "tool_use" || !reply.calls.is_empty(),
            "stop reason tool_use without a call"
        );
        Ok(reply)
    }
}

struct Block {
    members: Map<String, Value>,
    input: String,
    open: bool,
}

impl Block {
    fn extend(&mut self, delta: Delta) {
        let (member, piece) = match delta {
            Delta::Text { text } => ("text", text),
            Delta::Thinking { thinking } => ("thinking", thinking),
            Delta::Signature { signature } => ("signature", signature),
            Delta::Input { partial_json } => return self.input.push_str(&partial_json),
            Delta::Unknown => return,
        };
        match self.members.entry(member).or_insert(Value::Null) {
            Value::String(text) => text.push_str(&piece),
            unset => *unset = piece.into(),
        }
    }

    fn finish(mut self) -> Result<Value> {
        ensure!(!self.open, "it never stopped");
        if !self.input.trim().is_empty() {
            let input =
                serde_json::from_str(&self.input).context("its input is not a JSON object")?;
            self.members.insert("input".into(), Value::Object(input));
        }
        Ok(self.members.into())
    }
}
