//! Responses over a WebSocket. Each message is a request, and each event of its stream is a message.

use parity_sdk::model::{Content, Order, Reply};
use parity_sdk::provider::{ApiError, Decoded, Head, Response, checksum, parse};
use parity_sdk::{json, require};
use serde::Deserialize;

use super::decode::{self, Valid};
use super::encode;
use crate::routes::Target;

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Envelope {
    #[serde(rename = "type", default)]
    kind: String,
    /// If false, the request only warms the socket up, and no model answers it.
    generate: Option<bool>,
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
    let Envelope { kind, generate } = parse(body)?;
    require!(
        kind == "response.create",
        at "type" => "Invalid value: '{kind}'. Supported values are: 'response.create'."
    );
    if generate == Some(false) {
        decode::decode(head, body, target, |valid| warm_up(valid, body))
    } else {
        decode::decode(head, body, target, decode::as_turn)
    }
}

/// An empty response, which the next request can continue.
fn warm_up(valid: Valid, body: &[u8]) -> Result<Decoded, ApiError> {
    let mut reply = Reply::default().with_usage(0, 0);
    reply.model = Some(valid.conversation.model);
    let order = Order {
        id: checksum(body),
        context: json!(null),
        stream: true,
        content: Content::Reply(reply.clone()),
        shaping: None,
    };
    let response = encode(&order, &reply, valid.context).map_err(ApiError::invalid)?;
    Ok(response.answer("warm_up"))
}
