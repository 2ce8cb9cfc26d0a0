//! A request body, borrowed.

use parity_sdk::provider::{Member, Speaker, TextOr};
use parity_sdk::{Value, json};
use serde::Deserialize;

use crate::common;

/// The item of a call is named by one of these and the call's id, so that a reference to the item
/// tells which call it is.
pub const FUNCTION_ITEM: &str = "fc_";
pub const CUSTOM_ITEM: &str = "ctc_";

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
pub struct Request<'a> {
    pub model: Option<String>,
    #[serde(borrow)]
    pub input: Option<TextOr<Item<'a>>>,
    #[serde(default)]
    pub instructions: Member<'a>,
    #[serde(default)]
    pub tools: Member<'a>,
    pub stream: Option<bool>,
    pub store: Option<bool>,
    pub previous_response_id: Option<String>,
    pub include: Option<Vec<String>>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    #[serde(default)]
    pub conversation: Member<'a>,
    tool_choice: Option<Value>,
    parallel_tool_calls: Option<bool>,
    max_output_tokens: Option<u64>,
    metadata: Option<Value>,
}

/// Members stay untyped, because an item of an unknown type may use their names otherwise.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "an input item object")]
pub struct Item<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    pub role: Option<String>,
    #[serde(borrow)]
    pub id: Member<'a>,
    pub content: Member<'a>,
    pub summary: Member<'a>,
    pub call_id: Member<'a>,
    pub name: Member<'a>,
    pub arguments: Member<'a>,
    pub input: Member<'a>,
    pub output: Member<'a>,
    pub tools: Member<'a>,
}

#[derive(Deserialize)]
#[serde(expecting = "a tool object")]
pub struct Tool {
    #[serde(rename = "type")]
    pub kind: String,
    pub name: Option<String>,
    /// The members of a namespace.
    tools: Option<Vec<Tool>>,
}

impl Request<'_> {
    pub fn echo(&self) -> Value {
        json!({
            "instructions": self.instructions.get::<Value>(), "tools": self.tools.get::<Vec<Value>>(),
            "tool_choice": self.tool_choice.as_ref().unwrap_or(&json!("auto")),
            "parallel_tool_calls": self.parallel_tool_calls.unwrap_or(true),
            "previous_response_id": self.previous_response_id, "store": self.store.unwrap_or(true),
            "temperature": self.temperature.unwrap_or(1.0), "top_p": self.top_p.unwrap_or(1.0),
            "max_output_tokens": self.max_output_tokens, "metadata": self.metadata.as_ref().unwrap_or(&json!({})),
        })
    }
}

impl Item<'_> {
    /// Messages and references may leave their type out.
    pub fn kind(&self) -> &str {
        let refers = self.role.is_none() && !self.id.is_absent();
        self.kind
            .as_deref()
            .unwrap_or(if refers { "item_reference" } else { "message" })
    }

    pub fn is_output(&self) -> bool {
        self.kind().ends_with("_output")
    }

    /// The id of the call that this item makes, answers or refers to.
    pub fn call_id(&self) -> Option<String> {
        if self.kind() != "item_reference" {
            return self.call_id.is_string().then(|| self.call_id.get());
        }
        let id: String = self.id.get();
        [FUNCTION_ITEM, CUSTOM_ITEM]
            .iter()
            .find_map(|prefix| id.strip_prefix(prefix))
            .map(str::to_owned)
    }

    /// An unknown item is neither a prompt nor a turn, unless its name shows it to be a call.
    pub fn speaker(&self) -> Speaker {
        match self.kind() {
            "message" => self
                .role
                .as_deref()
                .and_then(common::speaker)
                .unwrap_or(Speaker::User),
            "reasoning" | "item_reference" => Speaker::Assistant,
            kind if kind.ends_with("_call") => Speaker::Assistant,
            _ if self.is_output() && self.call_id.is_string() => Speaker::Tool,
            _ => Speaker::System,
        }
    }
}

impl Tool {
    /// A hosted tool, such as `web_search`, goes by its type.
    pub fn names(self) -> Vec<String> {
        match self.tools {
            Some(members) => members.into_iter().flat_map(Self::names).collect(),
            None => vec![self.name.unwrap_or(self.kind)],
        }
    }
}
