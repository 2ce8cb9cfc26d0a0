//! `POST /completions`, the API that came before Chat Completions. It continues a text, and has no tools.

use parity_sdk::model::{Message, Outline, Output, Reply, Role, Variant, estimate_tokens};
use parity_sdk::provider::{
    ApiError, CREATED, Conversation, Decoded, Order, Response, event, merge, parse,
};
use parity_sdk::{Result, Value, json, require};
use serde::{Deserialize, Serialize};

use crate::common::replies::{chat_usage, finish_reason};
use crate::common::{checks, errors};
use crate::routes::Target;

/// The most choices in one answer, for all its prompts together.
const MAX_CHOICES: usize = 2048;

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Request {
    model: Option<String>,
    #[serde(default)]
    prompt: Value,
    n: Option<usize>,
    stream: Option<bool>,
    #[serde(default)]
    stream_options: Value,
    temperature: Option<f64>,
    top_p: Option<f64>,
}

/// What a reply needs to know of its request.
#[derive(Serialize, Deserialize)]
pub struct Context {
    /// A stream is to end with a chunk that has the token counts.
    include_usage: bool,
    /// How many times the reply is repeated: `n` times for each prompt.
    choices: usize,
}

pub fn decode(body: &[u8], target: &Target) -> Result<Decoded, ApiError> {
    let request: Request = parse(body)?;
    let model = checks::model(request.model.as_deref(), target.deployment)?;
    checks::sampling(request.temperature, request.top_p)?;

    let prompts = prompts(&request.prompt);
    let choices = prompts.len().saturating_mul(request.n.unwrap_or(1));
    require!(
        (1..=MAX_CHOICES).contains(&choices),
        at "n" => "Invalid 'n' or 'prompt': expected 1 to {MAX_CHOICES} choices in all."
    );

    let prompt = prompts.join("\n");
    let context = Context {
        include_usage: request.stream_options["include_usage"] == true,
        choices,
    };
    Ok(Decoded::Turn {
        conversation: Conversation {
            model,
            stream: request.stream.unwrap_or_default(),
            input_tokens: estimate_tokens(prompt.len()),
            messages: vec![Message::new(Role::User, prompt)],
            ..Conversation::default()
        },
        context: json!(crate::Context::Completions(context)),
    })
}

/// The member is one prompt or a list of them. A prompt is a text, or a list of token ids.
fn prompts(member: &Value) -> Vec<String> {
    let text = |prompt: &Value| match prompt {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        tokens => tokens.to_string(),
    };
    match member {
        Value::Array(list) if !list.iter().all(Value::is_u64) => list.iter().map(text).collect(),
        only => vec![text(only)],
    }
}

pub fn encode(order: &Order, reply: &Reply, context: &Context) -> Result<Response> {
    let raw = reply.raw_members_for("completions")?;
    let deltas = deltas(reply)?;
    let completion = |choices: Vec<Value>| {
        json!({
            "id": format!("cmpl-{}", order.id),
            "object": "text_completion",
            "created": CREATED,
            "model": reply.model,
            "choices": choices,
        })
    };
    let all_choices = |text: &str, finish_reason: Option<&str>| {
        let choice = |index| json!({ "text": text, "index": index, "logprobs": null, "finish_reason": finish_reason });
        (0..context.choices).map(choice).collect::<Vec<Value>>()
    };
    let finish = Some(finish_reason(reply));

    if !order.stream {
        let mut body = completion(all_choices(&deltas.concat(), finish));
        body["usage"] = chat_usage(reply);
        merge(&mut body, &raw);
        return Ok(Response::json(200, &body));
    }

    // Clients read only the first choice of a chunk.
    let mut frames = Vec::new();
    let mut sizes = Vec::new();
    for delta in &deltas {
        for choice in all_choices(delta, None) {
            frames.push(event(None, &completion(vec![choice])));
            sizes.push(Some(delta.len()));
        }
    }
    let ending = frames.len();
    for choice in all_choices("", finish) {
        let mut last = completion(vec![choice]);
        merge(&mut last, &raw);
        frames.push(event(None, &last));
    }
    if context.include_usage {
        let mut counts = completion(Vec::new());
        counts["usage"] = chat_usage(reply);
        frames.push(event(None, &counts));
    }
    frames.push(b"data: [DONE]\n\n".to_vec());

    let outline = || Outline::new(sizes, ending, &[&Variant::SSE, &Variant::DELTAS]);
    let error_frame = |error: &ApiError, _| event(None, &errors::body(error));
    Ok(Response::events(frames).outlined(order, outline, error_frame))
}

/// The deltas of the reply's texts. This API does not show reasoning.
fn deltas(reply: &Reply) -> Result<Vec<&str>> {
    let mut deltas = Vec::new();
    for part in &reply.parts {
        match part {
            Output::Text(chunks) => deltas.extend(chunks.iter().map(String::as_str)),
            Output::Thinking(_) => {}
            Output::ToolCall(_) => {
                return Err("the reply calls a tool, but `/completions` has none".into());
            }
        }
    }
    Ok(deltas)
}
