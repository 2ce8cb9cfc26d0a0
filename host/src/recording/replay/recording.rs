//! The first step of a replay: a recorded case is read whole, and checked, before anything is served.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::canonical::Json;
use crate::recording::traffic::{Events, FormerFolders, Inputs, OUTLASTED_CALLS, SOURCE};
use crate::redact::{Redactor, Redactors};
use crate::storage::pack::{Case, Cassette, Folder, Pack};
use crate::storage::parallel;

/// What there is to replay: a case that `parity record` wrote, or a test's cassette.
pub struct Recording {
    pub inputs: Inputs,
    /// In the order in which they began.
    pub calls: Vec<RecordedCall>,
    /// The folders of the run that was recorded.
    pub former_folders: Arc<FormerFolders>,
    /// The redactor that the calls were stored through.
    pub redactor: Redactor,
}

pub struct RecordedCall {
    /// Where it is stored, as messages name it.
    pub place: String,
    /// The request as it was hashed.
    pub request: Json,
    pub digest: String,
    pub events: Events,
    /// Its stream ends only once the call that is this many places later has been played. For most it is 0.
    pub outlasted_calls: usize,
}

impl Recording {
    /// Opens a case of the pack in `folder`.
    pub async fn open(folder: &Path, case: &str, redactors: &Redactors) -> Result<Self> {
        // A case that is being replaced meanwhile is seen as it was, or as it will be.
        let lock = Folder::open(folder)?.lock_for_reading();
        let pack = Pack::open(folder)?;
        let case = pack.case(case)?;
        let failed = || format!("cannot replay the case {:?}", case.id);
        let inputs = read_inputs(&pack, &case).with_context(failed)?;
        let calls = read_calls(&pack, &case, &inputs).with_context(failed)?;
        drop(lock);

        let redactor = calls.cassettes[0]
            .redactor(redactors)
            .await?
            .for_recording();
        let cassettes = calls.cassettes.iter();
        let hashes = cassettes.filter_map(|cassette| cassette.member(FormerFolders::MEMBER));
        let former_folders = FormerFolders::of(hashes).into();

        let recorded_call = |(mut cassette, events): (Cassette, Events)| RecordedCall {
            place: cassette.reference(),
            outlasted_calls: outlasted_calls(&cassette).unwrap_or(0),
            request: cassette
                .extra
                .remove(Cassette::REQUEST.as_bytes())
                .unwrap_or_default(),
            digest: cassette.fingerprint.digest,
            events,
        };
        let stored = calls.cassettes.into_iter().zip(calls.events);
        Ok(Self {
            inputs,
            calls: stored.map(recorded_call).collect(),
            former_folders,
            redactor,
        })
    }
}

fn outlasted_calls(cassette: &Cassette) -> Option<usize> {
    cassette.member(OUTLASTED_CALLS)?.as_i64()?.try_into().ok()
}

fn read_inputs(pack: &Pack, case: &Case) -> Result<Inputs> {
    for reference in case.cassette_refs.iter().chain([&case.inputs_ref]) {
        ensure!(
            pack.hash_of(reference).is_some(),
            "the manifest has no hash of {reference}, so it may have been edited"
        );
    }

    let inputs = pack.inputs(case)?;
    ensure!(
        inputs.get("source").and_then(Json::as_str) == Some(SOURCE),
        "`parity record` did not write it; play captured calls through /_parity/play/ of `parity serve --pack`"
    );
    let format = inputs.get("format").and_then(Json::as_i64);
    let format = format.unwrap_or_default();
    ensure!(
        format <= Inputs::FORMAT,
        "a later parity recorded it, in format {format}; upgrade parity"
    );
    serde_json::from_value(inputs.to_value()).context(case.inputs_ref.clone())
}

/// The calls of a case, as two lists in the same order.
#[derive(Default)]
struct StoredCalls {
    cassettes: Vec<Cassette>,
    events: Vec<Events>,
}

struct StoredCall {
    cassette: Cassette,
    events: Events,
}

fn read_calls(pack: &Pack, case: &Case, inputs: &Inputs) -> Result<StoredCalls> {
    // Parsing and hashing the files is nearly all of the start-up time, so every core takes part.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let read = |reference: &String| read_call(pack, reference);
    let mut calls = StoredCalls::default();
    for call in parallel::map(&case.cassette_refs, cores, read)? {
        calls.cassettes.push(call.cassette);
        calls.events.push(call.events);
    }

    let recorded_count = inputs.call_count;
    let listed_count = calls.cassettes.len();
    ensure!(
        listed_count == recorded_count && listed_count > 0,
        "the manifest lists {listed_count} cassettes, and {recorded_count} were recorded"
    );
    check_order(&calls.cassettes, inputs.order.as_deref())?;
    pack.restore_requests(&mut calls.cassettes)?;
    Ok(calls)
}

fn read_call(pack: &Pack, reference: &str) -> Result<StoredCall> {
    let call = read_file(pack, reference)?;
    let cassette = &call.cassette;
    ensure!(
        cassette.truncated().is_none(),
        "{reference} is truncated; record the case again"
    );
    // A delta is checked against the digest when it is applied.
    let has_request = cassette.request().is_some() || cassette.stores_delta();
    ensure!(
        has_request && cassette.request_matches_digest(),
        "{reference}: {}",
        Cassette::WRONG_DIGEST
    );
    Ok(call)
}

/// Reads the events one by one, so that a long stream takes little memory.
fn read_file(pack: &Pack, reference: &str) -> Result<StoredCall> {
    if let Some(split) = pack.read_streamed(reference, |file| Events::read_cassette(file))? {
        return Ok(StoredCall {
            cassette: Cassette::parse(&split.rest, &pack.path(reference))?,
            events: split.events,
        });
    }

    // The file is not as parity wrote it. Parsing it whole either succeeds or says what is wrong.
    let mut cassette = pack.cassette_as_stored(reference)?;
    let events = Events::of(&std::mem::take(&mut cassette.events));
    Ok(StoredCall { cassette, events })
}

/// `order` is that of the calls' ordinals, if they do not rise.
fn check_order(cassettes: &[Cassette], order: Option<&[u64]>) -> Result<()> {
    let places: Option<HashMap<u64, u64>> =
        order.map(|order| order.iter().copied().zip(0..).collect());
    // The call's place and the number of its retry sort in the order in which the calls began.
    let counters = |cassette: &Cassette| {
        let mut place = cassette.identity.ordinal();
        if let Some(places) = &places {
            place = place.and_then(|ordinal| places.get(&ordinal).copied());
        }
        [place, cassette.identity.retry()]
    };

    for [earlier, later] in cassettes.array_windows() {
        let is_same_recording = recording_id(earlier) == recording_id(later);
        ensure!(
            is_same_recording && counters(earlier) < counters(later),
            "{} is out of order, or of another recording",
            later.reference()
        );
    }
    Ok(())
}

/// The id that all the cassettes of one recording share.
fn recording_id(cassette: &Cassette) -> Option<&Json> {
    cassette.identity.as_json().get("parent_event_anon")
}
