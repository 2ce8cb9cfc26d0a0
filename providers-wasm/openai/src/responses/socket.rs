//! Responses over a WebSocket. Each message is a request, and each event of its stream is a message.

use parity_sdk::provider::{ApiError, Decoded, Head, Response, parse};
use parity_sdk::{json, require};
use serde::Deserialize;

use super::decode;
use crate::routes::Target;

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Envelope {
    #[serde(rename = "type", default)]
    kind: String,
}

pub fn open(head: &Head) -> Result<Decoded, ApiError> {
    if head.socket.is_none() {
        let message = format!("Invalid method for URL ({} {})", head.method, head.path);
        return Err(ApiError::new(405, message));
    }
    Ok(Decoded::Socket {
        response: Response::messages(&[]),
        context: json!(crate::Context::ResponsesSocket),
    })
}

pub fn message(head: &Head, body: &[u8], target: &Target) -> Result<Decoded, ApiError> {
    let Envelope { kind } = parse(body)?;
    require!(
        kind == "response.create",
        at "type" => "Invalid value: '{kind}'. Supported values are: 'response.create'."
    );
    decode::decode(head, body, target, decode::as_turn)
}
