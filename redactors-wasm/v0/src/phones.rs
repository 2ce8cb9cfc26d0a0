//! The third pass over a string. It takes any long run of digits and separators for a phone number, a date included.

use parity_sdk::canonical::Text;

use crate::classes::{is_digit, is_word};
use crate::scan::{Edits, is_one_of};

const MARKER: &str = "[REDACTED_PHONE]";
/// The fewest characters of a number, from its first digit to its last.
const SHORTEST: usize = 8;
const SEPARATORS: &[u8] = b"().- ";

/// A run of digits and separators that starts with a digit.
struct Run {
    /// Where the longest number that starts with the run ends, if there is one.
    number_end: Option<usize>,
    end: usize,
}

pub fn find(text: &Text) -> Edits {
    let bytes = text.as_bytes();
    let mut edits = Edits::new();
    let mut at = 0;
    loop {
        at += length_without_digits(&bytes[at..]);
        let Some((code, length)) = text.code_at(at) else {
            return edits;
        };
        if !is_digit(code) || follows_word(text, at) {
            at += length;
            continue;
        }

        let run = Run::read(text, at);
        if let Some(end) = run.number_end {
            let has_plus = bytes[..at].ends_with(b"+") && !follows_word(text, at - 1);
            let start = if has_plus { at - 1 } else { at };
            edits.push((start..end, MARKER));
        }
        // A later start in this run could end only where this one could, and would be shorter.
        at = run.end;
    }
}

impl Run {
    fn read(text: &Text, start: usize) -> Self {
        let mut run = Self {
            number_end: None,
            end: start,
        };
        let mut characters = 0;
        while let Some((code, length)) = text.code_at(run.end)
            && (is_digit(code) || is_one_of(code, SEPARATORS))
        {
            run.end += length;
            characters += 1;
            if characters >= SHORTEST && is_digit(code) && !precedes_word(text, run.end) {
                run.number_end = Some(run.end);
            }
        }
        run
    }
}

fn follows_word(text: &Text, at: usize) -> bool {
    text.code_before(at).is_some_and(|(code, _)| is_word(code))
}

fn precedes_word(text: &Text, at: usize) -> bool {
    text.code_at(at).is_some_and(|(code, _)| is_word(code))
}

/// How many bytes at the start are ASCII and not digits. Any other byte may belong to a digit of some script.
fn length_without_digits(bytes: &[u8]) -> usize {
    const CHUNK: usize = 16;

    let may_be_digit = |byte: &u8| byte.is_ascii_digit() | !byte.is_ascii();
    if bytes.first().is_none_or(may_be_digit) {
        return 0;
    }

    // With no early exit inside a chunk, the compiler checks many bytes at once.
    let may_hold_digit = |chunk: &[u8; CHUNK]| {
        let bytes = chunk.iter();
        bytes.fold(false, |any, byte| any | may_be_digit(byte))
    };
    let (chunks, _) = bytes.as_chunks();
    let clear_chunks = chunks.iter().take_while(|chunk| !may_hold_digit(chunk));
    let skipped = CHUNK * clear_chunks.count();

    match bytes[skipped..].iter().position(may_be_digit) {
        Some(offset) => skipped + offset,
        None => bytes.len(),
    }
}
