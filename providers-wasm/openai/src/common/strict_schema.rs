//! What OpenAI refuses in a JSON schema that has `strict: true`.

use parity_sdk::Value;
use parity_sdk::provider::{ApiError, Member, Verdict};
use serde::Deserialize;

/// The keywords whose value has a schema under each name.
const NAMED_SCHEMAS: [&str; 3] = ["properties", "$defs", "definitions"];
/// The keywords whose value is a list of schemas.
const LISTED_SCHEMAS: [&str; 4] = ["anyOf", "oneOf", "allOf", "prefixItems"];

/// The schema of a structured answer.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub struct NamedSchema<'a> {
    name: Option<String>,
    strict: Option<bool>,
    #[serde(borrow, default)]
    schema: Member<'a>,
}

impl NamedSchema<'_> {
    /// `param` is the schema's path in the request.
    pub fn check(&self, param: &str) -> Verdict {
        if self.strict != Some(true) {
            return Ok(());
        }
        let owner = Owner::ResponseFormat(self.name.as_deref().unwrap_or_default());
        check(self.schema, owner, || param.into())
    }
}

/// Whose schema it is.
pub enum Owner<'a> {
    Function(&'a str),
    ResponseFormat(&'a str),
}

/// `param` gives the schema's path in the request.
pub fn check(schema: Member, owner: Owner, param: impl Fn() -> String) -> Verdict {
    let schema: Value = schema.get();
    let Some(problem) = root_problem(&schema).or_else(|| problem_in(&schema, &mut Vec::new()))
    else {
        return Ok(());
    };
    let (kind, name, code) = match owner {
        Owner::Function(name) => ("function", name, "invalid_function_parameters"),
        Owner::ResponseFormat(name) => ("response_format", name, "invalid_json_schema"),
    };
    let message = format!("Invalid schema for {kind} '{name}': {problem}");
    Err(ApiError::invalid(message).at(param()).with_code(code))
}

fn root_problem(schema: &Value) -> Option<String> {
    let describes_a_value = ["properties", "anyOf"]
        .iter()
        .any(|keyword| schema.get(keyword).is_some());
    let kind = match schema.get("type") {
        Some(kind) if kind != "object" => kind.to_string(),
        None if describes_a_value => r#""None""#.into(),
        _ => return None,
    };
    Some(format!(
        "schema must be a JSON Schema of 'type: \"object\"', got 'type: {kind}'."
    ))
}

/// The first problem in a schema. `context` is the keys that lead to it.
fn problem_in(schema: &Value, context: &mut Vec<String>) -> Option<String> {
    if let Some(problem) = own_problem(schema) {
        return Some(format!("In context={}, {problem}", as_tuple(context)));
    }

    let depth = context.len();
    for (keys, inner) in inner_schemas(schema) {
        context.extend(keys);
        if let Some(problem) = problem_in(inner, context) {
            return Some(problem);
        }
        context.truncate(depth);
    }
    None
}

fn own_problem(schema: &Value) -> Option<String> {
    let is_object = match &schema["type"] {
        Value::Array(kinds) => kinds.iter().any(|kind| kind == "object"),
        kind => kind == "object",
    };
    if !is_object {
        return None;
    }
    if schema["additionalProperties"] != false {
        return Some("'additionalProperties' is required to be supplied and to be false.".into());
    }

    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let is_required = |name: &&String| required.iter().any(|listed| listed == *name);
    let optional = schema["properties"]
        .as_object()?
        .keys()
        .find(|name| !is_required(name))?;
    Some(format!(
        "'required' is required to be supplied and to be an array including every key in \
         properties. Missing '{optional}'."
    ))
}

/// Each schema directly inside one, with the keys that lead to it.
fn inner_schemas(schema: &Value) -> Vec<(Vec<String>, &Value)> {
    let mut found = Vec::new();
    for keyword in NAMED_SCHEMAS {
        for (name, inner) in schema[keyword].as_object().into_iter().flatten() {
            found.push((vec![keyword.into(), name.clone()], inner));
        }
    }
    for keyword in LISTED_SCHEMAS {
        for (index, inner) in schema[keyword].as_array().into_iter().flatten().enumerate() {
            found.push((vec![keyword.into(), index.to_string()], inner));
        }
    }
    found.extend(
        schema
            .get("items")
            .map(|inner| (vec!["items".into()], inner)),
    );
    found
}

/// The keys as Python writes a tuple, which is how the API names a place.
fn as_tuple(keys: &[String]) -> String {
    let quoted: Vec<String> = keys.iter().map(|key| format!("'{key}'")).collect();
    let ending = if keys.len() == 1 { "," } else { "" };
    format!("({}{ending})", quoted.join(", "))
}
