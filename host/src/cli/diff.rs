//! `parity diff`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::cases::CaseFlags;
use super::reports::{self, ReportFlags};
use crate::report::checklist::Manifest;
use crate::report::compare::{Comparison, Saved};
use crate::text::read_typed;

/// All but OLD and NEW.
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
    let Some((old, new)) = args.old.as_ref().zip(args.new.as_ref()) else {
        return checklist(args).await;
    };
    let comparison = Comparison::new(&Saved::read(old)?, &Saved::read(new)?)?;
    say!("{comparison}")?;
    Ok(super::verdict(comparison.is_same()))
}

async fn checklist(args: Args) -> Result<ExitCode> {
    let manifest = Manifest::read(&args.manifest).context("--manifest")?;
    let missing = manifest.missing_references(&read_typed(&args.doc).context("--doc")?);
    if !missing.is_empty() {
        say!(
            "References that are missing from {}:\n  {}",
            args.doc.display(),
            missing.join("\n  ")
        )?;
        return Ok(super::verdict(false));
    }
    let catalog = args.cases.catalog().await?;
    let (scenarios, problems) = manifest.resolve(&catalog.scenarios().await?);
    let mut report = None;
    if !args.no_run {
        // The checklist quotes every final message.
        report = args
            .cases
            .run(
                catalog,
                scenarios.iter().flatten().cloned().collect(),
                true,
                |_| Ok(()),
            )
            .await?;
        let Some(report) = &report else {
            return Ok(ExitCode::from(super::INTERRUPTED));
        };
        args.reports.write(report)?;
    }
    say!("{}", manifest.checklist(&scenarios, report.as_ref()))?;
    if !problems.is_empty() {
        say!(
            "\n{} and the scenarios disagree:\n  {}",
            args.manifest.display(),
            problems.join("\n  ")
        )?;
        return Ok(super::verdict(false));
    }
    report
        .as_ref()
        .map_or(Ok(ExitCode::SUCCESS), reports::verdict)
}
