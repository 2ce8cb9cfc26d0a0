//! Phone numbers. Digits count as one only by their grouping or by the words before them, since
//! most long numbers are dates, amounts and ids.

use super::{is_unspaced, is_word, run_end, tail};
use crate::edit::{Edit, PHONE, Span};
use crate::values::amid_base64;

const CUES: &[&str] = &[
    "phone",
    "telephone",
    "tel",
    "mobile",
    "cell",
    "fax",
    "call",
    "dial",
    "sms",
    "whatsapp",
];
const UNSPACED_CUES: &[&str] = &["电话", "電話", "手机", "手機", "致电", "拨", "联系", "전화"];
const MOST_GROUPS: usize = 6;

pub fn find(text: &str, edits: &mut Vec<Edit>) {
    let mut from = 0;
    while let Some(at) = next_digit(text.as_bytes(), from) {
        let found = number(text, at).filter(|span| !amid_base64(text, span));
        from = found
            .as_ref()
            .map_or_else(|| run_end(text, at, is_word), |span| span.end);
        edits.extend(found.map(|span| Edit::new(span, PHONE)));
    }
}

fn next_digit(bytes: &[u8], from: usize) -> Option<usize> {
    // With no early exit inside a chunk, the compiler checks many bytes at once.
    let has_none = |chunk: &&[u8; 16]| {
        !chunk
            .iter()
            .fold(false, |any, byte| any | byte.is_ascii_digit())
    };
    let from = from
        + 16 * bytes[from..]
            .as_chunks()
            .0
            .iter()
            .take_while(has_none)
            .count();
    bytes[from..]
        .iter()
        .position(u8::is_ascii_digit)
        .map(|at| from + at)
}

fn is_dash(c: char) -> bool {
    matches!(c, '-' | '\u{2010}'..='\u{2015}' | '\u{2212}')
}

fn is_gap(c: char) -> bool {
    is_dash(c)
        || matches!(
            c,
            ' ' | '.' | '(' | ')' | '\u{a0}' | '\u{2007}' | '\u{2009}' | '\u{202f}'
        )
}

/// The longest number whose first digit is at `at`.
fn number(text: &str, at: usize) -> Option<Span> {
    let before = &text[..at];
    let continues = before
        .strip_suffix(['-', '.'])
        .is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_digit()));
    if continues
        || before
            .bytes()
            .next_back()
            .is_some_and(|byte| is_word(byte) || byte == b'$')
    {
        return None;
    }
    let (mut sizes, mut ends, mut count, mut next) = ([0; MOST_GROUPS], [0; MOST_GROUPS], 0, at);
    while count < MOST_GROUPS && text[next..].starts_with(|c: char| c.is_ascii_digit()) {
        ends[count] = run_end(text, next, |byte| byte.is_ascii_digit());
        sizes[count] = ends[count] - next;
        let gap = text[ends[count]..]
            .chars()
            .take(2)
            .take_while(|c| is_gap(*c))
            .map(char::len_utf8)
            .sum::<usize>();
        next = ends[count] + gap;
        count += 1;
        if gap == 2
            && text[next - gap..next].is_ascii()
            && !text[next - gap..next].contains(['(', ')'])
        {
            break;
        }
    }
    let count = (1..=count).rev().find(|n| {
        is_phone(before, &text[at..ends[n - 1]], &sizes[..*n]) && end(text, ends[n - 1]).is_some()
    })?;
    let opens = before.ends_with('(') && text[ends[0]..ends[count - 1]].starts_with(')');
    Some(at - usize::from(opens || before.ends_with('+'))..end(text, ends[count - 1])?)
}

/// The end of a number with its extension, unless it runs on into something else.
fn end(text: &str, digits_end: usize) -> Option<usize> {
    let rest = &text[digits_end..];
    let extension = ["x", " x", " ext. ", " ext ", " ext."]
        .iter()
        .find_map(|word| {
            let digits = rest
                .strip_prefix(word)?
                .bytes()
                .take(7)
                .take_while(u8::is_ascii_digit)
                .count();
            (digits > 0).then_some(digits_end + word.len() + digits)
        });
    let end = extension.unwrap_or(digits_end);
    match text.as_bytes()[end..] {
        [b'-' | b'.' | b':', b'0'..=b'9', ..] => None,
        [b'-', next, ..] if next.is_ascii_hexdigit() => None,
        [next, ..] if is_word(next) => None,
        _ => Some(end),
    }
}

fn is_phone(before: &str, written: &str, sizes: &[usize]) -> bool {
    let digits: usize = sizes.iter().sum();
    if !(7..=15).contains(&digits) {
        return false;
    }
    let (first, dotted) = (written.as_bytes()[0], written.contains('.'));
    let plus = before
        .strip_suffix('+')
        .is_some_and(|rest| !rest.ends_with(|c: char| c.is_ascii_digit() || c == '/'));
    let could_be_american = first >= b'2'
        && written
            .trim_start_matches(char::is_numeric)
            .starts_with(is_gap);
    let punctuated = written.contains(|c| is_gap(c) && c != ' ');
    match sizes {
        [3, 3, 4] if !(dotted && written.contains(' ')) && (punctuated || could_be_american) => {
            true
        }
        [1, 3, 3, 4]
            if first == b'1'
                && (plus || !written[1..].starts_with(' ') || written.contains('(')) =>
        {
            true
        }
        _ if dotted => false,
        [4, 2, 2, ..] | [1 | 2, 1 | 2, 4] | [4, 4] => false,
        [_] if plus => digits == 11 || (digits > 11 && first != b'1'),
        [1..=3, ..] if plus => digits >= 10 && (first != b'1' || digits == 11),
        [2..=5, 3 | 4, 3 | 4] | [5, 6]
            if first == b'0' && !written.starts_with("00") && (10..=11).contains(&digits) =>
        {
            true
        }
        [3, 4, 4] if first == b'1' && written.contains(is_dash) => true,
        // Ten or thirteen digits that start with 1 are a Unix time.
        [10 | 13] if first == b'1' => false,
        [10] | [11]
            if before.ends_with(is_unspaced)
                && !tail(before, 9).contains(['单', '编', '額', '额']) =>
        {
            true
        }
        [3, 4] => written.contains(is_dash) && has_cue(before),
        _ => digits >= 10 && has_cue(before),
    }
}

fn has_cue(before: &str) -> bool {
    let near = tail(before, 32);
    let near = near
        .rsplit(|c: char| c == '\n' || c.is_ascii_digit())
        .next()
        .unwrap_or(near);
    let mut words = near
        .rsplit(|c: char| !c.is_ascii_alphabetic() && c != '_')
        .filter(|word| !word.is_empty())
        .take(3);
    words.any(|word| CUES.iter().any(|cue| cue.eq_ignore_ascii_case(word)))
        || UNSPACED_CUES.iter().any(|cue| near.contains(cue))
}
