//! What the model says.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Fault, Pacing, Utterance, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub parts: Vec<Output>,
    /// In place of `parts`, when the request is for a transcript.
    #[serde(skip_serializing_if = "is_default")]
    pub utterance: Option<Utterance>,
    /// Estimated from the sizes of the request and the reply if absent.
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
    /// If absent, `ToolUse` with a tool call and `EndTurn` without.
    #[serde(skip_serializing_if = "is_default")]
    pub stop: Option<Stop>,
    /// The request's model if absent.
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// Cuts every text and tool input into deltas of at most this many characters.
    #[serde(skip_serializing_if = "is_default")]
    pub chunk_chars: Option<usize>,
    /// The first that hits this attempt applies.
    #[serde(skip_serializing_if = "is_default")]
    pub faults: Vec<Fault>,
    #[serde(skip_serializing_if = "is_default")]
    pub pacing: Option<Pacing>,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self::chunks([text])
    }

    /// One text, streamed as these deltas.
    pub fn chunks(chunks: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            parts: vec![Output::Text(chunks.into_iter().map(Into::into).collect())],
            ..Self::default()
        }
    }

    /// Tool calls, to be run in parallel.
    pub fn tools(calls: impl IntoIterator<Item = Call>) -> Self {
        Self {
            parts: calls.into_iter().map(Output::ToolCall).collect(),
            ..Self::default()
        }
    }

    /// The utterance for this [`Request::turn`](super::Request::turn), of all that are said.
    pub fn transcript(utterances: &[Utterance], turn: usize) -> Self {
        let utterance = utterances.get(turn).cloned().unwrap_or_default();
        Self {
            utterance: Some(Utterance {
                more: turn + 1 < utterances.len(),
                ..utterance
            }),
            ..Self::default()
        }
    }

    /// Puts reasoning before the rest.
    pub fn with_thinking(mut self, text: impl Into<String>) -> Self {
        self.parts.insert(0, Output::Thinking(vec![text.into()]));
        self
    }

    pub fn with_usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        Self {
            usage: Some(Usage {
                input_tokens,
                output_tokens,
            }),
            ..self
        }
    }

    pub fn with_chunk_chars(self, chars: usize) -> Self {
        Self {
            chunk_chars: Some(chars),
            ..self
        }
    }

    pub fn with_fault(mut self, fault: Fault) -> Self {
        self.faults.push(fault);
        self
    }

    pub fn with_pacing(self, pacing: Pacing) -> Self {
        Self {
            pacing: Some(pacing),
            ..self
        }
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(|part| {
            if let Output::ToolCall(call) = part {
                Some(call)
            } else {
                None
            }
        })
    }

    /// Why the reply ends, whether or not the scenario said.
    pub fn stop_reason(&self) -> Stop {
        self.stop.unwrap_or(if self.calls().next().is_some() {
            Stop::ToolUse
        } else {
            Stop::EndTurn
        })
    }
}

/// A block of a reply. Texts are lists of deltas.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    Text(Vec<String>),
    Thinking(Vec<String>),
    ToolCall(Call),
}

impl Output {
    pub fn chunks(&self) -> &[String] {
        match self {
            Self::Text(chunks) | Self::Thinking(chunks) | Self::ToolCall(Call { chunks, .. }) => {
                chunks
            }
        }
    }
}

/// A tool call. A scenario gives `name` or `use`, and `input` or `chunks`; the host fills in the
/// rest, so a provider can rely on `name`, `input` and `chunks`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    /// Derived from the request if absent.
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<String>,
    /// The client's own name for the tool.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// A tool that the agent's profile translates.
    #[serde(rename = "use", skip_serializing_if = "is_default")]
    pub portable: Option<Portable>,
    /// An object, or a string for a tool that takes free text.
    #[serde(skip_serializing_if = "is_default")]
    pub input: Value,
    /// The input's text, as the fragments in which it is streamed.
    #[serde(skip_serializing_if = "is_default")]
    pub chunks: Vec<String>,
}

impl Call {
    pub fn named(name: impl Into<String>, input: Value) -> Self {
        Self {
            name: name.into(),
            input,
            ..Self::default()
        }
    }

    /// A call whose JSON input is streamed as exactly these fragments.
    pub fn fragmented(
        name: impl Into<String>,
        chunks: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            name: name.into(),
            chunks: chunks.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    pub fn read(path: &str) -> Self {
        Portable::Read.call(json!({ "path": path }))
    }

    pub fn write(path: &str, content: &str) -> Self {
        Portable::Write.call(json!({ "path": path, "content": content }))
    }

    pub fn search(pattern: &str, path: &str) -> Self {
        Portable::Search.call(json!({ "pattern": pattern, "path": path }))
    }

    pub fn shell(command: &str) -> Self {
        Portable::Shell.call(json!({ "command": command }))
    }

    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self {
            id: Some(id.into()),
            ..self
        }
    }
}

/// The tools that every agent has under some name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Portable {
    Read,
    Write,
    Search,
    Shell,
}

impl Portable {
    pub const ALL: [Self; 4] = [Self::Read, Self::Write, Self::Search, Self::Shell];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Search => "search",
            Self::Shell => "shell",
        }
    }

    /// The members of the tool's input, all of them strings.
    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Read => &["path"],
            Self::Write => &["path", "content"],
            Self::Search => &["pattern", "path"],
            Self::Shell => &["command"],
        }
    }

    pub fn call(self, input: Value) -> Call {
        Call {
            portable: Some(self),
            input,
            ..Call::default()
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}

/// The mock's tokeniser: a token is four bytes.
pub fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4).max(1) as u64
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    EndTurn,
    ToolUse,
    MaxTokens,
    StopSequence,
    PauseTurn,
    Refusal,
    ContextWindowExceeded,
}
