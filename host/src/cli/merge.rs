//! `parity merge`: joins the reports of a run's shards, and ends as the whole run would have.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::reports::ReportFlags;
use crate::report::merge::merge;
use crate::report::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The JSON report of each shard, in any order
    #[arg(value_name = "REPORT", required = true)]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    pub reports: ReportFlags,
}

pub fn main(args: &Args) -> Result<ExitCode> {
    let report = merge(&args.shards)?;

    let name_agent = report.has_several_agents();
    for case in &report.scenarios {
        say!("{}", terminal::case(case, name_agent))?;
    }
    args.reports.conclude(&report)
}
