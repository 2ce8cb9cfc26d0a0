//! Errors, as a whole body and as the data of an `error` event.

use parity_sdk::model::Overflow;
use parity_sdk::provider::{ApiError, Order};
use parity_sdk::{Value, json};

pub fn body(order: &Order, error: &ApiError) -> Value {
    let kind = error.code.as_deref().unwrap_or(error_type(error.status));
    let message = match error.overflow {
        Some(Overflow { tokens, window }) => {
            format!("prompt is too long: {tokens} tokens > {window} maximum")
        }
        None => error.message.clone(),
    };
    json!({
        "type": "error",
        "error": { "type": kind, "message": message },
        "request_id": format!("req_{}", order.id),
    })
}

fn error_type(status: u16) -> &'static str {
    match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        409 => "conflict_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        504 => "timeout_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    }
}
