//! `POST /audio/transcriptions`

use std::convert::Infallible;

use futures_util::{FutureExt, stream};
use parity_sdk::model::{Span, Speech, Transcript, estimate_tokens, seconds};
use parity_sdk::provider::{ApiError, Decoded, Head, Order, Response, event};
use parity_sdk::{Result, Value, json, require};
use serde::{Deserialize, Serialize};

use crate::common::{missing, model};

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

#[derive(Serialize, Deserialize)]
struct Context {
    format: String,
    language: String,
    granularities: Vec<String>,
}

#[derive(Default)]
struct Form {
    file: Option<Vec<u8>>,
    fields: Vec<(String, String)>,
}

impl Form {
    async fn read(content_type: &str, body: &[u8]) -> multer::Result<Self> {
        let body = stream::iter([Ok::<_, Infallible>(body.to_vec())]);
        let mut parts = multer::Multipart::new(body, multer::parse_boundary(content_type)?);
        let mut form = Self::default();
        while let Some(part) = parts.next_field().await? {
            let (name, is_file) = (
                part.name().unwrap_or_default().to_owned(),
                part.file_name().is_some(),
            );
            let bytes = part.bytes().await?;
            match name.as_str() {
                "file" if is_file => form.file = Some(bytes.into()),
                _ => form
                    .fields
                    .push((name, String::from_utf8_lossy(&bytes).into())),
            }
        }
        Ok(form)
    }

    fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.fields
            .iter()
            .filter(move |(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }

    fn get(&self, name: &'static str) -> Option<&str> {
        self.all(name).last()
    }
}

pub fn decode(head: &Head, body: &[u8], deployment: Option<&str>) -> Result<Decoded, ApiError> {
    // The whole body is at hand, so the parser never waits.
    let form = Form::read(head.header("content-type").unwrap_or_default(), body).now_or_never();
    let mut form = form
        .unwrap_or(Err(multer::Error::IncompleteStream))
        .map_err(|error| {
            ApiError::invalid(format!("Could not parse the multipart form: {error}."))
        })?;
    let model = model(form.get("model"), deployment)?;
    let audio = form.file.take().ok_or_else(|| missing("file"))?;
    if audio.len() > MAX_FILE_BYTES {
        return Err(ApiError::new(
            413,
            format!("Maximum content size limit ({MAX_FILE_BYTES}) exceeded."),
        )
        .at("file"));
    }
    let format = form.get("response_format").unwrap_or("json");
    require!(FORMATS.contains(&format), at "response_format" => "response_format must be one of {}.", FORMATS.join(", "));
    let granularities: Vec<_> = form.all(GRANULARITIES).map(String::from).collect();
    let known = granularities
        .iter()
        .all(|name| name == "word" || name == "segment");
    require!(known, at GRANULARITIES => "timestamp_granularities must be word or segment.");
    require!(
        granularities.is_empty() || format == "verbose_json",
        at GRANULARITIES => "timestamp_granularities needs the response_format verbose_json."
    );
    let stream = form
        .get("stream")
        .map_or(Ok(false), |flag| flag.to_ascii_lowercase().parse());
    let stream =
        stream.map_err(|_| ApiError::invalid("stream must be true or false.").at("stream"))?;

    let language = form
        .get("language")
        .filter(|code| *code != "en")
        .unwrap_or("english")
        .into();
    let context = json!(Context {
        format: format.into(),
        language,
        granularities
    });
    let prompt = form.get("prompt").unwrap_or_default().into();
    // The real API ignores `stream` for this model.
    let speech = Speech {
        stream: stream && model != "whisper-1",
        model,
        prompt,
        audio,
        ..Speech::default()
    };
    Ok(Decoded::Speech { speech, context })
}

pub fn encode(order: &Order, transcript: &Transcript) -> Result<Response> {
    let (context, text): (Context, _) = (order.read_context()?, transcript.text());
    if order.stream {
        return Ok(streamed(transcript, &text));
    }
    let plain = |text: String| Response::new(200, "text/plain; charset=utf-8", vec![text.into()]);
    let usage =
        json!({ "type": "duration", "seconds": transcript.audio.duration_ms.div_ceil(1000) });
    let mut body = json!({ "text": text, "usage": usage });
    match context.format.as_str() {
        "text" => return Ok(plain(text + "\n")),
        "srt" => return Ok(plain(cues(transcript, ','))),
        "vtt" => return Ok(plain(format!("WEBVTT\n\n{}", cues(transcript, '.')))),
        "json" => return Ok(Response::json(200, &body)),
        "diarized_json" => {
            body["segments"] = transcript
                .utterances
                .iter()
                .enumerate()
                .map(spoken_segment)
                .collect()
        }
        _ => add_timestamps(&mut body, transcript, &context),
    }
    body["task"] = json!("transcribe");
    body["duration"] = json!(seconds(transcript.audio.duration_ms));
    Ok(Response::json(200, &body))
}

fn streamed(transcript: &Transcript, text: &str) -> Response {
    let delta = |delta| {
        event(
            None,
            &json!({ "type": "transcript.text.delta", "delta": delta }),
        )
    };
    let (input, output) = (
        transcript.audio.duration_ms.div_ceil(100),
        estimate_tokens(text.len()),
    );
    let usage = json!({ "type": "tokens", "input_tokens": input, "output_tokens": output, "total_tokens": input + output });
    let done = event(
        None,
        &json!({ "type": "transcript.text.done", "text": text, "usage": usage }),
    );
    Response::events(
        text.split_inclusive(' ')
            .map(delta)
            .chain([done, b"data: [DONE]\n\n".into()])
            .collect(),
    )
}

fn add_timestamps(body: &mut Value, transcript: &Transcript, context: &Context) {
    let wants = |name: &str| context.granularities.iter().any(|wanted| wanted == name);
    body["language"] = json!(context.language);
    if wants("word") {
        let word = |span: Span| json!({ "word": span.bare(), "start": span.seconds().0, "end": span.seconds().1 });
        body["words"] = transcript
            .utterances
            .iter()
            .flat_map(Span::words)
            .map(word)
            .collect();
    }
    if wants("segment") || !wants("word") {
        let segment = |(id, span): (usize, &Span)| {
            let (start, end) = span.seconds();
            json!({
                "id": id, "seek": 0, "start": start, "end": end, "text": span.text, "tokens": [],
                "temperature": 0.0, "avg_logprob": -0.01, "compression_ratio": 1.0, "no_speech_prob": 0.0,
            })
        };
        body["segments"] = transcript
            .utterances
            .iter()
            .enumerate()
            .map(segment)
            .collect();
    }
}

fn spoken_segment((index, span): (usize, &Span)) -> Value {
    let (start, end) = span.seconds();
    let speaker = ('A'..='Z')
        .nth(span.speaker as usize)
        .map_or_else(|| span.speaker.to_string(), String::from);
    json!({
        "type": "transcript.text.segment", "id": format!("seg_{index}"),
        "start": start, "end": end, "text": span.text, "speaker": speaker,
    })
}

/// Subtitles. SubRip and WebVTT differ in the mark before the milliseconds.
fn cues(transcript: &Transcript, mark: char) -> String {
    let time = |ms: u64| {
        format!(
            "{:02}:{:02}:{:02}{mark}{:03}",
            ms / 3_600_000,
            ms / 60_000 % 60,
            ms / 1000 % 60,
            ms % 1000
        )
    };
    let cue = |(span, number): (&Span, u32)| {
        format!(
            "{number}\n{} --> {}\n{}\n\n",
            time(span.start_ms),
            time(span.end_ms),
            span.text
        )
    };
    transcript.utterances.iter().zip(1..).map(cue).collect()
}
