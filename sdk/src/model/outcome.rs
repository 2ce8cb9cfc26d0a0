//! A finished run, and what was wrong with it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conversation::results_in_call_order;
use super::{FaultKind, Message, Role, ToolCall, ToolResult, Usage, is_default};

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
    /// Absent if a signal ended the agent.
    pub exit_code: Option<i32>,
    pub stdout: String,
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
}

impl Outcome {
    /// The requests that the scenario answered.
    pub fn turns(&self) -> impl Iterator<Item = &Received> {
        self.requests
            .iter()
            .filter(|request| request.kind == Received::TURN)
    }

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
    pub method: String,
    pub path: String,
    /// One of the constants below, or the provider's word for another call, such as `count_tokens`.
    pub kind: String,
    pub status: u16,
    pub model: String,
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
    /// Since the response was ready.
    pub at_ms: u64,
    pub bytes: usize,
    /// The event's name or the fault's, if there is one.
    pub label: String,
}

impl Moment {
    /// In one timeline. The last stands for all that did not fit.
    pub const MAX: usize = 200;
}

impl Received {
    /// The scenario answered it.
    pub const TURN: &str = "turn";
    /// The agent's profile answered it.
    pub const SIDE: &str = "side";
    /// The real API would refuse it.
    pub const REFUSED: &str = "refused";
    /// No scenario answered it.
    pub const MISS: &str = "miss";
    /// No provider has its route.
    pub const UNROUTED: &str = "unrouted";
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// What was checked, such as "the final message".
    pub check: String,
    pub expected: String,
    pub actual: String,
}

impl Failure {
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
