//! A run, as text. The caller escapes it for the terminal.

use std::fmt::Write;

use super::{CaseReport, Report, Status};
use crate::model::Received;
use crate::text::excerpt;

/// Of a conversation. An agent that loops makes a long one.
const SHOWN_LINES: usize = 30;

pub fn verdict(case: &CaseReport) -> &'static str {
    match case.status {
        Status::Pass => "PASS",
        Status::Skip => "SKIP",
        Status::Fail if case.fails_run() => "FAIL",
        Status::Fail => "XFAIL",
    }
}

/// A line for the case, and under a failure all that is needed to understand it.
pub fn case(case: &CaseReport, name_agent: bool) -> String {
    let mut text = format!("{:<5} {}", verdict(case), case.id());
    let notes = [
        name_agent.then(|| format!(" [{}]", case.agent)),
        (!case.stress.is_empty()).then(|| {
            let survived = case.stress.iter().filter(|tried| tried.survived).count();
            format!(" (survived {survived} of {} variants)", case.stress.len())
        }),
        (case.status == Status::Pass && case.tool_error_count > 0)
            .then(|| format!(" (tool errors: {})", case.tool_error_count)),
        case.reason.as_ref().map(|reason| format!(": {reason}")),
        case.kept
            .as_ref()
            .map(|folder| format!("\n      kept in {folder}")),
        case.fails_run()
            .then(|| format!("\n{}", indent(&explanation(case), 6))),
    ];
    text.extend(notes.into_iter().flatten());
    text
}

/// The failures, the conversation, the agent's stderr and the command that reruns the case.
pub fn explanation(case: &CaseReport) -> String {
    let mut text = String::new();
    for failure in &case.failures {
        let (expected, actual) = (hang(&failure.expected, 12), hang(&failure.actual, 12));
        let _ = writeln!(
            text,
            "{}\n  expected: {expected}\n  actual:   {actual}",
            failure.check
        );
    }
    text += if case.conversation.is_empty() {
        "conversation: none\n"
    } else {
        "conversation:\n"
    };
    let earlier = case.conversation.len().saturating_sub(SHOWN_LINES);
    if earlier > 0 {
        let _ = writeln!(
            text,
            "  ({earlier} earlier lines are in the JSON and HTML reports)"
        );
    }
    for line in &case.conversation[earlier..] {
        let _ = writeln!(
            text,
            "  {:<12} {}",
            format!("{}:", line.speaker.replace('_', " ")),
            hang(&excerpt(&line.text, 600), 15)
        );
    }
    if !case.stderr.is_empty() {
        let _ = writeln!(text, "stderr:\n{}", indent(&case.stderr, 2));
    }
    text + "rerun: " + &case.rerun
}

/// Scenarios down, agents across.
pub fn matrix(report: &Report) -> String {
    let (mut agents, mut rows) = (Vec::<&str>::new(), Vec::<(String, Vec<&CaseReport>)>::new());
    for case in &report.scenarios {
        if !agents.contains(&case.agent.as_str()) {
            agents.push(&case.agent);
        }
        match rows.last_mut().filter(|(id, _)| *id == case.id()) {
            Some((_, cases)) => cases.push(case),
            None => rows.push((case.id(), vec![case])),
        }
    }
    let width = rows
        .iter()
        .map(|(id, _)| id.chars().count())
        .max()
        .unwrap_or(0);
    let line = |first: &str, cell: &dyn Fn(&str) -> String| {
        let cells: String = agents
            .iter()
            .map(|agent| format!("  {:<1$}", cell(agent), agent.len().max(5)))
            .collect();
        format!("{first:<width$}{cells}").trim_end().to_owned()
    };
    let body = rows.iter().map(|(id, cases)| {
        line(id, &|agent| {
            cases
                .iter()
                .find(|case| case.agent == agent)
                .map_or("-", |case| verdict(case))
                .to_owned()
        })
    });
    [line("", &str::to_owned)]
        .into_iter()
        .chain(body)
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn summary(report: &Report) -> String {
    let count = |wanted: &str| report.count(|case| verdict(case) == wanted);
    let requests = report.scenarios.iter().flat_map(|case| &case.requests);
    let turns = requests
        .filter(|request| request.kind == Received::TURN)
        .count();
    let mut text = format!(
        "{} of {} passed, {} failed",
        count("PASS"),
        report.scenario_count,
        count("FAIL")
    );
    for (count, words) in [
        (count("XFAIL"), "failed as expected"),
        (count("SKIP"), "skipped"),
    ] {
        if count > 0 {
            let _ = write!(text, ", {count} {words}");
        }
    }
    format!(
        "{text}; {turns} message requests, {} requests in all",
        report.request_count
    )
}

fn indent(text: &str, spaces: usize) -> String {
    " ".repeat(spaces) + &hang(text, spaces)
}

/// Indents all lines but the first, so that no quoted line can pass for one of the report's own.
fn hang(text: &str, spaces: usize) -> String {
    text.replace('\n', &format!("\n{}", " ".repeat(spaces)))
}
