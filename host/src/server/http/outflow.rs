//! Knowing when a response has gone out, and breaking one off.

use std::io;

use bytes::Bytes;
use tokio::sync::oneshot;

/// On an error from the body, hyper closes the connection and discards what it has not yet written.
pub fn broken() -> io::Error {
    io::ErrorKind::ConnectionAborted.into()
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
