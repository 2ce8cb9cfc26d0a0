//! What a pack says about its scenarios.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Message, is_default};

/// What a pack is loaded from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    /// The file's path, for error messages. Empty for a compiled pack.
    pub path: String,
    /// The text to interpret. Empty for a compiled pack.
    pub text: String,
    /// Whether `text` is an inline reply in place of a script: one turn and its `when`, as a JSON object.
    #[serde(skip_serializing_if = "is_default")]
    pub inline: bool,
}

/// A pack's scenarios, in the order in which they run. The pack is named by its file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pack {
    pub scenarios: Vec<Scenario>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scenario {
    /// Letters, digits, `_` and `-`.
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub category: String,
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
    /// Capabilities without which an agent skips the scenario, such as `shell`.
    #[serde(skip_serializing_if = "is_default")]
    pub needs: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub setup: Setup,
    /// Anything; it comes back with each request and outcome.
    #[serde(skip_serializing_if = "is_default")]
    pub data: Value,
}

/// Conditions on a request, all of which must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct When {
    #[serde(skip_serializing_if = "is_default")]
    pub prompt_contains: Option<String>,
    /// A model name, in which `*` matches anything.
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
    pub permission: Permission,
    /// Words to put after the scenario's token in the prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt: String,
    /// By path inside the workspace.
    #[serde(skip_serializing_if = "is_default")]
    pub files: BTreeMap<String, File>,
    /// The only tools that the agent may use; all of them if empty.
    #[serde(skip_serializing_if = "is_default")]
    pub only_tools: Vec<String>,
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
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct File {
    pub text: String,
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Permission {
    #[default]
    ReadOnly,
    WorkspaceWrite,
    DangerFullAccess,
}

impl Permission {
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::WorkspaceWrite => "workspace-write",
            Self::DangerFullAccess => "danger-full-access",
        }
    }
}
