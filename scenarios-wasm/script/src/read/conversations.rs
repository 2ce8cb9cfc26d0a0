//! Reads a script's turns: those of the main conversation, which may be in steps, and those of its threads.

use std::collections::BTreeMap;

use parity_sdk::model::{Thread, UserStep};

use super::{request, step, turn, values};
use crate::document::{Lines, Node, Read, Table};
use crate::program::{StepPart, Turn};

#[derive(Default)]
pub struct Conversations {
    /// The turns of the main conversation, through all its steps.
    pub turns: Vec<Turn>,
    /// The user's side of each step.
    pub steps: Vec<UserStep>,
    /// The model's side of each step.
    pub step_parts: Vec<StepPart>,
    pub threads: BTreeMap<Thread, Vec<Turn>>,
}

impl Conversations {
    pub fn all_turns(&self) -> impl Iterator<Item = &Turn> {
        self.turns.iter().chain(self.threads.values().flatten())
    }
}

pub fn read(script: &Table, lines: &Lines) -> Read<Conversations> {
    let context_window = script.optional("context_window", values::positive_count)?;
    let mut found = Conversations::default();
    match (script.get("turn"), script.get("step")) {
        (Some(turns), Some(_)) => {
            return turns
                .fail("in a script with steps, each turn belongs to one: write [[step.turn]]");
        }
        (Some(turns), None) => found.turns = plain_turns(script, turns, lines)?,
        (None, Some(steps)) => add_steps(steps, lines, &mut found)?,
        (None, None) => {}
    }
    for turn in &mut found.turns {
        turn.reply.context_window = turn.reply.context_window.or(context_window);
    }

    for thread in [Thread::Subagent, Thread::Summary] {
        if let Some(node) = script.get(thread.name()) {
            found
                .threads
                .insert(thread, thread_turns(thread, node, lines)?);
        }
    }
    Ok(found)
}

fn one_turn(node: &Node, lines: &Lines) -> Read<Turn> {
    let table = turn::table(node, &["expect"])?;
    let mut turn = turn::read(&table)?;
    turn.line = lines.number_at(node.offset());
    turn.expect = table.or_default("expect", request::read)?;
    Ok(turn)
}

/// The turns of a script without steps, which may also be transcripts or embeddings.
fn plain_turns(script: &Table, list: &Node, lines: &Lines) -> Read<Vec<Turn>> {
    let turns = list.each(|node| one_turn(node, lines))?;
    for (node, turn) in list.items().iter().zip(&turns) {
        if let Some(window) = script.get("context_window") {
            window.ensure(turns[0].is_chat(), "only a chat has a context window")?;
        }
        node.ensure(
            turn.is_spoken() == turns[0].is_spoken(),
            "either every turn of a script has a `transcript`, or none has",
        )?;
        node.ensure(
            !turn.gives_embeddings() || turns.len() == 1,
            "a turn with `embeddings` answers every request for them, so it is its script's only turn; \
             move it to a script of its own",
        )?;
        node.ensure(
            turn.is_chat() || turn.expect.is_empty(),
            "only the request for a chat's turn can be checked; remove `expect`",
        )?;
    }
    Ok(turns)
}

fn chat_turns(list: &Node, lines: &Lines) -> Read<Vec<Turn>> {
    list.each(|node| {
        let turn = one_turn(node, lines)?;
        node.ensure(turn.is_chat(), "only a chat's turn can be here")?;
        Ok(turn)
    })
}

fn add_steps(list: &Node, lines: &Lines, found: &mut Conversations) -> Read<()> {
    for node in list.items() {
        let table = node.table(&step::KEYS)?;
        let step = step::users_side(&table, found.steps.is_empty())?;
        let turns = table.or_default("turn", |list| chat_turns(list, lines))?;
        node.ensure(
            step.interrupt.is_some() || !turns.last().is_some_and(Turn::calls_a_tool),
            "the step's last turn calls a tool, so no run can pass; add a turn to answer the results",
        )?;

        let first = found.turns.len();
        found.turns.extend(turns);
        let part = step::models_side(&table, first..found.turns.len())?;
        found.steps.push(step);
        found.step_parts.push(part);
    }
    Ok(())
}

fn thread_turns(thread: Thread, list: &Node, lines: &Lines) -> Read<Vec<Turn>> {
    let turns = chat_turns(list, lines)?;
    list.ensure(!turns.is_empty(), "it has no turn; add one, or remove it")?;
    list.ensure(
        thread != Thread::Summary || turns.len() == 1,
        "one turn answers every request for a summary; write [summary] once",
    )?;
    list.ensure(
        !turns.last().is_some_and(Turn::calls_a_tool),
        "its last turn calls a tool, so no run can pass; end it with a text",
    )?;
    Ok(turns)
}
