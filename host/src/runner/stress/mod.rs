//! Reruns a case under variants of its streams, and requires the outcome of the plain run.
//!
//! `queue` says which variants to try, `baseline` runs one and compares it with the plain run, and
//! `shrink` narrows one that fails.

mod baseline;
mod queue;
mod shrink;

use anyhow::Result;

use super::plan::{Case, Runner, Stress};
use super::trial::Trial;
use crate::delivery::Variants;
use crate::model::Failure;
use crate::report::{CaseReport, Status, Tried};
use baseline::Baseline;
pub use queue::Queue;
use shrink::{Failing, Shrunk};

/// A variant under which the case did not end as it does without.
struct Finding {
    /// The least of the variant that shows it, for the command that reruns the case.
    variants: Variants,
    /// The report of that rerun, in which each failure names the variant.
    report: CaseReport,
    /// Whether the agent's profile expects all of those failures.
    is_expected: bool,
}

/// The case's report after the reruns. `plain` has passed, or has failed only as expected.
pub async fn judge(
    stress: &Stress,
    case: &Case,
    runner: &Runner,
    plain: Trial,
) -> Result<CaseReport> {
    let mut queue = match stress {
        Stress::All => Queue::of_all(&plain.legal),
        Stress::Only(variants) => Queue::of_one(variants.clone()),
    };
    let baseline = Baseline {
        case,
        runner,
        plain,
    };
    let mut tried = Vec::new();
    let mut findings = Vec::new();

    while let Some(variants) = queue.next()
        && !runner.interrupt.is_cancelled()
    {
        let trial = baseline.rerun(&variants).await?;
        let survived = trial.report.failures.is_empty();
        if trial.was_varied() || !survived {
            let variant = variants.to_string();
            tried.push(Tried { variant, survived });
        }
        if survived {
            queue.survived(variants);
            continue;
        }

        // Only an agent that is steady without variants can be said to fail because of one.
        if findings.is_empty()
            && let Some(report) = unsteadiness(&baseline).await?
        {
            return Ok(report);
        }
        let finding = examine(stress, &baseline, variants.clone(), trial).await?;
        queue.failed(&variants, finding.is_expected);
        findings.push(finding);
    }
    Ok(conclude(baseline.plain.report, findings, tried))
}

/// The report of a second plain run, if that does not end as the first did.
async fn unsteadiness(baseline: &Baseline<'_>) -> Result<Option<CaseReport>> {
    let mut report = baseline.rerun(&Variants::default()).await?.report;
    if report.failures.is_empty() {
        return Ok(None);
    }
    report.failures = labelled(&report.failures, "in a second plain run");
    Ok(Some(report))
}

/// Turns a rerun that failed into a finding. Under `--stress`, it shrinks the variant first.
async fn examine(
    stress: &Stress,
    baseline: &Baseline<'_>,
    variants: Variants,
    trial: Trial,
) -> Result<Finding> {
    let failing = Failing {
        variants,
        splits: trial.splits.clone(),
        trial,
    };
    let shrunk = match stress {
        Stress::All => shrink::shrink(failing, |smaller| baseline.if_failing(smaller)).await?,
        Stress::Only(_) => Shrunk::unchanged(failing),
    };
    let label = format!("under {}", shrunk.name);
    let trial = shrunk.trial;

    let mut failures = labelled(&trial.report.failures, &label);
    if baseline.case.excuse(&failures).is_some() {
        // Beside a failure, its differences from the plain run are mostly noise and are left out.
        // An expected failure, though, must not hide them.
        failures.extend(labelled(&baseline.further_differences(&trial), &label));
    }
    Ok(Finding {
        variants: shrunk.variants,
        is_expected: baseline.case.excuse(&failures).is_some(),
        report: CaseReport {
            failures,
            ..trial.report
        },
    })
}

/// The plain run's report if nothing was found. Otherwise it is the report of the first finding
/// that fails the run, or of the very first, with the failures of all.
fn conclude(plain: CaseReport, findings: Vec<Finding>, tried: Vec<Tried>) -> CaseReport {
    let mut failures = plain.failures.clone();
    for finding in &findings {
        failures.extend_from_slice(&finding.report.failures);
    }

    let shown = findings
        .into_iter()
        .min_by_key(|finding| finding.is_expected);
    let mut report = match shown {
        Some(finding) => CaseReport {
            failures,
            variant: Some(finding.variants.to_string()),
            ..finding.report
        },
        None => plain,
    };
    if tried.is_empty() && report.status == Status::Pass {
        let reason = "the variant is not legal for this case's streams, or does not change them";
        report.status = Status::Skip;
        report.reason = Some(reason.into());
    }
    report.stress = tried;
    report
}

/// The failures, with `label` before the name of each check.
fn labelled(failures: &[Failure], label: &str) -> Vec<Failure> {
    let with_label = |failure: &Failure| Failure {
        check: format!("{label}: {}", failure.check),
        ..failure.clone()
    };
    failures.iter().map(with_label).collect()
}
