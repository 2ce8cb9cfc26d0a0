//! Helpers for answering over a WebSocket.

use serde_json::Value;

use super::response::serialize;
use crate::model::{Response, Step};

impl Response {
    /// Text messages for the WebSocket, one for each value. With none, nothing is sent.
    pub fn messages(messages: &[Value]) -> Self {
        Self {
            status: 200,
            frames: messages.iter().map(serialize).collect(),
            ..Self::default()
        }
    }

    /// Has the host take this step once the messages are sent.
    pub fn then(mut self, step: Step) -> Self {
        self.step = Some(step);
        self
    }

    /// Has the host close the WebSocket once the messages are sent.
    pub fn closing(self, code: u16, reason: &str) -> Self {
        self.then(Step::Close {
            code,
            reason: reason.into(),
        })
    }
}
