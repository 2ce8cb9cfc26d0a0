//! What the real API refuses, which is checked before a request is decoded.
//!
//! Unknown members and kinds of part pass, so that newer clients work.

use std::collections::BTreeSet;

use parity_sdk::provider::{ApiError, Head, Member, Speaker, Verdict, signature};
use parity_sdk::require;

use crate::request::{Content, Request, ToolConfig};

const MAX_TEMPERATURE: f64 = 2.0;

/// What a client may send as the signature of a tool call that Gemini did not make. Each is
/// followed by its base64, which is how an SDK that takes the signature as bytes sends it.
const PLACEHOLDERS: [&str; 4] = [
    "skip_thought_signature_validator",
    "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=",
    "context_engineering_is_the_way_to_go",
    "Y29udGV4dF9lbmdpbmVlcmluZ19pc190aGVfd2F5X3RvX2dv",
];

pub fn key(head: &Head, on_vertex: bool) -> Verdict {
    let in_header = head.has_any(&["x-goog-api-key", "authorization"]);
    let in_query = head.parameter("key").is_some_and(|key| !key.is_empty());
    if in_header || in_query {
        return Ok(());
    }

    let status = if on_vertex { 401 } else { 403 };
    let message = "Method doesn't allow unregistered callers. \
                   Send `x-goog-api-key`, `?key=` or a bearer token; any will do.";
    Err(ApiError::new(status, message))
}

/// Checks the tools, the settings, and each content by itself.
pub fn shape(request: &Request) -> Verdict {
    require!(
        !request.contents.is_empty(),
        "GenerateContentRequest.contents: contents is not specified"
    );

    let mut names = BTreeSet::new();
    for function in request.functions() {
        let name = &function.name;
        let is_new = names.insert(name);
        require!(is_new, "Duplicate function declaration found: {name}");
    }
    for name in request
        .tool_config
        .iter()
        .flat_map(ToolConfig::allowed_functions)
    {
        // The functions may be declared in a cache that was made outside the test.
        require!(
            names.contains(name) || request.cached_content.is_some(),
            "Function call `{name}` in `allowed_function_names` is not among the function declarations."
        );
    }

    if let Some(config) = &request.generation_config
        && let Some(temperature) = config.temperature
    {
        require!(
            (0.0..=MAX_TEMPERATURE).contains(&temperature),
            "generation_config.temperature: temperature must be in the range [0.0, {MAX_TEMPERATURE:.1}]."
        );
    }

    for (index, content) in request.contents.iter().enumerate() {
        role(index, content)?;
        parts(index, content)?;
    }
    Ok(())
}

fn role(index: usize, content: &Content) -> Verdict {
    let role = content.role.as_deref().unwrap_or_default();
    let is_valid = match role.to_ascii_lowercase().as_str() {
        "" | "user" | "model" => true,
        "function" | "tool" => content.speaker() == Speaker::Tool,
        _ => false,
    };
    require!(
        is_valid,
        "contents[{index}].role: Please use a valid role: user, model."
    );
    Ok(())
}

fn parts(index: usize, content: &Content) -> Verdict {
    require!(
        !content.parts.is_empty(),
        "contents[{index}].parts: contents.parts must not be empty."
    );

    for (part_index, part) in content.parts.iter().enumerate() {
        let invalid = |member: &str, expected: &str| {
            let path = format!("contents[{index}].parts[{part_index}].{member}");
            ApiError::invalid(format!("Invalid value at '{path}': expected {expected}"))
        };

        if !part.text.is_absent() && !part.text.is_string() {
            return Err(invalid("text", "a string"));
        }
        if let Some(call) = &part.function_call
            && !is_object_or_absent(call.args)
        {
            return Err(invalid("function_call.args", "an object"));
        }
        if let Some(function) = &part.function_response
            && !is_object_or_absent(function.response)
        {
            return Err(invalid("function_response.response", "an object"));
        }
    }
    Ok(())
}

fn is_object_or_absent(member: Member) -> bool {
    member.is_absent() || member.json().starts_with('{')
}

/// Checks that tool calls and responses pair up. If the model `signs`, it also checks the
/// signatures since the user last spoke.
pub fn history(contents: &[Content], signs: bool) -> Verdict {
    let is_prompt = |content: &Content| content.speaker() == Speaker::User;
    let latest_prompt = contents.iter().rposition(is_prompt).unwrap_or(0);

    // Neighbouring contents of the model are one step, since clients keep a content for each chunk.
    let steps = contents.chunk_by(|one, next| one.is_from_model() && next.is_from_model());
    let mut start = 0;
    let mut open_tool_calls = 0;
    for step in steps {
        let responses = step.iter().flat_map(Content::function_responses).count();
        answered(start, open_tool_calls, responses)?;
        if signs && start >= latest_prompt {
            first_tool_call_is_signed(start, step)?;
        }

        open_tool_calls = step.iter().flat_map(Content::function_calls).count();
        start += step.len();
    }
    answered(start, open_tool_calls, 0)
}

/// Checks that the content at `index` has one response for each tool call of the step before it.
fn answered(index: usize, tool_calls: usize, responses: usize) -> Verdict {
    require!(
        tool_calls > 0 || responses == 0,
        "contents[{index}]: Please ensure that function response turn comes immediately after a \
         function call turn."
    );
    require!(
        tool_calls == responses,
        "contents[{index}]: Please ensure that the number of function response parts is equal to \
         the number of function call parts of the function call turn. \
         Found {responses} for {tool_calls}."
    );
    Ok(())
}

/// Only a step's first tool call has a signature. `start` is the index of the step's first content.
fn first_tool_call_is_signed(start: usize, step: &[Content]) -> Verdict {
    for (offset, content) in step.iter().enumerate() {
        for part in &content.parts {
            if let Some(call) = &part.function_call {
                let found = part.thought_signature.as_deref().unwrap_or_default();
                return thought_signature(start + offset, &call.name, found);
            }
        }
    }
    Ok(())
}

fn thought_signature(index: usize, name: &str, found: &str) -> Verdict {
    require!(
        !found.is_empty(),
        "contents[{index}]: Function call `{name}` is missing a thought_signature. \
         Send the part back as it was received."
    );
    require!(
        PLACEHOLDERS.contains(&found) || signature::holds(found, 0, name),
        "contents[{index}]: Corrupted thought signature on function call `{name}`."
    );
    Ok(())
}
