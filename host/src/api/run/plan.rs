//! A run that is ready to start. It hands its cases to the runner, and makes what comes back fit to be shown.

use std::sync::Arc;

use anyhow::Result;
use futures_util::StreamExt;
use tokio_util::sync::CancellationToken;

use super::rerun::RerunCommand;
use crate::components::catalog::Scenario;
use crate::report::mask::Masker;
use crate::report::shard::Shard;
use crate::report::{CaseReport, Report};
use crate::runner::{Agent, Case, Runner};

pub struct Plan {
    pub(super) runner: Arc<Runner>,
    pub(super) scenarios: Vec<Scenario>,
    pub(super) agents: Vec<ChosenAgent>,
    /// The most cases that run at once.
    pub(super) jobs: usize,
    pub(super) rerun: RerunCommand,
    pub(super) shard: Option<Shard>,
    pub(super) masker: Masker,
}

/// An agent of the run, and what the user called it.
pub(super) struct ChosenAgent {
    pub agent: Arc<Agent>,
    pub name_or_file: String,
}

/// Which cases have their text masked. A run that masks nothing need not compile the redactor.
#[derive(Clone, Copy, PartialEq)]
pub enum Masking {
    All,
    /// Only the cases that fail the run are masked, so the text of the others must not be shown or saved.
    Failures,
}

impl ChosenAgent {
    pub fn name(&self) -> &str {
        &self.agent.profile.name
    }
}

impl Plan {
    pub fn case_count(&self) -> usize {
        self.scenarios.len() * self.agents.len()
    }

    /// Cancelling this ends the cases that are running, and starts no more.
    pub fn interrupt(&self) -> CancellationToken {
        self.runner.interrupt.clone()
    }

    pub fn jobs(&self) -> usize {
        self.jobs
    }

    /// Runs the cases, and hands each to `on_case` in order. Returns `None` if the run was interrupted.
    pub async fn run(
        &self,
        masking: Masking,
        on_case: impl FnMut(&CaseReport),
    ) -> Result<Option<Report>> {
        self.run_others(&self.scenarios, masking, on_case).await
    }

    /// The same for other scenarios than the plan's own, with its agents and its settings.
    pub async fn run_others(
        &self,
        scenarios: &[Scenario],
        masking: Masking,
        mut on_case: impl FnMut(&CaseReport),
    ) -> Result<Option<Report>> {
        let to_run = self.cases(scenarios);
        let jobs = self.jobs.min(to_run.len());
        let mut results = std::pin::pin!(self.runner.run(to_run, jobs));
        let mut cases = Vec::new();
        let mut first_error = None;

        // Every case that has started is awaited, even after an error, so that it clears up.
        while let Some(result) = results.next().await {
            let polished = match result {
                Ok(Some(case)) => self.polish(case, masking).await,
                Ok(None) => continue,
                Err(error) => Err(error),
            };
            match polished {
                Ok(case) => {
                    on_case(&case);
                    cases.push(case);
                }
                Err(error) => {
                    self.runner.interrupt.cancel();
                    first_error = first_error.or(Some(error));
                }
            }
        }

        if let Some(error) = first_error {
            return Err(error);
        }
        if self.runner.interrupt.is_cancelled() {
            return Ok(None);
        }
        let mut report = Report::new(cases);
        report.shard = self.shard.clone();
        Ok(Some(report))
    }

    /// Pairs each scenario with each agent.
    fn cases(&self, scenarios: &[Scenario]) -> Vec<Case> {
        let mut cases = Vec::new();
        for scenario in scenarios {
            for chosen in &self.agents {
                cases.push(Case {
                    scenario: scenario.clone(),
                    agent: chosen.agent.clone(),
                });
            }
        }
        cases
    }

    /// Masks and shortens the report of a case, and adds the command that reruns it.
    async fn polish(&self, mut case: CaseReport, masking: Masking) -> Result<CaseReport> {
        if masking == Masking::All || case.fails_run() {
            self.masker.case(&mut case).await?;
        }
        case.shorten();

        let mut agents = self.agents.iter();
        if let Some(chosen) = agents.find(|chosen| chosen.name() == case.agent) {
            case.rerun = self.rerun.for_case(&case, &chosen.name_or_file);
        }
        Ok(case)
    }
}
