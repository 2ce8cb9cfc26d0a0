//! What the real API refuses. Unknown members and types pass, so that newer clients work.

use parity_sdk::provider::Verdict;
use parity_sdk::require;

use super::request::{Message, Request};
use crate::common::{self, missing};

const MAX_CHOICES: usize = 128;
/// Types of content that belong to the Responses API.
const FOREIGN: [&str; 4] = ["input_text", "output_text", "input_image", "input_file"];

pub fn request(request: &Request) -> Verdict {
    common::sampling(request.temperature, request.top_p)?;
    require!((1..=MAX_CHOICES).contains(&request.n.unwrap_or(1)), at "n" => "Invalid 'n': expected 1 to {MAX_CHOICES}.");
    require!(
        request.stream_options.is_none() || request.stream == Some(true),
        at "stream_options" => "The 'stream_options' parameter is only allowed when 'stream' is enabled."
    );
    for (n, tool) in request.tools().iter().enumerate() {
        if matches!(&*tool.kind, "function" | "custom") {
            let name = tool
                .definition()
                .and_then(|definition| definition.name.as_deref());
            common::tool_name(name, || format!("tools[{n}].{}.name", tool.kind))?;
        }
    }
    require!(!request.messages.is_empty(), at "messages" => "Invalid 'messages': empty array.");
    request
        .messages
        .iter()
        .enumerate()
        .try_for_each(|(n, each)| message(n, each))?;
    pairing(&request.messages)
}

fn message(n: usize, message: &Message) -> Verdict {
    let param = |name: &str| format!("messages[{n}].{name}");
    let role = &*message.role;
    require!(
        common::speaker(role).is_some() || matches!(role, "tool" | "function"),
        at param("role") => "Invalid value: '{role}'. Supported values are: \
            'system', 'assistant', 'user', 'function', 'tool', and 'developer'."
    );
    require!(
        message.tool_calls.as_ref().is_none_or(|calls| !calls.is_empty()),
        at param("tool_calls") => "Invalid 'messages[{n}].tool_calls': empty array."
    );
    for (m, call) in message
        .calls()
        .iter()
        .enumerate()
        .filter(|(_, call)| call.kind == "function")
    {
        let function = call
            .function
            .as_ref()
            .ok_or_else(|| missing(&param(&format!("tool_calls[{m}].function"))))?;
        common::string(function.arguments, || {
            param(&format!("tool_calls[{m}].function.arguments"))
        })?;
    }
    if role == "tool" && message.tool_call_id.is_none() {
        return Err(missing(&param("tool_call_id")));
    }
    let instead = [message.function_call, message.refusal, message.audio];
    let says_otherwise =
        message.tool_calls.is_some() || instead.iter().any(|member| !member.is_absent());
    if message.content.is_absent() && (role == "function" || role == "assistant" && says_otherwise)
    {
        return Ok(());
    }
    common::content(message.content, &FOREIGN, || param("content"))
}

/// The `tool` messages that directly follow a message must answer exactly its calls.
fn pairing(messages: &[Message]) -> Verdict {
    let mut start = 0;
    for exchange in messages.chunk_by(|_, next| next.role == "tool") {
        let calls = exchange[0].calls();
        let mut open: Vec<&str> = calls.iter().map(|call| call.id.as_str()).collect();
        for (n, result) in (start..)
            .zip(exchange)
            .filter(|(_, message)| message.role == "tool")
        {
            require!(
                !calls.is_empty(),
                at format!("messages.[{n}].role") =>
                "Invalid parameter: messages with role 'tool' must be a response to a preceding message with 'tool_calls'."
            );
            let id = result.tool_call_id.as_deref().unwrap_or_default();
            require!(
                open.contains(&id),
                at format!("messages.[{n}].tool_call_id") =>
                "Invalid parameter: 'tool_call_id' of '{id}' not found in 'tool_calls' of previous message, or answered twice."
            );
            open.retain(|open| *open != id);
        }
        require!(
            open.is_empty(),
            at format!("messages.[{start}].role") =>
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. \
             The following tool_call_ids did not have response messages: {}", open.join(", ")
        );
        start += exchange.len();
    }
    Ok(())
}
