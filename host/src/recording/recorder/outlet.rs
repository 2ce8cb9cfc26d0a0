//! A response's body that the recorder writes piece by piece, as its upstream sends it.

use std::io;

use bytes::Bytes;
use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::sync::{mpsc, oneshot};

use crate::http::listener::Response;
use crate::http::outflow::{broken, watched};

/// How many pieces may wait for a slow client before the upstream is read more slowly too.
pub const QUEUED_PIECES: usize = 8;

/// The writing end. Dropping it cuts the connection, once all that was sent has been written.
pub struct Outlet(mpsc::Sender<Sent>);

enum Sent {
    Piece(Bytes),
    End,
}

/// The end that hyper reads.
struct Drain {
    sent: mpsc::Receiver<Sent>,
    /// Ends when the latest piece has been handed to the socket.
    written: Option<oneshot::Receiver<()>>,
}

impl Outlet {
    /// Returns the outlet, and the response whose body it writes.
    pub fn open(head: hyper::Response<()>) -> (Self, Response) {
        let (sender, sent) = mpsc::channel(QUEUED_PIECES);
        let drain = Drain {
            sent,
            written: None,
        };
        let body = StreamBody::new(stream::try_unfold(drain, Drain::next_frame));
        (Self(sender), head.map(|()| body.boxed_unsync()))
    }

    /// Says whether the client is still there.
    pub async fn send(&self, bytes: Bytes) -> bool {
        bytes.is_empty() || self.0.send(Sent::Piece(bytes)).await.is_ok()
    }

    /// Ends the body cleanly.
    pub async fn end(self) {
        let _ = self.0.send(Sent::End).await;
    }

    /// Waits for the client to leave.
    pub async fn abandoned(&self) {
        self.0.closed().await;
    }
}

impl Drain {
    async fn next_frame(mut self) -> io::Result<Option<(Frame<Bytes>, Self)>> {
        match self.sent.recv().await {
            Some(Sent::Piece(bytes)) => {
                let (bytes, written) = watched(bytes);
                self.written = Some(written);
                Ok(Some((Frame::data(bytes), self)))
            }
            Some(Sent::End) => Ok(None),
            None => {
                self.let_the_rest_out().await;
                Err(broken())
            }
        }
    }

    async fn let_the_rest_out(self) {
        match self.written {
            Some(written) => {
                let _ = written.await;
            }
            // Only the head is waiting, and hyper writes it as soon as the body has nothing ready.
            None => tokio::task::yield_now().await,
        }
    }
}
