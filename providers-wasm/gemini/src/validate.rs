//! What the real API refuses. Unknown members and kinds of part pass, so that newer clients work.

use std::collections::BTreeSet;

use parity_sdk::provider::{Member, Speaker, Verdict, signature};
use parity_sdk::require;

use crate::request::{Content, Request};

/// What a client may send for a call that Gemini did not make: as it is, and in base64, which is
/// how an SDK that takes the signature as bytes sends it.
const PLACEHOLDERS: [&str; 4] = [
    "skip_thought_signature_validator",
    "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=",
    "context_engineering_is_the_way_to_go",
    "Y29udGV4dF9lbmdpbmVlcmluZ19pc190aGVfd2F5X3RvX2dv",
];

pub fn shape(request: &Request) -> Verdict {
    require!(
        !request.contents.is_empty(),
        "GenerateContentRequest.contents: contents is not specified"
    );
    let mut names = BTreeSet::new();
    for function in request.functions() {
        require!(
            names.insert(&function.name),
            "Duplicate function declaration found: {}",
            function.name
        );
    }
    request
        .contents
        .iter()
        .enumerate()
        .try_for_each(|(n, each)| content(n, each))
}

fn content(n: usize, content: &Content) -> Verdict {
    let role = content
        .role
        .as_deref()
        .unwrap_or_default()
        .to_ascii_lowercase();
    require!(
        matches!(&*role, "" | "user" | "model")
            || matches!(&*role, "function" | "tool") && content.speaker() == Speaker::Tool,
        "contents[{n}].role: Please use a valid role: user, model."
    );
    require!(
        !content.parts.is_empty(),
        "contents[{n}].parts: contents.parts must not be empty."
    );
    let is_object = |member: Member| member.is_absent() || member.json().starts_with('{');
    for (m, part) in content.parts.iter().enumerate() {
        require!(
            part.text.is_absent() || part.text.is_string(),
            "Invalid value at 'contents[{n}].parts[{m}].text': expected a string"
        );
        require!(
            part.function_call
                .as_ref()
                .is_none_or(|call| is_object(call.args)),
            "Invalid value at 'contents[{n}].parts[{m}].function_call.args': expected an object"
        );
        require!(
            part.function_response
                .as_ref()
                .is_none_or(|response| is_object(response.response)),
            "Invalid value at 'contents[{n}].parts[{m}].function_response.response': expected an object"
        );
    }
    Ok(())
}

/// Neighbouring contents of the model are one step, since clients keep a content for each chunk.
pub fn history(contents: &[Content], signs: bool) -> Verdict {
    let current_turn = contents
        .iter()
        .rposition(|content| content.speaker() == Speaker::User)
        .unwrap_or(0);
    let (mut n, mut open) = (0, 0);
    for step in contents.chunk_by(|a, b| a.is_model() && b.is_model()) {
        answered(n, open, step.iter().flat_map(Content::responses).count())?;
        open = step.iter().flat_map(Content::calls).count();
        if signs && n >= current_turn {
            signed(n, step)?;
        }
        n += step.len();
    }
    answered(n, open, 0)
}

fn answered(n: usize, calls: usize, responses: usize) -> Verdict {
    require!(
        calls > 0 || responses == 0,
        "contents[{n}]: Please ensure that function response turn comes immediately after a function call turn."
    );
    require!(
        calls == responses,
        "contents[{n}]: Please ensure that the number of function response parts is equal to the number of \
         function call parts of the function call turn. Found {responses} for {calls}."
    );
    Ok(())
}

/// Only a step's first call has a signature.
fn signed(start: usize, step: &[Content]) -> Verdict {
    let mut parts = (start..)
        .zip(step)
        .flat_map(|(n, content)| content.parts.iter().map(move |part| (n, part)));
    let first = parts.find_map(|(n, part)| {
        Some((
            n,
            &part.function_call.as_ref()?.name,
            &part.thought_signature,
        ))
    });
    let Some((n, name, found)) = first else {
        return Ok(());
    };
    let found = found.as_deref().unwrap_or_default();
    require!(
        !found.is_empty(),
        "contents[{n}]: Function call `{name}` is missing a thought_signature. Send the part back as it was received."
    );
    require!(
        PLACEHOLDERS.contains(&found) || signature::holds(found, 0, name),
        "contents[{n}]: Corrupted thought signature on function call `{name}`."
    );
    Ok(())
}
