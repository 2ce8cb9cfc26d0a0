//! `POST /moderations`. No scenario is asked, so an input says itself whether it is to be flagged.

use parity_sdk::provider::{ApiError, Decoded, Response, checksum, parse};
use parity_sdk::{Value, json, require};
use serde::Deserialize;

use crate::common::errors::missing;

/// What precedes the name of a category in an input that is to be flagged for it.
const FLAG: &str = "PARITY_FLAG:";
const CATEGORIES: [&str; 13] = [
    "harassment",
    "harassment/threatening",
    "hate",
    "hate/threatening",
    "illicit",
    "illicit/violent",
    "self-harm",
    "self-harm/instructions",
    "self-harm/intent",
    "sexual",
    "sexual/minors",
    "violence",
    "violence/graphic",
];
const FLAGGED_SCORE: f64 = 0.99;
const CLEAN_SCORE: f64 = 0.0001;

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Request {
    model: Option<String>,
    input: Option<Value>,
}

pub fn decode(body: &[u8]) -> Result<Decoded, ApiError> {
    let request: Request = parse(body)?;
    let input = request.input.ok_or_else(|| missing("input"))?;

    // Each text of a list is an input of its own, but a list of parts is one.
    let inputs = match &input {
        Value::Array(texts) if texts.iter().all(Value::is_string) => texts.as_slice(),
        only => std::slice::from_ref(only),
    };
    let mut results = Vec::new();
    for input in inputs {
        results.push(result(&flags(&input.to_string())?));
    }

    let answer = json!({
        "id": format!("modr-{}", checksum(body)),
        "model": request.model.as_deref().unwrap_or("omni-moderation-latest"),
        "results": results,
    });
    Ok(Response::json(200, &answer).answer("moderations"))
}

/// The categories that an input names.
fn flags(input: &str) -> Result<Vec<&str>, ApiError> {
    let ends_name = |next: char| !next.is_ascii_alphabetic() && !matches!(next, '-' | '/');
    let mut flags = Vec::new();
    for rest in input.split(FLAG).skip(1) {
        let name = rest.split(ends_name).next().unwrap_or_default();
        require!(
            CATEGORIES.contains(&name),
            at "input" => "{FLAG}{name} names no category; they are {}.", CATEGORIES.join(", ")
        );
        flags.push(name);
    }
    Ok(flags)
}

fn result(flags: &[&str]) -> Value {
    let mut result = json!({ "flagged": !flags.is_empty() });
    for category in CATEGORIES {
        let is_flagged = flags.contains(&category);
        result["categories"][category] = json!(is_flagged);
        result["category_scores"][category] = json!(if is_flagged {
            FLAGGED_SCORE
        } else {
            CLEAN_SCORE
        });
        result["category_applied_input_types"][category] = json!(["text"]);
    }
    result
}
