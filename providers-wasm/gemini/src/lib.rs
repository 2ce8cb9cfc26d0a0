//! The Gemini API, also as Vertex serves it.

mod decode;
mod embeddings;
mod encode;
mod request;
mod validate;

use parity_sdk::model::Reply;
use parity_sdk::provider::{
    ApiError, Decoded, Description, Fragments, Head, Order, Provider, Recording, Response, Route,
    Verdict, parse,
};
use parity_sdk::{Result, Value, json};

use encode::Context;
use request::Request;

const VERTEX: &str = "publishers/google";
const STREAM: &str = "streamGenerateContent";
const GENERATING: [&str; 3] = ["generateContent", STREAM, "countTokens"];
const EMBEDDING: [&str; 2] = ["embedContent", "batchEmbedContents"];
/// A sample: every name is accepted, here and in requests.
const LISTED_MODELS: [&str; 3] = ["gemini-3.8-flash", "gemini-2.5-pro", "gemini-embedding-001"];

pub struct Gemini;

impl Provider for Gemini {
    fn describe() -> Description {
        let post =
            |root: &str, action: &str| Route::new("POST", &format!("{root}/models/*:{action}"));
        let vertex = ["/v1", "/v1beta1"].map(|version| format!("{version}/*{VERTEX}"));
        let mut routes: Vec<Route> = vertex.iter().map(|root| post(root, "predict")).collect();
        for root in ["/v1", "/v1beta", &vertex[0], &vertex[1]] {
            routes.extend(
                GENERATING
                    .iter()
                    .chain(&EMBEDDING)
                    .map(|action| post(root, action)),
            );
        }
        for path in ["models", "models/*"] {
            routes.push(Route::new("GET", &format!("/v1beta/{path}")));
            routes.push(Route::new("GET", &format!("/v1/{path}")).with_header("x-goog-api-key"));
        }
        let text = Fragments::new(
            &["$.body.candidates[*].content.parts[*].text"],
            &["index", "thought"],
        );
        let counts = [
            "$.body.usageMetadata",
            "$.body[*].usageMetadata",
            "$.body.totalTokens",
        ];
        Description {
            routes,
            recording: Recording::new([text], &counts, &[]),
        }
    }

    fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
        let on_vertex = head.path.contains(VERTEX);
        key(head, on_vertex)?;
        let Some((_, name)) = head.path.rsplit_once("/models/") else {
            return Ok(
                Response::json(200, &json!({ "models": LISTED_MODELS.map(model) }))
                    .answer("models"),
            );
        };
        if head.method == "GET" {
            return Ok(Response::json(200, &model(name)).answer("models"));
        }
        let (model, action) = name.rsplit_once(':').unwrap_or_default();
        if !GENERATING.contains(&action) {
            return Ok(embeddings::answer(action, body)?.answer("embeddings"));
        }
        let request: Request = parse(body)?;
        if action == "countTokens" {
            let request = request
                .generate_content_request
                .as_deref()
                .unwrap_or(&request);
            validate::shape(request)?;
            return Ok(
                Response::json(200, &json!({ "totalTokens": request.tokens() }))
                    .answer("count_tokens"),
            );
        }
        let context = Context {
            signs: signs(model),
            sse: head.parameter("alt") == Some("sse"),
            on_vertex,
        };
        validate::shape(&request)?;
        validate::history(&request.contents, context.signs)?;
        let conversation = decode::conversation(&request, model, action == STREAM, head.whole);
        Ok(Decoded::Turn {
            conversation,
            context: json!(context),
        })
    }

    fn reply(order: &Order, reply: &Reply) -> Result<Response> {
        encode::reply(order, reply)
    }

    fn error(_: &Order, error: &ApiError) -> Response {
        encode::error(error)
    }
}

parity_sdk::provider!(Gemini);

fn key(head: &Head, on_vertex: bool) -> Verdict {
    if head.has_any(&["x-goog-api-key", "authorization"])
        || head.parameter("key").is_some_and(|key| !key.is_empty())
    {
        return Ok(());
    }
    let message = "Method doesn't allow unregistered callers. Send `x-goog-api-key`, `?key=` or a bearer token; any will do.";
    Err(ApiError::new(if on_vertex { 401 } else { 403 }, message))
}

/// Whether the model is Gemini 3 or later, which gives its calls ids and thought signatures.
fn signs(model: &str) -> bool {
    let major = model
        .strip_prefix("gemini-")
        .and_then(|rest| rest.split(['.', '-']).next()?.parse::<u32>().ok());
    major.is_some_and(|major| major >= 3)
}

fn model(id: &str) -> Value {
    let actions = if id.contains("embedding") {
        &EMBEDDING[..]
    } else {
        &GENERATING
    };
    json!({
        "name": format!("models/{id}"), "version": "001", "displayName": id,
        "inputTokenLimit": 1_048_576, "outputTokenLimit": 65_536, "supportedGenerationMethods": actions,
    })
}
