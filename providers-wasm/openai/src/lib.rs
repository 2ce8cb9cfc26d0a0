//! The OpenAI API, also as Azure serves it: Chat Completions, Responses, embeddings, transcription and models.

mod chat;
mod common;
mod embeddings;
mod responses;
mod transcription;

use parity_sdk::model::{Reply, Transcript};
use parity_sdk::provider::{
    ApiError, Decoded, Description, Fragments, Head, Order, Provider, Recording, Response, Route,
    checksum,
};
use parity_sdk::{Result, Value, json};

use common::CREATED;

/// OpenAI's, then Azure's current one, then Azure's older one, which needs an `api-version`.
const ROOTS: [&str; 3] = ["/v1", "/openai/v1", "/openai"];
const CHAT: &str = "/chat/completions";
const EMBEDDINGS: &str = "/embeddings";
const RESPONSES: &str = "/responses";
const INPUT_TOKENS: &str = "/responses/input_tokens";
const TRANSCRIPTIONS: &str = "/audio/transcriptions";
const MODELS: &str = "/models";
/// A sample: every name is accepted, here and in requests.
const LISTED_MODELS: [&str; 4] = [
    "gpt-6.3-astra",
    "gpt-5.5",
    "text-embedding-3-small",
    "text-embedding-3-large",
];
const REQUEST_ID: &str = "x-request-id";

/// What a reply needs to know of its request, under the name of the API that decoded it.
#[derive(serde::Deserialize)]
#[serde(rename_all = "snake_case")]
enum Context {
    Chat(chat::Context),
    Responses(responses::Context),
}

pub struct OpenAi;

impl Provider for OpenAi {
    fn describe() -> Description {
        let posts =
            [CHAT, RESPONSES, INPUT_TOKENS, EMBEDDINGS, TRANSCRIPTIONS].map(|path| ("POST", path));
        let gets = [RESPONSES, MODELS, "/models/*"].map(|path| ("GET", path));
        let under = |root| {
            posts
                .iter()
                .chain(&gets)
                .map(move |(method, path)| Route::new(method, &format!("{root}{path}")))
        };
        let deployed = [CHAT, EMBEDDINGS, TRANSCRIPTIONS]
            .map(|path| Route::new("POST", &format!("/openai/deployments/*{path}")));
        let chat = [
            "content",
            "refusal",
            "reasoning_content",
            "tool_calls[*].function.arguments",
        ];
        let chat = chat
            .map(|text| Fragments::new(&[&format!("$.body.choices[*].delta.{text}")], &["index"]));
        let item = Fragments::new(
            &["$.body.delta"],
            &[
                "type",
                "item_id",
                "output_index",
                "content_index",
                "summary_index",
            ],
        );
        let recording = Recording::new(
            [&chat[..], &[item]].concat(),
            &[
                "$.body.usage",
                "$.body.response.usage",
                "$.body.input_tokens",
            ],
            &["$.body.prompt_cache_key", "$.body.client_metadata"],
        );
        Description {
            routes: ROOTS.into_iter().flat_map(under).chain(deployed).collect(),
            recording,
        }
    }

    fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
        let (deployment, endpoint) = locate(head)?;
        if !head.has_any(&["authorization", "api-key"]) {
            let message = "You didn't provide an API key. Send `Authorization: Bearer KEY` or `api-key: KEY`; any key will do.";
            return Err(ApiError::new(401, message));
        }
        let (kind, response) = match (head.method.as_str(), endpoint) {
            ("POST", CHAT) => return chat::decode(head, body, deployment),
            ("POST", RESPONSES | INPUT_TOKENS) => match responses::decode(head, body)? {
                Decoded::Turn { conversation, .. } if endpoint == INPUT_TOKENS => {
                    let count = json!({ "object": "response.input_tokens", "input_tokens": conversation.input_tokens });
                    ("count_tokens", Response::json(200, &count))
                }
                decoded => return Ok(decoded),
            },
            ("POST", TRANSCRIPTIONS) => return transcription::decode(head, body, deployment),
            ("POST", EMBEDDINGS) => ("embeddings", embeddings::answer(body, deployment)?),
            // Codex falls back to POST at once on 426, but retries any other status for seconds.
            ("GET", RESPONSES) if head.has_any(&["upgrade"]) => (
                "upgrade",
                failure(&ApiError::new(
                    426,
                    "This mock serves Responses by POST, not over a WebSocket.",
                )),
            ),
            ("GET", MODELS) => (
                "models",
                Response::json(
                    200,
                    &json!({ "object": "list", "data": LISTED_MODELS.map(model) }),
                ),
            ),
            (method, _) => match endpoint.strip_prefix("/models/") {
                Some(id) => ("models", Response::json(200, &model(id))),
                None => {
                    return Err(ApiError::new(
                        405,
                        format!("Invalid method for URL ({method} {})", head.path),
                    ));
                }
            },
        };
        Ok(response
            .with_header(REQUEST_ID, format!("req_{}", checksum(body)))
            .answer(kind))
    }

    fn reply(order: &Order, reply: &Reply) -> Result<Response> {
        let response = match order.read_context()? {
            Context::Chat(context) => chat::encode(order, reply, &context),
            Context::Responses(context) => responses::encode(order, reply, &context),
        };
        Ok(response.with_header(REQUEST_ID, format!("req_{}", order.id)))
    }

    fn transcript(order: &Order, transcript: &Transcript) -> Result<Response> {
        Ok(transcription::encode(order, transcript)?
            .with_header(REQUEST_ID, format!("req_{}", order.id)))
    }

    fn error(order: &Order, error: &ApiError) -> Response {
        failure(error).with_header(REQUEST_ID, format!("req_{}", order.id))
    }
}

parity_sdk::provider!(OpenAi);

/// Splits a path into Azure's deployment, if it names one, and the endpoint.
fn locate(head: &Head) -> Result<(Option<&str>, &str), ApiError> {
    let below = |root| Some((root, head.path.strip_prefix(root)?));
    let (root, rest) = ROOTS.into_iter().find_map(below).unwrap_or_default();
    if root == "/openai" && head.parameter("api-version").is_none_or(str::is_empty) {
        return Err(ApiError::new(
            404,
            "Resource not found: this path needs the `api-version` query parameter.",
        ));
    }
    let deployed = rest
        .strip_prefix("/deployments/")
        .and_then(|rest| Some(rest.split_at(rest.find('/')?)));
    Ok(deployed.map_or((None, rest), |(deployment, endpoint)| {
        (Some(deployment), endpoint)
    }))
}

fn model(id: &str) -> Value {
    json!({ "id": id, "object": "model", "created": CREATED, "owned_by": "parity" })
}

fn failure(error: &ApiError) -> Response {
    Response::json(error.status, &common::error_body(error))
}
