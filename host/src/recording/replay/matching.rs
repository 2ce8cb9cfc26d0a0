//! Reduces a request as the recorder did, to the digest that the ledger knows its cassette by.

use std::sync::Mutex;

use anyhow::Result;
use bytes::Bytes;
use hyper::http::request::Parts;

use super::json_rpc::{self, Numbers};
use super::ledger::{Ledger, Standing, revised};
use super::recording::Recording;
use crate::canonical::Json;
use crate::digest::sha256;
use crate::recording::traffic::request::Request;
use crate::recording::traffic::{Normaliser, Rules, View};

/// A request in the form in which it is matched.
pub struct Identified {
    /// The view that gave this form. Its folders are the ones to restore in the answer.
    pub view: View,
    /// The request, redacted, as canonical JSON.
    pub json: String,
    pub digest: String,
    /// What its JSON-RPC calls were numbered, if it has any.
    pub numbers: Vec<Numbers>,
}

/// Takes the body as it was `sent`. `late` are the volatile values that were declared only for this replay.
///
/// The folders in a request are taken to be this run's. If the ledger has no cassette for that, the
/// view's alternatives are tried, and the one that fares best is returned.
pub async fn identify(
    parts: &Parts,
    sent: Bytes,
    normaliser: &Normaliser,
    recording: &Recording,
    late: &Rules,
    ledger: &Mutex<Ledger>,
) -> Result<Identified> {
    let counted_headers = &recording.inputs.headers;
    let standing = |identified: &Identified| ledger.lock().unwrap().standing(&identified.digest);

    let mut view = normaliser.view(parts).await?;
    view.former_folders = recording.former_folders.clone();
    let request = Request::read(parts, sent.clone(), counted_headers).await;
    let mut best = reduce(request.document, view, recording, late).await?;
    allow_for_masking(&mut best, recording, ledger)?;
    if standing(&best) == Standing::Playable {
        return Ok(best);
    }

    // The request is read again, so that a request which matches at once is never copied.
    let request = Request::read(parts, sent, counted_headers).await;
    for view in best.view.alternatives(&request.document) {
        let mut other = reduce(request.document.clone(), view, recording, late).await?;
        allow_for_masking(&mut other, recording, ledger)?;
        if standing(&other) > standing(&best) {
            best = other;
        }
    }
    Ok(best)
}

/// Takes a request for a recorded one that differs only in how it was masked, as it does without the key of its tags.
fn allow_for_masking(
    request: &mut Identified,
    recording: &Recording,
    ledger: &Mutex<Ledger>,
) -> Result<()> {
    let ledger = ledger.lock().unwrap();
    if recording.redactor.remembers() && ledger.standing(&request.digest) != Standing::Playable {
        let recorded =
            ledger.as_recorded(&recording.calls, request.json.parse()?, &recording.redactor);
        request.json = recorded.canonical();
        request.digest = sha256(&request.json);
    }
    Ok(())
}

async fn reduce(
    document: Json,
    view: View,
    recording: &Recording,
    late: &Rules,
) -> Result<Identified> {
    let may_change = !late.is_empty() || json_rpc::is_spoken_in(&document);
    let numbers = json_rpc::numbers_in(&document);
    let reduced = view.reduce(document, &recording.redactor).await?;
    if !may_change {
        return Ok(Identified {
            view,
            json: reduced.json,
            digest: reduced.fingerprint.digest,
            numbers,
        });
    }

    let json = revised(reduced.json.parse()?, late).canonical();
    let digest = sha256(&json);
    Ok(Identified {
        view,
        json,
        digest,
        numbers,
    })
}
