//! Plays a schedule to a client.

use std::io;

use bytes::Bytes;
use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use hyper::header::CONTENT_LENGTH;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::schedule::{Piece, joined};
use super::{Schedule, Trace};
use crate::model::Moment;
use crate::server::http::listener::{self, Response};
use crate::server::http::outflow::{broken, watched};

impl Schedule {
    /// Gives the response its body. `closing` breaks off whatever is still waiting.
    pub async fn play(mut self, head: Response, closing: CancellationToken) -> Response {
        let started = Instant::now();
        if self.whole {
            // Without a stream, an API sends nothing until it has generated everything.
            let wait = std::mem::take(&mut self.pieces[0].wait);
            if !wait.is_zero() {
                closing.run_until_cancelled(sleep(wait)).await;
            }
        }
        if self.cut.is_none() && !self.pieces.iter().any(Piece::is_delayed) {
            self.trace
                .iter()
                .for_each(|trace| trace.note(&self.pieces, started));
            return head.map(|_| listener::full(joined(&self.pieces)));
        }
        let (mut head, _) = head.into_parts();
        if self.whole {
            let length = self.withheld
                + self
                    .pieces
                    .iter()
                    .map(|piece| piece.bytes.len())
                    .sum::<usize>();
            head.headers.insert(CONTENT_LENGTH, length.into());
        }
        let player = Player {
            schedule: self,
            next: 0,
            started,
            due: Instant::now(),
            written: None,
        };
        let writes = stream::try_unfold((player, closing), |(mut player, closing)| async {
            let write = closing
                .run_until_cancelled(player.next_write())
                .await
                .unwrap_or_else(|| Err(broken()))?;
            Ok(write.map(|bytes| (Frame::data(bytes), (player, closing))))
        });
        Response::from_parts(head, StreamBody::new(writes).boxed_unsync())
    }
}

struct Player {
    schedule: Schedule,
    next: usize,
    started: Instant,
    due: Instant,
    /// Ends when the latest write has been handed to the socket.
    written: Option<oneshot::Receiver<()>>,
}

impl Player {
    async fn next_write(&mut self) -> io::Result<Option<Bytes>> {
        loop {
            if let Some(written) = self.written.take() {
                let _ = written.await;
            }
            let left = &self.schedule.pieces[self.next..];
            let Some(pieces) = left.chunk_by(|_, next| !next.is_delayed()).next() else {
                return self.end().await;
            };
            self.due += pieces[0].wait;
            if !pieces[0].pause.is_zero() {
                self.due = self.due.max(Instant::now() + pieces[0].pause);
            }
            if pieces[0].is_delayed() {
                sleep_until(self.due).await;
            }
            self.next += pieces.len();
            self.schedule
                .trace
                .iter()
                .for_each(|trace| trace.note(pieces, self.started));
            let bytes = joined(pieces);
            if !bytes.is_empty() {
                let (bytes, written) = watched(bytes.into());
                self.written = Some(written);
                return Ok(Some(bytes));
            }
        }
    }

    async fn end(&mut self) -> io::Result<Option<Bytes>> {
        let Some(silence) = self.schedule.cut else {
            return Ok(None);
        };
        sleep(silence).await;
        Err(broken())
    }
}

impl Trace {
    fn note(&self, pieces: &[Piece], started: Instant) {
        let (mut timeline, at_ms) = (
            self.timeline.lock().unwrap(),
            started.elapsed().as_millis() as u64,
        );
        for Piece { bytes, label, .. } in pieces {
            let unlisted = if timeline.len() == Moment::MAX {
                timeline.pop().map_or(0, |last| last.bytes)
            } else {
                0
            };
            timeline.push(Moment {
                at_ms,
                bytes: unlisted + bytes.len(),
                label: label.clone(),
            });
        }
    }
}
