//! The flags that ask for reports, and the ending that `run`, `diff` and `merge` share.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{OsStringValueParser, TypedValueParser};

use super::exit;
use crate::report::{Report, clear_files, html, junit, terminal, write_file};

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

fn report_variable() -> &'static OsStr {
    std::env::var_os("MOCK_PARITY_REPORT_PATH")
        .unwrap_or_default()
        .leak()
}

/// A report that was asked for.
struct ReportFile<'a> {
    path: &'a Path,
    render: fn(&Report) -> Result<String>,
}

impl ReportFlags {
    fn files(&self) -> Vec<ReportFile<'_>> {
        let mut files = Vec::new();
        // An empty variable is an unset one.
        if let Some(path) = self.report.as_ref().filter(|path| *path != "") {
            let render = Report::to_json;
            files.push(ReportFile { path, render });
        }
        if let Some(path) = &self.junit {
            let render = junit::render;
            files.push(ReportFile { path, render });
        }
        if let Some(path) = &self.html {
            let render = html::render;
            files.push(ReportFile { path, render });
        }
        files
    }

    /// Whether any report was asked for.
    pub fn any(&self) -> bool {
        !self.files().is_empty()
    }

    /// Removes earlier reports. A path that cannot be written is refused now, before it can cost a run's results.
    pub fn clear(&self) -> Result<()> {
        let paths: Vec<_> = self.files().iter().map(|file| file.path).collect();
        clear_files(&paths)
    }

    pub fn write(&self, report: &Report) -> Result<()> {
        for file in self.files() {
            let text = (file.render)(report)?;
            write_file(file.path, &text)?;
        }
        Ok(())
    }

    /// Writes the reports, prints the totals and gives the run's exit code.
    pub fn conclude(&self, report: &Report) -> Result<ExitCode> {
        self.write(report)?;
        say!("{}", terminal::totals(report))?;
        verdict(report)
    }
}

/// The exit code of a run. A run that tested nothing is an error.
pub fn verdict(report: &Report) -> Result<ExitCode> {
    report.check_something_ran()?;
    Ok(exit::verdict(report.failed_count == 0))
}
