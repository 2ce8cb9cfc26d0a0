//! The answers to `/api/tags` and `/api/show`. The list is a sample: every name is accepted, here and
//! in requests.

use parity_sdk::provider::{ApiError, CREATED_AT, checksum, parse};
use parity_sdk::{Value, json};
use serde::Deserialize;

use crate::embeddings::DIMENSIONS;
use crate::required_model;

/// The version of the server whose answers these were compared with.
pub const VERSION: &str = "0.24.0";
const LISTED: [&str; 2] = ["llama3.2:latest", "nomic-embed-text:latest"];
const SIZE_BYTES: u64 = 2_000_000_000;
const CONTEXT_TOKENS: u64 = 131_072;
const TEMPLATE: &str = "{{ .Tools }}{{ .Prompt }}";

pub fn list() -> Value {
    let listed = |name: &str| {
        json!({
            "name": name,
            "model": name,
            "modified_at": CREATED_AT,
            "size": SIZE_BYTES,
            "digest": checksum(name.as_bytes()).repeat(4),
            "details": details(),
        })
    };
    json!({ "models": LISTED.map(listed) })
}

pub fn show(body: &[u8]) -> Result<Value, ApiError> {
    #[derive(Deserialize)]
    #[serde(expecting = "a JSON object")]
    struct Request {
        model: Option<String>,
        /// What older clients send.
        name: Option<String>,
    }
    let request: Request = parse(body)?;
    let model = required_model(request.model.or(request.name))?;

    let capabilities: &[&str] = if model.contains("embed") {
        &["embedding"]
    } else {
        &["completion", "tools", "thinking", "vision"]
    };
    Ok(json!({
        "modelfile": format!("FROM {model}\n"),
        "parameters": "",
        "template": TEMPLATE,
        "details": details(),
        "model_info": {
            "general.architecture": "llama",
            "llama.context_length": CONTEXT_TOKENS,
            "llama.embedding_length": DIMENSIONS,
        },
        "tensors": [],
        "capabilities": capabilities,
        "modified_at": CREATED_AT,
    }))
}

fn details() -> Value {
    json!({
        "parent_model": "",
        "format": "gguf",
        "family": "llama",
        "families": ["llama"],
        "parameter_size": "3.2B",
        "quantization_level": "Q4_K_M",
    })
}
