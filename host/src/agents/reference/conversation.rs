//! The messages so far, and how they are compacted.

use serde::Serialize;
use serde_json::{Value, json};

use crate::text::excerpt;

const KEPT_MESSAGES: usize = 4;
const DIGEST_LINES: usize = 40;
const DIGEST_LINE_CHARS: usize = 120;

#[derive(Clone, Serialize)]
pub struct Message {
    pub role: &'static str,
    pub content: Vec<Value>,
}

#[derive(Default)]
pub struct Conversation {
    /// One line for each of the latest blocks that compaction removed.
    pub digest: Vec<String>,
    pub messages: Vec<Message>,
    /// Where this run's prompt is.
    prompt: usize,
}

pub fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

impl Conversation {
    pub fn ask(&mut self, prompt: &str) {
        self.prompt = self.messages.len();
        self.messages.push(Message {
            role: "user",
            content: vec![text_block(prompt)],
        });
    }

    /// Leaves out blank texts and empty messages, which the API may send but does not accept.
    pub fn push(&mut self, role: &'static str, mut content: Vec<Value>) {
        content.retain(|block| {
            block["type"] != "text" || block["text"].as_str().is_some_and(|t| !t.trim().is_empty())
        });
        if !content.is_empty() {
            self.messages.push(Message { role, content });
        }
    }

    /// The digest and the messages, with neighbours of one role joined.
    pub fn to_send(&self) -> Vec<Message> {
        let mut sent = Vec::new();
        if !self.digest.is_empty() {
            let digest = format!(
                "Earlier messages were removed. They ended with:\n{}",
                self.digest.join("\n")
            );
            sent.push(Message {
                role: "user",
                content: vec![text_block(&digest)],
            });
        }
        for message in self.messages.iter().cloned() {
            match sent.last_mut() {
                Some(last) if last.role == message.role => last.content.extend(message.content),
                _ => sent.push(message),
            }
        }
        sent
    }

    /// Moves all but the prompt and the latest messages into the digest, and says how many went.
    pub fn compact(&mut self) -> usize {
        let has_results = |message: &Message| {
            message
                .content
                .iter()
                .any(|block| block["type"] == "tool_result")
        };
        let latest = self.messages.len().saturating_sub(KEPT_MESSAGES);
        // Results stay with the message that called for them.
        let cut = (0..=latest)
            .rfind(|&at| !has_results(&self.messages[at]))
            .unwrap_or(0);
        let mut removed: Vec<_> = self.messages.drain(..cut).collect();
        if self.prompt < cut {
            self.messages.insert(0, removed.remove(self.prompt));
        }
        self.prompt = self.prompt.saturating_sub(cut);
        for message in &removed {
            self.digest.extend(
                message
                    .content
                    .iter()
                    .filter_map(|block| digest_line(message.role, block)),
            );
        }
        self.digest
            .drain(..self.digest.len().saturating_sub(DIGEST_LINES));
        removed.len()
    }
}

fn digest_line(role: &str, block: &Value) -> Option<String> {
    let line = match block["type"].as_str()? {
        "text" => format!("{role}: {}", block["text"].as_str()?),
        "tool_use" => format!("call: {} {}", block["name"].as_str()?, block["input"]),
        "tool_result" => format!("result: {}", block["content"].as_str()?),
        _ => return None,
    };
    Some(excerpt(&line, DIGEST_LINE_CHARS).replace(['\r', '\n'], " "))
}
