//! The built-in rules for plain text. Each reads a bounded stretch around its trigger, or resumes
//! after all that it has read, so none is worse than linear.

mod arguments;
mod assignment;
mod email;
mod phone;
mod shapes;
mod unquoted;
mod url;

use crate::edit::{self, Edit};
use crate::policy::Policy;

/// Nothing shorter holds both a trigger and a value.
const SHORTEST: usize = 5;

pub fn find(policy: &Policy, text: &str, edits: &mut Vec<Edit>) {
    if text.len() < SHORTEST
        || text.len() < shapes::SHORTEST
            && text.bytes().all(|b| b.is_ascii_alphabetic() || b == b'_')
    {
        return;
    }
    email::find(text, edits);
    phone::find(text, edits);
    shapes::find(text, edits);
    assignment::find(policy, text, edits);
    arguments::find(policy, text, edits);
    let logins = url::find(text, edits);
    // Read as an address or an assignment, a login would take the host with it.
    edits.retain(|edit| {
        edit::around(&logins, edit.span.start).is_none_or(|login| edit.span.end <= login.end)
    });
}

/// Where the run of wanted bytes that starts at `from` ends.
fn run_end(text: &str, from: usize, wanted: impl Fn(u8) -> bool) -> usize {
    from + text.as_bytes()[from..]
        .iter()
        .take_while(|byte| wanted(**byte))
        .count()
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// A script that is written without spaces, so that its words touch an address or a number.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{109f}' | '\u{2e80}'..='\u{d7ff}' | '\u{f900}'..='\u{ffef}' | '\u{20000}'..)
}

/// At most `most` bytes from the end of a text.
fn tail(text: &str, most: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(most))..]
}

/// A searcher that is built once.
macro_rules! finder {
    ($needle:literal) => {{
        static FINDER: std::sync::LazyLock<memchr::memmem::Finder> =
            std::sync::LazyLock::new(|| memchr::memmem::Finder::new($needle));
        &*FINDER
    }};
}
use finder;
