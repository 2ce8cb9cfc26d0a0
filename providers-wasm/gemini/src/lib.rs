//! The Gemini API, also as Vertex serves it.
//!
//! On the way in, `routes` says which endpoint a path names, `request` reads the body, `validate`
//! refuses what the real API would, and `decode` makes the neutral conversation. On the way out,
//! `encode` writes the scenario's reply. `embeddings` does both for its own requests, and `caches`,
//! `files` and `models` answer without a scenario.

mod caches;
mod decode;
mod embeddings;
mod encode;
mod files;
mod models;
mod request;
mod routes;
mod validate;

use parity_sdk::model::Reply;
use parity_sdk::provider::{
    ApiError, Decoded, Description, Embedded, Fragments, Head, Order, Provider, Recording,
    Response, Upstream, Variables, parse,
};
use parity_sdk::{Result, Value, json, recall, require};

use caches::Cache;
use encode::Context;
use request::Request;
use routes::Endpoint;

/// The provider.
pub struct Gemini;

parity_sdk::provider!(Gemini);

impl Provider for Gemini {
    fn describe() -> Description {
        Description {
            routes: routes::all(),
            recording: recording(),
            variables: variables(),
        }
    }

    fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
        if let Some(unserved) = head.unserved_if_base_url_is_wrong() {
            return Ok(unserved);
        }
        let endpoint = Endpoint::of(head);
        if !(matches!(endpoint, Endpoint::Upload) && files::is_piece(head)) {
            validate::key(head, routes::is_on_vertex(head))?;
        }

        match endpoint {
            Endpoint::Generate { model, stream } => turn(head, body, model, stream),
            Endpoint::CountTokens => Ok(own_answer("count_tokens", &count_tokens(body)?)),
            Endpoint::Embed { model } => embeddings::single(model, body),
            Endpoint::EmbedBatch { model } => embeddings::batch(model, body),
            Endpoint::Predict { model } => embeddings::predict(model, body),
            Endpoint::Caches { id } => caches::decode(head, id, body),
            Endpoint::Files { id } => files::decode(head, id),
            Endpoint::Upload => files::upload(head, body),
            Endpoint::ListModels if routes::is_on_vertex(head) => {
                let list = json!({ "publisherModels": models::list()["models"] });
                Ok(own_answer("models", &list))
            }
            Endpoint::ListModels => Ok(own_answer("models", &models::list())),
            Endpoint::Model { id } => Ok(own_answer("models", &models::one(id))),
        }
    }

    fn reply(order: &Order, reply: &Reply) -> Result<Response> {
        encode::reply(order, reply)
    }

    fn embeddings(order: &Order, inputs: &[Embedded]) -> Result<Response> {
        embeddings::encode(order, inputs)
    }

    fn error(_: &Order, error: &ApiError) -> Response {
        Response::json(error.status, &encode::error_body(error))
    }
}

/// Checks a request for content, and hands it to a scenario.
fn turn(head: &Head, body: &[u8], model: &str, stream: bool) -> Result<Decoded, ApiError> {
    let mut cache: Option<Cache> = None;
    let mut request: Request = parse(body)?;
    validate::shape(&request)?;

    // A cache that is not known may have been made outside the test, and counts as empty.
    if let Some(name) = &request.cached_content {
        require!(
            request.system_instruction.is_none() && request.tools.is_empty(),
            "CachedContent can not be used with GenerateContent request setting system_instruction, \
             tools or tool_config."
        );
        cache = recall!(head, caches::key(name)).read()?;
    }
    let cached_tokens = match &cache {
        Some(cache) => cache.add_to(&mut request)?,
        None => 0,
    };

    let context = Context {
        signs: models::signs_tool_calls(model),
        sse: head.parameter("alt") == Some("sse"),
        on_vertex: routes::is_on_vertex(head),
        cached_tokens,
    };
    validate::history(&request.contents, context.signs)?;

    Ok(Decoded::Turn {
        conversation: decode::conversation(&request, model, stream, head.whole),
        context: json!(context),
    })
}

fn count_tokens(body: &[u8]) -> Result<Value, ApiError> {
    let outer: Request = parse(body)?;
    let request = outer.generate_content_request.as_deref().unwrap_or(&outer);
    validate::shape(request)?;
    Ok(json!({ "totalTokens": request.tokens() }))
}

/// An answer for which no scenario is needed. The journal lists the call as `kind`.
fn own_answer(kind: &str, answer: &Value) -> Decoded {
    Response::json(200, answer).answer(kind)
}

/// The variables that this API's clients read.
fn variables() -> Variables {
    let vertex = Upstream::new(
        &["GOOGLE_VERTEX_BASE_URL"],
        &["GOOGLE_VERTEX_API_KEY", "GOOGLE_API_KEY"],
    )
    .path("*/publishers/google/*")
    .path("/v1/projects/*")
    .path("/v1beta1/*");
    let gemini = Upstream::new(
        &["GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"],
        &[
            "GOOGLE_API_KEY",
            "GEMINI_API_KEY",
            "GOOGLE_GENERATIVE_AI_API_KEY",
            "GOOGLE_GENAI_API_KEY",
        ],
    )
    .vendor_url("https://generativelanguage.googleapis.com")
    .header("x-goog-api-key")
    .path("/v1beta/*");

    Variables::default()
        .upstream(vertex)
        .upstream(gemini)
        .base_url("GOOGLE_GEMINI_BASE_URL", "")
        .base_url("GOOGLE_VERTEX_BASE_URL", "")
        .base_url("GEMINI_API_BASE", "") // LiteLLM
        .key("GEMINI_API_KEY")
        .key("GOOGLE_GENERATIVE_AI_API_KEY") // Vercel's SDK
        .other_key("GOOGLE_API_KEY")
        .other_key("GOOGLE_GENAI_API_KEY")
        .other_key("GOOGLE_GENAI_ACCESS_TOKEN")
        .other_key("GOOGLE_VERTEX_API_KEY")
}

/// What the recorder must know of this API.
fn recording() -> Recording {
    let streamed_texts = ["$.body.candidates[*].content.parts[*].text"];
    let fragments = Fragments::new(&streamed_texts, &["index", "thought"]);
    let token_counts = [
        "$.body.usageMetadata",
        "$.body[*].usageMetadata",
        "$.body.totalTokens",
    ];
    Recording::new([fragments], &token_counts, &[])
}
