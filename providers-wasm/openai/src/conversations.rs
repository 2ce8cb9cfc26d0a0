//! Conversations: lists of items that the API stores, and that each response in them adds to.

use parity_sdk::provider::{ApiError, CREATED, Decoded, Head, Page, Response, parse};
use parity_sdk::{Value, json, recall};
use serde::{Deserialize, Serialize};

use crate::common::{lists, no_such_endpoint};
use crate::responses::as_listed;

const KEY_START: &str = "conversation/";

#[derive(Clone, Serialize, Deserialize)]
pub struct Conversation {
    pub id: String,
    metadata: Value,
    pub items: Vec<Value>,
    /// How many items it has ever been given, which numbers those that have no id.
    added: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
struct Request {
    items: Option<Vec<Value>>,
    metadata: Option<Value>,
}

pub fn key(id: &str) -> String {
    format!("{KEY_START}{id}")
}

pub fn not_found(id: &str) -> ApiError {
    ApiError::new(404, format!("Conversation with id '{id}' not found."))
}

impl Conversation {
    pub fn add(&mut self, items: impl IntoIterator<Item = Value>) {
        for item in items {
            let id = format!("{}{:04}", self.id.trim_start_matches("conv_"), self.added);
            self.items.push(as_listed(item, &id));
            self.added += 1;
        }
    }

    /// The response, with which the host now keeps the conversation as it stands.
    pub fn saved_with(&self, response: Response) -> Response {
        response.remembering(key(&self.id), json!(self).to_string())
    }

    fn described(&self) -> Response {
        let resource = json!({
            "id": self.id,
            "object": "conversation",
            "created_at": CREATED,
            "metadata": self.metadata,
        });
        Response::json(200, &resource)
    }

    fn position_of(&self, item_id: &str) -> Result<usize, ApiError> {
        let position = self.items.iter().position(|item| item["id"] == item_id);
        position.ok_or_else(|| ApiError::new(404, format!("Item with id '{item_id}' not found.")))
    }
}

/// `path` is the segments below `/conversations`.
pub fn decode(head: &Head, path: &[&str], body: &[u8]) -> Result<Decoded, ApiError> {
    let request: Request = if body.is_empty() {
        Request::default()
    } else {
        parse(body)?
    };
    let [id, below @ ..] = path else {
        let response = create(request, &recall!(head, KEY_START).new_id());
        return Ok(response.answer("conversations"));
    };
    let found = recall!(head, key(id)).read()?;
    let mut conversation: Conversation = found.ok_or_else(|| not_found(id))?;

    let response = match (head.method.as_str(), below) {
        ("GET", []) => conversation.described(),
        ("POST", []) => {
            conversation.metadata = request.metadata.unwrap_or(json!({}));
            conversation.saved_with(conversation.described())
        }
        ("DELETE", []) => {
            let deleted = json!({ "id": id, "object": "conversation.deleted", "deleted": true });
            Response::json(200, &deleted).forgetting(key(id))
        }
        ("GET", ["items"]) => lists::page(head, conversation.items, lists::ITEMS)?,
        ("POST", ["items"]) => {
            let earlier = conversation.items.len();
            conversation.add(request.items.unwrap_or_default());
            let added = Page {
                entries: conversation.items[earlier..].to_vec(),
                has_more: false,
            };
            conversation.saved_with(lists::written(&added))
        }
        ("GET", ["items", item_id]) => {
            Response::json(200, &conversation.items[conversation.position_of(item_id)?])
        }
        ("DELETE", ["items", item_id]) => {
            conversation
                .items
                .remove(conversation.position_of(item_id)?);
            conversation.saved_with(conversation.described())
        }
        _ => return Ok(no_such_endpoint()),
    };
    Ok(response.answer("conversations"))
}

fn create(request: Request, digits: &str) -> Response {
    let mut conversation = Conversation {
        id: format!("conv_{digits}"),
        metadata: request.metadata.unwrap_or(json!({})),
        items: Vec::new(),
        added: 0,
    };
    conversation.add(request.items.unwrap_or_default());
    conversation.saved_with(conversation.described())
}
