//! The Anthropic Messages API, also as Vertex serves it.
//!
//! `routes` says which endpoint a path names. The SDK's `messages` reads and writes the format, and
//! this file frames it. `files` and `models` answer by themselves.

mod errors;
mod files;
mod models;
mod routes;

use parity_sdk::model::{Reply, Variant};
use parity_sdk::provider::messages::{self, Service, Written, WrittenEvent};
use parity_sdk::provider::{
    ApiError, CREATED_AT, Decoded, Description, Fragments, Head, Order, Provider, Recording,
    Response, Upstream, Variables, Verdict, checksum, event,
};
use parity_sdk::{Result, json};

use routes::Endpoint;

/// What Vertex calls the first version.
const VERTEX_VERSION: &str = "vertex-2023-10-16";
/// Limits that no test reaches, so that a client which obeys them never waits.
const RATE_LIMITS: [(&str, &str); 6] = [
    ("anthropic-ratelimit-requests-limit", "10000"),
    ("anthropic-ratelimit-requests-remaining", "9999"),
    ("anthropic-ratelimit-requests-reset", CREATED_AT),
    ("anthropic-ratelimit-tokens-limit", "10000000"),
    ("anthropic-ratelimit-tokens-remaining", "10000000"),
    ("anthropic-ratelimit-tokens-reset", CREATED_AT),
];

/// Each has a client of its own in Anthropic's SDK.
const PLATFORMS: [Platform; 4] = [
    Platform {
        base_url: "ANTHROPIC_AWS_BASE_URL",
        root: "/anthropic-aws",
        keys: &["ANTHROPIC_AWS_API_KEY"],
    },
    Platform {
        base_url: "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
        root: "/anthropic-mantle",
        keys: &["AWS_BEARER_TOKEN_BEDROCK"],
    },
    Platform {
        base_url: "ANTHROPIC_FOUNDRY_BASE_URL",
        root: "/anthropic-foundry",
        keys: &["ANTHROPIC_FOUNDRY_API_KEY"],
    },
    Platform {
        base_url: "ANTHROPIC_GOOGLE_CLOUD_BASE_URL",
        root: "/anthropic-google-cloud",
        keys: &[],
    },
];

/// A cloud that serves the API as it is.
struct Platform {
    /// The variable that holds its base URL.
    base_url: &'static str,
    /// What tells its requests from others, so that the recorder can forward them.
    root: &'static str,
    keys: &'static [&'static str],
}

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
        if let Some(unserved) = head.unserved_if_base_url_is_wrong() {
            return Ok(unserved);
        }
        check_key(head)?;

        let mut decoded = decode_endpoint(head, body)?;
        if let Decoded::Answer { response, .. } = &mut decoded {
            *response = with_request_id(std::mem::take(response), &checksum(body));
        }
        Ok(decoded)
    }

    fn reply(order: &Order, reply: &Reply) -> Result<Response> {
        let mut response = match messages::reply(order, reply, &order.read_context()?)? {
            Written::Whole(message) => Response::new(200, "application/json", vec![message]),
            Written::Stream(events) => stream(order, &events),
        };
        for (name, value) in RATE_LIMITS {
            response = response.with_header(name, value);
        }
        Ok(with_request_id(response, &order.id))
    }

    fn error(order: &Order, error: &ApiError) -> Response {
        let response = Response::json(error.status, &errors::body(order, error));
        with_request_id(response, &order.id)
    }
}

fn check_key(head: &Head) -> Verdict {
    if head.has_any(&["x-api-key", "authorization"]) {
        return Ok(());
    }
    let message = "x-api-key header is required; any key that is not empty will do";
    Err(ApiError::new(401, message))
}

fn decode_endpoint(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
    let vertex = |model| Service::Platform {
        version: VERTEX_VERSION,
        model,
    };
    match Endpoint::of(head) {
        Endpoint::Models { id } => {
            messages::header_version(head)?;
            let models = id.map_or_else(models::list, models::one);
            Ok(Response::json(200, &models).answer("models"))
        }
        Endpoint::Files { path } => {
            messages::header_version(head)?;
            files::decode(head, path, body)
        }
        Endpoint::CountTokens { on_vertex } => {
            let service = if on_vertex {
                vertex(None)
            } else {
                Service::Anthropic
            };
            let count = json!({ "input_tokens": messages::count_tokens(head, body, service)? });
            Ok(Response::json(200, &count).answer("count_tokens"))
        }
        Endpoint::Messages { vertex_model } => {
            let service = match vertex_model {
                Some(_) => vertex(vertex_model),
                None => Service::Anthropic,
            };
            let turn = messages::turn(head, body, service)?;
            Ok(Decoded::Turn {
                conversation: turn.conversation,
                context: json!(turn.context),
            })
        }
    }
}

fn stream(order: &Order, events: &[WrittenEvent]) -> Response {
    let frame = |event: &WrittenEvent| {
        let name = event.name.as_bytes();
        [b"event: ", name, b"\ndata: ", &event.data, b"\n\n"].concat()
    };
    let outline = || {
        let extra_events = [Variant::Pings, Variant::UnknownEvents, Variant::UsageOnly];
        messages::outline(events, &[&Variant::SSE[..], &extra_events].concat())
    };
    let error_frame = |error: &ApiError, _| event(Some("error"), &errors::body(order, error));
    Response::events(events.iter().map(frame).collect()).outlined(order, outline, error_frame)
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

    let mut variables = Variables::default();
    for platform in PLATFORMS {
        variables = variables
            .upstream(Upstream::new(&[platform.base_url], platform.keys))
            .base_url(platform.base_url, platform.root);
    }
    variables
        .upstream(vertex)
        .upstream(anthropic)
        .base_url("ANTHROPIC_BASE_URL", "")
        .base_url("MOCK_ANTHROPIC_BASE_URL", "")
        .base_url("ANTHROPIC_VERTEX_BASE_URL", "/v1")
        .base_url("ANTHROPIC_API_BASE", "") // LiteLLM
        .base_url("ANTHROPIC_API_URL", "") // LangChain
        .key("ANTHROPIC_API_KEY")
        .key("ANTHROPIC_FOUNDRY_API_KEY")
        .other_key("ANTHROPIC_AWS_API_KEY")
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
