//! A run, as text for a terminal.
//!
//! Profiles, scenarios and agents supply much of this text, and none of it may pass for a line of the report's own.
//! So a name or a reason is kept to one line, and a longer text is indented past the lines around it. Everything
//! that this module returns is safe to print.

use super::case::{CaseReport, Verdict};
use super::conversation::Line;
use super::run::Report;
use crate::model::{Failure, Received};
use crate::text::{excerpt, one_line, printable};

/// The most lines that are shown of a conversation. An agent that loops makes a long one.
const SHOWN_LINES: usize = 30;
/// The most characters that are shown of one line of a conversation.
const SHOWN_CHARS: usize = 600;
/// The width of the longest verdict, XFAIL.
const VERDICT_WIDTH: usize = 5;
/// The width of the longest speaker, "tool result:".
const SPEAKER_WIDTH: usize = 12;

/// A line for the case, and under a failure all that is needed to understand it.
pub fn case(case: &CaseReport, name_agent: bool) -> String {
    let mut text = one_line(&headline(case, name_agent));
    let margin = " ".repeat(VERDICT_WIDTH + 1);
    if let Some(folder) = &case.kept {
        text += &format!("\n{margin}kept in {}", one_line(folder));
    }
    if case.fails_run() {
        text += &format!("\n{}", after_label(&margin, &explanation(case)));
    }
    text
}

fn headline(case: &CaseReport, name_agent: bool) -> String {
    let verdict = case.verdict();
    let mut line = format!("{:<VERDICT_WIDTH$} {}", verdict.label(), case.id());
    if name_agent {
        line += &format!(" [{}]", case.agent);
    }
    if !case.stress.is_empty() {
        let survived = case.stress.iter().filter(|tried| tried.survived).count();
        line += &format!(" (survived {survived} of {} variants)", case.stress.len());
    }
    if let Some(repeats) = case.repeats {
        let flaky = if repeats.is_flaky() { "flaky: " } else { "" };
        line += &format!(
            " ({flaky}passed {} of {} runs)",
            repeats.passed, repeats.runs
        );
    }
    if verdict == Verdict::Pass && case.tool_error_count > 0 {
        line += &format!(" (tool errors: {})", case.tool_error_count);
    }
    if let Some(reason) = &case.reason {
        line += &format!(": {reason}");
    }
    line
}

/// The failures, the conversation, the agent's stderr and the command that reruns the case.
pub fn explanation(case: &CaseReport) -> String {
    let mut lines = Vec::new();
    for failure in &case.failures {
        lines.extend(failure_lines(failure));
    }
    lines.extend(conversation_lines(&case.conversation));
    if !case.stderr.is_empty() {
        lines.push("stderr:".into());
        lines.push(after_label("  ", &case.stderr));
    }
    lines.push(format!("rerun: {}", one_line(&case.rerun)));
    lines.join("\n")
}

fn failure_lines(failure: &Failure) -> [String; 3] {
    [
        one_line(&failure.check),
        after_label("  expected: ", &failure.expected),
        after_label("  actual:   ", &failure.actual),
    ]
}

fn conversation_lines(conversation: &[Line]) -> Vec<String> {
    if conversation.is_empty() {
        return vec!["conversation: none".into()];
    }

    let mut lines = vec!["conversation:".to_owned()];
    let left_out = conversation.len().saturating_sub(SHOWN_LINES);
    if left_out > 0 {
        lines.push(format!(
            "  ({left_out} earlier lines are in the JSON and HTML reports)"
        ));
    }
    for line in &conversation[left_out..] {
        let speaker = one_line(&line.speaker).replace('_', " ") + ":";
        let label = format!("  {speaker:<SPEAKER_WIDTH$} ");
        lines.push(after_label(&label, &excerpt(&line.text, SHOWN_CHARS)));
    }
    lines
}

/// What follows the cases of a run: the matrix if there were several agents, and the summary, each after a blank line.
pub fn totals(report: &Report) -> String {
    if report.has_several_agents() {
        format!("\n{}\n\n{}", matrix(report), summary(report))
    } else {
        format!("\n{}", summary(report))
    }
}

/// A table of verdicts, with scenarios down and agents across.
fn matrix(report: &Report) -> String {
    let agents = report.agents();
    let cases = &report.scenarios;
    let name_widths = cases.iter().map(|case| shown_id(case).chars().count());
    let name_width = name_widths.max().unwrap_or(0);

    let row = |name: &str, cells: &[&str]| {
        let mut row = format!("{name:<name_width$}");
        for (cell, agent) in cells.iter().zip(&agents) {
            let width = one_line(agent).len().max(VERDICT_WIDTH);
            row += &format!("  {:<width$}", one_line(cell));
        }
        row.trim_end().to_owned()
    };

    let mut rows = vec![row("", &agents)];
    for of_one_scenario in cases.chunk_by(|a, b| a.id() == b.id()) {
        let cell = |agent: &&str| {
            let case = of_one_scenario.iter().find(|case| case.agent == *agent);
            case.map_or("-", |case| case.verdict().label())
        };
        let cells: Vec<_> = agents.iter().map(cell).collect();
        rows.push(row(&shown_id(&of_one_scenario[0]), &cells));
    }
    rows.join("\n")
}

fn shown_id(case: &CaseReport) -> String {
    one_line(&case.id())
}

/// Counts the verdicts and the requests, in one line.
pub fn summary(report: &Report) -> String {
    let passed = report.count(Verdict::Pass);
    let failed = report.count(Verdict::Fail);
    let mut text = format!(
        "{passed} of {} passed, {failed} failed",
        report.scenario_count
    );

    let expected_failures = report.count(Verdict::ExpectedFailure);
    if expected_failures > 0 {
        text += &format!(", {expected_failures} failed as expected");
    }
    let skipped = report.count(Verdict::Skip);
    if skipped > 0 {
        text += &format!(", {skipped} skipped");
    }

    let requests = report.scenarios.iter().flat_map(|case| &case.requests);
    let turns = requests.filter(|request| request.kind == Received::TURN);
    format!(
        "{text}; {} message requests, {} requests in all",
        turns.count(),
        report.request_count
    )
}

/// Puts a text after a label, and lines up its other lines under the first.
pub(super) fn after_label(label: &str, text: &str) -> String {
    let new_line = format!("\n{}", " ".repeat(label.chars().count()));
    label.to_owned() + &printable(text).replace('\n', &new_line)
}
