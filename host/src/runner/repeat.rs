//! Sums up the runs of one case under `--repeat`.

use crate::model::Failure;
use crate::report::{CaseReport, Repeats, Status};

/// One report for them all: that of the worst run. There must be at least one.
///
/// A case that both passed and failed is flaky. That fails the run even if the profile expects the failure.
pub fn sum_up(mut reports: Vec<CaseReport>) -> CaseReport {
    let count = |status| reports.iter().filter(|run| run.status == status).count();
    let repeats = Repeats {
        runs: reports.len(),
        passed: count(Status::Pass),
        failed: count(Status::Fail),
    };
    let duration_ms = reports.iter().map(|run| run.duration_ms).sum();

    reports.sort_by_key(|run| {
        (
            !run.fails_run(),
            run.status != Status::Fail,
            run.status == Status::Pass,
        )
    });
    let mut report = reports.swap_remove(0);
    if repeats.is_flaky() {
        let Repeats { runs, passed, .. } = repeats;
        let expected = format!("the same verdict in all {runs} runs");
        let actual = format!("it is flaky: {passed} passed, and the first to fail follows");
        let flaky = Failure::new("the repeats", expected, actual);
        report.failures.insert(0, flaky);
        report.reason = None;
    }
    report.duration_ms = duration_ms;
    report.repeats = Some(repeats).filter(|repeats| repeats.runs > 1);
    report
}
