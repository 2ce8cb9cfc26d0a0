//! Replay: a recording served in place of the API, and a verdict on how it was used.
//!
//! The `ledger` finds a request's cassette or says why there is none. `deliver` plays its events, over
//! `http` or as a WebSocket `socket`.

mod answer;
mod http;
mod ledger;
mod matching;
pub mod matrix;
mod overlay;
mod pace;
mod recording;
mod socket;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail};
use hyper::header::HeaderValue;

use crate::process::Egress;
use crate::recording::traffic::{Busy, Lens, Rules, View};
use crate::redact::Redactor;
use crate::server::http::body;
use crate::server::http::listener::{self, Request, Response};
use crate::server::http::socket::Offer;
use crate::text::{printable, warn};
use ledger::Ledger;
pub use ledger::Order;
use matching::Identified;
use overlay::Overlaid;
pub use overlay::Overlay;
use pace::Pace;
pub use recording::Recording;

/// How many misses are spelt out. A client that retries can make any number.
const SHOWN: usize = 10;

pub struct Settings {
    pub order: Order,
    pub overlay: Overlay,
    /// How many times faster than it was recorded. If absent, nothing waits.
    pub speed: Option<f64>,
    /// Volatile values that were not declared when recording. They are taken out of both sides.
    pub late: Rules,
}

pub struct Replay {
    recording: Recording,
    settings: Settings,
    pub lens: Lens,
    pub overlaid: Overlaid,
    ledger: Mutex<Ledger>,
    /// How many there were, and the first few.
    misses: Mutex<(usize, Vec<String>)>,
    pub egress: Arc<Egress>,
    pub busy: Busy,
}

/// One call that has found its cassette.
struct Call {
    replay: Arc<Replay>,
    entry: usize,
    view: View,
    pace: Pace,
}

impl Replay {
    pub fn new(recording: Recording, lens: Lens, settings: Settings) -> Arc<Self> {
        let ledger = Ledger::new(&recording.cassettes, &settings.late, settings.order).into();
        let (misses, egress, busy) = Default::default();
        let overlaid = Overlaid::new(settings.overlay);
        Arc::new(Self {
            recording,
            settings,
            lens,
            overlaid,
            ledger,
            misses,
            egress,
            busy,
        })
    }

    pub async fn handle(self: Arc<Self>, request: Request) -> Response {
        if let Some(host) = self.egress.proxied(&request) {
            return listener::error(
                403,
                &format!("parity: UnexpectedEgress: {host} cannot be reached during a replay"),
            );
        }
        // A task of its own, since a miss must count even if its client leaves.
        let open = self.busy.enter();
        let answer = tokio::spawn(async move {
            let answered = self
                .busy
                .closing
                .run_until_cancelled(self.clone().answer(request))
                .await;
            let answered = answered
                .unwrap_or_else(|| Err(anyhow::anyhow!("a call was still unanswered at the end")));
            let response = answered.unwrap_or_else(|miss| refusal(&self.miss(format!("{miss:#}"))));
            (response, open).0
        });
        let response = answer
            .await
            .unwrap_or_else(|_| refusal("the replay has ended"));
        if let Some(&silence) = response.extensions().get::<Duration>() {
            tokio::time::sleep(silence).await;
        }
        response
    }

    async fn answer(self: Arc<Self>, mut request: Request) -> Result<Response> {
        let pace = Pace::start(self.settings.speed);
        let offer = Offer::take(&mut request).ok();
        let (parts, body) = request.into_parts();
        let sent = match body::read_raw(&parts.headers, body).await {
            Ok(sent) => sent,
            Err(error) => bail!("{}", error.message),
        };
        let Identified { view, json, digest } = matching::identify(
            &parts,
            sent,
            &self.lens,
            &self.recording,
            &self.settings.late,
            &self.ledger,
        )
        .await?;
        let (taken, fails) = {
            let mut ledger = self.ledger.lock().unwrap();
            let fails = ledger.next(&digest).filter(|_| self.overlaid.fails_call());
            (fails.or_else(|| ledger.take(&digest)), fails.is_some())
        };
        match taken {
            Some(entry) => {
                Call {
                    replay: self,
                    entry,
                    view,
                    pace,
                }
                .deliver(offer, fails)
                .await
            }
            None => bail!(self.ledger.lock().unwrap().explain(
                &self.recording.cassettes,
                &json.parse()?,
                &digest
            )),
        }
    }

    fn redactor(&self) -> &Redactor {
        &self.recording.redactor
    }

    /// Takes text that has been redacted.
    fn miss(&self, cause: String) -> String {
        let (count, first) = &mut *self.misses.lock().unwrap();
        *count += 1;
        if first.len() < SHOWN {
            warn(&format!("replay miss: {cause}"));
            first.push(cause.clone());
        }
        cause
    }

    pub fn calls(&self) -> usize {
        self.recording.cassettes.len()
    }

    /// All that went wrong, once the server has ended. `allowed` are hosts that may be tried.
    pub async fn failures(&self, allowed: &[String]) -> Result<Vec<String>> {
        let (count, first) = self.misses.lock().unwrap().clone();
        let mut failures = Vec::from_iter(
            first
                .first()
                .map(|first| format!("missed calls: {count}; the first: {first}")),
        );
        let (overlay, cassettes) = (self.settings.overlay, &self.recording.cassettes);
        failures.extend(
            self.ledger
                .lock()
                .unwrap()
                .unused(cassettes)
                .filter(|_| !self.overlaid.ends_early()),
        );
        if overlay == Overlay::RedactedCapture {
            failures.extend(
                matrix::unredacted(
                    cassettes,
                    &self.recording.events,
                    &Redactor::load(&Default::default()).await?,
                )
                .await?,
            );
        }
        if let Some(attempts) = self
            .egress
            .unexpected(&[allowed, &self.lens.harmless_hosts()].concat())
        {
            // A name that is looked up can hold anything.
            let attempts = self
                .redactor()
                .mask(&self.lens.without_credentials(attempts).into())
                .await?;
            failures.push(format!(
                "UnexpectedEgress: {}",
                attempts.as_str().unwrap_or_default()
            ));
        }
        Ok(failures)
    }
}

impl Call {
    /// Every cassette reaches its client through here.
    async fn deliver(self, offer: Option<Offer>, fails: bool) -> Result<Response> {
        let (overlaid, events) = (
            &self.replay.overlaid,
            &self.replay.recording.events[self.entry],
        );
        let (events, silence) = if fails {
            (overlaid.failure(events), overlaid.silence())
        } else {
            (overlaid.delivery(events), None)
        };
        let mut response = http::respond(self, events, offer).await?;
        // The wait is the connection's, so that a client that gives up leaves no call unanswered.
        silence.map(|silence| response.extensions_mut().insert(silence));
        Ok(response)
    }
}

/// Never a 5xx or a 429, which agents retry for minutes.
fn refusal(cause: &str) -> Response {
    let mut response = listener::error(400, &printable(&format!("parity: replay miss: {cause}")));
    response
        .headers_mut()
        .insert("x-should-retry", HeaderValue::from_static("false"));
    response
}
