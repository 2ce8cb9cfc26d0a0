//! A conversation, in no provider's words.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_default;

/// What a scenario is asked to answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// The scenario's name, without its pack.
    pub scenario: String,
    /// [`Scenario::data`](super::Scenario::data), handed back.
    pub data: Value,
    /// How many times the assistant has spoken in `messages`.
    pub turn: usize,
    /// How many times the client has sent these messages, counting from 1.
    pub attempt: u32,
    /// The provider's name.
    pub provider: String,
    pub model: String,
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
        self.messages
            .iter()
            .rfind(|message| message.is_prompt())
            .map(Message::text)
            .unwrap_or_default()
    }

    /// The results of the assistant's latest tool calls, in the order of the calls.
    pub fn results(&self) -> Vec<&ToolResult> {
        let speaks = |message: &Message| message.role == Role::Assistant;
        let end = self.messages.iter().rposition(speaks).unwrap_or(0);
        let start = self.messages[..end]
            .iter()
            .rposition(|message| !speaks(message))
            .unwrap_or(0);
        results_in_call_order(&self.messages[start..])
    }
}

pub(super) fn results_in_call_order(messages: &[Message]) -> Vec<&ToolResult> {
    let answer = |at: usize, call: &ToolCall| {
        messages[at..]
            .iter()
            .flat_map(Message::results)
            .find(|r| r.id == call.id)
    };
    let answers = messages
        .iter()
        .enumerate()
        .flat_map(|(at, message)| message.calls().map(move |call| answer(at, call)));
    answers.flatten().collect()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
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

    pub fn texts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.parts.iter().filter_map(|part| {
            if let Part::Text(text) = part {
                Some(text.as_str())
            } else {
                None
            }
        })
    }

    /// All texts, a line apart.
    pub fn text(&self) -> String {
        self.texts().collect::<Vec<_>>().join("\n")
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| {
            if let Part::ToolCall(call) = part {
                Some(call)
            } else {
                None
            }
        })
    }

    pub fn results(&self) -> impl Iterator<Item = &ToolResult> {
        self.parts.iter().filter_map(|part| {
            if let Part::ToolResult(result) = part {
                Some(result)
            } else {
                None
            }
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    User,
    Assistant,
}

/// A piece of a message. Compiled scenarios cannot learn new kinds: those arrive as `Other`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Thinking(String),
    ToolCall(ToolCall),
    ToolResult(ToolResult),
    /// Something else, by the provider's name for it, such as `image`.
    Other(String),
}

/// A tool call, as the client repeats it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// An object, or a string for a tool that takes free text.
    pub input: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The id of the call that this answers.
    pub id: String,
    pub text: String,
    /// Only some APIs and agents mark errors.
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
    pub model: String,
    pub stream: bool,
    /// The names of the tools that the client offers.
    pub tools: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub system: String,
    pub messages: Vec<Message>,
    /// How many messages were left out before the latest prompt, along with the system prompt.
    /// `None` if nothing was; see [`Head::whole`](super::Head::whole).
    #[serde(skip_serializing_if = "is_default")]
    pub omitted: Option<usize>,
    /// An estimate for the whole request, omitted messages included.
    pub input_tokens: u64,
}
