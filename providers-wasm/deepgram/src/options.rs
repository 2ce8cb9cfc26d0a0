//! The query of a request.

use std::num::{NonZeroU16, NonZeroU32};
use std::str::FromStr;

use parity_sdk::model::{Arrival, AudioFormat};
use parity_sdk::provider::{ApiError, Head};
use parity_sdk::{Result, require};
use serde::{Deserialize, Serialize};

const IDLE_MS: u64 = 10_000;
/// With the bytes in one sample. Compressed audio has no such number.
const ENCODINGS: [(&str, Option<u32>); 11] = [
    ("linear16", Some(2)),
    ("linear32", Some(4)),
    ("alaw", Some(1)),
    ("mulaw", Some(1)),
    ("flac", None),
    ("amr-nb", None),
    ("amr-wb", None),
    ("opus", None),
    ("ogg-opus", None),
    ("speex", None),
    ("g729", None),
];

/// What an answer needs to know of its request.
#[derive(Serialize, Deserialize)]
pub struct Options {
    pub model: String,
    pub interim_results: bool,
    pub vad_events: bool,
    pub punctuate: bool,
    pub diarize: bool,
    pub utterances: bool,
    pub multichannel: bool,
    pub channels: u16,
}

impl Options {
    pub fn read(head: &Head) -> Result<Self, ApiError> {
        require!(
            head.parameter("callback").is_none(),
            "This mock calls nobody back: leave out `callback`."
        );
        let flag =
            |name| Ok::<_, ApiError>(parameter(head, name, "true or false")?.unwrap_or(false));
        Ok(Self {
            model: head.parameter("model").unwrap_or("base").into(),
            interim_results: flag("interim_results")?,
            vad_events: flag("vad_events")?,
            punctuate: flag("punctuate")? | flag("smart_format")?,
            diarize: flag("diarize")? || head.parameter("diarize_model").is_some(),
            utterances: flag("utterances")?,
            multichannel: flag("multichannel")?,
            channels: channels(head)?,
        })
    }
}

pub fn live(head: &Head, options: &Options) -> Result<Arrival, ApiError> {
    let pause_ms = parameter::<u32>(head, "utterance_end_ms", "a whole number")?.map(u64::from);
    require!(
        pause_ms.is_none() || options.interim_results,
        "`utterance_end_ms` needs `interim_results=true`."
    );
    Ok(Arrival::Live {
        idle_ms: IDLE_MS,
        pause_ms,
    })
}

/// Absent unless the query names an encoding.
pub fn raw_format(head: &Head) -> Result<Option<AudioFormat>, ApiError> {
    let rate = parameter::<NonZeroU32>(head, "sample_rate", "a whole number above 0")?;
    let Some(encoding) = head.parameter("encoding") else {
        return Ok(None);
    };
    let (_, width) = ENCODINGS
        .into_iter()
        .find(|(name, _)| *name == encoding)
        .ok_or_else(|| {
            let known = ENCODINGS.map(|(name, _)| name).join(", ");
            ApiError::invalid(format!(
                "Invalid query string: `encoding` must be one of {known}."
            ))
        })?;
    let channels = channels(head)?;
    let Some(width) = width else {
        return Ok(Some(AudioFormat {
            channels,
            ..AudioFormat::COMPRESSED
        }));
    };
    let rate = rate.ok_or_else(|| {
        ApiError::invalid(format!("`encoding={encoding}` needs a `sample_rate`."))
    })?;
    let frame = NonZeroU32::new(width * u32::from(channels)).expect("neither factor is 0");
    Ok(Some(AudioFormat {
        bytes_per_second: rate.saturating_mul(frame),
        channels,
    }))
}

fn channels(head: &Head) -> Result<u16, ApiError> {
    Ok(parameter(head, "channels", "a whole number above 0")?.map_or(1, NonZeroU16::get))
}

fn parameter<T: FromStr>(head: &Head, name: &str, expected: &str) -> Result<Option<T>, ApiError> {
    let invalid = |_| {
        ApiError::invalid(format!(
            "Invalid query string: `{name}` must be {expected}."
        ))
    };
    head.parameter(name)
        .map(|value| value.to_ascii_lowercase().parse().map_err(invalid))
        .transpose()
}
