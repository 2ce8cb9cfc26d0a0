//! Errors, as a whole response and as the frame that ends a stream.

use parity_sdk::json;
use parity_sdk::provider::{ApiError, Response};

use crate::frames;

pub fn response(error: &ApiError) -> Response {
    let message = match error.overflow {
        Some(_) => "Input is too long for requested model.",
        None => &error.message,
    };
    Response::json(error.status, &json!({ "message": message }))
        .with_header("x-amzn-errortype", exception(error))
}

/// In a stream, the name of an exception starts with a small letter.
pub fn frame(error: &ApiError) -> Vec<u8> {
    // A stream has only five kinds of exception, and a client shows any other as a blank.
    let mut name = match (&error.code, error.status) {
        (None, 408 | 424) => "ModelStreamErrorException".into(),
        (None, 401 | 403 | 404) => "ValidationException".into(),
        _ => exception(error),
    };
    if let Some(first) = name.get_mut(..1) {
        first.make_ascii_lowercase();
    }
    frames::exception(&name, &error.message)
}

/// The name by which a client picks the class of its exception.
fn exception(error: &ApiError) -> String {
    const MAX_NAME_CHARS: usize = 100;
    let implied = match error.status {
        401 | 403 => "AccessDeniedException",
        404 => "ResourceNotFoundException",
        408 => "ModelTimeoutException",
        424 => "ModelErrorException",
        429 => "ThrottlingException",
        503 | 529 => "ServiceUnavailableException",
        500.. => "InternalServerException",
        _ => "ValidationException",
    };
    // The name goes into a header.
    let name = error.code.as_deref().unwrap_or(implied);
    name.chars()
        .filter(char::is_ascii_graphic)
        .take(MAX_NAME_CHARS)
        .collect()
}
