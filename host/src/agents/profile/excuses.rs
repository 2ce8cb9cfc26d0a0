//! The failures that a profile expects of its agent, and which failures of a case they excuse.
//!
//! The runner asks once a case has been judged. An entry excuses only the checks that it names.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::model::Failure;

/// One `[[expected_failure]]` of a profile.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ExpectedFailure {
    /// The scenario, as `pack/name`.
    pub(super) scenario: String,
    /// The checks that are known to fail. Any other failure still counts.
    checks: Vec<String>,
    reason: String,
}

impl ExpectedFailure {
    /// Refuses an entry that could never apply.
    pub(super) fn validate(&self) -> Result<()> {
        let scenario = &self.scenario;
        ensure!(
            scenario.contains('/'),
            "[[expected_failure]] has the scenario {scenario:?}; write pack/name"
        );
        ensure!(
            !self.checks.is_empty(),
            "[[expected_failure]] for {scenario} names no `checks`"
        );
        Ok(())
    }
}

/// All the `[[expected_failure]]` entries of a profile.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct ExpectedFailures {
    pub(super) entries: Vec<ExpectedFailure>,
}

impl ExpectedFailures {
    /// Why these failures are expected, if there are some and an entry names each of them.
    pub fn excuse(&self, scenario_id: &str, failures: &[Failure]) -> Option<String> {
        let mut reasons = Vec::new();
        for failure in failures {
            let mut entries = self.expected_of(scenario_id);
            let entry = entries.find(|entry| entry.checks.contains(&failure.check))?;
            if !reasons.contains(&entry.reason) {
                reasons.push(entry.reason.clone());
            }
        }
        (!reasons.is_empty()).then(|| reasons.join("; "))
    }

    /// A note for a case that passed although it was expected to fail. `tried` are the variants
    /// that it was rerun under.
    pub fn needless_excuse(&self, scenario_id: &str, tried: &[&str]) -> Option<String> {
        let was_made = |check: &String| variant_of(check).is_none_or(|name| tried.contains(&name));
        let mut entries = self.expected_of(scenario_id);
        let entry = entries.find(|entry| entry.checks.iter().any(was_made))?;
        Some(format!(
            "it was expected to fail ({}); remove the [[expected_failure]] if that is mended",
            entry.reason
        ))
    }

    fn expected_of(&self, scenario_id: &str) -> impl Iterator<Item = &ExpectedFailure> {
        let entries = self.entries.iter();
        entries.filter(move |entry| entry.scenario == scenario_id)
    }
}

/// The variant in the name of a rerun's check, such as `cr` in `under cr: the exit code`.
fn variant_of(check: &str) -> Option<&str> {
    let (variant, _) = check.strip_prefix("under ")?.split_once(": ")?;
    Some(variant)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(scenario: &str, checks: &[&str], reason: &str) -> ExpectedFailure {
        ExpectedFailure {
            scenario: scenario.into(),
            checks: checks.iter().map(|check| check.to_string()).collect(),
            reason: reason.into(),
        }
    }

    fn excuse(failed_checks: &[&str]) -> Option<String> {
        let entries = vec![
            entry("p/this", &["stdout", "stderr"], "mute"),
            entry("p/this", &["under cr: the exit code"], "no CR"),
            entry("p/other", &["the time limit"], "slow"),
        ];
        let failure = |check: &&str| Failure::new(*check, "", "");
        let failures: Vec<_> = failed_checks.iter().map(failure).collect();
        ExpectedFailures { entries }.excuse("p/this", &failures)
    }

    #[test]
    fn failures_are_excused_by_the_entries_that_name_them() {
        assert_eq!(excuse(&["stdout", "stderr"]).unwrap(), "mute");
        let both = excuse(&["stdout", "under cr: the exit code"]);
        assert_eq!(both.unwrap(), "mute; no CR");
    }

    #[test]
    fn one_failure_that_is_not_named_leaves_the_case_unexcused() {
        for other in ["the time limit", "the exit code", "under cr: stdout"] {
            assert_eq!(excuse(&["stdout", other]), None, "{other}");
        }
        assert_eq!(excuse(&[]), None);
    }
}
