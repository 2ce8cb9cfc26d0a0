//! Forwards each call as it comes, in both directions, and logs it on the side.

use std::io;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::stream;
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use tokio::sync::{mpsc, oneshot};

use super::log::{Log, Side, Upload};
use super::upstream::end_to_end;
use super::{Upstream, relay};
use crate::recording::traffic::{Busy, Outlet, broken_off};
use crate::server::http::body::MAX_BYTES;
use crate::server::http::listener::{self, Request, Response};
use crate::server::http::socket::Offer;
use crate::text::warn;

/// Calls in the order in which they began. Each yields its log when it ends.
pub type Calls = mpsc::UnboundedReceiver<oneshot::Receiver<Log>>;
pub(super) type Reply = oneshot::Sender<Response>;

pub struct Proxy {
    upstream: Upstream,
    calls: Mutex<Option<mpsc::UnboundedSender<oneshot::Receiver<Log>>>>,
    pub busy: Busy,
}

impl Proxy {
    /// Nothing waits for whoever reads the calls, and nothing is kept if they are dropped.
    pub fn new(upstream: Upstream) -> (Arc<Self>, Calls) {
        let (calls, receiver) = mpsc::unbounded_channel();
        (
            Arc::new(Self {
                upstream,
                calls: Some(calls).into(),
                busy: Busy::default(),
            }),
            receiver,
        )
    }

    /// Tells whoever reads the calls that no more will come. Unless they are `whole`, the last has no log.
    pub fn end(&self, whole: bool) {
        let calls = self.calls.lock().unwrap().take();
        let _ = calls
            .filter(|_| !whole)
            .map(|calls| calls.send(oneshot::channel().1));
    }

    pub async fn handle(self: Arc<Self>, mut request: Request) -> Response {
        let ((reply, response), (logged, log)) = (oneshot::channel(), oneshot::channel());
        let _ = self
            .calls
            .lock()
            .unwrap()
            .as_ref()
            .map(|calls| calls.send(log));
        let open = self.busy.enter();
        // A task of its own, since the call must be logged even if its client leaves.
        tokio::spawn(async move {
            let offer = Offer::take(&mut request).ok();
            let (parts, body) = request.into_parts();
            let (mut log, mut outgoing) = (
                Log::new(parts.clone()),
                self.upstream.request(&parts, offer.is_some()),
            );
            let (pieces, mut passed) = mpsc::channel(8);
            let body = (!body.is_end_stream()).then_some(body);
            if body.is_some() {
                outgoing = outgoing.body(reqwest::Body::wrap_stream(stream::poll_fn(move |cx| {
                    passed.poll_recv(cx)
                })));
            }
            let closing = &self.busy.closing;
            let (uploaded, answered) = tokio::join!(
                closing.run_until_cancelled(upload(body, pieces)),
                closing.run_until_cancelled(answer(&mut log, outgoing, offer, reply)),
            );
            log.upload = uploaded.unwrap_or(Upload::BrokenOff);
            if answered.is_none() {
                log.cut(Side::Client);
            }
            let _ = (logged.send(log), open);
        });
        response.await.unwrap_or_else(|_| broken_off())
    }
}

/// Reads to the end even if the upstream has answered early, because the whole request is what is matched.
async fn upload(body: Option<Incoming>, upstream: mpsc::Sender<io::Result<Bytes>>) -> Upload {
    let Some(mut body) = body else {
        return Upload::Whole(Bytes::new());
    };
    let mut kept = Some(Vec::new());
    while let Some(frame) = body.frame().await {
        let Ok(frame) = frame else {
            let _ = upstream
                .send(Err(io::ErrorKind::ConnectionAborted.into()))
                .await;
            return Upload::BrokenOff;
        };
        let Ok(piece) = frame.into_data() else {
            continue;
        };
        kept = kept.filter(|kept| kept.len() + piece.len() <= MAX_BYTES);
        kept.iter_mut()
            .for_each(|kept| kept.extend_from_slice(&piece));
        let _ = upstream.send(Ok(piece)).await;
    }
    kept.map_or(Upload::TooLarge, |kept| Upload::Whole(kept.into()))
}

async fn answer(
    log: &mut Log,
    request: reqwest::RequestBuilder,
    offer: Option<Offer>,
    mut reply: Reply,
) {
    let response = tokio::select! {
        response = request.send() => response,
        () = reply.closed() => return log.cut(Side::Client),
    };
    match (response, offer) {
        (Err(error), _) => fail(log, error, reply),
        (Ok(response), Some(offer)) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
            relay::run(log, offer, response, reply).await;
        }
        (Ok(response), _) => download(log, response, reply).await,
    }
}

/// The client is told why, and its retries are then recorded like any others.
fn fail(log: &mut Log, error: reqwest::Error, reply: Reply) {
    let reached = !error.is_connect();
    let message = format!(
        "the upstream gave no answer: {:#}",
        anyhow::Error::from(error.without_url())
    );
    warn(&message);
    log.unreachable = !reached;
    log.cut(Side::Upstream);
    let _ = reply.send(if reached {
        broken_off()
    } else {
        listener::error(502, &format!("parity: {message}"))
    });
}

async fn download(log: &mut Log, mut response: reqwest::Response, reply: Reply) {
    let mut head = hyper::Response::new(());
    (*head.status_mut(), *head.headers_mut()) = (response.status(), end_to_end(response.headers()));
    log.head(head.status().as_u16(), head.headers());
    let (outlet, answer) = Outlet::open(head);
    let _ = reply.send(answer);
    // The server lets go of a body as soon as it has its declared length, which is not the client leaving.
    let mut left = response.content_length();
    while left != Some(0) {
        let chunk = tokio::select! {
            biased;
            chunk = response.chunk() => chunk,
            () = outlet.abandoned() => return log.cut(Side::Client),
        };
        let Ok(chunk) = chunk else {
            return log.cut(Side::Upstream);
        };
        let Some(chunk) = chunk else { break };
        log.chunk(&chunk);
        left = left.map(|left| left.saturating_sub(chunk.len() as u64));
        if !outlet.send(chunk).await && left != Some(0) {
            return log.cut(Side::Client);
        }
    }
    outlet.end().await;
}
