//! Reads `[expect]`. An expectation that would always hold, or never could, is refused.

use parity_sdk::model::McpCall;

use super::events;
use super::text_tests::{TEST_KEYS, one_or_more, tests, text_or_tests};
use super::values::{self, count, positive_count, usage, workspace_path};
use crate::document::{Node, Read, Table};
use crate::program::{Content, Expect, ExpectedText, Fact, Subject, Turn};

/// The texts whose keys are a prefix and a test, such as `final_contains`.
const SUBJECTS_BY_PREFIX: [(&str, Subject); 4] = [
    ("final_", Subject::FinalMessage),
    ("stdout_", Subject::Stdout),
    ("stderr_", Subject::Stderr),
    ("model_", Subject::Model),
];
const OTHER_KEYS: [&str; 13] = [
    "sound",
    "files",
    "absent",
    "home_files",
    "home_absent",
    "events",
    "mcp_calls",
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
        sound: table.or_default("sound", Node::flag)?,
        texts: Vec::new(),
        facts: facts(&table, turns.len())?,
    };

    for (prefix, subject) in SUBJECTS_BY_PREFIX {
        let tests = tests(&table, prefix)?;
        if !tests.is_empty() {
            expect.texts.push(ExpectedText { subject, tests });
        }
    }

    for file in table.or_default("files", |node| values::files(node, text_or_tests))? {
        expect.texts.push(ExpectedText {
            subject: Subject::File(file.path),
            tests: file.value,
        });
    }

    for node in table.or_default("absent", one_or_more)? {
        let path = absent_path(&node, &expect.texts)?;
        expect.facts.push(Fact::Absent(path));
    }

    for file in table.or_default("home_files", |node| values::files(node, text_or_tests))? {
        expect.texts.push(ExpectedText {
            subject: Subject::HomeFile(file.path),
            tests: file.value,
        });
    }
    for node in table.or_default("home_absent", one_or_more)? {
        let pattern = workspace_path(&node, &node.filled()?)?;
        node.ensure(
            !pattern.starts_with(['~', '$']),
            "nothing here is expanded, so it would always hold; start the path inside the home",
        )?;
        node.ensure(
            !pattern.contains("**") && !pattern.contains(['[', '{']),
            "the only wildcards are `?` and `*`, which also matches a `/`; as it is, this may always hold",
        )?;
        expect.facts.push(Fact::AbsentFromHome(pattern));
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
    let table = node.table(&[&["index", "is_error", "effect"], &TEST_KEYS[..]].concat())?;
    let index = table.optional("index", count)?.unwrap_or(position);
    if index >= tool_calls {
        return table.get("index").unwrap_or(node).fail(format!(
            "there is no result {index}: results count from 0, \
             and the script's tool calls number {tool_calls}"
        ));
    }

    let tests = tests(&table, "")?;
    let is_error = table.optional("is_error", Node::flag)?;
    let effect = table.optional("effect", |node| effect(node, index))?;
    node.ensure(
        !tests.is_empty() || is_error.is_some() || effect.is_some(),
        "it checks nothing; give `equals`, `contains`, `lacks`, `is_error` or `effect`",
    )?;
    expect.facts.extend(effect);

    // Even without tests, this entry makes a missing result a failure.
    let subject = Subject::ToolResult(index);
    expect.texts.push(ExpectedText { subject, tests });
    if let Some(is_error) = is_error {
        expect.facts.push(Fact::IsError { index, is_error });
    }
    Ok(())
}

fn effect(node: &Node, index: usize) -> Read<Fact> {
    let table = node.table(&["file", "text", "base64"])?;
    let content = match (table.get("text"), table.get("base64")) {
        (Some(text), None) => Content::Text(text.plain()?),
        (None, Some(encoded)) => Content::Bytes(values::base64(encoded)?),
        _ => return node.fail("an effect has either a `text` or a `base64`"),
    };
    let file = table.need("file")?;
    Ok(Fact::Effect {
        index,
        path: workspace_path(file, &file.filled()?)?,
        content,
    })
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
    if let Some(node) = table.get("events") {
        facts.push(Fact::Events(events::read(node)?));
    }
    if let Some(node) = table.get("mcp_calls") {
        facts.push(Fact::McpCalls(node.each(mcp_call)?));
    }
    Ok(facts)
}

fn mcp_call(node: &Node) -> Read<McpCall> {
    let table = node.table(&["server", "tool", "input"])?;
    Ok(McpCall {
        server: table.need("server")?.filled()?,
        tool: table.need("tool")?.filled()?,
        input: table.or_default("input", |node| node.json(Node::plain))?,
    })
}

fn requests(node: &Node, turn_count: usize) -> Read<usize> {
    let requests: usize = count(node)?;
    if requests < turn_count {
        return node.fail(format!(
            "each of the script's turns takes a request, so it is at least {turn_count}"
        ));
    }
    node.ensure(
        turn_count > 0 || requests == 0,
        "the script has no turn to answer a request with",
    )?;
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
