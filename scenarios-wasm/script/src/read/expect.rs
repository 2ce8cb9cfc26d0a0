//! `[expect]`. An expectation that would always hold, or never could, is refused.

use parity_sdk::Result;

use super::{MAX, by_path, usage, workspace_path};
use crate::node::{Node, Table};
use crate::program::{Expect, Fact, Subject, Test, Turn};

const TESTS: [&str; 3] = ["equals", "contains", "lacks"];
const TEXTS: [(&str, Subject); 4] = [
    ("final_", Subject::Final),
    ("stdout_", Subject::Stdout),
    ("stderr_", Subject::Stderr),
    ("model_", Subject::Model),
];
const OTHERS: [&str; 8] = [
    "files",
    "absent",
    "results",
    "requests",
    "attempts",
    "streamed",
    "usage",
    "exit_code",
];

pub fn read(node: &Node, turns: &[Turn]) -> Result<Expect> {
    let text_keys: Vec<_> = TEXTS
        .iter()
        .flat_map(|(prefix, _)| TESTS.map(|test| format!("{prefix}{test}")))
        .collect();
    let table = node.table(
        &text_keys
            .iter()
            .map(String::as_str)
            .chain(OTHERS)
            .collect::<Vec<_>>(),
    )?;
    let mut expect = Expect {
        texts: Vec::new(),
        facts: facts(&table, turns.len())?,
    };
    for (prefix, subject) in TEXTS {
        let tests = tests(&table, prefix)?;
        expect
            .texts
            .extend((!tests.is_empty()).then_some((subject, tests)));
    }
    let files = table.or_default("files", |node| by_path(node, file))?;
    expect.texts.extend(
        files
            .into_iter()
            .map(|(path, tests)| (Subject::File(path), tests)),
    );
    for node in table.or_default("absent", some)? {
        let path = workspace_path(&node, &node.words()?)?;
        let expands = path.contains('*') || path.contains("{{") || path.starts_with(['~', '$']);
        node.ensure(
            !expands,
            "this is no pattern and nothing in it is expanded, so it would always hold; name the file",
        )?;
        let wanted = expect
            .texts
            .iter()
            .any(|(subject, _)| matches!(subject, Subject::File(file) if *file == path));
        node.ensure(!wanted, "`expect.files` wants this file to exist")?;
        expect.facts.push(Fact::Absent(path));
    }
    let calls = turns.iter().flat_map(|turn| turn.reply.calls()).count();
    for (position, node) in table.or_default("results", some)?.iter().enumerate() {
        result(node, position, calls, &mut expect)?;
    }
    Ok(expect)
}

fn some<'a>(node: &Node<'a>) -> Result<Vec<Node<'a>>> {
    let items = node.items();
    node.ensure(
        !items.is_empty(),
        "an empty list checks nothing; fill it in or remove it",
    )
    .map(|()| items)
}

fn tests(table: &Table, prefix: &str) -> Result<Vec<Test>> {
    let mut tests = Vec::from_iter(
        table
            .optional(&format!("{prefix}equals"), Node::string)?
            .map(Test::Equals),
    );
    for (key, test) in [
        ("contains", Test::Contains as fn(String) -> Test),
        ("lacks", Test::Lacks),
    ] {
        for node in table.or_default(&format!("{prefix}{key}"), some)? {
            let part = node.string()?;
            node.ensure(
                !part.is_empty(),
                "every text contains the empty string, so it checks nothing",
            )?;
            tests.push(test(part));
        }
    }
    Ok(tests)
}

fn file(node: &Node) -> Result<Vec<Test>> {
    if !node.is_table() {
        return Ok(vec![Test::Equals(node.string()?)]);
    }
    let tests = tests(&node.table(&TESTS)?, "")?;
    node.ensure(
        !tests.is_empty(),
        "it checks nothing; give `equals`, `contains` or `lacks`",
    )
    .map(|()| tests)
}

fn result(node: &Node, position: usize, calls: usize, expect: &mut Expect) -> Result<()> {
    let table = node.table(&[&["index", "is_error"], &TESTS[..]].concat())?;
    let index = table
        .optional("index", |node| node.integer(0..=MAX))?
        .unwrap_or(position);
    let beyond = format!(
        "there is no result {index}: results count from 0, and the script's tool calls number {calls}"
    );
    table
        .get("index")
        .unwrap_or(node)
        .ensure(index < calls, &beyond)?;
    let (tests, is_error) = (tests(&table, "")?, table.optional("is_error", Node::flag)?);
    let checks = !tests.is_empty() || is_error.is_some();
    node.ensure(
        checks,
        "it checks nothing; give `equals`, `contains`, `lacks` or `is_error`",
    )?;
    expect.texts.push((Subject::Result(index), tests));
    expect
        .facts
        .extend(is_error.map(|is_error| Fact::IsError(index, is_error)));
    Ok(())
}

fn facts(table: &Table, turns: usize) -> Result<Vec<Fact>> {
    let requests = |node: &Node| {
        let count = node.integer(0..=MAX)?;
        node.ensure(
            count >= turns,
            &format!("each of the script's turns takes a request, so it is at least {turns}"),
        )?;
        Ok(Fact::Requests(count))
    };
    let attempts = |node: &Node| {
        let counts = node.each(|node| node.integer(1..=MAX))?;
        node.ensure(
            counts.len() == turns,
            &format!("give one count for each turn, which makes {turns}"),
        )?;
        Ok(Fact::Attempts(counts))
    };
    let exit_code = |node: &Node| {
        let code = node.integer(0..=255)?;
        node.ensure(
            !matches!(code, 126 | 127),
            "126 and 127 mean that a program did not start, which always fails",
        )?;
        Ok(Fact::ExitCode(code))
    };
    let facts = [
        table.optional("requests", requests)?,
        table.optional("attempts", attempts)?,
        table.optional("streamed", Node::flag)?.map(Fact::Streamed),
        table.optional("usage", usage)?.map(Fact::Usage),
        table.optional("exit_code", exit_code)?,
    ];
    Ok(facts.into_iter().flatten().collect())
}
