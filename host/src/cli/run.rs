//! `parity run`

use std::process::ExitCode;

use anyhow::{Result, bail};

use super::cases::CaseFlags;
use super::reports::ReportFlags;
use crate::components::catalog::Scenario;
use crate::report::shard::Slot;
use crate::report::{CaseReport, Report, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A pack, a scenario, pack/name or a glob [default: all in --scenarios, or else all built in]
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,
    /// Run only part I of N; `parity merge` joins the parts' reports
    #[arg(long, value_name = "I/N")]
    shard: Option<Slot>,
    #[command(flatten)]
    pub reports: ReportFlags,
    #[command(flatten)]
    cases: CaseFlags,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    if let Some(file) = args
        .patterns
        .iter()
        .find(|pattern| pattern.ends_with(".toml") || pattern.ends_with(".wasm"))
    {
        bail!(
            "{file} is a file, not a pattern; pass its folder with --scenarios, and name the scenario"
        );
    }
    let own_only = args.patterns.is_empty() && !args.cases.sources.scenarios.is_empty();
    let catalog = args.cases.catalog().await?;
    let mut scenarios: Vec<Scenario> = if own_only {
        catalog.dropped_in().collect()
    } else {
        catalog.select(&args.patterns).await?
    };

    let shard = args
        .shard
        .map(|slot| args.cases.shard(slot, &scenarios))
        .transpose()?;
    if let Some(own) = shard.as_ref().map(|shard| shard.own()) {
        scenarios.retain(|scenario| own.contains(&scenario.id()));
    }

    let several = args.cases.agent.len() > 1;
    let show = |case: &CaseReport| say!("{}", terminal::case(case, several));
    match args
        .cases
        .run(catalog, scenarios, args.reports.any(), show)
        .await?
    {
        Some(report) => args.reports.conclude(&Report { shard, ..report }),
        None => Ok(ExitCode::from(super::INTERRUPTED)),
    }
}
