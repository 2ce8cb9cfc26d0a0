//! One prompt, as each API takes it.

use serde_json::{Value, json};

use super::Session;
use crate::support::Answer;

pub const ANTHROPIC: &str = "/v1/messages";
pub const CHAT: &str = "/v1/chat/completions";
pub const RESPONSES: &str = "/v1/responses";
pub const GEMINI: &str = "/v1beta/models/m:generateContent";
pub const CONVERSE: &str = "/model/m/converse";
pub const OLLAMA: &str = "/api/chat";

/// The request for the API that has this path, with `more` members.
pub fn request(path: &str, prompt: &str, more: Value) -> Value {
    let messages = json!([{ "role": "user", "content": prompt }]);
    let mut request = match path {
        GEMINI => json!({ "contents": [{ "parts": [{ "text": prompt }] }] }),
        CONVERSE => json!({ "messages": [{ "role": "user", "content": [{ "text": prompt }] }] }),
        RESPONSES => json!({ "model": "m", "input": prompt }),
        _ => json!({ "model": "m", "max_tokens": 9, "messages": messages, "stream": false }),
    };
    for (name, value) in more.as_object().unwrap() {
        request[name] = value.clone();
    }
    request
}

impl Session<'_> {
    pub fn post_to(&self, path: &str, request: &Value) -> Answer {
        self.server.post(&format!("{}{path}", self.prefix), request)
    }

    /// Says "Hi" in the API that has this path, with `more` members.
    pub fn greet_with(&self, path: &str, more: Value) -> Answer {
        self.post_to(path, &request(path, "Hi", more))
    }

    pub fn greet(&self, path: &str, stream: bool) -> Answer {
        self.greet_with(path, json!({ "stream": stream }))
    }

    /// What the API's whole answer has at a JSON pointer.
    #[track_caller]
    pub fn said(&self, path: &str, pointer: &str) -> Value {
        let answer = self.greet(path, false).ok().json();
        let found = answer.pointer(pointer);
        found
            .unwrap_or_else(|| panic!("no {pointer} in {answer}"))
            .clone()
    }
}
