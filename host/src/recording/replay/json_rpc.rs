//! JSON-RPC, which MCP speaks. A client numbers its requests as it likes, and finds each reply by that number.
//!
//! So the numbers do not count in a match, and a replayed reply gets those of the request at hand. A
//! recording stores them as they were, which lets earlier recordings be played in the same way.

use serde_json::Value;

use crate::canonical::Json;
use crate::recording::traffic::Events;
use crate::recording::traffic::content::BODY;
use crate::recording::traffic::event::StoredEvent;
use crate::storage::pack::Direction;

/// The member that every message has.
const VERSION: &str = "jsonrpc";
const ID: &str = "id";
const METHOD: &str = "method";
const PARAMS: &str = "params";
const META: &str = "_meta";
/// MCP's name for the number by which a request's notifications are known.
const PROGRESS_TOKEN: &str = "progressToken";
/// In MCP's notice that a request is cancelled, the id of that request.
const REQUEST_ID: &str = "requestId";

/// The numbers that a client gave one request.
pub struct Numbers {
    id: Value,
    progress_token: Option<Value>,
}

/// Whether a message is a request or a notification. A client's reply has the server's id, which counts.
fn is_call(message: &Json) -> bool {
    message.get(VERSION).is_some() && message.get(METHOD).is_some()
}

/// The calls in a request's document: its body, or each item of a batch.
fn calls_in(request: &Json) -> impl Iterator<Item = &Json> {
    let messages = match request.get(BODY) {
        Some(Json::Array(batch)) => batch.as_slice(),
        Some(message) => std::slice::from_ref(message),
        None => &[],
    };
    messages.iter().filter(|message| is_call(message))
}

pub fn is_spoken_in(request: &Json) -> bool {
    calls_in(request).next().is_some()
}

pub fn numbers_in(request: &Json) -> Vec<Numbers> {
    let numbers = |call: &Json| {
        let token = call
            .get(PARAMS)
            .and_then(|params| params.get(META)?.get(PROGRESS_TOKEN));
        Some(Numbers {
            id: call.get(ID)?.to_value(),
            progress_token: token.map(Json::to_value),
        })
    };
    calls_in(request).filter_map(numbers).collect()
}

/// Blanks the numbers in a request's document. That a request has an id still counts.
pub fn take_out_ids(request: &mut Json) {
    let messages = match request.get_mut(BODY) {
        Some(Json::Array(batch)) => batch.as_mut_slice(),
        Some(message) => std::slice::from_mut(message),
        None => return,
    };
    for call in messages.iter_mut().filter(|message| is_call(message)) {
        blank(call.get_mut(ID));
        let is_cancellation =
            call.get(METHOD).and_then(Json::as_str) == Some("notifications/cancelled");
        if let Some(params) = call.get_mut(PARAMS) {
            blank(
                params
                    .get_mut(META)
                    .and_then(|meta| meta.get_mut(PROGRESS_TOKEN)),
            );
            blank(params.get_mut(REQUEST_ID).filter(|_| is_cancellation));
        }
    }
}

fn blank(value: Option<&mut Json>) {
    if let Some(value) = value {
        *value = Json::Null;
    }
}

/// The events of the `recorded` request, with the numbers that its client has given it now.
pub fn renumbered(events: &Events, recorded: &Json, live: &[Numbers]) -> Events {
    let recorded = numbers_in(recorded);
    let renumber = |event: StoredEvent| renumbered_event(&event, &recorded, live).unwrap_or(event);
    events.iter().map(renumber).collect()
}

/// `None` if the event stays as it is.
fn renumbered_event(
    event: &StoredEvent,
    recorded: &[Numbers],
    live: &[Numbers],
) -> Option<StoredEvent> {
    if event.direction != Direction::Inbound {
        return None;
    }
    let mut payload = event.payload();
    let text = payload.json_mut()?;
    let original: Value = serde_json::from_str(text).ok()?;

    let mut changed = original.clone();
    let messages = match &mut changed {
        Value::Array(batch) => batch.as_mut_slice(),
        message => std::slice::from_mut(message),
    };
    for message in messages {
        renumber(message, recorded, live);
    }
    if changed == original {
        return None;
    }

    *text = changed.to_string();
    let document = payload.document();
    let stored = payload.complete(document).ok()?;
    Some(StoredEvent::new(event.direction, event.at_ms, &stored))
}

fn renumber(message: &mut Value, recorded: &[Numbers], live: &[Numbers]) {
    let mut pairs = recorded.iter().zip(live);
    let is_reply = message.get(METHOD).is_none();
    if is_reply {
        if let Some(id) = message.get_mut(ID)
            && let Some((_, live)) = pairs.find(|(recorded, _)| recorded.id == *id)
        {
            *id = live.id.clone();
        }
    } else if let Some(token) = message
        .get_mut(PARAMS)
        .and_then(|params| params.get_mut(PROGRESS_TOKEN))
    {
        // A redactor may take the token for a credential. It is then that of the first request with one.
        let own = pairs.find(|(recorded, _)| recorded.progress_token.as_ref() == Some(token));
        let own = own.and_then(|(_, live)| live.progress_token.clone());
        let first = || live.iter().find_map(|live| live.progress_token.clone());
        if let Some(live_token) = own.or_else(first) {
            *token = live_token;
        }
    }
}
