//! What the real API refuses, which is checked before a request is decoded.
//!
//! Unknown members and item types pass, so that newer clients work.

use std::collections::BTreeMap;

use parity_sdk::provider::{ApiError, Member, Speaker, TextOr, Verdict};
use parity_sdk::require;

use serde::Deserialize;

use super::request::{Item, Request, Tool};
use crate::common::errors::missing;
use crate::common::strict_schema::{self, NamedSchema, Owner};
use crate::common::vendor::Vendor;
use crate::common::{checks, content};

/// The types of content that only Chat Completions has, or that only the assistant may send.
const FOREIGN_TO_INPUT: [&str; 3] = ["text", "image_url", "output_text"];
/// The types of content that only Chat Completions has, or that the assistant may not send.
const FOREIGN_TO_OUTPUT: [&str; 3] = ["text", "image_url", "input_text"];

/// Checks the request by itself. [`pairing`] follows, once the stored items are known.
pub fn request(request: &Request, vendor: Vendor) -> Verdict {
    checks::sampling(request.temperature, request.top_p)?;
    require!(
        request.conversation_id().is_none() || request.previous_response_id.is_none(),
        at "conversation" =>
        "Mutually exclusive parameters: provide only one of 'previous_response_id' or 'conversation'."
    );

    let has_no_input = request.input.as_ref().is_none_or(TextOr::is_empty);
    let needs_no_input = request.previous_response_id.is_some()
        || request.conversation_id().is_some()
        || !request.prompt.is_absent()
        || request.is_warm_up();
    if has_no_input && !needs_no_input {
        return Err(missing("input"));
    }
    if !vendor.is_openai() {
        return Ok(());
    }

    tools(request.tools, "tools")?;
    if let Some(format) = request.text.get::<TextSettings>().format {
        format.check("text.format.schema")?;
    }
    let items = request.input.as_ref().map(TextOr::list).unwrap_or_default();
    for (index, item) in items.iter().enumerate() {
        input_item(index, item)?;
    }
    Ok(())
}

#[derive(Default, Deserialize)]
struct TextSettings<'a> {
    #[serde(borrow)]
    format: Option<NamedSchema<'a>>,
}

/// Items may offer tools too, so this check needs all of them.
pub fn tool_choice(request: &Request, items: &[Item]) -> Verdict {
    // A stored prompt has tools that the mock cannot see.
    if !request.prompt.is_absent() {
        return Ok(());
    }
    let is_offered = |name: &str| request.offered_tools(items).contains(&name.to_owned());
    checks::tool_choice(request.tool_choice.as_ref(), is_offered)
}

/// `path` is where the list of tools stands in the request.
fn tools(list: Member, path: &str) -> Verdict {
    if list.is_absent() {
        return Ok(());
    }
    let tools: Vec<Tool> = checks::list(list, || path.to_owned())?;
    each_tool(&tools, path)
}

fn each_tool(tools: &[Tool], path: &str) -> Verdict {
    for (index, tool) in tools.iter().enumerate() {
        let name = tool.name.as_deref();
        if matches!(&*tool.kind, "function" | "custom") {
            checks::tool_name(name, || format!("{path}[{index}].name"))?;
        }
        if tool.strict == Some(true) {
            let owner = Owner::Function(name.unwrap_or_default());
            strict_schema::check(tool.parameters, owner, || {
                format!("{path}[{index}].parameters")
            })?;
        }
        if let Some(members) = &tool.tools {
            each_tool(members, &format!("{path}[{index}].tools"))?;
        }
    }
    Ok(())
}

fn input_item(index: usize, item: &Item) -> Verdict {
    let path = |name: &str| format!("input[{index}].{name}");
    let string = |name: &str, member: Member| checks::string(member, || path(name));

    match item.kind() {
        "message" => message(item, path),
        "function_call" => {
            string("call_id", item.call_id)?;
            string("name", item.name)?;
            string("arguments", item.arguments)
        }
        "custom_tool_call" => {
            string("call_id", item.call_id)?;
            string("name", item.name)?;
            string("input", item.input)
        }
        "function_call_output" | "custom_tool_call_output" => {
            // The output of a function that the model never called goes by the function's name.
            if item.kind() != "function_call_output" || item.name.is_absent() {
                string("call_id", item.call_id)?;
            }
            checks::content(item.output, &FOREIGN_TO_INPUT, || path("output"))
        }
        "additional_tools" => tools(item.tools, &path("tools")),
        _ => Ok(()),
    }
}

/// `path` gives the path of one of the message's members.
fn message(item: &Item, path: impl Fn(&str) -> String) -> Verdict {
    let Some(role) = item.role.as_deref() else {
        return Err(missing(&path("role")));
    };
    require!(
        content::speaker(role).is_some(),
        at path("role") =>
        "Invalid value: '{role}'. \
         Supported values are: 'assistant', 'system', 'developer', and 'user'."
    );

    let foreign = if item.speaker() == Speaker::Assistant {
        FOREIGN_TO_OUTPUT
    } else {
        FOREIGN_TO_INPUT
    };
    checks::content(item.content, &foreign, || path("content"))
}

/// The kind of tool call that an item makes, answers or refers to.
#[derive(Clone, Copy, PartialEq)]
enum ToolCallKind {
    Function,
    Custom,
    /// A reference does not say which kind it refers to, so an output of either kind answers it.
    Either,
    /// A search for tools has an output of its own kind, but the API takes a function's too.
    Search,
}

impl ToolCallKind {
    fn of(item: &Item) -> Option<Self> {
        match item.kind() {
            "function_call" | "function_call_output" => Some(Self::Function),
            "custom_tool_call" | "custom_tool_call_output" => Some(Self::Custom),
            "item_reference" => Some(Self::Either),
            "tool_search_call" => Some(Self::Search),
            _ => None,
        }
    }

    /// What a refusal calls the kind.
    fn name(self) -> &'static str {
        match self {
            Self::Function => "function call",
            Self::Custom => "custom tool call",
            Self::Either | Self::Search => "call",
        }
    }
}

/// A tool call that the history has made.
struct MadeToolCall {
    /// The index of its item.
    index: usize,
    kind: ToolCallKind,
    answered: bool,
}

/// Each tool call must have an output of its own kind somewhere after it, and each output must
/// have a tool call before it.
pub fn pairing(items: &[Item]) -> Verdict {
    let mut calls_by_id = BTreeMap::new();
    for (index, item) in items.iter().enumerate() {
        let Some(id) = item.call_id() else { continue };
        let Some(kind) = ToolCallKind::of(item) else {
            continue;
        };

        if !item.is_output() {
            let call = MadeToolCall {
                index,
                kind,
                answered: kind == ToolCallKind::Search,
            };
            calls_by_id.insert(id, call);
        } else if let Some(call) = calls_by_id.get_mut(&id)
            && (call.kind == kind
                || matches!(call.kind, ToolCallKind::Either | ToolCallKind::Search))
        {
            call.answered = true;
        } else {
            let kind = kind.name();
            let message = format!("No tool call found for {kind} output with call_id {id}.");
            return Err(ApiError::invalid(message).at("input"));
        }
    }

    let unanswered = calls_by_id.iter().filter(|(_, call)| !call.answered);
    if let Some((id, first)) = unanswered.min_by_key(|(_, call)| call.index) {
        let message = format!("No tool output found for {} {id}.", first.kind.name());
        return Err(ApiError::invalid(message).at("input"));
    }
    Ok(())
}
