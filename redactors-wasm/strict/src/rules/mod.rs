//! The built-in rules for plain text, which `text` applies to every string. Each file is one rule.
//!
//! A rule reads a bounded stretch around its trigger, or resumes after all that it has read, so none is worse than
//! linear. Its edits may overlap those of another rule, and are sorted out afterwards.

mod arguments;
mod assignment;
mod email;
mod phone;
mod private_key;
mod scan;
mod shapes;
mod url;

use crate::edit::{self, Edit};
use crate::policy::Policy;

/// No shorter text holds both a trigger and a value.
const SHORTEST: usize = 5;

/// Adds an edit for each thing that a rule finds in the text.
pub fn find(policy: &Policy, text: &str, edits: &mut Vec<Edit>) {
    if text.len() < SHORTEST || is_short_word(text) {
        return;
    }
    email::find(text, edits);
    phone::find(text, edits);
    private_key::find(text, edits);
    shapes::find(text, edits);
    assignment::find(policy, text, edits);
    arguments::find(policy, text, edits);
    let logins = url::find(text, edits);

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
