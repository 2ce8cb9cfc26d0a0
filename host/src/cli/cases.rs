//! The flags that say how cases run, for `parity run` and `parity diff`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use indicatif::{ProgressBar, ProgressStyle};
use tokio_util::sync::CancellationToken;

use super::conditions::VariantFlags;
use super::flags::{SealMode, SourceFlags, seconds};
use crate::agents::profile::{Profile, check_names};
use crate::components::catalog::{Catalog, Loader, Origin, Scenario};
use crate::digest::sha256;
use crate::mock::AllowedTools;
use crate::report::mask::Masker;
use crate::report::shard::{Shard, Slot};
use crate::report::{CaseReport, Report};
use crate::runner::{Agent, Case, Runner, Stress};
use crate::text::shell_line;

#[derive(clap::Args)]
pub struct CaseFlags {
    /// A built-in agent or a profile; give several for a matrix
    #[arg(long, value_name = "NAME|FILE", default_value = "reference")]
    pub agent: Vec<String>,
    /// The agent's program, in place of the profile's
    #[arg(long, value_name = "PATH")]
    agent_bin: Option<PathBuf>,
    /// How many cases run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How long the agent may take over a case
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// How many requests the agent may send in a case
    #[arg(long, value_name = "N", default_value = "100")]
    max_requests: NonZeroUsize,
    /// Keep each case's folder, and say where it is
    #[arg(long)]
    keep: bool,
    /// Whether the agent runs under bubblewrap
    #[arg(long, default_value = "auto")]
    seal: SealMode,
    /// Show this file or folder to the sealed agent, read-only (repeatable)
    #[arg(long, value_name = "PATH")]
    mount: Vec<PathBuf>,
    /// Without the seal, tools that dropped-in compiled scenarios may have the agent run
    #[arg(long, value_name = "NAMES|all")]
    allow_tools: Option<AllowedTools>,
    /// Rerun each passing case under every variant that is legal for its streams, and require the same outcome
    #[arg(long, conflicts_with = "variant")]
    stress: bool,
    #[command(flatten)]
    variants: VariantFlags,
    #[command(flatten)]
    pub sources: SourceFlags,
}

/// Flags that a rerun of one case repeats, each of which takes a value.
const REPEATED: [&str; 11] = [
    "--seed",
    "--agent-bin",
    "--timeout",
    "--max-requests",
    "--seal",
    "--mount",
    "--allow-tools",
    "--scenarios",
    "--providers",
    "--component-timeout",
    "--component-memory",
];

impl CaseFlags {
    /// Refuses a scenarios folder that adds nothing: the run would pass without the tests that were meant.
    pub async fn catalog(&self) -> Result<Arc<Catalog>> {
        let catalog = Loader::load(self.sources.sources()).await?;
        for folder in &self.sources.scenarios {
            let is_inside = |scenario: Scenario| match &scenario.pack.origin {
                Origin::Script(file) | Origin::Compiled(file) => file.parent() == Some(folder),
                Origin::BuiltIn => false,
            };
            ensure!(
                catalog.dropped_in().any(is_inside),
                "nothing to run in the scenarios folder {}: it has no .wasm or .toml scenario, and subfolders are not read",
                folder.display()
            );
        }
        Ok(catalog)
    }

    /// Runs each scenario against each agent, and shows the cases in order. `None` if interrupted.
    ///
    /// Failures are always masked, and the other cases only with `mask_all`.
    pub async fn run(
        &self,
        catalog: Arc<Catalog>,
        scenarios: Vec<Scenario>,
        mask_all: bool,
        show: impl Fn(&CaseReport) -> std::io::Result<()>,
    ) -> Result<Option<Report>> {
        for pack in &catalog.replaced {
            crate::text::warn(&format!(
                "{} replaces the whole built-in pack {}",
                pack.origin, pack.name
            ));
        }
        let runner = Arc::new(self.runner(catalog, &scenarios)?);
        let agents = self.agents(&runner)?;
        let profiles: Vec<_> = agents.iter().map(|agent| &*agent.profile).collect();
        for warning in check_names(&profiles, &scenarios, &runner.catalog).await? {
            crate::text::warn(&warning);
        }
        let pair = |scenario: Scenario| {
            agents.iter().map(move |agent| Case {
                scenario: scenario.clone(),
                agent: agent.clone(),
            })
        };
        let cases: Vec<_> = scenarios.into_iter().flat_map(pair).collect();

        let (interruption, interrupt) = (super::signals::interruption()?, runner.interrupt.clone());
        tokio::spawn(async move { (interruption.await, interrupt.cancel()) });
        let progress = ProgressBar::new(cases.len() as u64);
        progress.set_style(ProgressStyle::with_template(
            "{spinner} {pos}/{len} cases, {elapsed} {wide_bar}",
        )?);
        progress.enable_steady_tick(Duration::from_millis(120));

        let jobs = self
            .jobs
            .map_or_else(std::thread::available_parallelism, Ok)?;
        let mut results = std::pin::pin!(runner.run(cases, jobs.get()));
        let (mut reports, mut first_error) = (Vec::new(), None);
        let masker = Masker::default();
        // Every case that has started is awaited, even after an error, so that it clears up.
        while let Some(mut result) = results.next().await {
            if let Ok(Some(case)) = &mut result
                && (mask_all || case.fails_run())
                && let Err(error) = masker.case(case).await
            {
                result = Err(error);
            }
            match result {
                Ok(Some(mut case)) => {
                    let agent = agents
                        .iter()
                        .position(|agent| agent.profile.name == case.agent)
                        .unwrap_or(0);
                    case.shorten();
                    case.rerun = rerun(&case, &self.agent[agent]);
                    // If stdout is broken, the summary says so.
                    let _ = progress.suspend(|| show(&case));
                    reports.push(case);
                }
                Ok(None) => {}
                Err(error) => {
                    runner.interrupt.cancel();
                    first_error.get_or_insert(error);
                }
            }
            progress.inc(1);
        }
        progress.finish_and_clear();
        if first_error.is_none() && runner.interrupt.is_cancelled() {
            eprintln!("interrupted; no report was written");
            return Ok(None);
        }
        first_error.map_or(Ok(Some(Report::new(reports))), Err)
    }

    /// One part of a run of these scenarios.
    pub fn shard(&self, slot: Slot, scenarios: &[Scenario]) -> Result<Shard> {
        let profiles: Vec<_> = self
            .agent
            .iter()
            .map(|wanted| Profile::load(wanted))
            .collect::<Result<_>>()?;
        let texts: BTreeMap<_, _> = profiles
            .iter()
            .map(|profile| (&profile.name, &profile.sha256))
            .collect();
        let contents: BTreeMap<_, _> = scenarios
            .iter()
            .map(|scenario| (scenario.id(), &**scenario))
            .collect();
        let VariantFlags { variant, seed } = &self.variants;
        let variant = variant
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        let settings = format!(
            "{} stress={} variant={variant} seed={seed}",
            env!("CARGO_PKG_VERSION"),
            self.stress
        );
        Ok(Shard {
            slot,
            scenarios: scenarios.iter().map(Scenario::id).collect(),
            agents: profiles
                .iter()
                .map(|profile| profile.name.clone())
                .collect(),
            settings,
            scenarios_sha256: sha256(serde_json::to_vec(&contents)?),
            profiles_sha256: sha256(serde_json::to_vec(&texts)?),
        })
    }

    fn runner(&self, catalog: Arc<Catalog>, scenarios: &[Scenario]) -> Result<Runner> {
        let untrusted = scenarios
            .iter()
            .find(|scenario| scenario.pack.origin != Origin::BuiltIn)
            .map(Scenario::id);
        Ok(Runner {
            catalog,
            parity: std::env::current_exe()?,
            bubblewrap: self.seal.resolve(untrusted)?,
            allowed_tools: self.allow_tools.clone().unwrap_or_default(),
            timeout: self.timeout,
            max_requests: self.max_requests.get(),
            keep: self.keep,
            stress: self
                .variants
                .variant
                .clone()
                .map(Stress::Only)
                .or(self.stress.then_some(Stress::All)),
            seed: self.variants.seed,
            interrupt: CancellationToken::new(),
        })
    }

    fn agents(&self, runner: &Runner) -> Result<Vec<Arc<Agent>>> {
        ensure!(
            self.agent_bin.is_none() || self.agent.len() == 1,
            "--agent-bin needs a single --agent; for several, put them on the PATH or set `command` in their profiles"
        );
        let mut agents: Vec<Arc<Agent>> = Vec::new();
        for wanted in &self.agent {
            let profile = Profile::load(wanted)?;
            let name = &profile.name;
            ensure!(
                agents.iter().all(|agent| agent.profile.name != *name),
                "two agents are named {name}; rename a file"
            );
            agents.push(Agent::find(
                profile,
                self.agent_bin.as_deref(),
                &self.mount,
                &runner.parity,
            )?);
        }
        Ok(agents)
    }
}

/// This command line, narrowed to one case.
fn rerun(case: &CaseReport, agent: &str) -> String {
    let given: Vec<_> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let id = case.id();
    let mut words = vec![given[0].as_str(), "run", &id, "--agent", agent];
    words.extend(
        case.variant
            .iter()
            .flat_map(|variant| ["--variant", variant]),
    );
    for (index, word) in given.iter().enumerate() {
        let (flag, joined) = word
            .split_once('=')
            .map_or((word.as_str(), false), |(flag, _)| (flag, true));
        if REPEATED.contains(&flag) {
            words.extend(
                given[index..]
                    .iter()
                    .take(if joined { 1 } else { 2 })
                    .map(String::as_str),
            );
        }
    }
    shell_line(words)
}
