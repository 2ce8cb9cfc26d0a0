//! Turns what a scenario said into a reply that any provider can encode.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::agents::profile::Profile;
use crate::delivery::fault::{self, MAX_FAULTS};
use crate::delivery::pacing;
use crate::model::{
    Call as ToolCall, Conversation, Fault, Output, Overflow, Portable, Reply, Usage,
    estimate_tokens,
};
use crate::text::excerpt;

const MAX_DELTAS: usize = 100_000;

/// The tools that a compiled or an added scenario may have the client run.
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
    /// Reads `all`, or names between commas.
    fn from(names: &str) -> Self {
        if names == "all" {
            Self::All
        } else {
            Self::Only(names.split(',').map(|name| name.trim().into()).collect())
        }
    }
}

/// Checks a reply against the limits, and fills in its tool calls, its deltas, its usage and its model.
pub fn complete(
    mut reply: Reply,
    conversation: &Conversation,
    agent: Option<&Profile>,
    allowed: &AllowedTools,
) -> Result<Reply> {
    check(&reply)?;
    check_raw_is_allowed(&reply, allowed)?;
    apply_context_window(&mut reply, conversation.input_tokens)?;
    let mut deltas = 0;
    let mut bytes = 0;
    for part in &mut reply.parts {
        let chunks = match part {
            Output::Text(chunks) | Output::Thinking(chunks) => chunks,
            Output::ToolCall(tool_call) => {
                name_tool(tool_call, conversation, agent, allowed)?;
                fill_input(tool_call)
                    .with_context(|| format!("the call to {:?}", excerpt(&tool_call.name, 100)))?;
                &mut tool_call.chunks
            }
        };
        if let Some(chars) = reply.chunk_chars {
            *chunks = cut_into_deltas(&chunks.concat(), chars);
        }
        deltas += chunks.len().max(1);
        bytes += chunks.iter().map(String::len).sum::<usize>();
        ensure!(
            deltas <= MAX_DELTAS,
            "event limit: the reply has over {MAX_DELTAS} deltas"
        );
    }

    if reply.usage.is_none() {
        reply.usage = Some(Usage {
            input_tokens: conversation
                .input_tokens
                .saturating_add(reply.cached_tokens),
            output_tokens: estimate_tokens(bytes).saturating_add(reply.reasoning_tokens),
        });
    }
    // A provider that does not know `refusal` goes by the reason for stopping.
    if reply.refusal {
        reply.stop = Some(reply.stop_reason());
    }
    if reply.model.is_none() {
        reply.model = Some(conversation.model.clone());
    }
    Ok(reply)
}

fn check(reply: &Reply) -> Result<()> {
    ensure!(
        reply.utterance.is_none(),
        "it answers with a transcript, but the request is a chat and has no audio"
    );
    ensure!(
        reply.embeddings.is_none(),
        "it answers with embeddings, but the request is a chat"
    );
    ensure!(
        reply.chunk_chars != Some(0),
        "`chunk_chars` is 0; it must be at least 1"
    );
    if let Some(usage) = reply.usage
        && let Some(problem) =
            usage.problem_with_shares(reply.cached_tokens, reply.reasoning_tokens)
    {
        bail!(problem);
    }
    fault::check_headers("the reply", &reply.headers)?;
    check_delivery(reply)
}

/// The host cannot read raw JSON, and so must take it to hold any tool call.
fn check_raw_is_allowed(reply: &Reply, allowed: &AllowedTools) -> Result<()> {
    ensure!(
        reply.raw.is_empty() || matches!(allowed, AllowedTools::All),
        "it adds `raw` JSON, which could call any tool that the client would run with your rights; \
         to permit that, pass --allow-tools all"
    );
    Ok(())
}

/// Has a request that is too long struck by the API's error for that, and by no other fault.
fn apply_context_window(reply: &mut Reply, tokens: u64) -> Result<()> {
    let Some(window) = reply.context_window else {
        return Ok(());
    };
    if tokens > window {
        reply.faults = vec![Fault {
            message: Some(format!(
                "the request has {tokens} tokens, and the context window {window}"
            )),
            overflow: Some(Overflow { tokens, window }),
            ..Fault::status(400)
        }];
    }
    ensure!(
        !reply.says_nothing() || !reply.faults.is_empty(),
        "the request's {tokens} tokens fit its `context_window` of {window}, and it says nothing else"
    );
    Ok(())
}

/// Checks the reply's faults and pacing against the limits.
pub fn check_delivery(reply: &Reply) -> Result<()> {
    ensure!(
        reply.faults.len() <= MAX_FAULTS,
        "the reply has over {MAX_FAULTS} faults"
    );
    for fault in &reply.faults {
        fault::check(fault)?;
    }
    if let Some(pacing) = &reply.pacing {
        pacing::check(pacing)?;
    }
    Ok(())
}

/// Translates a portable tool call, and refuses a tool that the user has not allowed.
fn name_tool(
    tool_call: &mut ToolCall,
    conversation: &Conversation,
    agent: Option<&Profile>,
    allowed: &AllowedTools,
) -> Result<()> {
    let portable = tool_call.portable.take();
    let has_name = !tool_call.name.is_empty();
    ensure!(
        has_name != portable.is_some(),
        "a tool call must have either `name` or `use`"
    );
    if let Some(tool) = portable {
        let translated = translate(tool, tool_call, conversation, agent)?;
        *tool_call = ToolCall {
            id: tool_call.id.take(),
            ..translated
        };
    }

    let AllowedTools::Only(names) = allowed else {
        return Ok(());
    };
    // The user may allow a portable tool by its own name, or by the agent's name for it.
    let written_name = portable.map_or(tool_call.name.as_str(), |tool| tool.name());
    if names
        .iter()
        .any(|name| *name == tool_call.name || name == written_name)
    {
        return Ok(());
    }
    let name = excerpt(written_name, 100);
    bail!(
        "it calls the tool {name:?}, which the client would run with your rights; \
         to permit that, pass --allow-tools {name}"
    )
}

fn translate(
    tool: Portable,
    tool_call: &ToolCall,
    conversation: &Conversation,
    agent: Option<&Profile>,
) -> Result<ToolCall> {
    let input = &tool_call.input;
    let wanted = tool.arguments();
    let given = input.as_object().map_or(0, |members| members.len());
    let has_mcp_input = tool == Portable::Mcp && input["input"].is_object();
    let has_its_arguments = given == wanted.len() + usize::from(has_mcp_input)
        && wanted.iter().all(|name| input[name].is_string());
    ensure!(
        tool_call.chunks.is_empty() && has_its_arguments,
        "the portable tool `{}` takes an `input` with exactly these strings: {}",
        tool.name(),
        wanted.join(", ")
    );
    match agent.or_else(|| profile_that_offers(tool, &conversation.tools)) {
        Some(profile) => profile.translate(tool, input),
        // An application that is its own MCP client offers a server's tools under their own names.
        None if tool == Portable::Mcp => {
            let name = input["tool"].as_str().unwrap_or_default();
            Ok(ToolCall::named(name, input["input"].clone()))
        }
        None => Ok(ToolCall::named(tool.name(), input.clone())),
    }
}

/// An agent that has no User-Agent of its own is known only by the tools that it offers.
fn profile_that_offers(tool: Portable, offered: &[String]) -> Option<&'static Profile> {
    let is_offered = |name: &str| offered.iter().any(|offered| offered == name);
    Profile::built_in()
        .iter()
        .map(AsRef::as_ref)
        .filter(|profile: &&Profile| profile.user_agent.is_none())
        .find(|profile| profile.tool_name(tool).is_some_and(is_offered))
}

/// Makes `input` and `chunks` say the same.
fn fill_input(tool_call: &mut ToolCall) -> Result<()> {
    if tool_call.raw {
        ensure!(
            tool_call.input.is_null(),
            "it is `raw`, and so has `chunks` and no `input`"
        );
        match serde_json::from_str(&tool_call.chunks.concat()) {
            Ok(Value::Object(_)) => tool_call.raw = false,
            _ => return Ok(()),
        }
    }
    if !tool_call.chunks.is_empty() {
        tool_call.input = input_from_chunks(tool_call)?;
    } else if let Value::String(text) = &tool_call.input {
        tool_call.chunks = vec![text.clone()];
    } else {
        if tool_call.input.is_null() {
            tool_call.input = json!({});
        }
        tool_call.chunks = vec![tool_call.input.to_string()];
    }
    ensure!(
        tool_call.input.is_object() || tool_call.input.is_string(),
        "its input is neither an object nor free text"
    );
    Ok(())
}

fn input_from_chunks(tool_call: &ToolCall) -> Result<Value> {
    let text = tool_call.chunks.concat();
    let streamed = if tool_call.input.is_string() {
        Value::String(text)
    } else if text.is_empty() {
        json!({})
    } else {
        serde_json::from_str(&text).context("its fragments do not join into JSON")?
    };
    ensure!(
        tool_call.input.is_null() || tool_call.input == streamed,
        "its `chunks` and its `input` differ"
    );
    Ok(streamed)
}

/// Pieces of so many characters. It stops one past the limit on deltas, which the caller then names.
fn cut_into_deltas(mut text: &str, chars: usize) -> Vec<String> {
    let mut deltas = Vec::new();
    while !text.is_empty() && deltas.len() <= MAX_DELTAS {
        let end = match text.char_indices().nth(chars) {
            Some((end, _)) => end,
            None => text.len(),
        };
        deltas.push(text[..end].to_owned());
        text = &text[end..];
    }
    deltas
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deltas_are_cut_between_characters() {
        assert_eq!(cut_into_deltas("héé!!", 2), ["hé", "é!", "!"]);
        assert!(cut_into_deltas("", 2).is_empty());
    }

    #[test]
    fn a_tool_calls_chunks_and_input_must_agree() {
        let mut tool_call = ToolCall::named("add", Value::Null);
        tool_call.chunks = vec!["{\"a\":".into(), "1}".into()];
        fill_input(&mut tool_call).unwrap();
        assert_eq!(tool_call.input, json!({ "a": 1 }));

        tool_call.input = json!({ "a": 2 });
        let error = fill_input(&mut tool_call).unwrap_err();
        assert_eq!(error.to_string(), "its `chunks` and its `input` differ");
    }
}
