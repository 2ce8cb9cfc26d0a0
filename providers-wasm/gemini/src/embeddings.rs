//! Embeddings: `embedContent`, `batchEmbedContents` and Vertex's `predict`.

use parity_sdk::model::estimate_tokens;
use parity_sdk::provider::{ApiError, Response, embedding, parse};
use parity_sdk::{Value, json, require};
use serde::Deserialize;

use crate::request::Content;

const MAX_DIMENSIONS: usize = 3072;
const MAX_BATCH: usize = 100;
const MAX_INSTANCES: usize = 250;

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

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Batch<'a> {
    #[serde(borrow)]
    requests: Vec<Single<'a>>,
}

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

pub fn answer(action: &str, body: &[u8]) -> Result<Response, ApiError> {
    let json = match action {
        "embedContent" => json!({ "embedding": single(&parse(body)?)? }),
        "predict" => json!({ "predictions": predict(&parse(body)?)? }),
        _ => {
            let Batch { requests } = parse(body)?;
            require!(
                (1..=MAX_BATCH).contains(&requests.len()),
                "requests: a batch holds 1 to {MAX_BATCH} requests"
            );
            json!({ "embeddings": requests.iter().map(single).collect::<Result<Value, _>>()? })
        }
    };
    Ok(Response::json(200, &json))
}

fn single(request: &Single) -> Result<Value, ApiError> {
    require!(
        !request.content.parts.is_empty(),
        "content.parts: contents.parts must not be empty."
    );
    vector(
        &request.content.text(),
        request
            .output_dimensionality
            .or(request.embed_content_config.output_dimensionality),
    )
}

fn predict(
    Predict {
        instances,
        parameters,
    }: &Predict,
) -> Result<Value, ApiError> {
    require!(
        (1..=MAX_INSTANCES).contains(&instances.len()),
        "instances: a request holds 1 to {MAX_INSTANCES} instances"
    );
    let prediction = |Instance { content }: &Instance| {
        let mut embeddings = vector(content, parameters.output_dimensionality)?;
        embeddings["statistics"] =
            json!({ "truncated": false, "token_count": estimate_tokens(content.len()) });
        Ok(json!({ "embeddings": embeddings }))
    };
    instances.iter().map(prediction).collect()
}

fn vector(text: &str, dimensions: Option<usize>) -> Result<Value, ApiError> {
    let dimensions = dimensions.unwrap_or(MAX_DIMENSIONS);
    require!(
        (1..=MAX_DIMENSIONS).contains(&dimensions),
        "outputDimensionality: expected 1 to {MAX_DIMENSIONS}"
    );
    Ok(json!({ "values": embedding(text, dimensions) }))
}
