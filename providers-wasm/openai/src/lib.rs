//! The OpenAI API, also as Azure and other vendors serve it.
//!
//! `routes` says which endpoint a path names. `chat`, `completions`, `responses`, `realtime`,
//! `transcription` and `embeddings` each decode their requests and encode their answers. `conversations`,
//! `files`, `moderations` and `models` answer by themselves. `common` has what the endpoints share.

mod chat;
mod common;
mod completions;
mod conversations;
mod embeddings;
mod files;
mod models;
mod moderations;
mod realtime;
mod responses;
mod routes;
mod transcription;

use parity_sdk::Result;
use parity_sdk::model::{Preset, Reply, Transcript};
use parity_sdk::provider::{
    ApiError, Decoded, Description, Embedded, Fragments, Head, Order, Provider, Recording,
    Response, Upstream, Variables, Verdict, checksum,
};
use serde::{Deserialize, Serialize};

use common::{errors, headers};
use routes::{Endpoint, Target};

/// What an answer needs to know of its request, under the name of the API that decoded it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Context {
    Chat(chat::Context),
    Completions(completions::Context),
    Responses(responses::Context),
    /// The request is a message on a socket of Responses, and has not been decoded.
    ResponsesSocket,
    Realtime(Box<realtime::Context>),
    /// The request is a message on a socket of Realtime, and has not been decoded.
    RealtimeSocket,
    Transcription(transcription::Context),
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
        if let Some(unserved) = head.unserved_if_base_url_is_wrong() {
            return Ok(unserved);
        }
        let Some(target) = Target::of(head)? else {
            return Ok(common::no_such_endpoint());
        };
        check_key(head)?;

        let mut decoded = match &target.endpoint {
            Endpoint::Chat => chat::decode(head, body, &target),
            Endpoint::Completions => completions::decode(body, &target),
            Endpoint::Embeddings => embeddings::decode(body, &target),
            Endpoint::Transcriptions => transcription::decode(head, body, target.deployment),
            Endpoint::Moderations => moderations::decode(body),
            Endpoint::Realtime => realtime::decode(head, body),
            Endpoint::Responses(path) => responses::decode(head, path, body, &target),
            Endpoint::Conversations(path) => conversations::decode(head, path, body),
            Endpoint::Files(path) => files::decode(head, path, body),
            Endpoint::Models(path) => Ok(models::answer(path)),
        }?;
        if let Decoded::Answer { response, .. } = &mut decoded {
            *response = headers::usual(std::mem::take(response), &checksum(body));
        }
        Ok(decoded)
    }

    fn reply(order: &Order, reply: &Reply) -> Result<Response> {
        let response = match order.read_context()? {
            Context::Chat(context) => chat::encode(order, reply, &context)?,
            Context::Completions(context) => completions::encode(order, reply, &context)?,
            Context::Responses(context) => responses::encode(order, reply, context)?,
            Context::Realtime(context) => realtime::respond(order, reply, *context)?,
            _ => return Err("the request was not for a reply".into()),
        };
        Ok(headers::of_a_model(response, &order.id))
    }

    fn transcript(order: &Order, transcript: &Transcript) -> Result<Response> {
        let response = match order.read_context()? {
            Context::Transcription(context) => transcription::encode(order, transcript, &context),
            Context::Realtime(context) => realtime::transcribed(order, transcript, *context),
            _ => return Err("the request was not for a transcript".into()),
        };
        Ok(headers::of_a_model(response, &order.id))
    }

    fn embeddings(order: &Order, inputs: &[Embedded]) -> Result<Response> {
        let response = embeddings::encode(order, inputs)?;
        Ok(headers::of_a_model(response, &order.id))
    }

    fn error(order: &Order, error: &ApiError) -> Response {
        let response = match order.read_context() {
            Ok(Context::Responses(context)) => responses::error(error, context.is_on_socket()),
            Ok(Context::ResponsesSocket) => responses::error(error, true),
            Ok(Context::Realtime(context)) => realtime::error(order, error, Some(&context)),
            Ok(Context::RealtimeSocket) => realtime::error(order, error, None),
            _ => errors::response(&errors::in_words_of_chat(error)),
        };
        headers::usual(response, &order.id)
    }
}

fn check_key(head: &Head) -> Verdict {
    // A browser cannot set headers on a WebSocket, and sends its key as a subprotocol.
    if head.has_any(&["authorization", "api-key", "sec-websocket-protocol"]) {
        return Ok(());
    }
    let message = "You didn't provide an API key. \
                   Send `Authorization: Bearer KEY` or `api-key: KEY`; any key will do.";
    Err(ApiError::new(401, message))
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

    let bedrock = Upstream::new(&["AWS_BEDROCK_BASE_URL"], &["AWS_BEARER_TOKEN_BEDROCK"]);

    let mut variables = Variables::default()
        .upstream(bedrock)
        .upstream(azure)
        .upstream(openai)
        .base_url("OPENAI_BASE_URL", "/v1")
        .base_url("OPENAI_API_BASE", "/v1") // LangChain and LiteLLM
        .base_url("AZURE_OPENAI_ENDPOINT", "")
        .base_url("AZURE_API_BASE", "") // LiteLLM
        .base_url("AWS_BEDROCK_BASE_URL", "/openai-bedrock/v1")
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
        "$.body.choices[*].text",
        "$.body.choices[*].delta.reasoning",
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
