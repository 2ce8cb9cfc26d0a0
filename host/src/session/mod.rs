//! A session: one test's private view of the server.
//!
//! The server hands each request to a [`Session`], which has its [`Responder`] answer it and delivers
//! the answer. The session holds all that a test leaves behind: its `journal`, its `attempts`, its misses
//! and its inline `replies`. It ends once, after its requests have, with one [`Verdict`].

mod attempts;
mod journal;
mod memory;
mod recent;
mod replies;
mod verdict;

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::delivery::{Answer, Recipient};
use crate::http::client::{Client, LeftEarly};
use crate::http::listener::{self, Request, Response};
use crate::model::Received;
pub use attempts::{Attempts, KeptRequest};
pub use journal::{CaseTurn, Decoding, Entry, Journal, Progress, is_miss};
use memory::Memory;
pub use replies::{InlineReply, Replies, Taken};
pub use verdict::{EARLY_CLIENT, Tally, Verdict};

/// How long the requests that are open at a session's end get to finish by themselves.
const FINISH_TIME: Duration = Duration::from_secs(3);

/// What answers a session's requests: the mock, a replay, the recorder or a test's cassette.
pub trait Responder: Send + Sync + 'static {
    /// Answers one request. Whatever it waits for without a limit must end when the session is closing.
    fn answer(
        self: Arc<Self>,
        session: Arc<Session>,
        request: Request,
        left_early: LeftEarly,
    ) -> BoxFuture<'static, Answer>;

    /// The failure that stands for all of a session's misses.
    fn describe_misses(&self, count: usize, first: &str) -> String {
        format!("missed calls: {count}; the first: {first}")
    }

    /// What else is wrong or doubtful, now that the session's requests have ended.
    fn judge<'a>(&'a self, _session: &'a Session) -> BoxFuture<'a, Result<Verdict>> {
        async { Ok(Verdict::default()) }.boxed()
    }

    /// Stores what it has recorded, now that the test is known to have passed, and says what it did.
    fn keep(&self) -> BoxFuture<'_, Result<Option<String>>> {
        async { Ok(None) }.boxed()
    }

    /// Whether it answers browsers' preflight requests itself, in place of the server.
    fn answers_preflights(&self) -> bool {
        false
    }
}

/// What a test has asked of its session.
#[derive(Clone, Default)]
pub struct Options {
    /// The scenario for requests that name none. It comes before any `when`.
    pub scenario: Option<String>,
    /// How many requests may miss without failing the verdict.
    pub allowed_misses: usize,
}

pub struct Session {
    first_responder: Arc<dyn Responder>,
    /// If the test has named a cassette, that answers in place of the first responder.
    cassette: OnceLock<Arc<dyn Responder>>,
    options: Mutex<Options>,
    pub journal: Journal,
    pub attempts: Attempts,
    pub replies: Replies,
    pub memory: Memory,
    /// The requests that nothing answered. A reset does not clear them.
    pub misses: Tally,
    /// The requests that the real API would refuse. A reset does not clear them.
    pub refusals: Tally,
    /// Cancelled by the first request over the limit of a case.
    pub flooded: CancellationToken,
    /// Cancelled when the requests that are still open must end.
    pub closing: CancellationToken,
    max_requests: usize,
    requests: AtomicUsize,
    /// The responder's work. The verdict waits for all of it.
    answering: TaskTracker,
    /// Responses that are going out to clients. The verdict waits for them only for a while.
    delivering: TaskTracker,
}

impl Session {
    pub fn new(responder: Arc<dyn Responder>) -> Arc<Self> {
        Self::with_limits(responder, Journal::for_latest_requests(), usize::MAX)
    }

    /// A session for a case of `parity run`, which is judged by its whole journal.
    pub fn for_case(responder: Arc<dyn Responder>, max_requests: usize) -> Arc<Self> {
        Self::with_limits(responder, Journal::for_case(), max_requests)
    }

    fn with_limits(
        responder: Arc<dyn Responder>,
        journal: Journal,
        max_requests: usize,
    ) -> Arc<Self> {
        Arc::new(Self {
            first_responder: responder,
            cassette: OnceLock::new(),
            options: Mutex::default(),
            journal,
            attempts: Attempts::default(),
            replies: Replies::default(),
            memory: Memory::new(),
            misses: Tally::default(),
            refusals: Tally::default(),
            flooded: CancellationToken::new(),
            closing: CancellationToken::new(),
            max_requests,
            requests: AtomicUsize::new(0),
            answering: TaskTracker::new(),
            delivering: TaskTracker::new(),
        })
    }

    pub fn responder(&self) -> &Arc<dyn Responder> {
        self.cassette.get().unwrap_or(&self.first_responder)
    }

    pub fn has_cassette(&self) -> bool {
        self.cassette.get().is_some()
    }

    /// Has a cassette answer all its requests.
    pub fn use_cassette(&self, cassette: Arc<dyn Responder>) -> Result<()> {
        ensure!(
            self.request_count() == 0,
            "the session has had requests already; name its cassette first"
        );
        ensure!(
            self.cassette.set(cassette).is_ok(),
            "the session has a cassette already"
        );
        Ok(())
    }

    pub fn options(&self) -> Options {
        self.options.lock().unwrap().clone()
    }

    pub fn change_options(&self, change: impl FnOnce(&mut Options)) {
        change(&mut self.options.lock().unwrap());
    }

    /// How many requests it has ever been sent.
    pub fn request_count(&self) -> usize {
        self.requests.load(Ordering::Relaxed)
    }

    /// Whether any request is being answered or delivered.
    pub fn is_busy(&self) -> bool {
        !self.answering.is_empty() || !self.delivering.is_empty()
    }

    /// Answers a request. It counts as in flight from this call on, even before the future is polled.
    pub fn handle(
        self: Arc<Self>,
        request: Request,
        client: Client,
    ) -> impl Future<Output = Response> + use<> {
        let answering = self.answering.token();
        async move {
            let left_early = LeftEarly::default();
            let answer = self.answer(request, left_early.clone()).await;
            let recipient = Recipient {
                client,
                left_early,
                closing: self.closing.clone(),
                in_flight: Some(self.delivering.token()),
            };
            drop(answering);
            answer.deliver(recipient).await
        }
    }

    async fn answer(self: &Arc<Self>, request: Request, left_early: LeftEarly) -> Answer {
        let earlier_requests = self.requests.fetch_add(1, Ordering::Relaxed);
        if earlier_requests >= self.max_requests {
            self.flooded.cancel();
            let message = "parity: this case has sent too many requests";
            return Answer::Whole(listener::error(400, message));
        }
        let responder = self.responder().clone();
        let answering = async { responder.answer(self.clone(), request, left_early).await };
        match AssertUnwindSafe(answering).catch_unwind().await {
            Ok(answer) => answer,
            Err(panic) => Answer::Whole(listener::error(400, &self.note_panic(&*panic))),
        }
    }

    /// Runs work that outlasts its request's answer, such as a socket. The verdict waits for it.
    pub fn spawn(self: &Arc<Self>, work: impl Future<Output = ()> + Send + 'static) {
        let session = self.clone();
        self.answering.spawn(async move {
            if let Err(panic) = AssertUnwindSafe(work).catch_unwind().await {
                session.note_panic(&*panic);
            }
        });
    }

    /// A request that broke its handler was not answered, and so is a miss. Returns the miss.
    fn note_panic(&self, panic: &(dyn Any + Send)) -> String {
        let cause = match panic.downcast_ref::<String>() {
            Some(text) => text.as_str(),
            None => panic.downcast_ref::<&str>().copied().unwrap_or("a panic"),
        };
        let miss = format!("parity: a bug in parity left the request unanswered: {cause}");
        self.note_miss(Received::default(), &miss);
        miss
    }

    /// Counts and journals a miss that no responder has, with as much as is known of its request.
    pub fn note_miss(&self, mut request: Received, cause: &str) {
        self.misses.add(cause);
        request.kind = Received::MISS.into();
        self.journal.push(Entry {
            received: request,
            error: Some(cause.to_owned()),
            ..Entry::default()
        });
    }

    /// Forgets the requests so far, but nothing that the verdict depends on.
    pub fn reset(&self) {
        self.journal.clear();
        self.attempts.clear();
        self.memory.clear();
    }

    /// Waits for the requests in flight, breaks off those that take too long, and judges.
    pub async fn end(&self) -> Result<Verdict> {
        self.answering.close();
        self.delivering.close();
        let finished = async {
            self.answering.wait().await;
            self.delivering.wait().await;
        };
        let _ = timeout(FINISH_TIME, finished).await;
        self.closing.cancel();
        self.answering.wait().await;

        let mut verdict = Verdict::default();
        if let Some(misses) = self.misses.read()
            && misses.count > self.options().allowed_misses
        {
            let failure = self
                .responder()
                .describe_misses(misses.count, &misses.first);
            verdict.failures.push(failure);
        }
        verdict.failures.extend(self.replies.unused());
        verdict.merge(self.responder().judge(self).await?);
        Ok(verdict)
    }

    /// Keeps what was recorded for a test that passed, unless the session's own verdict fails. Says what was kept.
    pub async fn keep(&self, verdict: &mut Verdict) -> Option<String> {
        if !verdict.is_ok() {
            return None;
        }
        self.responder().keep().await.unwrap_or_else(|error| {
            verdict.failures.push(format!("{error:#}"));
            None
        })
    }
}
