//! A run, as the XML that CI systems read.

use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{CaseReport, Report, Status, distinct, terminal};
use crate::text::{excerpt, printable};

/// A suite for each agent and pack.
pub fn render(report: &Report) -> Result<String> {
    let suite_of = |case: &CaseReport| legal(&format!("{}.{}", case.agent, case.pack));
    let mut xml = quick_junit::Report::new("parity");
    for name in distinct(report.scenarios.iter().map(suite_of)) {
        let cases = || {
            report
                .scenarios
                .iter()
                .filter(|case| suite_of(case) == name)
        };
        let mut suite = TestSuite::new(&name);
        suite.set_time(Duration::from_millis(
            cases().map(|case| case.duration_ms).sum(),
        ));
        suite.add_test_cases(cases().map(|case| test_case(case, &name)));
        xml.add_test_suite(suite);
    }
    Ok(xml.to_string()?)
}

fn test_case(case: &CaseReport, suite: &str) -> TestCase {
    let mut test = TestCase::new(legal(&case.name), status(case));
    test.set_classname(suite)
        .set_time(Duration::from_millis(case.duration_ms));
    if !case.stderr.is_empty() {
        test.set_system_err(legal(&case.stderr));
    }
    test
}

/// JUnit has no expected failure, so that is a skip which says so.
fn status(case: &CaseReport) -> TestCaseStatus {
    let (mut status, message) = match (case.status, &case.reason) {
        (Status::Pass, _) => return TestCaseStatus::success(),
        (Status::Skip, reason) => (
            TestCaseStatus::skipped(),
            reason.clone().unwrap_or_default(),
        ),
        (Status::Fail, Some(reason)) => (
            TestCaseStatus::skipped(),
            format!("expected failure: {reason}"),
        ),
        (Status::Fail, None) => {
            let first = case.failures.first().cloned().unwrap_or_default();
            let (expected, actual) = (excerpt(&first.expected, 200), excerpt(&first.actual, 200));
            let message = format!("{}: expected {expected}, got {actual}", first.check);
            (
                TestCaseStatus::non_success(NonSuccessKind::Failure),
                message,
            )
        }
    };
    status.set_message(legal(&message.replace('\n', " ")));
    if case.status == Status::Fail {
        status.set_description(legal(&terminal::explanation(case)));
    }
    status
}

/// Spells out what XML forbids. quick-junit would drop control characters and tabs, and keep the other two.
fn legal(text: &str) -> String {
    printable(text)
        .replace('\t', "\\t")
        .replace('\u{fffe}', "\\u{fffe}")
        .replace('\u{ffff}', "\\u{ffff}")
}
