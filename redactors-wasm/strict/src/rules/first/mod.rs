//! The first algorithm's rule for a value that follows a telling name: in a header, a setting, a query, a flag, a
//! sentence, or as one of the `arguments`. It is kept for the recordings that name that algorithm, and never changes.
//!
//! It takes three steps. `sign` finds what may join a name to a value, `name` reads backwards from there, and `value`
//! reads forwards and decides. A value without quotes is the hard case, and is judged in `unquoted`.

mod arguments;
mod name;
mod sign;
mod unquoted;
mod value;

use super::scan::{finder, is_word, run_end};
use crate::edit::Edit;
use crate::policy::Policy;
use crate::values::{is_name, is_stand_in};
use name::Assignment;
use sign::Sign;

pub fn find(policy: &Policy, text: &str, edits: &mut Vec<Edit>) {
    find_after(sign::punctuation(text), policy, text, edits);
    find_after(sign::in_prose(text), policy, text, edits);
    find_after(sign::after_flags(text), policy, text, edits);
    for keyword in [finder!("#define "), finder!("ENV ")] {
        find_after(sign::after_keyword(text, keyword), policy, text, edits);
    }
    if !text.is_ascii() {
        find_after(sign::in_chinese(text), policy, text, edits);
    }
    find_bearer_tokens(text, edits);
    arguments::find(policy, text, edits);
}

/// Looks at the assignment around each of these signs, except those that lie in a value which has been read.
fn find_after(
    signs: impl Iterator<Item = Sign>,
    policy: &Policy,
    text: &str,
    edits: &mut Vec<Edit>,
) {
    let mut resume_at = 0;
    for sign in signs {
        if sign.span.start < resume_at {
            continue;
        }
        if let Some(assignment) = Assignment::around(policy, text, &sign) {
            let reading = value::read(&assignment);
            resume_at = reading.resume_at;
            edits.extend(reading.edit);
        }
    }
}

/// Finds the token after `Bearer` or `bearer`, which needs no name before it.
fn find_bearer_tokens(text: &str, edits: &mut Vec<Edit>) {
    let is_in_token = |byte: u8| is_word(byte) || b"-.~+/=".contains(&byte);
    for at in finder!("earer ").find_iter(text.as_bytes()) {
        if !text[..at].ends_with(['b', 'B']) {
            continue;
        }
        let start = at + "earer ".len();
        let token = text[start..run_end(text, start, is_in_token)].trim_end_matches('.');
        if !is_name(token) && !is_stand_in(token) {
            edits.push(Edit::secret(start..start + token.len()));
        }
    }
}
