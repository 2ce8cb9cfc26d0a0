//! What to run, and under which settings. The rest of the runner acts on these values.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::agent::Agent;
use crate::components::catalog::{Catalog, Scenario};
use crate::delivery::Variants;
use crate::mock::{AllowedTools, TOKEN};
use crate::model::Failure;
use crate::process::Bubblewrap;

/// What all the cases of a run share.
pub struct Runner {
    pub catalog: Arc<Catalog>,
    /// The `parity` binary, which supervises each agent.
    pub parity: PathBuf,
    /// What seals each agent. It is absent if the run is not sealed.
    pub bubblewrap: Option<Bubblewrap>,
    /// The tools that a dropped-in component may have an agent run, if the run is not sealed.
    pub allowed_tools: AllowedTools,
    /// How long the agent may take over one trial.
    pub timeout: Duration,
    /// How many requests the agent may send in one trial.
    pub max_requests: usize,
    /// Whether each case's folder is kept.
    pub keep: bool,
    /// How often each case runs, at least once.
    pub repeat: usize,
    pub stress: Option<Stress>,
    /// Decides where variants split a stream.
    pub seed: u64,
    /// Ends the cases that are running, and starts no more.
    pub interrupt: CancellationToken,
}

/// One scenario against one agent.
#[derive(Clone)]
pub struct Case {
    pub scenario: Scenario,
    pub agent: Arc<Agent>,
}

impl Case {
    /// The token comes first, so that no scenario's words can be read as a flag or a slash command.
    pub(super) fn prompt(&self, words: &str) -> String {
        let prompt = format!("{TOKEN}{} {words}", self.scenario.name);
        prompt.trim_end().to_owned()
    }

    /// Why the agent's profile expects these failures, if it expects every one of them.
    pub(super) fn excuse(&self, failures: &[Failure]) -> Option<String> {
        let expected = &self.agent.profile.expected_failures;
        expected.excuse(&self.scenario.id(), failures)
    }
}

/// The variants under which each case is rerun.
#[derive(Clone)]
pub enum Stress {
    /// Every variant that is legal for the case.
    All,
    /// Just this one mixture.
    Only(Variants),
}
