//! The flags that ask for reports, how a run ends, and `parity merge`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use clap::builder::{OsStringValueParser, TypedValueParser};

use super::{Cli, Command};
use crate::report::{Report, html, junit, shard, terminal, write_file};

#[derive(clap::Args)]
pub struct ReportFlags {
    /// Write a JSON report [default: MOCK_PARITY_REPORT_PATH]
    // As a default, unlike with `env`, the variable conflicts with no other flag.
    #[arg(long, value_name = "FILE", value_parser = OsStringValueParser::new().map(PathBuf::from))]
    #[arg(default_value = report_variable(), hide_default_value = true)]
    report: Option<PathBuf>,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write one self-contained HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

fn report_variable() -> &'static std::ffi::OsStr {
    std::env::var_os("MOCK_PARITY_REPORT_PATH")
        .unwrap_or_default()
        .leak()
}

type Render = fn(&Report) -> Result<String>;

impl ReportFlags {
    fn files(&self) -> impl Iterator<Item = (&PathBuf, Render)> {
        let formats: [(_, Render); 3] = [
            (&self.report, Report::to_json),
            (&self.junit, junit::render),
            (&self.html, html::render),
        ];
        // An empty variable is an unset one.
        formats
            .into_iter()
            .filter_map(|(path, render)| Some((path.as_ref().filter(|path| *path != "")?, render)))
    }

    pub fn any(&self) -> bool {
        self.files().next().is_some()
    }

    /// Removes earlier reports, unless they are `inputs`, so that none can pass for this run's. Refuses now what
    /// would otherwise lose a whole run's results.
    pub fn clear(&self, inputs: &[PathBuf]) -> Result<()> {
        let is_input = |path: &Path| {
            path.canonicalize().is_ok_and(|real| {
                inputs
                    .iter()
                    .any(|it| it.canonicalize().is_ok_and(|it| it == real))
            })
        };
        let paths: Vec<_> = self
            .files()
            .map(|(path, _)| path)
            .filter(|path| !is_input(path))
            .collect();
        let emptied: Vec<_> = paths.iter().map(|path| write_file(path, "")).collect();
        // A link, a device and a file that is mounted by itself stay, empty.
        for path in paths
            .iter()
            .filter(|path| path.symlink_metadata().is_ok_and(|it| it.is_file()))
        {
            let _ = std::fs::remove_file(path);
        }
        let mut seen = HashSet::new();
        for (path, _) in self.files() {
            ensure!(
                seen.insert(std::path::absolute(path)?),
                "two reports would be written to {}",
                path.display()
            );
        }
        emptied.into_iter().collect()
    }

    pub fn write(&self, report: &Report) -> Result<()> {
        self.files()
            .try_for_each(|(path, render)| write_file(path, &render(report)?))
    }

    /// Writes the reports, prints the totals and gives the run's exit code.
    pub fn conclude(&self, report: &Report) -> Result<ExitCode> {
        self.write(report)?;
        if report.has_several_agents() {
            say!("\n{}", terminal::matrix(report))?;
        }
        say!("\n{}", terminal::summary(report))?;
        verdict(report)
    }
}

/// Clears the reports of a command that cannot start.
pub fn abandon() {
    let _ = match Cli::try_parse().map(|cli| cli.command) {
        Ok(Command::Run(args)) => args.reports.clear(&[]),
        Ok(Command::Diff(args)) => args.clear_reports(),
        Ok(Command::Merge(args)) => args.reports.clear(&args.shards),
        _ => Ok(()),
    };
}

pub fn verdict(report: &Report) -> Result<ExitCode> {
    // Whether anything ran in a sharded run is known only when it is merged.
    if report.shard.is_none() {
        ensure!(
            !report.scenarios.is_empty(),
            "nothing ran: there are no cases"
        );
        let idle = report.idle_agents();
        ensure!(
            idle.is_empty(),
            "nothing ran: every case was skipped for {}",
            idle.join(", ")
        );
    }
    Ok(super::verdict(report.failed_count == 0))
}

#[derive(clap::Args)]
pub struct MergeArgs {
    /// The JSON report of each shard, in any order
    #[arg(value_name = "REPORT", required = true)]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportFlags,
}

pub fn merge(args: &MergeArgs) -> Result<ExitCode> {
    args.reports.clear(&args.shards)?;
    let report = shard::merge(&args.shards)?;
    let several = report.has_several_agents();
    for case in &report.scenarios {
        say!("{}", terminal::case(case, several))?;
    }
    args.reports.conclude(&report)
}
