//! The report of a whole run. Its fields are the members of the JSON report.

use std::collections::HashSet;
use std::hash::Hash;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::case::{CaseReport, Verdict};
use super::file::SCHEMA_VERSION;
use super::shard::Shard;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub schema_version: u32,
    /// How many cases there are.
    pub scenario_count: usize,
    /// How many cases fail the run.
    pub failed_count: usize,
    /// How many requests the agents sent, with token counts and side requests.
    pub request_count: usize,
    /// The cases, in the order of the scenarios and then of the agents.
    pub scenarios: Vec<CaseReport>,
    /// Which part of a larger run this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
}

impl Report {
    pub fn new(cases: Vec<CaseReport>) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            scenario_count: cases.len(),
            failed_count: cases.iter().filter(|case| case.fails_run()).count(),
            request_count: cases.iter().map(|case| case.request_count).sum(),
            scenarios: cases,
            shard: None,
        }
    }

    /// How many cases have this verdict.
    pub fn count(&self, verdict: Verdict) -> usize {
        let cases = self.scenarios.iter();
        cases.filter(|case| case.verdict() == verdict).count()
    }

    /// The names of the agents, in order of appearance.
    pub fn agents(&self) -> Vec<&str> {
        distinct(self.scenarios.iter().map(|case| case.agent.as_str()))
    }

    pub fn has_several_agents(&self) -> bool {
        self.agents().len() > 1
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

        let mut idle_agents = self.agents();
        idle_agents.retain(|agent| !self.ran_a_case_of(agent));
        ensure!(
            idle_agents.is_empty(),
            "nothing ran: every case was skipped for {}",
            crate::text::one_line(&idle_agents.join(", "))
        );
        Ok(())
    }

    fn ran_a_case_of(&self, agent: &str) -> bool {
        let mut cases = self.scenarios.iter();
        cases.any(|case| case.agent == agent && case.verdict() != Verdict::Skip)
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }
}

/// Returns each item once, in order of appearance.
pub fn distinct<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    let mut kept = Vec::new();
    for item in items {
        if seen.insert(item.clone()) {
            kept.push(item);
        }
    }
    kept
}
