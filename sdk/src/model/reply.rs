//! What the model says: a scenario returns a [`Reply`], and a provider encodes it for its API.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Fault, Pacing, Utterance, is_default};

/// The model's answer to one request, and how it is delivered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// The blocks of the answer, in the order in which they are sent.
    pub parts: Vec<Output>,
    /// What is heard, in place of `parts`, when the request is for a transcript.
    #[serde(skip_serializing_if = "is_default")]
    pub utterance: Option<Utterance>,
    /// A vector for each input, in place of `parts`, when the request is for embeddings. If the
    /// list is empty, the vectors are derived from the inputs.
    #[serde(skip_serializing_if = "is_default")]
    pub embeddings: Option<Vec<Vec<f64>>>,
    /// Whether the texts are the model's words for declining to answer.
    #[serde(skip_serializing_if = "is_default")]
    pub refusal: bool,
    /// The tokens to report. If absent, they are estimated from the sizes of the request and the reply.
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
    /// How many of the input tokens came from a cache. They are added to an estimated `usage`.
    #[serde(skip_serializing_if = "is_default")]
    pub cached_tokens: u64,
    /// How many of the output tokens went into reasoning. They are added to an estimated `usage`.
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning_tokens: u64,
    /// Why the reply ends. If absent, it is `Refusal` for a refusal, `ToolUse` with a tool call, and
    /// otherwise `EndTurn`.
    #[serde(skip_serializing_if = "is_default")]
    pub stop: Option<Stop>,
    /// The model that the reply names. If absent, it is the request's.
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// Cuts every text and tool input into deltas of at most this many characters.
    #[serde(skip_serializing_if = "is_default")]
    pub chunk_chars: Option<usize>,
    /// Ways in which the reply goes wrong. The first that hits this attempt applies, and a
    /// provider finds only that one here.
    #[serde(skip_serializing_if = "is_default")]
    pub faults: Vec<Fault>,
    /// How fast the reply arrives. If absent, it is sent at once.
    #[serde(skip_serializing_if = "is_default")]
    pub pacing: Option<Pacing>,
    /// Other legal ways to write its stream, as `--variant` takes them. They replace those of the flag.
    #[serde(skip_serializing_if = "is_default")]
    pub variant: Option<String>,
    /// The most tokens that the model reads. A longer request gets the API's error for that.
    #[serde(skip_serializing_if = "is_default")]
    pub context_window: Option<u64>,
    /// Headers of the response, by name. Each replaces the provider's of that name.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: BTreeMap<String, String>,
    /// What only one API can say, by that API's name, such as `anthropic` or `responses`.
    #[serde(skip_serializing_if = "is_default")]
    pub raw: BTreeMap<String, Raw>,
}

/// Additions to a reply, in one API's own JSON. They are written as for a reply that is not
/// streamed, and the provider puts them where a stream has them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Raw {
    /// Members to merge into the reply's body.
    #[serde(skip_serializing_if = "is_default")]
    pub members: Map<String, Value>,
    /// Whole blocks, which come before those of the reply's `parts`.
    #[serde(skip_serializing_if = "is_default")]
    pub blocks: Vec<Value>,
    /// Members to merge into the block of each of the reply's `parts`, in order.
    #[serde(skip_serializing_if = "is_default")]
    pub block_members: Vec<Map<String, Value>>,
}

impl Reply {
    /// One text, streamed as a single delta.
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

    /// A structured answer: the text is this value, as JSON.
    pub fn json(value: &Value) -> Self {
        Self::text(value.to_string())
    }

    /// The model declines to answer, in these words.
    pub fn refusal(text: impl Into<String>) -> Self {
        Self {
            refusal: true,
            ..Self::text(text)
        }
    }

    /// A vector for each input, from a scenario that [answers embeddings](super::Scenario::embeddings).
    pub fn embeddings(vectors: impl IntoIterator<Item = Vec<f64>>) -> Self {
        Self {
            embeddings: Some(vectors.into_iter().collect()),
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
        let mut utterance = utterances.get(turn).cloned().unwrap_or_default();
        utterance.more = turn + 1 < utterances.len();
        Self {
            utterance: Some(utterance),
            ..Self::default()
        }
    }

    /// Puts reasoning before the rest.
    pub fn with_thinking(mut self, text: impl Into<String>) -> Self {
        self.parts.insert(0, Output::Thinking(vec![text.into()]));
        self
    }

    /// Reports these tokens in place of an estimate.
    pub fn with_usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        Self {
            usage: Some(Usage {
                input_tokens,
                output_tokens,
            }),
            ..self
        }
    }

    /// Cuts every text and tool input into deltas of at most this many characters.
    pub fn with_chunk_chars(self, chars: usize) -> Self {
        Self {
            chunk_chars: Some(chars),
            ..self
        }
    }

    /// Adds a fault after those that the reply already has.
    pub fn with_fault(mut self, fault: Fault) -> Self {
        self.faults.push(fault);
        self
    }

    /// Slows the reply down.
    pub fn with_pacing(self, pacing: Pacing) -> Self {
        Self {
            pacing: Some(pacing),
            ..self
        }
    }

    /// Has a request of more tokens than this refused as too long.
    pub fn with_context_window(self, tokens: u64) -> Self {
        Self {
            context_window: Some(tokens),
            ..self
        }
    }

    /// Adds what only the API of this name can say.
    pub fn with_raw(mut self, api: &str, raw: Raw) -> Self {
        self.raw.insert(api.into(), raw);
        self
    }

    /// Whether it has no content and no reason to stop, and so stands only for an error.
    pub fn says_nothing(&self) -> bool {
        self.parts.is_empty() && self.stop.is_none() && self.raw.is_empty()
    }

    /// The reply's tool calls, in order.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(|part| match part {
            Output::ToolCall(call) => Some(call),
            Output::Text(_) | Output::Thinking(_) => None,
        })
    }

    /// Why the reply ends, whether or not the scenario said.
    pub fn stop_reason(&self) -> Stop {
        let calls_a_tool = self.calls().next().is_some();
        match self.stop {
            Some(stop) => stop,
            None if self.refusal => Stop::Refusal,
            None if calls_a_tool => Stop::ToolUse,
            None => Stop::EndTurn,
        }
    }
}

/// A block of a reply. Texts are lists of deltas.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    /// What the model says to the user.
    Text(Vec<String>),
    /// The model's reasoning.
    Thinking(Vec<String>),
    /// A tool that the model wants the client to run.
    ToolCall(Call),
}

impl Output {
    /// The deltas or fragments in which the block is streamed.
    pub fn chunks(&self) -> &[String] {
        match self {
            Self::Text(chunks) | Self::Thinking(chunks) => chunks,
            Self::ToolCall(call) => &call.chunks,
        }
    }
}

/// A tool call. A scenario gives `name` or `use`, and `input` or `chunks`; the host fills in the
/// rest, so a provider can rely on `name`, `input` and `chunks`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    /// The tool call's id. If absent, it is derived from the request.
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<String>,
    /// The client's own name for the tool.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// The group of tools that `name` is in. Only OpenAI's Responses have such groups.
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: String,
    /// A tool that the agent's profile translates.
    #[serde(rename = "use", skip_serializing_if = "is_default")]
    pub portable: Option<Portable>,
    /// An object, or a string for a tool that takes free text.
    #[serde(skip_serializing_if = "is_default")]
    pub input: Value,
    /// The input's text, as the fragments in which it is streamed.
    #[serde(skip_serializing_if = "is_default")]
    pub chunks: Vec<String>,
    /// Whether `chunks` are sent even if they do not join into a JSON object. A provider finds this
    /// set only if they do not, and `input` is then null.
    #[serde(skip_serializing_if = "is_default")]
    pub raw: bool,
}

impl Call {
    /// A tool call by the client's own name for the tool.
    pub fn named(name: impl Into<String>, input: Value) -> Self {
        Self {
            name: name.into(),
            input,
            ..Self::default()
        }
    }

    /// A tool call whose JSON input is streamed as exactly these fragments.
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

    /// A tool call whose arguments are this text, which need not be valid JSON.
    pub fn raw(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self {
            raw: true,
            ..Self::fragmented(name, [arguments])
        }
    }

    /// A portable tool call that reads a file.
    pub fn read(path: &str) -> Self {
        Portable::Read.call(json!({ "path": path }))
    }

    /// A portable tool call that writes a file.
    pub fn write(path: &str, content: &str) -> Self {
        Portable::Write.call(json!({ "path": path, "content": content }))
    }

    /// A portable tool call that finds the lines that match `pattern`, in the files under `path`.
    pub fn search(pattern: &str, path: &str) -> Self {
        Portable::Search.call(json!({ "pattern": pattern, "path": path }))
    }

    /// A portable tool call that runs a shell command.
    pub fn shell(command: &str) -> Self {
        Portable::Shell.call(json!({ "command": command }))
    }

    /// A portable tool call that replaces a text which a file has once.
    pub fn edit(path: &str, old: &str, new: &str) -> Self {
        Portable::Edit.call(json!({ "path": path, "old": old, "new": new }))
    }

    /// A portable call to a tool of one of the scenario's MCP servers.
    pub fn mcp(server: &str, tool: &str, input: Value) -> Self {
        Portable::Mcp.call(json!({ "server": server, "tool": tool, "input": input }))
    }

    /// A portable tool call that gives a task to a sub-agent, and waits for its answer.
    pub fn subagent(prompt: &str) -> Self {
        Portable::Subagent.call(json!({ "prompt": prompt }))
    }

    /// Gives the tool call this id in place of a derived one.
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self {
            id: Some(id.into()),
            ..self
        }
    }
}

/// The tools that agents have under names of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Portable {
    /// Reads the file at `path`.
    Read,
    /// Writes `content` to the file at `path`.
    Write,
    /// Finds the lines that match `pattern`, in the files under `path`.
    Search,
    /// Runs `command` in a shell.
    Shell,
    /// Replaces the lines `old` by `new` in the file at `path`.
    Edit,
    /// Calls `tool` of the MCP server `server`, with the object `input`.
    Mcp,
    /// Gives `prompt` to a sub-agent.
    Subagent,
}

impl Portable {
    /// The tools that all profiles have, unless they say that they lack one.
    pub const ALL: [Self; 4] = [Self::Read, Self::Write, Self::Search, Self::Shell];
    /// The tools that a profile may leave out. A scenario lists those that it [uses](super::Scenario::uses).
    pub const OPTIONAL: &[Self] = &[Self::Edit, Self::Mcp, Self::Subagent];

    /// Every portable tool, the optional ones last.
    pub fn every() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().chain(Self::OPTIONAL.iter().copied())
    }

    /// The tool's name in scripts and profiles.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Search => "search",
            Self::Shell => "shell",
            Self::Edit => "edit",
            Self::Mcp => "mcp",
            Self::Subagent => "subagent",
        }
    }

    /// The strings in the tool's input. Only `Mcp` has another member, which is `input`.
    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Read => &["path"],
            Self::Write => &["path", "content"],
            Self::Search => &["pattern", "path"],
            Self::Shell => &["command"],
            Self::Edit => &["path", "old", "new"],
            Self::Mcp => &["server", "tool"],
            Self::Subagent => &["prompt"],
        }
    }

    /// A tool call whose `input` is an object of the [arguments](Self::arguments).
    pub fn call(self, input: Value) -> Call {
        Call {
            portable: Some(self),
            input,
            ..Call::default()
        }
    }
}

/// The tokens that one request and its reply cost, or that a whole run did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The tokens that the model read.
    pub input_tokens: u64,
    /// The tokens that the model wrote.
    pub output_tokens: u64,
}

impl Usage {
    /// Why these totals cannot include so many cached and reasoning tokens, if they cannot.
    pub fn problem_with_shares(
        self,
        cached_tokens: u64,
        reasoning_tokens: u64,
    ) -> Option<&'static str> {
        if cached_tokens > self.input_tokens {
            Some("`cached_tokens` are a part of `input_tokens`, and cannot be more")
        } else if reasoning_tokens > self.output_tokens {
            Some("`reasoning_tokens` are a part of `output_tokens`, and cannot be more")
        } else {
            None
        }
    }
}

/// The tokens in a text of this many bytes, as the mock counts them: four bytes each, and at least one.
pub fn estimate_tokens(bytes: usize) -> u64 {
    const BYTES_PER_TOKEN: usize = 4;
    bytes.div_ceil(BYTES_PER_TOKEN).max(1) as u64
}

/// Why a reply ends. Each provider says so in its own words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The model has finished its answer.
    EndTurn,
    /// The model waits for the results of its tool calls.
    ToolUse,
    /// The answer reached the request's limit on tokens.
    MaxTokens,
    /// The model wrote one of the request's stop sequences.
    StopSequence,
    /// The API paused a long turn, which the client may continue.
    PauseTurn,
    /// The model declined to answer.
    Refusal,
    /// The conversation filled the model's context window.
    ContextWindowExceeded,
}
