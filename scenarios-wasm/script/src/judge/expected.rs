//! Checks what a script's `[expect]` asks.

use std::collections::BTreeSet;

use parity_sdk::model::{McpCall, ToolResult, Usage};
use parity_sdk::{Checks, Outcome, json};

use super::fates::{self, Fate, reads_as_an_error};
use super::json::is_same;
use super::sound::has_lost_its_place;
use super::turns::{Stretch, count_calls};
use super::{ATTEMPTS, FINAL_MESSAGE, events};
use crate::program::{Expect, ExpectedText, Fact, Subject, Test};

/// What became of the script's tool calls, by their indexes.
struct Calls<'a> {
    fates: Vec<Fate<'a>>,
    results: Vec<Option<&'a ToolResult>>,
    /// Whether a call may go without a result, and an error without its mark.
    are_lenient: bool,
}

impl<'a> Calls<'a> {
    fn result(&self, index: usize) -> Option<&'a ToolResult> {
        *self.results.get(index)?
    }
}

/// `main` is the main conversation.
pub fn check(expect: &Expect, main: &[Stretch], run: &Outcome, checks: &mut Checks) {
    let mut fates = fates::of_all(main, run);
    if expect.sound && main.iter().any(|stretch| has_lost_its_place(stretch, run)) {
        fates.fill(Fate::Repeated);
    }
    let results = if expect.sound {
        fates.iter().map(|fate| fate.result()).collect()
    } else {
        results_of_all(main, run)
    };
    let calls = Calls {
        fates,
        results,
        are_lenient: expect.sound,
    };

    for text in &expect.texts {
        check_text(text, &calls, run, checks);
    }
    for fact in &expect.facts {
        check_fact(fact, main, &calls, run, checks);
    }
}

/// The result of each tool call of the script. A step that was cut short keeps the places of the calls that it never made.
fn results_of_all<'a>(main: &[Stretch], run: &'a Outcome) -> Vec<Option<&'a ToolResult>> {
    let mut all = Vec::new();
    for stretch in main {
        let mut results = stretch.results(run);
        results.resize(count_calls(stretch.turns), None);
        all.extend(results);
    }
    all
}

fn check_text(expected: &ExpectedText, calls: &Calls, run: &Outcome, checks: &mut Checks) {
    let name = check_name(&expected.subject);
    for text in texts_of(&expected.subject, calls, run, checks) {
        apply(&expected.tests, &name, &text, checks);
    }
}

/// Puts a text to each test, under the name of one check.
pub fn apply(tests: &[Test], name: &str, text: &str, checks: &mut Checks) {
    for test in tests {
        match test {
            Test::Equals(whole) => checks.equal(name, text, whole.as_str()),
            Test::Contains(part) => checks.contains(name, text, part),
            Test::Lacks(part) => checks.lacks(name, text, part),
        }
    }
}

fn check_name(subject: &Subject) -> String {
    match subject {
        Subject::FinalMessage => FINAL_MESSAGE.into(),
        Subject::Stdout => "stdout".into(),
        Subject::Stderr => "stderr".into(),
        Subject::Model => "the requested model".into(),
        Subject::File(path) => format!("the file {path}"),
        Subject::HomeFile(pattern) => format!("the file {pattern} in the home"),
        Subject::ToolResult(index) => format!("tool result {index}"),
    }
}

/// The texts to test. A text that is missing is a failure.
fn texts_of(subject: &Subject, calls: &Calls, run: &Outcome, checks: &mut Checks) -> Vec<String> {
    let text = match subject {
        Subject::FinalMessage => run.final_message.clone(),
        Subject::Stdout => Some(run.stdout.clone()),
        Subject::Stderr => Some(run.stderr.clone()),
        Subject::ToolResult(index) => match calls.result(*index) {
            None if calls.are_lenient => return Vec::new(),
            result => result.map(|result| result.text.clone()),
        },
        Subject::HomeFile(pattern) => match run.home.get(pattern) {
            Some(files) if !files.is_empty() => return files.values().cloned().collect(),
            _ => None,
        },
        // A file that cannot be read is reported with the reason.
        Subject::File(path) => return Vec::from_iter(checks.read(path)),
        Subject::Model => {
            let models: BTreeSet<_> = run.turns().map(|request| request.model.clone()).collect();
            return Vec::from_iter(models);
        }
    };
    if text.is_none() {
        checks.fail(&check_name(subject), "a text to check", "there is none");
    }
    Vec::from_iter(text)
}

fn check_fact(fact: &Fact, main: &[Stretch], calls: &Calls, run: &Outcome, checks: &mut Checks) {
    match fact {
        Fact::Absent(path) => checks.absent(path),
        Fact::IsError { index, is_error } => check_is_error(*index, *is_error, calls, checks),
        Fact::Effect {
            index,
            path,
            content,
        } => {
            let name = format!("the effect of tool call {index}");
            check_effect(
                &name,
                calls.fates[*index],
                path,
                content.as_bytes(),
                run,
                checks,
            );
        }
        Fact::Requests(count) => {
            checks.equal("the number of requests", run.turns().count(), *count);
        }
        Fact::Attempts(counts) => {
            let mut made = Vec::new();
            for stretch in main {
                let requests = stretch.requests(run);
                let attempts_at = |turn| requests.iter().filter(|sent| sent.turn == turn).count();
                made.extend((0..stretch.turns.len()).map(attempts_at));
            }
            checks.equal(ATTEMPTS, &made, counts);
        }
        Fact::Streamed(expected) => {
            if let Some(other) = run.turns().find(|request| request.stream != *expected) {
                checks.equal("whether requests are streamed", other.stream, *expected);
            }
        }
        Fact::Usage(expected) => {
            if run.usage != Some(*expected) {
                let actual = run.usage.map_or("none".into(), describe_usage);
                checks.fail("the reported usage", describe_usage(*expected), actual);
            }
        }
        Fact::ExitCode(expected) => match run.exit_code {
            Some(actual) => checks.equal("the exit code", actual, *expected),
            // Otherwise the host has reported the signal.
            None if run.cut_short => {
                checks.fail("the exit code", expected.to_string(), "killed by a signal");
            }
            None => {}
        },
        Fact::AbsentFromHome(pattern) => {
            let found = run.home.get(pattern).and_then(|files| files.keys().next());
            if let Some(path) = found {
                let name = check_name(&Subject::HomeFile(pattern.clone()));
                checks.fail(&name, "nothing there", format!("there is {path}"));
            }
        }
        Fact::Events(expected) => events::check(expected, events::CHECK, &run.events, checks),
        Fact::McpCalls(expected) => check_mcp_calls(expected, &run.mcp_calls, checks),
    }
}

fn check_mcp_calls(expected: &[McpCall], actual: &[McpCall], checks: &mut Checks) {
    let fits = |(wanted, call): (&McpCall, &McpCall)| {
        wanted.server == call.server
            && wanted.tool == call.tool
            && (wanted.input.is_null() || is_same(&wanted.input, &call.input))
    };
    if expected.len() != actual.len() || !expected.iter().zip(actual).all(fits) {
        let expected = json!(expected).to_string();
        checks.fail("the MCP calls", expected, json!(actual).to_string());
    }
}

/// A tool call takes effect whole and once, or not at all. Which of these must agree with what the model is told.
fn check_effect(
    name: &str,
    fate: Fate,
    path: &str,
    content: &[u8],
    run: &Outcome,
    checks: &mut Checks,
) {
    if matches!(fate, Fate::Repeated) {
        return checks.may_change(path);
    }
    if !run.changes.contains_key(path) {
        if let Some(result) = fate.result().filter(|result| !reads_as_an_error(result)) {
            let expected = format!("{} in {path}, or an error for a result", shown(content));
            let actual = format!("no effect, and the result {:?}", result.text);
            checks.fail(name, expected, actual);
        }
        return;
    }

    let Some(found) = checks.read_bytes(path) else {
        return;
    };
    let actual = format!("{} in {path}", shown(&found));
    if matches!(fate, Fate::Denied) {
        checks.fail(name, "none, since the user denied it", actual);
    } else if found != content {
        checks.fail(
            name,
            format!("{} in {path}, or none", shown(content)),
            actual,
        );
    }
}

/// In quotes, with an escape for each byte if it is not text.
fn shown(content: &[u8]) -> String {
    match str::from_utf8(content) {
        Ok(text) => format!("{text:?}"),
        Err(_) => format!("\"{}\"", content.escape_ascii()),
    }
}

fn check_is_error(index: usize, expected: bool, calls: &Calls, checks: &mut Checks) {
    // A result that is missing has been reported with its text.
    let Some(result) = calls.result(index) else {
        return;
    };
    let is_unmarked_error = expected && calls.are_lenient && reads_as_an_error(result);
    if result.is_error != expected && !is_unmarked_error {
        let describe = |is_error| if is_error { "an error" } else { "no error" };
        let name = check_name(&Subject::ToolResult(index));
        let actual = format!("{}: {:?}", describe(result.is_error), result.text);
        let wanted = match expected && calls.are_lenient {
            true => "a result that is marked as an error, or has a word such as \"error\"",
            false => describe(expected),
        };
        checks.fail(&name, wanted, actual);
    }
}

fn describe_usage(usage: Usage) -> String {
    format!(
        "{} tokens in, {} out",
        usage.input_tokens, usage.output_tokens
    )
}
