//! Judges the steps of a live run: each is answered, each question was foreseen, and an interrupt is obeyed.

use super::evidence::Evidence;
use super::{ending, interrupts};
use crate::model::{Approval, Approvals, Failure, StepOutcome, UserStep};
use crate::runner::live::Seen;
use crate::runner::plan::{Case, Runner};

/// The stop reason of a turn that the user has interrupted.
const CANCELLED: &str = "cancelled";
/// The protocol's other stop reasons.
const OWN_REASONS: [&str; 4] = ["end_turn", "max_tokens", "max_turn_requests", "refusal"];

pub fn failures(case: &Case, runner: &Runner, evidence: &Evidence, seen: &Seen) -> Vec<Failure> {
    let mut failures = Vec::new();
    let taken = case.scenario.steps.iter().zip(&seen.steps);
    for (index, (step, outcome)) in taken.take(seen.answered).enumerate() {
        let found = [
            error(outcome).filter(|_| !case.scenario.setup.any_exit),
            questions(step, outcome),
            stop_reason(outcome).filter(|_| !case.scenario.setup.any_exit),
            interrupt(step, outcome),
            seen.interrupts
                .get(&index)
                .and_then(|&moment| interrupts::ignored(&evidence.entries, Some(index), moment)),
        ];
        failures.extend(
            found
                .into_iter()
                .flatten()
                .map(|found| in_step(index, found)),
        );
    }

    if let Some(title) = &seen.late_question {
        let expected = "none once the prompt is answered";
        failures.push(Failure::new(
            "the questions",
            expected,
            format!("{title:?}"),
        ));
    }

    let end = &evidence.finished.end;
    let unfinished = match &seen.breakdown {
        _ if end.is_err() => ending::failure(case, runner, end, false),
        Some(cause) => Some(Failure::new("the agent", "an answer to the prompt", cause)),
        None => seen.crash.map(crash),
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

/// An agent may take a denial as a wish to stop.
fn stop_reason(outcome: &StepOutcome) -> Option<Failure> {
    if outcome.error.is_some() || outcome.interrupted {
        return None;
    }
    let reason = outcome.stop_reason.as_str();
    let mut answers = outcome.questions.iter().map(|question| question.approval);
    let was_denied = answers.any(|answer| answer == Approval::Deny);
    if OWN_REASONS.contains(&reason) || (reason == CANCELLED && was_denied) {
        return None;
    }
    let expected = format!("one of {}", OWN_REASONS.join(", "));
    Some(Failure::new(
        "the stop reason",
        expected,
        format!("{reason:?}"),
    ))
}

fn crash(signal: i32) -> Failure {
    let actual = format!("it crashed, by signal {signal}");
    Failure::new("the agent", "an orderly end once the user has left", actual)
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
        return Some(interrupts::too_late());
    }
    let reason = outcome.error.as_ref().unwrap_or(&outcome.stop_reason);
    (reason != CANCELLED).then(|| Failure::new("the stop reason", CANCELLED, reason))
}
