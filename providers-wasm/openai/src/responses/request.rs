//! The body of a request, as `validate` and `decode` read it.
//!
//! It borrows from the body, so long texts are neither unescaped nor copied until they are wanted.

use parity_sdk::provider::{Member, Speaker, TextOr, merge};
use parity_sdk::{Value, json};
use serde::Deserialize;

use crate::common::content;

/// The item of a function call has this and the tool call's id as its own id, so that a reference
/// to the item tells which tool call it is.
pub const FUNCTION_ITEM_PREFIX: &str = "fc_";
/// What comes before the tool call's id in the id of a custom tool call's item.
pub const CUSTOM_ITEM_PREFIX: &str = "ctc_";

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
    store: Option<bool>,
    pub previous_response_id: Option<String>,
    include: Option<Vec<String>>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    /// The id of a stored conversation, or an object that has it.
    conversation: Option<Value>,
    /// A stored prompt, which may stand in for the input.
    #[serde(default)]
    pub prompt: Member<'a>,
    pub background: Option<bool>,
    /// On a socket, what each event of the response is to be marked with.
    pub stream_id: Option<String>,
    /// Whether a model is to answer. A client turns it off to warm a socket up.
    generate: Option<bool>,
    #[serde(default)]
    prompt_cache_options: Member<'a>,
    #[serde(default)]
    pub text: Member<'a>,
    #[serde(default)]
    reasoning: Member<'a>,
    truncation: Option<String>,
    user: Option<String>,
    prompt_cache_key: Option<String>,
    safety_identifier: Option<String>,
    max_tool_calls: Option<u64>,
    top_logprobs: Option<u64>,
    pub tool_choice: Option<Value>,
    parallel_tool_calls: Option<bool>,
    max_output_tokens: Option<u64>,
    metadata: Option<Value>,
}

/// An input item of any type. Its members stay untyped, because an item of an unknown type may use
/// their names otherwise.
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
    /// What a call of a shell or a computer is to do.
    action: Member<'a>,
    /// What a patch is to do.
    operation: Member<'a>,
}

/// How an item changes the tools that are offered.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolUpdate<'a> {
    #[serde(borrow)]
    add: Vec<Tool<'a>>,
    remove: Vec<Tool<'a>>,
    replace: Option<Vec<Tool<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CacheOptions {
    prewarm: bool,
}

/// A tool that the client offers, or a namespace of them.
#[derive(Deserialize)]
#[serde(expecting = "a tool object")]
pub struct Tool<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    pub name: Option<String>,
    pub strict: Option<bool>,
    #[serde(borrow, default)]
    pub parameters: Member<'a>,
    /// The tools in a namespace.
    pub tools: Option<Vec<Tool<'a>>>,
}

impl Request<'_> {
    /// Whether a later request may continue the response to this one.
    pub fn is_stored(&self) -> bool {
        self.store.unwrap_or(true)
    }

    /// Whether it only readies a socket or a cache, so that no model answers it.
    pub fn is_warm_up(&self) -> bool {
        self.generate == Some(false) || self.prompt_cache_options.get::<CacheOptions>().prewarm
    }

    /// The names of the tools that the model has, once the items have added and removed some.
    pub fn offered_tools(&self, items: &[Item]) -> Vec<String> {
        let mut offered = names(self.tools.get());
        for item in items.iter().filter(|item| !item.tools.is_absent()) {
            if item.kind() != "configuration_update" {
                offered.extend(names(item.tools.get()));
                continue;
            }
            let update: ToolUpdate = item.tools.get();
            if let Some(replacement) = update.replace {
                offered = names(replacement);
            }
            let removed = names(update.remove);
            offered.retain(|name| !removed.contains(name));
            offered.extend(names(update.add));
        }
        offered
    }

    pub fn conversation_id(&self) -> Option<&str> {
        let conversation = self.conversation.as_ref()?;
        conversation.get("id").unwrap_or(conversation).as_str()
    }

    /// Whether the client has asked for this optional piece of output.
    pub fn includes(&self, name: &str) -> bool {
        let included = self.include.as_deref().unwrap_or_default();
        included.iter().any(|included| included == name)
    }

    /// The members that a response repeats from its request, with their defaults filled in.
    pub fn echo(&self) -> Value {
        let mut text = json!({ "format": { "type": "text" }, "verbosity": "medium" });
        merge(&mut text, &self.text.get());
        let mut reasoning = json!({ "effort": null, "summary": null });
        merge(&mut reasoning, &self.reasoning.get());

        let mut echo = json!({
            "background": self.background.unwrap_or_default(),
            "text": text,
            "reasoning": reasoning,
            "truncation": self.truncation.as_deref().unwrap_or("disabled"),
            "user": self.user,
            "prompt_cache_key": self.prompt_cache_key,
            "safety_identifier": self.safety_identifier,
            "max_tool_calls": self.max_tool_calls,
            "top_logprobs": self.top_logprobs.unwrap_or_default(),
            "instructions": self.instructions.get::<Value>(),
            "tools": self.tools.get::<Vec<Value>>(),
            "tool_choice": self.tool_choice.as_ref().unwrap_or(&json!("auto")),
            "parallel_tool_calls": self.parallel_tool_calls.unwrap_or(true),
            "previous_response_id": self.previous_response_id,
            "store": self.is_stored(),
            "temperature": self.temperature.unwrap_or(1.0),
            "top_p": self.top_p.unwrap_or(1.0),
            "max_output_tokens": self.max_output_tokens,
            "metadata": self.metadata.as_ref().unwrap_or(&json!({})),
        });
        if let Some(id) = self.conversation_id() {
            echo["conversation"] = json!({ "id": id });
        }
        echo
    }
}

impl Item<'_> {
    /// The item's type, which messages and references may leave out.
    pub fn kind(&self) -> &str {
        match &self.kind {
            Some(kind) => kind,
            None if self.role.is_none() && !self.id.is_absent() => "item_reference",
            None => "message",
        }
    }

    /// Whether the item is the result of a tool call, of any kind.
    pub fn is_output(&self) -> bool {
        self.kind().ends_with("_output")
    }

    /// The id of the tool call that this item makes, answers or refers to.
    pub fn call_id(&self) -> Option<String> {
        if self.kind() != "item_reference" {
            return self.call_id.is_string().then(|| self.call_id.get());
        }

        let item_id: String = self.id.get();
        let prefixes = [FUNCTION_ITEM_PREFIX, CUSTOM_ITEM_PREFIX];
        let call_id = prefixes
            .iter()
            .find_map(|prefix| item_id.strip_prefix(prefix));
        call_id.map(String::from)
    }

    /// Whom the item comes from. An item of an unknown type counts as the system's, and so as
    /// neither a prompt nor a turn, unless its type shows it to be a tool call or a result.
    pub fn speaker(&self) -> Speaker {
        match self.kind() {
            "message" => {
                let role = self.role.as_deref().unwrap_or_default();
                content::speaker(role).unwrap_or(Speaker::User)
            }
            "reasoning" | "item_reference" => Speaker::Assistant,
            kind if kind.ends_with("_call") => Speaker::Assistant,
            _ if self.is_output() && self.call_id.is_string() => Speaker::Tool,
            _ => Speaker::System,
        }
    }

    /// The size of what a model would read of the item.
    pub fn bytes(&self) -> usize {
        let others = [
            self.arguments,
            self.input,
            self.action,
            self.operation,
            self.tools,
        ];
        let other_bytes: usize = others.iter().map(|member| member.json().len()).sum();
        content::text_bytes(self.content) + content::text_bytes(self.output) + other_bytes
    }
}

fn names(tools: Vec<Tool>) -> Vec<String> {
    tools.into_iter().flat_map(Tool::names).collect()
}

impl Tool<'_> {
    /// The tool's name, or those of all the tools in a namespace.
    /// A hosted tool, such as `web_search`, goes by its type.
    pub fn names(self) -> Vec<String> {
        match self.tools {
            Some(members) => members.into_iter().flat_map(Self::names).collect(),
            None => vec![self.name.unwrap_or(self.kind)],
        }
    }
}
