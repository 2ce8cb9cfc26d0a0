//! The user's side of a case: the [`UserStep`]s that the host takes with a live agent, and what came of each.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_default;

/// One prompt to an agent that stays running, and what the user does until it is answered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserStep {
    /// Words to put after the scenario's token.
    pub prompt: String,
    /// The answers to the agent's questions. If absent, a question is denied and fails the case.
    #[serde(skip_serializing_if = "is_default")]
    pub approve: Option<Approvals>,
    /// When the user interrupts the agent.
    #[serde(skip_serializing_if = "is_default")]
    pub interrupt: Option<Interrupt>,
    /// Ends the agent before the prompt, starts it again and resumes the conversation.
    #[serde(skip_serializing_if = "is_default")]
    pub relaunch: bool,
}

impl UserStep {
    /// A step that only prompts.
    pub fn new(prompt: &str) -> Self {
        Self {
            prompt: prompt.into(),
            ..Self::default()
        }
    }

    /// Gives every question this answer.
    pub fn approve(self, approval: Approval) -> Self {
        Self {
            approve: Some(Approvals::Every(approval)),
            ..self
        }
    }

    /// Interrupts the agent at this moment.
    pub fn interrupt(self, moment: Interrupt) -> Self {
        Self {
            interrupt: Some(moment),
            ..self
        }
    }

    /// Starts the agent again before the prompt.
    pub fn relaunch(self) -> Self {
        Self {
            relaunch: true,
            ..self
        }
    }
}

/// The user's answer when an agent asks whether it may run a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    /// It may, this once.
    Allow,
    /// It may not.
    Deny,
}

/// The answers to the questions of one step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Approvals {
    /// The answer to any number of questions. To deny, there must be at least one.
    Every(Approval),
    /// The answer to each question, of which there must be just so many.
    Each(Vec<Approval>),
}

/// The moment at which the user interrupts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interrupt {
    /// Once a reply has begun that calls no tool, or that a fault strikes.
    Streaming,
    /// Once a reply's tool call has been sent, and any question about it answered.
    Tool,
    /// Once there is a file at this path in the workspace, which a command makes to show that it runs.
    File(String),
}

/// What came of a [`UserStep`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepOutcome {
    /// The index in [`Outcome::messages`](super::Outcome::messages) at which the step starts.
    pub first_message: usize,
    /// What the agent showed of the model's last reply.
    pub final_message: String,
    /// Why the agent says that it stopped, such as `end_turn` or `cancelled`. It is empty after an `error`.
    pub stop_reason: String,
    /// The error with which the agent answered the prompt.
    pub error: Option<String>,
    /// The agent's questions, in order.
    pub questions: Vec<Question>,
    /// Whether the user interrupted.
    pub interrupted: bool,
    /// Whether the agent had reason to ask for no more turns: an interrupt, or a denial that ends this agent's turn.
    pub cut_short: bool,
    /// What the agent reported, in its protocol's words, if [`Setup::inspect`](super::Setup::inspect) is set.
    pub events: Vec<Value>,
}

/// An agent's question whether it may run a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// The step's turn whose tool call it is about.
    pub turn: usize,
    /// What the agent showed the user.
    pub title: String,
    /// What it was told.
    pub approval: Approval,
}

/// A conversation that an agent holds beside its main one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Thread {
    /// That of a sub-agent.
    Subagent,
    /// A request to sum up the history, which the agent then compacts.
    Summary,
}

impl Thread {
    /// Its name in scripts and profiles, which is also the [kind](super::Received::kind) of its requests.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Subagent => "subagent",
            Self::Summary => "summary",
        }
    }
}
