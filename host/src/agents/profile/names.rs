//! Checks the names by which profiles and scenarios refer to each other.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Profile;
use crate::components::catalog::{Catalog, Origin, Scenario};
use crate::model::Portable;
use crate::text::{excerpt, suggestion};

/// Besides the portable tools.
const CAPABILITIES: [&str; 9] = [
    "read-only",
    "workspace-write",
    "danger-full-access",
    "stdin",
    "restrict",
    "resume",
    "usage",
    "claw-contract",
    "speech",
];

/// Refuses a name that is wrong, and returns a warning for each that may be right in another run.
pub async fn check_names(
    profiles: &[&Profile],
    scenarios: &[Scenario],
    catalog: &Catalog,
) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let lacked = profiles
        .iter()
        .flat_map(|profile| profile.lacks.keys().map(String::as_str));
    let known: Vec<_> = lacked
        .chain(CAPABILITIES)
        .chain(Portable::ALL.map(Portable::name))
        .collect();
    let mut seen = BTreeSet::new();
    for scenario in scenarios {
        for need in scenario
            .needs
            .iter()
            .filter(|need| !known.contains(&need.as_str()) && seen.insert(*need))
        {
            warnings.push(format!(
                "{} needs {:?}, which is neither built in nor in an agent's [lacks], and so skips nothing{}",
                scenario.id(),
                excerpt(need, 100),
                suggestion(need, known.iter().copied())
            ));
        }
    }
    for profile in profiles {
        for id in profile
            .expected_failures
            .iter()
            .map(|known| &known.scenario)
        {
            let Err(error) = catalog.find(id).await else {
                continue;
            };
            let error = error.context(format!(
                "agent profile {}: [[expected_failure]]",
                profile.name
            ));
            let pack = id.split('/').next().unwrap_or_default();
            if catalog
                .scenarios()
                .await?
                .iter()
                .any(|it| it.pack.origin == Origin::BuiltIn && it.pack.name == pack)
            {
                return Err(error);
            }
            warnings.push(format!("{error:#}"));
        }
    }
    Ok(warnings)
}
