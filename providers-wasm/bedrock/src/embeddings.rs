//! Embeddings through InvokeModel, in the formats of Amazon's Titan and Nova, and of Cohere.

use parity_sdk::model::estimate_tokens;
use parity_sdk::provider::{ApiError, Decoded, Embedded, Order, Response, Vector, parse};
use parity_sdk::{Result, Value, json, require};
use serde::{Deserialize, Serialize};

use crate::{as_uuid, invoke};

const MAX_DIMENSIONS: usize = 3072;
const MAX_COHERE_INPUTS: usize = 96;
/// The largest number that a byte holds, to which Cohere scales a vector of integers.
const INT8_SCALE: f64 = 127.0;

/// What the answer needs to know of its request.
#[derive(Serialize, Deserialize)]
struct Context {
    format: Format,
    /// How many numbers a derived vector has.
    dimensions: usize,
}

#[derive(Serialize, Deserialize)]
enum Format {
    Titan,
    Nova,
    /// With any `types`, the answer has a list of vectors for each.
    Cohere {
        types: Vec<String>,
    },
}

/// What a request asks for, in any of the formats.
struct Asked<'a> {
    format: Format,
    inputs: Vec<&'a Value>,
    dimensions: &'a Value,
    default_dimensions: usize,
}

pub fn decode(body: &[u8], model: &str) -> Result<Decoded, ApiError> {
    let request: Value = parse(body)?;
    let asked = if model.contains("cohere") {
        cohere(&request, model)?
    } else if model.contains("nova") {
        nova(&request)
    } else if model.contains("titan") {
        titan(&request, model)
    } else {
        return Ok(Decoded::Unserved(
            "embeddings are served for Titan, Nova and Cohere".into(),
        ));
    };

    require!(
        !asked.inputs.is_empty(),
        "Malformed input request: it has nothing to embed."
    );
    let dimensions = asked
        .dimensions
        .as_u64()
        .map_or(asked.default_dimensions, |count| count as usize);
    require!(
        (1..=MAX_DIMENSIONS).contains(&dimensions),
        "Malformed input request: a vector has 1 to {MAX_DIMENSIONS} dimensions."
    );

    let as_text = |input: &Value| {
        input
            .as_str()
            .map_or_else(|| input.to_string(), String::from)
    };
    let context = Context {
        format: asked.format,
        dimensions,
    };
    Ok(Decoded::Embeddings {
        model: model.into(),
        inputs: asked.inputs.into_iter().map(as_text).collect(),
        context: json!(context),
    })
}

fn titan<'a>(request: &'a Value, model: &str) -> Asked<'a> {
    let is_first_text_model = model.contains("text") && !model.contains("v2");
    let input = request.get("inputText").or(request.get("inputImage"));
    let of_image_model = &request["embeddingConfig"]["outputEmbeddingLength"];
    Asked {
        format: Format::Titan,
        inputs: Vec::from_iter(input.filter(|input| *input != "")),
        dimensions: request.get("dimensions").unwrap_or(of_image_model),
        default_dimensions: if is_first_text_model { 1536 } else { 1024 },
    }
}

fn nova(request: &Value) -> Asked<'_> {
    let params = &request["singleEmbeddingParams"];
    let media = || {
        ["image", "audio", "video"]
            .iter()
            .find_map(|name| params.get(name))
    };
    Asked {
        format: Format::Nova,
        inputs: Vec::from_iter(params["text"].get("value").or_else(media)),
        dimensions: &params["embeddingDimension"],
        default_dimensions: MAX_DIMENSIONS,
    }
}

fn cohere<'a>(request: &'a Value, model: &str) -> Result<Asked<'a>, ApiError> {
    require!(
        request["input_type"].is_string(),
        "Malformed input request: required key [input_type] not found"
    );
    let lists = ["texts", "images", "inputs"]
        .iter()
        .filter_map(|name| request[name].as_array());
    let inputs: Vec<&Value> = lists.flatten().collect();
    require!(
        inputs.len() <= MAX_COHERE_INPUTS,
        "Malformed input request: #/texts: expected maximum item count: {MAX_COHERE_INPUTS}"
    );

    let is_fourth = model.contains("v4");
    let mut types = Vec::<String>::deserialize(&request["embedding_types"]).unwrap_or_default();
    if types.is_empty() && is_fourth {
        types.push("float".into());
    }
    Ok(Asked {
        format: Format::Cohere { types },
        inputs,
        dimensions: &request["output_dimension"],
        default_dimensions: if is_fourth { 1536 } else { 1024 },
    })
}

pub fn encode(order: &Order, inputs: &[Embedded]) -> Result<Response> {
    let context: Context = order.read_context()?;
    let vectors: Vec<Vector> = inputs
        .iter()
        .map(|input| input.numbers(context.dimensions))
        .collect();
    let texts: Vec<&str> = inputs
        .iter()
        .map(|embedded| embedded.input.as_str())
        .collect();
    let tokens = texts.iter().map(|text| estimate_tokens(text.len())).sum();

    let first = vectors.first();
    let body = match &context.format {
        Format::Titan => json!({
            "embedding": first,
            "embeddingsByType": { "float": first },
            "inputTextTokenCount": tokens,
        }),
        Format::Nova => json!({ "embeddings": [{ "embeddingType": "TEXT", "embedding": first }] }),
        Format::Cohere { types } => {
            let mut body = json!({ "id": as_uuid(&order.id), "texts": texts });
            if types.is_empty() {
                body["response_type"] = json!("embeddings_floats");
                body["embeddings"] = json!(vectors);
            }
            for kind in types {
                body["response_type"] = json!("embeddings_by_type");
                body["embeddings"][kind] =
                    vectors.iter().map(|vector| in_type(vector, kind)).collect();
            }
            body
        }
    };
    Ok(invoke::with_metrics(Response::json(200, &body), tokens))
}

/// A vector in one of Cohere's types. The binary ones pack the signs of eight numbers into each byte.
fn in_type(vector: &Vector, kind: &str) -> Value {
    let numbers: Vec<f64> = match vector {
        Vector::Given(given) => given.to_vec(),
        Vector::Derived(derived) => derived.iter().copied().map(f64::from).collect(),
    };
    let signed = numbers.iter().map(|number| (number * INT8_SCALE) as i8);
    let signs = |eight: &[f64]| {
        eight
            .iter()
            .fold(0_u8, |byte, number| byte << 1 | u8::from(*number > 0.0))
    };
    let packed = numbers.chunks(8).map(signs);

    match kind {
        "int8" => signed.collect(),
        "uint8" => signed.map(|byte| i16::from(byte) + 128).collect(),
        "ubinary" => packed.collect(),
        "binary" => packed.map(|byte| i16::from(byte) - 128).collect(),
        _ => json!(vector),
    }
}
