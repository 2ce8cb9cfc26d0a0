//! The frames of AWS's event stream as payloads, and back.
//!
//! An API that passes on a model's own stream wraps each piece of it: the payload is JSON, and the piece
//! is base64 in its member `bytes`. No redactor could read that, so the piece is stored unwrapped.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use super::payload::{Data, Payload};
use crate::framing::aws_events::Event;

const WRAPPED: &str = "bytes";

/// The members of a chunk besides the piece that it wraps.
pub type Envelope = Map<String, Value>;

pub fn payload_of(event: Event) -> Payload {
    let headers = event.headers().to_vec();
    let (bytes, envelope) = match unwrapped(&event.payload) {
        Some((piece, envelope)) => (piece, Some(envelope)),
        None => (event.payload, None),
    };
    Payload::AwsEvent {
        headers,
        data: Data::text(bytes),
        envelope,
    }
}

/// The piece that a frame's payload wraps and its envelope, if it is a chunk.
pub fn unwrapped(payload: &[u8]) -> Option<(Vec<u8>, Envelope)> {
    let mut envelope: Envelope = serde_json::from_slice(payload).ok()?;
    let encoded = envelope.shift_remove(WRAPPED)?;
    let piece = BASE64_STANDARD.decode(encoded.as_str()?).ok()?;
    Some((piece, envelope))
}

/// The payload of the chunk that wraps a piece.
pub fn wrapped(piece: &[u8], envelope: Envelope) -> Vec<u8> {
    let mut members = Map::new();
    members.insert(WRAPPED.into(), BASE64_STANDARD.encode(piece).into());
    members.extend(envelope);
    Value::Object(members).to_string().into_bytes()
}
