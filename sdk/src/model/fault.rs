//! How a reply goes wrong, how fast it arrives, and how else its stream may be written.
//!
//! A scenario only asks for these. The host applies them as it delivers the reply.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Overflow, is_default};

/// One way in which a reply goes wrong, and the attempts at which it does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// What goes wrong.
    pub kind: FaultKind,
    /// The attempts that it hits, counting from 1; every attempt if empty.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempts: Vec<u32>,
    /// For `Status` and `ErrorEvent`: the HTTP status that the error stands for. 500 if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: Option<u16>,
    /// For `Status` and `ErrorEvent`: the API's word for the error. If absent, the status settles it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: Option<String>,
    /// For `Status` and `ErrorEvent`: what the error says. If absent, it names the status.
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: Option<String>,
    /// For `Status`: headers of the error, by name. Each replaces the provider's of that name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: BTreeMap<String, String>,
    /// For `Status`: the seconds in a `retry-after` header.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retry_after: Option<u32>,
    /// For the kinds that strike mid-stream: how many deltas get through first. 1 if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after_deltas: Option<usize>,
    /// For `Stall`: how long before the stream carries on. If absent, it never does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stall_ms: Option<u64>,
    /// For `Status`: it is the API's error for a request that is too long. The host makes this fault
    /// from a reply's [`context_window`](super::Reply::context_window).
    #[serde(default, skip_serializing_if = "is_default")]
    pub overflow: Option<Overflow>,
}

impl Fault {
    /// A fault that hits every attempt.
    pub fn new(kind: FaultKind) -> Self {
        Self {
            kind,
            attempts: Vec::new(),
            status: None,
            code: None,
            message: None,
            headers: BTreeMap::new(),
            retry_after: None,
            after_deltas: None,
            stall_ms: None,
            overflow: None,
        }
    }

    /// An HTTP error that hits every attempt.
    pub fn status(status: u16) -> Self {
        Self {
            status: Some(status),
            ..Self::new(FaultKind::Status)
        }
    }

    /// The same fault, but only for the first attempt.
    pub fn once(self) -> Self {
        Self {
            attempts: vec![1],
            ..self
        }
    }

    /// Whether the fault applies to this attempt, counting from 1.
    pub fn hits(&self, attempt: u32) -> bool {
        self.attempts.is_empty() || self.attempts.contains(&attempt)
    }
}

/// What goes wrong with a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// An HTTP error in place of the reply.
    Status,
    /// The provider's error event, inside a 200 stream.
    ErrorEvent,
    /// The connection is cut.
    Cut,
    /// The response ends cleanly, without its final events.
    EarlyEnd,
    /// The stream goes silent.
    Stall,
    /// An event is not valid JSON.
    Malformed,
}

impl FaultKind {
    /// Every kind of fault.
    pub const ALL: [Self; 6] = [
        Self::Status,
        Self::ErrorEvent,
        Self::Cut,
        Self::EarlyEnd,
        Self::Stall,
        Self::Malformed,
    ];

    /// The kind's name in scripts, flags and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Status => "status",
            Self::ErrorEvent => "error_event",
            Self::Cut => "cut",
            Self::EarlyEnd => "early_end",
            Self::Stall => "stall",
            Self::Malformed => "malformed",
        }
    }
}

/// How fast a reply arrives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pacing {
    /// The wait before the first delta, in milliseconds.
    #[serde(skip_serializing_if = "is_default")]
    pub first_token_ms: u64,
    /// The rate of the deltas after the first. If absent, there is no waiting between them.
    #[serde(skip_serializing_if = "is_default")]
    pub tokens_per_second: Option<f64>,
    /// Each wait varies by up to this fraction, from 0 to 1, as the seed decides.
    #[serde(skip_serializing_if = "is_default")]
    pub jitter: f64,
}

/// Another way to write a stream, which must mean the same to a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// The host ends lines with CRLF.
    Crlf,
    /// The host ends lines with CR.
    Cr,
    /// The host adds SSE comments.
    Comments,
    /// The host spreads each event's JSON over two `data` lines.
    Multiline,
    /// The host cuts the reply into deltas of one character.
    TinyDeltas,
    /// The host adds empty deltas to the reply.
    EmptyDeltas,
    /// The provider adds its keep-alive events.
    Pings,
    /// The provider adds events of a type that no client knows.
    UnknownEvents,
    /// The provider adds an event that has usage and nothing else.
    UsageOnly,
    /// The provider alternates the fragments of parallel calls.
    Interleave,
}

impl Variant {
    /// The variants that the standard for server-sent events allows in any stream.
    pub const SSE: [Self; 4] = [Self::Crlf, Self::Cr, Self::Comments, Self::Multiline];
    /// The variants for an API that promises nothing about the size of a delta.
    pub const DELTAS: [Self; 2] = [Self::TinyDeltas, Self::EmptyDeltas];
}
