//! Looks into the cases that have failed: runs each again, shrinks it, and writes a script for each new cause.

use anyhow::Result;

use super::cause::{Cause, Symptom};
use super::sketch::Sketch;
use super::{Exploration, News, save, smaller, write};
use crate::model::Received;
use crate::report::{CaseReport, Status};
use crate::runner::Shrinker;

/// How often an agent is run to shrink one failure.
const MAX_RERUNS: usize = 100;

/// A sketch that fails, and how.
struct Failing {
    sketch: Sketch,
    report: CaseReport,
}

/// The end of shrinking.
struct Shrunk {
    least: Failing,
    /// Every sketch that failed on the way.
    trail: Vec<Sketch>,
}

impl Exploration {
    /// Settles the cases that have this symptom. Only the first for each cause still fails.
    pub(super) async fn examine(
        &self,
        symptom: Symptom,
        mut cases: Vec<&mut CaseReport>,
        tell: &impl Fn(News),
    ) -> Result<()> {
        // The simplest is the quickest to shrink.
        cases.sort_by_key(|case| self.sketches[&case.name].features().len());
        let mut causes = Vec::new();
        for case in cases {
            self.settle(case, &symptom, &mut causes, tell).await?;
            if self.plan.interrupt().is_cancelled() {
                return Ok(());
            }
        }
        for cause in causes.iter().filter(|cause| cause.repeats > 0) {
            tell(News::Repeated {
                name: &cause.name,
                count: cause.repeats,
            });
        }
        Ok(())
    }

    async fn settle(
        &self,
        case: &mut CaseReport,
        symptom: &Symptom,
        causes: &mut Vec<Cause>,
        tell: &impl Fn(News),
    ) -> Result<()> {
        let name = case.name.clone();
        let check = case.failures[0].check.clone();
        let sketch = &self.sketches[&name];
        if let Some(cause) = causes.iter_mut().find(|cause| cause.explains(sketch)) {
            skip_as_repeat(case, cause);
            return Ok(());
        }

        let Some(failing) = self.if_failing(&name, sketch.clone(), symptom).await? else {
            skip(
                case,
                format!("undecided: it failed the check `{check}`, but not when it was run again"),
            );
            tell(News::Settled(case));
            return Ok(());
        };
        tell(News::Shrinking {
            name: &name,
            check: &check,
        });
        let Shrunk { least, trail } = self.shrink(failing, symptom, causes).await?;
        if self.plan.interrupt().is_cancelled() {
            return Ok(());
        }

        let mut known = causes.iter_mut();
        if let Some(cause) = known.find(|cause| cause.explains(&least.sketch)) {
            cause.learn(&trail);
            skip_as_repeat(case, cause);
        } else {
            causes.push_mut(Cause::new(&name)).learn(&trail);
            *case = self.write_finding(least)?;
            tell(News::Settled(case));
        }
        Ok(())
    }

    /// Runs the sketch, and returns it if it fails with the symptom.
    async fn if_failing(
        &self,
        name: &str,
        sketch: Sketch,
        symptom: &Symptom,
    ) -> Result<Option<Failing>> {
        let report = self.try_sketch(name, &sketch).await?;
        let report = report.filter(|report| Symptom::of(report).as_ref() == Some(symptom));
        Ok(report.map(|report| Failing { sketch, report }))
    }

    /// Makes the sketch smaller until no change still fails, or until a known cause explains it.
    async fn shrink(&self, failing: Failing, symptom: &Symptom, known: &[Cause]) -> Result<Shrunk> {
        let name = failing.report.name.clone();
        let mut trail = vec![failing.sketch.clone()];
        let mut tried = trail.clone();
        let rerun = |sketch| self.if_failing(&name, sketch, symptom);
        let mut shrinker = Shrinker::new(failing, MAX_RERUNS, rerun);

        // After a success it goes on where it was, since the changes that have just passed most likely still do.
        let mut position = 0;
        while !known
            .iter()
            .any(|cause| cause.explains(&shrinker.least.sketch))
        {
            let candidates = smaller::sketches(&shrinker.least.sketch, &self.abilities);
            let is_new = |index: &usize| !tried.contains(&candidates[*index]);
            let mut order = (position..candidates.len()).chain(0..position.min(candidates.len()));
            let Some(index) = order.find(is_new) else {
                break;
            };

            position = index;
            let candidate = &candidates[index];
            tried.push(candidate.clone());
            if shrinker.adopt_if_failing(candidate.clone()).await? {
                trail.push(candidate.clone());
                position = position.saturating_sub(1);
            }
        }
        Ok(Shrunk {
            least: shrinker.least,
            trail,
        })
    }

    fn write_finding(&self, failing: Failing) -> Result<CaseReport> {
        let Failing { sketch, mut report } = failing;
        report.rerun = self.rerun.for_pattern(&report.name, &self.agent, None);
        report.description = Vec::from_iter(sketch.features()).join("; ");

        let script = write::comment(&report, &sketch) + &write::script(&sketch, &self.abilities);
        save(&self.settings.out, &report.name, &script)?;
        Ok(report)
    }
}

/// Some APIs have no way to send some replies, such as arguments that are not JSON. That says nothing about the agent.
pub fn skip_if_unwritable(case: &mut CaseReport) {
    // Only a request that the script has been asked to answer counts as an attempt.
    let is_unwritable = |request: &Received| request.kind == Received::MISS && request.attempt > 0;
    if case.requests.iter().any(is_unwritable) {
        skip(
            case,
            "the agent's API has no way to send one of the replies".into(),
        );
    }
}

fn skip_as_repeat(case: &mut CaseReport, cause: &mut Cause) {
    cause.repeats += 1;
    skip(
        case,
        format!("it fails for the same cause as {}", cause.name),
    );
}

fn skip(case: &mut CaseReport, reason: String) {
    case.status = Status::Skip;
    case.reason = Some(reason);
    case.failures.clear();
}
