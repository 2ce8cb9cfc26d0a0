//! Anthropic's Messages format, for any provider that serves it under routes of its own.
//!
//! On the way in, `request` reads the body, `validate` and `pairing` refuse what the real API would,
//! and `decode` makes the neutral conversation. On the way out, `blocks` and `encode` write the
//! scenario's reply with the types in `events`. The provider adds its own framing and errors.

mod blocks;
mod decode;
mod encode;
mod events;
mod pairing;
mod request;
mod validate;

use serde::{Deserialize, Serialize};

use super::{ApiError, Conversation, Head, parse};
pub use encode::{Written, WrittenEvent, outline, reply};
use request::Request;
pub use validate::header_version;

/// Who serves the format, and so where a request has its version and its model.
#[derive(Clone, Copy)]
pub enum Service<'a> {
    /// A header has the version, and the body has the model.
    Anthropic,
    /// A cloud platform. The body has the version.
    Platform {
        /// What the platform calls the first version, such as `vertex-2023-10-16`.
        version: &'a str,
        /// The model, if the path names it.
        model: Option<&'a str>,
    },
}

/// What a reply needs to know of its request.
#[derive(Serialize, Deserialize)]
pub struct Context {
    /// The request had `max_tokens: 0`, so the reply gets no content.
    wants_no_output: bool,
    /// The request's first stop sequence, which a reply that stops at one names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stop_sequence: Option<String>,
}

/// A valid request for a message.
pub struct Turn {
    /// What the client has sent.
    pub conversation: Conversation,
    /// What [`reply`] will need.
    pub context: Context,
}

/// Checks and decodes a request for a message.
pub fn turn(head: &Head, body: &[u8], service: Service) -> Result<Turn, ApiError> {
    let request = checked(head, body, service)?;
    let Some(max_tokens) = request.max_tokens else {
        return Err(ApiError::invalid("max_tokens: Field required"));
    };
    let stop_sequences = request.stop_sequences.as_deref().unwrap_or_default();
    Ok(Turn {
        conversation: decode::conversation(&request, head.whole),
        context: Context {
            wants_no_output: max_tokens == 0,
            stop_sequence: stop_sequences.first().cloned(),
        },
    })
}

/// Checks a request, and counts its tokens.
pub fn count_tokens(head: &Head, body: &[u8], service: Service) -> Result<u64, ApiError> {
    Ok(checked(head, body, service)?.tokens())
}

fn checked<'a>(head: &Head, body: &'a [u8], service: Service) -> Result<Request<'a>, ApiError> {
    let mut request: Request = parse(body)?;
    if let Service::Platform {
        model: Some(model), ..
    } = service
    {
        request.model = Some(model.into());
    }
    validate::request(head, &request, service)?;
    Ok(request)
}
