//! A recorded case, read whole and checked before anything is served.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::canonical::Json;
use crate::recording::traffic::{Events, Inputs, SOURCE};
use crate::redact::{Redactor, Redactors};
use crate::storage::pack::{Case, Cassette, Pack};

pub struct Recording {
    pub inputs: Inputs,
    /// In the order in which the calls began. Each has its request.
    pub cassettes: Vec<Cassette>,
    /// The events of each cassette, which the cassette itself no longer holds.
    pub events: Vec<Events>,
    pub redactor: Redactor,
}

impl Recording {
    pub async fn open(folder: &Path, case: &str, redactors: &Redactors) -> Result<Self> {
        let pack = Pack::open(folder)?;
        let case = pack.case(case)?;
        let (inputs, mut cassettes) =
            read(&pack, &case).with_context(|| format!("cannot replay the case {:?}", case.id))?;
        let redactor = cassettes[0].redactor(redactors).await?.clone();
        let mut events = Vec::new();
        for cassette in &mut cassettes {
            events.push(Events::of(&std::mem::take(&mut cassette.events)));
        }
        Ok(Self {
            events,
            inputs,
            cassettes,
            redactor,
        })
    }
}

fn read(pack: &Pack, case: &Case) -> Result<(Inputs, Vec<Cassette>)> {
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
    let format = inputs
        .get("format")
        .and_then(Json::as_i64)
        .unwrap_or_default();
    ensure!(
        format <= Inputs::FORMAT,
        "a later parity recorded it, in format {format}; upgrade parity"
    );
    let inputs: Inputs =
        serde_json::from_value(inputs.to_value()).context(case.inputs_ref.clone())?;
    let cassettes = read_cassettes(pack, &case.cassette_refs)?;
    let (listed, recorded) = (cassettes.len(), inputs.call_count);
    ensure!(
        listed == recorded && listed > 0,
        "the manifest lists {listed} cassettes, and {recorded} were recorded"
    );
    for pair in cassettes.windows(2) {
        let place = |cassette: &Cassette| {
            let field = |name| cassette.identity.as_json().get(name);
            let counters =
                ["call_ordinal", "retry_attempt"].map(|name| field(name).and_then(Json::as_i64));
            (field("parent_event_anon").cloned(), counters)
        };
        let ((take, earlier), (same_take, later)) = (place(&pair[0]), place(&pair[1]));
        ensure!(
            take == same_take && earlier < later,
            "{} is out of order, or of another recording",
            pair[1].reference()
        );
    }
    Ok((inputs, cassettes))
}

/// On every core, since parsing and hashing them is nearly all of the start-up time.
fn read_cassettes(pack: &Pack, references: &[String]) -> Result<Vec<Cassette>> {
    let read = |file: &String| {
        let cassette = pack.cassette(file)?;
        ensure!(
            cassette.truncated().is_none(),
            "{file} is truncated; record the case again"
        );
        let sound = cassette.request().is_some() && cassette.request_matches_digest();
        ensure!(sound, "{file}: its stored request does not have its digest");
        Ok(cassette)
    };
    let share = references.len() / std::thread::available_parallelism().map_or(1, usize::from) + 1;
    std::thread::scope(|scope| {
        let read_all = |files: &[String]| files.iter().map(read).collect::<Vec<_>>();
        let readers: Vec<_> = references
            .chunks(share)
            .map(|files| scope.spawn(move || read_all(files)))
            .collect();
        readers
            .into_iter()
            .flat_map(|reader| reader.join().expect("reading does not panic"))
            .collect()
    })
}
