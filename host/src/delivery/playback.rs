//! Writes a body to its client over time, and notices if the client leaves before the end.

use std::future::poll_fn;
use std::io;
use std::iter::Peekable;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::trace::Trace;
use crate::http::client::{Client, LeftEarly};
use crate::http::listener::{self, Response};
use crate::http::outflow::{broken, broken_off, watched};

/// A part of a body, and how long it is held back.
#[derive(Default)]
pub struct Piece {
    pub bytes: Bytes,
    /// Counts from when the piece before was due, so that late timers do not add up.
    pub wait: Duration,
    /// Counts from when the piece before was written, so that the client has time to read that one.
    pub pause: Duration,
    /// The name of the piece's event or fault, for a trace.
    pub label: String,
}

impl Piece {
    pub fn is_delayed(&self) -> bool {
        !self.wait.is_zero() || !self.pause.is_zero()
    }

    /// When it is due, given when the piece before was, and that that one has just been written.
    pub(super) fn due_after(&self, previous: Instant) -> Instant {
        let due = previous + self.wait;
        if self.pause.is_zero() {
            return due;
        }
        due.max(Instant::now() + self.pause)
    }
}

/// A response that is ready to be played.
pub struct Playback {
    /// How long the client hears nothing at all.
    pub silence: Duration,
    pub head: hyper::Response<()>,
    pub body: Body,
    pub trace: Option<Arc<Trace>>,
}

pub enum Body {
    /// The pieces go out with the head, and their length is announced.
    AtOnce(Vec<Piece>),
    /// The body goes out in separate writes.
    Writes {
        /// Each is the pieces of one write, of which only the first may be delayed.
        writes: Box<dyn Iterator<Item = Vec<Piece>> + Send>,
        /// If present, the connection breaks this long after the last write.
        cut: Option<Duration>,
    },
    /// The same, but after its last write the body stays open, and ends cleanly once `until` is cancelled.
    HeldOpen {
        writes: Box<dyn Iterator<Item = Vec<Piece>> + Send>,
        until: CancellationToken,
    },
    /// The connection breaks before the head.
    Never,
}

/// Who gets a response, and what is told how it goes.
pub struct Recipient {
    pub client: Client,
    pub left_early: LeftEarly,
    /// Breaks off whatever is still waiting.
    pub closing: CancellationToken,
    /// Keeps the session waiting for this response, for as long as its client is there.
    pub in_flight: Option<TaskTrackerToken>,
}

impl Recipient {
    /// Looks once, without waiting, at whether the client has hung up.
    pub(super) async fn note_if_gone(&mut self) {
        poll_fn(|context| {
            self.poll_gone(context);
            Poll::Ready(())
        })
        .await;
    }

    fn poll_gone(&mut self, context: &mut std::task::Context<'_>) {
        let is_awaited = self.in_flight.is_some();
        if is_awaited
            && self
                .client
                .poll_hang_up(context, &self.left_early)
                .is_ready()
        {
            self.in_flight = None;
        }
    }

    /// Waits while watching the client. An error means that the session is closing.
    ///
    /// A hang-up does not end the wait, since the client may still be reading.
    async fn wait_for(&mut self, event: impl Future) -> io::Result<()> {
        let closing = self.closing.clone();
        let mut event = pin!(closing.run_until_cancelled(event));
        let watched_event = poll_fn(|context| {
            self.poll_gone(context);
            event.as_mut().poll(context)
        });
        match watched_event.await {
            Some(_) => Ok(()),
            None => Err(broken()),
        }
    }
}

impl Playback {
    pub(super) async fn play(self, mut recipient: Recipient) -> Response {
        let stopwatch = Stopwatch::start(self.trace);
        recipient.note_if_gone().await;
        if !self.silence.is_zero() {
            // A session that is closing has the head sent at once.
            let _ = recipient.wait_for(sleep(self.silence)).await;
        }
        let (writes, cut, open_until) = match self.body {
            Body::Never => return broken_off(),
            Body::AtOnce(pieces) => {
                stopwatch.note(&pieces);
                return self.head.map(|()| listener::full(joined(&pieces)));
            }
            Body::Writes { writes, cut } => (writes, cut, None),
            Body::HeldOpen { writes, until } => (writes, None, Some(until)),
        };

        let mut writes = writes.peekable();
        let is_done = writes.peek().is_none() && cut.is_none();
        if !is_done {
            recipient.left_early.watch(&recipient.client);
        }
        let player = Player {
            is_done,
            writes,
            cut,
            open_until,
            recipient,
            stopwatch,
            due: Instant::now(),
            written: None,
        };
        let frames = stream::try_unfold(player, Player::next_frame);
        self.head.map(|()| StreamBody::new(frames).boxed_unsync())
    }
}

/// Notes in a trace, if there is one, when each piece went out.
pub(super) struct Stopwatch {
    started: Instant,
    trace: Option<Arc<Trace>>,
}

impl Stopwatch {
    pub(super) fn start(trace: Option<Arc<Trace>>) -> Self {
        Self {
            started: Instant::now(),
            trace,
        }
    }

    pub(super) fn note(&self, pieces: &[Piece]) {
        let Some(trace) = &self.trace else {
            return;
        };
        let elapsed = self.started.elapsed();
        for piece in pieces {
            trace.note(elapsed, piece.bytes.len(), &piece.label);
        }
    }
}

/// The state of a body between two writes.
struct Player {
    writes: Peekable<Box<dyn Iterator<Item = Vec<Piece>> + Send>>,
    cut: Option<Duration>,
    open_until: Option<CancellationToken>,
    recipient: Recipient,
    stopwatch: Stopwatch,
    /// When the latest write was due.
    due: Instant,
    /// Ends when the latest write has been handed to the socket.
    written: Option<oneshot::Receiver<()>>,
    /// Whether the client has been given all that the server will give it.
    is_done: bool,
}

impl Player {
    async fn next_frame(mut self) -> io::Result<Option<(Frame<Bytes>, Self)>> {
        match self.next_write().await {
            Ok(Some(bytes)) => Ok(Some((Frame::data(bytes), self))),
            Ok(None) => Ok(None),
            Err(cut) => {
                self.finish();
                Err(cut)
            }
        }
    }

    async fn next_write(&mut self) -> io::Result<Option<Bytes>> {
        while let Some(pieces) = self.writes.next() {
            self.wait_until_due(&pieces[0]).await?;
            self.stopwatch.note(&pieces);
            if self.writes.peek().is_none() && self.cut.is_none() {
                self.finish();
            }

            let bytes = joined(&pieces);
            if !bytes.is_empty() {
                let (bytes, written) = watched(bytes);
                self.written = Some(written);
                return Ok(Some(bytes));
            }
        }
        if let Some(until) = self.open_until.take() {
            self.recipient.wait_for(until.cancelled()).await?;
        }
        let Some(silence) = self.cut else {
            return Ok(None);
        };
        self.wait_until_written().await?;
        self.recipient.wait_for(sleep(silence)).await?;
        Err(broken())
    }

    fn finish(&mut self) {
        self.is_done = true;
        self.recipient.left_early.stop_watching();
    }

    async fn wait_until_written(&mut self) -> io::Result<()> {
        match self.written.take() {
            Some(written) => self.recipient.wait_for(written).await,
            None => Ok(()),
        }
    }

    /// A piece with no delay is still an HTTP chunk of its own, but may share a system call with the one before.
    async fn wait_until_due(&mut self, piece: &Piece) -> io::Result<()> {
        if !piece.is_delayed() {
            return Ok(());
        }
        self.wait_until_written().await?;
        self.due = piece.due_after(self.due);
        self.recipient.wait_for(sleep_until(self.due)).await
    }
}

impl Drop for Player {
    /// hyper lets go of a body before its end only if it cannot write to the client.
    fn drop(&mut self) {
        if !self.is_done && !self.recipient.closing.is_cancelled() {
            self.recipient.left_early.set(true);
        }
        self.recipient.left_early.stop_watching();
    }
}

/// The bytes of the pieces, end to end.
pub(super) fn joined(pieces: &[Piece]) -> Bytes {
    if let [only] = pieces {
        return only.bytes.clone();
    }
    let slices: Vec<&[u8]> = pieces.iter().map(|piece| &piece.bytes[..]).collect();
    slices.concat().into()
}
