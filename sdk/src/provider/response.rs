//! Helpers for building the [`Response`] that a provider returns: a whole body, or events.

use serde::Serialize;

use crate::model::{Decoded, Response};

/// When everything was made, in Unix time: the first second of 2026. A clock would give one request
/// different bytes.
pub const CREATED: u64 = 1_767_225_600;
/// The same moment, as RFC 3339 writes it.
pub const CREATED_AT: &str = "2026-01-01T00:00:00Z";

/// Most events fit in this many bytes, so that their buffer need not grow.
const USUAL_EVENT_BYTES: usize = 256;

impl Response {
    /// A response of any content type. Its body is the frames, one after another.
    pub fn new(status: u16, content_type: &str, frames: Vec<Vec<u8>>) -> Self {
        let response = Self {
            status,
            frames,
            ..Self::default()
        };
        response.with_header("content-type", content_type)
    }

    /// A response whose body is one JSON value.
    pub fn json(status: u16, body: &impl Serialize) -> Self {
        Self::new(status, "application/json", vec![serialize(body)])
    }

    /// A stream of server-sent events, each made by [`event`].
    pub fn events(frames: Vec<Vec<u8>>) -> Self {
        Self::new(200, "text/event-stream; charset=utf-8", frames)
            .with_header("cache-control", "no-cache")
    }

    /// Adds a header. The host refuses those that frame the body, such as `content-length`.
    pub fn with_header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Makes this the provider's own answer, for which no scenario is asked.
    /// The journal lists the call as `kind`.
    pub fn answer(self, kind: &str) -> Decoded {
        Decoded::Answer {
            kind: kind.into(),
            response: self,
        }
    }
}

/// One server-sent event, with an `event:` line if it has a name.
pub fn event(name: Option<&str>, data: &impl Serialize) -> Vec<u8> {
    let mut frame = Vec::with_capacity(USUAL_EVENT_BYTES);
    if let Some(name) = name {
        frame.extend_from_slice(b"event: ");
        frame.extend_from_slice(name.as_bytes());
        frame.push(b'\n');
    }

    frame.extend_from_slice(b"data: ");
    serde_json::to_writer(&mut frame, data).expect("an event is made of JSON values");
    frame.extend_from_slice(b"\n\n");
    frame
}

pub(super) fn serialize(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("a body is made of JSON values")
}
