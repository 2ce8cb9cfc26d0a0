//! Reads and answers `/api/embed`, which takes a list of texts, and the older `/api/embeddings`.

use parity_sdk::model::estimate_tokens;
use parity_sdk::provider::{ApiError, Decoded, Embedded, Order, Response, TextOr, Vector, parse};
use parity_sdk::{Result, json, require};
use serde::{Deserialize, Serialize};

use crate::encode::STAGE_NS;
use crate::{required_model, whole};

/// As many numbers as the most used model, `nomic-embed-text`, gives.
pub const DIMENSIONS: usize = 768;
const MAX_DIMENSIONS: usize = 8192;
/// Many more numbers than this, written in decimal, would be over what a provider may return.
const MAX_NUMBERS: usize = 3 << 20;

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Request {
    model: Option<String>,
    input: Option<TextOr<String>>,
    prompt: Option<String>,
    dimensions: Option<usize>,
}

/// What the answer needs to know of its request.
#[derive(Serialize, Deserialize)]
enum Context {
    List { model: String, dimensions: usize },
    Single,
}

/// It is a type because a `Value` for each number would take many times the memory.
#[derive(Serialize)]
struct List<'a> {
    model: String,
    embeddings: Vec<Vector<'a>>,
    total_duration: u64,
    load_duration: u64,
    prompt_eval_count: u64,
}

pub fn decode_list(body: &[u8]) -> Result<Decoded, ApiError> {
    let request: Request = parse(body)?;
    let model = required_model(request.model)?;
    let inputs = match request.input.filter(|input| !input.is_empty()) {
        Some(TextOr::Text(text)) => vec![text],
        Some(TextOr::List(texts)) => texts,
        None => return Ok(whole(200, &json!({ "model": model, "embeddings": [] })).answer("load")),
    };

    let asked = request.dimensions.filter(|&count| count > 0);
    let dimensions = asked.unwrap_or(DIMENSIONS).min(MAX_DIMENSIONS);
    require!(
        inputs.len() * dimensions <= MAX_NUMBERS,
        "this mock writes at most {MAX_NUMBERS} numbers at once; send fewer inputs"
    );
    Ok(Decoded::Embeddings {
        model: model.clone(),
        inputs,
        context: json!(Context::List { model, dimensions }),
    })
}

pub fn decode_single(body: &[u8]) -> Result<Decoded, ApiError> {
    let request: Request = parse(body)?;
    let model = required_model(request.model)?;
    let Some(prompt) = request.prompt.filter(|prompt| !prompt.is_empty()) else {
        return Ok(whole(200, &json!({ "embedding": [] })).answer("load"));
    };
    Ok(Decoded::Embeddings {
        model,
        inputs: vec![prompt],
        context: json!(Context::Single),
    })
}

pub fn encode(order: &Order, inputs: &[Embedded]) -> Result<Response> {
    let Context::List { model, dimensions } = order.read_context()? else {
        let vector = inputs.first().map(|input| input.numbers(DIMENSIONS));
        return Ok(whole(200, &json!({ "embedding": vector })));
    };
    let tokens = inputs
        .iter()
        .map(|embedded| estimate_tokens(embedded.input.len()));
    let list = List {
        model,
        embeddings: inputs
            .iter()
            .map(|input| input.numbers(dimensions))
            .collect(),
        total_duration: 2 * STAGE_NS,
        load_duration: STAGE_NS,
        prompt_eval_count: tokens.sum(),
    };
    Ok(whole(200, &list))
}
