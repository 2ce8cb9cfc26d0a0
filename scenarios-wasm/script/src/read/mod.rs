//! From the text of a script or an inline reply to a scenario.
//!
//! Whatever can be found wrong without a run is found here. This file reads the top level, and
//! each section of a script has a file beside it.

mod conversations;
mod delivery;
mod embeddings;
mod events;
mod expect;
mod mcp;
mod raw;
mod request;
mod setup;
mod step;
mod text_tests;
mod tokens;
mod tool_call;
mod turn;
mod values;
mod when;

use std::path::Path;

use parity_sdk::model::{Portable, Scenario, Setup, Source};

use crate::document::{Item, Lines, Node, Read, Table};
use crate::program::{Expect, Fact, Program, Script, Subject, Turn};
use crate::wording::quoted;
use conversations::Conversations;

const MAX_NAME_CHARS: usize = 100;
const SCRIPT_KEYS: [&str; 13] = [
    "name",
    "description",
    "category",
    "parity_refs",
    "needs",
    "when",
    "context_window",
    "setup",
    "turn",
    "step",
    "subagent",
    "summary",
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
        embeddings: turn.gives_embeddings(),
        data: Program::encode_inline(&turn),
        ..Scenario::default()
    })
}

pub fn script(source: &Source) -> Read<Scenario> {
    let document = Item::parse_toml(&source.text)?;
    let script = Node::root(&document).table(&SCRIPT_KEYS)?;

    let mut setup = script.or_default("setup", setup::read)?;
    let found = conversations::read(&script, &Lines::new(&source.text))?;
    let expect = script.or_default("expect", |node| expect::read(node, &found.turns))?;
    complete_setup(&mut setup, &found, &expect);
    refuse_what_cannot_pass(&script, &setup, &found)?;
    if let Some(node) = script.get("expect") {
        refuse_what_cannot_hold(node, &expect, &setup, &found)?;
    }

    Ok(Scenario {
        needs: needs(&script, &found, &expect)?,
        name: name(&script, &source.path)?,
        category: script.or_default("category", Node::plain)?,
        // A description is prose about the script, and so may well speak of its templates.
        description: script.or_default("description", Node::verbatim)?.into(),
        parity_refs: script.list("parity_refs", Node::filled)?,
        when: script.optional("when", when::of_script)?,
        embeddings: found.turns.iter().any(Turn::gives_embeddings),
        uses: portable_tools(&found, Portable::OPTIONAL),
        threads: found.threads.keys().copied().collect(),
        steps: found.steps,
        setup,
        data: Program::encode_script(&Script {
            turns: found.turns,
            steps: found.step_parts,
            threads: found.threads,
            expect,
        }),
        ..Scenario::default()
    })
}

/// Adds to the set-up what the expectations need of the host.
fn complete_setup(setup: &mut Setup, found: &Conversations, expect: &Expect) {
    setup.inspect = found.all_turns().any(|turn| !turn.expect.is_empty())
        || found.step_parts.iter().any(|step| !step.events.is_empty());
    if expect.sound {
        setup.any_exit = true;
        setup.slow_retries = true;
    }
    for fact in &expect.facts {
        match fact {
            Fact::ExitCode(1..) => setup.any_exit = true,
            Fact::Requests(0) => setup.no_request = true,
            Fact::Events(_) => setup.inspect = true,
            Fact::AbsentFromHome(pattern) => setup.home_files.push(pattern.clone()),
            _ => {}
        }
    }
    for text in &expect.texts {
        if let Subject::HomeFile(pattern) = &text.subject {
            setup.home_files.push(pattern.clone());
        }
    }
}

fn refuse_what_cannot_pass(script: &Table, setup: &Setup, found: &Conversations) -> Read<()> {
    let advice = if found.steps.is_empty() {
        "a script needs at least one [[turn]]"
    } else {
        "a script with steps needs at least one [[step.turn]]"
    };
    // Under `serve`, a script may be there for its MCP servers alone.
    script.node.ensure(
        !found.turns.is_empty() || setup.no_request || !setup.mcp.is_empty(),
        advice,
    )?;
    if !found.steps.is_empty() {
        return script.or_default("setup", setup::refuse_beside_steps);
    }

    // A client of `serve` need not answer a tool call. Expectations are for `run`, where an agent must.
    let must_answer = script.has("expect") && setup.interrupt.is_none();
    let nodes = script.get("turn").map(Node::items).unwrap_or_default();
    match nodes.last() {
        Some(last) if must_answer && found.turns.last().is_some_and(Turn::calls_a_tool) => last.fail(
            "the last turn calls a tool, so no run can pass; add a [[turn]] to answer the results",
        ),
        _ => Ok(()),
    }
}

fn refuse_what_cannot_hold(
    node: &Node,
    expect: &Expect,
    setup: &Setup,
    found: &Conversations,
) -> Read<()> {
    for fact in &expect.facts {
        match fact {
            Fact::Usage(_) => node.ensure(
                found.steps.is_empty(),
                "a live agent reports no `usage`; remove it, or the steps",
            )?,
            Fact::McpCalls(calls) => {
                for call in calls {
                    let server = quoted(&call.server);
                    node.ensure(
                        setup.mcp.contains_key(&call.server),
                        &format!("`mcp_calls` names the server {server}, which `setup.mcp` lacks"),
                    )?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// The capabilities that the script lists, and those that its turns and expectations imply.
fn needs(script: &Table, found: &Conversations, expect: &Expect) -> Read<Vec<String>> {
    let mut needs = script.list("needs", Node::filled)?;
    if found.turns.iter().any(Turn::is_spoken) {
        needs.push("speech".into());
    }
    if found.turns.iter().any(Turn::gives_embeddings) {
        needs.push("embeddings".into());
    }
    let is_usage = |fact: &Fact| matches!(fact, Fact::Usage(_));
    if expect.facts.iter().any(is_usage) {
        needs.push("usage".into());
    }

    for tool in portable_tools(found, &Portable::ALL) {
        let need = tool.name().to_owned();
        if !needs.contains(&need) {
            needs.push(need);
        }
    }
    Ok(needs)
}

/// Those of these tools that the script calls, in the order of their first calls.
fn portable_tools(found: &Conversations, among: &[Portable]) -> Vec<Portable> {
    let calls = found.all_turns().flat_map(|turn| turn.reply.calls());
    let mut tools = Vec::new();
    for tool in calls.filter_map(|call| call.portable) {
        if among.contains(&tool) && !tools.contains(&tool) {
            tools.push(tool);
        }
    }
    tools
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
