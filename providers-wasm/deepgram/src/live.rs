//! The messages of a live session.

use parity_sdk::model::{LiveEvent, NOT_AUDIO, Span, Step, seconds};
use parity_sdk::provider::{ApiError, Order, Response};
use parity_sdk::{Value, json};
use serde::Deserialize;

use crate::options::Options;
use crate::results::{self, MODEL_UUID};
use crate::{REQUEST_ID, error_code, uuid};

const IDLE: &str = "NET-0001: Deepgram did not receive audio data or a text message within the timeout window. \
                    See https://dpgr.am/net0001";

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Control {
    KeepAlive,
    Finalize,
    CloseStream,
    Configure { keyterms: Option<Vec<String>> },
}

pub fn answer(order: &Order, options: &Options, event: &LiveEvent) -> Response {
    let channel = [
        0,
        if options.multichannel {
            options.channels
        } else {
            1
        },
    ];
    let result = |span: &Span, is_final: bool, from_finalize: bool| {
        json!({
            "type": "Results", "channel_index": channel,
            "duration": seconds(span.end_ms - span.start_ms), "start": seconds(span.start_ms),
            "is_final": is_final, "speech_final": is_final && !span.text.is_empty(),
            "channel": results::channel(options, &span.text, std::slice::from_ref(span)),
            "metadata": {
                "request_id": uuid(order, 0), "model_info": results::model_info(options), "model_uuid": MODEL_UUID,
            },
            "from_finalize": from_finalize,
        })
    };
    match event {
        LiveEvent::Opened => nothing().with_header(REQUEST_ID, uuid(order, 0)),
        LiveEvent::Message(text) => control(order, text),
        LiveEvent::Started(at) if options.vad_events => {
            send(json!({ "type": "SpeechStarted", "channel": channel, "timestamp": seconds(*at) }))
        }
        LiveEvent::Interim(span) if options.interim_results => send(result(span, false, false)),
        LiveEvent::Started(_) | LiveEvent::Interim(_) => nothing(),
        LiveEvent::Final(span) => send(result(span, true, false)),
        LiveEvent::Flushed(span) => send(result(span, true, true)),
        LiveEvent::Paused(since) => send(
            json!({ "type": "UtteranceEnd", "channel": channel, "last_word_end": seconds(*since) }),
        ),
        LiveEvent::Finished(audio) => {
            let mut metadata = results::metadata(order, options, audio);
            metadata["type"] = json!("Metadata");
            send(metadata).closing(1000, "")
        }
        LiveEvent::Idle => nothing().closing(1011, IDLE),
        LiveEvent::Failed(error) => failure(error),
    }
}

fn control(order: &Order, text: &str) -> Response {
    // Older clients end a stream with an empty message.
    let control = if text.is_empty() {
        Ok(Control::CloseStream)
    } else {
        serde_json::from_str(text)
    };
    match control {
        Ok(Control::KeepAlive) => nothing(),
        Ok(Control::Finalize) => nothing().then(Step::Flush),
        Ok(Control::CloseStream) => nothing().then(Step::Finish),
        Ok(Control::Configure { keyterms }) => {
            let mut success = json!({ "type": "ConfigureSuccess", "request_id": uuid(order, 0) });
            if let Some(keyterms) = keyterms {
                success["keyterms"] = json!(keyterms);
            }
            send(success)
        }
        Err(error) => {
            let description = format!("Could not deserialize last text message: {error}");
            send(
                json!({ "type": "Error", "variant": "SchemaError", "description": description, "message": text }),
            )
        }
    }
}

fn failure(error: &ApiError) -> Response {
    let (code, reason) = match error.status {
        _ if error.code.as_deref() == Some(NOT_AUDIO) => {
            (1008, format!("DATA-0000: {}", error.message))
        }
        413 => (1009, error.message.clone()),
        500.. => (1011, error.message.clone()),
        _ => (1008, error.message.clone()),
    };
    // The reason of a close is cut at 123 bytes, so a message has the whole.
    send(json!({ "type": "Error", "variant": error_code(error), "description": error.message }))
        .closing(code, &reason)
}

fn send(message: Value) -> Response {
    Response::messages(&[message])
}

fn nothing() -> Response {
    Response::messages(&[])
}
