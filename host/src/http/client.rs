//! The other end of a connection, and whether it has hung up.
//!
//! TCP does not tell a client that has left from one that has only closed its sending side and still
//! waits for the response. So a hang-up counts as leaving until the response turns out to have been
//! accepted: a client that has really gone answers it with a reset.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::task::{Context, Poll, ready};

use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};
use serde::{Serialize, Serializer};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// Whether a request's client left before its response was whole. All clones share the answer.
#[derive(Clone, Debug, Default)]
pub struct LeftEarly(Arc<Leaving>);

#[derive(Debug, Default)]
struct Leaving {
    has_left: AtomicBool,
    /// The request's connection, for as long as a part of its response is held back.
    waiting: Mutex<Weak<Connection>>,
}

impl LeftEarly {
    pub fn get(&self) -> bool {
        // A retry can arrive before the task of the connection that was given up has run again.
        let waiting = self.0.waiting.lock().unwrap().upgrade();
        waiting.is_some_and(|connection| connection.has_hung_up())
            || self.0.has_left.load(Ordering::Relaxed)
    }

    pub fn set(&self, has_left: bool) {
        self.0.has_left.store(has_left, Ordering::Relaxed);
    }

    /// From now on, any hang-up of this client counts as leaving, even one that nobody has noticed yet.
    pub fn watch(&self, client: &Client) {
        *self.0.waiting.lock().unwrap() = Arc::downgrade(&client.0);
    }

    /// The client has been given all that it will get, and may hang up.
    pub fn stop_watching(&self) {
        *self.0.waiting.lock().unwrap() = Weak::new();
    }
}

impl Serialize for LeftEarly {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.get().serialize(serializer)
    }
}

/// A connection. hyper reads and writes through one clone, while delivery watches through another.
#[derive(Clone)]
pub struct Client(Arc<Connection>);

struct Connection {
    socket: Mutex<TcpStream>,
    /// The request that was still being answered when the client hung up.
    unfinished: Mutex<Option<LeftEarly>>,
}

impl Connection {
    /// Asks the system, and not the runtime, which may not have heard yet.
    fn has_hung_up(&self) -> bool {
        let socket = self.socket.lock().unwrap();
        match recv(&*socket, &mut [0], RecvFlags::PEEK | RecvFlags::DONTWAIT) {
            Ok((bytes, _)) => bytes == 0,
            Err(error) => error == Errno::CONNRESET,
        }
    }
}

impl Client {
    pub fn new(socket: TcpStream) -> Self {
        Self(Arc::new(Connection {
            socket: Mutex::new(socket),
            unfinished: Mutex::new(None),
        }))
    }

    fn socket(&self) -> MutexGuard<'_, TcpStream> {
        self.0.socket.lock().unwrap()
    }

    /// Ready once the client has hung up, which it notes in `left_early`.
    ///
    /// A socket wakes only one reader, so this must be polled in the connection's own task.
    pub fn poll_hang_up(&self, context: &mut Context<'_>, left_early: &LeftEarly) -> Poll<()> {
        let mut next_byte = [0];
        let mut buffer = ReadBuf::new(&mut next_byte);
        let peeked = ready!(self.socket().poll_peek(context, &mut buffer));
        let has_sent_more = peeked.is_ok_and(|bytes| bytes > 0);
        if has_sent_more {
            return Poll::Pending;
        }
        left_early.set(true);
        *self.0.unfinished.lock().unwrap() = Some(left_early.clone());
        Poll::Ready(())
    }

    /// For a connection on which all was written: unless it was reset, the client had not left.
    pub(super) fn note_clean_end(&self) {
        let Some(left_early) = self.0.unfinished.lock().unwrap().take() else {
            return;
        };
        let was_reset = !matches!(self.socket().take_error(), Ok(None));
        left_early.set(was_reset);
    }

    /// Whether bytes have arrived that the server has not read yet.
    pub(super) fn has_unread_bytes(&self) -> bool {
        rustix::io::ioctl_fionread(&*self.socket()).is_ok_and(|bytes| bytes > 0)
    }
}

impl AsyncRead for Client {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.socket()).poll_read(context, buffer)
    }
}

impl AsyncWrite for Client {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.socket()).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.socket()).poll_write_vectored(context, slices)
    }

    /// Without this hyper would copy each body, and `outflow` could not tell when one was written.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.socket()).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.socket()).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_hang_up_counts_at_once_but_only_while_the_client_is_watched() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let other_end = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let client = Client::new(listener.accept().await.unwrap().0);
        let left_early = LeftEarly::default();

        left_early.watch(&client);
        assert!(!left_early.get());
        drop(other_end);
        assert!(left_early.get());
        left_early.stop_watching();
        assert!(!left_early.get());
    }
}
