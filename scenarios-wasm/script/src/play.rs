//! Answers a request: picks the turn that is due, and renders its templates.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use parity_sdk::model::{Message, Output, Role, Thread};
use parity_sdk::{Call, Reply, Request, Result, Value, serde_json};

use crate::program::{Program, Turn};
use crate::template::Scope;
use crate::wording::quoted;

pub fn respond(program: &Program, request: &Request) -> Result<Reply> {
    // The host has already chosen an inline reply for this request, wherever the conversation stands.
    if let Some(turn) = program.inline_reply()? {
        let scope = Scope {
            request,
            turn: request.turn,
        };
        return render_reply(turn, &scope);
    }

    let repeated = turn_to_repeat(program, request)?;
    let index = repeated.map_or_else(|| due_turn(program, request), Ok)?;
    let mut turn = program.turn(request.thread, index)?;
    if repeated.is_some() {
        // The request is a new one, so a fault for its first attempts would strike for ever.
        turn.reply.faults.retain(|fault| fault.attempts.is_empty());
    }
    let line = turn.line;
    if let Some(utterance) = &mut turn.reply.utterance {
        utterance.more = index + 1 < program.turn_count(None);
    }
    let scope = Scope {
        request,
        turn: index,
    };
    render_reply(turn, &scope).map_err(|problem| format!("the turn at line {line}: {problem}"))
}

/// A sound agent may ask the model to go on after its last turn, which is then said again.
fn turn_to_repeat(program: &Program, request: &Request) -> Result<Option<usize>> {
    let mut turns = match request.step {
        Some(step) => turns_of_step(program, step)?,
        None => 0..program.turn_count(None),
    };
    let is_past_the_end = request.thread.is_none() && request.turn >= turns.len();
    if is_past_the_end && program.is_sound() {
        return Ok(turns.next_back());
    }
    Ok(None)
}

fn turns_of_step(program: &Program, step: usize) -> Result<Range<usize>> {
    let steps = program.steps()?;
    Ok(steps.get(step).map_or(0..0, |part| part.turns.clone()))
}

/// The index of the turn that is due, among those of the request's conversation.
fn due_turn(program: &Program, request: &Request) -> Result<usize> {
    match (request.thread, request.step) {
        // An agent may ask more than once for one summary.
        (Some(Thread::Summary), _) => Ok(0),
        (None, Some(step)) => due_in_step(program, step, request.turn),
        (thread, _) => due_in_rotation(request, program.turn_count(thread)),
    }
}

fn due_in_step(program: &Program, step: usize, turn: usize) -> Result<usize> {
    let mut turns = turns_of_step(program, step)?;
    let count = turns.len();
    turns.nth(turn).ok_or_else(|| {
        let number = step + 1;
        format!("the agent asks for more turns than the {count} that step {number} has")
    })
}

/// After the last turn, a new prompt starts the script again.
fn due_in_rotation(request: &Request, turn_count: usize) -> Result<usize> {
    let Some(index) = request.turn.checked_rem(turn_count) else {
        return Err("the script has no turn, so it expects no request".into());
    };
    let starts_again = index == 0 && request.turn > 0;
    if starts_again && returns_tool_results(request) {
        let table = request.thread.map_or("turn", Thread::name);
        return Err(format!(
            "the request returns tool results after the script's last turn; \
             add a [[{table}]] to answer them"
        ));
    }
    Ok(index)
}

fn returns_tool_results(request: &Request) -> bool {
    let mut messages = request.messages.iter();
    let latest = messages.rfind(|message| message.role == Role::User);
    latest.is_some_and(|message| !message.is_prompt())
}

fn render_reply(turn: Turn, scope: &Scope) -> Result<Reply> {
    let mut reply = turn.reply;
    if !turn.vectors_by_text.is_empty() {
        reply.embeddings = Some(look_up_vectors(&turn.vectors_by_text, scope.request)?);
    }
    for part in &mut reply.parts {
        match part {
            Output::Text(deltas) if turn.is_json => {
                *deltas = vec![render_json(&deltas.concat(), scope)?];
            }
            Output::Text(deltas) | Output::Thinking(deltas) => {
                for delta in deltas {
                    scope.render(delta)?;
                }
            }
            Output::ToolCall(call) => render_tool_call(call, scope)?,
        }
    }
    if let Some(model) = &mut reply.model {
        render_name("model", model, scope)?;
    }
    check_ids_differ(&reply)?;
    Ok(reply)
}

fn look_up_vectors(
    vectors: &BTreeMap<String, Vec<f64>>,
    request: &Request,
) -> Result<Vec<Vec<f64>>> {
    let mut found = Vec::new();
    for input in request.messages.iter().map(Message::text) {
        let Some(vector) = vectors.get(&input) else {
            return Err(format!("`embeddings` has no vector for {}", quoted(&input)));
        };
        found.push(vector.clone());
    }
    Ok(found)
}

/// Renders the strings one by one, so that whatever a template gives, the whole is still JSON.
fn render_json(json: &str, scope: &Scope) -> Result<String> {
    let mut value = serde_json::from_str(json).map_err(|error| error.to_string())?;
    render_strings(&mut value, scope)?;
    Ok(value.to_string())
}

fn render_tool_call(call: &mut Call, scope: &Scope) -> Result<()> {
    if call.portable.is_none() {
        render_name("name", &mut call.name, scope)?;
    }
    if let Some(id) = &mut call.id {
        render_name("id", id, scope)?;
    }
    // Fragments are sent exactly as written, and an input beside them only repeats them.
    if call.chunks.is_empty() {
        render_strings(&mut call.input, scope)?;
    }
    Ok(())
}

/// Renders the value of a key that may not be empty.
fn render_name(key: &str, text: &mut String, scope: &Scope) -> Result<()> {
    scope.render(text)?;
    if text.is_empty() {
        return Err(format!("the template in `{key}` gives an empty text"));
    }
    Ok(())
}

fn render_strings(value: &mut Value, scope: &Scope) -> Result<()> {
    match value {
        Value::String(text) => scope.render(text)?,
        Value::Array(items) => {
            for item in items {
                render_strings(item, scope)?;
            }
        }
        Value::Object(members) => {
            for member in members.values_mut() {
                render_strings(member, scope)?;
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
    Ok(())
}

/// The reader has compared the ids as written, but two templates may render to the same one.
fn check_ids_differ(reply: &Reply) -> Result<()> {
    let mut seen = BTreeSet::new();
    for id in reply.calls().filter_map(|call| call.id.as_deref()) {
        if !seen.insert(id) {
            return Err(format!("two tool calls have the `id` {}", quoted(id)));
        }
    }
    Ok(())
}
