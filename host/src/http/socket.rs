//! Turns a request into a WebSocket.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use hyper::HeaderMap;
use hyper::header::{HeaderValue, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_PROTOCOL};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::listener::{Request, Response, full};

pub const MAX_MESSAGE_BYTES: usize = super::body::MAX_BYTES;
/// The protocol's own limit on the reason in a close.
pub const MAX_REASON_BYTES: usize = 123;
const CLOSE_TIME: Duration = Duration::from_secs(10);

pub type Socket = WebSocketStream<TokioIo<Upgraded>>;
/// Why a request is not a handshake.
pub type NotAnOffer = Box<Error>;

/// A valid handshake, not yet answered.
pub struct Offer {
    response: hyper::Response<()>,
    upgrade: OnUpgrade,
}

/// A socket that opens once the answer to its handshake has been sent.
pub struct Opening(OnUpgrade);

impl Offer {
    /// A request that is not a handshake is left as it was.
    pub fn take(request: &mut Request) -> Result<Self, NotAnOffer> {
        let mut response = create_response_with_body(request, || ())?;
        // A browser that has offered subprotocols hangs up unless one is picked.
        if let Some(protocol) = first_subprotocol(request) {
            response
                .headers_mut()
                .insert(SEC_WEBSOCKET_PROTOCOL, protocol);
        }
        Ok(Self {
            response,
            upgrade: hyper::upgrade::on(request),
        })
    }

    /// Why a message on an open socket is no handshake.
    pub fn none() -> NotAnOffer {
        Error::Protocol(ProtocolError::WrongHttpMethod).into()
    }

    /// Returns the response to send, and the socket that follows it.
    pub fn accept(self) -> (Response, Opening) {
        let response = self.response.map(|()| full(Bytes::new()));
        (response, Opening(self.upgrade))
    }

    /// Accepts as an upstream did: with its headers, and so with its choice of subprotocol.
    pub fn accept_as(self, mut upstream: HeaderMap) -> (Response, Opening) {
        let (mut response, opening) = self.accept();
        response.headers_mut().remove(SEC_WEBSOCKET_PROTOCOL);
        upstream.remove(SEC_WEBSOCKET_ACCEPT);
        response.headers_mut().extend(upstream);
        (response, opening)
    }
}

impl Opening {
    /// `None` if the client left during the handshake.
    pub async fn socket(self) -> Option<Socket> {
        let upgraded = TokioIo::new(self.0.await.ok()?);
        Some(WebSocketStream::from_raw_socket(upgraded, Role::Server, Some(config())).await)
    }
}

fn first_subprotocol(request: &Request) -> Option<HeaderValue> {
    let offered = request.headers().get(SEC_WEBSOCKET_PROTOCOL)?;
    let first = offered.to_str().ok()?.split(',').next()?;
    HeaderValue::from_str(first.trim()).ok()
}

/// The limits of every socket that parity opens or accepts.
pub fn config() -> WebSocketConfig {
    let limit = Some(MAX_MESSAGE_BYTES);
    WebSocketConfig::default()
        .read_buffer_size(16 << 10)
        .max_message_size(limit)
        .max_frame_size(limit)
}

/// Sends a close, with as much of the reason as fits, and waits for the other side to leave.
pub async fn close<S: AsyncRead + AsyncWrite + Unpin>(
    mut socket: WebSocketStream<S>,
    code: u16,
    reason: &str,
) {
    let frame = CloseFrame {
        code: code.into(),
        reason: reason[..reason.floor_char_boundary(MAX_REASON_BYTES)].into(),
    };
    let close = async {
        socket.send(Message::Close(Some(frame))).await.ok()?;
        while let Some(Ok(_)) = socket.next().await {}
        // To leave bytes unread would reset the connection, and the close could be lost.
        socket.get_mut().shutdown().await.ok()?;
        tokio::io::copy(socket.get_mut(), &mut tokio::io::sink())
            .await
            .ok()
    };
    let _ = timeout(CLOSE_TIME, close).await;
}
