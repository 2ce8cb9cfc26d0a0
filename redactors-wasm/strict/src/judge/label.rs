//! Knows a value that its own name says nothing about, and the label nearby that says it all.
//!
//! In `{"type": "random_password", "result": "…"}` the label is the `type`. Text and JSON are judged alike in this.

use crate::names;
use crate::rules::needles::Needles;

/// The last words of names that leave it to a label to say what they hold.
#[rustfmt::skip]
const CONTENT_WORDS: &[&str] = &["value", "default", "result", "plaintext", "content", "data", "output", "stdout", "stdin"];
/// What a label has in it if that is a secret.
const HINTS: &[&str] = &[
    "secret",
    "passw",
    "token",
    "credential",
    "api_key",
    "api-key",
    "apikey",
];

/// Whether a name could be that of any value, as `result` and `secret_data` could.
pub fn is_content(name: &str) -> bool {
    let words = names::words(name);
    CONTENT_WORDS.iter().any(|word| words.ends_with(word))
}

pub fn mentions_secret(label: &str) -> bool {
    static ANY_HINT: Needles = Needles::new(HINTS).in_any_case();
    ANY_HINT.find(label, 0).is_some()
}
