//! Answering a client: a body that is written piece by piece and can be cut, or a WebSocket.

use bytes::Bytes;
use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::HeaderMap;
use hyper::body::Frame;
use hyper::header::{SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_PROTOCOL};
use tokio::sync::{mpsc, oneshot};

use crate::server::http::listener::Response;
use crate::server::http::outflow::{broken, watched};
use crate::server::http::socket::{Offer, Socket};

/// Dropping it cuts the connection, once all that was sent has been written.
pub struct Outlet(mpsc::Sender<Option<Bytes>>);

impl Outlet {
    pub fn open(head: hyper::Response<()>) -> (Self, Response) {
        let (sender, pieces) = mpsc::channel::<Option<Bytes>>(8);
        let frames = stream::try_unfold(
            (pieces, None),
            |(mut pieces, written): (_, Option<oneshot::Receiver<()>>)| async {
                match pieces.recv().await {
                    Some(Some(bytes)) => {
                        let (bytes, written) = watched(bytes);
                        Ok(Some((Frame::data(bytes), (pieces, Some(written)))))
                    }
                    Some(None) => Ok(None),
                    None => {
                        match written {
                            Some(written) => _ = written.await,
                            // Lets the head out.
                            None => tokio::task::yield_now().await,
                        }
                        Err(broken())
                    }
                }
            },
        );
        (
            Self(sender),
            head.map(|()| StreamBody::new(frames).boxed_unsync()),
        )
    }

    /// Says whether the client is still there.
    pub async fn send(&self, bytes: Bytes) -> bool {
        bytes.is_empty() || self.0.send(Some(bytes)).await.is_ok()
    }

    pub async fn end(self) {
        let _ = self.0.send(None).await;
    }

    /// Waits for the client to leave.
    pub async fn abandoned(&self) {
        self.0.closed().await;
    }
}

/// Closes the connection with no answer at all.
pub fn broken_off() -> Response {
    Response::new(StreamBody::new(stream::iter([Err(broken())])).boxed_unsync())
}

/// Accepts a WebSocket with the upstream's headers. The socket comes once the response has been sent.
pub fn accept(offer: Offer, mut headers: HeaderMap) -> (Response, oneshot::Receiver<Socket>) {
    let (sender, socket) = oneshot::channel();
    let mut response = offer.accept(async |socket| _ = sender.send(socket));
    response.headers_mut().remove(SEC_WEBSOCKET_PROTOCOL);
    headers.remove(SEC_WEBSOCKET_ACCEPT);
    response.headers_mut().extend(headers);
    (response, socket)
}
