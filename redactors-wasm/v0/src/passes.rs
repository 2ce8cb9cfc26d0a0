//! The three passes over a string. Each looks at a byte a fixed number of times, whatever the text.

use std::ops::Range;

use memchr::{memchr_iter, memchr2};
use parity_sdk::canonical::Text;

use crate::classes::{is_digit, is_space, is_word};

type Edits = Vec<(Range<usize>, &'static str)>;

/// Each pass reads what the one before wrote, markers included.
pub fn redact(text: &mut Text) {
    for pass in [urls, emails, phones] {
        let edits = pass(text);
        text.replace(&edits);
    }
}

fn urls(text: &Text) -> Edits {
    let (bytes, mut edits, mut resume) = (text.as_bytes(), Edits::new(), 0);
    for colon in
        memchr_iter(b':', bytes).filter(|&colon| colon > 0 && bytes[colon..].starts_with(b"://"))
    {
        let Some((start, lowercase)) = bytes.get(resume..colon).and_then(scheme) else {
            continue;
        };
        let end = run_end(text, colon + 3, |code| {
            !is_space(code) && !is_one_of(code, b"\"'")
        });
        if end > colon + 3 {
            edits.extend(lowercase.map(|scheme| (resume + start..colon, scheme)));
            let cut = memchr2(b'?', b'#', &bytes[colon..end]).map_or(end, |offset| colon + offset);
            edits.push((cut..end, "[REDACTED_URL_PARAMS]"));
            resume = end;
        }
    }
    edits
}

/// Where the scheme that ends these bytes starts, and how it is respelt. One with a long s is not.
fn scheme(before: &[u8]) -> Option<(usize, Option<&'static str>)> {
    ["https", "http", "http\u{17f}"]
        .into_iter()
        .find_map(|scheme| {
            let start = before.len().checked_sub(scheme.len())?;
            before[start..]
                .eq_ignore_ascii_case(scheme.as_bytes())
                .then(|| (start, scheme.is_ascii().then_some(scheme)))
        })
}

fn emails(text: &Text) -> Edits {
    let address_like = |code| is_word(code) || is_one_of(code, b".+-");
    let (bytes, mut edits, mut resume) = (text.as_bytes(), Edits::new(), 0);
    for at in memchr_iter(b'@', bytes) {
        let mut start = at;
        while let Some((_, length)) = text
            .code_before(start)
            .filter(|&(code, _)| address_like(code))
        {
            start -= length;
        }
        let end = run_end(text, at + 1, address_like);
        if (resume..at).contains(&start) && is_domain(&bytes[at + 1..end]) {
            edits.push((start..end, "[REDACTED_EMAIL]"));
            resume = end;
        }
    }
    edits
}

fn is_domain(run: &[u8]) -> bool {
    run.contains(&b'.')
        && !run.contains(&b'+')
        && run
            .split(|&byte| byte == b'.')
            .all(|label| !label.is_empty())
}

fn phones(text: &Text) -> Edits {
    let follows_word = |at| text.code_before(at).is_some_and(|(code, _)| is_word(code));
    let (bytes, mut edits, mut at) = (text.as_bytes(), Edits::new(), 0);
    loop {
        at += without_digits(&bytes[at..]);
        let Some((code, length)) = text.code_at(at) else {
            return edits;
        };
        if !is_digit(code) || follows_word(at) {
            at += length;
            continue;
        }
        let (last, run_end) = phone_run(text, at);
        let plus = bytes[..at].ends_with(b"+") && !follows_word(at - 1);
        edits.extend(last.map(|end| (at - usize::from(plus)..end, "[REDACTED_PHONE]")));
        // A later start in this run could end only where this one could, and would be shorter.
        at = run_end;
    }
}

/// From a first digit: where the match ends, if there is one, and where the run does.
fn phone_run(text: &Text, mut at: usize) -> (Option<usize>, usize) {
    let (mut last, mut position) = (None, 0);
    while let Some((code, length)) = text
        .code_at(at)
        .filter(|&(code, _)| is_digit(code) || is_one_of(code, b"().- "))
    {
        at += length;
        if position >= 7
            && is_digit(code)
            && !text.code_at(at).is_some_and(|(next, _)| is_word(next))
        {
            last = Some(at);
        }
        position += 1;
    }
    (last, at)
}

/// How many bytes at the start are ASCII and not digits.
fn without_digits(bytes: &[u8]) -> usize {
    let stops = |byte: &u8| byte.is_ascii_digit() | !byte.is_ascii();
    if bytes.first().is_none_or(stops) {
        return 0;
    }
    let clear = |block: &&[u8; 16]| !block.iter().fold(false, |any, byte| any | stops(byte));
    let skipped = 16 * bytes.as_chunks().0.iter().take_while(clear).count();
    bytes[skipped..]
        .iter()
        .position(stops)
        .map_or(bytes.len(), |offset| skipped + offset)
}

fn run_end(text: &Text, mut at: usize, within: impl Fn(u32) -> bool) -> usize {
    while let Some((_, length)) = text.code_at(at).filter(|&(code, _)| within(code)) {
        at += length;
    }
    at
}

fn is_one_of(code: u32, set: &[u8]) -> bool {
    set.iter().any(|&byte| u32::from(byte) == code)
}
