//! Makes a test's cassette from another tool's recording.
//!
//! The file is read as a `tree`, from which `vcr` or `har` takes its exchanges. `paths` works out what each
//! one's client would have asked of parity. From there they take the recorder's own way, through the redactor.

mod exchange;
mod har;
mod paths;
mod tree;
mod vcr;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::call::Contents;
use super::surroundings::Surroundings;
use super::{file, review};
use crate::components::catalog::Catalog;
use crate::recording::recorder::Writer;
use crate::recording::traffic::{Apis, Paths};
use crate::text::{read_typed, warn};
use exchange::Exchange;

const MAX_BYTES: u64 = 256 << 20;

/// Writes the cassette `out`, and returns how many calls it has.
pub async fn import(
    source: &Path,
    out: &Path,
    surroundings: &Surroundings,
    catalog: Arc<Catalog>,
) -> Result<usize> {
    file::check_replaceable(out)?;
    let failed = || format!("cannot import {}", source.display());
    let exchanges = read(source).with_context(failed)?;

    let apis = Apis::new(catalog.clone());
    let mut logs = Vec::new();
    for placed in paths::place(exchanges, &apis, &surroundings.variables).await? {
        logs.push(placed.into_log().with_context(failed)?);
    }
    ensure!(!logs.is_empty(), "{}: it has no calls", failed());

    let redactor = surroundings.redactors.chosen().await?.for_recording();
    let paths = Paths::for_recording(&surroundings.folders);
    let normaliser = surroundings.normaliser(&catalog, &surroundings.volatile, paths)?;
    let contents = Contents::new(&redactor, surroundings.volatile.clone());
    let writer = Writer::new(contents, normaliser, redactor, Vec::new());
    let contents = writer.run_on(logs).await.with_context(failed)?;

    if let Some(warning) = review::warning_of_answers(&contents.calls, &file::shown(out)) {
        warn(&warning);
    }

    let call_count = contents.calls.len();
    file::write(out, contents)?;
    Ok(call_count)
}

fn read(source: &Path) -> Result<Vec<Exchange>> {
    let metadata = source.metadata()?;
    ensure!(metadata.is_file(), "it is not a file");
    ensure!(
        metadata.len() <= MAX_BYTES,
        "it is over {} MiB",
        MAX_BYTES >> 20
    );

    let tree = tree::parse(&read_typed(source)?)?;
    if let Some(interactions) = tree.get("interactions") {
        vcr::exchanges(interactions)
    } else if let Some(entries) = tree.get("log").and_then(|log| log.get("entries")) {
        har::exchanges(entries)
    } else {
        bail!(
            "it is neither a cassette of vcrpy, which has `interactions`, nor a HAR file, which has `log.entries`"
        )
    }
}
