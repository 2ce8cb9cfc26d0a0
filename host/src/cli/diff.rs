//! `parity diff`: compares two saved reports, or checks a manifest against a parity document and a run.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::cases::{CaseFlags, run_with_progress};
use super::exit::{INTERRUPTED, verdict};
use super::reports::{self, ReportFlags};
use crate::api::run::plan::Masking;
use crate::report::checklist::Manifest;
use crate::report::compare::{Comparison, Saved};
use crate::text::{one_line, read_typed, warn};

/// Every argument but OLD and NEW. None of them means anything when two reports are compared.
const CHECKLIST_FLAGS: [&str; 22] = [
    "manifest",
    "doc",
    "no_run",
    "report",
    "junit",
    "html",
    "agent",
    "agent_bin",
    "jobs",
    "timeout",
    "max_requests",
    "keep",
    "seal",
    "mount",
    "allow_tools",
    "stress",
    "variant",
    "seed",
    "scenarios",
    "providers",
    "component_timeout",
    "component_memory",
];

#[derive(clap::Args)]
#[command(override_usage = "parity diff [OPTIONS]\n       parity diff <OLD> <NEW>")]
pub struct Args {
    /// A saved report to compare NEW with; nothing is run
    #[arg(requires = "new", conflicts_with_all = CHECKLIST_FLAGS)]
    old: Option<PathBuf>,
    /// A later report, or one of another agent
    new: Option<PathBuf>,
    /// A JSON list of {name, category, description, parity_refs}
    #[arg(
        long,
        value_name = "FILE",
        default_value = "mock_parity_scenarios.json"
    )]
    manifest: PathBuf,
    /// The document in which every reference must occur
    #[arg(long, value_name = "FILE", default_value = "PARITY.md")]
    doc: PathBuf,
    /// Check that the manifest, the document and the scenarios agree, and run nothing
    #[arg(long, conflicts_with_all = ["report", "junit", "html"])]
    no_run: bool,
    #[command(flatten)]
    pub reports: ReportFlags,
    #[command(flatten)]
    cases: CaseFlags,
}

impl Args {
    /// Whether the command runs the scenarios, and so can write reports.
    pub fn runs_cases(&self) -> bool {
        !self.no_run && self.old.is_none()
    }
}

pub async fn main(args: Args) -> Result<ExitCode> {
    match (&args.old, &args.new) {
        (Some(old), Some(new)) => compare(old, new),
        _ => check_manifest(&args).await,
    }
}

fn compare(old: &Path, new: &Path) -> Result<ExitCode> {
    let old = Saved::read(old)?;
    let new = Saved::read(new)?;
    let comparison = Comparison::new(&old, &new)?;

    for warning in &comparison.warnings {
        warn(warning);
    }
    say!("{comparison}")?;
    Ok(verdict(comparison.is_same()))
}

async fn check_manifest(args: &Args) -> Result<ExitCode> {
    let manifest = Manifest::read(&args.manifest).context("--manifest")?;
    let document = read_typed(&args.doc).context("--doc")?;
    let missing = manifest.missing_references(&document);
    if !missing.is_empty() {
        let heading = format!("References that are missing from {}", args.doc.display());
        say_list(&heading, &missing)?;
        return Ok(verdict(false));
    }

    let options = args.cases.options()?;
    let catalog = options.load_catalog().await?;
    let checklist = manifest.pair_with(&catalog.scenarios().await?);

    let mut report = None;
    if args.runs_cases() {
        let plan = options.plan(catalog, checklist.scenarios(), warn).await?;
        // The checklist quotes every final message, and shows no case before all have run.
        let Some(finished) = run_with_progress(plan, Masking::All, |_| Ok(())).await? else {
            return Ok(ExitCode::from(INTERRUPTED));
        };
        args.reports.write(&finished)?;
        report = Some(finished);
    }
    say!("{}", checklist.render(report.as_ref()))?;

    if !checklist.problems.is_empty() {
        let heading = format!("{} and the scenarios disagree", args.manifest.display());
        say!("")?;
        say_list(&heading, &checklist.problems)?;
        return Ok(verdict(false));
    }
    match &report {
        Some(report) => reports::verdict(report),
        None => Ok(ExitCode::SUCCESS),
    }
}

fn say_list(heading: &str, items: &[String]) -> std::io::Result<()> {
    say!("{}:", one_line(heading))?;
    for item in items {
        say!("  {}", one_line(item))?;
    }
    Ok(())
}
