//! What a run found, and the ways of showing it.

pub mod checklist;
pub mod compare;
mod file;
pub mod html;
pub mod junit;
pub mod mask;
pub mod recording;
pub mod shard;
pub mod terminal;

use std::collections::HashSet;
use std::hash::Hash;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::components::catalog::Scenario;
use crate::model::{Failure, Message, Outcome, Part, Received, Role};
use crate::text::excerpt;
pub use file::{clear_files, holds_only_a_report, write_file};

/// Of each text in a report.
const MAX_CHARS: usize = 4000;
/// Of each text until it has been masked: a secret that was cut in two would not be recognised.
const MAX_UNMASKED_CHARS: usize = 100_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub schema_version: u32,
    pub scenario_count: usize,
    /// The cases that fail the run.
    pub failed_count: usize,
    /// Token counts and side requests included.
    pub request_count: usize,
    pub scenarios: Vec<CaseReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<shard::Shard>,
}

/// One scenario against one agent. The case's folder is written `$CASE`, so that runs compare.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CaseReport {
    pub name: String,
    pub pack: String,
    pub category: String,
    pub description: String,
    pub parity_refs: Vec<String>,
    pub agent: String,
    pub status: Status,
    pub failures: Vec<Failure>,
    /// Why it was skipped, why the profile expects it to fail, or that it passed all the same.
    pub reason: Option<String>,
    /// Turns of the conversation; a retry is not another.
    pub iterations: usize,
    pub request_count: usize,
    pub tool_uses: Vec<String>,
    pub tool_error_count: usize,
    pub final_message: String,
    pub duration_ms: u64,
    pub requests: Vec<Received>,
    pub conversation: Vec<Line>,
    /// The end of it.
    pub stderr: String,
    /// A command that runs just this case.
    pub rerun: String,
    /// The case's folder, with `--keep`.
    pub kept: Option<String>,
    /// The variants that it was rerun under.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stress: Vec<Tried>,
    /// The smallest variant that made it fail. The conversation and the requests are from that run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tried {
    pub variant: String,
    pub survived: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    #[default]
    Fail,
    Skip,
}

/// One part of one message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    /// `system`, `user`, `assistant`, `thinking`, `tool_call`, `tool_result` or `tool_error`.
    pub speaker: String,
    pub text: String,
}

impl Report {
    pub fn new(scenarios: Vec<CaseReport>) -> Self {
        let request_count = scenarios.iter().map(|case| case.request_count).sum();
        let failed_count = scenarios.iter().filter(|case| case.fails_run()).count();
        let (schema_version, scenario_count) = (file::SCHEMA_VERSION, scenarios.len());
        Self {
            schema_version,
            scenario_count,
            failed_count,
            request_count,
            scenarios,
            shard: None,
        }
    }

    pub fn count(&self, wanted: impl Fn(&CaseReport) -> bool) -> usize {
        self.scenarios.iter().filter(|case| wanted(case)).count()
    }

    pub fn has_several_agents(&self) -> bool {
        self.scenarios
            .windows(2)
            .any(|pair| pair[0].agent != pair[1].agent)
    }

    /// Fails if there are no cases, or if every case of one agent was skipped.
    pub fn check_something_ran(&self) -> Result<()> {
        // Whether anything ran in a sharded run is known only when it is merged.
        if self.shard.is_some() {
            return Ok(());
        }
        ensure!(
            !self.scenarios.is_empty(),
            "nothing ran: there are no cases"
        );
        let idle = self.idle_agents();
        ensure!(
            idle.is_empty(),
            "nothing ran: every case was skipped for {}",
            idle.join(", ")
        );
        Ok(())
    }

    /// The agents for which every case was skipped.
    fn idle_agents(&self) -> Vec<&str> {
        let mut agents = distinct(self.scenarios.iter().map(|case| case.agent.as_str()));
        agents.retain(|agent| {
            self.count(|case| case.agent == *agent && case.status != Status::Skip) == 0
        });
        agents
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }
}

/// Each once, in order of appearance.
fn distinct<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items
        .into_iter()
        .filter(|item| seen.insert(item.clone()))
        .collect()
}

impl CaseReport {
    pub fn new(scenario: &Scenario, agent: &str) -> Self {
        Self {
            name: scenario.name.clone(),
            pack: scenario.pack.name.clone(),
            category: excerpt(&scenario.category, 100),
            description: excerpt(&scenario.description, MAX_CHARS),
            parity_refs: scenario.parity_refs.clone(),
            agent: agent.into(),
            ..Self::default()
        }
    }

    /// `pack/name`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.pack, self.name)
    }

    /// Whether it fails the run: an expected failure does not.
    pub fn fails_run(&self) -> bool {
        self.status == Status::Fail && self.reason.is_none()
    }

    /// Fills in what happened in the case whose folder was `root`.
    pub fn record(&mut self, outcome: Outcome, failures: Vec<Failure>, root: &str) {
        let tidy = |text: &str| excerpt(&text.replace(root, "$CASE"), MAX_UNMASKED_CHARS);
        self.failures = failures
            .iter()
            .map(|it| Failure::new(tidy(&it.check), tidy(&it.expected), tidy(&it.actual)))
            .collect();
        self.iterations = outcome
            .turns()
            .map(|request| request.turn + 1)
            .max()
            .unwrap_or(0);
        self.request_count = outcome.requests.len();
        self.tool_uses = outcome
            .calls()
            .iter()
            .map(|call| call.name.clone())
            .collect();
        self.tool_error_count = outcome
            .results()
            .iter()
            .filter(|result| result.is_error)
            .count();
        self.final_message = tidy(outcome.final_message.as_deref().unwrap_or_default());
        let lines = outcome.messages.iter().flat_map(lines);
        self.conversation = lines
            .map(|(speaker, text)| Line {
                speaker: speaker.into(),
                text: tidy(&text),
            })
            .collect();
        self.stderr = tidy(ending(outcome.stderr.trim_end(), MAX_UNMASKED_CHARS));
        self.requests = outcome.requests;
    }

    /// Cuts its texts to the size for a report. Mask them first.
    pub fn shorten(&mut self) {
        let failures = self
            .failures
            .iter_mut()
            .flat_map(|it| [&mut it.check, &mut it.expected, &mut it.actual]);
        let said = self.conversation.iter_mut().map(|line| &mut line.text);
        for text in failures.chain(said).chain([&mut self.final_message]) {
            *text = excerpt(text, MAX_CHARS);
        }
        self.stderr = ending(&self.stderr, MAX_CHARS).into();
    }
}

fn ending(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

fn lines(message: &Message) -> impl Iterator<Item = (&'static str, String)> {
    let role = match message.role {
        Role::System => "system",
        Role::User => "user",
        Role::Assistant => "assistant",
    };
    message.parts.iter().map(move |part| match part {
        Part::Text(text) => (role, text.clone()),
        Part::Other(kind) => (role, format!("({kind})")),
        Part::Thinking(text) => ("thinking", text.clone()),
        Part::ToolCall(call) => ("tool_call", format!("{} {}", call.name, call.input)),
        Part::ToolResult(result) => (
            if result.is_error {
                "tool_error"
            } else {
                "tool_result"
            },
            result.text.clone(),
        ),
    })
}
