//! Realtime, over a WebSocket: text, tool calls and transcription. The mock speaks no audio but silence.
//!
//! The host remembers a `state` for each socket. `client` changes it for each event that the client
//! sends, and `audio` finds the speech in what it appends. What needs a scenario is queued as a job, and
//! the host comes back for each. `respond` and `transcribe` decode a job, and write its answer.

mod audio;
mod client;
mod respond;
mod state;
mod transcribe;

use parity_sdk::provider::{ApiError, Decoded, Head, Order, Response};
use parity_sdk::{json, recall, require};
use serde::{Deserialize, Serialize};

pub use respond::respond;
use state::{Job, State};
pub use transcribe::transcribed;

use crate::common::errors;

/// What an answer needs to know of its job.
#[derive(Serialize, Deserialize)]
pub struct Context {
    /// The state without the job.
    state: State,
    job: Job,
}

pub fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
    let Some(socket) = head.socket else {
        return Err(ApiError::invalid(
            "The Realtime API needs a WebSocket handshake.",
        ));
    };
    if head.method != Head::MESSAGE {
        return open(head, socket);
    }

    let Some(mut state) = recall!(head, state::key(socket)).read::<State>()? else {
        let message = "The session is gone: the mock was reset, or has had to make room.";
        return Err(ApiError::invalid(message).with_code("session_expired"));
    };
    if !body.is_empty() {
        // Jobs are left over only if an error came before them.
        state.jobs.clear();
        client::apply(&mut state, body)?;
    }
    if state.has_events_to_send() {
        return Ok(state.into_response().answer("realtime"));
    }

    match state.jobs.pop_front() {
        Some(job @ Job::Respond { .. }) => Ok(respond::decode(head, Context { state, job })),
        Some(job @ Job::Transcribe { .. }) => Ok(transcribe::decode(Context { state, job })),
        Some(Job::Announce(detected)) => {
            client::announce(&mut state, detected);
            Ok(state.into_response().answer("realtime"))
        }
        None => Ok(state.into_response().answer("realtime")),
    }
}

fn open(head: &Head, socket: u64) -> Result<Decoded, ApiError> {
    let only_transcribes = head.parameter("intent") == Some("transcription");
    let model = head.parameter("model").or(head.parameter("deployment"));
    require!(
        only_transcribes || model.is_some(),
        at "model" => "You must provide a model parameter, as in /v1/realtime?model=gpt-realtime."
    );

    let mut state = State::new(socket, model.filter(|_| !only_transcribes));
    state.send("session.created", json!({ "session": state.session }));
    Ok(Decoded::Socket {
        response: state.into_response(),
        context: json!(crate::Context::RealtimeSocket),
    })
}

/// An error is an event, after which the session goes on.
pub fn error(order: &Order, error: &ApiError, context: Option<&Context>) -> Response {
    let mut event = errors::body(&errors::in_words_of_chat(error));
    event["event_id"] = json!(format!("event_{}", order.id));
    event["type"] = json!("error");
    if let Some(Job::Transcribe { item_id, .. }) = context.map(|context| &context.job) {
        event["type"] = json!(transcribe::FAILED);
        event["item_id"] = json!(item_id);
        event["content_index"] = json!(0);
    }
    Response::json(error.status, &event)
}
