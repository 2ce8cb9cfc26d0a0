//! What the real API refuses, which is checked before a request is decoded.
//!
//! Unknown members and kinds of block pass, so that newer clients work.

use std::collections::BTreeSet;

use parity_sdk::model::Role;
use parity_sdk::provider::{Verdict, signature};
use parity_sdk::require;

use super::request::{InferenceConfig, Message, Request};

const MAX_TOOL_NAME_BYTES: usize = 64;

pub fn request(request: &Request) -> Verdict {
    inference_config(&request.inference_config)?;
    tools(request)?;
    for (index, message) in request.messages.iter().enumerate() {
        content(index, message)?;
        signatures(index, message)?;
    }
    pairing(request)
}

fn inference_config(config: &InferenceConfig) -> Verdict {
    for (name, value) in [("temperature", config.temperature), ("topP", config.top_p)] {
        require!(
            value.is_none_or(|value| (0.0..=1.0).contains(&value)),
            "1 validation error detected: Value at 'inferenceConfig.{name}' failed to satisfy \
             constraint: Member must have value from 0 to 1"
        );
    }
    require!(
        config.max_tokens != Some(0),
        "1 validation error detected: Value '0' at 'inferenceConfig.maxTokens' failed to satisfy \
         constraint: Member must have value greater than or equal to 1"
    );
    Ok(())
}

fn tools(request: &Request) -> Verdict {
    let Some(config) = &request.tool_config else {
        return Ok(());
    };
    require!(
        !config.tools.is_empty(),
        "1 validation error detected: Value '[]' at 'toolConfig.tools' failed to satisfy \
         constraint: Member must have length greater than or equal to 1"
    );

    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let mut names = BTreeSet::new();
    for (index, tool) in config.tools.iter().enumerate() {
        let Some(name) = tool.name() else { continue };
        require!(
            (1..=MAX_TOOL_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_name_byte),
            "1 validation error detected: Value '{name}' at 'toolConfig.tools.{index}.member.toolSpec.name' \
             failed to satisfy constraint: Member must have 1 to {MAX_TOOL_NAME_BYTES} of [a-zA-Z0-9_-]"
        );
        require!(
            tool.tool_spec
                .as_ref()
                .is_none_or(|spec| !spec.input_schema.is_absent()),
            "The value at toolConfig.tools.{index}.toolSpec.inputSchema is empty."
        );
        let is_new = names.insert(name);
        require!(
            is_new,
            "The tool {name} is already defined at toolConfig.tools."
        );
    }

    if let Some(chosen) = config
        .tool_choice
        .as_ref()
        .and_then(|choice| choice.tool.as_ref())
    {
        let name = chosen.name.as_str();
        require!(
            names.contains(name),
            "The tool {name} in toolConfig.toolChoice.tool is not defined in toolConfig.tools."
        );
    }
    Ok(())
}

fn content(index: usize, message: &Message) -> Verdict {
    require!(
        !message.content.is_empty(),
        "The content field in the Message object at messages.{index} is empty. \
         Add a ContentBlock object to the content field and try again."
    );
    for (block_index, block) in message.content.iter().enumerate() {
        require!(
            block.text.json() != r#""""#,
            "The text field in the ContentBlock object at messages.{index}.content.{block_index} is \
             blank. Add text to the text field, and try again."
        );
        require!(
            block
                .tool_use
                .as_ref()
                .is_none_or(|call| call.input.json().starts_with('{')),
            "The format of the value at messages.{index}.content.{block_index}.toolUse.input is \
             invalid. Provide a json object for the field and try again."
        );
    }
    Ok(())
}

/// Reasoning that has a signature must come back as it was sent.
fn signatures(index: usize, message: &Message) -> Verdict {
    let reasoning = message
        .content
        .iter()
        .filter_map(|block| block.reasoning_content.as_ref());
    let thoughts = reasoning.filter_map(|reasoning| reasoning.reasoning_text.as_ref());
    for (ordinal, thought) in thoughts.enumerate() {
        let found = thought.signature.as_deref();
        require!(
            found.is_none_or(|found| signature::holds(found, ordinal, &thought.text)),
            "The model returned the following errors: messages.{index}: Invalid `signature` in `thinking` block"
        );
    }
    Ok(())
}

/// Each tool call must have its result in the user's next turn, and no other result may be there.
fn pairing(request: &Request) -> Verdict {
    let mut open: Vec<&str> = Vec::new();
    let mut index = 0;
    for turn in request.messages.chunk_by(|one, next| one.role == next.role) {
        match turn[0].role {
            Role::Assistant => {
                let calls = turn.iter().flat_map(Message::tool_uses);
                open = calls.map(|call| call.tool_use_id.as_str()).collect();
                require!(
                    open.is_empty() || request.tool_config.is_some(),
                    "The toolConfig field must be defined when using toolUse and toolResult content blocks."
                );
            }
            Role::User => {
                for result in turn.iter().flat_map(Message::tool_results) {
                    let id = result.tool_use_id.as_str();
                    require!(
                        open.contains(&id),
                        "The number of toolResult blocks at messages.{index}.content exceeds the number \
                         of toolUse blocks of previous turn: {id} answers none."
                    );
                    open.retain(|open_id| *open_id != id);
                }
                none_left(index, &open)?;
            }
            Role::System => {}
        }
        index += turn.len();
    }
    none_left(index, &open)
}

fn none_left(index: usize, open: &[&str]) -> Verdict {
    require!(
        open.is_empty(),
        "Expected toolResult blocks at messages.{index}.content for the following Ids: {}",
        open.join(", ")
    );
    Ok(())
}
