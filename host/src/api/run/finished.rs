//! What a finished run gives a user of the library.

use std::fmt;

use anyhow::Result;

use crate::report::{CaseReport, Report, Verdict, html, junit, terminal};

/// A finished run. It displays as `parity run` prints it, so it serves as the message of an assertion.
///
/// What came from the agents has been masked, as in every report.
#[derive(Debug)]
#[must_use = "a run whose cases failed is not an error; check `passed`"]
pub struct Run {
    report: Report,
    warnings: Vec<String>,
}

/// One scenario against one agent. It displays as `parity run` prints it, with the explanation of a failure.
#[derive(Clone, Copy, Debug)]
pub struct Case<'a> {
    report: &'a CaseReport,
    /// Whether the run had other agents, so that this one needs naming.
    name_agent: bool,
}

impl Run {
    pub(super) fn new(report: Report, warnings: Vec<String>) -> Self {
        Self { report, warnings }
    }

    /// Whether no case failed. A case that was skipped, or that failed as its profile expects, does not count.
    #[must_use]
    pub fn passed(&self) -> bool {
        self.report.failed_count == 0
    }

    /// The cases, in the order of the scenarios and then of the agents.
    pub fn cases(&self) -> Vec<Case<'_>> {
        let name_agent = self.report.has_several_agents();
        let reports = self.report.scenarios.iter();
        reports.map(|report| Case { report, name_agent }).collect()
    }

    /// What `parity run` would warn of, such as that the machine cannot seal.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The report that `--report` writes. It has every detail of every case.
    pub fn to_json(&self) -> Result<String> {
        self.report.to_json()
    }

    /// The JUnit XML that `--junit` writes.
    pub fn to_junit(&self) -> Result<String> {
        junit::render(&self.report)
    }

    /// The page that `--html` writes.
    pub fn to_html(&self) -> Result<String> {
        html::render(&self.report)
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for case in self.cases() {
            writeln!(f, "{case}")?;
        }
        f.write_str(&terminal::totals(&self.report))
    }
}

impl Case<'_> {
    /// The scenario, as `pack/name`.
    pub fn scenario(&self) -> String {
        self.report.id()
    }

    /// The agent's name, which for a profile is that of its file.
    pub fn agent(&self) -> &str {
        &self.report.agent
    }

    /// How the case ended.
    pub fn verdict(&self) -> Verdict {
        self.report.verdict()
    }

    /// The names of the checks that failed, as a profile's `[[expected_failure]]` lists them.
    pub fn failed_checks(&self) -> Vec<&str> {
        let failures = self.report.failures.iter();
        failures.map(|failure| failure.check.as_str()).collect()
    }
}

impl fmt::Display for Case<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&terminal::case(self.report, self.name_agent))
    }
}
