//! What the real API refuses in a request's headers, parameters and single messages. `pairing`
//! checks how the messages fit together.
//!
//! Unknown members and block types pass, so that newer clients work.

use std::collections::BTreeSet;

use crate::model::Role;
use crate::provider::{ApiError, Head, Member, Verdict};
use crate::require;

use super::request::{Block, Message, Request};
use super::{Service, pairing};

const FIRST_VERSION: &str = "2023-06-01";
/// The version that removed sampling parameters. Later dates are taken to keep its rules.
const SECOND_VERSION: &str = "2026-10-21";
const MAX_MESSAGES: usize = 100_000;
const MIN_THINKING_BUDGET: u64 = 1024;

/// Checks a request for a message, or for the count of its tokens.
pub fn request(head: &Head, request: &Request, service: Service) -> Verdict {
    let version = match service {
        Service::Anthropic => header_version(head)?,
        Service::Platform { version, .. } => body_version(request, version)?,
    };
    model(request)?;
    sampling(request, version)?;
    thinking_budget(head, request)?;
    tools(request)?;
    messages(&request.messages, version)?;
    pairing::check(&request.messages, request.continues_a_thread())
}

/// Returns the API version that the client asked for.
pub fn header_version(head: &Head) -> Result<&str, ApiError> {
    let version = head.header("anthropic-version").unwrap_or_default();
    require!(
        !version.is_empty(),
        "anthropic-version: header is required, such as {FIRST_VERSION}"
    );
    known_version("anthropic-version", version)
}

/// Returns the API version that a client of a platform asked for. `first` is the platform's name
/// for the first version.
fn body_version<'a>(request: &'a Request, first: &str) -> Result<&'a str, ApiError> {
    match request.anthropic_version.as_deref() {
        None => Err(ApiError::invalid(format!(
            "anthropic_version: Field required, such as {first}"
        ))),
        Some(version) if version == first => Ok(FIRST_VERSION),
        Some(version) => known_version("anthropic_version", version),
    }
}

/// `name` is the header or the member that gave the version.
fn known_version<'a>(name: &str, version: &'a str) -> Result<&'a str, ApiError> {
    let is_later_date = looks_like_a_date(version) && version >= SECOND_VERSION;
    require!(
        version == FIRST_VERSION || is_later_date,
        "{name}: {version:?} is not a valid version; use {FIRST_VERSION} or {SECOND_VERSION}"
    );
    Ok(version)
}

fn looks_like_a_date(text: &str) -> bool {
    let belongs = |byte: u8| byte.is_ascii_digit() || byte == b'-';
    text.len() == "YYYY-MM-DD".len() && text.bytes().all(belongs)
}

fn model(request: &Request) -> Verdict {
    let model = request.model.as_deref();
    require!(model.is_some(), "model: Field required");
    require!(
        model != Some(""),
        "model: String should have at least 1 character"
    );
    Ok(())
}

fn sampling(request: &Request, version: &str) -> Verdict {
    for (name, value) in [
        ("temperature", request.temperature),
        ("top_p", request.top_p),
    ] {
        if let Some(value) = value {
            only_in_first_version(name, version)?;
            require!((0.0..=1.0).contains(&value), "{name}: range: 0..1");
        }
    }
    if request.top_k.is_some() {
        only_in_first_version("top_k", version)?;
    }
    Ok(())
}

fn only_in_first_version(parameter: &str, version: &str) -> Verdict {
    require!(
        version == FIRST_VERSION,
        "{parameter}: not supported by anthropic-version {version}"
    );
    Ok(())
}

fn thinking_budget(head: &Head, request: &Request) -> Verdict {
    let budget = match &request.thinking {
        Some(thinking) if thinking.kind == "enabled" => thinking.budget_tokens.unwrap_or_default(),
        _ => return Ok(()),
    };
    require!(
        budget >= MIN_THINKING_BUDGET,
        "thinking.enabled.budget_tokens: \
         Input should be greater than or equal to {MIN_THINKING_BUDGET}"
    );
    // With thinking between tool calls, the budget is that of several replies.
    let header = head.header("anthropic-beta").unwrap_or_default();
    let betas = [header, request.anthropic_beta.json()];
    let is_interleaved = betas
        .iter()
        .any(|names| names.contains("interleaved-thinking"));
    require!(
        is_interleaved || request.max_tokens.is_none_or(|max| budget < max),
        "`max_tokens` must be greater than `thinking.budget_tokens`"
    );
    Ok(())
}

fn tools(request: &Request) -> Verdict {
    let mut names = BTreeSet::new();
    for (index, tool) in request.tools().iter().enumerate() {
        // The API's own tools, such as web search, have a type and need no schema.
        let is_custom = tool.kind.as_deref().is_none_or(|kind| kind == "custom");
        if is_custom {
            require!(
                tool.name.is_some(),
                "tools.{index}.custom.name: Field required"
            );
            require!(
                tool.input_schema.json().starts_with('{'),
                "tools.{index}.custom.input_schema: Field required"
            );
        }
        if let Some(name) = &tool.name {
            let is_new = names.insert(name);
            require!(is_new, "tools: Tool names must be unique.");
        }
    }

    if let Some(choice) = &request.tool_choice
        && let Some(name) = &choice.name
    {
        require!(
            request.offered_tools().contains(name) || request.continues_a_thread(),
            "tool_choice: Tool '{name}' not found in provided tools"
        );
    }
    Ok(())
}

fn messages(messages: &[Message], version: &str) -> Verdict {
    require!(
        !messages.is_empty(),
        "messages: at least one message is required"
    );
    require!(
        messages.len() <= MAX_MESSAGES,
        "messages: at most {MAX_MESSAGES} messages are allowed"
    );

    for (index, message) in messages.iter().enumerate() {
        require!(
            message.has_content() || message.role == Role::System,
            "messages.{index}.content: Field required"
        );
        let may_be_empty = match message.role {
            Role::System => true,
            Role::Assistant => index + 1 == messages.len(),
            Role::User => false,
        };
        require!(
            may_be_empty || !message.content().is_empty(),
            "messages.{index}: all messages must have non-empty content \
             except for the optional final assistant message"
        );

        for (block_index, block) in message.content().list().iter().enumerate() {
            if let Err(error) = content_block(block, message.role, version) {
                let path = format!("messages.{index}.content.{block_index}");
                return Err(ApiError::invalid(path + &error.message));
            }
        }
    }
    Ok(())
}

/// Checks one block of a message from `role`. The caller puts the block's path before the error's
/// message, which therefore starts with `.` or `:`.
fn content_block(block: &Block, role: Role, version: &str) -> Verdict {
    match &*block.kind {
        "text" => {
            string(block, "text", block.text)?;
            require!(
                block.text.json() != r#""""#,
                ": text content blocks must be non-empty"
            );
            let user_cites = role == Role::User && !matches!(block.citations.json(), "" | "[]");
            require!(
                !user_cites || version == FIRST_VERSION,
                ".text.citations: not allowed on user text"
            );
        }
        "tool_use" => {
            only_from(Role::Assistant, block, role)?;
            string(block, "id", block.id)?;
            string(block, "name", block.name)?;
            dictionary(block, "input", block.input)?;
        }
        "tool_result" => {
            only_from(Role::User, block, role)?;
            string(block, "tool_use_id", block.tool_use_id)?;
            let content = block.content;
            require!(
                content.is_absent() || content.is_string() || content.json().starts_with('['),
                ".tool_result.content: Input should be a string or a list of content blocks"
            );
        }
        "thinking" => {
            only_from(Role::Assistant, block, role)?;
            string(block, "thinking", block.thinking)?;
            string(block, "signature", block.signature)?;
        }
        "document" if version != FIRST_VERSION => only_from(Role::User, block, role)?,
        _ => {}
    }
    Ok(())
}

fn only_from(allowed: Role, block: &Block, role: Role) -> Verdict {
    let name = match allowed {
        Role::System => "system",
        Role::User => "user",
        Role::Assistant => "assistant",
    };
    let kind = &block.kind;
    require!(
        role == allowed,
        ": `{kind}` blocks can only be in `{name}` messages"
    );
    Ok(())
}

fn string(block: &Block, name: &str, member: Member) -> Verdict {
    let kind = &block.kind;
    require!(!member.is_absent(), ".{kind}.{name}: Field required");
    require!(
        member.is_string(),
        ".{kind}.{name}: Input should be a valid string"
    );
    Ok(())
}

fn dictionary(block: &Block, name: &str, member: Member) -> Verdict {
    let kind = &block.kind;
    require!(!member.is_absent(), ".{kind}.{name}: Field required");
    require!(
        member.json().starts_with('{'),
        ".{kind}.{name}: Input should be a valid dictionary"
    );
    Ok(())
}
