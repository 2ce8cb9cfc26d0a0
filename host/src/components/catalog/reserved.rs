//! The built-ins' names, which no added pack may take.

use std::sync::Arc;

use anyhow::Result;

use super::pack::ScenarioPack;
use super::provider::Provider;

/// A part of an added pack has a built-in's name.
#[derive(Debug, thiserror::Error)]
#[error(
    "{user} has the name {name:?}, which is built in; an added pack cannot replace a built-in, so its author must rename it"
)]
pub struct Reserved {
    /// What has the name, as a message shows it.
    user: String,
    name: String,
}

impl Reserved {
    /// Fails if `name` is one of the `built_in` names, in any letter case.
    pub fn check<'a>(
        user: &impl ToString,
        name: &str,
        built_in: impl IntoIterator<Item = &'a str>,
    ) -> Result<(), Self> {
        let mut built_in = built_in.into_iter();
        if !built_in.any(|other| other.eq_ignore_ascii_case(name)) {
            return Ok(());
        }
        Err(Self {
            user: user.to_string(),
            name: name.into(),
        })
    }
}

/// Scenario packs and scenarios are chosen by the same patterns, so neither may have a name of the other kind.
pub(super) async fn check_pack(
    pack: &Arc<ScenarioPack>,
    built_in: &[Arc<ScenarioPack>],
) -> Result<()> {
    let Some(added_pack) = pack.origin.added_pack() else {
        return Ok(());
    };
    let mut reserved = Vec::new();
    for other in built_in {
        reserved.extend(names_in(other).await?);
    }
    for name in names_in(pack).await?.iter().chain([added_pack]) {
        Reserved::check(&pack.origin, name, reserved.iter().map(String::as_str))?;
    }
    Ok(())
}

pub(super) fn check_provider(provider: &Provider, built_in: &[Arc<Provider>]) -> Result<()> {
    if provider.origin.added_pack().is_some() {
        let reserved = built_in.iter().map(|other| other.name.as_str());
        Reserved::check(&provider.origin, &provider.name, reserved)?;
    }
    Ok(())
}

/// The scenario pack's own name, and those of its scenarios.
async fn names_in(pack: &Arc<ScenarioPack>) -> Result<Vec<String>> {
    let mut names = vec![pack.name.clone()];
    let scenarios = pack.scenarios().await?;
    names.extend(scenarios.map(|scenario| scenario.name.clone()));
    Ok(names)
}
