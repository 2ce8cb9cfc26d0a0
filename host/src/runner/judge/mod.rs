//! Says what was wrong with a trial.
//!
//! The host judges what holds for every scenario, so that no scenario pack can pass an agent that
//! hung, crashed or lied to the model: see `ending`, `steps`, `interrupts`, `requests`, `tool_calls` and
//! `faults`. The scenario then judges the `outcome` by its own checks.

mod ending;
mod evidence;
mod faults;
mod interrupts;
mod outcome;
mod requests;
mod sent;
mod steps;
mod tool_calls;
mod transcript;

use super::agent::Cut;
use super::folder::Folder;
use super::home;
use super::plan::{Case, Runner};
use crate::components::catalog::Scenario;
use crate::model::{Failure, Outcome, Received};
pub use evidence::{Driven, Evidence, Stop};
pub use outcome::outcome;

/// Every failure of a trial. The outcome gains the files in the agent's home that the scenario asks for.
pub async fn failures(
    case: &Case,
    runner: &Runner,
    folder: &Folder,
    evidence: &Evidence,
    outcome: &mut Outcome,
) -> Vec<Failure> {
    let entries = &evidence.entries;
    let setup = &case.scenario.setup;
    let mut failures = of_ending(case, runner, evidence);
    failures.extend(requests::failures(evidence, setup.no_request));
    if evidence.was_cut_off() {
        // What a killed agent left behind would only add noise to the reason why it was killed.
        return failures;
    }

    let home = folder.root().join("home");
    match home::read(&home, &setup.home_files) {
        Ok(files) => outcome.home = files,
        Err(error) => {
            let error = format!("{error:#}");
            failures.push(Failure::new(
                "the files in the home",
                "they can be read",
                error,
            ));
        }
    }
    failures.extend(by_scenario(&case.scenario, outcome, folder).await);
    // A scenario may have a stricter check of the same name, and one failure of it is enough.
    if failures
        .iter()
        .all(|found| found.check != tool_calls::CHECK)
    {
        let profile = &case.agent.profile;
        failures.extend(tool_calls::altered(entries, profile, &outcome.workspace));
    }
    failures.extend(faults::idle(entries));
    failures
}

fn of_ending(case: &Case, runner: &Runner, evidence: &Evidence) -> Vec<Failure> {
    let interrupted_at = match &evidence.driven {
        Driven::Live(seen) => return steps::failures(case, runner, evidence, seen),
        Driven::OnePrompt { interrupted_at } => *interrupted_at,
    };
    let end = &evidence.finished.end;
    let mut failures = Vec::from_iter(ending::failure(case, runner, end, interrupted_at.is_some()));
    if let Some(moment) = interrupted_at {
        failures.extend(interrupts::ignored(&evidence.entries, None, moment));
    } else if case.scenario.setup.interrupt.is_some() && end.is_ok() {
        failures.push(interrupts::too_late());
    }
    failures
}

/// Why there is no verdict, if the agent's only failure is that it ran out of time in retries
/// which the scenario allows to be slow.
pub fn undecided(
    case: &Case,
    runner: &Runner,
    evidence: &Evidence,
    failures: &[Failure],
) -> Option<String> {
    let timed_out = matches!(evidence.finished.end, Err(Cut::Stopped(Stop::TimedOut)));
    if !case.scenario.setup.slow_retries || !timed_out || failures.len() != 1 {
        return None;
    }

    // After one fault nothing shows that it retries at all, and after a whole reply it has no
    // reason to. Either way it hangs.
    let requests = evidence.entries.iter().map(|entry| &entry.received);
    let turns: Vec<_> = requests
        .filter(|request| request.kind == Received::TURN)
        .collect();
    let faults = turns.iter().filter(|turn| turn.fault.is_some()).count();
    let is_retrying = faults > 1 && turns.last().is_some_and(|turn| turn.fault.is_some());
    is_retrying.then(|| {
        format!(
            "undecided: it was still retrying after {faults} faults in {:?}; raise --timeout",
            runner.timeout
        )
    })
}

/// The failures that the scenario's own checks find. A check that cannot finish has not passed.
async fn by_scenario(scenario: &Scenario, outcome: &Outcome, folder: &Folder) -> Vec<Failure> {
    let workspace = folder.root().join("workspace");
    match scenario.check(outcome, &workspace).await {
        Ok(failures) => failures.into_iter().map(without_errno).collect(),
        Err(error) => {
            let error = format!("{error:#}");
            vec![Failure::new("the scenario's checks", "a verdict", error)]
        }
    }
}

/// A component's error numbers are WASI's, and mean something else on the user's system.
fn without_errno(mut failure: Failure) -> Failure {
    if let Some(unclosed) = failure.actual.strip_suffix(')')
        && let Some((words, number)) = unclosed.rsplit_once(" (os error ")
        && number.parse::<u8>().is_ok()
    {
        failure.actual.truncate(words.len());
    }
    failure
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_closing_error_number_is_removed() {
        let shown = |actual: &str| without_errno(Failure::new("", "", actual)).actual;
        assert_eq!(shown("No such file (os error 44)"), "No such file");
        for kept in ["a (os error x)", "a (os error 44) b", "a (b)"] {
            assert_eq!(shown(kept), kept);
        }
    }
}
