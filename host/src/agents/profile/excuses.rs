//! The failures that a profile expects of its agent, and which failures of a case they excuse.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::Profile;
use crate::model::Failure;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ExpectedFailure {
    /// `pack/name`.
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

impl Profile {
    /// Why these failures are expected, if all of them are.
    pub fn excuse(&self, scenario_id: &str, failures: &[Failure]) -> Option<&str> {
        let covers = |known: &&ExpectedFailure| {
            known.scenario == scenario_id
                && failures
                    .iter()
                    .all(|failure| known.checks.contains(&failure.check))
        };
        self.expected_failures
            .iter()
            .find(covers)
            .filter(|_| !failures.is_empty())
            .map(|known| known.reason.as_str())
    }

    /// A note for a case that passed, after reruns under the variants `tried`, although it was expected to fail.
    pub fn needless_excuse(&self, scenario_id: &str, tried: &[&str]) -> Option<String> {
        let was_made = |check: &String| {
            let variant = check
                .strip_prefix("under ")
                .and_then(|rest| rest.split_once(": "));
            variant.is_none_or(|(variant, _)| tried.contains(&variant))
        };
        let applies = |known: &&ExpectedFailure| {
            known.scenario == scenario_id && known.checks.iter().any(was_made)
        };
        let reason = &self.expected_failures.iter().find(applies)?.reason;
        Some(format!(
            "it was expected to fail ({reason}); remove the [[expected_failure]] if that is mended"
        ))
    }
}
