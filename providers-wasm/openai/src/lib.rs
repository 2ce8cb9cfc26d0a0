//! The OpenAI API, also as Azure serves it.
//!
//! `routes` says which endpoint a path names. `chat`, `responses`, `transcription` and `embeddings`
//! each decode their requests and encode their answers, and `models` answers by itself. `common`
//! has what the endpoints share.

mod chat;
mod common;
mod embeddings;
mod models;
mod responses;
mod routes;
mod transcription;

use parity_sdk::model::{Preset, Reply, Transcript};
use parity_sdk::provider::{
    ApiError, Decoded, Description, Embedded, Fragments, Head, Order, Provider, Recording,
    Response, Upstream, Variables, Verdict, checksum,
};
use parity_sdk::{Result, json};
use serde::Deserialize;

use common::errors;
use routes::{Endpoint, Target};

/// What a reply needs to know of its request, under the name of the API that decoded it.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Context {
    Chat(chat::Context),
    Responses(responses::Context),
}

/// The provider.
pub struct OpenAi;

parity_sdk::provider!(OpenAi);

impl Provider for OpenAi {
    fn describe() -> Description {
        Description {
            routes: routes::all(),
            recording: recording(),
            variables: variables(),
        }
    }

    fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
        let target = Target::of(head)?;
        check_key(head)?;

        // An answer for which no scenario is needed. The journal lists the call as `kind`.
        let own_answer = |kind: &str, response: Response| {
            Ok(with_request_id(response, &checksum(body)).answer(kind))
        };
        match target.endpoint {
            Endpoint::Chat => chat::decode(head, body, target.deployment),
            Endpoint::Responses => responses::decode(head, body),
            Endpoint::Transcriptions => transcription::decode(head, body, target.deployment),
            Endpoint::InputTokens => match responses::decode(head, body)? {
                Decoded::Turn { conversation, .. } => {
                    own_answer("count_tokens", token_count(conversation.input_tokens))
                }
                recall => Ok(recall),
            },
            Endpoint::Embeddings => embeddings::decode(body, target.deployment),
            Endpoint::ResponsesSocket => own_answer("upgrade", no_websocket()),
            Endpoint::ListModels => own_answer("models", models::list()),
            Endpoint::Model { id } => own_answer("models", models::one(id)),
            Endpoint::Unknown => {
                let message = format!("Invalid method for URL ({} {})", head.method, head.path);
                Err(ApiError::new(405, message))
            }
        }
    }

    fn reply(order: &Order, reply: &Reply) -> Result<Response> {
        let response = match order.read_context()? {
            Context::Chat(context) => chat::encode(order, reply, &context),
            Context::Responses(context) => responses::encode(order, reply, &context),
        };
        Ok(with_request_id(response, &order.id))
    }

    fn transcript(order: &Order, transcript: &Transcript) -> Result<Response> {
        let response = transcription::encode(order, transcript)?;
        Ok(with_request_id(response, &order.id))
    }

    fn embeddings(order: &Order, inputs: &[Embedded]) -> Result<Response> {
        let response = embeddings::encode(order, inputs)?;
        Ok(with_request_id(response, &order.id))
    }

    fn error(order: &Order, error: &ApiError) -> Response {
        with_request_id(errors::response(error), &order.id)
    }
}

fn check_key(head: &Head) -> Verdict {
    if head.has_any(&["authorization", "api-key"]) {
        return Ok(());
    }
    let message = "You didn't provide an API key. \
                   Send `Authorization: Bearer KEY` or `api-key: KEY`; any key will do.";
    Err(ApiError::new(401, message))
}

fn token_count(input_tokens: u64) -> Response {
    let body = json!({ "object": "response.input_tokens", "input_tokens": input_tokens });
    Response::json(200, &body)
}

/// Codex falls back to POST at once on a 426, but retries any other status for seconds.
fn no_websocket() -> Response {
    let message = "This mock serves Responses by POST, not over a WebSocket.";
    errors::response(&ApiError::new(426, message))
}

fn with_request_id(response: Response, id: &str) -> Response {
    response.with_header("x-request-id", format!("req_{id}"))
}

/// The variables that this API's clients read.
fn variables() -> Variables {
    let azure = Upstream::new(
        &["AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"],
        &[
            "AZURE_OPENAI_API_KEY",
            "AZURE_API_KEY",
            "AZURE_OPENAI_AD_TOKEN",
            "AZURE_AD_TOKEN",
        ],
    )
    .header("api-key")
    .path("/openai/*")
    .path("*/deployments/*");
    let openai = Upstream::new(&["OPENAI_BASE_URL", "OPENAI_API_BASE"], &["OPENAI_API_KEY"])
        .vendor_url("https://api.openai.com/v1")
        .path("/v1/*");

    let mut variables = Variables::default()
        .upstream(azure)
        .upstream(openai)
        .base_url("OPENAI_BASE_URL", "/v1")
        .base_url("OPENAI_API_BASE", "/v1") // LangChain and LiteLLM
        .base_url("AZURE_OPENAI_ENDPOINT", "")
        .base_url("AZURE_API_BASE", "") // LiteLLM
        .key("OPENAI_API_KEY")
        .key("AZURE_OPENAI_API_KEY")
        .key("AZURE_API_KEY") // LiteLLM and Vercel's SDK
        .other_key("CODEX_API_KEY")
        .other_key("OPENAI_ADMIN_KEY")
        .other_key("AZURE_OPENAI_AD_TOKEN")
        .other_key("AZURE_AD_TOKEN");

    // Python's module-level client will not choose between OpenAI's variables and Azure's.
    variables.presets.push(Preset {
        name: "OPENAI_API_TYPE".into(),
        value: "openai".into(),
        beside_key: "OPENAI_API_KEY".into(),
    });
    variables
}

/// What the recorder must know of this API.
fn recording() -> Recording {
    let chat_texts = [
        "$.body.choices[*].delta.content",
        "$.body.choices[*].delta.refusal",
        "$.body.choices[*].delta.reasoning_content",
        "$.body.choices[*].delta.tool_calls[*].function.arguments",
    ];
    let mut fragments = Vec::new();
    for text in chat_texts {
        fragments.push(Fragments::new(&[text], &["index"]));
    }

    // Responses streams every text in `delta`, and these members tell the texts apart.
    let place = [
        "type",
        "item_id",
        "output_index",
        "content_index",
        "summary_index",
    ];
    fragments.push(Fragments::new(&["$.body.delta"], &place));

    let token_counts = [
        "$.body.usage",
        "$.body.response.usage",
        "$.body.input_tokens",
    ];
    let volatile_fields = ["$.body.prompt_cache_key", "$.body.client_metadata"];
    Recording::new(fragments, &token_counts, &volatile_fields)
}
