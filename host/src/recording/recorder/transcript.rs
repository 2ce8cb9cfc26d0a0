//! Turns the log of a call into all that its cassette says about the traffic.
//!
//! This is the only way from a [`Log`] to the writer, and all that comes out of it has been through
//! the normaliser and the redactor.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use hyper::Method;

use super::changes::Changes;
use super::clean::clean;
use super::log::{Log, Upload};
use super::response::Answer;
use crate::canonical::{Json, Object};
use crate::digest::Fingerprint;
use crate::framing::Framing;
use crate::http::body::MAX_BYTES;
use crate::model::Recording;
use crate::recording::traffic::content::media_type;
use crate::recording::traffic::event::{Payload, StoredEvent};
use crate::recording::traffic::request::Request;
use crate::recording::traffic::{Events, FormerFolders, Normaliser, OUTLASTED_CALLS, Paths, View};
use crate::redact::Redactor;
use crate::storage::pack::Direction;
use crate::text::warn;

/// A response that is silent for this long before its end was waiting for something.
const STANDING_MS: u64 = 250;

/// One call, safe to store.
pub struct Transcript {
    /// The request as it was hashed.
    pub request: Json,
    pub fingerprint: Fingerprint,
    pub events: Events,
    /// Where redaction changed the reply.
    pub changes: Changes,
    /// How many secrets the redactor knew before this call.
    pub known_secrets: usize,
    /// The names of the folders whose markers are in the request or the events.
    pub folders: BTreeSet<String>,
    /// Further members for the cassette.
    pub members: Object,
    /// The answer is one that a client would retry.
    pub failed: bool,
    /// The client sent audio.
    pub speaks: bool,
    /// No connection to the upstream was made.
    pub unreachable: bool,
    /// What the call's provider declares about its API.
    pub declared: Recording,
}

/// Gives `None`, with a warning, for a request that broke off. `counted_headers` count in a match.
pub async fn transcribe(
    log: &Log,
    normaliser: &Normaliser,
    redactor: &Redactor,
    counted_headers: &[String],
) -> Result<Option<Transcript>> {
    let known_secrets = redactor.secret_count();
    let mut view = normaliser.view(&log.request).await?;
    let sent = match &log.upload {
        Upload::Whole(sent) => sent.clone(),
        Upload::TooLarge => bail!("its request is over {} MB", MAX_BYTES / 1_000_000),
        Upload::BrokenOff => {
            warn("a request broke off before its end, and is not recorded");
            return Ok(None);
        }
    };
    let Request { document, audio } = Request::read(&log.request, sent, counted_headers).await;
    let reduced = view.reduce(document, redactor).await?;
    let request: Json = reduced.json.parse()?;

    let answer = Answer::read(log)?;
    if let Some(head) = &log.head {
        view = normaliser.answered(view, &head.headers);
    }
    let mut events = opening_events(&request, audio, &view, redactor).await?;
    let changes = clean(&answer, &view, redactor, &mut events).await?;
    drop(answer);

    let mut survey = Survey::default();
    survey.note_folders(reduced.json.as_bytes(), Direction::Outbound, &view.paths);
    for event in events.iter() {
        survey.note_event(&event, &view.paths);
    }

    let mut members = Object::new();
    if let Some(hashes) = survey.named_by_client.to_json() {
        members.insert(FormerFolders::MEMBER.into(), hashes);
    }
    if stood_open(log, &events) {
        members.insert(OUTLASTED_CALLS.into(), log.end.later_calls.into());
    }
    Ok(Some(Transcript {
        request,
        fingerprint: reduced.fingerprint,
        events,
        changes,
        known_secrets,
        folders: survey.folders,
        members,
        failed: survey.failed,
        speaks: survey.speaks,
        unreachable: log.unreachable,
        declared: view.declared,
    }))
}

/// Whether it is a stream that a client keeps open beside its other calls, and that the upstream ended in the end.
fn stood_open(log: &Log, events: &Events) -> bool {
    let is_stream = log
        .head
        .as_ref()
        .is_some_and(|head| Framing::declared(&media_type(&head.headers)).is_some());
    if !is_stream
        || log.request.method != Method::GET
        || log.cut.is_some()
        || log.end.later_calls == 0
    {
        return false;
    }
    let last_event = events.iter().next_back();
    last_event.is_some_and(|event| event.at_ms + STANDING_MS <= log.end.at_ms)
}

/// The events of the request itself: its method and path, and then each audio file that it uploaded.
async fn opening_events(
    request: &Json,
    audio: Vec<Vec<u8>>,
    view: &View,
    redactor: &Redactor,
) -> Result<Events> {
    let member = |name| request.get(name).and_then(Json::as_str).map(String::from);
    let opening = Payload::Request {
        method: member("method"),
        path: member("path"),
    };

    let mut events = Events::default();
    events.push(&StoredEvent::new(
        Direction::Outbound,
        0,
        &opening.document(),
    ));
    for file in audio {
        let stored = view.reduce_payload(Payload::Audio(file), redactor).await?;
        events.push(&StoredEvent::new(Direction::Outbound, 0, &stored));
    }
    Ok(events)
}

/// What the writer needs to know about a call's cleaned traffic.
#[derive(Default)]
struct Survey {
    folders: BTreeSet<String>,
    named_by_client: FormerFolders,
    failed: bool,
    speaks: bool,
}

impl Survey {
    fn note_event(&mut self, event: &StoredEvent, paths: &Paths) {
        self.note_folders(&event.json, event.direction, paths);

        let payload = event.payload();
        self.failed |= payload.is_failure();
        self.speaks |=
            event.direction == Direction::Outbound && matches!(payload, Payload::Audio(_));
    }

    fn note_folders(&mut self, text: &[u8], direction: Direction, paths: &Paths) {
        for spelling in paths.marked_in(text) {
            self.folders.insert(spelling.name.clone());
            if direction == Direction::Outbound && spelling.is_folder() {
                self.named_by_client.add(spelling);
            }
        }
    }
}
