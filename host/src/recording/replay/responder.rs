//! Finds each request's cassette and answers from it. At the end, says what was wrong with the replay.

mod play;

use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::header::HeaderValue;
use tokio_util::sync::CancellationToken;

use super::answer::{self, RecordedAnswer};
use super::draft::Api;
use super::ledger::{Ledger, Order};
use super::matching::{self, Identified};
use super::matrix;
use super::overlay::{Overlaid, Overlay};
use super::pace::Pace;
use super::recording::Recording;
use super::strikes::Strikes;
use crate::canonical::Json;
use crate::delivery::fault::only_delays;
use crate::delivery::{Answer, Conditions, Plan};
use crate::http::client::LeftEarly;
use crate::http::listener::{self, Request};
use crate::process::Egress;
use crate::recording::traffic::{Arrived, Normaliser, Rules};
use crate::redact::{BuiltIn, Choice, Redactor};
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
    /// One for each call, which is cancelled once the call has been played.
    played: Vec<CancellationToken>,
    has_preflights: bool,
    /// The program's attempts to reach anything else.
    pub egress: Arc<Egress>,
}

/// What the recording has for a request.
pub enum Lookup {
    /// `entry` is the place of the call that answered it.
    Played {
        entry: usize,
        answer: Answer,
    },
    Missed(Miss),
}

/// A request that found no call to play.
pub struct Miss {
    /// The request as it was compared, and so redacted.
    pub request: Json,
    digest: String,
}

/// The recorded call that is most like a miss.
pub struct Nearest {
    pub entry: usize,
    /// Its request as it was compared.
    pub request: Json,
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

impl Replay {
    pub fn new(recording: Recording, normaliser: Normaliser, settings: Settings) -> Arc<Self> {
        let ledger = Ledger::new(&recording.calls, &settings.late, settings.order);
        let has_preflights = recording.calls.iter().any(|call| {
            let method = call.request.get("method");
            method.and_then(Json::as_str) == Some("OPTIONS")
        });
        Arc::new(Self {
            played: recording
                .calls
                .iter()
                .map(|_| CancellationToken::new())
                .collect(),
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
        self.recording.calls.len()
    }

    /// The places of the calls that the client should have made, and has not.
    pub fn unplayed(&self) -> Vec<usize> {
        if self.had_reason_to_stop() {
            return Vec::new();
        }
        self.ledger.lock().unwrap().unplayed().collect()
    }

    /// What leaves the replay less strict than it could be.
    pub fn warnings(&self) -> Vec<String> {
        self.recording.redactor.warnings_of_loose_matches()
    }

    /// Has the redactor keep in mind the credentials that the requests so far have brought.
    pub fn note_credentials(&self) {
        self.normaliser.teach_credentials(&self.recording.redactor);
    }

    /// `None` if the recording has no call.
    pub fn nearest(&self, miss: &Miss) -> Option<Nearest> {
        let calls = &self.recording.calls;
        if calls.is_empty() {
            return None;
        }
        let ledger = self.ledger.lock().unwrap();
        let entry = ledger.last_equal(&miss.digest);
        let entry = entry.unwrap_or_else(|| ledger.nearest(calls, &miss.request));
        Some(Nearest {
            entry,
            request: ledger.recorded(calls, entry).clone(),
        })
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
        request: Request,
        left_early: &LeftEarly,
    ) -> Result<Answer> {
        let mut request = Arrived::read(request, &session.closing).await?;
        match self.look_up(session, &mut request, left_early).await? {
            Lookup::Played { answer, .. } => Ok(answer),
            Lookup::Missed(miss) => {
                let ledger = self.ledger.lock().unwrap();
                bail!(ledger.explain(&self.recording.calls, &miss.request, &miss.digest))
            }
        }
    }

    /// Plays the request's call, if it has one. A request that misses is left as it was.
    pub async fn look_up(
        self: &Arc<Self>,
        session: &Arc<Session>,
        request: &mut Arrived,
        left_early: &LeftEarly,
    ) -> Result<Lookup> {
        let pace = Pace::start(self.settings.speed);
        let Arrived { parts, sent, offer } = request;
        let mut api = None;
        if !self.settings.conditions.is_empty() {
            api = Some(Api::of(&self.normaliser.catalog, parts, sent.clone()).await?);
        }
        let identified = matching::identify(
            parts,
            sent.clone(),
            &self.normaliser,
            &self.recording,
            &self.settings.late,
            &self.ledger,
        )
        .await?;

        let Some(claim) = self.claim(session, &identified, api.as_ref(), left_early) else {
            return Ok(Lookup::Missed(Miss {
                request: identified.json.parse()?,
                digest: identified.digest,
            }));
        };
        let entry = claim.entry;
        let answer = self
            .play(session, claim, identified, offer.take(), pace)
            .await?;
        Ok(Lookup::Played { entry, answer })
    }

    /// Finds the request's cassette. It counts as played unless the client will have to ask again.
    fn claim<'a>(
        &'a self,
        session: &Session,
        request: &Identified,
        api: Option<&'a Api>,
        left_early: &LeftEarly,
    ) -> Option<Claim<'a>> {
        let digest = &request.digest;
        let mut ledger = self.ledger.lock().unwrap();
        let mut strikes = self.strikes.lock().unwrap();
        let played_before = strikes.take_abandoned(digest);
        let entry = played_before.or_else(|| ledger.next(digest))?;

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
            self.played[entry].cancel();
        }
        Some(Claim { entry, treatment })
    }

    /// Conditions apply to a model's answers over HTTP, but not to recorded errors or to sockets.
    fn takes_conditions(&self, entry: usize, api: &Api, request: &Identified) -> bool {
        let recorded = answer::read(&self.recording.calls[entry].events, &request.view.paths);
        let is_success =
            matches!(recorded, Ok(RecordedAnswer::Http { head, .. }) if head.status.is_success());
        is_success && !api.is_spared
    }

    fn had_reason_to_stop(&self) -> bool {
        self.overlaid.ends_early() || self.strikes.lock().unwrap().excuse_the_rest()
    }

    /// All that went wrong besides misses.
    async fn failures(&self) -> Result<Vec<String>> {
        let calls = &self.recording.calls;
        let mut failures = Vec::new();
        if !self.had_reason_to_stop() {
            failures.extend(self.ledger.lock().unwrap().unused(calls));
        }
        if self.settings.overlay == Overlay::RedactedCapture {
            // A recording is held to the rules of its own time.
            let is_recent = self.recording.redactor.remembers();
            let built_in = if is_recent {
                BuiltIn::Strict
            } else {
                BuiltIn::FirstStrict
            };
            let strict = Redactor::load(&Choice::named(built_in.name())).await?;
            failures.extend(matrix::unredacted(calls, &strict).await?);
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
                warnings: self.warnings(),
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
pub fn refusal(cause: &str) -> Answer {
    let message = printable(&format!("parity: replay miss: {cause}"));
    let mut response = listener::error(400, &message);
    let headers = response.headers_mut();
    headers.insert("x-should-retry", HeaderValue::from_static("false"));
    Answer::Whole(response)
}
