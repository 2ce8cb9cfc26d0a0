//! Errors, in the shape that every endpoint gives them.

use parity_sdk::model::Overflow;
use parity_sdk::provider::{ApiError, Response};
use parity_sdk::{Value, json};

pub const TOO_LONG: &str = "context_length_exceeded";
const NO_QUOTA: &str = "insufficient_quota";

/// The refusal of a request that lacks a parameter.
pub fn missing(param: &str) -> ApiError {
    ApiError::invalid(format!("Missing required parameter: '{param}'."))
        .at(param)
        .with_code("missing_required_parameter")
}

/// The error, with the words that Chat Completions has for it if it is an overflow.
pub fn in_words_of_chat(error: &ApiError) -> ApiError {
    let Some(Overflow { tokens, window }) = error.overflow else {
        return error.clone();
    };
    let message = format!(
        "This model's maximum context length is {window} tokens. However, your messages resulted \
         in {tokens} tokens. Please reduce the length of the messages."
    );
    ApiError::invalid(message)
        .at("messages")
        .with_code(TOO_LONG)
}

pub fn response(error: &ApiError) -> Response {
    Response::json(error.status, &body(error))
}

/// An error, as a whole body and as an event of Chat Completions.
pub fn body(error: &ApiError) -> Value {
    let kind = match error.status {
        // This is the one code that the API repeats as the error's type.
        _ if error.code.as_deref() == Some(NO_QUOTA) => NO_QUOTA,
        429 => "rate_limit_error",
        500.. => "server_error",
        _ => "invalid_request_error",
    };
    json!({
        "error": {
            "message": error.message,
            "type": kind,
            "param": error.param,
            "code": code(error),
        },
    })
}

/// The error's own code, or else the one that its status implies, if any does.
pub fn code(error: &ApiError) -> Option<&str> {
    let implied = match error.status {
        401 => Some("invalid_api_key"),
        429 => Some("rate_limit_exceeded"),
        _ => None,
    };
    error.code.as_deref().or(implied)
}
