//! Transcripts and metadata.

use parity_sdk::model::{Audio, Span, Transcript, seconds};
use parity_sdk::provider::Order;
use parity_sdk::{Value, json};

use crate::options::Options;
use crate::uuid;

pub const MODEL_UUID: &str = "00000000-0000-4000-8000-000000000000";
const CREATED: &str = "2026-01-01T00:00:00.000Z";
const CONFIDENCE: f64 = 0.99;

pub fn prerecorded(order: &Order, options: &Options, transcript: &Transcript) -> Value {
    let Transcript { utterances, audio } = transcript;
    let count = if options.multichannel {
        audio.channels.max(1)
    } else {
        1
    };
    let mut channels = vec![channel(options, "", &[]); count.into()];
    channels[0] = channel(options, &transcript.text(), utterances);
    let mut body =
        json!({ "metadata": metadata(order, options, audio), "results": { "channels": channels } });
    if options.utterances {
        let utterance = |(span, number): (&Span, usize)| {
            let ((start, end), words) =
                (span.seconds(), words(options, std::slice::from_ref(span)));
            let utterance = json!({
                "start": start, "end": end, "confidence": CONFIDENCE, "channel": 0,
                "transcript": span.text, "words": words, "id": uuid(order, number),
            });
            with_speaker(utterance, options, span)
        };
        body["results"]["utterances"] = utterances.iter().zip(1..).map(utterance).collect();
    }
    body
}

pub fn channel(options: &Options, text: &str, spans: &[Span]) -> Value {
    let confidence = if text.is_empty() { 0.0 } else { CONFIDENCE };
    json!({ "alternatives": [{ "transcript": text, "confidence": confidence, "words": words(options, spans) }] })
}

fn words(options: &Options, spans: &[Span]) -> Vec<Value> {
    let word = |span: Span| {
        let ((start, end), bare) = (span.seconds(), span.bare().to_lowercase());
        let mut word =
            json!({ "word": bare, "start": start, "end": end, "confidence": CONFIDENCE });
        if options.punctuate {
            word["punctuated_word"] = json!(span.text);
        }
        with_speaker(word, options, &span)
    };
    spans.iter().flat_map(Span::words).map(word).collect()
}

fn with_speaker(mut object: Value, options: &Options, span: &Span) -> Value {
    if options.diarize {
        object["speaker"] = json!(span.speaker);
    }
    object
}

pub fn metadata(order: &Order, options: &Options, audio: &Audio) -> Value {
    json!({
        "transaction_key": "deprecated", "request_id": uuid(order, 0), "sha256": audio.sha256, "created": CREATED,
        "duration": seconds(audio.duration_ms), "channels": audio.channels,
        "models": [MODEL_UUID], "model_info": { MODEL_UUID: model_info(options) },
    })
}

pub fn model_info(options: &Options) -> Value {
    json!({ "name": options.model, "version": "parity", "arch": options.model })
}
