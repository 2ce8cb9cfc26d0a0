//! One call as it passed, before anything is parsed or redacted. It never leaves memory.

use bytes::Bytes;
use hyper::HeaderMap;
use hyper::http::request::Parts;
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::Message;

use crate::storage::pack::Direction;

/// Of one response once it is decompressed, or of both directions of one session.
pub const MAX_BYTES: usize = 128 << 20;
pub const MAX_EVENTS: usize = 1_000_000;

/// Something, and how many milliseconds into the call it happened.
pub type Timed<T> = (u64, T);

/// Who ended a connection early.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Client,
    Upstream,
}

pub enum Upload {
    /// As it was sent.
    Whole(Bytes),
    TooLarge,
    BrokenOff,
}

pub struct Log {
    pub request: Parts,
    pub upload: Upload,
    /// No connection to the upstream was made.
    pub unreachable: bool,
    pub head: Option<Timed<(u16, HeaderMap)>>,
    pub chunks: Vec<Timed<Bytes>>,
    pub messages: Vec<Timed<(Direction, Message)>>,
    pub cut: Option<Timed<Side>>,
    started: Instant,
    bytes: usize,
}

impl Log {
    pub fn new(request: Parts) -> Self {
        let (chunks, messages, started) = (Vec::new(), Vec::new(), Instant::now());
        Self {
            request,
            upload: Upload::BrokenOff,
            unreachable: false,
            head: None,
            chunks,
            messages,
            cut: None,
            started,
            bytes: 0,
        }
    }

    fn now(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    pub fn head(&mut self, status: u16, headers: &HeaderMap) {
        self.head = Some((self.now(), (status, headers.clone())));
    }

    pub fn chunk(&mut self, chunk: &[u8]) {
        if self.fits(chunk.len()) {
            // A copy: a slice would keep the connection's whole buffer alive.
            self.chunks
                .push((self.now(), Bytes::copy_from_slice(chunk)));
        }
    }

    pub fn message(&mut self, direction: Direction, message: &Message) {
        if self.fits(message.len()) {
            self.messages
                .push((self.now(), (direction, message.clone())));
        }
    }

    pub fn cut(&mut self, by: Side) {
        self.cut.get_or_insert((self.now(), by));
    }

    fn fits(&mut self, bytes: usize) -> bool {
        self.bytes = self.bytes.saturating_add(bytes);
        !self.overflowed()
    }

    pub fn overflowed(&self) -> bool {
        self.bytes > MAX_BYTES || self.messages.len() > MAX_EVENTS
    }
}
