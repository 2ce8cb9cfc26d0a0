//! Errors, as the API words them for a file and for a WebSocket's handshake.

use parity_sdk::json;
use parity_sdk::provider::{ApiError, Order, Response};

use crate::ids;

/// How much of a message the `dg-error` header repeats.
const MAX_HEADER_CHARS: usize = 1000;

pub fn response(order: &Order, error: &ApiError) -> Response {
    let body = json!({
        "err_code": code(error),
        "err_msg": error.message,
        "request_id": ids::request_id(order),
    });
    let response = ids::with_request_id(Response::json(error.status, &body), order);

    // Most WebSocket clients show the headers of a refusal, but not its body.
    response.with_header("dg-error", header_value(&error.message))
}

/// The API's word for an error.
pub fn code(error: &ApiError) -> &str {
    let implied = match error.status {
        401 => "INVALID_AUTH",
        402 => "ASR_PAYMENT_REQUIRED",
        403 => "INSUFFICIENT_PERMISSIONS",
        413 => "PAYLOAD_TOO_LARGE",
        429 => "TOO_MANY_REQUESTS",
        500.. => "INTERNAL_SERVER_ERROR",
        _ => "Bad Request",
    };
    error.code.as_deref().unwrap_or(implied)
}

/// The start of a message, with a space for each character that a header cannot hold.
fn header_value(message: &str) -> String {
    let printable = |c: char| if c.is_ascii_graphic() { c } else { ' ' };
    let start = message.chars().take(MAX_HEADER_CHARS);
    start.map(printable).collect()
}
