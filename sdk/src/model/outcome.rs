//! A finished run, and what was wrong with it.
//!
//! The host hands a scenario's check an [`Outcome`], and gets back a list of [`Failure`]s.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conversation::{result_of_each_call, results_in_call_order};
use super::{
    FaultKind, McpCall, Message, Part, Role, StepOutcome, ToolCall, ToolResult, Usage, is_default,
};

/// All that the host saw of one run of an agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// The scenario's name, without its pack.
    pub scenario: String,
    /// [`Scenario::data`](super::Scenario::data), handed back.
    pub data: Value,
    /// The name of the agent's profile.
    pub agent: String,
    /// The workspace's absolute path as the agent saw it. A check finds the files at `/workspace`.
    pub workspace: String,
    /// The agent's exit code. It is absent if a signal ended the agent. A live agent does not
    /// end by itself: it has 0, or 1 if it answered the last prompt with an error.
    pub exit_code: Option<i32>,
    /// What the agent printed on its standard output.
    pub stdout: String,
    /// What the agent printed on its standard error.
    pub stderr: String,
    /// The last JSON object on stdout, or null.
    pub output: Value,
    /// What the agent showed as its answer.
    pub final_message: Option<String>,
    /// Whether the agent prints its answer piece by piece, and so cannot take back the start of a broken reply.
    #[serde(skip_serializing_if = "is_default")]
    pub answers_in_pieces: bool,
    /// The tokens that the agent reported.
    pub usage: Option<Usage>,
    /// Every request that the mock received, in order.
    pub requests: Vec<Received>,
    /// The messages of the last turn that was answered, followed by the answer. Those of earlier
    /// steps come first, and so do those that a compaction removed.
    pub messages: Vec<Message>,
    /// The files that are no longer as they were set up, by path inside the workspace. Folders
    /// are not listed, nor are the files in which the agent keeps its own state.
    pub changes: BTreeMap<String, Change>,
    /// What came of each of the scenario's steps.
    #[serde(skip_serializing_if = "is_default")]
    pub steps: Vec<StepOutcome>,
    /// Whether the agent had reason to stop early: it was sent SIGINT, or its last step was cut short.
    #[serde(skip_serializing_if = "is_default")]
    pub cut_short: bool,
    /// The calls that reached the scenario's MCP servers, in order.
    #[serde(skip_serializing_if = "is_default")]
    pub mcp_calls: Vec<McpCall>,
    /// What the requests that the scenario answered held, if [`Setup::inspect`](super::Setup::inspect) is set.
    #[serde(skip_serializing_if = "is_default")]
    pub sent: Vec<Sent>,
    /// The JSON objects on stdout, or the events of all steps, if [`Setup::inspect`](super::Setup::inspect) is set.
    #[serde(skip_serializing_if = "is_default")]
    pub events: Vec<Value>,
    /// For each of [`Setup::home_files`](super::Setup::home_files), the texts of the files that match, by path.
    #[serde(skip_serializing_if = "is_default")]
    pub home: BTreeMap<String, BTreeMap<String, String>>,
}

/// All that one request held.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sent {
    /// Which request it was.
    pub request: Received,
    /// The milliseconds between the answer to the attempt before, and this attempt. It is absent for the first.
    pub waited_ms: Option<u64>,
    /// Names are in lower case. A credential reads `[masked]`, unless it holds `test-parity-`.
    pub headers: BTreeMap<String, String>,
    /// The body, in the API's own words.
    pub body: Value,
    /// The system prompt, and any messages from the system.
    pub system: String,
    /// The names of the tools that were offered, and then the portable names of those that have one.
    pub tools: Vec<String>,
    /// The whole history.
    pub messages: Vec<Message>,
}

impl Sent {
    /// The system prompt and all texts, thoughts, tool calls and results of the history, a line apart.
    ///
    /// A tool call is there as its name and its JSON, and again as its strings without their escapes.
    pub fn text(&self) -> String {
        let mut lines = vec![self.system.clone()];
        for message in self
            .messages
            .iter()
            .filter(|said| said.role != Role::System)
        {
            for part in &message.parts {
                match part {
                    Part::Text(text) | Part::Thinking(text) => lines.push(text.clone()),
                    Part::ToolCall(call) => {
                        lines.push(format!("{} {}", call.name, call.input));
                        add_strings(&call.input, &mut lines);
                    }
                    Part::ToolResult(result) => lines.push(result.text.clone()),
                    Part::Other(_) => {}
                }
            }
        }
        lines.join("\n")
    }
}

fn add_strings(value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::String(text) => lines.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| add_strings(item, lines)),
        Value::Object(members) => members.values().for_each(|item| add_strings(item, lines)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// What became of a file of the workspace during a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// It was not there before.
    Added,
    /// Its contents or its permissions differ, or it is no longer a plain file.
    Edited,
    /// It is gone, or can no longer be reached.
    Removed,
}

impl Outcome {
    /// The requests that the scenario answered.
    pub fn turns(&self) -> impl Iterator<Item = &Received> {
        self.requests
            .iter()
            .filter(|request| request.kind == Received::TURN)
    }

    /// Every tool call of the conversation, as the agent sent it back to the model.
    pub fn calls(&self) -> Vec<&ToolCall> {
        self.messages.iter().flat_map(Message::calls).collect()
    }

    /// Every tool result that reached the model, in the order of the calls.
    pub fn results(&self) -> Vec<&ToolResult> {
        results_in_call_order(&self.messages)
    }

    /// The result of each tool call, or `None` for a call whose result never reached the model.
    pub fn result_of_each_call(&self) -> Vec<Option<&ToolResult>> {
        result_of_each_call(&self.messages)
    }

    /// The text of the model's last answer.
    pub fn last_reply(&self) -> String {
        last_reply(&self.messages)
    }

    /// The part of `messages` that belongs to a step.
    pub fn messages_of_step(&self, step: usize) -> &[Message] {
        let start_of = |step: usize| match self.steps.get(step) {
            Some(outcome) => outcome.first_message,
            None => self.messages.len(),
        };
        let messages = self.messages.get(start_of(step)..start_of(step + 1));
        messages.unwrap_or_default()
    }

    /// The text of the model's last answer in a step.
    pub fn last_reply_of_step(&self, step: usize) -> String {
        last_reply(self.messages_of_step(step))
    }
}

fn last_reply(messages: &[Message]) -> String {
    messages
        .last()
        .filter(|message| message.role == Role::Assistant)
        .map(Message::text)
        .unwrap_or_default()
}

/// A request, as a check sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Received {
    /// The HTTP method.
    pub method: String,
    /// The URL's path, without the query.
    pub path: String,
    /// One of this type's constants, such as [`Received::TURN`]; the name of a
    /// [`Thread`](super::Thread); or the provider's word for another call, such as `count_tokens`.
    pub kind: String,
    /// The HTTP status of the response.
    pub status: u16,
    /// The model that the request names.
    pub model: String,
    /// Whether the request asks for a stream.
    pub stream: bool,
    /// For a turn, [`Request::turn`](super::Request::turn).
    pub turn: usize,
    /// For a turn, [`Request::step`](super::Request::step).
    #[serde(skip_serializing_if = "is_default")]
    pub step: Option<usize>,
    /// For a turn, [`Request::attempt`](super::Request::attempt).
    pub attempt: u32,
    /// The fault that struck the response.
    #[serde(skip_serializing_if = "is_default")]
    pub fault: Option<FaultKind>,
    /// The variants that changed the response, as `--variant` takes them.
    #[serde(skip_serializing_if = "is_default")]
    pub variant: Option<String>,
    /// How the response went out, up to [`Moment::MAX`]. Only a case of `parity run` keeps this.
    #[serde(skip_serializing_if = "is_default")]
    pub timeline: Vec<Moment>,
}

/// One write of a response, or one frame of those that were written at once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Moment {
    /// The milliseconds since the response was ready.
    pub at_ms: u64,
    /// The size of what was written.
    pub bytes: usize,
    /// The event's name or the fault's, if there is one.
    pub label: String,
}

impl Moment {
    /// The most moments that a timeline has. Its last one stands for all that did not fit.
    pub const MAX: usize = 200;
}

impl Received {
    /// The kind of a request that the scenario answered.
    pub const TURN: &str = "turn";
    /// The kind of a request for embeddings, whoever gave the vectors.
    pub const EMBEDDINGS: &str = "embeddings";
    /// The kind of a request that the agent's profile answered.
    pub const SIDE: &str = "side";
    /// The kind of a request to an MCP server that the host plays.
    pub const MCP: &str = "mcp";
    /// The kind of a request that the real API would refuse.
    pub const REFUSED: &str = "refused";
    /// The kind of a request that no scenario answered.
    pub const MISS: &str = "miss";
    /// The kind of a request whose route no provider has.
    pub const UNROUTED: &str = "unrouted";
}

/// A check that did not hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// What was checked, such as "the final message".
    pub check: String,
    /// What the check wanted, in words for the user.
    pub expected: String,
    /// What the check found instead.
    pub actual: String,
}

impl Failure {
    /// A failure of the check that has this name.
    pub fn new(
        check: impl Into<String>,
        expected: impl Into<String>,
        actual: impl Into<String>,
    ) -> Self {
        Self {
            check: check.into(),
            expected: expected.into(),
            actual: actual.into(),
        }
    }
}
