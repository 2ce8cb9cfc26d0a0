//! From a request's body, and the stored response that it continues, to the neutral conversation
//! that a scenario is shown.

use parity_sdk::json;
use parity_sdk::model::{Conversation, Part, Recalled, ToolCall, estimate_tokens};
use parity_sdk::provider::{ApiError, Decoded, Head, TextOr, parse};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::encode::Context;
use super::request::{Item, Request, Tool};
use super::validate;
use crate::common::{checks, content};

pub fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
    let mut request: Request = parse(body)?;
    let model = checks::model(request.model.as_deref(), None)?;
    validate::request(&request)?;

    // The items of the response that this one continues, as a JSON list.
    let earlier = match (&request.previous_response_id, &head.recalled) {
        (None, _) => "[]",
        (Some(id), None) => return Ok(Decoded::Recall(id.clone())),
        (Some(id), Some(Recalled { value: None })) => return Err(not_stored(id)),
        (Some(_), Some(Recalled { value: Some(items) })) => items,
    };

    // An item borrows from its JSON, so the JSON of a bare prompt must outlive the list.
    let prompt_json;
    let mut items: Vec<Item> = parse(earlier.as_bytes())?;
    match request.input.take() {
        Some(TextOr::Text(prompt)) => {
            prompt_json = user_item(&prompt);
            items.push(parse(prompt_json.as_bytes())?);
        }
        Some(TextOr::List(input)) => items.extend(input),
        None => {}
    }
    validate::pairing(&items)?;

    let history = if request.is_stored() {
        Some(history(earlier, body)?)
    } else {
        None
    };
    let context = Context {
        echo: request.echo(),
        history,
        encrypts_reasoning: request.includes("reasoning.encrypted_content"),
    };
    Ok(Decoded::Turn {
        conversation: conversation(&request, model, items, head.whole),
        context: json!({ "responses": context }),
    })
}

fn not_stored(id: &str) -> ApiError {
    ApiError::invalid(format!("Previous response with id '{id}' not found."))
        .at("previous_response_id")
        .with_code("previous_response_not_found")
}

/// The JSON of the item for which a bare text as `input` is short.
fn user_item(text: &str) -> String {
    json!({ "role": "user", "content": text }).to_string()
}

/// The JSON of each item so far. It reads the body again, so as to keep the members that [`Item`]
/// leaves out.
fn history(earlier: &str, body: &[u8]) -> Result<Vec<String>, ApiError> {
    #[derive(Deserialize)]
    struct Body<'a> {
        #[serde(borrow)]
        input: Option<TextOr<&'a RawValue>>,
    }
    let body: Body = parse(body)?;
    let earlier: Vec<&RawValue> = parse(earlier.as_bytes())?;

    let to_json = |item: &RawValue| item.get().to_owned();
    let mut history: Vec<String> = earlier.into_iter().map(to_json).collect();
    match body.input {
        Some(TextOr::Text(prompt)) => history.push(user_item(&prompt)),
        Some(TextOr::List(input)) => history.extend(input.into_iter().map(to_json)),
        None => {}
    }
    Ok(history)
}

/// Unless `whole` is set, only the items from the latest prompt on are converted.
fn conversation(
    request: &Request,
    model: String,
    mut items: Vec<Item>,
    whole: bool,
) -> Conversation {
    let item_bytes: usize = items.iter().map(Item::bytes).sum();
    let bytes = item_bytes + request.instructions.json().len() + request.tools.json().len();

    // An item that offers more tools is no part of what was said.
    let mut tools: Vec<Tool> = request.tools.get();
    for offer in items.extract_if(.., |item| item.kind() == "additional_tools") {
        tools.extend(offer.tools.get::<Vec<Tool>>());
    }

    let system = || request.instructions.get();
    let gathered = Conversation::gather(&items, whole, system, Item::speaker, parts);
    Conversation {
        model,
        stream: request.stream.unwrap_or_default(),
        tools: tools.into_iter().flat_map(Tool::names).collect(),
        input_tokens: estimate_tokens(bytes),
        ..gathered
    }
}

fn parts(item: &Item) -> Vec<Part> {
    match item.kind() {
        "message" => content::parts(item.content),
        "reasoning" => vec![Part::Thinking(content::text(item.summary))],
        other => {
            let part = tool_call_or_result(item);
            vec![part.unwrap_or_else(|| Part::Other(other.to_owned()))]
        }
    }
}

fn tool_call_or_result(item: &Item) -> Option<Part> {
    let id = item.call_id()?;
    if item.is_output() {
        return Some(content::tool_result(id, item.output));
    }
    match item.kind() {
        "function_call" => {
            let arguments = item.arguments.get();
            Some(content::function_call(id, item.name.get(), arguments))
        }
        "custom_tool_call" | "item_reference" => Some(Part::ToolCall(ToolCall {
            id,
            name: item.name.get(),
            input: item.input.get(),
        })),
        _ => None,
    }
}
