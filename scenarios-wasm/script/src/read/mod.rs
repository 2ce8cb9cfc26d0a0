//! From the text of a script or an inline reply to a scenario.
//!
//! Whatever can be found wrong without a run is found here. This file reads the top level, and
//! each section of a script has a file beside it.

mod delivery;
mod embeddings;
mod expect;
mod setup;
mod tokens;
mod tool_call;
mod turn;
mod values;
mod when;

use std::path::Path;

use parity_sdk::model::{Scenario, Source};

use crate::document::{Item, Lines, Node, Read, Table};
use crate::program::{Expect, Fact, Program, Turn};
use crate::wording::quoted;

const MAX_NAME_CHARS: usize = 100;
const SCRIPT_KEYS: [&str; 9] = [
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
/// What an inline reply has besides a turn's keys. The host reads `times`, and takes it out.
const INLINE_KEYS: [&str; 2] = ["when", "times"];

pub fn inline_reply(json: &str) -> Read<Scenario> {
    let document = Item::parse_json_object(json)?;
    let table = turn::table(&Node::root(&document), &INLINE_KEYS)?;
    let turn = turn::read(&table)?;
    if let Some(node) = table.get("faults") {
        delivery::refuse_unreachable(node, &turn.reply.faults)?;
    }

    // Templates see nothing before the latest prompt, so the reply never asks for `history`.
    Ok(Scenario {
        name: "inline".into(),
        when: table.or_default("when", when::of_inline_reply)?,
        embeddings: gives_embeddings(&turn),
        data: Program::encode_inline(&turn),
        ..Scenario::default()
    })
}

pub fn script(source: &Source) -> Read<Scenario> {
    let document = Item::parse_toml(&source.text)?;
    let script = Node::root(&document).table(&SCRIPT_KEYS)?;

    let mut setup = script.or_default("setup", setup::read)?;
    let turns = turns(&script, &Lines::new(&source.text))?;
    let expect = script.or_default("expect", |node| expect::read(node, &turns))?;
    // A client of `serve` need not answer a tool call. Expectations are for `run`, where an agent must.
    if script.has("expect") {
        refuse_tool_call_in_last_turn(&script, &turns)?;
    }

    let expects_failure = |fact: &Fact| matches!(fact, Fact::ExitCode(1..));
    if expect.facts.iter().any(expects_failure) {
        setup.any_exit = true;
    }

    Ok(Scenario {
        needs: needs(&script, &turns, &expect)?,
        name: name(&script, &source.path)?,
        category: script.or_default("category", Node::plain)?,
        // A description is prose about the script, and so may well speak of its templates.
        description: script.or_default("description", Node::verbatim)?.into(),
        parity_refs: script.list("parity_refs", Node::filled)?,
        when: script.optional("when", when::of_script)?,
        embeddings: turns.iter().any(gives_embeddings),
        setup,
        data: Program::encode_script(&turns, &expect),
        ..Scenario::default()
    })
}

/// Reads the turns, of which there is at least one.
fn turns(script: &Table, lines: &Lines) -> Read<Vec<Turn>> {
    let nodes = script.get("turn").map(Node::items).unwrap_or_default();
    if nodes.is_empty() {
        return script.node.fail("a script needs at least one [[turn]]");
    }

    let mut turns = Vec::new();
    for node in &nodes {
        let mut turn = turn::read(&turn::table(node, &[])?)?;
        turn.line = lines.number_at(node.offset());
        turns.push(turn);
    }

    for (node, turn) in nodes.iter().zip(&turns) {
        node.ensure(
            is_spoken(turn) == is_spoken(&turns[0]),
            "either every turn of a script has a `transcript`, or none has",
        )?;
        node.ensure(
            !gives_embeddings(turn) || turns.len() == 1,
            "a turn with `embeddings` answers every request for them, so it is its script's only turn; \
             move it to a script of its own",
        )?;
    }
    Ok(turns)
}

fn is_spoken(turn: &Turn) -> bool {
    turn.reply.utterance.is_some()
}

fn gives_embeddings(turn: &Turn) -> bool {
    turn.reply.embeddings.is_some()
}

fn refuse_tool_call_in_last_turn(script: &Table, turns: &[Turn]) -> Read<()> {
    let last = turns.len() - 1;
    let nodes = script.need("turn")?.items();
    nodes[last].ensure(
        turns[last].reply.calls().next().is_none(),
        "the last turn calls a tool, so no run can pass; add a [[turn]] to answer the results",
    )
}

/// The capabilities that the script lists, and those that its turns and expectations imply.
fn needs(script: &Table, turns: &[Turn], expect: &Expect) -> Read<Vec<String>> {
    let mut needs = script.list("needs", Node::filled)?;
    if turns.iter().any(is_spoken) {
        needs.push("speech".into());
    }
    if turns.iter().any(gives_embeddings) {
        needs.push("embeddings".into());
    }
    let is_usage = |fact: &Fact| matches!(fact, Fact::Usage(_));
    if expect.facts.iter().any(is_usage) {
        needs.push("usage".into());
    }

    let tool_calls = turns.iter().flat_map(|turn| turn.reply.calls());
    for tool in tool_calls.filter_map(|call| call.portable) {
        let need = tool.name().to_owned();
        if !needs.contains(&need) {
            needs.push(need);
        }
    }
    Ok(needs)
}

/// The scenario's name, which is the file's unless the script gives one.
fn name(script: &Table, path: &str) -> Read<String> {
    let name = match script.get("name") {
        Some(node) => node.filled()?,
        None => {
            let stem = Path::new(path).file_stem().unwrap_or_default();
            stem.to_string_lossy().into_owned()
        }
    };

    let is_name_char = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let is_valid = name.chars().all(is_name_char)
        && !name.starts_with('-')
        && name.chars().count() <= MAX_NAME_CHARS;
    if is_valid {
        return Ok(name);
    }

    let at_fault = script.get("name").unwrap_or(&script.node);
    at_fault.fail(format!(
        "{} cannot name a scenario; set `name` to at most {MAX_NAME_CHARS} letters, digits, \
         `_` and `-`, not starting with `-`",
        quoted(&name)
    ))
}
