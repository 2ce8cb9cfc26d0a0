//! One call as it passed, before anything is parsed or redacted. It never leaves memory.
//!
//! The proxy fills a [`Log`] while it forwards the call, and the writer takes it once the call has
//! ended. Bytes lie end to end in one buffer, so that a million small pieces cost little more than
//! their bytes.

use bytes::Bytes;
use hyper::HeaderMap;
use hyper::http::request::Parts;
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::Message;

use crate::recording::traffic::event::{Event, Payload};
use crate::storage::pack::Direction;

/// The most bytes of one response once it is decompressed, or of both directions of one WebSocket.
pub const MAX_BYTES: usize = 128 << 20;
/// The most events of one call.
pub const MAX_EVENTS: usize = 1_000_000;

/// Who ended a connection early.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Client,
    Upstream,
}

/// What came of the request's body.
pub enum Upload {
    /// The body as it was sent.
    Whole(Bytes),
    TooLarge,
    BrokenOff,
}

/// All that is known of one call. Each time is in milliseconds since the call began.
pub struct Log {
    pub request: Parts,
    pub upload: Upload,
    /// No connection to the upstream was made.
    pub unreachable: bool,
    pub head: Option<Head>,
    /// The response's body as it was sent, which may be compressed.
    pub body: TimedBytes,
    pub cut: Option<Cut>,
    pub end: End,
    messages: Vec<LoggedMessage>,
    /// The contents of the messages.
    message_bytes: Vec<u8>,
    started: Instant,
    /// How many bytes have passed, including those over the limit, which are not kept.
    bytes_passed: usize,
}

/// The start of the response.
pub struct Head {
    pub at_ms: u64,
    pub status: u16,
    pub headers: HeaderMap,
}

/// The moment at which a call was over.
#[derive(Clone, Copy, Default)]
pub struct End {
    pub at_ms: u64,
    /// How many other calls had begun since this one did.
    pub later_calls: usize,
}

/// The early end of a connection.
#[derive(Clone, Copy)]
pub struct Cut {
    pub at_ms: u64,
    pub by: Side,
}

/// Bytes, and how many of them had arrived by when.
#[derive(Default)]
pub struct TimedBytes {
    pub bytes: Vec<u8>,
    arrivals: Vec<Arrival>,
}

/// By this time, the bytes up to `end` had arrived.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub at_ms: u64,
    pub end: usize,
}

struct LoggedMessage {
    at_ms: u64,
    direction: Direction,
    kind: MessageKind,
    /// Where its content ends in [`Log::message_bytes`].
    end: usize,
}

#[derive(Clone, Copy)]
enum MessageKind {
    Text,
    Binary,
    /// Its content is its reason.
    Close {
        code: Option<u16>,
    },
}

impl Log {
    /// Starts the call's clock.
    pub fn new(request: Parts) -> Self {
        Self {
            request,
            upload: Upload::BrokenOff,
            unreachable: false,
            head: None,
            body: TimedBytes::default(),
            cut: None,
            end: End::default(),
            messages: Vec::new(),
            message_bytes: Vec::new(),
            started: Instant::now(),
            bytes_passed: 0,
        }
    }

    fn now_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    /// Notes the response's status and headers.
    pub fn head(&mut self, status: u16, headers: &HeaderMap) {
        self.head = Some(Head {
            at_ms: self.now_ms(),
            status,
            headers: headers.clone(),
        });
    }

    /// Notes the next bytes of the response's body.
    pub fn chunk(&mut self, chunk: &[u8]) {
        self.bytes_passed = self.bytes_passed.saturating_add(chunk.len());
        if !self.overflowed() {
            self.body.push(self.now_ms(), chunk);
        }
    }

    /// Puts other headers and another body in place of those that were noted.
    pub fn replace_response(&mut self, headers: &HeaderMap, body: &[u8]) {
        if let Some(head) = &mut self.head {
            head.headers = headers.clone();
        }
        self.body = TimedBytes::default();
        self.bytes_passed = 0;
        self.chunk(body);
    }

    /// Notes a WebSocket message, unless it is a ping or a pong.
    pub fn message(&mut self, direction: Direction, message: &Message) {
        self.bytes_passed = self.bytes_passed.saturating_add(message.len());
        if self.overflowed() {
            return;
        }

        let kind = match message {
            Message::Text(_) => MessageKind::Text,
            Message::Binary(_) => MessageKind::Binary,
            Message::Close(frame) => MessageKind::Close {
                code: frame.as_ref().map(|frame| frame.code.into()),
            },
            Message::Ping(_) | Message::Pong(_) | Message::Frame(_) => return,
        };
        let content = message.clone().into_data();
        self.message_bytes.extend_from_slice(&content);
        self.messages.push(LoggedMessage {
            at_ms: self.now_ms(),
            direction,
            kind,
            end: self.message_bytes.len(),
        });
    }

    /// Notes that the connection ended early. Only the first cut counts.
    pub fn cut(&mut self, by: Side) {
        if self.cut.is_none() {
            let at_ms = self.now_ms();
            self.cut = Some(Cut { at_ms, by });
        }
    }

    /// Notes that the call is over.
    pub fn end(&mut self, later_calls: usize) {
        let at_ms = self.now_ms();
        self.end = End { at_ms, later_calls };
    }

    /// Whether the call has gone over a limit, so that part of it is missing here.
    pub fn overflowed(&self) -> bool {
        self.bytes_passed > MAX_BYTES || self.messages.len() > MAX_EVENTS
    }

    /// The WebSocket's messages, in the one order in which they passed.
    pub fn messages(&self) -> impl Iterator<Item = Event> + Send {
        let mut start = 0;
        self.messages.iter().map(move |message| {
            let content = &self.message_bytes[start..message.end];
            start = message.end;
            Event {
                direction: message.direction,
                at_ms: message.at_ms,
                payload: message.kind.payload(content),
            }
        })
    }
}

impl MessageKind {
    fn payload(self, content: &[u8]) -> Payload {
        match self {
            Self::Text => Payload::text_message(content),
            Self::Binary => Payload::binary_message(content),
            Self::Close { code } => Payload::Close {
                code,
                reason: String::from_utf8_lossy(content).into_owned(),
            },
        }
    }
}

impl TimedBytes {
    /// Adds bytes that arrived at this time.
    pub fn push(&mut self, at_ms: u64, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        let end = self.bytes.len();
        match self.arrivals.last_mut() {
            Some(last) if last.at_ms == at_ms => last.end = end,
            _ => self.arrivals.push(Arrival { at_ms, end }),
        }
    }

    /// The first arrival by which there were `length` bytes, if there ever were.
    pub fn arrival_of(&self, length: usize) -> Option<Arrival> {
        let index = self
            .arrivals
            .partition_point(|arrival| arrival.end < length);
        self.arrivals.get(index).copied()
    }
}

/// Why a call that is over a limit cannot be recorded.
pub fn too_much() -> String {
    let mebibytes = MAX_BYTES >> 20;
    format!("it has over {mebibytes} MiB or over {MAX_EVENTS} events")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_has_the_time_of_the_chunk_that_brought_it() {
        let mut body = TimedBytes::default();
        body.push(5, b"a");
        body.push(5, b"b");
        body.push(9, b"cd");

        let times = [1, 2, 3, 4, 5].map(|length| body.arrival_of(length).map(|found| found.at_ms));
        assert_eq!(times, [Some(5), Some(5), Some(9), Some(9), None]);
    }
}
