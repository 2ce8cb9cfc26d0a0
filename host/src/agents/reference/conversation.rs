//! The messages so far, which each request carries, and how they are compacted when there are too many tokens.

use serde::Serialize;
use serde_json::{Value, json};

use crate::text::excerpt;

/// Compaction keeps at least this many of the latest messages.
const KEPT_MESSAGES: usize = 4;
const DIGEST_LINES: usize = 40;
const DIGEST_LINE_CHARS: usize = 120;

#[derive(Clone, Serialize)]
pub struct Message {
    pub role: &'static str,
    pub content: Vec<Value>,
}

impl Message {
    fn from_user(text: &str) -> Self {
        Self {
            role: "user",
            content: vec![text_block(text)],
        }
    }

    fn has_tool_results(&self) -> bool {
        let is_result = |block: &Value| block["type"] == "tool_result";
        self.content.iter().any(is_result)
    }
}

#[derive(Clone, Default)]
pub struct Conversation {
    /// One line for each of the latest blocks that compaction removed.
    pub digest: Vec<String>,
    pub messages: Vec<Message>,
    /// Which of the messages is this run's prompt.
    prompt_index: usize,
}

pub fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub fn result_block(id: &Value, output: &str, is_error: bool) -> Value {
    json!({ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error })
}

impl Conversation {
    /// Adds this run's prompt, which compaction never removes.
    pub fn ask(&mut self, prompt: &str) {
        self.prompt_index = self.messages.len();
        self.messages.push(Message::from_user(prompt));
    }

    /// Adds a message. Blank texts and empty messages are left out, since the API may send them but does not accept them.
    pub fn push(&mut self, role: &'static str, mut content: Vec<Value>) {
        content.retain(|block| !is_blank_text(block));
        if !content.is_empty() {
            self.messages.push(Message { role, content });
        }
    }

    /// Gives a result to each tool call that an interrupt has left without one, as the API demands.
    pub fn close_open_calls(&mut self) {
        let Some(asked) = self
            .messages
            .iter()
            .rposition(|said| said.role == "assistant")
        else {
            return;
        };
        let blocks = || self.messages[asked..].iter().flat_map(|said| &said.content);
        let has_result = |call: &Value| blocks().any(|block| block["tool_use_id"] == call["id"]);
        let open = blocks().filter(|block| block["type"] == "tool_use" && !has_result(block));
        let results: Vec<_> = open
            .map(|call| result_block(&call["id"], "The user interrupted.", true))
            .collect();
        self.add_results(results);
    }

    /// Adds to the results of the latest tool calls, which make up one message.
    pub fn add_results(&mut self, results: Vec<Value>) {
        match self.messages.last_mut() {
            Some(last) if last.has_tool_results() => last.content.extend(results),
            _ => self.push("user", results),
        }
    }

    /// The digest and the messages, with neighbours of one role joined.
    pub fn to_send(&self) -> Vec<Message> {
        let mut sent = Vec::new();
        if !self.digest.is_empty() {
            let digest = self.digest.join("\n");
            let notice = format!("Earlier messages were removed. They ended with:\n{digest}");
            sent.push(Message::from_user(&notice));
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
        let mut first_kept = self.messages.len().saturating_sub(KEPT_MESSAGES);
        // Results stay with the message that has their tool calls.
        while first_kept > 0 && self.messages[first_kept].has_tool_results() {
            first_kept -= 1;
        }

        let mut removed: Vec<_> = self.messages.drain(..first_kept).collect();
        if self.prompt_index < first_kept {
            let prompt = removed.remove(self.prompt_index);
            self.messages.insert(0, prompt);
            self.prompt_index = 0;
        } else {
            self.prompt_index -= first_kept;
        }

        self.add_to_digest(&removed);
        removed.len()
    }

    fn add_to_digest(&mut self, messages: &[Message]) {
        for message in messages {
            for block in &message.content {
                self.digest.extend(digest_line(message.role, block));
            }
        }
        let excess = self.digest.len().saturating_sub(DIGEST_LINES);
        self.digest.drain(..excess);
    }
}

fn is_blank_text(block: &Value) -> bool {
    let text = block["text"].as_str().unwrap_or_default();
    block["type"] == "text" && text.trim().is_empty()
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
