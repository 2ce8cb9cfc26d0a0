//! Answers a request with the turn that is due.

use parity_sdk::model::{Output, Role};
use parity_sdk::{Reply, Request, Result, Value};

use crate::program::{Program, Turn};
use crate::template;

pub fn respond(program: &Program, request: &Request) -> Result<Reply> {
    let index = due(request, program.turn_count())?;
    let Turn { line, mut reply } = program.turn(index)?;
    if let Some(utterance) = &mut reply.utterance {
        utterance.more = index + 1 < program.turn_count();
    }
    let render = |text: &mut String| template::render(text, request, index);
    let rendered = reply.parts.iter_mut().try_for_each(|part| match part {
        Output::Text(deltas) | Output::Thinking(deltas) => deltas.iter_mut().try_for_each(render),
        Output::ToolCall(call) if call.chunks.is_empty() => each_string(&mut call.input, &render),
        Output::ToolCall(_) => Ok(()),
    });
    rendered
        .map(|()| reply)
        .map_err(|problem| format!("the turn at line {line}: {problem}"))
}

/// After the last turn, a new prompt starts the script again.
fn due(request: &Request, turns: usize) -> Result<usize> {
    let index = request.turn.checked_rem(turns).unwrap_or(0);
    let latest = request
        .messages
        .iter()
        .rfind(|message| message.role == Role::User);
    if index == 0 && request.turn > 0 && latest.is_some_and(|message| !message.is_prompt()) {
        return Err(
            "the request returns tool results after the script's last turn; add a [[turn]] to answer them".into()
        );
    }
    Ok(index)
}

fn each_string(value: &mut Value, change: &dyn Fn(&mut String) -> Result<()>) -> Result<()> {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items
            .iter_mut()
            .try_for_each(|item| each_string(item, change)),
        Value::Object(members) => members
            .values_mut()
            .try_for_each(|member| each_string(member, change)),
        _ => Ok(()),
    }
}
