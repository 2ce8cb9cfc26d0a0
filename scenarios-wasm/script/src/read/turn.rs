//! Reads one turn: a `[[turn]]` of a script, or an inline reply.
//!
//! A turn is the model's side of a chat, the transcript of some audio, or embeddings.

use parity_sdk::Reply;
use parity_sdk::model::{Output, Utterance};

use super::values::{count, positive_count};
use super::{delivery, embeddings, raw, tokens, tool_call};
use crate::document::{Node, Read, Table};
use crate::program::Turn;

const CHAT_KEYS: [&str; 15] = [
    "text",
    "json",
    "refusal",
    "thinking",
    "tools",
    "usage",
    "stop",
    "model",
    "chunk_chars",
    "pacing",
    "faults",
    "variant",
    "context_window",
    "headers",
    "raw",
];
/// The keys that each give the reply's text.
const TEXT_KEYS: [&str; 3] = ["text", "json", "refusal"];
const SPEECH_KEYS: [&str; 4] = ["transcript", "interim", "audio_ms", "speaker"];

/// The turn's table. It has the keys of one kind of turn, and none besides but `other_keys`.
pub fn table<'a>(node: &Node<'a>, other_keys: &[&str]) -> Read<Table<'a>> {
    let table =
        node.table(&[&CHAT_KEYS[..], &SPEECH_KEYS, &["embeddings"], other_keys].concat())?;
    if table.has("embeddings") {
        return node.table(&[&embeddings::KEYS, other_keys].concat());
    }
    if is_spoken(&table) {
        return node.table(&[&SPEECH_KEYS[..], &["faults", "pacing"], other_keys].concat());
    }
    Ok(table)
}

pub fn read(turn: &Table) -> Read<Turn> {
    if turn.has("embeddings") {
        return embeddings::read(turn);
    }
    let reply = if is_spoken(turn) {
        transcript(turn)?
    } else {
        chat_reply(turn)?
    };
    Ok(Turn {
        reply,
        is_json: turn.has("json"),
        ..Turn::default()
    })
}

fn is_spoken(turn: &Table) -> bool {
    SPEECH_KEYS.iter().any(|key| turn.has(key))
}

fn chat_reply(turn: &Table) -> Read<Reply> {
    let parts = parts(turn)?;
    let tokens = turn.or_default("usage", tokens::read)?;
    let reply = Reply {
        parts,
        utterance: None,
        embeddings: None,
        refusal: turn.has("refusal"),
        usage: tokens.totals,
        cached_tokens: tokens.cached,
        reasoning_tokens: tokens.reasoning,
        stop: turn.optional("stop", Node::choice)?,
        model: turn.optional("model", Node::filled_template)?,
        chunk_chars: turn.optional("chunk_chars", positive_count)?,
        faults: turn.list("faults", delivery::fault)?,
        pacing: turn.optional("pacing", delivery::pacing)?,
        variant: turn.optional("variant", delivery::variant)?,
        context_window: turn.optional("context_window", positive_count)?,
        headers: turn.or_default("headers", delivery::headers)?,
        raw: turn.or_default("raw", raw::read)?,
    };

    let always_fails = reply.faults.iter().any(|fault| fault.attempts.is_empty());
    turn.node.ensure(
        !reply.says_nothing() || always_fails || reply.context_window.is_some(),
        "the turn says nothing; give it `text`, `json`, `tools` or another of a turn's keys",
    )?;

    if let Some(node) = turn.get("chunk_chars") {
        let lists_deltas = reply.parts.iter().any(|part| part.chunks().len() > 1);
        node.ensure(
            !lists_deltas,
            "it would replace the deltas or fragments that the turn lists; keep one or the other",
        )?;
    }
    Ok(reply)
}

/// The blocks of the reply, in the order in which a model gives them.
fn parts(turn: &Table) -> Read<Vec<Output>> {
    let mut parts = Vec::new();
    if let Some(node) = turn.get("thinking") {
        parts.push(Output::Thinking(deltas(node)?));
    }
    if let Some(deltas) = text(turn)? {
        parts.push(Output::Text(deltas));
    }
    for call in turn.or_default("tools", tool_call::read_all)? {
        parts.push(Output::ToolCall(call));
    }
    Ok(parts)
}

/// The deltas of the reply's text, from whichever key gives it.
fn text(turn: &Table) -> Read<Option<Vec<String>>> {
    let mut given = TEXT_KEYS.iter().filter_map(|key| turn.get(key));
    let Some(node) = given.next() else {
        return Ok(None);
    };
    if let Some(second) = given.next() {
        return second.fail("a turn has only one of `text`, `json` and `refusal`");
    }
    if turn.has("json") {
        let value = node.json(Node::template)?;
        return Ok(Some(vec![value.to_string()]));
    }
    deltas(node).map(Some)
}

fn deltas(node: &Node) -> Read<Vec<String>> {
    let deltas = node.each(Node::template)?;
    node.ensure(
        !deltas.is_empty(),
        "the list is empty; for an empty text, write \"\"",
    )?;
    Ok(deltas)
}

fn transcript(turn: &Table) -> Read<Reply> {
    let text = turn.need("transcript")?.plain()?;
    let utterance = Utterance {
        text: text.trim().into(),
        interim: turn.list("interim", Node::plain)?,
        audio_ms: turn.optional("audio_ms", positive_count)?,
        speaker: turn.or_default("speaker", count)?,
        more: false,
    };
    turn.node.ensure(
        !utterance.text.is_empty() || utterance.interim.is_empty(),
        "a silence has no `interim`",
    )?;

    Ok(Reply {
        utterance: Some(utterance),
        faults: turn.list("faults", delivery::fault)?,
        pacing: turn.optional("pacing", delivery::pacing)?,
        ..Reply::default()
    })
}
