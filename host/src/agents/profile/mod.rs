//! Agent profiles: how to launch an agent, what its tools are called, and how to read its output.
//!
//! This file holds a profile's keys. `load` reads a file into a [`Profile`], and `validate` checks
//! it. For each case, the runner then gets a command line from `launch`, the mock has `tools`
//! translate portable tool calls, and `output` finds the answer in what the agent printed.

mod excuses;
mod launch;
mod load;
mod mistake;
mod names;
mod output;
mod template;
mod tools;
mod validate;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::model::{Conversation, Permission, Portable, Scenario, Volatile};
use excuses::ExpectedFailures;
pub use launch::Place;
pub use names::check_names;
pub use output::Output;

/// All that parity knows of one agent.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The file's name, without its extension.
    #[serde(skip)]
    pub name: String,
    /// The file's folder, from which relative paths in `command` and `mounts` start.
    #[serde(skip)]
    pub folder: PathBuf,
    /// The digest of the file's text.
    #[serde(skip)]
    pub sha256: String,
    /// The workspace of the case that this copy of the profile serves, if it serves one.
    #[serde(skip)]
    workspace: Option<String>,
    #[serde(default)]
    pub description: String,
    /// The program, and any arguments that `--agent-bin` replaces along with it.
    pub command: Vec<String>,
    /// Programs that the agent runs, which are found on the user's PATH and put on its own.
    #[serde(default)]
    pub programs: Vec<String>,
    /// More paths to show, read-only, inside the seal.
    #[serde(default)]
    pub mounts: Vec<PathBuf>,
    /// Folders in /tmp that the agent writes to whatever TMPDIR says. Sealed, they are part of the case's folder.
    #[serde(default)]
    pub scratch: Vec<PathBuf>,
    /// A part of the agent's User-Agent header, by which `parity serve` recognises it.
    pub user_agent: Option<String>,
    /// The first layer of every case.
    #[serde(default)]
    launch: Layer,
    permission: BTreeMap<Permission, Layer>,
    /// The layer for a scenario that allows only some tools.
    restrict: Option<Layer>,
    /// The layer for a scenario that resumes a conversation.
    resume: Option<Layer>,
    /// The last layer of every case.
    prompt: Layer,
    #[serde(default)]
    tools: BTreeMap<Portable, Tool>,
    #[serde(default, rename = "side_request")]
    side_requests: Vec<SideRequest>,
    #[serde(default)]
    pub output: Output,
    #[serde(default)]
    pub recording: Recording,
    /// Capabilities that the agent does not have, each with the reason.
    #[serde(default)]
    lacks: BTreeMap<String, String>,
    #[serde(default, rename = "expected_failure")]
    pub expected_failures: ExpectedFailures,
}

/// What `parity record` and `parity replay` must know of the agent.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recording {
    /// The user's variable that holds the real key.
    pub key_env: Option<String>,
    /// Hosts that the agent tries to reach, and does as well without.
    pub harmless_hosts: Vec<String>,
    /// The parts of the agent's requests that differ from run to run.
    pub volatile: Volatile,
}

/// What one aspect of a case adds to the launch. In a profile, its values are templates.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layer {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Texts by their path in the case's folder, which is under `home/`, `workspace/` or `tmp/`.
    pub files: BTreeMap<String, String>,
}

/// The agent's own form of a portable tool.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Tool {
    name: String,
    /// A table or free text, whose strings are templates.
    input: Value,
}

/// A request that is not part of the agent's main loop, such as one for a title.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct SideRequest {
    body_contains: String,
    reply: String,
}

impl Profile {
    /// Why the agent cannot run this scenario, if it cannot.
    pub fn cannot_run(&self, scenario: &Scenario) -> Option<String> {
        for need in needs_of(scenario) {
            if let Some(reason) = self.lacks.get(need) {
                return Some(format!("{} lacks {need}: {reason}", self.name));
            }
        }
        None
    }

    /// The reply to a side request. A request that offers tools is never one.
    pub fn side_reply(&self, conversation: &Conversation, body: &[u8]) -> Option<&str> {
        if !conversation.tools.is_empty() {
            return None;
        }
        let body_has = |part: &str| memchr::memmem::find(body, part.as_bytes()).is_some();
        let mut side_requests = self.side_requests.iter();
        let side_request = side_requests.find(|side| body_has(&side.body_contains))?;
        Some(&side_request.reply)
    }
}

/// The capabilities that a scenario lists, and then those that its set-up implies.
fn needs_of(scenario: &Scenario) -> Vec<&str> {
    let setup = &scenario.setup;
    let mut needs: Vec<_> = scenario.needs.iter().map(String::as_str).collect();
    needs.push(setup.permission.name());
    if !setup.stdin.is_empty() {
        needs.push("stdin");
    }
    if !setup.only_tools.is_empty() {
        needs.push("restrict");
    }
    if !setup.resume.is_empty() {
        needs.push("resume");
    }
    needs
}
