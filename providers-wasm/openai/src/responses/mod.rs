//! Responses.

mod encode;
mod request;
mod validate;

use parity_sdk::model::{Conversation, Part, Recalled, ToolCall, estimate_tokens};
use parity_sdk::provider::{ApiError, Decoded, Head, TextOr, parse};
use parity_sdk::{Value, json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::common;
pub use encode::encode;
use request::{Item, Request, Tool};

#[derive(Serialize, Deserialize)]
pub struct Context {
    /// The members that a response repeats from its request.
    echo: Value,
    /// The JSON of every item so far, if the response is to be stored.
    history: Option<Vec<String>>,
    encrypts_reasoning: bool,
}

pub fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
    let mut request: Request = parse(body)?;
    let model = common::model(request.model.as_deref(), None)?;
    validate::request(&request)?;
    let earlier = match (&request.previous_response_id, &head.recalled) {
        (None, _) => "[]",
        (Some(id), None) => return Ok(Decoded::Recall(id.clone())),
        (Some(_), Some(Recalled { value: Some(items) })) => items,
        (Some(id), Some(_)) => {
            let error = ApiError::invalid(format!("Previous response with id '{id}' not found."));
            return Err(error
                .at("previous_response_id")
                .with_code("previous_response_not_found"));
        }
    };
    let said;
    let mut items: Vec<Item> = parse(earlier.as_bytes())?;
    match request.input.take() {
        Some(TextOr::Text(text)) => {
            said = user_item(&text);
            items.push(parse(said.as_bytes())?);
        }
        Some(TextOr::List(input)) => items.extend(input),
        None => {}
    }
    validate::pairing(&items)?;
    let context = Context {
        echo: request.echo(),
        history: request
            .store
            .unwrap_or(true)
            .then(|| history(earlier, body))
            .transpose()?,
        encrypts_reasoning: request
            .include
            .iter()
            .flatten()
            .any(|what| what == "reasoning.encrypted_content"),
    };
    let conversation = Conversation {
        model,
        ..conversation(&request, items, head.whole)
    };
    Ok(Decoded::Turn {
        conversation,
        context: json!({ "responses": context }),
    })
}

fn user_item(text: &str) -> String {
    json!({ "role": "user", "content": text }).to_string()
}

/// The items as they were sent, with the members that [`Item`] does not read.
fn history(earlier: &str, body: &[u8]) -> Result<Vec<String>, ApiError> {
    #[derive(Deserialize)]
    struct Body<'a> {
        #[serde(borrow)]
        input: Option<TextOr<&'a RawValue>>,
    }
    let input = parse::<Body>(body)?
        .input
        .unwrap_or(TextOr::List(Vec::new()));
    let earlier: Vec<&RawValue> = parse(earlier.as_bytes())?;
    let said = if let TextOr::Text(text) = &input {
        Some(user_item(text))
    } else {
        None
    };
    Ok(earlier
        .iter()
        .chain(input.list())
        .map(|item| item.get().to_owned())
        .chain(said)
        .collect())
}

fn conversation(request: &Request, mut items: Vec<Item>, whole: bool) -> Conversation {
    let members = items.iter().flat_map(|item| {
        [
            item.content,
            item.arguments,
            item.input,
            item.output,
            item.tools,
        ]
    });
    let bytes = members
        .chain([request.instructions, request.tools])
        .map(|member| member.json().len())
        .sum();
    let offers: Vec<Item> = items
        .extract_if(.., |item| item.kind() == "additional_tools")
        .collect();
    let lists = [request.tools]
        .into_iter()
        .chain(offers.iter().map(|item| item.tools));
    Conversation {
        stream: request.stream.unwrap_or_default(),
        tools: lists
            .flat_map(|list| list.get::<Vec<Tool>>())
            .flat_map(Tool::names)
            .collect(),
        input_tokens: estimate_tokens(bytes),
        ..Conversation::gather(
            &items,
            whole,
            || request.instructions.get(),
            Item::speaker,
            parts,
        )
    }
}

fn parts(item: &Item) -> Vec<Part> {
    let call = |id, input| {
        Part::ToolCall(ToolCall {
            id,
            name: item.name.get(),
            input,
        })
    };
    vec![match (item.kind(), item.call_id()) {
        ("message", _) => return common::parts(item.content),
        ("reasoning", _) => Part::Thinking(common::text(item.summary)),
        ("function_call", Some(id)) => {
            common::function_call(id, item.name.get(), item.arguments.get())
        }
        (_, Some(id)) if item.is_output() => common::result(id, item.output),
        ("custom_tool_call" | "item_reference", Some(id)) => call(id, item.input.get()),
        (other, _) => Part::Other(other.to_owned()),
    }]
}
