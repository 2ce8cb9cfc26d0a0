//! An entry of the journal, as a Rust test sees it.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::session::Entry;

/// A request, and what became of it. It serialises as `GET /_parity/requests` lists it, less `conversation`.
#[derive(Clone, Debug)]
pub struct ReceivedRequest(pub(super) Arc<Entry>);

impl ReceivedRequest {
    /// The HTTP method.
    pub fn method(&self) -> &str {
        &self.0.received.method
    }

    /// The path, without the query.
    pub fn path(&self) -> &str {
        &self.0.received.path
    }

    /// The first header of this name, in any letter case. A credential reads `[masked]`.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.0.headers.iter();
        let (_, value) = headers.find(|(sent, _)| sent.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    /// The body, decompressed and cut at 8 MiB.
    pub fn body(&self) -> &[u8] {
        &self.0.body
    }

    /// `turn` if a scenario answered it; otherwise a word such as `count_tokens`, `refused` or `miss`.
    pub fn kind(&self) -> &str {
        &self.0.received.kind
    }

    /// The name of the scenario that answered; `inline` for an inline reply.
    pub fn scenario(&self) -> Option<&str> {
        self.0.scenario.as_deref()
    }

    /// The status of the response.
    pub fn status(&self) -> u16 {
        self.0.received.status
    }

    /// Whether the client left before the response was whole. It can change while the response goes out.
    pub fn left_early(&self) -> bool {
        self.0.left_early.get()
    }

    /// What the client was told, if the request was refused or missed.
    pub fn error(&self) -> Option<&str> {
        self.0.error.as_deref()
    }
}

// It is a read-only view, which no panic can leave half changed.
impl UnwindSafe for ReceivedRequest {}
impl RefUnwindSafe for ReceivedRequest {}

impl Serialize for ReceivedRequest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}
