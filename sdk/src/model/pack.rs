//! What a scenario pack says about its scenarios, when the host loads it and before any request.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Interrupt, McpServer, McpTransport, Message, Portable, Thread, UserStep, is_default};

/// What a scenario pack is loaded from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    /// The file's path, for error messages. It is empty for a compiled scenario pack.
    pub path: String,
    /// The text to interpret. It is empty for a compiled scenario pack.
    pub text: String,
    /// Whether `text` is an inline reply in place of a script: one turn and its `when`, as a JSON object.
    #[serde(skip_serializing_if = "is_default")]
    pub inline: bool,
}

/// A scenario pack, which is named by its file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pack {
    /// Its scenarios, in the order in which they run.
    pub scenarios: Vec<Scenario>,
}

/// What the host must know of a scenario to choose it, list it and prepare its case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scenario {
    /// A name of up to 100 letters, digits, `_` and `-`.
    pub name: String,
    /// The group under which reports list the scenario.
    #[serde(skip_serializing_if = "is_default")]
    pub category: String,
    /// What the scenario tests, for lists and reports.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// The lines of a parity document that this scenario backs.
    #[serde(skip_serializing_if = "is_default")]
    pub parity_refs: Vec<String>,
    /// Lets the scenario answer requests that do not name it.
    #[serde(skip_serializing_if = "is_default")]
    pub when: Option<When>,
    /// Asks for the system prompt and the earlier conversation, which cost time to copy.
    #[serde(skip_serializing_if = "is_default")]
    pub history: bool,
    /// Whether it answers requests for embeddings, and no others. Each input is a user's message.
    #[serde(skip_serializing_if = "is_default")]
    pub embeddings: bool,
    /// Capabilities without which an agent skips the scenario, such as `shell`.
    #[serde(skip_serializing_if = "is_default")]
    pub needs: Vec<String>,
    /// The [optional](Portable::OPTIONAL) tools that it calls. An agent that lacks one skips the scenario.
    #[serde(skip_serializing_if = "is_default")]
    pub uses: Vec<Portable>,
    /// The conversations that it answers besides the main one. An agent that lacks one skips the scenario.
    #[serde(skip_serializing_if = "is_default")]
    pub threads: Vec<Thread>,
    /// The user's side, for an agent that is driven live. Without steps, the agent is launched with one prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub steps: Vec<UserStep>,
    /// How `parity run` prepares the agent and its workspace.
    #[serde(skip_serializing_if = "is_default")]
    pub setup: Setup,
    /// Any value that the scenario wants back with each request and outcome.
    #[serde(skip_serializing_if = "is_default")]
    pub data: Value,
}

/// Conditions on a request, all of which must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct When {
    /// A text that a prompt contains.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt_contains: Option<String>,
    /// The requested model, where `*` matches anything.
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// A text that the system prompt contains.
    #[serde(skip_serializing_if = "is_default")]
    pub system_contains: Option<String>,
    /// A regular expression that matches somewhere in a prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt_matches: Option<String>,
    /// The name of a tool that the client offers.
    #[serde(skip_serializing_if = "is_default")]
    pub tool_offered: Option<String>,
}

/// How `parity run` prepares a case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    /// How much the agent may do without asking.
    pub permission: Permission,
    /// Words to put after the scenario's token in the prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt: String,
    /// The files that the workspace starts with, by their path inside it.
    #[serde(skip_serializing_if = "is_default")]
    pub files: BTreeMap<String, File>,
    /// The only tools that the agent may use; all of them if empty.
    #[serde(skip_serializing_if = "is_default")]
    pub only_tools: Vec<String>,
    /// The agent's standard input.
    #[serde(skip_serializing_if = "is_default")]
    pub stdin: String,
    /// A conversation for the agent to resume.
    #[serde(skip_serializing_if = "is_default")]
    pub resume: Vec<Message>,
    /// Leaves the exit code to the scenario's check. Otherwise it must be 0.
    #[serde(skip_serializing_if = "is_default")]
    pub any_exit: bool,
    /// The agent may rightly retry for minutes. If it is still doing so at the time limit, the case
    /// is skipped as undecided.
    #[serde(skip_serializing_if = "is_default")]
    pub slow_retries: bool,
    /// The names of layers that the agent's profile offers. An agent that lacks one skips the scenario.
    #[serde(skip_serializing_if = "is_default")]
    pub options: Vec<String>,
    /// The MCP servers that the host plays, by name.
    #[serde(skip_serializing_if = "is_default")]
    pub mcp: BTreeMap<String, McpServer>,
    /// How a live agent reaches those servers.
    #[serde(skip_serializing_if = "is_default")]
    pub mcp_transport: McpTransport,
    /// When an agent that is launched with one prompt is sent SIGINT. Its exit code is then left to the check.
    #[serde(skip_serializing_if = "is_default")]
    pub interrupt: Option<Interrupt>,
    /// The agent must not ask the model. Otherwise it must, at least once.
    #[serde(skip_serializing_if = "is_default")]
    pub no_request: bool,
    /// Asks for [`Outcome::sent`](super::Outcome::sent) and for the agent's events, which cost time to copy.
    #[serde(skip_serializing_if = "is_default")]
    pub inspect: bool,
    /// Paths in the agent's home, in which `*` matches anything, for [`Outcome::home`](super::Outcome::home).
    #[serde(skip_serializing_if = "is_default")]
    pub home_files: Vec<String>,
}

/// A file that a workspace starts with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct File {
    /// The file's content.
    pub text: String,
    /// The file's content in base64, in place of `text`, if it is binary.
    #[serde(skip_serializing_if = "is_default")]
    pub base64: Option<String>,
    /// Whether the file may be run as a program.
    #[serde(skip_serializing_if = "is_default")]
    pub executable: bool,
    /// Replaces `{{workspace}}` with the workspace's absolute path, escaped in a `.json` file.
    #[serde(skip_serializing_if = "is_default")]
    pub expand: bool,
}

impl<T: Into<String>> From<T> for File {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }
}

/// How much an agent may do without asking. Its profile turns this into the agent's own settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Permission {
    /// The agent may only read and search.
    #[default]
    ReadOnly,
    /// The agent may also write inside the workspace.
    WorkspaceWrite,
    /// The agent may do anything, such as run commands.
    DangerFullAccess,
    /// The agent asks the user before it runs a command.
    Ask,
}

impl Permission {
    /// The mode's name in scripts and profiles.
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::WorkspaceWrite => "workspace-write",
            Self::DangerFullAccess => "danger-full-access",
            Self::Ask => "ask",
        }
    }
}
