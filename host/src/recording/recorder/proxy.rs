//! The recorder's responder: forwards each call as it comes, in both directions, and logs it on the side.

use std::io;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, stream};
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::log::{Log, Side, Upload};
use super::outlet::{Outlet, QUEUED_PIECES};
use super::relay;
use super::upstream::{Upstream, end_to_end};
use crate::delivery::Answer;
use crate::http::body::MAX_BYTES;
use crate::http::client::LeftEarly;
use crate::http::listener::{self, Request};
use crate::http::socket::Offer;
use crate::session::{Responder, Session};
use crate::text::warn;

/// Calls in the order in which they began. Each yields its log when it ends.
pub type Calls = mpsc::UnboundedReceiver<oneshot::Receiver<Log>>;

pub struct Proxy {
    upstream: Upstream,
    /// Absent once the recording has ended.
    calls: Mutex<Option<mpsc::UnboundedSender<oneshot::Receiver<Log>>>>,
}

impl Proxy {
    /// Nothing waits for whoever reads the calls, and nothing is kept if they are dropped.
    pub fn new(upstream: Upstream) -> (Arc<Self>, Calls) {
        let (sender, calls) = mpsc::unbounded_channel();
        let proxy = Self {
            upstream,
            calls: Mutex::new(Some(sender)),
        };
        (Arc::new(proxy), calls)
    }

    /// Tells whoever reads the calls that no more will come, and whether they make a whole recording.
    pub fn end(&self, is_whole: bool) {
        if !is_whole {
            // A call that never yields its log spoils the recording.
            drop(self.begin_call());
        }
        *self.calls.lock().unwrap() = None;
    }

    /// Takes the next place among the calls, and returns where to send its log.
    fn begin_call(&self) -> oneshot::Sender<Log> {
        let (sender, log) = oneshot::channel();
        if let Some(calls) = &*self.calls.lock().unwrap() {
            let _ = calls.send(log);
        }
        sender
    }

    /// Passes the request up and its response down at the same time, and returns the log of both.
    async fn forward(
        &self,
        mut request: Request,
        client: oneshot::Sender<Answer>,
        closing: &CancellationToken,
    ) -> Log {
        let offer = Offer::take(&mut request).ok();
        let (parts, body) = request.into_parts();
        let mut outgoing = self.upstream.request(&parts, offer.is_some());
        let mut log = Log::new(parts);

        let (pieces, mut passed) = mpsc::channel(QUEUED_PIECES);
        if !body.is_end_stream() {
            let passed = stream::poll_fn(move |context| passed.poll_recv(context));
            outgoing = outgoing.body(reqwest::Body::wrap_stream(passed));
        }
        let (uploaded, answered) = tokio::join!(
            closing.run_until_cancelled(upload(body, pieces)),
            closing.run_until_cancelled(answer(&mut log, outgoing, offer, client)),
        );

        log.upload = uploaded.unwrap_or(Upload::BrokenOff);
        if answered.is_none() {
            log.cut(Side::Client);
        }
        log
    }
}

impl Responder for Proxy {
    fn answer(
        self: Arc<Self>,
        session: Arc<Session>,
        request: Request,
        _left_early: LeftEarly,
    ) -> BoxFuture<'static, Answer> {
        let logged = self.begin_call();
        let (client, answer) = oneshot::channel();
        let closing = session.closing.clone();
        // The call goes on after its head has been answered, and must be logged even if its client leaves.
        session.spawn(async move {
            let log = self.forward(request, client, &closing).await;
            let _ = logged.send(log);
        });
        answer
            .map(|answer| answer.unwrap_or_else(|_| Answer::none()))
            .boxed()
    }
}

/// Reads to the end even if the upstream has answered early, because the whole request is what is matched.
async fn upload(mut body: Incoming, upstream: mpsc::Sender<io::Result<Bytes>>) -> Upload {
    let mut kept = Vec::new();
    let mut size = 0;
    while let Some(frame) = body.frame().await {
        let Ok(frame) = frame else {
            let aborted = io::ErrorKind::ConnectionAborted.into();
            let _ = upstream.send(Err(aborted)).await;
            return Upload::BrokenOff;
        };
        let Ok(piece) = frame.into_data() else {
            continue;
        };
        size += piece.len();
        if size <= MAX_BYTES {
            kept.extend_from_slice(&piece);
        }
        let _ = upstream.send(Ok(piece)).await;
    }
    if size <= MAX_BYTES {
        Upload::Whole(kept.into())
    } else {
        Upload::TooLarge
    }
}

/// Gives the client the upstream's answer. A client that is given nothing has its connection cut.
async fn answer(
    log: &mut Log,
    request: reqwest::RequestBuilder,
    offer: Option<Offer>,
    mut client: oneshot::Sender<Answer>,
) {
    let sent = tokio::select! {
        sent = request.send() => sent,
        () = client.closed() => return log.cut(Side::Client),
    };
    let response = match sent {
        Ok(response) => response,
        Err(error) => return fail(log, error, client),
    };
    match offer {
        Some(offer) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
            relay::run(log, offer, response, client).await;
        }
        _ => download(log, response, client).await,
    }
}

/// If the upstream was never reached, the client is told why. Its retries are recorded like any others.
fn fail(log: &mut Log, error: reqwest::Error, client: oneshot::Sender<Answer>) {
    log.unreachable = error.is_connect();
    log.cut(Side::Upstream);
    let cause = anyhow::Error::from(error.without_url());
    let message = format!("the upstream gave no answer: {cause:#}");
    warn(&message);
    if log.unreachable {
        let response = listener::error(502, &format!("parity: {message}"));
        let _ = client.send(Answer::Whole(response));
    }
}

async fn download(log: &mut Log, mut response: reqwest::Response, client: oneshot::Sender<Answer>) {
    let mut head = hyper::Response::new(());
    *head.status_mut() = response.status();
    *head.headers_mut() = end_to_end(response.headers());
    log.head(head.status().as_u16(), head.headers());
    let (outlet, forwarded) = Outlet::open(head);
    let _ = client.send(Answer::Forwarded(forwarded));

    // hyper lets go of a body as soon as it has its declared length, which is not the client leaving.
    let mut bytes_left = response.content_length();
    while bytes_left != Some(0) {
        let chunk = tokio::select! {
            biased;
            chunk = response.chunk() => chunk,
            () = outlet.abandoned() => return log.cut(Side::Client),
        };
        let chunk = match chunk {
            Ok(Some(chunk)) => chunk,
            Ok(None) => break,
            Err(_) => return log.cut(Side::Upstream),
        };
        log.chunk(&chunk);
        if let Some(bytes_left) = &mut bytes_left {
            *bytes_left = bytes_left.saturating_sub(chunk.len() as u64);
        }
        let is_client_there = outlet.send(chunk).await;
        if !is_client_there && bytes_left != Some(0) {
            return log.cut(Side::Client);
        }
    }
    outlet.end().await;
}
