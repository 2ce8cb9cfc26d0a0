//! Agent profiles: how to launch an agent, what its tools are called, and how to read its output.
//!
//! This file holds a profile's keys. `load` reads a file into a [`Profile`], and `validate` checks
//! it. For each case, the runner then gets a command line from `launch`, the mock has `tools`
//! translate portable tool calls and `side` pick out side requests, and `output`
//! finds the answer in what the agent printed.

mod excuses;
mod extends;
mod launch;
mod load;
mod mistake;
mod names;
mod output;
mod pattern;
mod side;
mod template;
mod tools;
mod validate;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::model::{Permission, Portable, Scenario, Thread, Volatile};
use crate::text::suggestion;
use excuses::ExpectedFailures;
pub use launch::Place;
pub use names::check_names;
pub use output::{Output, json_objects};
use pattern::Pattern;
pub use side::SideRequest;

/// All that parity knows of one agent.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The file's name, without its extension.
    #[serde(skip)]
    pub name: String,
    /// The names of the profiles that it extends, the nearest first.
    #[serde(skip)]
    pub ancestors: Vec<String>,
    /// The file's folder, from which relative paths in `command` and `mounts` start.
    #[serde(skip)]
    pub folder: PathBuf,
    /// The digest of the file's text, and of the texts that it extends.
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
    /// The layers that a scenario may ask for by name.
    #[serde(default, rename = "option")]
    options: BTreeMap<String, Layer>,
    /// The last layer of every case without steps.
    prompt: Layer,
    /// How to start the agent for a scenario with steps.
    pub live: Option<Live>,
    #[serde(default)]
    tools: BTreeMap<Portable, Tool>,
    /// The tool that the model must call with its answer, if the agent takes no plain text for one.
    finish: Option<Tool>,
    #[serde(default, rename = "side_request")]
    pub side_requests: Vec<SideRequest>,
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
    /// Tools that take the place of the profile's.
    tools: BTreeMap<Portable, Tool>,
}

/// How to start the agent so that it speaks the Agent Client Protocol.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Live {
    /// A program to start in place of the agent's, with its first arguments.
    #[serde(default)]
    pub adapter: Vec<String>,
    /// The command that installs the adapter.
    pub install: Option<String>,
    /// Whether the agent ends its turn at a denial, and does not tell the model until the next prompt.
    #[serde(default)]
    pub deny_ends_turn: bool,
    /// Whether the agent misreads an MCP result that has no `structuredContent`, so that each must have some.
    #[serde(default)]
    pub needs_structured_content: bool,
    /// It follows the variables and files of the profile's `[launch]`, whose arguments are for one prompt.
    #[serde(default)]
    launch: Layer,
    permission: BTreeMap<Permission, Layer>,
}

/// The agent's own form of a portable tool.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Tool {
    name: String,
    /// The group that the tool is in, for OpenAI's Responses.
    #[serde(default)]
    namespace: String,
    /// A table or free text, whose strings are templates. Only an MCP tool has none: it takes the call's own.
    #[serde(default)]
    input: Value,
    /// For an MCP tool: finds the server's own text in the result that the agent sends the model.
    result: Option<Pattern>,
}

impl Profile {
    /// Why the agent cannot run this scenario, if it cannot.
    pub fn cannot_run(&self, scenario: &Scenario) -> Option<String> {
        for need in needs_of(scenario) {
            if let Some(reason) = self.lacks.get(need) {
                return Some(format!("{} lacks {need}: {reason}", self.name));
            }
        }
        let missing = self.missing_section(scenario)?;
        Some(format!("the profile {} has no {missing}", self.name))
    }

    /// The first part that a profile may leave out, that this one does, and that the scenario needs.
    fn missing_section(&self, scenario: &Scenario) -> Option<String> {
        let setup = &scenario.setup;
        if !scenario.steps.is_empty() {
            let Some(live) = &self.live else {
                return Some("[live], which a scenario with steps needs".into());
            };
            if !live.permission.contains_key(&setup.permission) {
                return Some(format!("[live.permission.{}]", setup.permission.name()));
            }
        } else if !setup.mcp.is_empty() {
            return Some("way to give MCP servers to a launch with one prompt; use a step".into());
        }

        if let Some(tool) = scenario
            .uses
            .iter()
            .find(|tool| !self.tools.contains_key(tool))
        {
            return Some(format!("[tools.{}]", tool.name()));
        }
        for &thread in &scenario.threads {
            if !self
                .side_requests
                .iter()
                .any(|side| side.thread == Some(thread))
            {
                return Some(format!(
                    "[[side_request]] with thread = {:?}",
                    thread.name()
                ));
            }
        }
        let mut options = setup.options.iter();
        let option = options.find(|name| !self.options.contains_key(*name))?;
        let nearest = suggestion(option, self.options.keys().map(String::as_str));
        Some(format!("[option.{option}]{nearest}"))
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
    if !scenario.steps.is_empty() {
        needs.push("live");
    }
    needs.extend(scenario.uses.iter().map(|tool| tool.name()));
    // An agent that lacks the portable tool may still start sub-agents, so only summaries count here.
    if scenario.threads.contains(&Thread::Summary) {
        needs.push(Thread::Summary.name());
    }
    needs
}
