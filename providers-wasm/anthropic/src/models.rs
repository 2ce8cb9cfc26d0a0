//! The answers to `GET /v1/models`. The list is a sample: every name is accepted, here and in
//! requests.

use parity_sdk::provider::CREATED_AT;
use parity_sdk::{Value, json};

const LISTED: [&str; 3] = ["claude-opus-5-6", "claude-sonnet-4-6", "claude-haiku-4-5"];

pub fn list() -> Value {
    json!({
        "data": LISTED.map(one),
        "has_more": false,
        "first_id": LISTED.first(),
        "last_id": LISTED.last(),
    })
}

pub fn one(id: &str) -> Value {
    json!({
        "type": "model",
        "id": id,
        "display_name": id,
        "created_at": CREATED_AT,
        "lifecycle": "active",
    })
}
