//! The messages of a live stream. The host measures the audio and says what has happened in it;
//! this module words each such event, and reads the client's control messages.

use parity_sdk::model::{Audio, LiveEvent, NOT_AUDIO, Span, Step, seconds};
use parity_sdk::provider::{ApiError, Order, Response};
use parity_sdk::{Value, json};
use serde::Deserialize;

use crate::options::Options;
use crate::{errors, ids, results};

const CLOSE_NORMAL: u16 = 1000;
const CLOSE_POLICY_VIOLATION: u16 = 1008;
const CLOSE_TOO_BIG: u16 = 1009;
const CLOSE_INTERNAL_ERROR: u16 = 1011;

const IDLE_REASON: &str = "NET-0001: Deepgram did not receive audio data or a text message \
                           within the timeout window. See https://dpgr.am/net0001";

/// A text message from the client.
#[derive(Deserialize)]
#[serde(tag = "type")]
enum Control {
    KeepAlive,
    Finalize,
    CloseStream,
    Configure { keyterms: Option<Vec<String>> },
}

/// How settled the text of a `Results` message is.
#[derive(PartialEq)]
enum Finality {
    /// The text is a guess, and more of the utterance is to come.
    Interim,
    /// The utterance has come to its end.
    Final,
    /// The client has ended the utterance early.
    Flushed,
}

pub fn answer(order: &Order, options: &Options, event: &LiveEvent) -> Response {
    let send_results = |span, finality| send(results_message(order, options, span, finality));
    match event {
        LiveEvent::Opened => ids::with_request_id(nothing(), order),
        LiveEvent::Message(text) => control(order, text),
        LiveEvent::Started(at) if options.vad_events => send(json!({
            "type": "SpeechStarted",
            "channel": channel_index(options),
            "timestamp": seconds(*at),
        })),
        LiveEvent::Interim(span) if options.interim_results => {
            send_results(span, Finality::Interim)
        }
        LiveEvent::Started(_) | LiveEvent::Interim(_) => nothing(),
        LiveEvent::Final(span) => send_results(span, Finality::Final),
        LiveEvent::Flushed(span) => send_results(span, Finality::Flushed),
        LiveEvent::Paused(since) => send(json!({
            "type": "UtteranceEnd",
            "channel": channel_index(options),
            "last_word_end": seconds(*since),
        })),
        LiveEvent::Finished(audio) => finished(order, options, audio),
        LiveEvent::Idle => nothing().closing(CLOSE_INTERNAL_ERROR, IDLE_REASON),
        LiveEvent::Failed(error) => failed(error),
    }
}

/// The channel that a message is about, which is always the first, and how many there are.
fn channel_index(options: &Options) -> [u16; 2] {
    if options.multichannel {
        [0, options.channels]
    } else {
        [0, 1]
    }
}

fn results_message(order: &Order, options: &Options, span: &Span, finality: Finality) -> Value {
    let is_final = finality != Finality::Interim;
    json!({
        "type": "Results",
        "channel_index": channel_index(options),
        "duration": seconds(span.end_ms - span.start_ms),
        "start": seconds(span.start_ms),
        "is_final": is_final,
        "speech_final": is_final && !span.text.is_empty(),
        "channel": results::channel(options, &span.text, std::slice::from_ref(span)),
        "metadata": {
            "request_id": ids::request_id(order),
            "model_info": results::model_info(options),
            "model_uuid": ids::MODEL_UUID,
        },
        "from_finalize": finality == Finality::Flushed,
    })
}

/// Answers a text message from the client.
fn control(order: &Order, text: &str) -> Response {
    // Older clients end a stream with an empty message.
    if text.is_empty() {
        return nothing().then(Step::Finish);
    }

    match serde_json::from_str(text) {
        Ok(Control::KeepAlive) => nothing(),
        Ok(Control::Finalize) => nothing().then(Step::Flush),
        Ok(Control::CloseStream) => nothing().then(Step::Finish),
        Ok(Control::Configure { keyterms }) => configured(order, keyterms),
        Err(error) => send(json!({
            "type": "Error",
            "variant": "SchemaError",
            "description": format!("Could not deserialize last text message: {error}"),
            "message": text,
        })),
    }
}

fn configured(order: &Order, keyterms: Option<Vec<String>>) -> Response {
    let mut success = json!({
        "type": "ConfigureSuccess",
        "request_id": ids::request_id(order),
    });
    if let Some(keyterms) = keyterms {
        success["keyterms"] = json!(keyterms);
    }
    send(success)
}

fn finished(order: &Order, options: &Options, audio: &Audio) -> Response {
    let mut metadata = results::metadata(order, options, audio);
    metadata["type"] = json!("Metadata");
    send(metadata).closing(CLOSE_NORMAL, "")
}

fn failed(error: &ApiError) -> Response {
    // The reason of a close is cut at 123 bytes, so a message comes first and has the whole.
    let response = send(json!({
        "type": "Error",
        "variant": errors::code(error),
        "description": error.message,
    }));

    if error.code.as_deref() == Some(NOT_AUDIO) {
        let reason = format!("DATA-0000: {}", error.message);
        return response.closing(CLOSE_POLICY_VIOLATION, &reason);
    }
    let code = match error.status {
        413 => CLOSE_TOO_BIG,
        500.. => CLOSE_INTERNAL_ERROR,
        _ => CLOSE_POLICY_VIOLATION,
    };
    response.closing(code, &error.message)
}

fn send(message: Value) -> Response {
    Response::messages(&[message])
}

fn nothing() -> Response {
    Response::messages(&[])
}
