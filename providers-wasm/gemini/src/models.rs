//! What a model's name implies, and the answers to `GET /v1beta/models`. The list is a sample:
//! every name is accepted, here and in requests.

use parity_sdk::{Value, json};

use crate::routes::{EMBEDDING, GENERATING};

const LISTED: [&str; 3] = ["gemini-3.8-flash", "gemini-2.5-pro", "gemini-embedding-001"];
/// The first generation of models whose tool calls have ids and thought signatures.
const FIRST_SIGNING_GENERATION: u32 = 3;

pub fn list() -> Value {
    json!({ "models": LISTED.map(one) })
}

pub fn one(id: &str) -> Value {
    let actions: &[&str] = if id.contains("embedding") {
        &EMBEDDING
    } else {
        &GENERATING
    };
    json!({
        "name": format!("models/{id}"),
        "version": "001",
        "displayName": id,
        "inputTokenLimit": 1_048_576,
        "outputTokenLimit": 65_536,
        "supportedGenerationMethods": actions,
    })
}

/// Whether the model gives its tool calls ids and thought signatures.
pub fn signs_tool_calls(model: &str) -> bool {
    generation(model).is_some_and(|generation| generation >= FIRST_SIGNING_GENERATION)
}

/// The 2 of `gemini-2.5-pro`.
fn generation(model: &str) -> Option<u32> {
    let version = model.strip_prefix("gemini-")?;
    let major = version.split(['.', '-']).next()?;
    major.parse().ok()
}
