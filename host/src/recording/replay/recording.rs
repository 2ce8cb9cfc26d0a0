//! The first step of a replay: a recorded case is read whole, and checked, before anything is served.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::canonical::Json;
use crate::recording::traffic::{Events, Inputs, SOURCE};
use crate::redact::{Redactor, Redactors};
use crate::storage::pack::{Case, Cassette, Folder, Pack};
use crate::storage::parallel;

/// One case that `parity record` wrote.
pub struct Recording {
    pub inputs: Inputs,
    /// The cassettes in the order in which their calls began. Each has its request.
    pub cassettes: Vec<Cassette>,
    /// The events of each cassette, which the cassette itself does not hold.
    pub events: Vec<Events>,
    /// The redactor that the cassettes were made with.
    pub redactor: Redactor,
}

impl Recording {
    pub async fn open(folder: &Path, case: &str, redactors: &Redactors) -> Result<Self> {
        // A case that is being replaced meanwhile is seen as it was, or as it will be.
        let lock = Folder::open(folder)?.lock_for_reading();
        let pack = Pack::open(folder)?;
        let case = pack.case(case)?;
        let failed = || format!("cannot replay the case {:?}", case.id);
        let inputs = read_inputs(&pack, &case).with_context(failed)?;
        let calls = read_calls(&pack, &case, inputs.call_count).with_context(failed)?;
        drop(lock);

        let redactor = calls.cassettes[0].redactor(redactors).await?.clone();
        Ok(Self {
            inputs,
            cassettes: calls.cassettes,
            events: calls.events,
            redactor,
        })
    }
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
struct RecordedCalls {
    cassettes: Vec<Cassette>,
    events: Vec<Events>,
}

struct RecordedCall {
    cassette: Cassette,
    events: Events,
}

fn read_calls(pack: &Pack, case: &Case, recorded_count: usize) -> Result<RecordedCalls> {
    // Parsing and hashing the files is nearly all of the start-up time, so every core takes part.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let read = |reference: &String| read_call(pack, reference);
    let mut calls = RecordedCalls::default();
    for call in parallel::map(&case.cassette_refs, cores, read)? {
        calls.cassettes.push(call.cassette);
        calls.events.push(call.events);
    }

    let listed_count = calls.cassettes.len();
    ensure!(
        listed_count == recorded_count && listed_count > 0,
        "the manifest lists {listed_count} cassettes, and {recorded_count} were recorded"
    );
    check_order(&calls.cassettes)?;
    pack.restore_requests(&mut calls.cassettes)?;
    Ok(calls)
}

fn read_call(pack: &Pack, reference: &str) -> Result<RecordedCall> {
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
fn read_file(pack: &Pack, reference: &str) -> Result<RecordedCall> {
    if let Some(split) = pack.read_streamed(reference, |file| Events::read_cassette(file))? {
        return Ok(RecordedCall {
            cassette: Cassette::parse(&split.rest, &pack.path(reference))?,
            events: split.events,
        });
    }

    // The file is not as parity wrote it. Parsing it whole either succeeds or says what is wrong.
    let mut cassette = pack.cassette_as_stored(reference)?;
    let events = Events::of(&std::mem::take(&mut cassette.events));
    Ok(RecordedCall { cassette, events })
}

fn check_order(cassettes: &[Cassette]) -> Result<()> {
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

/// The numbers of the call and of its retry, which sort in the order in which the calls began.
fn counters(cassette: &Cassette) -> [Option<i64>; 2] {
    let identity = cassette.identity.as_json();
    ["call_ordinal", "retry_attempt"].map(|name| identity.get(name)?.as_i64())
}
