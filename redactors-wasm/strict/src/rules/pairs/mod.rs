//! The second algorithm's rule for a value that goes with a telling name, in any syntax.
//!
//! It finds each name that says something, and then looks for that name's value: after a sign (`assigned`), later in
//! the statement or the sentence (`near`), on the lines that follow (`block`), in its column (`table`), `pasted` below
//! it, or just `around` it. `value` reads one value, and `judge` decides. The text has had its gutters blanked.

mod around;
mod assigned;
mod block;
mod kept;
mod manifest;
mod name;
mod near;
mod pasted;
mod table;
pub mod value;

use super::needles::Needles;
use super::scan::{head, is_word};
use crate::edit::{self, Edit, Span};
use crate::judge;
use crate::names::{self, Kind};
use crate::policy::Policy;
pub use kept::kept_values;
use name::Name;

/// Adds an edit for each secret that goes with a name. The names inside `documents` are left to the walk.
pub fn find(policy: &Policy, text: &str, documents: &[Span], edits: &mut Vec<Edit>) {
    let mut from = 0;
    let mut tables_read_to = 0;
    let mut searched = around::Searched::default();
    while let Some(span) = next_name(policy, text, from) {
        from = span.end;
        // A short one may be a subscript, as in `environ["API_KEY"] = …`.
        if let Some(document) = edit::around(documents, span.start)
            && document.len() > names::LONGEST
        {
            from = from.max(document.end);
            continue;
        }
        let Some(mut name) = Name::at(policy, text, span, edits) else {
            continue;
        };

        if !assigned::find(&mut name) {
            near::find(&mut name);
            block::find_in_attribute(&mut name);
            manifest::find(&mut name);
            if name.span.start >= tables_read_to {
                tables_read_to = table::find(&mut name);
            }
        }
        around::find(&mut name, &mut searched);
        pasted::find(&mut name);
        from = from.max(name.resume_at);
    }
}

fn is_in_name(byte: u8) -> bool {
    is_word(byte) || byte == b'-' || byte == b'.'
}

/// The next name at or after `from` that may say something.
fn next_name(policy: &Policy, text: &str, from: usize) -> Option<Span> {
    static STEMS: Needles = Needles::new(judge::STEMS).in_any_case();

    if !policy.keys.is_empty() {
        // Any word may be one of the policy's, but Chinese has no spaces to tell its words by.
        let word = next_word(text, from)?;
        let stem = STEMS.find(&text[..word.end], word.start);
        let is_listed = policy.kind(&text[word.clone()]) == Kind::Listed;
        let is_taken_whole = is_listed || text[word.clone()].is_ascii();
        return Some(stem.filter(|_| !is_taken_whole).unwrap_or(word));
    }

    let stem = STEMS.find(text, from)?;
    let bytes = text.as_bytes();
    let before = bytes[from..stem.start].iter().rev();
    let after = bytes[stem.end..].iter();
    let start = stem.start - before.take_while(|byte| is_in_name(**byte)).count();
    let end = stem.end + after.take_while(|byte| is_in_name(**byte)).count();
    Some(start..end)
}

/// The next run of letters, digits and the signs that names have.
fn next_word(text: &str, from: usize) -> Option<Span> {
    let is_in_word = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let start = from + text[from..].find(is_in_word)?;
    let rest = head(&text[start..], 4 * names::LONGEST);
    Some(start..start + rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()))
}
