//! InvokeModel, whose body is in the model's own format.

use base64::prelude::{BASE64_STANDARD, Engine};
use parity_sdk::model::{Reply, Variant};
use parity_sdk::provider::messages::{self, Service, Written, WrittenEvent};
use parity_sdk::provider::{ApiError, Decoded, Head, Member, Order, Response, parse};
use parity_sdk::{Result, Value, json};
use serde::Deserialize;

use crate::{Context, LATENCY_MS, embeddings, errors, frames};

/// What Bedrock calls the first version of Anthropic's format.
const VERSION: &str = "bedrock-2023-05-31";

/// The members that show a body to be in Anthropic's format, or in its older one.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Marks<'a> {
    #[serde(borrow, default)]
    anthropic_version: Member<'a>,
    #[serde(default)]
    prompt: Member<'a>,
}

pub fn decode(head: &Head, body: &[u8], model: &str, stream: bool) -> Result<Decoded, ApiError> {
    if model.contains("embed") && !stream {
        return embeddings::decode(body, model);
    }
    // A model may be named by an ARN that says nothing of its maker.
    let marks: Marks = parse(body)?;
    let is_anthropics = model.contains("anthropic") || !marks.anthropic_version.is_absent();
    if !is_anthropics || !marks.prompt.is_absent() {
        let reason = "InvokeModel is served for Anthropic's Messages and for embeddings; use Converse for other models";
        return Ok(Decoded::Unserved(reason.into()));
    }

    let mut turn = messages::turn(head, body, service(model))?;
    turn.conversation.stream = stream;
    Ok(Decoded::Turn {
        conversation: turn.conversation,
        context: json!(Context::Messages(turn.context)),
    })
}

/// Counts the tokens of a body that has come as base64.
pub fn count_tokens(head: &Head, encoded: &str, model: &str) -> Result<u64, ApiError> {
    let body = BASE64_STANDARD.decode(encoded).map_err(|error| {
        ApiError::invalid(format!("input.invokeModel.body is not base64: {error}"))
    })?;
    messages::count_tokens(head, &body, service(model))
}

fn service(model: &str) -> Service<'_> {
    Service::Platform {
        version: VERSION,
        model: Some(model),
    }
}

pub fn encode(order: &Order, reply: &Reply, context: &messages::Context) -> Result<Response> {
    let usage = reply.usage.unwrap_or_default();
    Ok(match messages::reply(order, reply, context)? {
        Written::Whole(message) => {
            let response = Response::new(200, "application/json", vec![message]);
            with_metrics(response, usage.input_tokens).with_header(
                "x-amzn-bedrock-output-token-count",
                usage.output_tokens.to_string(),
            )
        }
        Written::Stream(mut events) => {
            events.retain(|event| event.name != "ping");
            let frames = events.iter().map(|event| chunk(event, reply));
            let outline = || messages::outline(&events, &[Variant::UsageOnly]);
            frames::stream(frames.collect())
                .with_header("x-amzn-bedrock-content-type", "application/json")
                .outlined(order, outline, |error, _| errors::frame(error))
        }
    })
}

/// Adds the headers that the answer of any model has.
pub fn with_metrics(response: Response, input_tokens: u64) -> Response {
    response
        .with_header("x-amzn-bedrock-input-token-count", input_tokens.to_string())
        .with_header("x-amzn-bedrock-invocation-latency", LATENCY_MS.to_string())
}

/// A frame with the model's own event as base64. The last also has Bedrock's counts.
fn chunk(event: &WrittenEvent, reply: &Reply) -> Vec<u8> {
    let mut bytes = BASE64_STANDARD.encode(&event.data);
    if event.name == "message_stop" {
        let usage = reply.usage.unwrap_or_default();
        let last: Value = json!({
            "type": event.name,
            "amazon-bedrock-invocationMetrics": {
                "inputTokenCount": usage.input_tokens,
                "outputTokenCount": usage.output_tokens,
                "invocationLatency": LATENCY_MS,
                "firstByteLatency": LATENCY_MS,
            },
        });
        bytes = BASE64_STANDARD.encode(last.to_string());
    }
    frames::event("chunk", json!({ "bytes": bytes }))
}
