//! From an uploaded form to a neutral request for a transcript, refusing what the real API would.

use parity_sdk::model::Speech;
use parity_sdk::provider::{ApiError, Decoded, Form, Head};
use parity_sdk::{json, require};

use super::encode::Context;
use crate::common::checks;
use crate::common::errors::missing;

const FORMATS: [&str; 6] = [
    "json",
    "text",
    "verbose_json",
    "diarized_json",
    "srt",
    "vtt",
];
const GRANULARITIES: &str = "timestamp_granularities[]";
const MAX_FILE_BYTES: usize = 25 << 20;
/// The real API ignores `stream` for this model.
const NEVER_STREAMS: &str = "whisper-1";

pub fn decode(head: &Head, body: &[u8], deployment: Option<&str>) -> Result<Decoded, ApiError> {
    let mut form = Form::parse(head, body)?;

    let model = checks::model(form.get("model"), deployment)?;
    let audio = take_audio(&mut form)?;
    let format = response_format(&form)?;
    let context = Context {
        format: format.into(),
        language: language(&form).into(),
        granularities: granularities(&form, format)?,
    };

    let speech = Speech {
        stream: asks_for_stream(&form)? && model != NEVER_STREAMS,
        model,
        prompt: form.get("prompt").unwrap_or_default().into(),
        audio,
        ..Speech::default()
    };
    Ok(Decoded::Speech {
        speech,
        context: json!(crate::Context::Transcription(context)),
    })
}

fn take_audio(form: &mut Form) -> Result<Vec<u8>, ApiError> {
    let Some(audio) = form.file.take().map(|upload| upload.bytes) else {
        return Err(missing("file"));
    };
    if audio.len() > MAX_FILE_BYTES {
        let message = format!("Maximum content size limit ({MAX_FILE_BYTES}) exceeded.");
        return Err(ApiError::new(413, message).at("file"));
    }
    Ok(audio)
}

fn response_format(form: &Form) -> Result<&str, ApiError> {
    let format = form.get("response_format").unwrap_or("json");
    require!(
        FORMATS.contains(&format),
        at "response_format" => "response_format must be one of {}.", FORMATS.join(", ")
    );
    Ok(format)
}

/// The language that the answer reports. Only English is given its full name.
fn language(form: &Form) -> &str {
    match form.get("language") {
        None | Some("en") => "english",
        Some(code) => code,
    }
}

fn granularities(form: &Form, format: &str) -> Result<Vec<String>, ApiError> {
    let granularities: Vec<String> = form.all(GRANULARITIES).map(String::from).collect();
    let is_known = |name: &String| name == "word" || name == "segment";
    require!(
        granularities.iter().all(is_known),
        at GRANULARITIES => "timestamp_granularities must be word or segment."
    );
    require!(
        granularities.is_empty() || format == "verbose_json",
        at GRANULARITIES => "timestamp_granularities needs the response_format verbose_json."
    );
    Ok(granularities)
}

fn asks_for_stream(form: &Form) -> Result<bool, ApiError> {
    let flag = form.get("stream").unwrap_or("false").to_ascii_lowercase();
    flag.parse()
        .map_err(|_| ApiError::invalid("stream must be true or false.").at("stream"))
}
