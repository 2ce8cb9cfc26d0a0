//! The body of a request, as `validate` and `decode` read it.
//!
//! It borrows from the body, so long texts are neither unescaped nor copied until they are wanted.

use std::borrow::Cow;

use parity_sdk::Value;
use parity_sdk::model::estimate_tokens;
use parity_sdk::provider::Member;
use serde::Deserialize;

use crate::common::content;
use crate::common::strict_schema::NamedSchema;
use crate::routes::Target;

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
pub struct Request<'a> {
    model: Option<String>,
    /// OpenRouter takes a list of models to try in place of one.
    #[serde(default)]
    models: Member<'a>,
    #[serde(borrow)]
    pub messages: Vec<Message<'a>>,
    pub tools: Option<Vec<Tool<'a>>>,
    pub tool_choice: Option<Value>,
    pub response_format: Option<ResponseFormat<'a>>,
    pub stream: Option<bool>,
    pub stream_options: Option<StreamOptions>,
    /// How many choices the client wants.
    pub n: Option<usize>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub struct ResponseFormat<'a> {
    #[serde(borrow)]
    pub json_schema: Option<NamedSchema<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub struct StreamOptions {
    pub include_usage: Option<bool>,
}

#[derive(Deserialize)]
#[serde(expecting = "a message object")]
pub struct Message<'a> {
    #[serde(borrow)]
    pub role: Cow<'a, str>,
    #[serde(default)]
    pub content: Member<'a>,
    #[serde(default)]
    pub reasoning_content: Member<'a>,
    pub tool_calls: Option<Vec<ToolCall<'a>>>,
    pub tool_call_id: Option<String>,
    #[serde(default)]
    pub function_call: Member<'a>,
    #[serde(default)]
    pub refusal: Member<'a>,
    #[serde(default)]
    pub audio: Member<'a>,
}

/// A tool call, as the client repeats it. Its details are in the member that its type names.
#[derive(Deserialize)]
#[serde(expecting = "a tool call object")]
pub struct ToolCall<'a> {
    pub id: String,
    /// Only OpenAI insists on it.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(borrow)]
    pub function: Option<ToolCallDetails<'a>>,
    pub custom: Option<ToolCallDetails<'a>>,
}

/// The tool that is called, with the `arguments` of a function or the `input` of a custom tool.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub struct ToolCallDetails<'a> {
    pub name: String,
    #[serde(borrow, default)]
    pub arguments: Member<'a>,
    #[serde(default)]
    pub input: Member<'a>,
}

/// A tool that the client offers. Its definition is in the member that its type names.
#[derive(Deserialize)]
#[serde(expecting = "a tool object")]
pub struct Tool<'a> {
    /// Only OpenAI insists on it.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(borrow)]
    pub function: Option<Definition<'a>>,
    custom: Option<Definition<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub struct Definition<'a> {
    name: Option<String>,
    #[serde(borrow, default)]
    description: Member<'a>,
    #[serde(default)]
    pub parameters: Member<'a>,
    pub strict: Option<bool>,
}

impl Request<'_> {
    pub fn model(&self, target: &Target) -> Option<String> {
        let listed = || self.models.get::<Vec<String>>().into_iter().next();
        self.model
            .clone()
            .or_else(|| listed().filter(|_| !target.has_own_root))
    }

    pub fn tools(&self) -> &[Tool<'_>] {
        self.tools.as_deref().unwrap_or_default()
    }

    pub fn choices(&self) -> usize {
        self.n.unwrap_or(1)
    }

    /// Whether a stream is to end with the token counts.
    pub fn includes_usage(&self) -> bool {
        let options = self.stream_options.as_ref();
        options.is_some_and(|options| options.include_usage == Some(true))
    }

    /// The size of what a model would read: the tools and the messages.
    pub fn tokens(&self) -> u64 {
        let tool_bytes: usize = self.tools().iter().map(Tool::bytes).sum();
        let message_bytes: usize = self.messages.iter().map(Message::bytes).sum();
        estimate_tokens(tool_bytes + message_bytes)
    }
}

impl Message<'_> {
    pub fn tool_calls(&self) -> &[ToolCall<'_>] {
        self.tool_calls.as_deref().unwrap_or_default()
    }

    fn bytes(&self) -> usize {
        let mut bytes = content::text_bytes(self.content);
        for call in self.tool_calls() {
            for details in call.function.iter().chain(&call.custom) {
                bytes += details.arguments.json().len() + details.input.json().len();
            }
        }
        bytes
    }
}

impl Tool<'_> {
    pub fn name(&self) -> Option<&str> {
        self.definition()?.name.as_deref()
    }

    fn definition(&self) -> Option<&Definition<'_>> {
        self.function.as_ref().or(self.custom.as_ref())
    }

    fn bytes(&self) -> usize {
        let Some(definition) = self.definition() else {
            return 0;
        };
        definition.description.json().len() + definition.parameters.json().len()
    }
}
