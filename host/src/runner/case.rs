//! Decides one case: skips it or tries it, stresses and repeats it if asked, and applies the profile's
//! expected failures.

use std::time::Instant;

use anyhow::Result;

use super::plan::{Case, Runner};
use super::trial::Trial;
use super::{repeat, stress};
use crate::report::{CaseReport, Status};

impl Case {
    /// `None` if the run was interrupted. An error is one of set-up, and no fault of the agent.
    pub(super) async fn run(&self, runner: &Runner) -> Result<Option<CaseReport>> {
        let profile = &self.agent.profile;
        if let Some(reason) = profile.cannot_run(&self.scenario) {
            let mut report = CaseReport::new(&self.scenario, &profile.name);
            report.status = Status::Skip;
            report.reason = Some(reason);
            return Ok(Some(report));
        }

        let mut reports = Vec::new();
        for _ in 0..runner.repeat {
            let Some(report) = self.run_once(runner).await? else {
                return Ok(None);
            };
            reports.push(report);
        }
        Ok(Some(repeat::sum_up(reports)))
    }

    async fn run_once(&self, runner: &Runner) -> Result<Option<CaseReport>> {
        let started = Instant::now();
        let plain = self.trial(runner, None).await?;
        let mut report = match &runner.stress {
            Some(stress) if self.can_be_stressed(&plain) => {
                stress::judge(stress, self, runner, plain).await?
            }
            _ => plain.report,
        };
        if runner.interrupt.is_cancelled() {
            return Ok(None);
        }

        report.reason = self.reason(&report);
        report.duration_ms = started.elapsed().as_millis() as u64;
        Ok(Some(report))
    }

    /// An expected failure does not spare a case the reruns, or it would hide what they find.
    /// An agent that had to be killed, though, has left nothing to compare a rerun with.
    fn can_be_stressed(&self, plain: &Trial) -> bool {
        match plain.report.status {
            Status::Pass => true,
            Status::Fail => !plain.was_killed && self.excuse(&plain.report.failures).is_some(),
            Status::Skip => false,
        }
    }

    /// The note beside the verdict. A failed case that has one does not fail the run, so there it
    /// can come only from the profile.
    fn reason(&self, report: &CaseReport) -> Option<String> {
        match report.status {
            Status::Skip => report.reason.clone(),
            Status::Fail => self.excuse(&report.failures),
            Status::Pass => {
                let tried = report.stress.iter().map(|tried| tried.variant.as_str());
                let tried: Vec<_> = tried.collect();
                let expected = &self.agent.profile.expected_failures;
                expected.needless_excuse(&self.scenario.id(), &tried)
            }
        }
    }
}
