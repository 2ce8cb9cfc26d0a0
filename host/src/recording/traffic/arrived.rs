//! A request whose body has been read, so that it can be looked up before it is played or forwarded.

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use hyper::http::request::Parts;
use tokio_util::sync::CancellationToken;

use crate::http::body;
use crate::http::listener::Request;
use crate::http::socket::Offer;

pub struct Arrived {
    pub parts: Parts,
    /// The body as it was sent, which may be compressed.
    pub sent: Bytes,
    /// Present if the request is a WebSocket's handshake.
    pub offer: Option<Offer>,
}

impl Arrived {
    /// Gives up once the session is `closing`.
    pub async fn read(mut request: Request, closing: &CancellationToken) -> Result<Self> {
        let offer = Offer::take(&mut request).ok();
        let (parts, incoming) = request.into_parts();
        let reading = body::read_raw(&parts.headers, incoming);
        let read = closing.run_until_cancelled(reading).await;
        let sent = read
            .context("a call was still unanswered at the end")?
            .map_err(|error| anyhow!(error.message))?;
        Ok(Self { parts, sent, offer })
    }
}
