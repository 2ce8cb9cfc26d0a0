//! A pack of cassettes, as one page.

use anyhow::Result;
use serde_json::{Value, json};

use super::html::page;
use super::mask::Masker;
use crate::canonical::Json;
use crate::storage::pack::{Case, Cassette, Event, Pack};
use crate::text::excerpt;

/// Of a request or a payload.
const MAX_CHARS: usize = 20_000;
/// Of a cassette.
const MAX_EVENTS: usize = 2000;

/// Masks again, because the pack's own redactor may have been a laxer one.
pub async fn render(pack: &Pack, cases: &[Case]) -> Result<String> {
    let (masker, mut views) = (Masker::default(), Vec::new());
    for case in cases {
        let mut cassettes = Vec::new();
        for reference in &case.cassette_refs {
            cassettes.push(match pack.cassette(reference) {
                Ok(found) => cassette(&found, &masker).await?,
                Err(error) => json!({ "error": format!("{error:#}") }),
            });
        }
        let expects = excerpt(
            &masker.json(&case.expected_outcomes).await?.canonical(),
            MAX_CHARS,
        );
        views.push(json!({ "id": case.id, "expects": expects, "cassettes": cassettes }));
    }
    page(
        include_str!("pages/recording.html"),
        &json!({ "title": format!("parity pack {}", pack.id()), "cases": views }),
    )
}

async fn cassette(cassette: &Cassette, masker: &Masker) -> Result<Value> {
    let request = match cassette.request() {
        Some(request) => Some(excerpt(
            &format!("{:#}", masker.json(request).await?.to_value()),
            MAX_CHARS,
        )),
        None => None,
    };
    let shown = &cassette.events[..cassette.events.len().min(MAX_EVENTS)];
    // As one list, so that a secret which is split over deltas is found.
    let payloads = masker
        .json(&shown.iter().map(without_audio).collect())
        .await?;
    let event = |(event, payload): (&Event, &Json)| {
        // Canonical JSON would spell all that is not ASCII as escapes.
        let payload = excerpt(&payload.to_value().to_string(), MAX_CHARS);
        json!({ "at_ms": event.dt_ms, "direction": event.direction.as_str(), "payload": payload })
    };
    Ok(json!({
        "error": null,
        "key": &cassette.identity.key()[..12],
        "identity": cassette.identity.as_json().to_value(),
        "algorithm": cassette.fingerprint.algorithm,
        "truncated": cassette.truncated().map(Json::canonical),
        "request": request,
        "span_ms": cassette.events.iter().map(|event| event.dt_ms).max().unwrap_or(0),
        "count": cassette.events.len(),
        "events": shown.iter().zip(payloads.as_array().unwrap_or_default()).map(event).collect::<Vec<_>>(),
    }))
}

fn without_audio(event: &Event) -> Json {
    let mut payload = event.payload.clone();
    if let Some(audio) = payload.get_mut("audio_b64")
        && let Some(encoded) = audio.as_str()
    {
        *audio = format!(
            "({} bytes of audio)",
            encoded.trim_end_matches('=').len() * 3 / 4
        )
        .into();
    }
    payload
}
