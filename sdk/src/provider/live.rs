//! Answers in a live session.

use serde_json::Value;

use super::serialize;
use crate::model::{Response, Step};

impl Response {
    /// Text messages for a WebSocket.
    pub fn messages(messages: &[Value]) -> Self {
        Self {
            status: 200,
            frames: messages.iter().map(serialize).collect(),
            ..Self::default()
        }
    }

    pub fn then(self, step: Step) -> Self {
        Self {
            step: Some(step),
            ..self
        }
    }

    pub fn closing(self, code: u16, reason: &str) -> Self {
        self.then(Step::Close {
            code,
            reason: reason.into(),
        })
    }
}
