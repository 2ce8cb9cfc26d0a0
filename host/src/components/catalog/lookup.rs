//! Finding a scenario or a provider among those that are loaded.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use wildmatch::WildMatch;

use super::document::ComponentError;
use super::origin::Origin;
use super::pack::{Scenario, ScenarioPack};
use super::provider::Provider;
use crate::components::sandbox::{Component, Grants};
use crate::model::{Head, Route, Source};
use crate::text::{excerpt, suggestion};

/// What is loaded at one moment. A request keeps the catalog that it started with.
pub struct Catalog {
    /// Dropped-in scenario packs come first, and so win.
    pub(super) packs: Vec<Arc<ScenarioPack>>,
    /// Dropped-in providers come first, and so win.
    pub providers: Vec<Arc<Provider>>,
    /// The dropped-in scenario packs that have a built-in one's name.
    pub replaced: Vec<Arc<ScenarioPack>>,
    /// The files that failed to load, which may be why a name is unknown.
    pub(super) broken: Vec<String>,
    interpreter: Arc<Component>,
}

/// Who serves a request's path.
pub enum Routed {
    To(Arc<Provider>),
    /// The provider has the path, but under this other method.
    WrongMethod(Arc<Provider>, String),
    Nowhere,
}

impl Catalog {
    pub(super) fn new(interpreter: Arc<Component>) -> Self {
        Self {
            packs: Vec::new(),
            providers: Vec::new(),
            replaced: Vec::new(),
            broken: Vec::new(),
            interpreter,
        }
    }

    /// Finds `name` or `pack/name`, compiling no more scenario packs than it must.
    pub async fn find(&self, wanted: &str) -> Result<Scenario> {
        let (pack_name, name) = match wanted.split_once('/') {
            Some((pack_name, name)) => (Some(pack_name), name),
            None => (None, wanted),
        };
        for pack in &self.packs {
            if pack_name.is_some_and(|pack_name| pack_name != pack.name) {
                continue;
            }
            let mut scenarios = pack.scenarios().await?;
            if let Some(found) = scenarios.find(|scenario| scenario.name == name) {
                return Ok(self.effective(found));
            }
        }
        let all = self.scenarios().await?;
        let nearest = suggestion(name, all.iter().map(|scenario| scenario.name.as_str()));
        let wanted = excerpt(wanted, 100);
        bail!("unknown scenario {wanted:?}{nearest}{}", self.broken_note())
    }

    /// Has the script interpreter read one turn, given as JSON, as a scenario of its own.
    pub async fn inline_scenario(&self, turn: String) -> Result<Scenario> {
        let source = Source {
            path: String::new(),
            text: turn,
            inline: true,
        };
        self.interpret("inline", source).await
    }

    /// Has the script interpreter read a text that no file holds, into a scenario pack of this name.
    pub async fn interpret(&self, pack_name: &str, source: Source) -> Result<Scenario> {
        let interpreter = self.interpreter.granted(pack_name, Grants::default());
        let pack = ScenarioPack::new(pack_name, Origin::BuiltIn, interpreter, source);
        let mut scenarios = pack.scenarios().await.map_err(|error| error.fault)?;
        scenarios.next().context("it has no scenario")
    }

    /// Compiles the scenario pack that [`Self::find`] tries first, so that a request need not wait for it.
    pub async fn prepare(self: Arc<Self>) {
        if let Some(first) = self.packs.first() {
            // A request that needs the scenario pack is told what is wrong with it.
            let _ = first.scenarios().await;
        }
    }

    /// Every scenario that is not overridden, those of built-in scenario packs first.
    pub async fn scenarios(&self) -> Result<Vec<Scenario>> {
        self.select(&[]).await
    }

    /// The scenarios that match a pattern, in the scenario packs' own order. Each pattern must match.
    pub async fn select(&self, patterns: &[String]) -> Result<Vec<Scenario>> {
        let globs: Vec<WildMatch> = patterns
            .iter()
            .map(|pattern| WildMatch::new(pattern))
            .collect();
        let mut chosen = Vec::new();
        let mut chosen_ids = HashSet::new();
        let mut all_names = Vec::new();
        for pack in self.packs_to_search(patterns) {
            for scenario in pack.scenarios().await? {
                let mut names = vec![pack.name.clone(), scenario.name.clone(), scenario.id()];
                if let Some(added) = pack.origin.added_pack() {
                    names.extend([added.clone(), format!("{added}/{}", scenario.name)]);
                }
                let is_wanted =
                    globs.is_empty() || globs.iter().any(|glob| matches_any(glob, &names));
                let scenario = self.effective(scenario);
                if is_wanted && chosen_ids.insert(scenario.id()) {
                    chosen.push(scenario);
                }
                all_names.extend(names);
            }
        }

        for (pattern, glob) in patterns.iter().zip(&globs) {
            if !matches_any(glob, &all_names) {
                let nearest = suggestion(pattern, all_names.iter().map(String::as_str));
                bail!(
                    "no pack or scenario matches {pattern:?}{nearest}; `parity list` shows them all"
                );
            }
        }
        Ok(chosen)
    }

    /// Built-in ones first. If each pattern names a scenario pack, the others need not be compiled.
    fn packs_to_search(&self, patterns: &[String]) -> Vec<&Arc<ScenarioPack>> {
        let names_a_pack = |pattern: &String| self.packs.iter().any(|pack| pack.name == *pattern);
        let mut packs: Vec<_> = self.packs.iter().collect();
        if !patterns.is_empty() && patterns.iter().all(names_a_pack) {
            // An added pack may have the name of one of its files, and selects the others too.
            packs
                .retain(|pack| patterns.contains(&pack.name) || pack.origin.added_pack().is_some());
        }
        packs.sort_by_key(|pack| pack.origin != Origin::BuiltIn);
        packs
    }

    /// The dropped-in scenarios. They are described as they load, so this compiles nothing.
    pub fn dropped_in(&self) -> impl Iterator<Item = Scenario> {
        self.packs
            .iter()
            .filter(|pack| pack.origin != Origin::BuiltIn)
            .flat_map(ScenarioPack::described)
    }

    /// The scenario, or the dropped-in one that overrides it.
    fn effective(&self, scenario: Scenario) -> Scenario {
        if scenario.pack.origin != Origin::BuiltIn {
            return scenario;
        }
        let overriding = self.dropped_in().find(|other| other.name == scenario.name);
        overriding.unwrap_or(scenario)
    }

    /// The first provider that claims the request, or else the first that does as a last resort.
    pub async fn route(&self, head: &Head) -> Result<Routed, ComponentError> {
        let routed = self.route_by_ordinary_routes(head).await?;
        if let Routed::To(_) = routed {
            return Ok(routed);
        }
        match self.first_to_claim(head, |route| route.last_resort).await? {
            found @ Routed::To(_) => Ok(found),
            _ => Ok(routed),
        }
    }

    /// The first provider that claims the request as one for its own API, and not for another vendor's.
    pub async fn route_by_ordinary_routes(&self, head: &Head) -> Result<Routed, ComponentError> {
        self.first_to_claim(head, |route| !route.last_resort).await
    }

    async fn first_to_claim(
        &self,
        head: &Head,
        counts: fn(&Route) -> bool,
    ) -> Result<Routed, ComponentError> {
        let mut routed = Routed::Nowhere;
        for provider in &self.providers {
            for route in provider.routes_for(head).await? {
                if !counts(route) {
                    continue;
                }
                if route.method.eq_ignore_ascii_case(&head.method) {
                    return Ok(Routed::To(provider.clone()));
                }
                routed = Routed::WrongMethod(provider.clone(), route.method.clone());
            }
        }
        Ok(routed)
    }

    /// Names the files that failed to load, for the end of a message about something that was not found.
    pub fn broken_note(&self) -> String {
        if self.broken.is_empty() {
            String::new()
        } else {
            format!("; failed to load: {}", self.broken.join(", "))
        }
    }
}

fn matches_any(glob: &WildMatch, names: &[String]) -> bool {
    names.iter().any(|name| glob.matches(name))
}
