//! A pack of cassettes, as one HTML page. This module gathers the values that `pages/recording.html` lays out.

use anyhow::Result;
use serde_json::{Value, json};

use super::mask::Masker;
use super::page;
use crate::canonical::Json;
use crate::storage::pack::{Case, Cassette, Event, Pack};
use crate::text::excerpt;

/// The most characters that are shown of a request or of an event's payload.
const MAX_CHARS: usize = 20_000;
/// The most events that are shown of one cassette.
const MAX_EVENTS: usize = 2000;
/// How much of a cassette's key is shown. It is enough to tell it from the others.
const KEY_CHARS: usize = 12;

/// Renders these cases of the pack. All is masked again, because the pack's own redactor may have been a laxer one.
pub async fn render(pack: &Pack, cases: &[Case]) -> Result<String> {
    let masker = Masker::default();
    let mut case_views = Vec::new();
    for case in cases {
        case_views.push(case_view(pack, case, &masker).await?);
    }

    let values = json!({ "title": format!("parity pack {}", pack.id()), "cases": case_views });
    page::render(include_str!("pages/recording.html"), &values)
}

async fn case_view(pack: &Pack, case: &Case, masker: &Masker) -> Result<Value> {
    let mut cassettes = Vec::new();
    for reference in &case.cassette_refs {
        let view = match pack.cassette(reference) {
            Ok(cassette) => cassette_view(&cassette, masker).await?,
            Err(error) => json!({ "error": format!("{error:#}") }),
        };
        cassettes.push(view);
    }

    let outcomes = masker.json(&case.expected_outcomes).await?;
    let expects = excerpt(&outcomes.canonical(), MAX_CHARS);
    Ok(json!({ "id": case.id, "expects": expects, "cassettes": cassettes }))
}

async fn cassette_view(cassette: &Cassette, masker: &Masker) -> Result<Value> {
    let mut request_text = None;
    if let Some(request) = cassette.request() {
        let masked = masker.json(request).await?.to_value();
        request_text = Some(excerpt(&format!("{masked:#}"), MAX_CHARS));
    }

    let events = &cassette.events;
    let shown = &events[..events.len().min(MAX_EVENTS)];
    let span_ms = events.iter().map(|event| event.dt_ms).max().unwrap_or(0);
    Ok(json!({
        "error": null,
        "key": &cassette.identity.key()[..KEY_CHARS],
        "identity": cassette.identity.as_json().to_value(),
        "algorithm": cassette.fingerprint.algorithm,
        "truncated": cassette.truncated().map(Json::canonical),
        "request": request_text,
        "span_ms": span_ms,
        "count": events.len(),
        "events": event_views(shown, masker).await?,
    }))
}

async fn event_views(events: &[Event], masker: &Masker) -> Result<Vec<Value>> {
    // They are masked as one list, so that a secret which is split over deltas is found.
    let payloads: Json = events.iter().map(payload_without_audio).collect();
    let masked = masker.json(&payloads).await?;

    let mut views = Vec::new();
    for (event, payload) in events.iter().zip(masked.as_array().unwrap_or_default()) {
        // Canonical JSON would spell all that is not ASCII as escapes.
        let text = payload.to_value().to_string();
        views.push(json!({
            "at_ms": event.dt_ms,
            "direction": event.direction.as_str(),
            "payload": excerpt(&text, MAX_CHARS),
        }));
    }
    Ok(views)
}

/// An event's payload, with the size of its audio in place of the audio.
fn payload_without_audio(event: &Event) -> Json {
    let mut payload = event.payload.clone();
    if let Some(audio) = payload.get_mut("audio_b64")
        && let Some(base64) = audio.as_str()
    {
        // Four characters of base64 hold three bytes.
        let bytes = base64.trim_end_matches('=').len() * 3 / 4;
        *audio = format!("({bytes} bytes of audio)").into();
    }
    payload
}
