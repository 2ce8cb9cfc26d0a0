//! Sees through what tools print around a file's own text: line numbers, diff marks and terminal colours.
//!
//! They are overwritten with spaces, so a position in the result is the same position in the text.

use std::borrow::Cow;

use crate::edit::Span;
use crate::rules::scan::{finder, run_end};

const LONGEST_LINE_NUMBER: usize = 7;
const LONGEST_PATH: usize = 200;
const LONGEST_COLOUR: usize = 24;
const ESCAPE: u8 = 0x1b;
/// What tools put between a line's number and the line.
const NUMBER_ENDS: [&str; 8] = ["\t", "→", "|", " |", "│", " │", ":", "- "];

/// The text with spaces in place of its gutters.
pub fn blank(text: &str) -> Cow<'_, str> {
    let mut gutters: Vec<Span> = Vec::new();
    let has_lines = memchr::memchr(b'\n', text.as_bytes()).is_some();
    let is_diff = has_lines && is_diff(text);
    let later_starts = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
    for start in std::iter::once(0).chain(later_starts) {
        let number = number_length(&text[start..]).unwrap_or(0);
        // A search may find a single line, but a diff has several.
        let has_mark = has_lines && has_diff_mark(&text[start + number..], is_diff);
        let length = number + usize::from(has_mark);
        if length > 0 {
            gutters.push(start..start + length);
        }
    }
    for at in memchr::memchr_iter(ESCAPE, text.as_bytes()) {
        gutters.extend(colour_length(&text[at..]).map(|length| at..at + length));
    }
    if gutters.is_empty() {
        return Cow::Borrowed(text);
    }

    let mut bytes = text.as_bytes().to_vec();
    for gutter in gutters {
        bytes[gutter].fill(b' ');
    }
    String::from_utf8(bytes).map_or(Cow::Borrowed(text), Cow::Owned)
}

fn is_diff(text: &str) -> bool {
    let bytes = text.as_bytes();
    text.starts_with("@@")
        || finder!("\n@@").find(bytes).is_some()
        || finder!("\n+").find(bytes).is_some()
}

/// The length of the `  12→` or `src/app.py:12:` that a line starts with.
fn number_length(line: &str) -> Option<usize> {
    let after_indent = &line[run_end(line, 0, |byte| byte == b' ')..];
    let rest = after_number(after_indent).or_else(|| after_path_and_number(line))?;
    Some(line.len() - rest.len())
}

fn after_digits(text: &str) -> Option<&str> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    (1..=LONGEST_LINE_NUMBER)
        .contains(&digits)
        .then(|| &text[digits..])
}

fn after_number(text: &str) -> Option<&str> {
    let rest = after_digits(text)?;
    NUMBER_ENDS.iter().find_map(|end| rest.strip_prefix(end))
}

/// `grep` writes `PATH:12:` before a line that matches, and `PATH-13-` before one that is near it.
fn after_path_and_number(line: &str) -> Option<&str> {
    let is_in_path =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'/' | b'.' | b'_' | b'-');
    let near = line.bytes().take(LONGEST_PATH);
    let run = &line[..near.take_while(is_in_path).count()];
    let first_mark = run.find(['/', '.'])?;

    if let Some(after_colon) = line[run.len()..].strip_prefix(':')
        && let Some(rest) = after_digits(after_colon).and_then(|rest| rest.strip_prefix(':'))
    {
        return Some(rest);
    }
    let mut dashes = run[first_mark..].match_indices('-');
    dashes.find_map(|(at, _)| after_digits(&line[first_mark + at + 1..])?.strip_prefix('-'))
}

/// Outside a diff, a dash at the start of a line belongs to a flag or to a list.
fn has_diff_mark(line: &str, is_diff: bool) -> bool {
    if line.starts_with('+') {
        return true;
    }
    line.starts_with('-') && (is_diff || line[1..].starts_with("  "))
}

/// The length of the colour code, such as `ESC[1;32m`, that a text starts with.
fn colour_length(text: &str) -> Option<usize> {
    let parameters = text[1..].strip_prefix('[')?;
    let mut near = parameters.bytes().take(LONGEST_COLOUR);
    let length = near.position(|byte| !byte.is_ascii_digit() && byte != b';')?;
    parameters[length..]
        .starts_with(['m', 'K'])
        .then_some(length + "\x1b[m".len())
}
