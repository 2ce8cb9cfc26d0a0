//! Assembles the events of one stream into the model's reply. The client feeds it, and retries if it finds a fault.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::reply::{MAX_QUOTED_CHARS, Reply, ToolCall, error_message};
use super::sse::Event;
use super::usage::Usage;
use crate::text::excerpt;

/// The events that matter. Any other may hold anything, and is not even parsed.
const KNOWN_EVENTS: [&str; 7] = [
    "message_start",
    "content_block_start",
    "content_block_delta",
    "content_block_stop",
    "message_delta",
    "message_stop",
    "error",
];

/// The data of one event.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Payload {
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

/// A piece to add to a block.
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

/// A reply, as far as its stream has come.
#[derive(Default)]
pub struct Assembly {
    started: bool,
    blocks: BTreeMap<u64, Block>,
    stop_reason: Option<String>,
    usage: Usage,
}

impl Assembly {
    /// Takes the next event, and gives the reply at the last one. After an error, nothing in this stream can be trusted.
    pub fn add(&mut self, event: &Event) -> Result<Option<Reply>> {
        if !matters(event) {
            return Ok(None);
        }
        let payload = serde_json::from_str(&event.data).with_context(|| {
            format!("malformed event {}", excerpt(&event.data, MAX_QUOTED_CHARS))
        })?;

        match payload {
            Payload::Unknown => {}
            Payload::Error => bail!("error in the stream: {}", error_message(&event.data)),
            Payload::MessageStart { message } => self.start(&message)?,
            _ if !self.started => bail!("the stream did not begin with message_start"),
            Payload::ContentBlockStart {
                index,
                content_block,
            } => self.start_block(index, content_block)?,
            Payload::ContentBlockDelta { index, delta } => self.open_block(index)?.extend(delta),
            Payload::ContentBlockStop { index } => self.open_block(index)?.stop(),
            Payload::MessageDelta { delta, usage } => self.update(&delta, &usage),
            Payload::MessageStop => {
                let reply = std::mem::take(self).finish()?;
                return Ok(Some(reply));
            }
        }
        Ok(None)
    }

    fn start(&mut self, message: &Value) -> Result<()> {
        ensure!(!self.started, "message_start came twice");
        self.started = true;
        self.usage.update(&message["usage"]);
        Ok(())
    }

    fn start_block(&mut self, index: u64, members: Map<String, Value>) -> Result<()> {
        ensure!(
            !self.blocks.contains_key(&index),
            "block {index} started twice"
        );
        let block = Block {
            members,
            input: String::new(),
            is_open: true,
        };
        self.blocks.insert(index, block);
        Ok(())
    }

    fn open_block(&mut self, index: u64) -> Result<&mut Block> {
        match self.blocks.get_mut(&index) {
            Some(block) if block.is_open => Ok(block),
            _ => bail!("block {index} is not open"),
        }
    }

    fn update(&mut self, delta: &Value, usage: &Value) {
        if let Some(reason) = delta["stop_reason"].as_str() {
            self.stop_reason = Some(reason.to_owned());
        }
        self.usage.update(usage);
    }

    fn finish(self) -> Result<Reply> {
        let stop_reason = self
            .stop_reason
            .context("the message ended without a stop reason")?;
        let mut reply = Reply {
            blocks: Vec::new(),
            tool_calls: Vec::new(),
            stop_reason,
            usage: self.usage,
        };
        if !reply.is_whole() {
            return Ok(reply);
        }

        for (index, mut block) in self.blocks {
            ensure!(
                !block.is_open,
                "block {index} is incomplete: it never stopped"
            );
            let unreadable = block.read_input().err().map(|error| format!("{error:#}"));
            let block = Value::from(block.members);
            if block["type"] == "tool_use" {
                let tool_call = ToolCall::deserialize(&block)
                    .with_context(|| format!("block {index} is malformed"))?;
                reply.tool_calls.push(ToolCall {
                    unreadable,
                    ..tool_call
                });
            }
            reply.blocks.push(block);
        }
        ensure!(
            reply.stop_reason != "tool_use" || !reply.tool_calls.is_empty(),
            "stop reason tool_use without a call"
        );
        Ok(reply)
    }
}

/// An event with no name of its own has to be parsed to learn its type.
fn matters(event: &Event) -> bool {
    match event.name.as_str() {
        "" | "message" => !event.data.is_empty(),
        name => KNOWN_EVENTS.contains(&name),
    }
}

/// One block of the reply's content, such as a text or a tool call.
struct Block {
    members: Map<String, Value>,
    /// A tool call's input, as the JSON text that has come so far.
    input: String,
    is_open: bool,
}

impl Block {
    fn extend(&mut self, delta: Delta) {
        match delta {
            Delta::Text { text } => self.append("text", text),
            Delta::Thinking { thinking } => self.append("thinking", thinking),
            Delta::Signature { signature } => self.append("signature", signature),
            Delta::Input { partial_json } => self.input.push_str(&partial_json),
            Delta::Unknown => {}
        }
    }

    fn append(&mut self, member: &str, piece: String) {
        if let Some(Value::String(text)) = self.members.get_mut(member) {
            text.push_str(&piece);
        } else {
            self.members.insert(member.into(), piece.into());
        }
    }

    fn stop(&mut self) {
        self.is_open = false;
    }

    fn read_input(&mut self) -> Result<()> {
        if !self.input.trim().is_empty() {
            let input =
                serde_json::from_str(&self.input).context("the input is not a JSON object")?;
            self.members.insert("input".into(), Value::Object(input));
        }
        Ok(())
    }
}
