//! `parity explore`: runs scripts from a seed against an agent, and prints each cause of failure once.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use indicatif::ProgressBar;

use super::cases::{self, AgentFlags};
use super::exit::INTERRUPTED;
use super::flags::{LimitFlags, provider_sources};
use super::reports::ReportFlags;
use crate::api::run::plan::Masking;
use crate::explore::{Exploration, News, Settings};
use crate::report::shard::Slot;
use crate::report::{Status, terminal};
use crate::text::{one_line, warn};

/// Without a terminal, the progress is told this many times.
const PROGRESS_LINES: u64 = 10;

#[derive(clap::Args)]
#[command(mut_arg("agent", |agent| agent.help("A built-in agent or a profile")))]
pub struct Args {
    /// How many scripts to try; the first 100 hold every kind
    #[arg(long, value_name = "N", default_value = "100", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    cases: u16,
    /// Decides the scripts
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Where to write a script for each failure
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
    /// Also write every script as it was first tried, into `all` in that folder
    #[arg(long)]
    write_all: bool,
    /// Run only part I of N; `parity merge` joins the parts' reports
    #[arg(long, value_name = "I/N")]
    shard: Option<Slot>,
    #[command(flatten)]
    pub reports: ReportFlags,
    #[command(flatten)]
    agent: AgentFlags,
    /// Load the .wasm providers in this folder, or the added one of this name (repeatable)
    #[arg(long, value_name = "DIR|NAME")]
    providers: Vec<PathBuf>,
    #[command(flatten)]
    limits: LimitFlags,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let sources = provider_sources(&args.providers, &args.limits)?;
    let options = args.agent.options(sources)?;
    let settings = Settings {
        cases: args.cases.into(),
        seed: args.seed,
        out: args.out,
        write_all: args.write_all,
        shard: args.shard,
        masking: if args.reports.any() {
            Masking::All
        } else {
            Masking::Failures
        },
    };
    let exploration = Exploration::new(&options, settings, warn).await?;

    let progress = cases::start(&exploration.plan)?;
    let ended = exploration.run(|news| show(&progress, news)).await;
    progress.finish_and_clear();

    match cases::say_if_interrupted(ended?) {
        Some(report) => args.reports.conclude(&report),
        None => Ok(ExitCode::from(INTERRUPTED)),
    }
}

fn show(progress: &ProgressBar, news: News) {
    // If stdout is broken, printing the summary will say so.
    let _ = match news {
        News::Tried => {
            count_case(progress);
            Ok(())
        }
        News::Shrinking { name, check } => {
            let line = one_line(&format!(
                "shrinking {name}, which fails the check `{check}`"
            ));
            progress.suspend(|| eprintln!("{line}"));
            Ok(())
        }
        News::Repeated { name, count } => {
            progress.suspend(|| say!("SKIP  {count} more: the same cause as {name}"))
        }
        News::Settled(case) if case.status == Status::Pass => Ok(()),
        News::Settled(case) => progress.suspend(|| say!("{}", terminal::case(case, false))),
    };
}

fn count_case(progress: &ProgressBar) {
    progress.inc(1);
    let tried = progress.position();
    let total = progress.length().unwrap_or(tried);
    if progress.is_hidden() && tried.is_multiple_of(total.div_ceil(PROGRESS_LINES)) {
        eprintln!("tried {tried} of {total} cases");
    }
}
