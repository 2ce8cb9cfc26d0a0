//! Embeddings.

use base64::prelude::{BASE64_STANDARD, Engine};
use parity_sdk::model::estimate_tokens;
use parity_sdk::provider::{ApiError, Response, embedding, parse};
use parity_sdk::{Value, json, require};
use serde::{Deserialize, Serialize};

use crate::common;

const MAX_INPUTS: usize = 2048;
/// Many more, written in decimal, would be over what a provider may return.
const MAX_FLOATS: usize = MAX_INPUTS * 1536;

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Request {
    model: Option<String>,
    input: Value,
    dimensions: Option<usize>,
    encoding_format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Float,
    Base64,
}

/// Typed, because a `Value` for each number would take many times the memory.
#[derive(Serialize)]
struct List {
    object: &'static str,
    data: Vec<Entry>,
    model: String,
    usage: Value,
}

#[derive(Serialize)]
struct Entry {
    object: &'static str,
    index: usize,
    embedding: Vector,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Vector {
    Float(Vec<f32>),
    Base64(String),
}

pub fn answer(body: &[u8], deployment: Option<&str>) -> Result<Response, ApiError> {
    let request: Request = parse(body)?;
    let model = common::model(request.model.as_deref(), deployment)?;
    let most = if model.contains("large") { 3072 } else { 1536 };
    let dimensions = request.dimensions.unwrap_or(most);
    require!((1..=most).contains(&dimensions), at "dimensions" => "Invalid 'dimensions': expected 1 to {most} for {model}.");
    let inputs = inputs(&request.input)?;
    let format = request.encoding_format.unwrap_or(Format::Float);
    require!(
        format == Format::Base64 || inputs.len() * dimensions <= MAX_FLOATS,
        at "encoding_format" => "This mock writes at most {MAX_FLOATS} floats at once: ask for 'base64', or send fewer inputs."
    );
    let entry = |(index, (text, _)): (usize, &(String, u64))| {
        let vector = embedding(text, dimensions);
        let embedding = match format {
            Format::Float => Vector::Float(vector),
            Format::Base64 => Vector::Base64(
                BASE64_STANDARD.encode(
                    vector
                        .into_iter()
                        .flat_map(f32::to_le_bytes)
                        .collect::<Vec<_>>(),
                ),
            ),
        };
        Entry {
            object: "embedding",
            index,
            embedding,
        }
    };
    let tokens: u64 = inputs.iter().map(|(_, tokens)| tokens).sum();
    let usage = json!({ "prompt_tokens": tokens, "total_tokens": tokens });
    Ok(Response::json(
        200,
        &List {
            object: "list",
            data: inputs.iter().enumerate().map(entry).collect(),
            model,
            usage,
        },
    ))
}

/// Each input's text and token count. An input is a string or a list of token ids.
fn inputs(input: &Value) -> Result<Vec<(String, u64)>, ApiError> {
    let several = input
        .as_array()
        .filter(|list| !list.iter().all(Value::is_u64));
    let inputs = several.map_or(std::slice::from_ref(input), Vec::as_slice);
    require!(inputs.len() <= MAX_INPUTS, at "input" => "Invalid 'input': at most {MAX_INPUTS} inputs are allowed.");
    let read = |input: &Value| match input {
        Value::String(text) if !text.is_empty() => Ok((text.clone(), estimate_tokens(text.len()))),
        Value::Array(ids) if !ids.is_empty() && ids.iter().all(Value::is_u64) => {
            Ok((input.to_string(), ids.len() as u64))
        }
        _ => Err(ApiError::invalid(
            "Invalid 'input': expected strings or lists of tokens, none of them empty.",
        )
        .at("input")),
    };
    inputs.iter().map(read).collect()
}
