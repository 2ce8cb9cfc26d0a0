//! The query of a request: what the client wants in its answers, and what audio it will send.

use std::num::{NonZeroU16, NonZeroU32};
use std::str::FromStr;

use parity_sdk::model::{Arrival, AudioFormat};
use parity_sdk::provider::{ApiError, Head};
use parity_sdk::{Result, require};
use serde::{Deserialize, Serialize};

/// How long the client of a live stream may send nothing.
const IDLE_MS: u64 = 10_000;
/// The encodings of bare samples, each with the bytes in one sample.
const SAMPLE_BYTES: [(&str, u32); 4] =
    [("linear16", 2), ("linear32", 4), ("alaw", 1), ("mulaw", 1)];
const COMPRESSED_ENCODINGS: [&str; 7] = [
    "flac", "amr-nb", "amr-wb", "opus", "ogg-opus", "speex", "g729",
];

/// What an answer needs to know of its request. Each member is named after its parameter.
#[derive(Serialize, Deserialize)]
pub struct Options {
    pub model: String,
    pub interim_results: bool,
    pub vad_events: bool,
    pub punctuate: bool,
    pub diarize: bool,
    pub utterances: bool,
    pub paragraphs: bool,
    pub multichannel: bool,
    pub channels: u16,
}

impl Options {
    pub fn read(head: &Head) -> Result<Self, ApiError> {
        require!(
            head.parameter("callback").is_none(),
            "This mock calls nobody back: leave out `callback`."
        );

        let interim_results = flag(head, "interim_results")?;
        let vad_events = flag(head, "vad_events")?;
        let punctuate = flag(head, "punctuate")?;
        let smart_format = flag(head, "smart_format")?;
        let diarize = flag(head, "diarize")?;
        let paragraphs = flag(head, "paragraphs")?;

        let model = head.parameter("model").unwrap_or("base");
        if model.starts_with("nova-3") && head.parameter("keywords").is_some() {
            let message = "Keywords are not supported for Nova-3. Please use `keyterm` instead.";
            return Err(ApiError::invalid(message).with_code("INVALID_QUERY_PARAMETER"));
        }

        Ok(Self {
            model: model.into(),
            interim_results,
            vad_events,
            punctuate: punctuate || smart_format || paragraphs,
            paragraphs: paragraphs || smart_format,
            diarize: diarize || head.parameter("diarize_model").is_some(),
            utterances: flag(head, "utterances")?,
            multichannel: flag(head, "multichannel")?,
            channels: channels(head)?,
        })
    }
}

/// How the audio of a live stream arrives.
pub fn live_arrival(head: &Head, options: &Options) -> Result<Arrival, ApiError> {
    let pause_ms: Option<u32> = parameter(head, "utterance_end_ms", "a whole number")?;
    require!(
        pause_ms.is_none() || options.interim_results,
        "`utterance_end_ms` needs `interim_results=true`."
    );
    Ok(Arrival::Live {
        idle_ms: IDLE_MS,
        pause_ms: pause_ms.map(u64::from),
    })
}

/// The audio's format, if the query names an encoding.
pub fn raw_format(head: &Head) -> Result<Option<AudioFormat>, ApiError> {
    let rate: Option<NonZeroU32> = parameter(head, "sample_rate", "a whole number above 0")?;
    let Some(encoding) = head.parameter("encoding") else {
        return Ok(None);
    };
    let channels = channels(head)?;

    if COMPRESSED_ENCODINGS.contains(&encoding) {
        return Ok(Some(AudioFormat {
            channels,
            ..AudioFormat::COMPRESSED
        }));
    }

    let sample_bytes = sample_bytes(encoding).ok_or_else(unknown_encoding)?;
    let Some(rate) = rate else {
        let message = format!("`encoding={encoding}` needs a `sample_rate`.");
        return Err(ApiError::invalid(message));
    };
    let frame_bytes = sample_bytes * u32::from(channels);
    let frame_bytes = NonZeroU32::new(frame_bytes).expect("neither factor is 0");
    Ok(Some(AudioFormat {
        bytes_per_second: rate.saturating_mul(frame_bytes),
        channels,
    }))
}

fn sample_bytes(encoding: &str) -> Option<u32> {
    let (_, bytes) = SAMPLE_BYTES.iter().find(|(name, _)| *name == encoding)?;
    Some(*bytes)
}

fn unknown_encoding() -> ApiError {
    let bare = SAMPLE_BYTES.map(|(name, _)| name).join(", ");
    let compressed = COMPRESSED_ENCODINGS.join(", ");
    invalid_parameter("encoding", &format!("one of {bare}, {compressed}"))
}

fn channels(head: &Head) -> Result<u16, ApiError> {
    let channels: Option<NonZeroU16> = parameter(head, "channels", "a whole number above 0")?;
    Ok(channels.map_or(1, NonZeroU16::get))
}

/// A parameter that is false unless the query sets it.
fn flag(head: &Head, name: &str) -> Result<bool, ApiError> {
    let value = parameter(head, name, "true or false")?;
    Ok(value.unwrap_or(false))
}

/// Parses a parameter, if the query has it. `expected` tells the client what it should have sent.
fn parameter<T: FromStr>(head: &Head, name: &str, expected: &str) -> Result<Option<T>, ApiError> {
    let Some(text) = head.parameter(name) else {
        return Ok(None);
    };
    match text.to_ascii_lowercase().parse() {
        Ok(value) => Ok(Some(value)),
        Err(_) => Err(invalid_parameter(name, expected)),
    }
}

fn invalid_parameter(name: &str, expected: &str) -> ApiError {
    ApiError::invalid(format!(
        "Invalid query string: `{name}` must be {expected}."
    ))
}
