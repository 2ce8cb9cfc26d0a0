//! The options of a run that the library makes public.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::finished::Run;
use super::options::Options;
use super::plan::Masking;
use super::rerun::RerunCommand;
use crate::api::blocking::block_on;
use crate::components::catalog::Sources;
use crate::mock::AllowedTools;
use crate::process::SealMode;
use crate::runner::Stress;

const DEFAULT_AGENT: &str = "reference";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REQUESTS: usize = 100;

/// The options of a [`Run`], named after the flags of `parity run`. It does not read `parity.toml`.
#[must_use = "nothing runs until `run` is called"]
pub struct RunBuilder {
    patterns: Vec<String>,
    options: Options,
}

impl Run {
    /// Starts with the defaults of `parity run`: the built-in scenarios, against the reference agent.
    pub fn builder() -> RunBuilder {
        let rerun = RerunCommand {
            program: "parity".into(),
            flags: Vec::new(),
        };
        let options = Options {
            sources: Sources::default(),
            agents: Vec::new(),
            agent_bin: None,
            mounts: Vec::new(),
            parity_bin: None,
            seal: SealMode::Auto,
            allowed_tools: AllowedTools::default(),
            jobs: None,
            timeout: DEFAULT_TIMEOUT,
            max_requests: MAX_REQUESTS,
            keep: false,
            repeat: 1,
            stress: None,
            seed: 0,
            rerun,
        };
        RunBuilder {
            patterns: Vec::new(),
            options,
        }
    }
}

impl RunBuilder {
    /// Runs the scenarios that match: give a scenario pack, a scenario, `pack/name` or a glob. It can be repeated.
    ///
    /// With no pattern, all that is in the [`scenarios`](Self::scenarios) folders runs, or else all that is built in
    /// but the pack `live`.
    pub fn pattern(mut self, pattern: impl Into<String>) -> Self {
        self.patterns.push(pattern.into());
        self
    }

    /// Loads the `.wasm` and `.toml` scenarios in a folder. It can be repeated.
    pub fn scenarios(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.repeat_path("--scenarios", &folder);
        self.options.sources.scenarios.push(folder);
        self
    }

    /// Loads the `.wasm` providers in a folder. It can be repeated.
    pub fn providers(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.repeat_path("--providers", &folder);
        self.options.sources.providers.push(folder);
        self
    }

    /// Adds an agent, by a built-in name or a profile's file. Every scenario runs against every agent.
    pub fn agent(mut self, name_or_file: impl AsRef<Path>) -> Self {
        let name_or_file = name_or_file.as_ref().to_string_lossy();
        self.options.agents.push(name_or_file.into_owned());
        self
    }

    /// Gives the agent's program, in place of the one that its profile names.
    pub fn agent_bin(mut self, program: impl Into<PathBuf>) -> Self {
        self.options.agent_bin = Some(program.into());
        self
    }

    /// Shows a file or a folder to the sealed agent, read-only. It can be repeated.
    pub fn mount(mut self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        self.repeat_path("--mount", &path);
        self.options.mounts.push(path);
        self
    }

    /// Says whether the agent runs inside the seal. By default it does wherever the machine can seal.
    pub fn seal(mut self, mode: SealMode) -> Self {
        self.options.seal = mode;
        self
    }

    /// Sets how long the agent may take over a case. The default is 60 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = timeout;
        self
    }

    /// Sets how many cases run at once. The default is one for each core.
    pub fn jobs(mut self, jobs: usize) -> Self {
        self.options.jobs = Some(jobs);
        self
    }

    /// Runs each case this often. One that passes only sometimes fails as flaky.
    pub fn repeat(mut self, runs: usize) -> Self {
        self.options.repeat = runs;
        self.options.rerun.flags.push(format!("--repeat={runs}"));
        self
    }

    /// Reruns each passing case under every variant that is legal for its streams, and requires the same outcome.
    pub fn stress(mut self) -> Self {
        self.options.stress = Some(Stress::All);
        self
    }

    /// Gives the `parity` binary, which supervises each agent. By default it is the one on the PATH.
    pub fn parity_bin(mut self, program: impl Into<PathBuf>) -> Self {
        self.options.parity_bin = Some(program.into());
        self
    }

    /// Runs every case, and blocks until all have ended. It may be called from an async test too.
    ///
    /// # Errors
    ///
    /// It fails where `parity run` exits with 2: if the set-up is bad, or if nothing ran for an agent. A case that
    /// fails is not an error, so check [`Run::passed`].
    pub fn run(mut self) -> Result<Run> {
        if self.options.agents.is_empty() {
            self.options.agents.push(DEFAULT_AGENT.into());
        }
        self.repeat_single_options();
        block_on(async move || self.run_cases().await)
    }

    async fn run_cases(&self) -> Result<Run> {
        let mut warnings = Vec::new();
        let warn = |warning: &str| warnings.push(warning.to_owned());
        let plan = self.options.plan_for(&self.patterns, None, warn).await?;

        let report = plan.run(Masking::All, |_| {}).await?;
        let report = report.context("the run was interrupted")?;
        report.check_something_ran()?;
        Ok(Run::new(report, warnings))
    }

    /// Adds to the rerun command the options that can be set only once, now that their last values are known.
    fn repeat_single_options(&mut self) {
        if let Some(program) = self.options.agent_bin.clone() {
            self.repeat_path("--agent-bin", &program);
        }
        if self.options.timeout != DEFAULT_TIMEOUT {
            let seconds = self.options.timeout.as_secs_f64();
            self.repeat_flag("--timeout", &seconds.to_string());
        }
        if self.options.seal != SealMode::Auto
            && let Some(mode) = self.options.seal.to_possible_value()
        {
            self.repeat_flag("--seal", mode.get_name());
        }
    }

    fn repeat_path(&mut self, flag: &str, path: &Path) {
        self.repeat_flag(flag, &path.to_string_lossy());
    }

    /// Adds a flag to the command that reruns a case.
    fn repeat_flag(&mut self, flag: &str, value: &str) {
        self.options.rerun.flags.push(flag.into());
        self.options.rerun.flags.push(value.into());
    }
}
