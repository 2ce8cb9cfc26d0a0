//! A finished run, and what was wrong with it.
//!
//! The host hands a scenario's check an [`Outcome`], and gets back a list of [`Failure`]s.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conversation::results_in_call_order;
use super::{FaultKind, Message, Role, ToolCall, ToolResult, Usage, is_default};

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
    /// The agent's exit code. It is absent if a signal ended the agent.
    pub exit_code: Option<i32>,
    /// What the agent printed on its standard output.
    pub stdout: String,
    /// What the agent printed on its standard error.
    pub stderr: String,
    /// The last JSON object on stdout, or null.
    pub output: Value,
    /// What the agent showed as its answer.
    pub final_message: Option<String>,
    /// The tokens that the agent reported.
    pub usage: Option<Usage>,
    /// Every request that the mock received, in order.
    pub requests: Vec<Received>,
    /// The messages of the last turn that was answered, followed by the answer.
    pub messages: Vec<Message>,
    /// The files that are no longer as they were set up, by path inside the workspace. Folders
    /// are not listed, nor are the files in which the agent keeps its own state.
    pub changes: BTreeMap<String, Change>,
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

    /// The text of the model's last answer.
    pub fn last_reply(&self) -> String {
        self.messages
            .last()
            .filter(|message| message.role == Role::Assistant)
            .map(Message::text)
            .unwrap_or_default()
    }
}

/// A request, as a check sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Received {
    /// The HTTP method.
    pub method: String,
    /// The URL's path, without the query.
    pub path: String,
    /// One of this type's constants, such as [`Received::TURN`], or the provider's word for
    /// another call, such as `count_tokens`.
    pub kind: String,
    /// The HTTP status of the response.
    pub status: u16,
    /// The model that the request names.
    pub model: String,
    /// Whether the request asks for a stream.
    pub stream: bool,
    /// For a turn, [`Request::turn`](super::Request::turn).
    pub turn: usize,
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
