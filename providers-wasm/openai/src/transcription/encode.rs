//! From a transcript to what the API would send: text, subtitles, JSON or a stream of events.

use parity_sdk::model::{Outline, Span, Transcript, Variant, estimate_tokens, seconds};
use parity_sdk::provider::{ApiError, Order, Response, event};
use parity_sdk::{Value, json};
use serde::{Deserialize, Serialize};

use crate::common::errors;

const MS_PER_SECOND: u64 = 1000;
/// How much audio counts as one input token.
const MS_PER_TOKEN: u64 = 100;

/// What an answer needs to know of its request.
#[derive(Serialize, Deserialize)]
pub struct Context {
    /// The `response_format`, which `decode` has checked.
    pub format: String,
    pub language: String,
    /// Which timestamps `verbose_json` is to have: those of each `word`, each `segment`, or both.
    pub granularities: Vec<String>,
}

impl Context {
    fn wants_timestamps(&self, granularity: &str) -> bool {
        self.granularities.iter().any(|name| name == granularity)
    }
}

pub fn encode(order: &Order, transcript: &Transcript, context: &Context) -> Response {
    if order.stream {
        return streamed(order, transcript);
    }

    match context.format.as_str() {
        "text" => plain_text(transcript.text() + "\n"),
        "srt" => plain_text(subtitles(transcript, ',')),
        "vtt" => plain_text(format!("WEBVTT\n\n{}", subtitles(transcript, '.'))),
        "json" => Response::json(200, &brief(transcript)),
        "diarized_json" => Response::json(200, &diarized(transcript)),
        _ => Response::json(200, &verbose(transcript, context)),
    }
}

fn plain_text(text: String) -> Response {
    Response::new(200, "text/plain; charset=utf-8", vec![text.into()])
}

/// A delta for each word, and then the whole text.
fn streamed(order: &Order, transcript: &Transcript) -> Response {
    let text = transcript.text();
    let mut frames = Vec::new();
    let mut sizes = Vec::new();
    for word in text.split_inclusive(' ') {
        let delta = json!({ "type": "transcript.text.delta", "delta": word });
        frames.push(event(None, &delta));
        sizes.push(Some(word.len()));
    }

    let input_tokens = transcript.audio.duration_ms.div_ceil(MS_PER_TOKEN);
    let output_tokens = estimate_tokens(text.len());
    let done = json!({
        "type": "transcript.text.done",
        "text": text,
        "usage": {
            "type": "tokens",
            "input_tokens": input_tokens,
            "output_tokens": output_tokens,
            "total_tokens": input_tokens + output_tokens,
        },
    });
    frames.push(event(None, &done));
    frames.push(b"data: [DONE]\n\n".to_vec());

    let ending = sizes.len();
    let outline = || Outline::new(sizes, ending, &[&Variant::SSE]);
    let error_frame = |error: &ApiError, _| event(None, &errors::body(error));
    Response::events(frames).outlined(order, outline, error_frame)
}

/// The format `json`, to which the other JSON formats add.
fn brief(transcript: &Transcript) -> Value {
    let whole_seconds = transcript.audio.duration_ms.div_ceil(MS_PER_SECOND);
    json!({
        "text": transcript.text(),
        "usage": { "type": "duration", "seconds": whole_seconds },
    })
}

/// The format `diarized_json`.
fn diarized(transcript: &Transcript) -> Value {
    let mut body = brief(transcript);
    body["segments"] = segments(transcript, diarized_segment);
    with_task(body, transcript)
}

/// The format `verbose_json`. It has segments unless the client asked for words alone.
fn verbose(transcript: &Transcript, context: &Context) -> Value {
    let mut body = brief(transcript);
    body["language"] = json!(context.language);

    let wants_words = context.wants_timestamps("word");
    if wants_words {
        let words = transcript.utterances.iter().flat_map(Span::words);
        body["words"] = words.map(timed_word).collect();
    }
    if context.wants_timestamps("segment") || !wants_words {
        body["segments"] = segments(transcript, verbose_segment);
    }
    with_task(body, transcript)
}

/// Adds the members with which both of the longer JSON formats end.
fn with_task(mut body: Value, transcript: &Transcript) -> Value {
    body["task"] = json!("transcribe");
    body["duration"] = json!(seconds(transcript.audio.duration_ms));
    body
}

fn timed_word(word: Span) -> Value {
    json!({
        "word": word.bare(),
        "start": seconds(word.start_ms),
        "end": seconds(word.end_ms),
    })
}

/// A list with a segment for each utterance, which `segment` writes from its index and its span.
fn segments(transcript: &Transcript, segment: fn(usize, &Span) -> Value) -> Value {
    let numbered = transcript.utterances.iter().enumerate();
    numbered.map(|(index, span)| segment(index, span)).collect()
}

fn verbose_segment(index: usize, span: &Span) -> Value {
    json!({
        "id": index,
        "seek": 0,
        "start": seconds(span.start_ms),
        "end": seconds(span.end_ms),
        "text": span.text,
        "tokens": [],
        "temperature": 0.0,
        "avg_logprob": -0.01,
        "compression_ratio": 1.0,
        "no_speech_prob": 0.0,
    })
}

fn diarized_segment(index: usize, span: &Span) -> Value {
    // Speakers go by letters, for as long as the alphabet lasts.
    let speaker = match ('A'..='Z').nth(span.speaker as usize) {
        Some(letter) => letter.to_string(),
        None => span.speaker.to_string(),
    };
    json!({
        "type": "transcript.text.segment",
        "id": format!("seg_{index}"),
        "start": seconds(span.start_ms),
        "end": seconds(span.end_ms),
        "text": span.text,
        "speaker": speaker,
    })
}

/// A cue for each utterance. SubRip and WebVTT differ in the mark before the milliseconds.
fn subtitles(transcript: &Transcript, decimal_mark: char) -> String {
    let mut cues = String::new();
    for (index, span) in transcript.utterances.iter().enumerate() {
        let number = index + 1;
        let start = timestamp(span.start_ms, decimal_mark);
        let end = timestamp(span.end_ms, decimal_mark);
        cues += &format!("{number}\n{start} --> {end}\n{}\n\n", span.text);
    }
    cues
}

/// A time in the audio, as in `00:01:02,500`.
fn timestamp(total_ms: u64, decimal_mark: char) -> String {
    let total_seconds = total_ms / MS_PER_SECOND;
    let hours = total_seconds / 3600;
    let minutes = total_seconds / 60 % 60;
    let seconds = total_seconds % 60;
    let milliseconds = total_ms % MS_PER_SECOND;
    format!("{hours:02}:{minutes:02}:{seconds:02}{decimal_mark}{milliseconds:03}")
}
