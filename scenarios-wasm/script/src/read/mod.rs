//! From a script's text to a scenario. Whatever can be found wrong without a run is found here.

mod expect;
mod setup;
mod turn;

use std::path::{Component, Path};

use parity_sdk::Result;
use parity_sdk::model::{Scenario, Source, Usage, When};

use crate::node::{Document, Node, Table, quoted};
use crate::program::{Fact, Program};

/// The largest count or number of milliseconds.
const MAX: i64 = 1_000_000_000;
const KEYS: [&str; 9] = [
    "name",
    "description",
    "category",
    "parity_refs",
    "needs",
    "when",
    "setup",
    "turn",
    "expect",
];

pub fn scenario(source: &Source) -> Result<Scenario> {
    let document = Document::parse(&source.path, &source.text)?;
    let script = document.root().table(&KEYS)?;
    let mut setup = script.or_default("setup", setup::read)?;
    let turns = script.list("turn", turn::read)?;
    script
        .node
        .ensure(!turns.is_empty(), "a script needs at least one [[turn]]")?;
    let is_spoken = |index: usize| turns[index].reply.utterance.is_some();
    for (index, node) in script.need("turn")?.items().iter().enumerate() {
        node.ensure(
            is_spoken(index) == is_spoken(0),
            "either every turn of a script has a `transcript`, or none has",
        )?;
    }
    let expect = script.or_default("expect", |node| expect::read(node, &turns))?;
    // A client of `serve` need not answer a call. Expectations are for `run`, where an agent must.
    if let (Some(_), Some(node), Some(last)) = (
        script.get("expect"),
        script.need("turn")?.items().last(),
        turns.last(),
    ) {
        let advice =
            "the last turn calls a tool, so no run can pass; add a [[turn]] to answer the results";
        node.ensure(last.reply.calls().count() == 0, advice)?;
    }
    setup.any_exit |= expect
        .facts
        .iter()
        .any(|fact| matches!(fact, Fact::ExitCode(1..)));

    let mut needs = script.list("needs", Node::words)?;
    needs.extend(is_spoken(0).then(|| "speech".into()));
    needs.extend(
        expect
            .facts
            .iter()
            .any(|fact| matches!(fact, Fact::Usage(..)))
            .then(|| "usage".into()),
    );
    for tool in turns
        .iter()
        .flat_map(|turn| turn.reply.calls())
        .filter_map(|call| call.portable)
    {
        if !needs.iter().any(|need| need == tool.name()) {
            needs.push(tool.name().into());
        }
    }
    Ok(Scenario {
        name: name(&script, &source.path)?,
        category: script.or_default("category", Node::string)?,
        description: script.or_default("description", Node::string)?,
        parity_refs: script.list("parity_refs", Node::words)?,
        when: script.optional("when", when)?,
        needs,
        setup,
        data: Program::pack(&turns, &expect),
        ..Scenario::default()
    })
}

fn name(script: &Table, path: &str) -> Result<String> {
    let stem = || {
        Path::new(path)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let name = script.optional("name", Node::words)?.unwrap_or_else(stem);
    let fits = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    if name.chars().all(fits) && !name.starts_with('-') && name.chars().count() <= 100 {
        return Ok(name);
    }
    let rule = "set `name` to at most 100 letters, digits, `_` and `-`, not starting with `-`";
    script
        .get("name")
        .unwrap_or(&script.node)
        .fail(format!("{} cannot name a scenario; {rule}", quoted(&name)))
}

fn when(node: &Node) -> Result<When> {
    let table = node.table(&["prompt_contains", "model"])?;
    let when = When {
        prompt_contains: table.optional("prompt_contains", Node::words)?,
        model: table.optional("model", Node::words)?,
        ..When::default()
    };
    node.ensure(
        when != When::default(),
        "it has no condition; to answer every request, use `model = \"*\"`",
    )?;
    Ok(when)
}

fn usage(node: &Node) -> Result<Usage> {
    let table = node.table(&["input_tokens", "output_tokens"])?;
    let count = |key| table.need(key)?.integer(0..=MAX);
    Ok(Usage {
        input_tokens: count("input_tokens")?,
        output_tokens: count("output_tokens")?,
    })
}

/// A file's path in the workspace, in one spelling.
fn workspace_path(node: &Node, path: &str) -> Result<String> {
    let parts = Path::new(path)
        .components()
        .filter(|part| *part != Component::CurDir);
    let names = parts.map(|part| {
        if let Component::Normal(name) = part {
            name.to_str()
        } else {
            None
        }
    });
    match names.collect::<Option<Vec<_>>>() {
        Some(names) if !names.is_empty() && !path.contains('\0') => Ok(names.join("/")),
        _ => node.fail(format!(
            "{} is not inside the workspace; use a relative path without `..`",
            quoted(path)
        )),
    }
}

/// Reads a table of files by path.
fn by_path<T>(node: &Node, read: impl Fn(&Node) -> Result<T>) -> Result<Vec<(String, T)>> {
    let mut seen = std::collections::BTreeSet::new();
    let file = |(name, node): (&str, Node)| {
        let path = workspace_path(&node, name)?;
        node.ensure(seen.insert(path.clone()), "this file is listed twice")?;
        // TOML reads `note.txt = ""` as a table `note` with a key `txt`.
        let hint = if node.is_table() && !name.contains('.') {
            "; a path with a dot needs quotes"
        } else {
            ""
        };
        Ok((path, read(&node).map_err(|error| error + hint)?))
    };
    node.entries()?.into_iter().map(file).collect()
}
