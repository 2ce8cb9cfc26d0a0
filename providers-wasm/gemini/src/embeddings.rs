//! Reads and answers `embedContent`, `batchEmbedContents` and Vertex's `predict`.

use parity_sdk::model::estimate_tokens;
use parity_sdk::provider::{ApiError, Decoded, Embedded, Order, Response, parse};
use parity_sdk::{Result, Value, json, require};
use serde::{Deserialize, Serialize};

use crate::request::Content;

const MAX_DIMENSIONS: usize = 3072;
const MAX_BATCH: usize = 100;
const MAX_INSTANCES: usize = 250;

/// The body of `embedContent`, and an entry of a batch. Its settings may stand in either place.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a JSON object")]
struct Single<'a> {
    #[serde(borrow)]
    content: Content<'a>,
    #[serde(alias = "output_dimensionality")]
    output_dimensionality: Option<usize>,
    #[serde(default, alias = "embed_content_config")]
    embed_content_config: Settings,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    #[serde(alias = "output_dimensionality")]
    output_dimensionality: Option<usize>,
}

/// The body of `batchEmbedContents`.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Batch<'a> {
    #[serde(borrow)]
    requests: Vec<Single<'a>>,
}

/// The body of `predict`.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Predict {
    instances: Vec<Instance>,
    #[serde(default)]
    parameters: Settings,
}

#[derive(Deserialize)]
struct Instance {
    content: String,
}

/// What the answer needs to know of its request.
#[derive(Serialize, Deserialize)]
struct Context {
    method: Method,
    /// For each input, how many numbers a derived vector has.
    dimensions: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
enum Method {
    Single,
    Batch,
    Predict,
}

/// One text to embed.
struct Input {
    text: String,
    dimensions: usize,
}

impl Input {
    fn new(text: String, dimensions: Option<usize>) -> Result<Self, ApiError> {
        let dimensions = dimensions.unwrap_or(MAX_DIMENSIONS);
        require!(
            (1..=MAX_DIMENSIONS).contains(&dimensions),
            "outputDimensionality: expected 1 to {MAX_DIMENSIONS}"
        );
        Ok(Self { text, dimensions })
    }

    fn of(request: &Single) -> Result<Self, ApiError> {
        require!(
            !request.content.parts.is_empty(),
            "content.parts: contents.parts must not be empty."
        );
        let configured = request.embed_content_config.output_dimensionality;
        let dimensions = request.output_dimensionality.or(configured);
        Self::new(request.content.text(), dimensions)
    }
}

/// Reads `embedContent`.
pub fn single(model: &str, body: &[u8]) -> Result<Decoded, ApiError> {
    let input = Input::of(&parse(body)?)?;
    Ok(decoded(model, Method::Single, vec![input]))
}

/// Reads `batchEmbedContents`.
pub fn batch(model: &str, body: &[u8]) -> Result<Decoded, ApiError> {
    let batch: Batch = parse(body)?;
    require!(
        (1..=MAX_BATCH).contains(&batch.requests.len()),
        "requests: a batch holds 1 to {MAX_BATCH} requests"
    );

    let mut inputs = Vec::new();
    for request in &batch.requests {
        inputs.push(Input::of(request)?);
    }
    Ok(decoded(model, Method::Batch, inputs))
}

/// Reads Vertex's `predict`.
pub fn predict(model: &str, body: &[u8]) -> Result<Decoded, ApiError> {
    let request: Predict = parse(body)?;
    require!(
        (1..=MAX_INSTANCES).contains(&request.instances.len()),
        "instances: a request holds 1 to {MAX_INSTANCES} instances"
    );

    let mut inputs = Vec::new();
    for instance in request.instances {
        let dimensions = request.parameters.output_dimensionality;
        inputs.push(Input::new(instance.content, dimensions)?);
    }
    Ok(decoded(model, Method::Predict, inputs))
}

fn decoded(model: &str, method: Method, inputs: Vec<Input>) -> Decoded {
    let context = Context {
        method,
        dimensions: inputs.iter().map(|input| input.dimensions).collect(),
    };
    Decoded::Embeddings {
        model: model.into(),
        inputs: inputs.into_iter().map(|input| input.text).collect(),
        context: json!(context),
    }
}

/// Writes the answer to any of the three.
pub fn encode(order: &Order, inputs: &[Embedded]) -> Result<Response> {
    let context: Context = order.read_context()?;
    let mut vectors = Vec::new();
    for (embedded, &dimensions) in inputs.iter().zip(&context.dimensions) {
        vectors.push(json!({ "values": embedded.numbers(dimensions) }));
    }

    let body = match context.method {
        Method::Single => json!({ "embedding": vectors.first() }),
        Method::Batch => json!({ "embeddings": vectors }),
        Method::Predict => {
            let predictions: Vec<Value> = inputs.iter().zip(vectors).map(prediction).collect();
            json!({ "predictions": predictions })
        }
    };
    Ok(Response::json(200, &body))
}

fn prediction((embedded, mut vector): (&Embedded, Value)) -> Value {
    vector["statistics"] = json!({
        "truncated": false,
        "token_count": estimate_tokens(embedded.input.len()),
    });
    json!({ "embeddings": vector })
}
