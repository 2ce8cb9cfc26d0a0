//! `[[turn]]`.

use parity_sdk::model::{Fault, FaultKind, Output, Pacing, Portable, Utterance};
use parity_sdk::{Call, Reply, Result, Value, serde_json};

use super::{MAX, usage};
use crate::node::{Node, Table};
use crate::program::Turn;
use crate::template;

const KEYS: [&str; 9] = [
    "text",
    "thinking",
    "tools",
    "usage",
    "stop",
    "model",
    "chunk_chars",
    "pacing",
    "faults",
];
const SPEECH_KEYS: [&str; 4] = ["transcript", "interim", "audio_ms", "speaker"];

pub fn read(node: &Node) -> Result<Turn> {
    let table = node.table(&[&KEYS[..], &SPEECH_KEYS].concat())?;
    if SPEECH_KEYS.iter().any(|key| table.get(key).is_some()) {
        return spoken(node);
    }
    let mut parts = Vec::new();
    parts.extend(table.optional("thinking", deltas)?.map(Output::Thinking));
    parts.extend(table.optional("text", deltas)?.map(Output::Text));
    parts.extend(
        table
            .or_default("tools", calls)?
            .into_iter()
            .map(Output::ToolCall),
    );
    let reply = Reply {
        parts,
        utterance: None,
        usage: table.optional("usage", usage)?,
        stop: table.optional("stop", Node::choice)?,
        model: table.optional("model", Node::words)?,
        chunk_chars: table.optional("chunk_chars", |node| node.integer(1..=MAX))?,
        faults: table.list("faults", fault)?,
        pacing: table.optional("pacing", pacing)?,
    };
    let always_fails = reply.faults.iter().any(|fault| fault.attempts.is_empty());
    let says_something = !reply.parts.is_empty() || reply.stop.is_some() || always_fails;
    node.ensure(
        says_something,
        "the turn says nothing; give it `text`, `thinking`, `tools` or `transcript`",
    )?;
    if let Some(node) = table.get("chunk_chars") {
        let uncut = reply.parts.iter().all(|part| part.chunks().len() < 2);
        node.ensure(
            uncut,
            "it would replace the deltas or fragments that the turn lists; keep one or the other",
        )?;
    }
    Ok(Turn {
        line: node.line(),
        reply,
    })
}

fn spoken(node: &Node) -> Result<Turn> {
    let table = node.table(&[&SPEECH_KEYS[..], &["faults"]].concat())?;
    let utterance = Utterance {
        text: table.need("transcript")?.string()?.trim().into(),
        interim: table.list("interim", Node::string)?,
        audio_ms: table.optional("audio_ms", |node| node.integer(1..=MAX))?,
        speaker: table.or_default("speaker", |node| node.integer(0..=MAX))?,
        more: false,
    };
    node.ensure(
        !utterance.text.is_empty() || utterance.interim.is_empty(),
        "a silence has no `interim`",
    )?;
    let reply = Reply {
        utterance: Some(utterance),
        faults: table.list("faults", fault)?,
        ..Reply::default()
    };
    Ok(Turn {
        line: node.line(),
        reply,
    })
}

fn text(node: &Node) -> Result<String> {
    let text = node.string()?;
    template::check(&text)
        .or_else(|problem| node.fail(problem))
        .map(|()| text)
}

fn deltas(node: &Node) -> Result<Vec<String>> {
    let deltas = node.each(text)?;
    node.ensure(
        !deltas.is_empty(),
        "the list is empty; for an empty text, write \"\"",
    )
    .map(|()| deltas)
}

fn calls(node: &Node) -> Result<Vec<Call>> {
    let mut ids = std::collections::BTreeSet::new();
    node.each(|node| {
        let call = call(node)?;
        node.ensure(
            call.id.clone().is_none_or(|id| ids.insert(id)),
            "an earlier call in this turn has the same `id`",
        )?;
        Ok(call)
    })
}

fn call(node: &Node) -> Result<Call> {
    let any = node.table(&[
        "use",
        "name",
        "id",
        "input",
        "fragments",
        "path",
        "content",
        "pattern",
        "command",
    ])?;
    let call =
        match (any.optional("use", Node::choice)?, any.get("name")) {
            (Some(tool), None) => portable(node, tool)?,
            (None, Some(_)) => verbatim(&node.table(&["name", "id", "input", "fragments"])?)?,
            _ => return node.fail(
                "a tool call has either `use`, for a portable tool, or `name`, for the agent's own",
            ),
        };
    Ok(Call {
        id: any.optional("id", Node::words)?,
        ..call
    })
}

fn portable(node: &Node, tool: Portable) -> Result<Call> {
    let table = node.table(&[&["use", "id"], tool.arguments()].concat())?;
    let argument = |&name: &&str| Ok((name.to_owned(), text(table.need(name)?)?.into()));
    Ok(tool.call(Value::Object(
        tool.arguments()
            .iter()
            .map(argument)
            .collect::<Result<_>>()?,
    )))
}

fn verbatim(table: &Table) -> Result<Call> {
    let chunks = table.list("fragments", Node::string)?;
    // Fragments are sent exactly as written, and an `input` beside them only repeats them.
    let input = table.or_default("input", |node| {
        let input = if chunks.is_empty() {
            node.json_with(&text)?
        } else {
            node.json()?
        };
        node.ensure(
            input.is_object() || input.is_string(),
            "expected a table, or a string for a free-text tool",
        )?;
        Ok(input)
    })?;
    if let Some(node) = table.get("fragments") {
        let joined = match (&input, chunks.concat()) {
            (Value::String(_), joined) => Value::String(joined),
            (_, joined) if joined.is_empty() => Value::Object(Default::default()),
            (_, joined) => match serde_json::from_str(&joined) {
                Ok(object @ Value::Object(_)) => object,
                _ => return node.fail(
                    "they do not join into a JSON object; for free text, give it as `input` too",
                ),
            },
        };
        node.ensure(
            input.is_null() || input == joined,
            "they do not join into the call's `input`",
        )?;
    }
    Ok(Call {
        name: table.need("name")?.words()?,
        input,
        chunks,
        ..Call::default()
    })
}

fn fault(node: &Node) -> Result<Fault> {
    let any = node.table(&[
        "kind",
        "attempts",
        "status",
        "retry_after",
        "after_deltas",
        "stall_ms",
    ])?;
    let plain_status = any.get("kind").is_none() && any.get("status").is_some();
    let kind = if plain_status {
        FaultKind::Status
    } else {
        any.need("kind")?.choice()?
    };
    let own: &[&str] = match kind {
        FaultKind::Status => &["status", "retry_after"],
        FaultKind::ErrorEvent => &["status", "after_deltas"],
        FaultKind::Stall => &["after_deltas", "stall_ms"],
        FaultKind::Cut | FaultKind::EarlyEnd | FaultKind::Malformed => &["after_deltas"],
    };
    let table = node.table(&[&["kind", "attempts"], own].concat())?;
    Ok(Fault {
        kind,
        attempts: table.or_default("attempts", |node| {
            node.ensure(
                !node.items().is_empty(),
                "the list is empty; to hit every attempt, remove it",
            )?;
            node.each(|node| node.integer(1..=MAX))
        })?,
        status: table.optional("status", |node| node.integer(400..=599))?,
        retry_after: table.optional("retry_after", |node| node.integer(0..=MAX))?,
        after_deltas: table.optional("after_deltas", |node| node.integer(0..=MAX))?,
        stall_ms: table.optional("stall_ms", |node| node.integer(0..=MAX))?,
    })
}

fn pacing(node: &Node) -> Result<Pacing> {
    let table = node.table(&["first_token_ms", "tokens_per_second", "jitter"])?;
    Ok(Pacing {
        first_token_ms: table.or_default("first_token_ms", |node| node.integer(0..=MAX))?,
        tokens_per_second: table
            .optional("tokens_per_second", |node| node.number(0.01..=MAX as f64))?,
        jitter: table.or_default("jitter", |node| node.number(0.0..=1.0))?,
    })
}
