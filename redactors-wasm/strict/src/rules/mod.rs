//! The built-in rules for plain text, which `text` applies to every string. Each file is one rule.
//!
//! A rule reads a bounded stretch around its trigger, or resumes after all that it has read, so none is worse than
//! linear. Its edits may overlap those of another rule, and are sorted out afterwards.

mod commands;
mod email;
mod first;
pub mod long_keys;
pub mod needles;
mod pairs;
mod phone;
mod private_key;
pub mod scan;
mod shapes;
mod unnamed;
mod url;

use crate::edit::{self, Edit, Span};
use crate::policy::Policy;
pub use commands::attached_password;
pub use pairs::kept_values;

/// No shorter text holds both a trigger and a value.
const SHORTEST: usize = 5;

/// Adds an edit for each thing that a rule or a pattern of the policy finds in the text.
///
/// `plain` is the text without its gutters. What starts inside one of its `documents` is left to the walk, which knows
/// the keys, unless a name outside the document gives it away.
pub fn find(policy: &Policy, text: &str, plain: &str, documents: &[Span], edits: &mut Vec<Edit>) {
    let is_searched = text.len() >= SHORTEST && !is_short_word(text);
    if is_searched {
        find_wherever(policy, text, plain, edits);
    }
    edits.extend(policy.matches_in(text));
    edits.retain(|edit| {
        let document = edit::around(documents, edit.span.start);
        document.is_none_or(|document| document.start == edit.span.start)
    });
    if is_searched && !policy.is_first() {
        pairs::find(policy, plain, documents, edits);
    }
}

/// Applies the rules that take no account of documents.
fn find_wherever(policy: &Policy, text: &str, plain: &str, edits: &mut Vec<Edit>) {
    email::find(text, edits);
    phone::find(policy, text, edits);
    private_key::find(policy, text, edits);
    shapes::find(policy, text, edits);
    if policy.is_first() {
        first::find(policy, text, edits);
    } else {
        long_keys::find(text, edits);
        commands::find(text, edits);
        unnamed::find(plain, edits);
    }
    let logins = url::find(policy, text, edits);

    // A URL's login that was read as an address or an assignment would take the host with it.
    edits.retain(|edit| {
        let login = edit::around(&logins, edit.span.start);
        login.is_none_or(|login| edit.span.end <= login.end)
    });
}

/// Most keys of JSON objects are such words, and no rule could find anything in one.
fn is_short_word(text: &str) -> bool {
    let is_letter = |byte: u8| byte.is_ascii_alphabetic() || byte == b'_';
    text.len() < shapes::SHORTEST && text.bytes().all(is_letter)
}
