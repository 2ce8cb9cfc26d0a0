//! The redactor of Omi's Parity Pack v0, exact to the byte, leaks and over-redaction included.
//!
//! It walks a parsed value. A member whose key is sensitive (`keys`) is masked or dropped whole. Every other string
//! goes through three passes: `urls`, `emails` and `phones`. The original uses Python's regular expressions. These
//! passes match the same text, but look at each byte a fixed number of times.
//!
//! It differs in one way: where the original refuses a URL's authority, this cuts and marks the URL like any other.

mod classes;
mod emails;
mod keys;
mod phones;
mod scan;
mod urls;

use parity_sdk::Result;
use parity_sdk::canonical::{Json, Text};
use parity_sdk::redactor::{Mode, Redactor};

/// The component.
pub struct V0;

parity_sdk::redactor!(V0);

impl Redactor for V0 {
    const NAME: &str = "v0";
    const ALGORITHM: &str = "sha256-canonical-redacted-v1";

    fn redact(mode: Mode, json: &str) -> Result<String> {
        let mut value: Json = json.parse()?;
        redact_value(&mut value, mode);
        Ok(value.canonical())
    }
}

fn redact_value(value: &mut Json, mode: Mode) {
    match value {
        Json::Text(text) => redact_text(text),
        Json::Array(items) => {
            for item in items {
                redact_value(item, mode);
            }
        }
        Json::Object(members) => members.retain(|key, member| redact_member(key, member, mode)),
        _ => {}
    }
}

/// Redacts a member's value, and returns whether the member stays in its object.
fn redact_member(key: &Text, value: &mut Json, mode: Mode) -> bool {
    if keys::is_sensitive(key) {
        *value = "[REDACTED]".into();
        return mode == Mode::Mask;
    }
    redact_value(value, mode);
    true
}

/// Each pass reads what the one before wrote, markers included.
fn redact_text(text: &mut Text) {
    for find in [urls::find, emails::find, phones::find] {
        let edits = find(text);
        text.replace(&edits);
    }
}
