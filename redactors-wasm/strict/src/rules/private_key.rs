//! Finds private keys in PEM form, whole or cut short.

use super::scan::{finder, run_end};
use crate::edit::Edit;
use crate::policy::Policy;
use crate::values::is_base64;

const LONGEST_BLOCK: usize = 16 * 1024;
/// A shorter run of base64 is not taken for a line of a key, unless it ends the text.
const SHORTEST_LINE: usize = 32;
/// A block that was cut short ends where this many bytes pass without a line of base64.
const LONGEST_GAP: usize = 100;

pub fn find(policy: &Policy, text: &str, edits: &mut Vec<Edit>) {
    let mut starts = finder!("-----BEGIN ").find_iter(text.as_bytes()).peekable();
    while let Some(start) = starts.next() {
        let next_start = starts.peek().copied().unwrap_or(text.len());
        let limit = text.floor_char_boundary(next_start.min(start + LONGEST_BLOCK));
        if let Some(length) = key_length(policy, &text[start..limit]) {
            edits.push(Edit::secret(start..start + length));
        }
    }
}

/// The length of the private key that a block starts with, if it is one.
fn key_length(policy: &Policy, block: &str) -> Option<usize> {
    let body_start = boundary_end(block, 0);
    if !block[..body_start].contains("PRIVATE KEY") {
        return None;
    }
    let body = &block[body_start..];
    let lines_end = base64_lines_end(block, body_start);

    // Source code that only mentions the header closes a quote after it, and has no base64.
    // To the second algorithm, any block without base64 is only an illustration.
    if lines_end.is_none() && (body.starts_with(['"', '\'', '`']) || !policy.is_first()) {
        return None;
    }
    match body.find("-----END ") {
        Some(offset) => Some(boundary_end(block, body_start + offset)),
        None => lines_end,
    }
}

/// Where the `-----BEGIN LABEL-----` or `-----END LABEL-----` at `start` ends.
fn boundary_end(block: &str, start: usize) -> usize {
    let is_in_label = |byte: u8| byte.is_ascii_alphanumeric() || byte == b' ';
    let label_end = run_end(block, start + "-----".len(), is_in_label);
    run_end(block, label_end, |byte| byte == b'-')
}

/// Where the last line of base64 ends. Quotes and line numbers may stand between the lines.
fn base64_lines_end(block: &str, body_start: usize) -> Option<usize> {
    let mut lines_end = None;
    let mut start = body_start;
    while start < block.len() && start - lines_end.unwrap_or(body_start) < LONGEST_GAP {
        let end = run_end(block, start, |byte| is_base64(byte) || byte == b'=');
        let is_last_line =
            end > start && block[end..].trim_end().is_empty() && block[..start].ends_with('\n');
        if end - start >= SHORTEST_LINE || is_last_line {
            lines_end = Some(end);
        }
        start = block.ceil_char_boundary(end + 1);
    }
    lines_end
}
