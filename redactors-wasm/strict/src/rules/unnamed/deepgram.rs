//! Tells a key of Deepgram's from a commit. Both are 40 digits of hex, so only the vendor's name on the line can.

use super::{REACH, last_name, line_before};
use crate::edit::Span;
use crate::judge;
use crate::rules::scan::head;

const KEY_LENGTH: usize = 40;
const VENDOR: &str = "deepgram";
/// A line with one of these is about the vendor's source code.
const SOURCE_HINTS: &[&str] = &["commit", "git", "sha", "deepgram/", "deepgram-"];

/// The key that a word is, less any full stop.
pub fn key_in(text: &str, word: &Span) -> Option<Span> {
    let key = text[word.clone()].trim_end_matches('.');
    if key.len() != KEY_LENGTH || !key.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    let before = line_before(text, word.start);
    let after = head(&text[word.end..], REACH)
        .lines()
        .next()
        .unwrap_or_default();
    let line = format!("{before} {after}").to_ascii_lowercase();
    let owner = last_name(before.trim_end_matches([' ', ':', '=', '"', '\'']));

    // A commit starts its line in a short log.
    let is_about_source =
        before.trim().is_empty() || SOURCE_HINTS.iter().any(|hint| line.contains(hint));
    let is_key = line.contains(VENDOR) && !is_about_source && !judge::is_named_after_a_thing(owner);
    is_key.then_some(word.start..word.start + KEY_LENGTH)
}
