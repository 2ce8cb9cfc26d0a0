//! The body of a request, as `validate` and `decode` read it. It borrows from the body.

use parity_sdk::model::{Role, estimate_tokens};
use parity_sdk::provider::Member;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a JSON object")]
pub struct Request<'a> {
    #[serde(borrow)]
    pub messages: Vec<Message<'a>>,
    pub system: Vec<Block<'a>>,
    pub inference_config: InferenceConfig,
    pub tool_config: Option<ToolConfig<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub struct InferenceConfig {
    pub max_tokens: Option<u64>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
}

#[derive(Deserialize)]
#[serde(expecting = "a message object")]
pub struct Message<'a> {
    pub role: Role,
    #[serde(borrow)]
    pub content: Vec<Block<'a>>,
}

/// A block of content. Its kind shows in which member it has.
#[derive(Default, Deserialize)]
#[serde(
    default,
    rename_all = "camelCase",
    expecting = "a content block object"
)]
pub struct Block<'a> {
    #[serde(borrow)]
    pub text: Member<'a>,
    /// Only a tool's result has this kind.
    pub json: Member<'a>,
    pub tool_use: Option<ToolUse<'a>>,
    pub tool_result: Option<ToolResult<'a>>,
    pub reasoning_content: Option<Reasoning>,
    /// A text that a guardrail is to check.
    pub guard_content: Member<'a>,
    pub cache_point: Member<'a>,
    pub image: Member<'a>,
    pub document: Member<'a>,
    pub video: Member<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a toolUse object")]
pub struct ToolUse<'a> {
    pub tool_use_id: String,
    pub name: String,
    #[serde(borrow)]
    pub input: Member<'a>,
    /// Present for a tool that the server has run.
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a toolResult object")]
pub struct ToolResult<'a> {
    pub tool_use_id: String,
    #[serde(borrow)]
    pub content: Vec<Block<'a>>,
    pub status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a reasoningContent object")]
pub struct Reasoning {
    /// Absent if the reasoning is redacted.
    pub reasoning_text: Option<ReasoningText>,
}

#[derive(Deserialize)]
#[serde(expecting = "a reasoningText object")]
pub struct ReasoningText {
    pub text: String,
    pub signature: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a toolConfig object")]
pub struct ToolConfig<'a> {
    #[serde(borrow)]
    pub tools: Vec<Tool<'a>>,
    pub tool_choice: Option<ToolChoice>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a tool object")]
pub struct Tool<'a> {
    #[serde(borrow)]
    pub tool_spec: Option<ToolSpec<'a>>,
    system_tool: Option<Named>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a toolSpec object")]
pub struct ToolSpec<'a> {
    pub name: String,
    #[serde(borrow, default)]
    description: Member<'a>,
    #[serde(default)]
    pub input_schema: Member<'a>,
}

#[derive(Deserialize)]
#[serde(expecting = "a toolChoice object")]
pub struct ToolChoice {
    pub tool: Option<Named>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a name")]
pub struct Named {
    pub name: String,
}

impl Request<'_> {
    pub fn tools(&self) -> impl Iterator<Item = &Tool<'_>> {
        self.tool_config.iter().flat_map(|config| &config.tools)
    }

    /// The size of what a model would read: the system prompt, the tools and the messages.
    pub fn tokens(&self) -> u64 {
        let blocks = self.messages.iter().flat_map(|message| &message.content);
        let block_bytes: usize = blocks.chain(&self.system).map(Block::bytes).sum();
        let specs = self.tools().filter_map(|tool| tool.tool_spec.as_ref());
        let spec_bytes =
            |spec: &ToolSpec| spec.description.json().len() + spec.input_schema.json().len();
        estimate_tokens(block_bytes + specs.map(spec_bytes).sum::<usize>())
    }
}

impl Message<'_> {
    /// The tool calls that the client was to run.
    pub fn tool_uses(&self) -> impl Iterator<Item = &ToolUse<'_>> {
        let all = self
            .content
            .iter()
            .filter_map(|block| block.tool_use.as_ref());
        all.filter(|call| call.kind.as_deref() != Some("server_tool_use"))
    }

    pub fn tool_results(&self) -> impl Iterator<Item = &ToolResult<'_>> {
        self.content
            .iter()
            .filter_map(|block| block.tool_result.as_ref())
    }
}

impl Tool<'_> {
    pub fn name(&self) -> Option<&str> {
        let of_spec = self.tool_spec.as_ref().map(|spec| &spec.name);
        let of_system_tool = self.system_tool.as_ref().map(|tool| &tool.name);
        of_spec.or(of_system_tool).map(String::as_str)
    }
}

impl Block<'_> {
    fn bytes(&self) -> usize {
        let input = self
            .tool_use
            .as_ref()
            .map_or(0, |call| call.input.json().len());
        let inner = self.tool_result.iter().flat_map(|result| &result.content);
        let thoughts = self
            .reasoning_content
            .iter()
            .flat_map(|reasoning| &reasoning.reasoning_text);
        let guarded: parity_sdk::Value = self.guard_content.get();
        self.text.json().len()
            + guarded["text"]["text"].as_str().map_or(0, str::len)
            + thoughts.map(|thought| thought.text.len()).sum::<usize>()
            + self.json.json().len()
            + input
            + self.document_bytes()
            + inner.map(Block::bytes).sum::<usize>()
    }

    /// Only a document of text is counted: the size of a PDF says little about its tokens.
    fn document_bytes(&self) -> usize {
        const TEXT_FORMATS: [&str; 4] = ["txt", "md", "csv", "html"];
        if self.document.is_absent() {
            return 0;
        }
        let document: parity_sdk::Value = self.document.get();
        let is_text = TEXT_FORMATS
            .iter()
            .any(|format| document["format"] == *format);
        match document["source"]["bytes"].as_str() {
            // Four characters of base64 stand for three bytes.
            Some(encoded) if is_text => encoded.len() / 4 * 3,
            Some(_) => 0,
            None => document["source"].to_string().len(),
        }
    }
}
