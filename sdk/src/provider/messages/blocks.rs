//! From each part of a scenario's reply to a content block, whole and as the pieces that stream it.

use serde_json::{Map, Value, json};

use super::events::{Block, Delta};
use crate::Result;
use crate::model::{Call, Order, Output, Raw, Reply};
use crate::provider::{merge, signature};

/// A content block in each of the forms in which it can be sent.
pub struct BlockForms<'a> {
    /// The empty block that opens it in a stream.
    pub start: Block<'a>,
    /// The deltas that fill it in a stream.
    pub deltas: Vec<Delta<'a>>,
    /// The block in a message that is not streamed.
    pub whole: Block<'a>,
}

/// The reply's raw blocks, and then a block for each of its parts.
pub fn all<'a>(order: &Order, reply: &'a Reply, raw: &Raw) -> Result<Vec<BlockForms<'a>>> {
    let mut blocks: Vec<BlockForms> = raw.blocks.iter().map(raw_block).collect();
    let is_thought = |block: &&Value| block["type"] == "thinking";
    let mut earlier_thoughts = raw.blocks.iter().filter(is_thought).count();

    for (index, part) in reply.parts.iter().enumerate() {
        let mut block = match part {
            Output::Text(chunks) => text_block(chunks),
            Output::Thinking(chunks) => thinking_block(chunks, earlier_thoughts),
            Output::ToolCall(call) => {
                let id = order.call_id("toolu", index, call);
                tool_use_block(id, call, order.stream)?
            }
        };
        if let Output::Thinking(_) = part {
            earlier_thoughts += 1;
        }
        if let Some(members) = raw.block_members.get(index) {
            block.add(members);
        }
        blocks.push(block);
    }
    Ok(blocks)
}

impl BlockForms<'_> {
    fn add(&mut self, members: &Map<String, Value>) {
        let mut whole = json!(self.whole);
        merge(&mut whole, members);
        self.whole = Block::Raw(whole);

        let mut start = json!(self.start);
        merge(&mut start, members);
        self.deltas.splice(..0, take_citations(&mut start));
        self.start = Block::Raw(start);
    }
}

/// A stream sends a block's citations, text and input in deltas, and all else as the block opens.
fn raw_block(whole: &Value) -> BlockForms<'static> {
    let mut start = whole.clone();
    let mut deltas = take_citations(&mut start);
    if let Some(Value::String(text)) = start.get_mut("text") {
        let text = std::mem::take(text).into();
        deltas.push(Delta::Text { text });
    }
    if let Some(Value::Object(input)) = start.get_mut("input") {
        let partial_json = Value::Object(std::mem::take(input)).to_string().into();
        deltas.push(Delta::Input { partial_json });
    }
    BlockForms {
        start: Block::Raw(start),
        deltas,
        whole: Block::Raw(whole.clone()),
    }
}

/// Empties a block's list of citations, and returns a delta for each.
fn take_citations(block: &mut Value) -> Vec<Delta<'static>> {
    let Some(Value::Array(citations)) = block.get_mut("citations") else {
        return Vec::new();
    };
    let taken = citations.drain(..);
    taken.map(|citation| Delta::Citation { citation }).collect()
}

fn text_block(chunks: &[String]) -> BlockForms<'_> {
    BlockForms {
        start: Block::Text {
            text: String::new(),
        },
        deltas: chunks
            .iter()
            .map(|text| Delta::Text { text: text.into() })
            .collect(),
        whole: Block::Text {
            text: chunks.concat(),
        },
    }
}

/// The signature covers the block's text and its place among the message's thinking blocks.
fn thinking_block(chunks: &[String], earlier_thoughts: usize) -> BlockForms<'_> {
    let thinking = chunks.concat();
    let signature = signature::sign(earlier_thoughts, &thinking);

    let mut deltas = Vec::new();
    for chunk in chunks {
        deltas.push(Delta::Thinking { thinking: chunk });
    }
    deltas.push(Delta::Signature {
        signature: signature.clone(),
    });

    BlockForms {
        start: Block::Thinking {
            thinking: String::new(),
            signature: String::new(),
        },
        deltas,
        whole: Block::Thinking {
            thinking,
            signature,
        },
    }
}

fn tool_use_block(id: String, call: &Call, is_streamed: bool) -> Result<BlockForms<'_>> {
    // A stream sends only the fragments, so there they need not make an object.
    let input = if call.raw && is_streamed {
        Value::Null
    } else {
        call.object()?.clone()
    };
    let fragments = call.chunks.iter();
    let deltas = fragments.map(|fragment| Delta::Input {
        partial_json: fragment.into(),
    });
    Ok(BlockForms {
        start: Block::ToolUse {
            id: id.clone(),
            name: &call.name,
            input: json!({}),
        },
        deltas: deltas.collect(),
        whole: Block::ToolUse {
            id,
            name: &call.name,
            input,
        },
    })
}
