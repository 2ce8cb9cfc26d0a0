//! The recorder's responder: forwards each call as it comes, in both directions, and logs it on the side.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, stream};
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use hyper::header::CONTENT_LENGTH;
use hyper::http::request::Parts;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::download::download;
use super::log::{Log, Side, Upload};
use super::outlet::QUEUED_PIECES;
use super::relay;
use super::upstreams::{Target, Upstreams};
use crate::delivery::Answer;
use crate::http::body::MAX_BYTES;
use crate::http::client::LeftEarly;
use crate::http::listener::{self, Request};
use crate::http::socket::Offer;
use crate::recording::traffic::{Arrived, content};
use crate::session::{Responder, Session};
use crate::text::warn;

/// Calls in the order in which they began. Each yields its log when it ends.
pub type Calls = mpsc::UnboundedReceiver<oneshot::Receiver<Log>>;

pub struct Proxy {
    upstreams: Upstreams,
    /// Absent once the recording has ended.
    calls: Mutex<Option<mpsc::UnboundedSender<oneshot::Receiver<Log>>>>,
    calls_begun: Arc<AtomicUsize>,
}

impl Proxy {
    /// Nothing waits for whoever reads the calls, and nothing is kept if they are dropped.
    pub fn new(upstreams: Upstreams) -> (Arc<Self>, Calls) {
        let (sender, calls) = mpsc::unbounded_channel();
        let proxy = Self {
            upstreams,
            calls: Mutex::new(Some(sender)),
            calls_begun: Arc::default(),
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

    /// Where a request would be forwarded to.
    pub async fn target(&self, request: &Parts) -> Result<Target> {
        self.upstreams.target(request).await
    }

    /// Forwards a request that has been read. It takes its place among the calls before this returns.
    pub fn forward(
        &self,
        session: &Arc<Session>,
        target: Target,
        request: Arrived,
    ) -> BoxFuture<'static, Answer> {
        let closing = session.closing.clone();
        self.start(session, |client| async move {
            Some(forward_whole(&target, request, client, &closing).await)
        })
    }

    /// Runs one call, which answers its client through the channel that it is given, and ends with its log.
    fn start<F>(
        &self,
        session: &Arc<Session>,
        call: impl FnOnce(oneshot::Sender<Answer>) -> F,
    ) -> BoxFuture<'static, Answer>
    where
        F: Future<Output = Option<Log>> + Send + 'static,
    {
        let logged = self.begin_call();
        let calls_begun = self.calls_begun.clone();
        let number = calls_begun.fetch_add(1, Ordering::SeqCst) + 1;
        let (client, answer) = oneshot::channel();
        let call = call(client);
        // The call goes on after its head has been answered, and must be logged even if its client leaves.
        session.spawn(async move {
            if let Some(mut log) = call.await {
                log.end(calls_begun.load(Ordering::SeqCst) - number);
                let _ = logged.send(log);
            }
        });
        answer
            .map(|answer| answer.unwrap_or_else(|_| Answer::none()))
            .boxed()
    }
}

impl Responder for Proxy {
    fn answer(
        self: Arc<Self>,
        session: Arc<Session>,
        request: Request,
        _left_early: LeftEarly,
    ) -> BoxFuture<'static, Answer> {
        let proxy = self.clone();
        let closing = session.closing.clone();
        self.start(&session, |client| async move {
            let (parts, body) = request.into_parts();
            let target = proxy.target(&parts).await.ok()?;
            if !may_hold_link(&target, &parts, &body) && !target.upstream.signs(&parts) {
                let request = Request::from_parts(parts, body);
                return Some(forward_as_it_comes(&target, request, client, &closing).await);
            }

            let broken_off = Log::new(parts.clone());
            Some(
                match Arrived::read(Request::from_parts(parts, body), &closing).await {
                    Ok(request) => forward_whole(&target, request, client, &closing).await,
                    Err(_) => broken_off,
                },
            )
        })
    }
}

/// Whether the body must be read whole, to turn back any link that the client was given.
fn may_hold_link(target: &Target, request: &Parts, body: &Incoming) -> bool {
    let length = body.size_hint().exact();
    target.upstream.has_linked()
        && content::media_type(&request.headers).contains("json")
        && length.is_some_and(|length| length <= MAX_BYTES as u64)
}

/// Passes the request up and its response down at the same time, and returns the log of both.
async fn forward_as_it_comes(
    target: &Target,
    mut request: Request,
    client: oneshot::Sender<Answer>,
    closing: &CancellationToken,
) -> Log {
    let offer = Offer::take(&mut request).ok();
    let (parts, body) = request.into_parts();
    let mut outgoing = target
        .upstream
        .request(&parts, &target.path, offer.is_some());
    let mut log = Log::new(parts);

    let (pieces, mut passed) = mpsc::channel(QUEUED_PIECES);
    if !body.is_end_stream() {
        let passed = stream::poll_fn(move |context| passed.poll_recv(context));
        outgoing = outgoing.body(reqwest::Body::wrap_stream(passed));
    }
    let (uploaded, answered) = tokio::join!(
        closing.run_until_cancelled(upload(body, pieces)),
        closing.run_until_cancelled(answer(&mut log, target, outgoing, offer, client)),
    );

    log.upload = uploaded.unwrap_or(Upload::BrokenOff);
    if answered.is_none() {
        log.cut(Side::Client);
    }
    log
}

/// The same for a request that has been read. The upstream gets its own links back.
async fn forward_whole(
    target: &Target,
    request: Arrived,
    client: oneshot::Sender<Answer>,
    closing: &CancellationToken,
) -> Log {
    let Arrived {
        mut parts,
        sent,
        offer,
    } = request;
    let links = target.links.as_ref();
    let turned = links.and_then(|links| links.towards_upstream().whole(&sent));
    let body = turned.map_or_else(|| sent.clone(), Bytes::from);
    if parts.headers.contains_key(CONTENT_LENGTH) {
        parts.headers.insert(CONTENT_LENGTH, body.len().into());
    }

    let outgoing = target
        .upstream
        .request(&parts, &target.path, offer.is_some());
    let mut log = Log::new(parts);
    log.upload = Upload::Whole(sent);
    let outgoing = match target.upstream.with_body(outgoing, body) {
        Ok(outgoing) => outgoing,
        Err(error) => {
            log.unreachable = true;
            fail(&mut log, error, client);
            return log;
        }
    };

    let answering = answer(&mut log, target, outgoing, offer, client);
    if closing.run_until_cancelled(answering).await.is_none() {
        log.cut(Side::Client);
    }
    log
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
    target: &Target,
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
        Err(error) => {
            log.unreachable = error.is_connect();
            return fail(log, error.without_url().into(), client);
        }
    };
    match offer {
        Some(offer) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
            relay::run(log, offer, response, client).await;
        }
        _ => download(log, target, response, client).await,
    }
}

/// If the upstream was never reached, the client is told why. Its retries are recorded like any others.
fn fail(log: &mut Log, cause: anyhow::Error, client: oneshot::Sender<Answer>) {
    log.cut(Side::Upstream);
    let message = format!("the upstream gave no answer: {cause:#}");
    warn(&message);
    if log.unreachable {
        let response = listener::error(502, &format!("parity: {message}"));
        let _ = client.send(Answer::Whole(response));
    }
}
