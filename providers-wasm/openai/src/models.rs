//! The answers to `GET /v1/models`. The list is a sample: every name is accepted, here and in
//! requests.

use parity_sdk::provider::Response;
use parity_sdk::{Value, json};

use crate::common::CREATED;

const LISTED: [&str; 4] = [
    "gpt-6.3-astra",
    "gpt-5.5",
    "text-embedding-3-small",
    "text-embedding-3-large",
];

pub fn list() -> Response {
    let list = json!({ "object": "list", "data": LISTED.map(model) });
    Response::json(200, &list)
}

pub fn one(id: &str) -> Response {
    Response::json(200, &model(id))
}

fn model(id: &str) -> Value {
    json!({ "id": id, "object": "model", "created": CREATED, "owned_by": "parity" })
}
