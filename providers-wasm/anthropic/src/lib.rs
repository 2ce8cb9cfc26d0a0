//! The Anthropic Messages API, also as Vertex serves it.
//!
//! On the way in, `routes` says which endpoint a path names, `request` reads the body, `validate`
//! and `pairing` refuse what the real API would, and `decode` makes the neutral conversation.
//! On the way out, `encode` writes the scenario's reply with the types in `events`.

mod decode;
mod encode;
mod events;
mod models;
mod pairing;
mod request;
mod routes;
mod validate;

use parity_sdk::model::Reply;
use parity_sdk::provider::{
    ApiError, Decoded, Description, Fragments, Head, Order, Provider, Recording, Response,
    Upstream, Variables, checksum, parse,
};
use parity_sdk::{Result, Value, json};

use encode::Context;
use request::Request;
use routes::Endpoint;

/// The provider.
pub struct Anthropic;

parity_sdk::provider!(Anthropic);

impl Provider for Anthropic {
    fn describe() -> Description {
        Description {
            routes: routes::all(),
            recording: recording(),
            variables: variables(),
        }
    }

    fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
        validate::key(head)?;

        match Endpoint::of(head) {
            Endpoint::Models { id } => {
                validate::header_version(head)?;
                let models = id.map_or_else(models::list, models::one);
                Ok(own_answer("models", &models, body))
            }
            Endpoint::CountTokens { on_vertex } => {
                let request: Request = parse(body)?;
                validate::request(head, &request, on_vertex)?;
                let count = json!({ "input_tokens": request.tokens() });
                Ok(own_answer("count_tokens", &count, body))
            }
            Endpoint::Messages { vertex_model } => {
                let mut request: Request = parse(body)?;
                if let Some(model) = vertex_model {
                    request.model = Some(model.into());
                }
                validate::request(head, &request, vertex_model.is_some())?;
                turn(&request, head.whole)
            }
        }
    }

    fn reply(order: &Order, reply: &Reply) -> Result<Response> {
        let response = encode::reply(order, reply)?;
        Ok(with_request_id(response, &order.id))
    }

    fn error(order: &Order, error: &ApiError) -> Response {
        let response = Response::json(error.status, &encode::error_body(order, error));
        with_request_id(response, &order.id)
    }
}

/// Hands a valid request for a message to a scenario.
fn turn(request: &Request, whole: bool) -> Result<Decoded, ApiError> {
    let Some(max_tokens) = request.max_tokens else {
        return Err(ApiError::invalid("max_tokens: Field required"));
    };
    let context = Context {
        wants_no_output: max_tokens == 0,
    };
    Ok(Decoded::Turn {
        conversation: decode::conversation(request, whole),
        context: json!(context),
    })
}

/// An answer for which no scenario is needed. The journal lists the call as `kind`.
fn own_answer(kind: &str, answer: &Value, request_body: &[u8]) -> Decoded {
    let response = Response::json(200, answer);
    with_request_id(response, &checksum(request_body)).answer(kind)
}

fn with_request_id(response: Response, id: &str) -> Response {
    response.with_header("request-id", format!("req_{id}"))
}

/// The variables that this API's clients read.
fn variables() -> Variables {
    let vertex =
        Upstream::new(&["ANTHROPIC_VERTEX_BASE_URL"], &[]).path("*/publishers/anthropic/*");
    let anthropic = Upstream::new(
        &[
            "ANTHROPIC_BASE_URL",
            "ANTHROPIC_API_URL",
            "ANTHROPIC_API_BASE",
        ],
        &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    )
    .vendor_url("https://api.anthropic.com/v1")
    .header("anthropic-version");

    Variables::default()
        .upstream(vertex)
        .upstream(anthropic)
        .base_url("ANTHROPIC_BASE_URL", "")
        .base_url("MOCK_ANTHROPIC_BASE_URL", "")
        .base_url("ANTHROPIC_VERTEX_BASE_URL", "/v1")
        .base_url("ANTHROPIC_API_BASE", "") // LiteLLM
        .base_url("ANTHROPIC_API_URL", "") // LangChain
        .key("ANTHROPIC_API_KEY")
        .other_key("ANTHROPIC_AUTH_TOKEN")
        .other_key("CLAUDE_CODE_OAUTH_TOKEN")
}

/// What the recorder must know of this API.
fn recording() -> Recording {
    let streamed_texts = [
        "$.body.content_block.text",
        "$.body.content_block.thinking",
        "$.body.delta.text",
        "$.body.delta.thinking",
        "$.body.delta.partial_json",
    ];
    let fragments = Fragments::new(&streamed_texts, &["index"]);
    let token_counts = [
        "$.body.usage",
        "$.body.message.usage",
        "$.body.input_tokens",
    ];
    let volatile_fields = ["$.body.metadata.user_id"];
    Recording::new([fragments], &token_counts, &volatile_fields)
}
