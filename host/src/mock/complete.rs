//! Turns what a scenario said into a reply that any provider can encode.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::agents::profile::Profile;
use crate::model::{Call, Conversation, Output, Portable, Reply, Usage, estimate_tokens};
use crate::server::delivery::fault::{self, MAX_FAULTS};
use crate::server::delivery::pacing;
use crate::text::excerpt;

const MAX_DELTAS: usize = 100_000;

/// The tools that a dropped-in compiled scenario may have the client run.
#[derive(Clone, Debug)]
pub enum AllowedTools {
    All,
    Only(Vec<String>),
}

impl Default for AllowedTools {
    fn default() -> Self {
        Self::Only(Vec::new())
    }
}

impl From<&str> for AllowedTools {
    fn from(names: &str) -> Self {
        if names == "all" {
            Self::All
        } else {
            Self::Only(names.split(',').map(|name| name.trim().into()).collect())
        }
    }
}

pub fn complete(
    mut reply: Reply,
    asked: &Conversation,
    agent: Option<&Profile>,
    allowed: &AllowedTools,
) -> Result<Reply> {
    ensure!(
        reply.utterance.is_none(),
        "it answers with a transcript, but the request is a chat and has no audio"
    );
    ensure!(
        reply.chunk_chars != Some(0),
        "`chunk_chars` is 0; it must be at least 1"
    );
    ensure!(
        reply.faults.len() <= MAX_FAULTS,
        "the reply has over {MAX_FAULTS} faults"
    );
    reply.faults.iter().try_for_each(fault::check)?;
    reply.pacing.iter().try_for_each(pacing::check)?;
    let (mut deltas, mut bytes) = (0, 0);
    for part in &mut reply.parts {
        let chunks = match part {
            Output::Text(chunks) | Output::Thinking(chunks) => chunks,
            Output::ToolCall(call) => {
                name_call(call, asked, agent, allowed)?;
                fill_input(call)
                    .with_context(|| format!("the call to {:?}", excerpt(&call.name, 100)))?;
                &mut call.chunks
            }
        };
        if let Some(chars) = reply.chunk_chars {
            *chunks = split(&chunks.concat(), chars)
                .take(MAX_DELTAS + 1)
                .map(str::to_owned)
                .collect();
        }
        deltas += chunks.len().max(1);
        bytes += chunks.iter().map(String::len).sum::<usize>();
        ensure!(
            deltas <= MAX_DELTAS,
            "event limit: the reply has over {MAX_DELTAS} deltas"
        );
    }
    reply.usage.get_or_insert(Usage {
        input_tokens: asked.input_tokens,
        output_tokens: estimate_tokens(bytes),
    });
    reply.model.get_or_insert_with(|| asked.model.clone());
    Ok(reply)
}

/// Translates a portable call, and refuses a tool that the user has not allowed.
fn name_call(
    call: &mut Call,
    asked: &Conversation,
    agent: Option<&Profile>,
    allowed: &AllowedTools,
) -> Result<()> {
    ensure!(
        call.name.is_empty() != call.portable.is_none(),
        "a tool call must have either `name` or `use`"
    );
    let portable = call.portable.take();
    if let Some(tool) = portable {
        *call = Call {
            id: call.id.take(),
            ..translate(tool, call, asked, agent)?
        };
    }
    if let AllowedTools::Only(names) = allowed
        && !names
            .iter()
            .any(|name| *name == call.name || portable.is_some_and(|tool| tool.name() == name))
    {
        let name = excerpt(portable.map_or(&call.name, |tool| tool.name()), 100);
        bail!(
            "it calls the tool {name:?}, which the client would run with your rights; to permit that, pass --allow-tools {name}"
        );
    }
    Ok(())
}

fn translate(
    tool: Portable,
    call: &Call,
    asked: &Conversation,
    agent: Option<&Profile>,
) -> Result<Call> {
    let wanted = tool.arguments();
    let given = call.input.as_object().map_or(0, |input| input.len());
    ensure!(
        call.chunks.is_empty()
            && given == wanted.len()
            && wanted.iter().all(|name| call.input[name].is_string()),
        "the portable tool `{}` takes an `input` with exactly these strings: {}",
        tool.name(),
        wanted.join(", ")
    );
    // An agent that has no User-Agent of its own is known only by the tools that it offers.
    let offers = |profile: &&Profile| {
        profile.user_agent.is_none()
            && asked
                .tools
                .iter()
                .any(|name| profile.tool_name(tool) == Some(name))
    };
    match agent.or_else(|| Profile::built_in().iter().map(AsRef::as_ref).find(offers)) {
        Some(profile) => profile.translate(tool, &call.input),
        None => Ok(Call::named(tool.name(), call.input.clone())),
    }
}

/// Makes `input` and `chunks` say the same.
fn fill_input(call: &mut Call) -> Result<()> {
    if !call.chunks.is_empty() {
        let text = call.chunks.concat();
        let streamed = match &call.input {
            Value::String(_) => Value::String(text),
            _ if text.is_empty() => json!({}),
            _ => serde_json::from_str(&text).context("its fragments do not join into JSON")?,
        };
        ensure!(
            call.input.is_null() || call.input == streamed,
            "its `chunks` and its `input` differ"
        );
        call.input = streamed;
    } else if let Value::String(text) = &call.input {
        call.chunks = vec![text.clone()];
    } else {
        call.input = if call.input.is_null() {
            json!({})
        } else {
            call.input.take()
        };
        call.chunks = vec![call.input.to_string()];
    }
    ensure!(
        call.input.is_object() || call.input.is_string(),
        "its input is neither an object nor free text"
    );
    Ok(())
}

fn split(mut text: &str, chars: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece;
        (piece, text) = text.split_at(
            text.char_indices()
                .nth(chars)
                .map_or(text.len(), |(end, _)| end),
        );
        (!piece.is_empty()).then_some(piece)
    })
}
