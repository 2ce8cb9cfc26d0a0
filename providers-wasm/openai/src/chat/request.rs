//! A request body, borrowed.

use std::borrow::Cow;

use parity_sdk::model::estimate_tokens;
use parity_sdk::provider::Member;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
pub struct Request<'a> {
    pub model: Option<String>,
    #[serde(borrow)]
    pub messages: Vec<Message<'a>>,
    pub tools: Option<Vec<Tool<'a>>>,
    pub stream: Option<bool>,
    pub stream_options: Option<StreamOptions>,
    pub n: Option<usize>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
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
    pub tool_calls: Option<Vec<Call<'a>>>,
    pub tool_call_id: Option<String>,
    #[serde(default)]
    pub function_call: Member<'a>,
    #[serde(default)]
    pub refusal: Member<'a>,
    #[serde(default)]
    pub audio: Member<'a>,
}

#[derive(Deserialize)]
#[serde(expecting = "a tool call object")]
pub struct Call<'a> {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(borrow)]
    pub function: Option<Invocation<'a>>,
    pub custom: Option<Invocation<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub struct Invocation<'a> {
    pub name: String,
    #[serde(borrow, default)]
    pub arguments: Member<'a>,
    #[serde(default)]
    pub input: Member<'a>,
}

#[derive(Deserialize)]
#[serde(expecting = "a tool object")]
pub struct Tool<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(borrow)]
    function: Option<Definition<'a>>,
    custom: Option<Definition<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub struct Definition<'a> {
    pub name: Option<String>,
    #[serde(borrow, default)]
    description: Member<'a>,
    #[serde(default)]
    parameters: Member<'a>,
}

impl Request<'_> {
    pub fn tools(&self) -> &[Tool<'_>] {
        self.tools.as_deref().unwrap_or_default()
    }

    /// The size of what a model would read: the tools and the messages.
    pub fn tokens(&self) -> u64 {
        let tools = self
            .tools()
            .iter()
            .filter_map(Tool::definition)
            .flat_map(|tool| [tool.description, tool.parameters]);
        let calls = self
            .messages
            .iter()
            .flat_map(Message::calls)
            .flat_map(|call| call.function.iter().chain(&call.custom));
        let inputs = calls.flat_map(|call| [call.arguments, call.input]);
        let members = self
            .messages
            .iter()
            .map(|message| message.content)
            .chain(inputs)
            .chain(tools);
        estimate_tokens(members.map(|member| member.json().len()).sum())
    }
}

impl Message<'_> {
    pub fn calls(&self) -> &[Call<'_>] {
        self.tool_calls.as_deref().unwrap_or_default()
    }
}

impl Tool<'_> {
    pub fn definition(&self) -> Option<&Definition<'_>> {
        self.function.as_ref().or(self.custom.as_ref())
    }
}
