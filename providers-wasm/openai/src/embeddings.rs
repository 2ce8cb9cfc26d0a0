//! The answer to `POST /embeddings`. No scenario is asked.

use base64::prelude::{BASE64_STANDARD, Engine};
use parity_sdk::model::estimate_tokens;
use parity_sdk::provider::{ApiError, Response, embedding, parse};
use parity_sdk::{Value, json, require};
use serde::{Deserialize, Serialize};

use crate::common::checks;

const MAX_INPUTS: usize = 2048;
const SMALL_MODEL_DIMENSIONS: usize = 1536;
const LARGE_MODEL_DIMENSIONS: usize = 3072;
/// Many more numbers than this, written in decimal, would be over what a provider may return.
const MAX_FLOATS: usize = MAX_INPUTS * SMALL_MODEL_DIMENSIONS;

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

/// One thing to embed.
struct Input {
    /// The text, or the JSON of a list of token ids.
    text: String,
    tokens: u64,
}

/// The answer. It is a type because a `Value` for each number would take many times the memory.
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

impl Vector {
    fn new(numbers: Vec<f32>, format: Format) -> Self {
        match format {
            Format::Float => Self::Float(numbers),
            Format::Base64 => {
                let bytes: Vec<u8> = numbers.into_iter().flat_map(f32::to_le_bytes).collect();
                Self::Base64(BASE64_STANDARD.encode(bytes))
            }
        }
    }
}

pub fn answer(body: &[u8], deployment: Option<&str>) -> Result<Response, ApiError> {
    let request: Request = parse(body)?;
    let model = checks::model(request.model.as_deref(), deployment)?;
    let dimensions = dimensions(&request, &model)?;
    let inputs = inputs(&request.input)?;
    let format = request.encoding_format.unwrap_or(Format::Float);
    require!(
        format == Format::Base64 || inputs.len() * dimensions <= MAX_FLOATS,
        at "encoding_format" =>
        "This mock writes at most {MAX_FLOATS} floats at once: \
         ask for 'base64', or send fewer inputs."
    );

    let mut data = Vec::with_capacity(inputs.len());
    for (index, input) in inputs.iter().enumerate() {
        data.push(Entry {
            object: "embedding",
            index,
            embedding: Vector::new(embedding(&input.text, dimensions), format),
        });
    }

    let tokens: u64 = inputs.iter().map(|input| input.tokens).sum();
    let list = List {
        object: "list",
        data,
        model,
        usage: json!({ "prompt_tokens": tokens, "total_tokens": tokens }),
    };
    Ok(Response::json(200, &list))
}

/// How many numbers each vector has: all of the model's, unless the client asks for fewer.
fn dimensions(request: &Request, model: &str) -> Result<usize, ApiError> {
    let max = if model.contains("large") {
        LARGE_MODEL_DIMENSIONS
    } else {
        SMALL_MODEL_DIMENSIONS
    };
    let dimensions = request.dimensions.unwrap_or(max);
    require!(
        (1..=max).contains(&dimensions),
        at "dimensions" => "Invalid 'dimensions': expected 1 to {max} for {model}."
    );
    Ok(dimensions)
}

/// Reads the member `input`, which is one input or a list of them.
fn inputs(member: &Value) -> Result<Vec<Input>, ApiError> {
    let inputs = match member {
        Value::Array(list) if !are_token_ids(list) => list.as_slice(),
        only => std::slice::from_ref(only),
    };
    require!(
        inputs.len() <= MAX_INPUTS,
        at "input" => "Invalid 'input': at most {MAX_INPUTS} inputs are allowed."
    );
    inputs.iter().map(input).collect()
}

/// Reads one input, which is a string or a list of token ids.
fn input(value: &Value) -> Result<Input, ApiError> {
    match value {
        Value::String(text) if !text.is_empty() => Ok(Input {
            text: text.clone(),
            tokens: estimate_tokens(text.len()),
        }),
        Value::Array(ids) if !ids.is_empty() && are_token_ids(ids) => Ok(Input {
            text: value.to_string(),
            tokens: ids.len() as u64,
        }),
        _ => {
            let message =
                "Invalid 'input': expected strings or lists of tokens, none of them empty.";
            Err(ApiError::invalid(message).at("input"))
        }
    }
}

fn are_token_ids(list: &[Value]) -> bool {
    list.iter().all(Value::is_u64)
}
