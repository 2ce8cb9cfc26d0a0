//! `parity run`: runs scenarios against agents, and prints each case as it ends.

use std::process::ExitCode;

use anyhow::Result;

use super::cases::{CaseFlags, run_with_progress};
use super::exit::INTERRUPTED;
use super::reports::ReportFlags;
use crate::api::run::plan::Masking;
use crate::report::shard::Slot;
use crate::report::{CaseReport, terminal};
use crate::text::warn;

#[derive(clap::Args)]
pub struct Args {
    /// A pack, a scenario, pack/name or a glob [default: all in --scenarios and parity.lock, or else all built in but `live`]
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
    let options = args.cases.options()?;
    let plan = options.plan_for(&args.patterns, args.shard, warn).await?;

    // Without a report, the text of a case is shown only if it fails.
    let masking = if args.reports.any() {
        Masking::All
    } else {
        Masking::Failures
    };
    let name_agent = options.agents.len() > 1;
    let show = |case: &CaseReport| say!("{}", terminal::case(case, name_agent));

    match run_with_progress(plan, masking, show).await? {
        Some(report) => args.reports.conclude(&report),
        None => Ok(ExitCode::from(INTERRUPTED)),
    }
}
