//! A response as the host remembers it, and the requests that retrieve, cancel or delete one.

use parity_sdk::model::{Content, Order, Reply};
use parity_sdk::provider::{ApiError, Decoded, Head, Response, read_remembered};
use parity_sdk::{Value, json, recall, require};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::encode::{Settings, Written};
use crate::common::lists;

/// All that it takes to continue a response, and to write it again.
#[derive(Serialize, Deserialize)]
pub struct Stored {
    /// The JSON list of the items so far: those of the input, and then those of the output.
    pub items: Box<RawValue>,
    pub input_count: usize,
    /// Present if the client asked not to store it. Only its own socket can then continue it.
    pub only_on_socket: Option<u64>,
    /// The seed of its ids.
    pub order_id: String,
    pub reply: Box<RawValue>,
    pub settings: Box<RawValue>,
    /// The error that broke its stream off, if one did.
    pub error: Option<ApiError>,
    pub is_cancelled: bool,
}

pub fn key(id: &str) -> String {
    format!("response/{id}")
}

impl Stored {
    /// The response of this id, if the request may see it.
    pub fn recalled(head: &Head) -> Result<Option<Self>, ApiError> {
        let Some(recalled) = &head.recalled else {
            return Ok(None);
        };
        let is_visible =
            |stored: &Self| stored.only_on_socket.is_none() || stored.only_on_socket == head.socket;
        Ok(recalled.read()?.filter(is_visible))
    }

    pub fn saved_with(&self, id: &str, response: Response) -> Response {
        let json = serde_json::to_string(self).expect("it is made of JSON values");
        response.remembering(key(id), json)
    }
}

/// `action` is the segment of the path after the id.
pub fn decode(head: &Head, id: &str, action: Option<&str>) -> Result<Decoded, ApiError> {
    recall!(head, key(id));
    let Some(mut stored) = Stored::recalled(head)? else {
        return Err(ApiError::new(
            404,
            format!("Response with id '{id}' not found."),
        ));
    };

    let response = match (head.method.as_str(), action) {
        ("DELETE", _) => {
            let deleted = json!({ "id": id, "object": "response.deleted", "deleted": true });
            Response::json(200, &deleted).forgetting(key(id))
        }
        ("POST", _) => {
            let settings: Settings = read_remembered(stored.settings.get())?;
            require!(
                settings.is_background,
                "Cannot cancel a synchronous response."
            );
            stored.is_cancelled = true;
            stored.saved_with(id, retrieve(head, id, &stored)?)
        }
        (_, Some(_)) => input_items(head, id, &stored)?,
        (_, None) => retrieve(head, id, &stored)?,
    };
    Ok(response.answer("responses"))
}

/// A background response is finished by the time that it is first asked for.
fn retrieve(head: &Head, id: &str, stored: &Stored) -> Result<Response, ApiError> {
    let reply: Reply = read_remembered(stored.reply.get())?;
    let settings: Settings = read_remembered(stored.settings.get())?;
    let order = Order {
        id: stored.order_id.clone(),
        context: Value::Null,
        stream: head.parameter("stream") == Some("true"),
        content: Content::Reply(reply.clone()),
        shaping: None,
    };
    let written = Written::new(&order, &reply, &settings).map_err(ApiError::invalid)?;

    if let Some(error) = &stored.error {
        return Ok(written.retrieved_failure(id, error));
    }
    if stored.is_cancelled {
        return Ok(Response::json(200, &written.unfinished(id, "cancelled")));
    }
    if !order.stream {
        return Ok(Response::json(200, &written.finished(id)));
    }
    require!(
        settings.is_background,
        at "stream" => "This response cannot be streamed because it was not created with background=true."
    );
    let mut response = written.stream(id);
    let last_read = head
        .parameter("starting_after")
        .and_then(|text| text.parse::<usize>().ok());
    let skipped = last_read.map_or(0, |number| number.saturating_add(1));
    response.frames.drain(..skipped.min(response.frames.len()));
    Ok(response)
}

fn input_items(head: &Head, id: &str, stored: &Stored) -> Result<Response, ApiError> {
    let items: Vec<Value> = read_remembered(stored.items.get())?;
    let digits = id.trim_start_matches("resp_");
    let numbered = items.into_iter().take(stored.input_count).enumerate();
    let listed = numbered.map(|(index, item)| as_listed(item, &format!("{digits}{index:04}")));
    lists::page(head, listed.collect(), lists::ITEMS)
}

/// An input item with all that a client may leave out of it. `digits` make its id, if it has none.
pub fn as_listed(item: Value, digits: &str) -> Value {
    let Value::Object(mut members) = item else {
        return item;
    };
    let is_message = members.contains_key("role")
        && *members.entry("type").or_insert(json!("message")) == "message";
    let prefix = if is_message { "msg" } else { "item" };
    members
        .entry("id")
        .or_insert(json!(format!("{prefix}_{digits}")));
    members.entry("status").or_insert(json!("completed"));

    if is_message && let Some(Value::String(text)) = members.get("content") {
        let part = if members["role"] == "assistant" {
            json!({ "type": "output_text", "text": text, "annotations": [] })
        } else {
            json!({ "type": "input_text", "text": text })
        };
        members["content"] = json!([part]);
    }
    Value::Object(members)
}
