//! Ollama's own API. It needs no key, and streams JSON lines unless a request says otherwise.
//!
//! `chat` and `generate` each make a neutral conversation, and `encode` writes the scenario's reply to
//! either. `embeddings` does both for its own requests, and `models` answers without a scenario.

mod chat;
mod embeddings;
mod encode;
mod generate;
mod models;

use parity_sdk::model::Reply;
use parity_sdk::provider::{
    ApiError, Decoded, Description, Embedded, Fragments, Head, Order, Provider, Recording,
    Response, Route, Upstream, Variables,
};
use parity_sdk::{Result, Value, json, require};

const ENDPOINTS: [(&str, &str); 8] = [
    ("POST", "/api/chat"),
    ("POST", "/api/generate"),
    ("POST", "/api/embed"),
    ("POST", "/api/embeddings"),
    ("POST", "/api/show"),
    ("GET", "/api/tags"),
    ("GET", "/api/ps"),
    ("GET", "/api/version"),
];

/// The provider.
pub struct Ollama;

parity_sdk::provider!(Ollama);

impl Provider for Ollama {
    fn describe() -> Description {
        Description {
            routes: ENDPOINTS
                .map(|(method, path)| Route::new(method, path))
                .into(),
            recording: recording(),
            variables: variables(),
        }
    }

    fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
        require!(
            head.method == "GET" || !body.is_empty(),
            "missing request body"
        );
        match head.path.trim_start_matches("/api/") {
            "chat" => chat::decode(head, body),
            "generate" => generate::decode(body),
            "embed" => embeddings::decode_list(body),
            "embeddings" => embeddings::decode_single(body),
            "show" => Ok(whole(200, &models::show(body)?).answer("models")),
            "tags" => Ok(whole(200, &models::list()).answer("models")),
            "ps" => Ok(whole(200, &json!({ "models": [] })).answer("models")),
            _ => Ok(whole(200, &json!({ "version": models::VERSION })).answer("version")),
        }
    }

    fn reply(order: &Order, reply: &Reply) -> Result<Response> {
        encode::reply(order, reply)
    }

    fn embeddings(order: &Order, inputs: &[Embedded]) -> Result<Response> {
        embeddings::encode(order, inputs)
    }

    fn error(_: &Order, error: &ApiError) -> Response {
        whole(error.status, &error_body(error))
    }
}

/// A response whose body is one JSON value.
fn whole(status: u16, body: &impl serde::Serialize) -> Response {
    let body = serde_json::to_vec(body).expect("a body is made of JSON values");
    Response::new(status, "application/json; charset=utf-8", vec![body])
}

/// An error, as a whole body and as a line of a stream.
fn error_body(error: &ApiError) -> Value {
    match error.overflow {
        Some(_) => json!({ "error": "the input length exceeds the context length" }),
        None => json!({ "error": error.message }),
    }
}

/// The name of the model, which every request must have.
fn required_model(model: Option<String>) -> Result<String, ApiError> {
    let model = model.unwrap_or_default();
    require!(!model.is_empty(), "model is required");
    Ok(model)
}

/// The variables that this API's clients read.
fn variables() -> Variables {
    let base_urls = [
        "OLLAMA_HOST",
        "OLLAMA_API_BASE", // LiteLLM
        "OLLAMA_BASE_URL", // LangChain and Pydantic AI
    ];
    let ollama =
        Upstream::new(&base_urls, &["OLLAMA_API_KEY"]).vendor_url("http://127.0.0.1:11434");

    let mut variables = Variables::default()
        .upstream(ollama)
        .other_key("OLLAMA_API_KEY");
    for name in base_urls {
        variables = variables.base_url(name, "");
    }
    variables
}

/// What the recorder must know of this API.
fn recording() -> Recording {
    let streamed_texts = [
        "$.body.message.content",
        "$.body.message.thinking",
        "$.body.response",
        "$.body.thinking",
    ];
    let fragments = streamed_texts.map(|text| Fragments::new(&[text], &[]));
    Recording::new(fragments, &[], &[])
}
