//! From a request to `/api/generate` to a conversation of one prompt.

use parity_sdk::model::{Conversation, Message, Role, estimate_tokens};
use parity_sdk::provider::{ApiError, Decoded, parse};
use parity_sdk::{Value, json, require};
use serde::Deserialize;

use crate::encode::{self, Endpoint};

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
struct Request {
    model: Option<String>,
    prompt: Option<String>,
    system: Option<String>,
    template: Option<String>,
    /// The tokens of an earlier exchange, which the mock cannot read.
    context: Option<Vec<i64>>,
    raw: Option<bool>,
    stream: Option<bool>,
    keep_alive: Value,
}

pub fn decode(body: &[u8]) -> Result<Decoded, ApiError> {
    let request: Request = parse(body)?;
    let model = request.model.unwrap_or_default();
    if model.is_empty() {
        return Err(ApiError::new(404, "model '' not found"));
    }
    let prompt = request.prompt.unwrap_or_default();
    if prompt.is_empty() {
        return Ok(encode::loaded(
            Endpoint::Generate,
            &model,
            &request.keep_alive,
        ));
    }

    let system = request.system.unwrap_or_default();
    let is_bare = system.is_empty()
        && request.template.unwrap_or_default().is_empty()
        && request.context.unwrap_or_default().is_empty();
    require!(
        request.raw != Some(true) || is_bare,
        "raw mode does not support template, system, or context"
    );

    let conversation = Conversation {
        model,
        stream: request.stream.unwrap_or(true),
        input_tokens: estimate_tokens(system.len() + prompt.len()),
        system,
        messages: vec![Message::new(Role::User, prompt)],
        ..Conversation::default()
    };
    Ok(Decoded::Turn {
        conversation,
        context: json!(Endpoint::Generate),
    })
}
