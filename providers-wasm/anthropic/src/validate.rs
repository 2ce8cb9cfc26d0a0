//! What the real API refuses. Unknown members and block types pass, so that newer clients work.

use std::collections::BTreeSet;

use parity_sdk::model::Role;
use parity_sdk::provider::{ApiError, Head, Member, Verdict, signature};
use parity_sdk::require;

use crate::request::{Block, Content, Message, Request};

const FIRST_VERSION: &str = "2023-06-01";
/// The version that removed sampling parameters. Later dates are taken to keep its rules.
const SECOND_VERSION: &str = "2026-10-21";
/// What Vertex calls the first version.
const VERTEX_VERSION: &str = "vertex-2023-10-16";
const MAX_MESSAGES: usize = 100_000;
const MIN_THINKING_BUDGET: u64 = 1024;

pub fn key(head: &Head) -> Verdict {
    match head.has_any(&["x-api-key", "authorization"]) {
        true => Ok(()),
        false => Err(ApiError::new(
            401,
            "x-api-key header is required; any key that is not empty will do",
        )),
    }
}

/// Returns the API version that the client asked for.
pub fn header_version(head: &Head) -> Result<&str, ApiError> {
    let version = head.header("anthropic-version").unwrap_or_default();
    require!(
        !version.is_empty(),
        "anthropic-version: header is required, such as {FIRST_VERSION}"
    );
    known("anthropic-version", version)
}

/// Returns the API version that a client of Vertex asked for.
pub fn body_version<'a>(request: &'a Request) -> Result<&'a str, ApiError> {
    match request.anthropic_version.as_deref() {
        None => Err(ApiError::invalid(format!(
            "anthropic_version: Field required, such as {VERTEX_VERSION}"
        ))),
        Some(VERTEX_VERSION) => Ok(FIRST_VERSION),
        Some(version) => known("anthropic_version", version),
    }
}

fn known<'a>(name: &str, version: &'a str) -> Result<&'a str, ApiError> {
    let is_date = version.len() == 10
        && version
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'-');
    require!(
        version == FIRST_VERSION || is_date && version >= SECOND_VERSION,
        "{name}: {version:?} is not a valid version; use {FIRST_VERSION} or {SECOND_VERSION}"
    );
    Ok(version)
}

pub fn request(request: &Request, version: &str) -> Verdict {
    parameters(request, version)?;
    tools(request)?;
    let count = request.messages.len();
    require!(count > 0, "messages: at least one message is required");
    require!(
        count <= MAX_MESSAGES,
        "messages: at most {MAX_MESSAGES} messages are allowed"
    );
    for (n, message) in request.messages.iter().enumerate() {
        require!(
            !message.content.is_empty()
                || message.role == Role::System
                || message.role == Role::Assistant && n + 1 == count,
            "messages.{n}: all messages must have non-empty content except for the optional final assistant message"
        );
        for (m, each) in message.content.list().iter().enumerate() {
            block(each, message.role, version).map_err(|error| {
                ApiError::invalid(format!("messages.{n}.content.{m}{}", error.message))
            })?;
        }
    }
    turns(&request.messages)
}

fn parameters(request: &Request, version: &str) -> Verdict {
    require!(request.model.is_some(), "model: Field required");
    require!(
        request.model.as_deref() != Some(""),
        "model: String should have at least 1 character"
    );
    let sampling = [
        ("temperature", request.temperature),
        ("top_p", request.top_p),
        ("top_k", request.top_k.map(|_| 0.0)),
    ];
    for (name, value) in sampling
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
    {
        require!(
            version == FIRST_VERSION,
            "{name}: not supported by anthropic-version {version}"
        );
        require!((0.0..=1.0).contains(&value), "{name}: range: 0..1");
    }
    if let Some(thinking) = request
        .thinking
        .as_ref()
        .filter(|thinking| thinking.kind == "enabled")
    {
        let budget = thinking.budget_tokens.unwrap_or_default();
        require!(
            budget >= MIN_THINKING_BUDGET,
            "thinking.enabled.budget_tokens: Input should be greater than or equal to {MIN_THINKING_BUDGET}"
        );
        require!(
            request.max_tokens.is_none_or(|max| budget < max),
            "`max_tokens` must be greater than `thinking.budget_tokens`"
        );
    }
    Ok(())
}

fn tools(request: &Request) -> Verdict {
    let mut names = BTreeSet::new();
    for (n, tool) in request.tools().iter().enumerate() {
        if tool.kind.as_deref().is_none_or(|kind| kind == "custom") {
            require!(tool.name.is_some(), "tools.{n}.custom.name: Field required");
            require!(
                tool.input_schema.json().starts_with('{'),
                "tools.{n}.custom.input_schema: Field required"
            );
        }
        require!(
            tool.name.as_ref().is_none_or(|name| names.insert(name)),
            "tools: Tool names must be unique."
        );
    }
    Ok(())
}

/// The messages continue the block's path.
fn block(block: &Block, role: Role, version: &str) -> Verdict {
    let kind = &*block.kind;
    let member = |name: &str, member: Member, opens: char, wanted: &str| {
        require!(!member.json().is_empty(), ".{kind}.{name}: Field required");
        require!(
            member.json().starts_with(opens),
            ".{kind}.{name}: Input should be a valid {wanted}"
        );
        Ok(())
    };
    let string = |name: &str, value: Member| member(name, value, '"', "string");
    let only_from = |speaker: Role, name: &str| {
        require!(
            role == speaker,
            ": `{kind}` blocks can only be in `{name}` messages"
        );
        Ok(())
    };
    match kind {
        "text" => {
            string("text", block.text)?;
            require!(
                block.text.json() != r#""""#,
                ": text content blocks must be non-empty"
            );
            let cites = role == Role::User && !matches!(block.citations.json(), "" | "[]");
            require!(
                !cites || version == FIRST_VERSION,
                ".text.citations: not allowed on user text"
            );
        }
        "tool_use" => {
            only_from(Role::Assistant, "assistant")?;
            string("id", block.id)?;
            string("name", block.name)?;
            member("input", block.input, '{', "dictionary")?;
        }
        "tool_result" => {
            only_from(Role::User, "user")?;
            string("tool_use_id", block.tool_use_id)?;
            let content = block.content.json();
            require!(
                content.is_empty() || content.starts_with(['"', '[']),
                ".tool_result.content: Input should be a string or a list of content blocks"
            );
        }
        "thinking" => {
            only_from(Role::Assistant, "assistant")?;
            string("thinking", block.thinking)?;
            string("signature", block.signature)?;
        }
        "document" if version != FIRST_VERSION => only_from(Role::User, "user")?,
        _ => {}
    }
    Ok(())
}

/// Neighbouring messages of one role are one turn, whatever system messages lie between them.
fn turns(messages: &[Message]) -> Verdict {
    let spoken: Vec<_> = messages
        .iter()
        .enumerate()
        .filter(|(_, message)| message.role != Role::System)
        .collect();
    let mut open = Vec::new();
    for turn in spoken.chunk_by(|a, b| a.1.role == b.1.role) {
        match turn[0].1.role {
            Role::Assistant => open = assistant_turn(turn)?,
            _ => user_turn(turn, std::mem::take(&mut open))?,
        }
    }
    all_answered(&open)
}

/// Returns each call's message index and id.
fn assistant_turn(turn: &[(usize, &Message)]) -> Result<Vec<(usize, String)>, ApiError> {
    let (mut calls, mut ids, mut thoughts) = (Vec::new(), BTreeSet::new(), 0);
    for &(n, message) in turn {
        for (m, block) in message.content.list().iter().enumerate() {
            if block.kind == "tool_use" {
                let id: String = block.id.get();
                require!(
                    ids.insert(id.clone()),
                    "messages.{n}.content.{m}: `tool_use` ids must be unique"
                );
                calls.push((n, id));
            } else if block.kind == "thinking" {
                require!(
                    signature::holds(
                        &block.signature.get::<String>(),
                        thoughts,
                        &block.thinking.get::<String>()
                    ),
                    "messages.{n}.content.{m}: Invalid `signature` in `thinking` block; \
                     thinking blocks must be sent back unchanged and in order"
                );
                thoughts += 1;
            }
        }
    }
    Ok(calls)
}

fn user_turn(turn: &[(usize, &Message)], mut open: Vec<(usize, String)>) -> Verdict {
    let called: BTreeSet<String> = open.iter().map(|(_, id)| id.clone()).collect();
    let (mut seen, mut answered) = (BTreeSet::new(), BTreeSet::new());
    // A result counts only while nothing else has come before it.
    let mut leading = true;
    for &(n, message) in turn {
        leading &= matches!(message.content, Content::List(_));
        for (m, block) in message.content.list().iter().enumerate() {
            if block.kind != "tool_result" {
                leading = false;
                continue;
            }
            let id: String = block.tool_use_id.get();
            require!(
                called.contains(&id),
                "messages.{n}.content.{m}: unexpected `tool_use_id` found in `tool_result` blocks: {id}. \
                 Each `tool_result` block must have a corresponding `tool_use` block in the previous message."
            );
            require!(
                seen.insert(id.clone()),
                "messages.{n}.content.{m}: each tool_use must have a single result. \
                 Found multiple `tool_result` blocks with id: {id}"
            );
            answered.extend(leading.then_some(id));
        }
    }
    open.retain(|(_, id)| !answered.contains(id));
    all_answered(&open)
}

fn all_answered(open: &[(usize, String)]) -> Verdict {
    let Some((n, _)) = open.first() else {
        return Ok(());
    };
    let ids = open
        .iter()
        .map(|(_, id)| id.as_str())
        .collect::<Vec<_>>()
        .join(", ");
    Err(ApiError::invalid(format!(
        "messages.{n}: `tool_use` ids were found without `tool_result` blocks immediately after: {ids}. \
         Each `tool_use` block must have a corresponding `tool_result` block in the next message."
    )))
}
