//! The answers to `GET /v1/models`. The list is a sample: every name is accepted, here and in
//! requests.

use parity_sdk::provider::{CREATED, Decoded, Response};
use parity_sdk::{Value, json};

const LISTED: [&str; 4] = [
    "gpt-6.3-astra",
    "gpt-5.5",
    "text-embedding-3-small",
    "text-embedding-3-large",
];

/// `path` is the segments below `/models`. Other vendors' models have slashes in their names.
pub fn answer(path: &[&str]) -> Decoded {
    let body = match path {
        [] => json!({ "object": "list", "data": LISTED.map(model) }),
        _ => model(&path.join("/")),
    };
    Response::json(200, &body).answer("models")
}

fn model(id: &str) -> Value {
    json!({ "id": id, "object": "model", "created": CREATED, "owned_by": "parity" })
}
