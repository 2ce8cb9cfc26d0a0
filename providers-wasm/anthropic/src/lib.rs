//! The Anthropic Messages API.

mod decode;
mod encode;
mod events;
mod models;
mod request;
mod validate;

use parity_sdk::model::Reply;
use parity_sdk::provider::{
    ApiError, Decoded, Description, Fragments, Head, Order, Provider, Recording, Response, Route,
    checksum, parse,
};
use parity_sdk::{Result, Value, json};

const COUNT_TOKENS: &str = "/v1/messages/count_tokens";
const VERTEX: &str = "/v1/projects/*/locations/*/publishers/anthropic/models/*";
/// Stands where the model does in a Vertex path.
const VERTEX_COUNT_TOKENS: &str = "count-tokens";

pub struct Anthropic;

impl Provider for Anthropic {
    fn describe() -> Description {
        let posts = [
            "/v1/messages",
            COUNT_TOKENS,
            &format!("{VERTEX}:rawPredict"),
            &format!("{VERTEX}:streamRawPredict"),
        ]
        .map(|path| Route::new("POST", path));
        let gets = ["/v1/models", "/v1/models/*"]
            .map(|path| Route::new("GET", path).with_header("anthropic-version"));
        let texts = [
            "$.body.content_block.text",
            "$.body.content_block.thinking",
            "$.body.delta.text",
            "$.body.delta.thinking",
            "$.body.delta.partial_json",
        ];
        let counts = [
            "$.body.usage",
            "$.body.message.usage",
            "$.body.input_tokens",
        ];
        let recording = Recording::new(
            [Fragments::new(&texts, &["index"])],
            &counts,
            &["$.body.metadata.user_id"],
        );
        Description {
            routes: posts.into_iter().chain(gets).collect(),
            recording,
        }
    }

    fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
        let answer = |kind: &str, json: Value| {
            Ok(Response::json(200, &json)
                .with_header("request-id", format!("req_{}", checksum(body)))
                .answer(kind))
        };
        validate::key(head)?;
        if head.method == "GET" {
            validate::header_version(head)?;
            return answer(
                "models",
                head.path
                    .strip_prefix("/v1/models/")
                    .map_or_else(models::list, models::one),
            );
        }
        let mut request: request::Request = parse(body)?;
        let on_vertex = vertex_model(&head.path);
        let counts = head.path == COUNT_TOKENS || on_vertex == Some(VERTEX_COUNT_TOKENS);
        if let Some(model) = on_vertex.filter(|_| !counts) {
            request.model = Some(model.into());
        }
        let version = if on_vertex.is_some() {
            validate::body_version(&request)
        } else {
            validate::header_version(head)
        };
        validate::request(&request, version?)?;
        if counts {
            return answer("count_tokens", json!({ "input_tokens": request.tokens() }));
        }
        let max_tokens = request
            .max_tokens
            .ok_or_else(|| ApiError::invalid("max_tokens: Field required"))?;
        let context = Value::Bool(max_tokens == 0);
        Ok(Decoded::Turn {
            conversation: decode::conversation(&request, head.whole),
            context,
        })
    }

    fn reply(order: &Order, reply: &Reply) -> Result<Response> {
        encode::reply(order, reply)
    }

    fn error(order: &Order, error: &ApiError) -> Response {
        encode::error(order, error)
    }
}

parity_sdk::provider!(Anthropic);

fn vertex_model(path: &str) -> Option<&str> {
    Some(path.rsplit_once("/models/")?.1.rsplit_once(':')?.0)
}
