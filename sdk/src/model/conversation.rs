//! A conversation, in no provider's words.
//!
//! A provider decodes a request into a [`Conversation`]. The host picks a scenario for it, and
//! asks that scenario to answer a [`Request`].

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Thread, is_default};

/// What a scenario is asked to answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// The scenario's name, without that of its scenario pack.
    pub scenario: String,
    /// [`Scenario::data`](super::Scenario::data), handed back.
    pub data: Value,
    /// How many times the assistant has spoken in `messages`. In a case, it counts on after a compaction.
    pub turn: usize,
    /// Which of the scenario's steps the agent is answering, from 0. `messages` start at that step's prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub step: Option<usize>,
    /// The conversation that the request belongs to, unless that is the main one.
    #[serde(skip_serializing_if = "is_default")]
    pub thread: Option<Thread>,
    /// How many times the client has sent these messages, counting from 1.
    pub attempt: u32,
    /// The provider's name.
    pub provider: String,
    /// The model that the client asked for.
    pub model: String,
    /// Whether the client asked for a stream.
    pub stream: bool,
    /// The names of the tools that the client offers.
    pub tools: Vec<String>,
    /// The conversation from the message that chose the scenario.
    pub messages: Vec<Message>,
    /// What came before `messages`. Empty unless the scenario asked for history.
    pub history: Vec<Message>,
    /// The system prompt. Empty unless the scenario asked for history.
    pub system: String,
    /// Whether an [`Utterance`](super::Utterance) is wanted. `turn` then counts the earlier ones.
    #[serde(skip_serializing_if = "is_default")]
    pub speech: bool,
    /// The file to transcribe, which travels beside the JSON. Empty for live audio, which is yet to come.
    #[serde(skip)]
    pub audio: Vec<u8>,
}

impl Request {
    /// The text of the latest thing that the user said.
    pub fn prompt(&self) -> String {
        let latest = self.messages.iter().rfind(|message| message.is_prompt());
        latest.map(Message::text).unwrap_or_default()
    }

    /// The results of the assistant's latest tool calls, in the order of the tool calls.
    pub fn results(&self) -> Vec<&ToolResult> {
        // Some APIs spread one answer of the assistant over several messages in a row.
        let is_answer = |message: &Message| message.role == Role::Assistant;
        let answer_end = self.messages.iter().rposition(is_answer).unwrap_or(0);
        let before_answer = self.messages[..answer_end]
            .iter()
            .rposition(|message| !is_answer(message))
            .unwrap_or(0);
        results_in_call_order(&self.messages[before_answer..])
    }
}

/// The result of each tool call in these messages that has one.
pub(super) fn results_in_call_order(messages: &[Message]) -> Vec<&ToolResult> {
    let results = result_of_each_call(messages);
    results.into_iter().flatten().collect()
}

pub(super) fn result_of_each_call(messages: &[Message]) -> Vec<Option<&ToolResult>> {
    let mut results = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        for call in message.calls() {
            // An id may be used again in a later turn, so the search starts at the tool call.
            let mut later_results = messages[index..].iter().flat_map(Message::results);
            results.push(later_results.find(|result| result.id == call.id));
        }
    }
    results
}

/// What one side says at one point of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Who speaks. Tool results count as the user's.
    pub role: Role,
    /// The pieces of the message, in order.
    pub parts: Vec<Part>,
}

impl Message {
    /// A message of one text.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self {
            role,
            parts: vec![Part::Text(text.into())],
        }
    }

    /// Whether the user is speaking, rather than a client returning tool results.
    pub fn is_prompt(&self) -> bool {
        self.role == Role::User && self.results().next().is_none()
    }

    /// The message's texts, without its reasoning or its tool results.
    pub fn texts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// All texts, a line apart.
    pub fn text(&self) -> String {
        self.texts().collect::<Vec<_>>().join("\n")
    }

    /// The tool calls in the message.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| match part {
            Part::ToolCall(call) => Some(call),
            _ => None,
        })
    }

    /// The tool results in the message.
    pub fn results(&self) -> impl Iterator<Item = &ToolResult> {
        self.parts.iter().filter_map(|part| match part {
            Part::ToolResult(result) => Some(result),
            _ => None,
        })
    }
}

/// Who speaks in a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The client's instructions to the model.
    System,
    /// The user, or the client as it returns tool results.
    User,
    /// The model.
    Assistant,
}

/// A piece of a message. Compiled scenarios cannot learn new kinds: those arrive as `Other`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Plain text.
    Text(String),
    /// The model's reasoning, as the client repeats it.
    Thinking(String),
    /// A tool call that the model made.
    ToolCall(ToolCall),
    /// The client's answer to a tool call.
    ToolResult(ToolResult),
    /// Something else, by the provider's name for it, such as `image`.
    Other(String),
}

/// A tool call, as the client repeats it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The id by which a result refers to the tool call.
    pub id: String,
    /// The client's own name for the tool.
    pub name: String,
    /// An object, or a string for a tool that takes free text.
    pub input: Value,
}

/// What a tool gave, as the client sends it to the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The id of the tool call that this answers.
    pub id: String,
    /// What the tool returned, as text.
    pub text: String,
    /// Whether the result is marked as an error, which only some APIs and agents do.
    #[serde(default)]
    pub is_error: bool,
}

impl ToolResult {
    /// The text as JSON, or null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}

/// A decoded request for a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    /// The model that the client asked for.
    pub model: String,
    /// Whether the client asked for a stream.
    pub stream: bool,
    /// The names of the tools that the client offers.
    pub tools: Vec<String>,
    /// The system prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub system: String,
    /// The messages, oldest first, apart from any that are `omitted`.
    pub messages: Vec<Message>,
    /// How many messages were left out before the latest prompt, along with the system prompt.
    /// `None` if nothing was; see [`Head::whole`](super::Head::whole).
    #[serde(skip_serializing_if = "is_default")]
    pub omitted: Option<usize>,
    /// A checksum of the system prompt, the tools' names and all messages, omitted ones included. It lets the host
    /// tell a retry from a new request without asking for the whole conversation. A provider may leave it out.
    #[serde(skip_serializing_if = "is_default")]
    pub checksum: Option<String>,
    /// An estimate for the whole request, omitted messages included.
    pub input_tokens: u64,
}

impl Conversation {
    /// A request for embeddings, as scenarios and the journal see it: each input is a user's message.
    pub fn of_inputs(model: String, inputs: Vec<String>) -> Self {
        let as_message = |input| Message::new(Role::User, input);
        Self {
            model,
            messages: inputs.into_iter().map(as_message).collect(),
            ..Self::default()
        }
    }
}
