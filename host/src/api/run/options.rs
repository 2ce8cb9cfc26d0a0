//! The options of a run, and the set-up that turns them into a [`Plan`].
//!
//! Set-up loads the scenarios, tries the seal and finds the agents, so that all that can be wrong with them is found
//! before any case starts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tokio_util::sync::CancellationToken;

use super::plan::{ChosenAgent, Plan};
use super::rerun::RerunCommand;
use crate::agents::profile::{Profile, check_names};
use crate::components::catalog::{Catalog, Loader, Origin, Scenario, Sources};
use crate::digest::sha256;
use crate::mock::AllowedTools;
use crate::process::{Bubblewrap, SealMode, find_parity};
use crate::report::mask::Masker;
use crate::report::shard::{Shard, Slot};
use crate::runner::{Agent, Runner, Stress};

/// How cases are run. Most fields are a flag of `parity run`.
pub struct Options {
    pub sources: Sources,
    /// Each is the name of a built-in agent, or a profile's file.
    pub agents: Vec<String>,
    pub agent_bin: Option<PathBuf>,
    pub mounts: Vec<PathBuf>,
    /// The `parity` binary, which supervises each agent. By default it is the one on the PATH.
    pub parity_bin: Option<PathBuf>,
    pub seal: SealMode,
    pub allowed_tools: AllowedTools,
    /// How many cases run at once. By default there is one for each core.
    pub jobs: Option<usize>,
    pub timeout: Duration,
    pub max_requests: usize,
    pub keep: bool,
    pub repeat: usize,
    pub stress: Option<Stress>,
    pub seed: u64,
    pub rerun: RerunCommand,
}

impl Options {
    /// Plans a run of the scenarios that match the patterns, or of one shard of them.
    pub async fn plan_for(
        &self,
        patterns: &[String],
        slot: Option<Slot>,
        warn: impl FnMut(&str),
    ) -> Result<Plan> {
        refuse_files(patterns)?;
        let catalog = self.load_catalog().await?;
        let has_others = catalog.dropped_in().next().is_some();
        let mut scenarios = if patterns.is_empty() && has_others {
            catalog.dropped_in().collect()
        } else {
            catalog.select(patterns).await?
        };
        if patterns.is_empty() && !has_others {
            // Steps may need an adapter that the user has not installed, so they run only when asked for.
            scenarios.retain(|scenario| scenario.steps.is_empty());
        }

        self.plan_shard(catalog, scenarios, slot, warn).await
    }

    /// Plans a run of these scenarios, or of one shard of them.
    pub async fn plan_shard(
        &self,
        catalog: Arc<Catalog>,
        mut scenarios: Vec<Scenario>,
        slot: Option<Slot>,
        warn: impl FnMut(&str),
    ) -> Result<Plan> {
        let shard = slot.map(|slot| self.shard(slot, &scenarios)).transpose()?;
        if let Some(shard) = &shard {
            let share = shard.share();
            scenarios.retain(|scenario| share.contains(&scenario.id()));
        }

        let mut plan = self.plan(catalog, scenarios, warn).await?;
        plan.shard = shard;
        Ok(plan)
    }

    /// Loads the scenarios and providers.
    ///
    /// A scenarios folder that adds nothing is refused, since the run would pass without the tests that were meant.
    pub async fn load_catalog(&self) -> Result<Arc<Catalog>> {
        let catalog = Loader::load(self.sources.clone()).await?;
        for folder in &self.sources.scenarios {
            let mut dropped_in = catalog.dropped_in();
            ensure!(
                dropped_in.any(|scenario| comes_from(&scenario, folder)),
                "nothing to run in the scenarios folder {}: it has no .wasm or .toml scenario, and subfolders are not read",
                folder.display()
            );
        }
        Ok(catalog)
    }

    /// Plans a run of each of these scenarios against each agent. `warn` hears of what is odd but allowed.
    pub async fn plan(
        &self,
        catalog: Arc<Catalog>,
        scenarios: Vec<Scenario>,
        mut warn: impl FnMut(&str),
    ) -> Result<Plan> {
        for pack in &catalog.replaced {
            warn(&format!(
                "{} replaces the whole built-in pack {}",
                pack.origin, pack.name
            ));
        }

        let runner = self.runner(catalog, &scenarios, &mut warn)?;
        let agents = self.find_agents(&runner.parity)?;
        for chosen in &agents {
            chosen.agent.require_adapter(&scenarios)?;
        }
        let profiles: Vec<_> = agents.iter().map(|chosen| &*chosen.agent.profile).collect();
        for warning in check_names(&profiles, &scenarios, &runner.catalog).await? {
            warn(&warning);
        }

        let jobs = match self.jobs {
            Some(0) => bail!("no case can run with 0 jobs; give a number above 0"),
            Some(jobs) => jobs,
            None => std::thread::available_parallelism()?.get(),
        };
        Ok(Plan {
            runner: Arc::new(runner),
            scenarios,
            agents,
            jobs,
            rerun: self.rerun.clone(),
            shard: None,
            masker: Masker::default(),
        })
    }

    fn runner(
        &self,
        catalog: Arc<Catalog>,
        scenarios: &[Scenario],
        mut warn: impl FnMut(&str),
    ) -> Result<Runner> {
        ensure!(
            self.repeat > 0,
            "no case runs with 0 repeats; give a number above 0"
        );
        let parity = find_parity(self.parity_bin.as_deref())?;

        let is_dropped_in = |scenario: &&Scenario| scenario.pack.origin != Origin::BuiltIn;
        let untrusted = scenarios.iter().find(is_dropped_in).map(Scenario::id);
        let seal = self.seal.choose(untrusted)?;
        if let Some(warning) = &seal.warning {
            warn(warning);
        }

        Ok(Runner {
            catalog,
            parity,
            bubblewrap: seal.bubblewrap.map(Bubblewrap::tightened),
            allowed_tools: self.allowed_tools.clone(),
            timeout: self.timeout,
            max_requests: self.max_requests,
            keep: self.keep,
            repeat: self.repeat,
            stress: self.stress.clone(),
            seed: self.seed,
            interrupt: CancellationToken::new(),
        })
    }

    /// The agent of a run that has only one.
    pub fn only_agent(&self) -> Result<Arc<Agent>> {
        ensure!(self.agents.len() == 1, "give a single --agent");
        let parity = find_parity(self.parity_bin.as_deref())?;
        Ok(self.find_agents(&parity)?.remove(0).agent)
    }

    fn find_agents(&self, parity: &Path) -> Result<Vec<ChosenAgent>> {
        ensure!(
            self.agent_bin.is_none() || self.agents.len() == 1,
            "--agent-bin needs a single --agent; for several, put them on the PATH or set `command` in their profiles"
        );

        let mut found: Vec<ChosenAgent> = Vec::new();
        for name_or_file in &self.agents {
            let profile = Profile::load(name_or_file)?;
            let name = &profile.name;
            ensure!(
                found.iter().all(|earlier| earlier.name() != name),
                "two agents are named {name}; rename a file"
            );
            let agent = Agent::find(profile, self.agent_bin.as_deref(), &self.mounts, parity)?;
            found.push(ChosenAgent {
                agent,
                name_or_file: name_or_file.clone(),
            });
        }
        Ok(found)
    }

    /// Describes one part of a run of these scenarios, fully enough for `merge` to refuse a part of another run.
    fn shard(&self, slot: Slot, scenarios: &[Scenario]) -> Result<Shard> {
        let mut agents = Vec::new();
        let mut profile_hashes = BTreeMap::new();
        for name_or_file in &self.agents {
            let profile = Profile::load(name_or_file)?;
            agents.push(profile.name.clone());
            profile_hashes.insert(profile.name.clone(), profile.sha256.clone());
        }

        let mut descriptions = BTreeMap::new();
        for scenario in scenarios {
            descriptions.insert(scenario.id(), &**scenario);
        }
        Ok(Shard {
            slot,
            scenarios: scenarios.iter().map(Scenario::id).collect(),
            agents,
            settings: self.shard_settings(),
            scenarios_sha256: sha256(serde_json::to_vec(&descriptions)?),
            profiles_sha256: sha256(serde_json::to_vec(&profile_hashes)?),
        })
    }

    /// The version of parity, and the options that change what a pass means.
    fn shard_settings(&self) -> String {
        let version = env!("CARGO_PKG_VERSION");
        let stress = matches!(self.stress, Some(Stress::All));
        let variant = match &self.stress {
            Some(Stress::Only(variants)) => variants.to_string(),
            _ => String::new(),
        };
        let seed = self.seed;
        let settings = format!("{version} stress={stress} variant={variant} seed={seed}");
        match self.repeat {
            1 => settings,
            repeat => format!("{settings} repeat={repeat}"),
        }
    }
}

/// Catches the common mistake of naming a scenario by its file.
fn refuse_files(patterns: &[String]) -> Result<()> {
    for pattern in patterns {
        ensure!(
            !pattern.ends_with(".toml") && !pattern.ends_with(".wasm"),
            "{pattern} is a file, not a pattern; pass its folder with --scenarios, and name the scenario"
        );
    }
    Ok(())
}

fn comes_from(scenario: &Scenario, folder: &Path) -> bool {
    match &scenario.pack.origin {
        Origin::Script(file) | Origin::Compiled(file) => file.parent() == Some(folder),
        Origin::BuiltIn | Origin::Added(_) => false,
    }
}
