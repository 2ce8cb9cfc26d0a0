//! What the real API refuses. Unknown members and item types pass, so that newer clients work.

use std::collections::BTreeMap;

use parity_sdk::provider::{ApiError, Member, Speaker, TextOr, Verdict, parse};
use parity_sdk::require;

use super::request::{Item, Request, Tool};
use crate::common::{self, missing};

/// Types of content that belong to Chat Completions, or to the other side of the conversation.
const NOT_INPUT: [&str; 3] = ["text", "image_url", "output_text"];
const NOT_OUTPUT: [&str; 3] = ["text", "image_url", "input_text"];

pub fn request(request: &Request) -> Verdict {
    common::sampling(request.temperature, request.top_p)?;
    require!(
        request.conversation.is_absent(),
        at "conversation" => "This mock keeps no conversations: use 'previous_response_id', or send the history."
    );
    if request.previous_response_id.is_none() && request.input.as_ref().is_none_or(TextOr::is_empty)
    {
        return Err(missing("input"));
    }
    tools(request.tools, "tools")?;
    request
        .input
        .iter()
        .flat_map(TextOr::list)
        .enumerate()
        .try_for_each(|(n, each)| item(n, each))
}

fn tools(list: Member, param: &str) -> Verdict {
    if list.is_absent() {
        return Ok(());
    }
    let tools: Vec<Tool> = parse(list.json().as_bytes()).map_err(|error| {
        ApiError::invalid(format!("Invalid '{param}': {}", error.message)).at(param)
    })?;
    let mut named = tools
        .iter()
        .enumerate()
        .filter(|(_, tool)| matches!(&*tool.kind, "function" | "custom"));
    named.try_for_each(|(n, tool)| {
        common::tool_name(tool.name.as_deref(), || format!("{param}[{n}].name"))
    })
}

fn item(n: usize, item: &Item) -> Verdict {
    let param = |name: &str| format!("input[{n}].{name}");
    let strings = |members: &[(&str, Member)]| {
        members
            .iter()
            .try_for_each(|(name, member)| common::string(*member, || param(name)))
    };
    match item.kind() {
        "message" => {
            let role = item
                .role
                .as_deref()
                .ok_or_else(|| missing(&param("role")))?;
            require!(
                common::speaker(role).is_some(),
                at param("role") =>
                "Invalid value: '{role}'. Supported values are: 'assistant', 'system', 'developer', and 'user'."
            );
            let foreign = if item.speaker() == Speaker::Assistant {
                NOT_OUTPUT
            } else {
                NOT_INPUT
            };
            common::content(item.content, &foreign, || param("content"))
        }
        "function_call" => strings(&[
            ("call_id", item.call_id),
            ("name", item.name),
            ("arguments", item.arguments),
        ]),
        "custom_tool_call" => strings(&[
            ("call_id", item.call_id),
            ("name", item.name),
            ("input", item.input),
        ]),
        "function_call_output" | "custom_tool_call_output" => {
            strings(&[("call_id", item.call_id)])?;
            common::content(item.output, &NOT_INPUT, || param("output"))
        }
        "additional_tools" => tools(item.tools, &param("tools")),
        _ => Ok(()),
    }
}

/// Each call has an output of its own kind somewhere after it, and each output a call before it.
pub fn pairing(items: &[Item]) -> Verdict {
    // By id: the call's position, its kind, and whether it was answered.
    let mut calls = BTreeMap::new();
    for (n, item) in items.iter().enumerate() {
        let Some(id) = item.call_id() else { continue };
        let kind = match item.kind() {
            "function_call" | "function_call_output" => "function call",
            "custom_tool_call" | "custom_tool_call_output" => "custom tool call",
            "item_reference" => "call",
            _ => continue,
        };
        if !item.is_output() {
            calls.insert(id, (n, kind, false));
        } else if let Some(call) = calls
            .get_mut(&id)
            .filter(|call| call.1 == kind || call.1 == "call")
        {
            call.2 = true;
        } else {
            return Err(ApiError::invalid(format!(
                "No tool call found for {kind} output with call_id {id}."
            ))
            .at("input"));
        }
    }
    match calls
        .iter()
        .filter(|(_, (.., answered))| !answered)
        .min_by_key(|(_, (n, ..))| n)
    {
        Some((id, (_, kind, _))) => {
            Err(ApiError::invalid(format!("No tool output found for {kind} {id}.")).at("input"))
        }
        None => Ok(()),
    }
}
