//! What `parity run`, `diff` and `explore` share: the flags that say how cases run, the progress bar, and Ctrl-C.
//!
//! The running itself is in `api::run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::conditions::VariantFlags;
use super::flags::{SourceFlags, seconds};
use super::signals;
use crate::api::run::options::Options;
use crate::api::run::plan::{Masking, Plan};
use crate::api::run::rerun::RerunCommand;
use crate::components::catalog::Sources;
use crate::mock::AllowedTools;
use crate::process::SealMode;
use crate::report::{CaseReport, Report};
use crate::runner::Stress;

const PROGRESS_TEMPLATE: &str = "{spinner} {pos}/{len} cases, {elapsed} {wide_bar}";
const PROGRESS_TICK: Duration = Duration::from_millis(120);

/// Which agent runs, and within which bounds.
#[derive(clap::Args)]
pub struct AgentFlags {
    /// A built-in agent or a profile; give several for a matrix
    #[arg(long, value_name = "NAME|FILE", default_value = "reference")]
    agent: Vec<String>,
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
    /// Whether the agent runs under bubblewrap
    #[arg(long, default_value = "auto")]
    seal: SealMode,
    /// Show this file or folder to the sealed agent, read-only (repeatable)
    #[arg(long, value_name = "PATH")]
    mount: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct CaseFlags {
    #[command(flatten)]
    agent: AgentFlags,
    /// Keep each case's folder, and say where it is
    #[arg(long)]
    keep: bool,
    /// Without the seal, tools that compiled or added scenarios may have the agent run
    #[arg(long, value_name = "NAMES|all")]
    allow_tools: Option<AllowedTools>,
    /// Run each case this often, and fail one that passes only sometimes as flaky
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..=1000))]
    repeat: u16,
    /// Rerun each passing case under every variant that is legal for its streams, and require the same outcome
    #[arg(long, conflicts_with = "variant")]
    stress: bool,
    #[command(flatten)]
    variants: VariantFlags,
    #[command(flatten)]
    sources: SourceFlags,
}

/// The flags that a rerun of one case repeats, whichever command ran it. Each takes a value.
const REPEATED: [&str; 8] = [
    "--agent-bin",
    "--timeout",
    "--max-requests",
    "--seal",
    "--mount",
    "--providers",
    "--component-timeout",
    "--component-memory",
];
/// Those of [`CaseFlags`] that it repeats too.
const CASE_FLAGS: [&str; 4] = ["--repeat", "--seed", "--allow-tools", "--scenarios"];

impl AgentFlags {
    /// The options of a run in which each case is tried once.
    pub fn options(&self, sources: Sources) -> Result<Options> {
        Ok(Options {
            sources,
            agents: self.agent.clone(),
            agent_bin: self.agent_bin.clone(),
            mounts: self.mount.clone(),
            parity_bin: Some(std::env::current_exe()?),
            seal: self.seal,
            allowed_tools: AllowedTools::default(),
            jobs: self.jobs.map(NonZeroUsize::get),
            timeout: self.timeout,
            max_requests: self.max_requests.get(),
            keep: false,
            repeat: 1,
            stress: None,
            seed: 0,
            rerun: rerun_command(&[]),
        })
    }
}

impl CaseFlags {
    pub fn options(&self) -> Result<Options> {
        let stress = match &self.variants.variant {
            Some(variant) => Some(Stress::Only(variant.clone())),
            None if self.stress => Some(Stress::All),
            None => None,
        };
        Ok(Options {
            allowed_tools: self.allow_tools.clone().unwrap_or_default(),
            keep: self.keep,
            repeat: self.repeat.into(),
            stress,
            seed: self.variants.seed,
            rerun: rerun_command(&CASE_FLAGS),
            ..self.agent.options(self.sources.sources()?)?
        })
    }
}

/// The program and the flags of this command line that a rerun repeats, spelt as they were typed.
fn rerun_command(also_repeated: &[&str]) -> RerunCommand {
    let mut words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let program = words.next().unwrap_or_default();

    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        let flag = word.split('=').next().unwrap_or_default();
        if !REPEATED.contains(&flag) && !also_repeated.contains(&flag) {
            continue;
        }
        let value_follows = flag == word;
        flags.push(word);
        if value_follows {
            flags.extend(words.next());
        }
    }
    RerunCommand { program, flags }
}

/// Runs the cases under a progress bar, and hands each to `show` in order. Returns `None` if a signal ends the run.
pub async fn run_with_progress(
    plan: Plan,
    masking: Masking,
    show: impl Fn(&CaseReport) -> std::io::Result<()>,
) -> Result<Option<Report>> {
    let progress = start(&plan)?;
    let on_case = |case: &CaseReport| {
        // If stdout is broken, printing the summary will say so.
        let _ = progress.suspend(|| show(case));
        progress.inc(1);
    };
    let ended = plan.run(masking, on_case).await;
    progress.finish_and_clear();

    ended.map(say_if_interrupted)
}

/// Has a signal interrupt the plan's cases, and shows a progress bar for them.
pub fn start(plan: &Plan) -> Result<ProgressBar> {
    let signal = signals::interruption()?;
    let interrupt = plan.interrupt();
    tokio::spawn(async move {
        signal.await;
        interrupt.cancel();
    });

    let progress = ProgressBar::new(plan.case_count() as u64);
    progress.set_style(ProgressStyle::with_template(PROGRESS_TEMPLATE)?);
    progress.enable_steady_tick(PROGRESS_TICK);
    Ok(progress)
}

pub fn say_if_interrupted(report: Option<Report>) -> Option<Report> {
    if report.is_none() {
        eprintln!("interrupted; no report was written");
    }
    report
}
