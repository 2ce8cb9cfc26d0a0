//! The scenarios and providers that are loaded: built-in, and dropped into folders.

mod document;
mod loader;
mod pack;
mod provider;
mod watch;

use std::sync::Arc;

use anyhow::{Result, anyhow};
use wildmatch::WildMatch;

use crate::model::Head;
use crate::text::{excerpt, suggestion};
pub use document::ComponentError;
pub use loader::{Change, Loader, Sources};
pub use pack::{Origin, Scenario, ScenarioPack};
pub use provider::Provider;
pub use watch::Watcher;

/// One moment's view. A request keeps the one that it started with.
#[derive(Default)]
pub struct Catalog {
    /// Dropped-in ones come first, here and in `providers`, and so win.
    packs: Vec<Arc<ScenarioPack>>,
    pub providers: Vec<Arc<Provider>>,
    /// Dropped-in packs that have a built-in pack's name.
    pub replaced: Vec<Arc<ScenarioPack>>,
    /// Files that failed to load, which may be why a name is unknown.
    broken: Vec<String>,
}

pub enum Routed {
    To(Arc<Provider>),
    /// The provider has the path, under this method.
    WrongMethod(Arc<Provider>, String),
    Nowhere,
}

impl Catalog {
    /// Finds `name` or `pack/name`, compiling no more packs than it must.
    pub async fn find(&self, wanted: &str) -> Result<Scenario> {
        let (pack_name, name) = wanted
            .split_once('/')
            .map_or((None, wanted), |(pack, name)| (Some(pack), name));
        for pack in self
            .packs
            .iter()
            .filter(|pack| pack_name.is_none_or(|name| name == pack.name))
        {
            if let Some(found) = pack
                .scenarios()
                .await?
                .find(|scenario| scenario.name == name)
            {
                return Ok(self.effective(found));
            }
        }
        let all = self.scenarios().await?;
        let near = suggestion(name, all.iter().map(|scenario| scenario.name.as_str()));
        Err(anyhow!(
            "unknown scenario {:?}{near}{}",
            excerpt(wanted, 100),
            self.broken_note()
        ))
    }

    /// Gets ready the pack that [`Self::find`] tries first, so that a request need wait only for its provider.
    pub async fn prepare(self: Arc<Self>) {
        if let Some(first) = self.packs.first() {
            // A request that needs the pack is told what is wrong with it.
            let _ = first.scenarios().await;
        }
    }

    /// Every scenario that is not overridden, built-in packs first.
    pub async fn scenarios(&self) -> Result<Vec<Scenario>> {
        self.select(&[]).await
    }

    /// The scenarios that match a pattern, in the packs' own order. Each pattern must match.
    pub async fn select(&self, patterns: &[String]) -> Result<Vec<Scenario>> {
        let globs: Vec<_> = patterns
            .iter()
            .map(|pattern| WildMatch::new(pattern))
            .collect();
        let is_pack = |pattern: &String| self.packs.iter().any(|pack| pack.name == *pattern);
        let only_packs = !patterns.is_empty() && patterns.iter().all(is_pack);
        let mut packs: Vec<_> = self
            .packs
            .iter()
            .filter(|pack| !only_packs || patterns.contains(&pack.name))
            .collect();
        packs.sort_by_key(|pack| pack.origin != Origin::BuiltIn);

        let (mut chosen, mut names) = (Vec::<Scenario>::new(), Vec::new());
        let mut taken = std::collections::HashSet::new();
        for pack in packs {
            for scenario in pack.scenarios().await? {
                let spellings = [pack.name.clone(), scenario.name.clone(), scenario.id()];
                let matches =
                    |glob: &WildMatch| spellings.iter().any(|spelling| glob.matches(spelling));
                let scenario = self.effective(scenario);
                if (globs.is_empty() || globs.iter().any(matches)) && taken.insert(scenario.id()) {
                    chosen.push(scenario);
                }
                names.extend(spellings);
            }
        }
        match patterns
            .iter()
            .zip(&globs)
            .find(|(_, glob)| !names.iter().any(|name| glob.matches(name)))
        {
            Some((pattern, _)) => {
                let near = suggestion(pattern, names.iter().map(String::as_str));
                Err(anyhow!(
                    "no pack or scenario matches {pattern:?}{near}; `parity list` shows them all"
                ))
            }
            None => Ok(chosen),
        }
    }

    /// Dropped-in scenarios. They are described as they load, so this compiles nothing.
    pub fn dropped_in(&self) -> impl Iterator<Item = Scenario> {
        self.packs
            .iter()
            .filter(|pack| pack.origin != Origin::BuiltIn)
            .flat_map(ScenarioPack::described)
    }

    /// The scenario, or the dropped-in one that overrides it.
    fn effective(&self, scenario: Scenario) -> Scenario {
        match scenario.pack.origin {
            Origin::BuiltIn => self
                .dropped_in()
                .find(|other| other.name == scenario.name)
                .unwrap_or(scenario),
            _ => scenario,
        }
    }

    /// The first provider that claims the request.
    pub async fn route(&self, head: &Head) -> Result<Routed, ComponentError> {
        let mut routed = Routed::Nowhere;
        for provider in &self.providers {
            for route in provider.routes_for(head).await? {
                if route.method.eq_ignore_ascii_case(&head.method) {
                    return Ok(Routed::To(provider.clone()));
                }
                routed = Routed::WrongMethod(provider.clone(), route.method.clone());
            }
        }
        Ok(routed)
    }

    /// For the end of a message about something that was not found.
    pub fn broken_note(&self) -> String {
        if self.broken.is_empty() {
            String::new()
        } else {
            format!("; failed to load: {}", self.broken.join(", "))
        }
    }
}
