//! Knowing when a response has gone out, and breaking one off.

use std::io;

use bytes::Bytes;
use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use tokio::sync::oneshot;

use super::listener::Response;

/// On an error from the body, hyper closes the connection and discards what it has not yet written.
pub fn broken() -> io::Error {
    io::ErrorKind::ConnectionAborted.into()
}

/// Closes the connection with no answer at all.
pub fn broken_off() -> Response {
    let body = StreamBody::new(stream::iter([Err(broken())]));
    Response::new(body.boxed_unsync())
}

/// Bytes that tell when hyper lets go of them, which is once it has written them all.
pub fn watched(bytes: Bytes) -> (Bytes, oneshot::Receiver<()>) {
    let (_dropped, written) = oneshot::channel();
    (Bytes::from_owner(Watched { bytes, _dropped }), written)
}

struct Watched {
    bytes: Bytes,
    _dropped: oneshot::Sender<()>,
}

impl AsRef<[u8]> for Watched {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
