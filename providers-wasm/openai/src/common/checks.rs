//! Refusals that several endpoints share.
//!
//! Where a check takes `param`, that gives the path of the member at fault. It is a closure so that
//! only a refusal pays for building the path.

use parity_sdk::provider::{ApiError, Member, Verdict, parse};
use parity_sdk::{Value, require};
use serde::Deserialize;

use super::content::ContentPart;
use super::errors::missing;

const MAX_TEMPERATURE: f64 = 2.0;
const MAX_TOP_P: f64 = 1.0;

/// Returns the model's name. On Azure the deployment stands in for one that the body does not give.
pub fn model(named: Option<&str>, deployment: Option<&str>) -> Result<String, ApiError> {
    let named = named.filter(|model| !model.is_empty());
    match named.or(deployment) {
        Some(model) => Ok(model.to_owned()),
        None => Err(missing("model")),
    }
}

pub fn sampling(temperature: Option<f64>, top_p: Option<f64>) -> Verdict {
    in_range("temperature", temperature, MAX_TEMPERATURE)?;
    in_range("top_p", top_p, MAX_TOP_P)
}

fn in_range(name: &str, value: Option<f64>, max: f64) -> Verdict {
    require!(
        value.is_none_or(|value| (0.0..=max).contains(&value)),
        at name => "Invalid '{name}': expected a value from 0 to {max}."
    );
    Ok(())
}

pub fn string(member: Member, param: impl Fn() -> String) -> Verdict {
    if member.is_absent() {
        return Err(missing(&param()));
    }
    require!(
        member.is_string(),
        at param() => "Invalid type for '{}': expected a string.", param()
    );
    Ok(())
}

pub fn tool_name(name: Option<&str>, param: impl Fn() -> String) -> Verdict {
    let Some(name) = name else {
        return Err(missing(&param()));
    };
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    require!(
        !name.is_empty() && name.bytes().all(is_allowed),
        at param() => "Invalid '{}': string does not match pattern '^[a-zA-Z0-9_-]+$'.", param()
    );
    Ok(())
}

/// Checks content, which is a string or a list of parts. `foreign` lists the types of part that
/// belong to the other API, or to another role.
pub fn content(content: Member, foreign: &[&str], param: impl Fn() -> String) -> Verdict {
    if !content.json().starts_with('[') {
        return string(content, param);
    }

    let parts: Vec<ContentPart> = list(content, &param)?;
    for (index, part) in parts.iter().enumerate() {
        let kind = &*part.kind;
        let member_path = |name| format!("{}[{index}].{name}", param());
        require!(
            !foreign.contains(&kind),
            at member_path("type") => "Invalid value: '{kind}' is not supported in '{}'.", param()
        );
        if part.is_text() {
            string(part.text, || member_path("text"))?;
        }
        file_type(part.file_data, || member_path("file_data"))?;
    }
    Ok(())
}

/// A file in a message must be a document. Audio has a part of its own, and video has none.
fn file_type(data: Member, param: impl Fn() -> String) -> Verdict {
    let is_media = ["\"data:audio/", "\"data:video/"]
        .iter()
        .any(|start| data.json().starts_with(start));
    require!(
        !is_media,
        at param() => "Invalid file data: '{}'. Expected a base64-encoded data URL with a valid \
                       file MIME type, but got that of audio or video.", param()
    );
    Ok(())
}

/// A `tool_choice` may name only tools that the request offers.
pub fn tool_choice(choice: Option<&Value>, is_offered: impl Fn(&str) -> bool) -> Verdict {
    let Some(choice) = choice.filter(|choice| choice.is_object()) else {
        return Ok(());
    };
    // Chat Completions has the details under the name of the type, and Responses beside the type.
    fn details(tool: &Value) -> &Value {
        let kind = tool["type"].as_str().unwrap_or("function");
        tool.get(kind).unwrap_or(tool)
    }

    let allowed = details(choice)["tools"].as_array();
    for tool in allowed.into_iter().flatten().chain([choice]) {
        let is_clients = matches!(tool["type"].as_str(), None | Some("function" | "custom"));
        if let Some(name) = details(tool)["name"].as_str().filter(|_| is_clients) {
            require!(
                is_offered(name),
                at "tool_choice" => "Tool choice '{name}' not found in 'tools' parameter."
            );
        }
    }
    Ok(())
}

/// Reads a member that must be a list of `T`.
pub fn list<'a, T: Deserialize<'a>>(
    member: Member<'a>,
    param: impl Fn() -> String,
) -> Result<Vec<T>, ApiError> {
    parse(member.json().as_bytes()).map_err(|error| {
        let message = format!("Invalid '{}': {}", param(), error.message);
        ApiError::invalid(message).at(param())
    })
}
