//! From a request's body to the neutral conversation that a scenario is shown.

use parity_sdk::json;
use parity_sdk::model::{Conversation, Part, ToolCall};
use parity_sdk::provider::{ApiError, Decoded, Head, Speaker, parse};

use super::encode::Context;
use super::request::{self, Message, Request, Tool};
use super::validate;
use crate::common::vendor::Vendor;
use crate::common::{checks, content};
use crate::routes::Target;

pub fn decode(head: &Head, body: &[u8], target: &Target) -> Result<Decoded, ApiError> {
    let request: Request = parse(body)?;
    let model = checks::model(request.model(target).as_deref(), target.deployment)?;
    validate::request(&request, Vendor::of(target, &model))?;

    // This API has no system prompt apart from its messages.
    let gathered = Conversation::gather(&request.messages, head.whole, String::new, speaker, parts);
    let tool_names = request.tools().iter().filter_map(Tool::name);
    let conversation = Conversation {
        model,
        stream: request.stream.unwrap_or_default(),
        tools: tool_names.map(String::from).collect(),
        input_tokens: request.tokens(),
        ..gathered
    };

    let context = Context {
        include_usage: request.includes_usage(),
        choices: request.choices(),
    };
    Ok(Decoded::Turn {
        conversation,
        context: json!(crate::Context::Chat(context)),
    })
}

/// The roles that only this API has, `tool` and `function`, both return a result.
fn speaker(message: &Message) -> Speaker {
    content::speaker(&message.role).unwrap_or(Speaker::Tool)
}

fn parts(message: &Message) -> Vec<Part> {
    if speaker(message) == Speaker::Tool {
        let id = message.tool_call_id.clone().unwrap_or_default();
        return vec![content::tool_result(id, message.content)];
    }

    let mut parts = Vec::new();
    if message.reasoning_content.is_string() {
        parts.push(Part::Thinking(message.reasoning_content.get()));
    }
    for part in content::parts(message.content) {
        // Clients write "" as well as null beside tool calls.
        let is_empty = matches!(&part, Part::Text(text) if text.is_empty());
        if !is_empty {
            parts.push(part);
        }
    }
    parts.extend(message.tool_calls().iter().map(tool_call));
    parts
}

fn tool_call(call: &request::ToolCall) -> Part {
    let id = call.id.clone();
    if let Some(function) = &call.function {
        // Mistral takes the arguments as an object too.
        let arguments = if function.arguments.is_string() {
            function.arguments.get()
        } else {
            function.arguments.json().to_owned()
        };
        content::function_call(id, function.name.clone(), arguments)
    } else if let Some(custom) = &call.custom {
        Part::ToolCall(ToolCall {
            id,
            name: custom.name.clone(),
            input: custom.input.get(),
        })
    } else {
        Part::Other(call.kind.clone().unwrap_or_default())
    }
}
