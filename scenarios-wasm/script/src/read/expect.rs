//! Reads `[expect]`. An expectation that would always hold, or never could, is refused.

use super::values::{self, count, positive_count, usage, workspace_path};
use crate::document::{Node, Read, Table};
use crate::program::{Expect, ExpectedText, Fact, Subject, Test, Turn};

const TEST_KEYS: [&str; 3] = ["equals", "contains", "lacks"];
/// The texts whose keys are a prefix and a test, such as `final_contains`.
const SUBJECTS_BY_PREFIX: [(&str, Subject); 4] = [
    ("final_", Subject::FinalMessage),
    ("stdout_", Subject::Stdout),
    ("stderr_", Subject::Stderr),
    ("model_", Subject::Model),
];
const OTHER_KEYS: [&str; 8] = [
    "files",
    "absent",
    "results",
    "requests",
    "attempts",
    "streamed",
    "usage",
    "exit_code",
];

pub fn read(node: &Node, turns: &[Turn]) -> Read<Expect> {
    let table = table(node)?;
    let mut expect = Expect {
        texts: Vec::new(),
        facts: facts(&table, turns.len())?,
    };

    for (prefix, subject) in SUBJECTS_BY_PREFIX {
        let tests = tests(&table, prefix)?;
        if !tests.is_empty() {
            expect.texts.push(ExpectedText { subject, tests });
        }
    }

    for file in table.or_default("files", |node| values::files(node, file_tests))? {
        expect.texts.push(ExpectedText {
            subject: Subject::File(file.path),
            tests: file.value,
        });
    }

    for node in table.or_default("absent", one_or_more)? {
        let path = absent_path(&node, &expect.texts)?;
        expect.facts.push(Fact::Absent(path));
    }

    let tool_calls = turns.iter().flat_map(|turn| turn.reply.calls()).count();
    let results = table.or_default("results", one_or_more)?;
    for (position, node) in results.iter().enumerate() {
        add_tool_result(node, position, tool_calls, &mut expect)?;
    }
    Ok(expect)
}

fn table<'a>(node: &Node<'a>) -> Read<Table<'a>> {
    let mut text_keys = Vec::new();
    for (prefix, _) in SUBJECTS_BY_PREFIX {
        text_keys.extend(TEST_KEYS.map(|test| format!("{prefix}{test}")));
    }
    let mut keys: Vec<_> = text_keys.iter().map(String::as_str).collect();
    keys.extend(OTHER_KEYS);
    node.table(&keys)
}

fn one_or_more<'a>(node: &Node<'a>) -> Read<Vec<Node<'a>>> {
    let items = node.items();
    node.ensure(
        !items.is_empty(),
        "an empty list checks nothing; fill it in or remove it",
    )?;
    Ok(items)
}

/// The tests of one text, from the keys of `table` that start with `prefix`.
fn tests(table: &Table, prefix: &str) -> Read<Vec<Test>> {
    let mut tests = Vec::new();
    if let Some(node) = table.get(&format!("{prefix}equals")) {
        tests.push(Test::Equals(node.plain()?));
    }
    for node in table.or_default(&format!("{prefix}contains"), one_or_more)? {
        tests.push(Test::Contains(part_to_look_for(&node)?));
    }
    for node in table.or_default(&format!("{prefix}lacks"), one_or_more)? {
        tests.push(Test::Lacks(part_to_look_for(&node)?));
    }
    Ok(tests)
}

fn part_to_look_for(node: &Node) -> Read<String> {
    let part = node.plain()?;
    node.ensure(
        !part.is_empty(),
        "every text contains the empty string, so it checks nothing",
    )?;
    Ok(part)
}

fn file_tests(node: &Node) -> Read<Vec<Test>> {
    if !node.is_table() {
        return Ok(vec![Test::Equals(node.plain()?)]);
    }
    let tests = tests(&node.table(&TEST_KEYS)?, "")?;
    node.ensure(
        !tests.is_empty(),
        "it checks nothing; give `equals`, `contains` or `lacks`",
    )?;
    Ok(tests)
}

fn absent_path(node: &Node, texts: &[ExpectedText]) -> Read<String> {
    let path = workspace_path(node, &node.filled()?)?;
    let looks_expanded = path.contains('*') || path.contains("{{") || path.starts_with(['~', '$']);
    node.ensure(
        !looks_expanded,
        "this is no pattern and nothing in it is expanded, so it would always hold; name the file",
    )?;

    let file = Subject::File(path.clone());
    let must_exist = texts.iter().any(|text| text.subject == file);
    node.ensure(!must_exist, "`expect.files` wants this file to exist")?;
    Ok(path)
}

/// Reads the entry at `position` in `results`, for a script with this many tool calls.
fn add_tool_result(
    node: &Node,
    position: usize,
    tool_calls: usize,
    expect: &mut Expect,
) -> Read<()> {
    let table = node.table(&[&["index", "is_error"], &TEST_KEYS[..]].concat())?;
    let index = table.optional("index", count)?.unwrap_or(position);
    if index >= tool_calls {
        return table.get("index").unwrap_or(node).fail(format!(
            "there is no result {index}: results count from 0, \
             and the script's tool calls number {tool_calls}"
        ));
    }

    let tests = tests(&table, "")?;
    let is_error = table.optional("is_error", Node::flag)?;
    node.ensure(
        !tests.is_empty() || is_error.is_some(),
        "it checks nothing; give `equals`, `contains`, `lacks` or `is_error`",
    )?;

    // Even without tests, this entry makes a missing result a failure.
    let subject = Subject::ToolResult(index);
    expect.texts.push(ExpectedText { subject, tests });
    if let Some(is_error) = is_error {
        expect.facts.push(Fact::IsError { index, is_error });
    }
    Ok(())
}

fn facts(table: &Table, turn_count: usize) -> Read<Vec<Fact>> {
    let mut facts = Vec::new();
    if let Some(node) = table.get("requests") {
        facts.push(Fact::Requests(requests(node, turn_count)?));
    }
    if let Some(node) = table.get("attempts") {
        facts.push(Fact::Attempts(attempts(node, turn_count)?));
    }
    if let Some(node) = table.get("streamed") {
        facts.push(Fact::Streamed(node.flag()?));
    }
    if let Some(node) = table.get("usage") {
        facts.push(Fact::Usage(usage(node)?));
    }
    if let Some(node) = table.get("exit_code") {
        facts.push(Fact::ExitCode(exit_code(node)?));
    }
    Ok(facts)
}

fn requests(node: &Node, turn_count: usize) -> Read<usize> {
    let requests: usize = count(node)?;
    if requests < turn_count {
        return node.fail(format!(
            "each of the script's turns takes a request, so it is at least {turn_count}"
        ));
    }
    Ok(requests)
}

fn attempts(node: &Node, turn_count: usize) -> Read<Vec<usize>> {
    let counts = node.each(positive_count)?;
    if counts.len() != turn_count {
        return node.fail(format!(
            "give one count for each turn, which makes {turn_count}"
        ));
    }
    Ok(counts)
}

fn exit_code(node: &Node) -> Read<i32> {
    let code = node.integer(0..=255)?;
    node.ensure(
        !matches!(code, 126 | 127),
        "126 and 127 mean that a program did not start, which always fails",
    )?;
    Ok(code)
}
