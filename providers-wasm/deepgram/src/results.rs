//! The transcript of a file, and the pieces of it that a live stream's messages have too.

use parity_sdk::model::{Audio, Span, Transcript, seconds};
use parity_sdk::provider::Order;
use parity_sdk::{Value, json};

use crate::ids::{self, MODEL_UUID};
use crate::options::Options;
use crate::paragraphs;

const CREATED: &str = "2026-01-01T00:00:00.000Z";
const CONFIDENCE: f64 = 0.99;

/// The whole answer to a POST.
pub fn prerecorded(order: &Order, options: &Options, transcript: &Transcript) -> Value {
    // All speech is on the first channel.
    let mut channels = vec![channel(options, &transcript.text(), &transcript.utterances)];
    if options.paragraphs {
        let paragraphs = paragraphs::of(options, &transcript.utterances);
        channels[0]["alternatives"][0]["paragraphs"] = paragraphs;
    }
    if options.multichannel {
        for _ in 1..transcript.audio.channels {
            channels.push(channel(options, "", &[]));
        }
    }

    let mut body = json!({
        "metadata": metadata(order, options, &transcript.audio),
        "results": { "channels": channels },
    });
    if options.utterances {
        let mut utterances = Vec::new();
        for (index, span) in transcript.utterances.iter().enumerate() {
            let id = ids::utterance_id(order, index);
            utterances.push(utterance(options, span, &id));
        }
        body["results"]["utterances"] = Value::Array(utterances);
    }
    body
}

/// What is heard on one channel: the whole text, and the words of its spans.
pub fn channel(options: &Options, text: &str, spans: &[Span]) -> Value {
    let confidence = if text.is_empty() { 0.0 } else { CONFIDENCE };
    json!({
        "alternatives": [{
            "transcript": text,
            "confidence": confidence,
            "words": words(options, spans),
        }],
    })
}

fn utterance(options: &Options, span: &Span, id: &str) -> Value {
    let mut utterance = json!({
        "start": seconds(span.start_ms),
        "end": seconds(span.end_ms),
        "confidence": CONFIDENCE,
        "channel": 0,
        "transcript": span.text,
        "words": words(options, std::slice::from_ref(span)),
        "id": id,
    });
    if options.diarize {
        utterance["speaker"] = json!(span.speaker);
    }
    utterance
}

fn words(options: &Options, spans: &[Span]) -> Vec<Value> {
    let words = spans.iter().flat_map(Span::words);
    words.map(|span| word(options, &span)).collect()
}

fn word(options: &Options, span: &Span) -> Value {
    let mut word = json!({
        "word": span.bare().to_lowercase(),
        "start": seconds(span.start_ms),
        "end": seconds(span.end_ms),
        "confidence": CONFIDENCE,
    });
    if options.punctuate {
        word["punctuated_word"] = json!(span.text);
    }
    if options.diarize {
        word["speaker"] = json!(span.speaker);
    }
    word
}

/// What the API says of a request once it has all the audio.
pub fn metadata(order: &Order, options: &Options, audio: &Audio) -> Value {
    json!({
        "transaction_key": "deprecated",
        "request_id": ids::request_id(order),
        "sha256": audio.sha256,
        "created": CREATED,
        "duration": seconds(audio.duration_ms),
        "channels": audio.channels,
        "models": [MODEL_UUID],
        "model_info": { MODEL_UUID: model_info(options) },
    })
}

pub fn model_info(options: &Options) -> Value {
    json!({ "name": options.model, "version": "parity", "arch": options.model })
}
