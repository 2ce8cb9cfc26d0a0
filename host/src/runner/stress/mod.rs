//! Reruns a passing case under variants of its streams, and requires the same outcome.
//!
//! `likeness` says what "the same" means, and `shrink` narrows a variant that fails.

mod likeness;
mod shrink;

use std::collections::BTreeSet;
use std::mem::take;

use anyhow::Result;

use super::case::{Rerun, Trial};
use super::{Case, Runner};
use crate::model::{Failure, Variant};
use crate::report::{CaseReport, Status, Tried};
use crate::server::delivery::{Place, Split, Variants};
pub use likeness::Likeness;

#[derive(Clone)]
pub enum Stress {
    /// Every variant that is legal for the case.
    All,
    Only(Variants),
}

/// A case whose plain run has passed.
struct Subject<'a> {
    case: &'a Case,
    runner: &'a Runner,
    plain: &'a Trial,
}

/// A run under variants that did not end as the plain one did.
struct Finding {
    variants: Variants,
    /// Stands for `variants` in failures; it may name a kind of place where they have an offset.
    name: String,
    trial: Trial,
}

impl Stress {
    pub async fn judge(&self, case: &Case, runner: &Runner, plain: Trial) -> Result<CaseReport> {
        let subject = Subject {
            case,
            runner,
            plain: &plain,
        };
        let (mut tried, mut findings) = (Vec::new(), Vec::new());
        let mut queue = match self {
            Self::All => Queue::new(&plain.legal),
            Self::Only(variants) => Queue {
                singles: vec![variants.clone()],
                ..Queue::default()
            },
        };
        while let Some(variants) = queue.next().filter(|_| !runner.interrupt.is_cancelled()) {
            let trial = subject.run(&variants).await?;
            let (survived, varied) = (trial.report.failures.is_empty(), trial.varied());
            if !survived && findings.is_empty() {
                // Only an agent that is steady without variants can be said to fail because of one.
                let again = subject.run(&Variants::default()).await?;
                if !again.report.failures.is_empty() {
                    let failures = labelled(&again, "in a second plain run").collect();
                    return Ok(CaseReport {
                        failures,
                        ..again.report
                    });
                }
            }
            tried.extend((varied || !survived).then(|| Tried {
                variant: variants.to_string(),
                survived,
            }));
            if survived {
                queue.survived(variants);
                continue;
            }
            queue.everything = false;
            let finding = Finding {
                name: variants.to_string(),
                variants,
                trial,
            };
            findings.push(if matches!(self, Self::All) {
                subject.shrink(finding).await?
            } else {
                finding
            });
        }
        Ok(CaseReport {
            stress: tried.clone(),
            ..verdict(plain.report, findings, tried.is_empty())
        })
    }
}

impl Subject<'_> {
    /// Its failures include how it differs from the plain run.
    async fn run(&self, variants: &Variants) -> Result<Trial> {
        let rerun = Rerun {
            variants: variants.clone(),
            max_turns: self.plain.turns(),
        };
        let mut trial = self.case.trial(self.runner, Some(rerun)).await?;
        if trial.report.failures.is_empty() {
            trial.report.failures = trial.likeness.differences(&self.plain.likeness);
        }
        trial.report.status = if trial.report.failures.is_empty() {
            Status::Pass
        } else {
            Status::Fail
        };
        Ok(trial)
    }
}

/// The plain run's report, or else the first finding's with the failures of all.
fn verdict(plain: CaseReport, findings: Vec<Finding>, untried: bool) -> CaseReport {
    let failures = findings
        .iter()
        .flat_map(|it| labelled(&it.trial, &format!("under {}", it.name)))
        .collect();
    match findings.into_iter().next() {
        Some(first) => CaseReport {
            failures,
            variant: Some(first.variants.to_string()),
            ..first.trial.report
        },
        None if untried => {
            let reason =
                "the variant is not legal for this case's streams, or does not change them";
            CaseReport {
                status: Status::Skip,
                reason: Some(reason.into()),
                ..plain
            }
        }
        None => plain,
    }
}

fn labelled<'a>(trial: &'a Trial, label: &str) -> impl Iterator<Item = Failure> + use<'a> {
    let label = label.to_owned();
    trial.report.failures.iter().map(move |it| Failure {
        check: format!("{label}: {}", it.check),
        ..it.clone()
    })
}

/// The variants still to try: each alone, and then mixtures of those that did no harm alone.
#[derive(Default)]
struct Queue {
    /// The next is last.
    singles: Vec<Variants>,
    line_ends: bool,
    /// Pointless once anything has failed: it would find the same bug under another name.
    everything: bool,
    harmless: Variants,
}

impl Queue {
    fn new(legal: &BTreeSet<Variant>) -> Self {
        let split = Variants::default().with_split(Split::Anywhere);
        let singles = legal
            .iter()
            .rev()
            .map(|kind| Variants::of([*kind]))
            .chain([split])
            .collect();
        Self {
            singles,
            line_ends: true,
            everything: true,
            harmless: Variants::default(),
        }
    }

    fn next(&mut self) -> Option<Variants> {
        self.singles
            .pop()
            .or_else(|| self.line_ends())
            .or_else(|| self.everything())
    }

    fn survived(&mut self, variants: Variants) {
        self.harmless.kinds.extend(variants.kinds);
        self.harmless.split = self.harmless.split.take().or(variants.split);
    }

    /// A client that takes a split CRLF for two line ends shows it only in an event of several lines.
    fn line_ends(&mut self) -> Option<Variants> {
        let Variants { kinds, split } = &self.harmless;
        let due = take(&mut self.line_ends) && split.is_some() && kinds.contains(&Variant::Crlf);
        let kinds = [Variant::Crlf, Variant::Multiline]
            .into_iter()
            .filter(|kind| kinds.contains(kind));
        due.then(|| Variants::of(kinds).with_split(Split::In(Place::Crlf)))
    }

    fn everything(&mut self) -> Option<Variants> {
        let mut all = self.harmless.clone();
        all.kinds.remove(&Variant::Cr);
        (take(&mut self.everything) && all.len() > 1).then_some(all)
    }
}
