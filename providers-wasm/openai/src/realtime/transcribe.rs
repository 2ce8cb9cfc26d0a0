//! Has a scenario say what a piece of committed audio says, and writes that as events.

use parity_sdk::json;
use parity_sdk::model::{Arrival, Outline, Speech, Transcript, seconds};
use parity_sdk::provider::{ApiError, Decoded, Order, Response};

use super::Context;
use super::state::Job;
use crate::common::errors;

const DELTA: &str = "conversation.item.input_audio_transcription.delta";
const COMPLETED: &str = "conversation.item.input_audio_transcription.completed";
pub const FAILED: &str = "conversation.item.input_audio_transcription.failed";

pub fn decode(context: Context) -> Decoded {
    let settings = &context.state.input()["transcription"];
    let text = |name: &str| settings[name].as_str().unwrap_or_default().to_owned();
    let speech = Speech {
        model: text("model"),
        prompt: text("prompt"),
        stream: true,
        // The audio was not kept.
        arrival: Arrival::Link,
        turn: Some(context.state.transcribed),
        ..Speech::default()
    };
    Decoded::Speech {
        speech,
        context: json!(crate::Context::Realtime(context.into())),
    }
}

pub fn transcribed(order: &Order, transcript: &Transcript, context: Context) -> Response {
    let Context { mut state, job } = context;
    let Job::Transcribe { item_id, audio_ms } = job else {
        return state.into_response();
    };

    let text = transcript.text();
    for word in text.split_inclusive(' ') {
        state.send(
            DELTA,
            json!({ "item_id": item_id, "content_index": 0, "delta": word }),
        );
    }
    let completed = json!({
        "item_id": item_id,
        "content_index": 0,
        "transcript": text,
        "usage": { "type": "duration", "seconds": seconds(audio_ms) },
    });
    state.send(COMPLETED, completed);

    state.transcribed += 1;
    if let Ok(position) = state.position_of(&json!(item_id)) {
        state.items[position]["content"] = json!([{ "type": "input_audio", "transcript": text }]);
    }

    let mut failed = state.event(FAILED, &json!({ "item_id": item_id, "content_index": 0 }));
    let error_frame = |error: &ApiError, _| {
        failed["error"] = errors::body(error)["error"].take();
        failed.to_string().into_bytes()
    };
    let sizes = state.delta_sizes();
    let ending = sizes.len() - 1;
    state
        .into_response()
        .outlined(order, || Outline::new(sizes, ending, &[]), error_frame)
}
