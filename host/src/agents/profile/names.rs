//! Checks the names by which profiles and scenarios refer to each other.
//!
//! A run does this before its first case, since a misspelt name would skip or excuse nothing and
//! nobody would be told.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Profile;
use crate::components::catalog::{Catalog, Origin, Scenario};
use crate::model::Portable;
use crate::text::{excerpt, suggestion};

/// The capabilities that parity knows, besides the portable tools.
const CAPABILITIES: [&str; 13] = [
    "ask",
    "live",
    "summary",
    "read-only",
    "workspace-write",
    "danger-full-access",
    "stdin",
    "restrict",
    "resume",
    "usage",
    "claw-contract",
    "speech",
    "embeddings",
];

/// How much of a scenario's word a warning quotes.
const MAX_QUOTED_CHARS: usize = 100;

/// Refuses a name that is wrong, and returns a warning for each that may be right in another run.
pub async fn check_names(
    profiles: &[&Profile],
    scenarios: &[Scenario],
    catalog: &Catalog,
) -> Result<Vec<String>> {
    let mut warnings = unknown_capabilities(profiles, scenarios);
    for profile in profiles {
        warnings.extend(unknown_scenarios(profile, catalog).await?);
    }
    Ok(warnings)
}

/// One warning for each word in a scenario's `needs` that neither parity nor a profile knows.
fn unknown_capabilities(profiles: &[&Profile], scenarios: &[Scenario]) -> Vec<String> {
    let lacked = profiles.iter().flat_map(|profile| profile.lacks.keys());
    let mut known: Vec<_> = lacked.map(String::as_str).collect();
    known.extend(CAPABILITIES);
    for tool in Portable::every() {
        known.push(tool.name());
    }

    let mut warnings = Vec::new();
    let mut warned_of = BTreeSet::new();
    for scenario in scenarios {
        for need in &scenario.needs {
            if known.contains(&need.as_str()) || warned_of.contains(need) {
                continue;
            }
            warned_of.insert(need);
            warnings.push(format!(
                "{} needs {:?}, which is neither built in nor in an agent's [lacks], and so skips nothing{}",
                scenario.id(),
                excerpt(need, MAX_QUOTED_CHARS),
                suggestion(need, known.iter().copied())
            ));
        }
    }
    warnings
}

/// A warning for each expected failure whose scenario is not loaded. It is an error instead if the
/// scenario pack is built in, because then no other run can have the scenario either.
async fn unknown_scenarios(profile: &Profile, catalog: &Catalog) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for expected in &profile.expected_failures.entries {
        let Err(error) = catalog.find(&expected.scenario).await else {
            continue;
        };
        let place = format!("agent profile {}: [[expected_failure]]", profile.name);
        let error = error.context(place);

        let pack_name = expected.scenario.split('/').next().unwrap_or_default();
        if is_built_in(pack_name, catalog).await? {
            return Err(error);
        }
        warnings.push(format!("{error:#}"));
    }
    Ok(warnings)
}

async fn is_built_in(pack_name: &str, catalog: &Catalog) -> Result<bool> {
    let scenarios = catalog.scenarios().await?;
    let mut packs = scenarios.iter().map(|scenario| &scenario.pack);
    Ok(packs.any(|pack| pack.origin == Origin::BuiltIn && pack.name == pack_name))
}
