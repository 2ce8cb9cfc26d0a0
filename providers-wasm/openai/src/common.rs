//! What Chat Completions and Responses have in common.

use std::borrow::Cow;

use parity_sdk::model::{Call, Part, Reply, Stop, ToolCall, ToolResult, Variant};
use parity_sdk::provider::{ApiError, Member, Speaker, Verdict, parse};
use parity_sdk::{Result, Value, json, require};
use serde::Deserialize;

/// When everything was made: the first second of 2026.
pub const CREATED: u64 = 1_767_225_600;

/// On Azure the deployment stands in for a model that the body does not name.
pub fn model(named: Option<&str>, deployment: Option<&str>) -> Result<String, ApiError> {
    let model = named.filter(|model| !model.is_empty()).or(deployment);
    model.map(str::to_owned).ok_or_else(|| missing("model"))
}

pub fn missing(param: &str) -> ApiError {
    ApiError::invalid(format!("Missing required parameter: '{param}'."))
        .at(param)
        .with_code("missing_required_parameter")
}

/// `param` is a closure so that only a refusal pays for the path.
pub fn string(member: Member, param: impl Fn() -> String) -> Verdict {
    if member.is_absent() {
        return Err(missing(&param()));
    }
    require!(member.is_string(), at param() => "Invalid type for '{}': expected a string.", param());
    Ok(())
}

pub fn sampling(temperature: Option<f64>, top_p: Option<f64>) -> Verdict {
    for (name, value, most) in [("temperature", temperature, 2.0), ("top_p", top_p, 1.0)] {
        let in_range = value.is_none_or(|value| (0.0..=most).contains(&value));
        require!(in_range, at name => "Invalid '{name}': expected a value from 0 to {most}.");
    }
    Ok(())
}

pub fn tool_name(name: Option<&str>, param: impl Fn() -> String) -> Verdict {
    let name = name.ok_or_else(|| missing(&param()))?;
    require!(
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)),
        at param() => "Invalid '{}': string does not match pattern '^[a-zA-Z0-9_-]+$'.", param()
    );
    Ok(())
}

/// Who has one of the roles that both APIs know.
pub fn speaker(role: &str) -> Option<Speaker> {
    match role {
        "system" | "developer" => Some(Speaker::System),
        "user" => Some(Speaker::User),
        "assistant" => Some(Speaker::Assistant),
        _ => None,
    }
}

/// An entry of a list of content.
#[derive(Deserialize)]
#[serde(expecting = "a content part object")]
pub struct Piece<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Cow<'a, str>,
    #[serde(default)]
    text: Member<'a>,
}

impl Piece<'_> {
    fn is_text(&self) -> bool {
        matches!(
            &*self.kind,
            "text" | "input_text" | "output_text" | "summary_text"
        )
    }
}

/// Checks content, which is a string or a list of pieces. `foreign` lists the types of piece that
/// belong to the other API, or to another role.
pub fn content(content: Member, foreign: &[&str], param: impl Fn() -> String) -> Verdict {
    if !content.json().starts_with('[') {
        return string(content, param);
    }
    let pieces: Vec<Piece> = parse(content.json().as_bytes()).map_err(|error| {
        ApiError::invalid(format!("Invalid '{}': {}", param(), error.message)).at(param())
    })?;
    for (n, piece) in pieces.iter().enumerate() {
        let member = |name| format!("{}[{n}].{name}", param());
        require!(
            !foreign.contains(&&*piece.kind),
            at member("type") => "Invalid value: '{}' is not supported in '{}'.", piece.kind, param()
        );
        if piece.is_text() {
            string(piece.text, || member("text"))?;
        }
    }
    Ok(())
}

pub fn parts(content: Member) -> Vec<Part> {
    if content.is_string() {
        return vec![Part::Text(content.get())];
    }
    let part = |piece: Piece| {
        if piece.is_text() {
            Part::Text(piece.text.get())
        } else {
            Part::Other(piece.kind.into())
        }
    };
    content.get::<Vec<Piece>>().into_iter().map(part).collect()
}

pub fn text(content: Member) -> String {
    let texts = parts(content).into_iter().filter_map(|part| {
        if let Part::Text(text) = part {
            Some(text)
        } else {
            None
        }
    });
    texts.collect::<Vec<_>>().join("\n")
}

/// Neither API marks a result as an error.
pub fn result(id: String, content: Member) -> Part {
    Part::ToolResult(ToolResult {
        id,
        text: text(content),
        is_error: false,
    })
}

/// Arguments that are not JSON stay a string: the API does not check them either.
pub fn function_call(id: String, name: String, arguments: String) -> Part {
    let input = match arguments.trim() {
        "" => json!({}),
        json => serde_json::from_str(json).unwrap_or_else(|_| Value::from(json)),
    };
    Part::ToolCall(ToolCall { id, name, input })
}

/// A call's input as it is streamed. A function without arguments still has `{}`.
pub fn fragments(call: &Call) -> Vec<&str> {
    let blank = !call.input.is_string() && call.chunks.iter().all(|chunk| chunk.trim().is_empty());
    call.chunks
        .iter()
        .map(String::as_str)
        .chain(blank.then_some("{}"))
        .collect()
}

/// [`Variant::Interleave`], if the reply has calls to interleave.
pub fn interleaving(reply: &Reply) -> &'static [Variant] {
    if reply.calls().count() > 1 {
        &[Variant::Interleave]
    } else {
        &[]
    }
}

pub fn error_body(error: &ApiError) -> Value {
    let (kind, code) = match error.status {
        429 => ("rate_limit_error", Some("rate_limit_exceeded")),
        500.. => ("server_error", None),
        401 => ("invalid_request_error", Some("invalid_api_key")),
        _ => ("invalid_request_error", None),
    };
    let code = error.code.as_deref().or(code);
    json!({ "error": { "message": error.message, "type": kind, "param": error.param, "code": code } })
}

/// Why a reply is incomplete, if it is.
pub enum Cut {
    Length,
    Filter,
}

impl Cut {
    pub fn of(stop: Stop) -> Option<Self> {
        match stop {
            Stop::MaxTokens | Stop::ContextWindowExceeded => Some(Self::Length),
            Stop::Refusal => Some(Self::Filter),
            Stop::EndTurn | Stop::ToolUse | Stop::StopSequence | Stop::PauseTurn => None,
        }
    }
}
