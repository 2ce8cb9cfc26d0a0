//! What the real API refuses, which is checked before a request is decoded.
//!
//! Unknown members and types pass, so that newer clients work. Other vendors are held only to the
//! rules that they share with OpenAI.

use parity_sdk::provider::Verdict;
use parity_sdk::require;

use super::request::{Message, Request};
use crate::common::errors::missing;
use crate::common::strict_schema::{self, Owner};
use crate::common::vendor::Vendor;
use crate::common::{checks, content};

const MAX_CHOICES: usize = 128;
/// The types of content that belong to the Responses API.
const FOREIGN_PARTS: [&str; 4] = ["input_text", "output_text", "input_image", "input_file"];

pub fn request(request: &Request, vendor: Vendor) -> Verdict {
    require!(
        !request.messages.is_empty(),
        at "messages" => "Invalid 'messages': empty array."
    );
    require!(
        (1..=MAX_CHOICES).contains(&request.choices()),
        at "n" => "Invalid 'n': expected 1 to {MAX_CHOICES}."
    );
    checks::sampling(request.temperature, request.top_p)?;
    if vendor.is_openai() {
        parameters(request)?;
        tools(request)?;
    }
    let is_offered = |name: &str| request.tools().iter().any(|tool| tool.name() == Some(name));
    checks::tool_choice(request.tool_choice.as_ref(), is_offered)?;

    for (index, message) in request.messages.iter().enumerate() {
        role(index, message)?;
        if vendor.is_openai() {
            tool_calls(index, message)?;
        }
        message_content(index, message, vendor)?;
    }
    pairing(&request.messages)
}

fn parameters(request: &Request) -> Verdict {
    if let Some(format) = &request.response_format
        && let Some(schema) = &format.json_schema
    {
        schema.check("response_format")?;
    }
    let must_call = request
        .tool_choice
        .as_ref()
        .is_some_and(|choice| choice == "required");
    require!(
        !must_call || !request.tools().is_empty(),
        at "tool_choice" =>
        "Invalid value for 'tool_choice': 'tool_choice' is only allowed when 'tools' are specified."
    );
    require!(
        request.stream_options.is_none() || request.stream == Some(true),
        at "stream_options" =>
        "The 'stream_options' parameter is only allowed when 'stream' is enabled."
    );
    Ok(())
}

fn tools(request: &Request) -> Verdict {
    for (index, tool) in request.tools().iter().enumerate() {
        let Some(kind) = tool.kind.as_deref() else {
            return Err(missing(&format!("tools[{index}].type")));
        };
        if matches!(kind, "function" | "custom") {
            checks::tool_name(tool.name(), || format!("tools[{index}].{kind}.name"))?;
        }
        if let Some(function) = &tool.function
            && function.strict == Some(true)
        {
            let owner = Owner::Function(tool.name().unwrap_or_default());
            let path = || format!("tools[{index}].function.parameters");
            strict_schema::check(function.parameters, owner, path)?;
        }
    }
    Ok(())
}

fn role(index: usize, message: &Message) -> Verdict {
    let role = &*message.role;
    require!(
        content::speaker(role).is_some() || matches!(role, "tool" | "function"),
        at format!("messages[{index}].role") =>
        "Invalid value: '{role}'. Supported values are: \
         'system', 'assistant', 'user', 'function', 'tool', and 'developer'."
    );
    Ok(())
}

fn tool_calls(index: usize, message: &Message) -> Verdict {
    let Some(calls) = &message.tool_calls else {
        return Ok(());
    };
    require!(
        !calls.is_empty(),
        at format!("messages[{index}].tool_calls") =>
        "Invalid 'messages[{index}].tool_calls': empty array."
    );

    for (call_index, call) in calls.iter().enumerate() {
        let Some(kind) = call.kind.as_deref() else {
            return Err(missing(&format!(
                "messages[{index}].tool_calls[{call_index}].type"
            )));
        };
        if kind != "function" {
            continue;
        }
        let path = || format!("messages[{index}].tool_calls[{call_index}].function");
        let Some(function) = &call.function else {
            return Err(missing(&path()));
        };
        checks::string(function.arguments, || path() + ".arguments")?;
    }
    Ok(())
}

fn message_content(index: usize, message: &Message, vendor: Vendor) -> Verdict {
    if message.role == "tool" && message.tool_call_id.is_none() {
        return Err(missing(&format!("messages[{index}].tool_call_id")));
    }
    let is_excused = message.role == "assistant" && !vendor.is_openai();
    if message.content.is_absent() && (is_excused || needs_no_content(message)) {
        return Ok(());
    }
    let path = || format!("messages[{index}].content");
    checks::content(message.content, &FOREIGN_PARTS, path)
}

/// The assistant may leave content out if it says something in another member.
fn needs_no_content(message: &Message) -> bool {
    match &*message.role {
        "function" => true,
        "assistant" => {
            message.tool_calls.is_some()
                || !message.function_call.is_absent()
                || !message.refusal.is_absent()
                || !message.audio.is_absent()
        }
        _ => false,
    }
}

/// The `tool` messages that directly follow a message must answer exactly its tool calls.
fn pairing(messages: &[Message]) -> Verdict {
    let mut start = 0;
    for group in messages.chunk_by(|_, next| next.role == "tool") {
        answered_exactly(start, group)?;
        start += group.len();
    }
    Ok(())
}

/// `group` is the message at the index `start`, and the `tool` messages that follow it.
fn answered_exactly(start: usize, group: &[Message]) -> Verdict {
    let calls = group[0].tool_calls();
    let mut open: Vec<&str> = calls.iter().map(|call| call.id.as_str()).collect();

    for (offset, message) in group.iter().enumerate() {
        if message.role != "tool" {
            continue;
        }
        let index = start + offset;
        require!(
            !calls.is_empty(),
            at format!("messages.[{index}].role") =>
            "Invalid parameter: messages with role 'tool' must be a response to a preceding \
             message with 'tool_calls'."
        );

        let id = message.tool_call_id.as_deref().unwrap_or_default();
        require!(
            open.contains(&id),
            at format!("messages.[{index}].tool_call_id") =>
            "Invalid parameter: 'tool_call_id' of '{id}' not found in 'tool_calls' of previous \
             message, or answered twice."
        );
        open.retain(|open_id| *open_id != id);
    }

    require!(
        open.is_empty(),
        at format!("messages.[{start}].role") =>
        "An assistant message with 'tool_calls' must be followed by tool messages responding to \
         each 'tool_call_id'. The following tool_call_ids did not have response messages: {}",
        open.join(", ")
    );
    Ok(())
}
