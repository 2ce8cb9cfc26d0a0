//! From a request's body, and the stored response or conversation that it continues, to the neutral
//! conversation that a scenario is shown.

use parity_sdk::model::{Content, Conversation, Order, Part, Reply, ToolCall, estimate_tokens};
use parity_sdk::provider::{ApiError, Decoded, Head, TextOr, checksum, parse};
use parity_sdk::{json, recall};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::encode::{Context, Settings, encode};
use super::request::{Item, Request};
use super::stored::{self, Stored};
use super::validate;
use crate::common::vendor::Vendor;
use crate::common::{checks, content};
use crate::conversations;
use crate::routes::Target;

/// The model of a request that need not name one. A stored prompt has its own, which the mock cannot see.
const UNNAMED_MODEL: &str = "default";

/// A request that the API would take.
pub struct Valid<'a> {
    pub conversation: Conversation,
    pub context: Context,
    is_warm_up: bool,
    /// The items that it continues, as a JSON list.
    earlier: &'a str,
    body: &'a [u8],
}

impl Valid<'_> {
    /// The JSON of each item so far.
    pub fn history(&self) -> Result<Vec<String>, ApiError> {
        history(self.earlier, self.body)
    }
}

/// Has a scenario answer the request, unless it wants no answer.
pub fn as_turn(valid: Valid) -> Result<Decoded, ApiError> {
    if valid.is_warm_up {
        return warm_up(valid);
    }
    Ok(Decoded::Turn {
        conversation: valid.conversation,
        context: json!(crate::Context::Responses(valid.context)),
    })
}

/// An empty response, which the next request can continue.
fn warm_up(valid: Valid) -> Result<Decoded, ApiError> {
    let mut reply = Reply::default().with_usage(0, 0);
    reply.model = Some(valid.conversation.model);
    let order = Order {
        id: checksum(valid.body),
        context: json!(null),
        stream: valid.conversation.stream,
        content: Content::Reply(reply.clone()),
        shaping: None,
    };
    let response = encode(&order, &reply, valid.context).map_err(ApiError::invalid)?;
    Ok(response.answer("warm_up"))
}

/// Checks a request and recalls what it continues. `answer` then says what is to be done about it.
pub fn decode(
    head: &Head,
    body: &[u8],
    target: &Target,
    answer: impl FnOnce(Valid) -> Result<Decoded, ApiError>,
) -> Result<Decoded, ApiError> {
    let mut request: Request = parse(body)?;
    let may_lack_a_model = !request.prompt.is_absent() || head.path.ends_with("/input_tokens");
    let stand_in = may_lack_a_model.then_some(UNNAMED_MODEL);
    let model = checks::model(request.model.as_deref(), stand_in)?;
    validate::request(&request, Vendor::of(target, &model))?;

    let mut earlier = "[]".to_owned();
    let mut stored_conversation = None;
    if let Some(id) = &request.previous_response_id {
        recall!(head, stored::key(id));
        let previous = Stored::recalled(head)?.ok_or_else(|| not_stored(id))?;
        earlier = previous.items.get().to_owned();
    } else if let Some(id) = request.conversation_id() {
        let found = recall!(head, conversations::key(id)).read()?;
        let found: conversations::Conversation =
            found.ok_or_else(|| conversations::not_found(id))?;
        earlier = json!(found.items).to_string();
        stored_conversation = Some(found);
    }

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
    validate::tool_choice(&request, &items)?;

    let is_background = request.background.unwrap_or_default();
    let is_stored = request.is_stored() || is_background;
    let is_kept = is_stored || head.socket.is_some() || stored_conversation.is_some();
    let context = Context {
        settings: Settings {
            echo: request.echo(),
            encrypts_reasoning: request.includes("reasoning.encrypted_content"),
            is_background,
            is_on_socket: head.socket.is_some(),
            stream_id: request.stream_id.clone(),
        },
        history: is_kept.then(|| history(&earlier, body)).transpose()?,
        only_on_socket: head.socket.filter(|_| !is_stored),
        conversation: stored_conversation,
    };
    let mut conversation = conversation(&request, model, items, head.whole);
    conversation.stream |= head.socket.is_some();
    answer(Valid {
        conversation,
        context,
        is_warm_up: request.is_warm_up(),
        earlier: &earlier,
        body,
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

    let tools = request.offered_tools(&items);
    // An item that offers more tools is no part of what was said.
    items.retain(|item| item.kind() != "additional_tools");

    let system = || request.instructions.get();
    let gathered = Conversation::gather(&items, whole, system, Item::speaker, parts);
    Conversation {
        model,
        stream: request.stream.unwrap_or_default(),
        tools,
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
