//! A run, as the JUnit XML that CI systems read.

use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::case::{CaseReport, Status, Verdict};
use super::run::{Report, distinct};
use super::terminal;
use crate::text::{excerpt, printable};

/// The most characters of the expected text, and again of the actual one, in a failure's `message`.
const MAX_MESSAGE_CHARS: usize = 200;

/// Writes one suite for each agent and scenario pack.
pub fn render(report: &Report) -> Result<String> {
    let mut root = quick_junit::Report::new("parity");
    for name in distinct(report.scenarios.iter().map(suite_name)) {
        root.add_test_suite(suite(report, &name));
    }

    // quick-junit always counts the skipped cases on the root, where Jenkins' schema forbids it. Each suite has
    // the count too, but the root's comes first.
    let skipped_attribute = format!(" skipped=\"{}\"", root.skipped);
    Ok(root.to_string()?.replacen(&skipped_attribute, "", 1))
}

fn suite_name(case: &CaseReport) -> String {
    legal(&format!("{}.{}", case.agent, case.pack))
}

fn suite(report: &Report, name: &str) -> TestSuite {
    let mut suite = TestSuite::new(name);
    let mut time = Duration::ZERO;
    for case in &report.scenarios {
        if suite_name(case) == name {
            time += Duration::from_millis(case.duration_ms);
            suite.add_test_case(test_case(case, name));
        }
    }
    suite.set_time(time);
    suite
}

fn test_case(case: &CaseReport, suite: &str) -> TestCase {
    let mut test = TestCase::new(legal(&case.name), status(case));
    test.set_classname(suite);
    test.set_time(Duration::from_millis(case.duration_ms));
    if !case.stderr.is_empty() {
        test.set_system_err(legal(&case.stderr));
    }
    test
}

/// JUnit has no expected failure, so one is written as a skip that says so.
fn status(case: &CaseReport) -> TestCaseStatus {
    let mut status = match case.verdict() {
        Verdict::Pass => return TestCaseStatus::success(),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::ExpectedFailure | Verdict::Skip => TestCaseStatus::skipped(),
    };
    status.set_message(legal(&message(case).replace('\n', " ")));
    if case.status == Status::Fail {
        status.set_description(legal(&terminal::explanation(case)));
    }
    status
}

/// Says in brief why a case did not pass.
fn message(case: &CaseReport) -> String {
    let reason = case.reason.as_deref().unwrap_or_default();
    match case.verdict() {
        Verdict::Pass | Verdict::Skip => reason.to_owned(),
        Verdict::ExpectedFailure => format!("expected failure: {reason}"),
        Verdict::Fail => {
            let first = case.failures.first().cloned().unwrap_or_default();
            let expected = excerpt(&first.expected, MAX_MESSAGE_CHARS);
            let actual = excerpt(&first.actual, MAX_MESSAGE_CHARS);
            format!("{}: expected {expected}, got {actual}", first.check)
        }
    }
}

/// Spells out the characters that XML forbids. quick-junit would drop control characters and tabs, and would let
/// U+FFFE and U+FFFF through.
fn legal(text: &str) -> String {
    printable(text)
        .replace('\t', "\\t")
        .replace('\u{fffe}', "\\u{fffe}")
        .replace('\u{ffff}', "\\u{ffff}")
}
