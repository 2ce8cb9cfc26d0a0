//! Amazon Bedrock's runtime API.
//!
//! A path is `/model/MODEL/ACTION`. `converse` is the API that all models share. `invoke` takes each
//! model's own format, of which Anthropic's Messages and the `embeddings` are served. A stream is in
//! AWS's binary `frames`, and `errors` words a refusal.

mod converse;
mod embeddings;
mod errors;
mod frames;
mod invoke;

use parity_sdk::model::{Preset, Reply};
use parity_sdk::provider::{
    ApiError, Decoded, Description, Embedded, Fragments, Head, Order, Provider, Recording,
    Response, Route, Upstream, Variables, Verdict, checksum, messages, parse,
};
use parity_sdk::{Result, json};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

const CONVERSE: &str = "converse";
const CONVERSE_STREAM: &str = "converse-stream";
const INVOKE: &str = "invoke";
const INVOKE_STREAM: &str = "invoke-with-response-stream";
const COUNT_TOKENS: &str = "count-tokens";
/// How long the model is said to have taken.
const LATENCY_MS: u64 = 1;

/// What a reply needs to know of its request, under the name of the format that it was in.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Context {
    Converse,
    Messages(messages::Context),
}

/// The provider.
pub struct Bedrock;

parity_sdk::provider!(Bedrock);

impl Provider for Bedrock {
    fn describe() -> Description {
        let actions = [
            CONVERSE,
            CONVERSE_STREAM,
            INVOKE,
            INVOKE_STREAM,
            COUNT_TOKENS,
        ];
        let route = |action| Route::new("POST", &format!("/model/*/{action}"));
        Description {
            routes: actions.map(route).into(),
            recording: recording(),
            variables: variables(),
        }
    }

    fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
        check_key(head)?;
        let resource = head.path.strip_prefix("/model/").unwrap_or_default();
        let (model, action) = resource.rsplit_once('/').unwrap_or_default();
        let model = percent_decode_str(model).decode_utf8_lossy();

        match action {
            CONVERSE | CONVERSE_STREAM => {
                converse::decode(head, body, &model, action == CONVERSE_STREAM)
            }
            INVOKE | INVOKE_STREAM => invoke::decode(head, body, &model, action == INVOKE_STREAM),
            _ => count_tokens(head, body, &model),
        }
    }

    fn reply(order: &Order, reply: &Reply) -> Result<Response> {
        let response = match order.read_context()? {
            Context::Converse => converse::encode(order, reply)?,
            Context::Messages(context) => invoke::encode(order, reply, &context)?,
        };
        Ok(with_request_id(response, &order.id))
    }

    fn embeddings(order: &Order, inputs: &[Embedded]) -> Result<Response> {
        Ok(with_request_id(
            embeddings::encode(order, inputs)?,
            &order.id,
        ))
    }

    fn error(order: &Order, error: &ApiError) -> Response {
        with_request_id(errors::response(error), &order.id)
    }
}

/// The signature is not checked, since the host shows a provider no credentials.
fn check_key(head: &Head) -> Verdict {
    if head.has_any(&["authorization"]) {
        return Ok(());
    }
    let message =
        "Missing Authentication Token. Sign the request, or send a bearer token; any will do.";
    Err(ApiError::new(403, message).with_code("MissingAuthenticationTokenException"))
}

fn count_tokens(head: &Head, body: &[u8], model: &str) -> Result<Decoded, ApiError> {
    #[derive(Deserialize)]
    struct Request<'a> {
        #[serde(borrow)]
        input: Input<'a>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    enum Input<'a> {
        Converse(#[serde(borrow)] &'a RawValue),
        InvokeModel { body: String },
    }

    let tokens = match parse::<Request>(body)?.input {
        Input::Converse(request) => converse::count_tokens(request.get().as_bytes())?,
        Input::InvokeModel { body } => invoke::count_tokens(head, &body, model)?,
    };
    let response = Response::json(200, &json!({ "inputTokens": tokens }));
    Ok(with_request_id(response, &checksum(body)).answer("count_tokens"))
}

fn with_request_id(response: Response, id: &str) -> Response {
    response.with_header("x-amzn-requestid", as_uuid(id))
}

/// Up to 32 hex digits, in the form of a UUID.
fn as_uuid(id: &str) -> String {
    let digits = format!("{id:0>32}");
    [
        &digits[..8],
        &digits[8..12],
        &digits[12..16],
        &digits[16..20],
        &digits[20..],
    ]
    .join("-")
}

/// The variables that this API's clients read.
fn variables() -> Variables {
    let base_urls = [
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        "ANTHROPIC_BEDROCK_BASE_URL",
        "AWS_BEDROCK_RUNTIME_ENDPOINT", // LiteLLM
    ];
    let mut bedrock = Upstream::new(&base_urls, &["AWS_BEARER_TOKEN_BEDROCK"])
        .vendor_url("https://bedrock-runtime.{region}.amazonaws.com")
        .path("/guardrail/*");
    bedrock.signed = true;
    // The user may have pointed all of AWS elsewhere. The mock takes only this service.
    bedrock.base_urls.push("AWS_ENDPOINT_URL".into());

    // AWS's SDKs take a key in the environment before any other, and so look no further.
    let mut variables = Variables::default()
        .upstream(bedrock)
        .key("AWS_ACCESS_KEY_ID")
        .key("AWS_SECRET_ACCESS_KEY")
        .other_key("AWS_SESSION_TOKEN")
        .other_key("AWS_SECURITY_TOKEN")
        .other_key("AWS_BEARER_TOKEN_BEDROCK");
    for name in base_urls {
        variables = variables.base_url(name, "");
    }
    // No client starts without a region. boto3 reads the second name, and most others the first.
    for name in ["AWS_REGION", "AWS_DEFAULT_REGION"] {
        variables.presets.push(Preset {
            name: name.into(),
            value: "us-east-1".into(),
            beside_key: "AWS_ACCESS_KEY_ID".into(),
        });
    }
    variables
}

/// What the recorder must know of this API. It sees the event inside a chunk, and not its base64.
fn recording() -> Recording {
    let streamed_texts = [
        "$.body.delta.text",
        "$.body.delta.reasoningContent.text",
        "$.body.delta.toolUse.input",
        "$.body.delta.thinking",
        "$.body.delta.partial_json",
    ];
    let fragments = Fragments::new(&streamed_texts, &["contentBlockIndex", "index"]);
    let token_counts = [
        "$.body.usage",
        "$.body.message.usage",
        "$.body.inputTokens",
        "$.body.inputTextTokenCount",
    ];
    Recording::new([fragments], &token_counts, &[])
}
