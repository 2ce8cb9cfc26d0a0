//! Reads and answers `POST /embeddings`.

use base64::prelude::{BASE64_STANDARD, Engine};
use parity_sdk::model::estimate_tokens;
use parity_sdk::provider::{ApiError, Decoded, Embedded, Order, Response, Vector, parse};
use parity_sdk::{Result, Value, json, require};
use serde::{Deserialize, Serialize};

use crate::common::checks;
use crate::common::vendor::Vendor;
use crate::routes::Target;

const MAX_INPUTS: usize = 2048;
const SMALL_MODEL_DIMENSIONS: usize = 1536;
const LARGE_MODEL_DIMENSIONS: usize = 3072;
/// No other vendor's model is known to have more.
const OTHER_MODEL_DIMENSIONS: usize = 8192;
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

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Float,
    Base64,
}

/// What the answer needs to know of its request.
#[derive(Serialize, Deserialize)]
struct Context {
    model: String,
    format: Format,
    /// How many numbers a derived vector has.
    dimensions: usize,
    tokens: u64,
}

/// One thing to embed.
struct Input {
    /// The text, or the JSON of a list of token ids.
    text: String,
    tokens: u64,
}

/// The answer. It is a type because a `Value` for each number would take many times the memory.
#[derive(Serialize)]
struct List<'a> {
    object: &'static str,
    data: Vec<Entry<'a>>,
    model: String,
    usage: Value,
}

#[derive(Serialize)]
struct Entry<'a> {
    object: &'static str,
    index: usize,
    embedding: Written<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Written<'a> {
    Numbers(Vector<'a>),
    Base64(String),
}

impl<'a> Written<'a> {
    fn new(embedded: &'a Embedded, context: &Context) -> Self {
        match (embedded.numbers(context.dimensions), context.format) {
            (numbers, Format::Float) => Self::Numbers(numbers),
            (Vector::Given(given), Format::Base64) => {
                Self::packed(given.iter().map(|&number| number as f32))
            }
            (Vector::Derived(derived), Format::Base64) => Self::packed(derived),
        }
    }

    fn packed(numbers: impl IntoIterator<Item = f32>) -> Self {
        let bytes: Vec<u8> = numbers.into_iter().flat_map(f32::to_le_bytes).collect();
        Self::Base64(BASE64_STANDARD.encode(bytes))
    }
}

pub fn decode(body: &[u8], target: &Target) -> Result<Decoded, ApiError> {
    let request: Request = parse(body)?;
    let model = checks::model(request.model.as_deref(), target.deployment)?;
    let dimensions = dimensions(&request, &model, target)?;
    let inputs = inputs(&request.input)?;
    let format = request.encoding_format.unwrap_or(Format::Float);
    require!(
        format == Format::Base64 || inputs.len() * dimensions <= MAX_FLOATS,
        at "encoding_format" =>
        "This mock writes at most {MAX_FLOATS} floats at once: \
         ask for 'base64', or send fewer inputs."
    );

    let context = Context {
        model: model.clone(),
        format,
        dimensions,
        tokens: inputs.iter().map(|input| input.tokens).sum(),
    };
    Ok(Decoded::Embeddings {
        model,
        inputs: inputs.into_iter().map(|input| input.text).collect(),
        context: json!(context),
    })
}

pub fn encode(order: &Order, inputs: &[Embedded]) -> Result<Response> {
    let context: Context = order.read_context()?;
    let mut data = Vec::with_capacity(inputs.len());
    for (index, embedded) in inputs.iter().enumerate() {
        data.push(Entry {
            object: "embedding",
            index,
            embedding: Written::new(embedded, &context),
        });
    }

    let list = List {
        object: "list",
        data,
        model: context.model,
        usage: json!({ "prompt_tokens": context.tokens, "total_tokens": context.tokens }),
    };
    Ok(Response::json(200, &list))
}

/// How many numbers each vector has: all of the model's, unless the client asks for fewer.
fn dimensions(request: &Request, model: &str, target: &Target) -> Result<usize, ApiError> {
    let all = if model.contains("large") {
        LARGE_MODEL_DIMENSIONS
    } else {
        SMALL_MODEL_DIMENSIONS
    };
    let max = match Vendor::of(target, model) {
        // The name of a deployment on Azure need not tell its model.
        Vendor::OpenAi if target.deployment.is_some() && !model.starts_with("text-embedding-") => {
            LARGE_MODEL_DIMENSIONS
        }
        Vendor::OpenAi => all,
        Vendor::Other => OTHER_MODEL_DIMENSIONS,
    };
    let dimensions = request.dimensions.unwrap_or(all);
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
