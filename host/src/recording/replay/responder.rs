//! Finds each request's cassette and answers from it. At the end, says what was wrong with the replay.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::header::HeaderValue;

use super::answer::{self, Head, RecordedAnswer};
use super::draft::{self, Api};
use super::ledger::{self, Ledger, Order};
use super::matching::{self, Identified};
use super::overlay::{Overlaid, Overlay};
use super::pace::Pace;
use super::recording::Recording;
use super::socket::SocketPlayer;
use super::strikes::Strikes;
use super::{matrix, timing};
use crate::canonical::Json;
use crate::delivery::fault::only_delays;
use crate::delivery::{Answer, Conditions, Plan};
use crate::http::body;
use crate::http::client::LeftEarly;
use crate::http::listener::{self, Request};
use crate::http::socket::{Offer, Opening};
use crate::process::Egress;
use crate::recording::traffic::{Events, Normaliser, Rules, View};
use crate::redact::Redactor;
use crate::session::{Responder, Session, Verdict};
use crate::text::{printable, warn};

/// How many misses are spelt out as they happen. A client that retries can make any number.
const SHOWN_MISSES: usize = 10;

pub struct Settings {
    pub order: Order,
    pub overlay: Overlay,
    /// How many times faster than it was recorded. If absent, nothing waits.
    pub speed: Option<f64>,
    /// Volatile values that were not declared when recording. They are taken out of both sides.
    pub late: Rules,
    pub conditions: Conditions,
    /// The hosts that the program may try in vain.
    pub harmless_hosts: Vec<String>,
}

pub struct Replay {
    recording: Recording,
    settings: Settings,
    normaliser: Normaliser,
    overlaid: Overlaid,
    ledger: Mutex<Ledger>,
    strikes: Mutex<Strikes>,
    has_preflights: bool,
    /// The program's attempts to reach anything else.
    pub egress: Arc<Egress>,
}

/// A request's claim on a cassette.
struct Claim<'a> {
    /// The cassette's place in the recording.
    entry: usize,
    treatment: Treatment<'a>,
}

enum Treatment<'a> {
    /// The cassette is played, with whatever the overlay does to every call.
    AsRecorded,
    /// The overlay fails the call, and the cassette is left for a retry.
    Failed,
    /// The user's faults, pacing and variants apply.
    Planned(Box<Plan<'a>>, &'a Api),
}

/// A recorded WebSocket, and the client's that is about to open.
struct SocketCall {
    entry: usize,
    events: Events,
    view: View,
    pace: Pace,
    opening: Opening,
}

impl Replay {
    pub fn new(recording: Recording, normaliser: Normaliser, settings: Settings) -> Arc<Self> {
        let ledger = Ledger::new(&recording.cassettes, &settings.late, settings.order);
        let has_preflights = recording.cassettes.iter().any(|cassette| {
            let method = cassette.request().and_then(|request| request.get("method"));
            method.and_then(Json::as_str) == Some("OPTIONS")
        });
        Arc::new(Self {
            recording,
            overlaid: Overlaid::new(settings.overlay),
            settings,
            normaliser,
            ledger: Mutex::new(ledger),
            strikes: Mutex::default(),
            has_preflights,
            egress: Arc::default(),
        })
    }

    /// How many calls the recording has.
    pub fn calls(&self) -> usize {
        self.recording.cassettes.len()
    }

    /// Says what was asked for and changed nothing, so that the replay has not shown what it was meant to.
    pub fn idle_request(&self) -> Option<String> {
        if self.overlaid.was_idle() {
            let name = self.settings.overlay.name();
            return Some(format!(
                "the overlay {name} changed nothing: the recording has no such stream"
            ));
        }
        let conditions = &self.settings.conditions;
        let strikes = self.strikes.lock().unwrap();
        let mut faults = conditions.faults.iter();
        if let Some(fault) = faults.find(|fault| !strikes.have_struck(fault)) {
            return Some(format!(
                "the fault `{}` never struck: no call that it applies to made such an attempt",
                fault.kind.name()
            ));
        }
        let variants = &conditions.variants;
        (!variants.is_empty() && !strikes.has_varied).then(|| {
            format!("the variant {variants} changed nothing: it is legal for no recorded response")
        })
    }

    /// An error is a miss, and its text has been redacted.
    async fn try_answer(
        self: &Arc<Self>,
        session: &Arc<Session>,
        mut request: Request,
        left_early: &LeftEarly,
    ) -> Result<Answer> {
        let pace = Pace::start(self.settings.speed);
        let offer = Offer::take(&mut request).ok();
        let (parts, incoming) = request.into_parts();
        let reading = body::read_raw(&parts.headers, incoming);
        let read = session.closing.run_until_cancelled(reading).await;
        let sent = read
            .context("a call was still unanswered at the end")?
            .map_err(|error| anyhow!(error.message))?;

        let mut api = None;
        if !self.settings.conditions.is_empty() {
            api = Some(Api::of(&self.normaliser.catalog, &parts, sent.clone()).await?);
        }
        let identified = matching::identify(
            &parts,
            sent,
            &self.normaliser,
            &self.recording,
            &self.settings.late,
            &self.ledger,
        )
        .await?;
        let claim = self.claim(session, &identified, api.as_ref(), left_early)?;
        self.play(session, claim, identified.view, offer, pace)
            .await
    }

    /// Finds the request's cassette. It counts as played unless the client will have to ask again.
    fn claim<'a>(
        &'a self,
        session: &Session,
        request: &Identified,
        api: Option<&'a Api>,
        left_early: &LeftEarly,
    ) -> Result<Claim<'a>> {
        let digest = &request.digest;
        let mut ledger = self.ledger.lock().unwrap();
        let mut strikes = self.strikes.lock().unwrap();
        let played_before = strikes.take_abandoned(digest);
        let Some(entry) = played_before.or_else(|| ledger.next(digest)) else {
            bail!(ledger.explain(&self.recording.cassettes, &request.json.parse()?, digest));
        };

        let mut is_played = true;
        let treatment = if self.overlaid.fails_call() {
            is_played = false;
            Treatment::Failed
        } else if let Some(api) = api.filter(|api| self.takes_conditions(entry, api, request)) {
            let attempt = session.attempts.count(&entry.to_string());
            let plan = self.settings.conditions.plan(entry, attempt);
            if let Some(fault) = plan.fault() {
                strikes.note(fault, digest, entry, left_early);
                is_played = only_delays(fault);
            }
            Treatment::Planned(Box::new(plan), api)
        } else {
            Treatment::AsRecorded
        };
        if is_played && played_before.is_none() {
            ledger.take(digest);
        }
        Ok(Claim { entry, treatment })
    }

    /// Conditions apply to a model's answers over HTTP, but not to recorded errors or to sockets.
    fn takes_conditions(&self, entry: usize, api: &Api, request: &Identified) -> bool {
        let recorded = answer::read(&self.recording.events[entry], &request.view.paths);
        let is_success =
            matches!(recorded, Ok(RecordedAnswer::Http { head, .. }) if head.status.is_success());
        is_success && !api.is_spared
    }

    /// Every cassette reaches its client through here.
    async fn play(
        self: &Arc<Self>,
        session: &Arc<Session>,
        claim: Claim<'_>,
        view: View,
        offer: Option<Offer>,
        pace: Pace,
    ) -> Result<Answer> {
        let recorded = &self.recording.events[claim.entry];
        let events = match claim.treatment {
            Treatment::Failed => self.overlaid.failure(recorded),
            Treatment::AsRecorded | Treatment::Planned(..) => self.overlaid.delivery(recorded),
        };
        let (head, body) = match answer::read(&events, &view.paths)? {
            RecordedAnswer::Http { head, body } => (head, body),
            RecordedAnswer::Unanswered { at_ms } => {
                return Ok(Answer::Timed(timing::unanswered(at_ms, pace).into()));
            }
            RecordedAnswer::Socket { head } => {
                let Head { at_ms, headers, .. } = head;
                session.closing.run_until_cancelled(pace.until(at_ms)).await;
                let offer = offer.context(
                    "the recorded call is a WebSocket, and this request is not a valid handshake",
                )?;
                let (response, opening) = offer.accept_as(headers);
                let call = SocketCall {
                    entry: claim.entry,
                    events,
                    view,
                    pace,
                    opening,
                };
                session.spawn(self.clone().play_socket(session.clone(), call));
                return Ok(Answer::Socket(response));
            }
        };

        match claim.treatment {
            Treatment::AsRecorded => {
                Ok(Answer::Timed(timing::as_recorded(head, body, pace).into()))
            }
            Treatment::Failed => {
                let mut playback = timing::as_recorded(head, body, pace);
                playback.silence += self.overlaid.silence().unwrap_or_default();
                Ok(Answer::Timed(playback.into()))
            }
            Treatment::Planned(plan, api) => {
                let draft = draft::draft(head, body, api, &view.declared, &plan, pace).await?;
                let (answer, effects) = plan.apply(draft, &api.wording()).await?;
                let mut strikes = self.strikes.lock().unwrap();
                strikes.has_varied |= !effects.variants.is_empty();
                Ok(answer)
            }
        }
    }

    async fn play_socket(self: Arc<Self>, session: Arc<Session>, call: SocketCall) {
        let name = ledger::name(&self.recording.cassettes, call.entry);
        let opened = session.closing.run_until_cancelled(call.opening.socket());
        let Some(mut socket) = opened.await.flatten() else {
            let cause = format!("{name}: the client left during the handshake");
            return note_miss(&session, &cause);
        };
        let player = SocketPlayer {
            view: &call.view,
            redactor: &self.recording.redactor,
            late: &self.settings.late,
            pace: call.pace,
            closing: &session.closing,
        };
        if let Err(cause) = player.play(&mut socket, &call.events).await
            && !self.overlaid.ends_early()
        {
            let cause = format!("{cause:#}");
            note_miss(&session, &format!("{name}: {cause}"));
            player.refuse(socket, &cause).await;
        }
    }

    /// All that went wrong besides misses.
    async fn failures(&self) -> Result<Vec<String>> {
        let cassettes = &self.recording.cassettes;
        let mut failures = Vec::new();
        let had_reason_to_stop =
            self.overlaid.ends_early() || self.strikes.lock().unwrap().excuse_the_rest();
        if !had_reason_to_stop {
            failures.extend(self.ledger.lock().unwrap().unused(cassettes));
        }
        if self.settings.overlay == Overlay::RedactedCapture {
            let strict = Redactor::load(&Default::default()).await?;
            failures.extend(matrix::unredacted(cassettes, &self.recording.events, &strict).await?);
        }
        failures.extend(self.unexpected_egress().await?);
        Ok(failures)
    }

    async fn unexpected_egress(&self) -> Result<Option<String>> {
        let mut harmless_hosts = self.settings.harmless_hosts.clone();
        harmless_hosts.extend(self.normaliser.harmless_hosts());
        let Some(attempts) = self.egress.unexpected(&harmless_hosts) else {
            return Ok(None);
        };
        // A name that is looked up can hold anything.
        let attempts = self.normaliser.without_credentials(attempts);
        let masked = self.recording.redactor.mask(&attempts.into()).await?;
        let masked = masked.as_str().unwrap_or_default();
        Ok(Some(format!("UnexpectedEgress: {masked}")))
    }
}

impl Responder for Replay {
    fn answer(
        self: Arc<Self>,
        session: Arc<Session>,
        request: Request,
        left_early: LeftEarly,
    ) -> BoxFuture<'static, Answer> {
        Box::pin(async move {
            match self.try_answer(&session, request, &left_early).await {
                Ok(answer) => answer,
                Err(miss) => {
                    let cause = format!("{miss:#}");
                    note_miss(&session, &cause);
                    refusal(&cause)
                }
            }
        })
    }

    fn judge<'a>(&'a self, _session: &'a Session) -> BoxFuture<'a, Result<Verdict>> {
        let verdict = async {
            Ok(Verdict {
                failures: self.failures().await?,
                warnings: Vec::new(),
            })
        };
        verdict.boxed()
    }

    /// A recording that holds preflight requests expects them again.
    fn answers_preflights(&self) -> bool {
        self.has_preflights
    }
}

/// Takes text that has been redacted.
fn note_miss(session: &Session, cause: &str) {
    if session.misses.add(cause) <= SHOWN_MISSES {
        warn(&format!("replay miss: {cause}"));
    }
}

/// A miss is never a 5xx or a 429, which agents retry for minutes.
fn refusal(cause: &str) -> Answer {
    let message = printable(&format!("parity: replay miss: {cause}"));
    let mut response = listener::error(400, &message);
    let headers = response.headers_mut();
    headers.insert("x-should-retry", HeaderValue::from_static("false"));
    Answer::Whole(response)
}
