//! Answers a request: picks the turn that is due, and renders its templates.

use std::collections::BTreeSet;

use parity_sdk::model::{Output, Role};
use parity_sdk::{Call, Reply, Request, Result, Value};

use crate::program::{Program, Turn};
use crate::template::Scope;
use crate::wording::quoted;

pub fn respond(program: &Program, request: &Request) -> Result<Reply> {
    // The host has already chosen an inline reply for this request, wherever the conversation stands.
    if let Some(reply) = program.inline_reply()? {
        let scope = Scope {
            request,
            turn: request.turn,
        };
        return render_reply(reply, &scope);
    }

    let index = due_turn(request, program.turn_count())?;
    let Turn { line, mut reply } = program.turn(index)?;
    if let Some(utterance) = &mut reply.utterance {
        utterance.more = index + 1 < program.turn_count();
    }
    let scope = Scope {
        request,
        turn: index,
    };
    render_reply(reply, &scope).map_err(|problem| format!("the turn at line {line}: {problem}"))
}

/// After the last turn, a new prompt starts the script again.
fn due_turn(request: &Request, turn_count: usize) -> Result<usize> {
    let index = request.turn.checked_rem(turn_count).unwrap_or(0);
    let starts_again = index == 0 && request.turn > 0;
    if starts_again && returns_tool_results(request) {
        let problem = "the request returns tool results after the script's last turn; \
                       add a [[turn]] to answer them";
        return Err(problem.into());
    }
    Ok(index)
}

fn returns_tool_results(request: &Request) -> bool {
    let mut messages = request.messages.iter();
    let latest = messages.rfind(|message| message.role == Role::User);
    latest.is_some_and(|message| !message.is_prompt())
}

fn render_reply(mut reply: Reply, scope: &Scope) -> Result<Reply> {
    for part in &mut reply.parts {
        match part {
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
