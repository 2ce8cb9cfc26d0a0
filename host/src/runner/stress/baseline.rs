//! Reruns a case under variants, and compares each rerun with the case's plain run.

use anyhow::Result;

use super::shrink::Failing;
use crate::delivery::Variants;
use crate::model::Failure;
use crate::report::Status;
use crate::runner::plan::{Case, Runner};
use crate::runner::trial::{Rerun, Trial};

/// A case whose plain run has passed, or has failed only as the agent's profile expects.
pub struct Baseline<'a> {
    pub case: &'a Case,
    pub runner: &'a Runner,
    pub plain: Trial,
}

impl Baseline<'_> {
    /// A trial under these variants. Its failures are those that the plain run did not have, or
    /// else the ways in which it differs from the plain run.
    pub async fn rerun(&self, variants: &Variants) -> Result<Trial> {
        let rerun = Rerun {
            variants: variants.clone(),
            max_turns: self.plain.turn_requests(),
        };
        let mut trial = self.case.trial(self.runner, Some(rerun)).await?;

        let report = &mut trial.report;
        let expected = &self.plain.report.failures;
        report.failures.retain(|found| !has_check(expected, found));
        if report.failures.is_empty() {
            report.failures = trial.likeness.differences(&self.plain.likeness);
        }
        report.status = if report.failures.is_empty() {
            Status::Pass
        } else {
            Status::Fail
        };
        Ok(trial)
    }

    /// The trial under these variants if it fails. After an interruption, none is run.
    pub async fn if_failing(&self, variants: Variants) -> Result<Option<Failing<Trial>>> {
        if self.runner.interrupt.is_cancelled() {
            return Ok(None);
        }
        let trial = self.rerun(&variants).await?;
        if trial.report.failures.is_empty() {
            return Ok(None);
        }
        Ok(Some(Failing {
            variants,
            splits: trial.splits.clone(),
            trial,
        }))
    }

    /// The ways in which a rerun differs from the plain run, besides those that it has failed for.
    /// An agent that was killed differs in every way, and that says nothing.
    pub fn further_differences(&self, trial: &Trial) -> Vec<Failure> {
        if trial.was_killed {
            return Vec::new();
        }
        let mut differences = trial.likeness.differences(&self.plain.likeness);
        differences.retain(|found| !has_check(&trial.report.failures, found));
        differences
    }
}

/// Whether one of the failures is of the same check as `failure`.
fn has_check(failures: &[Failure], failure: &Failure) -> bool {
    failures.iter().any(|other| other.check == failure.check)
}
