//! The answers to `embedContent`, `batchEmbedContents` and Vertex's `predict`.
//! No scenario is asked.

use parity_sdk::model::estimate_tokens;
use parity_sdk::provider::{ApiError, embedding, parse};
use parity_sdk::{Value, json, require};
use serde::Deserialize;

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

/// Answers `embedContent`.
pub fn single(body: &[u8]) -> Result<Value, ApiError> {
    let request: Single = parse(body)?;
    Ok(json!({ "embedding": embed(&request)? }))
}

/// Answers `batchEmbedContents`.
pub fn batch(body: &[u8]) -> Result<Value, ApiError> {
    let batch: Batch = parse(body)?;
    require!(
        (1..=MAX_BATCH).contains(&batch.requests.len()),
        "requests: a batch holds 1 to {MAX_BATCH} requests"
    );

    let mut embeddings = Vec::new();
    for request in &batch.requests {
        embeddings.push(embed(request)?);
    }
    Ok(json!({ "embeddings": embeddings }))
}

/// Answers Vertex's `predict`.
pub fn predict(body: &[u8]) -> Result<Value, ApiError> {
    let request: Predict = parse(body)?;
    require!(
        (1..=MAX_INSTANCES).contains(&request.instances.len()),
        "instances: a request holds 1 to {MAX_INSTANCES} instances"
    );

    let mut predictions = Vec::new();
    for instance in &request.instances {
        let mut embeddings = vector(&instance.content, request.parameters.output_dimensionality)?;
        embeddings["statistics"] = json!({
            "truncated": false,
            "token_count": estimate_tokens(instance.content.len()),
        });
        predictions.push(json!({ "embeddings": embeddings }));
    }
    Ok(json!({ "predictions": predictions }))
}

fn embed(request: &Single) -> Result<Value, ApiError> {
    require!(
        !request.content.parts.is_empty(),
        "content.parts: contents.parts must not be empty."
    );
    let configured = request.embed_content_config.output_dimensionality;
    let dimensions = request.output_dimensionality.or(configured);
    vector(&request.content.text(), dimensions)
}

fn vector(text: &str, dimensions: Option<usize>) -> Result<Value, ApiError> {
    let dimensions = dimensions.unwrap_or(MAX_DIMENSIONS);
    require!(
        (1..=MAX_DIMENSIONS).contains(&dimensions),
        "outputDimensionality: expected 1 to {MAX_DIMENSIONS}"
    );
    Ok(json!({ "values": embedding(text, dimensions) }))
}
