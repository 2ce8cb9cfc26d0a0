//! Responses, by POST and over a WebSocket.
//!
//! `request` reads the body, `validate` refuses what the real API would, and `decode` makes the
//! neutral conversation. Once a scenario has answered, `items` turns each part of its reply into an
//! output item, and `encode` writes the response around them.
//!
//! The provider has no state, so the host remembers each `stored` response. A later request may
//! continue it, retrieve it or `compact` it.

mod compact;
mod decode;
mod encode;
mod items;
mod request;
mod socket;
mod stored;
mod validate;

use parity_sdk::json;
use parity_sdk::provider::{ApiError, Decoded, Head, Response};

pub use encode::{Context, encode};
pub use stored::as_listed;

use crate::common::{errors, no_such_endpoint};
use crate::routes::Target;

/// `path` is the segments below `/responses`.
pub fn decode(
    head: &Head,
    path: &[&str],
    body: &[u8],
    target: &Target,
) -> Result<Decoded, ApiError> {
    match (head.method.as_str(), path) {
        ("POST", []) => decode::decode(head, body, target, decode::as_turn),
        ("POST", ["input_tokens"]) => decode::decode(head, body, target, count_tokens),
        ("POST", ["compact"]) => decode::decode(head, body, target, compact::answer),
        ("GET", []) => socket::open(head),
        (Head::MESSAGE, []) => socket::message(head, body, target),
        ("GET" | "DELETE", [id]) => stored::decode(head, id, None),
        ("GET", [id, action @ "input_items"]) | ("POST", [id, action @ "cancel"]) => {
            stored::decode(head, id, Some(action))
        }
        _ => Ok(no_such_endpoint()),
    }
}

fn count_tokens(valid: decode::Valid) -> Result<Decoded, ApiError> {
    let input_tokens = valid.conversation.input_tokens;
    let body = json!({ "object": "response.input_tokens", "input_tokens": input_tokens });
    Ok(Response::json(200, &body).answer("count_tokens"))
}

pub fn error(error: &ApiError, is_on_socket: bool) -> Response {
    let mut error = error.clone();
    if error.overflow.is_some() {
        let message = "Your input exceeds the context window of this model. \
                       Please adjust your input and try again.";
        error = ApiError::invalid(message)
            .at("input")
            .with_code(errors::TOO_LONG);
    }

    let mut body = errors::body(&error);
    if is_on_socket {
        body["type"] = json!("error");
        body["status"] = json!(error.status);
        return Response::json(error.status, &body);
    }
    // The API indents its errors, and LiteLLM knows an overflow by the space after a colon.
    let indented = format!("{body:#}").into_bytes();
    Response::new(error.status, "application/json", vec![indented])
}
