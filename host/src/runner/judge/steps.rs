//! Judges the steps of a live run: each is answered, each question was foreseen, and an interrupt is obeyed.

use super::ending;
use super::evidence::Evidence;
use crate::model::{Approval, Approvals, Failure, StepOutcome, UserStep};
use crate::runner::live::Seen;
use crate::runner::plan::{Case, Runner};

/// The stop reason of a turn that the user has interrupted.
const CANCELLED: &str = "cancelled";

pub fn failures(case: &Case, runner: &Runner, evidence: &Evidence, seen: &Seen) -> Vec<Failure> {
    let mut failures = Vec::new();
    let taken = case.scenario.steps.iter().zip(&seen.steps);
    for (index, (step, outcome)) in taken.take(seen.answered).enumerate() {
        let found = [
            error(outcome).filter(|_| !case.scenario.setup.any_exit),
            questions(step, outcome),
            interrupt(step, outcome),
        ];
        failures.extend(
            found
                .into_iter()
                .flatten()
                .map(|found| in_step(index, found)),
        );
    }

    let end = &evidence.finished.end;
    let unfinished = match &seen.breakdown {
        _ if end.is_err() => ending::failure(case, runner, end, false),
        Some(cause) => Some(Failure::new("the agent", "an answer to the prompt", cause)),
        None => None,
    };
    if let Some(mut failure) = unfinished {
        failure.actual += &format!("; the last messages:\n{}", seen.last_messages);
        let step = seen.answered.min(case.scenario.steps.len() - 1);
        failures.push(in_step(step, failure));
    }
    failures
}

fn in_step(index: usize, failure: Failure) -> Failure {
    Failure {
        check: format!("step {}: {}", index + 1, failure.check),
        ..failure
    }
}

fn error(outcome: &StepOutcome) -> Option<Failure> {
    let error = outcome.error.as_ref()?;
    Some(Failure::new("the answer", "no error", error))
}

fn questions(step: &UserStep, outcome: &StepOutcome) -> Option<Failure> {
    let asked = outcome.questions.len();
    let expected = match &step.approve {
        None if asked > 0 => "none, since the step has no `approve`".into(),
        Some(Approvals::Every(Approval::Deny)) if asked == 0 => "at least one, to deny".into(),
        Some(Approvals::Each(answers)) if asked != answers.len() => answers.len().to_string(),
        _ => return None,
    };
    let titles = outcome.questions.iter().map(|question| &question.title);
    let actual = format!("{asked}: {:?}", Vec::from_iter(titles));
    Some(Failure::new("the questions", expected, actual))
}

fn interrupt(step: &UserStep, outcome: &StepOutcome) -> Option<Failure> {
    step.interrupt.as_ref()?;
    if !outcome.interrupted {
        return Some(ending::too_early_to_interrupt());
    }
    let reason = outcome.error.as_ref().unwrap_or(&outcome.stop_reason);
    (reason != CANCELLED).then(|| Failure::new("the stop reason", CANCELLED, reason))
}
