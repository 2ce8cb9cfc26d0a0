//! Finds phone numbers.
//!
//! Most long numbers are dates, amounts and ids. So digits count as a phone number only by how they are grouped, or by
//! the words before them.

use std::ops::RangeInclusive;

use super::scan::{ends_with_word, head, is_unspaced, is_word, next_digit, run_end, tail};
use crate::edit::{Edit, PHONE, Span};
use crate::policy::Policy;
use crate::values::amid_base64;

/// Words that announce a phone number.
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
/// Words that announce a phone number in Chinese, Japanese and Korean.
const UNSPACED_CUES: &[&str] = &["电话", "電話", "手机", "手機", "致电", "拨", "联系", "전화"];
/// How many bytes, and how many words, a cue may stand before its number.
const CUE_REACH: usize = 32;
const CUE_WORDS: usize = 3;
/// Chinese characters that announce an order number, a serial number or an amount.
const COUNTER_CUES: [char; 4] = ['单', '编', '額', '额'];
/// How many bytes a counter-cue may stand before its number. That is three characters.
const COUNTER_CUE_REACH: usize = 9;

/// How many digits a phone number has, without its extension.
const DIGITS: RangeInclusive<usize> = 7..=15;
const MOST_GROUPS: usize = 6;
/// The most characters between two groups of digits.
const LONGEST_GAP: usize = 2;
const EXTENSION_WORDS: [&str; 5] = ["x", " x", " ext. ", " ext ", " ext."];
const LONGEST_EXTENSION: usize = 7;

pub fn find(policy: &Policy, text: &str, edits: &mut Vec<Edit>) {
    let mut from = 0;
    while let Some(first_digit) = next_digit(text, from) {
        match number(text, first_digit) {
            Some(span)
                if !amid_base64(text, &span) && (policy.is_first() || !is_data(text, &span)) =>
            {
                from = span.end;
                edits.push(Edit::new(span, PHONE));
            }
            _ => from = run_end(text, first_digit, is_word),
        }
    }
}

/// Whether digits with only spaces between are more likely a row of numbers, as `256 512 1024` is.
fn is_data(text: &str, span: &Span) -> bool {
    let written = &text[span.clone()];
    let before = &text[..span.start];
    let is_only_spaced = written.contains(' ') && written.chars().all(|c| c == ' ' || is_digit(c));
    if !is_only_spaced || has_cue(before) {
        return false;
    }
    let is_in_row = tail(before, CUE_REACH)
        .trim_end_matches(' ')
        .ends_with(is_digit)
        || head(&text[span.end..], CUE_REACH)
            .trim_start_matches(' ')
            .starts_with(is_digit);
    let is_round = |group: &str| {
        group
            .parse::<u32>()
            .is_ok_and(|number| number % 8 == 0 || number % 50 == 0)
    };
    is_in_row || written.split(' ').all(is_round)
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

fn is_dash(c: char) -> bool {
    matches!(c, '-' | '\u{2010}'..='\u{2015}' | '\u{2212}')
}

/// Whether a character can stand between two groups of digits.
fn is_gap(c: char) -> bool {
    let is_space = matches!(c, ' ' | '\u{a0}' | '\u{2007}' | '\u{2009}' | '\u{202f}');
    is_dash(c) || is_space || matches!(c, '.' | '(' | ')')
}

/// Runs of digits that follow each other with only a short gap between.
#[derive(Default)]
struct Groups {
    count: usize,
    /// How many digits each group has.
    sizes: [usize; MOST_GROUPS],
    /// Where each group ends in the text.
    ends: [usize; MOST_GROUPS],
}

impl Groups {
    fn read(text: &str, mut start: usize) -> Self {
        let mut groups = Self::default();
        while groups.count < MOST_GROUPS && text[start..].starts_with(is_digit) {
            let end = run_end(text, start, |byte| byte.is_ascii_digit());
            groups.sizes[groups.count] = end - start;
            groups.ends[groups.count] = end;
            groups.count += 1;

            // A gap of two characters, such as ". ", ends the number unless one is a bracket.
            let gap = leading_gap(&text[end..]);
            if gap.len() == LONGEST_GAP && gap.is_ascii() && !gap.contains(['(', ')']) {
                break;
            }
            start = end + gap.len();
        }
        groups
    }
}

fn leading_gap(text: &str) -> &str {
    let gap = text.chars().take(LONGEST_GAP).take_while(|c| is_gap(*c));
    &text[..gap.map(char::len_utf8).sum()]
}

/// The longest phone number that starts with the digit at `first_digit`, with any `+` or `(` before it.
fn number(text: &str, first_digit: usize) -> Option<Span> {
    let before = &text[..first_digit];
    let continues_number = before
        .strip_suffix(['-', '.'])
        .is_some_and(|rest| rest.ends_with(is_digit));
    if continues_number || ends_with_word(before) || before.ends_with('$') {
        return None;
    }

    let groups = Groups::read(text, first_digit);
    for count in (1..=groups.count).rev() {
        let digits_end = groups.ends[count - 1];
        let written = &text[first_digit..digits_end];
        if !is_phone(before, written, &groups.sizes[..count]) {
            continue;
        }
        let Some(end) = end_with_extension(text, digits_end) else {
            continue;
        };

        let after_first_group = &text[groups.ends[0]..digits_end];
        let is_bracketed = before.ends_with('(') && after_first_group.starts_with(')');
        if is_bracketed || before.ends_with('+') {
            return Some(first_digit - 1..end);
        }
        return Some(first_digit..end);
    }
    None
}

/// Where a number ends, after its extension if it has one. It is `None` if the number runs on into something else.
fn end_with_extension(text: &str, digits_end: usize) -> Option<usize> {
    let end = digits_end + extension_length(&text[digits_end..]);
    match text.as_bytes()[end..] {
        [b'-' | b'.' | b':', b'0'..=b'9', ..] => None,
        [b'-', next, ..] if next.is_ascii_hexdigit() => None,
        [next, ..] if is_word(next) => None,
        _ => Some(end),
    }
}

/// The length of the extension, such as ` ext. 12`, that a text starts with.
fn extension_length(text: &str) -> usize {
    for word in EXTENSION_WORDS {
        let Some(rest) = text.strip_prefix(word) else {
            continue;
        };
        let near = rest.bytes().take(LONGEST_EXTENSION);
        let digits = near.take_while(u8::is_ascii_digit).count();
        if digits > 0 {
            return word.len() + digits;
        }
    }
    0
}

/// Whether `written`, whose groups of digits have these sizes, is a phone number when it follows `before`.
fn is_phone(before: &str, written: &str, sizes: &[usize]) -> bool {
    let digits: usize = sizes.iter().sum();
    if !DIGITS.contains(&digits) {
        return false;
    }
    let has_plus = before
        .strip_suffix('+')
        .is_some_and(|rest| !rest.ends_with(|c| is_digit(c) || c == '/'));
    if is_north_american(written, sizes, has_plus) {
        return true;
    }
    // Dots in any other grouping make an amount, a version or an IP address.
    if written.contains('.') {
        return false;
    }

    let starts_with_one = written.starts_with('1');
    let has_trunk_prefix = written.starts_with('0') && !written.starts_with("00");
    match sizes {
        // These are dates, and ranges of years.
        [4, 2, 2, ..] | [1 | 2, 1 | 2, 4] | [4, 4] => false,
        // These are international numbers. Those of country code 1 have eleven digits.
        [_] if has_plus => digits == 11 || (digits > 11 && !starts_with_one),
        [1..=3, ..] if has_plus => digits >= 10 && (!starts_with_one || digits == 11),
        // These are national numbers, such as 020 7946 0958.
        [2..=5, 3 | 4, 3 | 4] | [5, 6] if has_trunk_prefix && matches!(digits, 10 | 11) => true,
        // This is a Chinese mobile number.
        [3, 4, 4] if starts_with_one && written.contains(is_dash) => true,
        // Ten or thirteen digits that start with 1 are a Unix time.
        [10 | 13] if starts_with_one => false,
        [10 | 11] if before.ends_with(is_unspaced) && !has_counter_cue(before) => true,
        // This is a local number, such as 555-0110.
        [3, 4] => written.contains(is_dash) && has_cue(before),
        _ => digits >= 10 && has_cue(before),
    }
}

/// Whether a number is written as `212-555-0110` or `1-800-555-0199` are.
fn is_north_american(written: &str, sizes: &[usize], has_plus: bool) -> bool {
    match sizes {
        [3, 3, 4] => {
            let mixes_dots_and_spaces = written.contains('.') && written.contains(' ');
            let is_punctuated = written.contains(|c| is_gap(c) && c != ' ');
            // No area code starts with 0 or 1.
            let after_area_code = written.trim_start_matches(char::is_numeric);
            let has_area_code =
                !written.starts_with(['0', '1']) && after_area_code.starts_with(is_gap);
            !mixes_dots_and_spaces && (is_punctuated || has_area_code)
        }
        [1, 3, 3, 4] => {
            // With only a space after the 1, it could be the thousands of an amount.
            let is_unlike_amount = has_plus || !written.starts_with("1 ") || written.contains('(');
            written.starts_with('1') && is_unlike_amount
        }
        _ => false,
    }
}

/// Whether a word that announces a phone number comes shortly before, on the same line and after any other number.
fn has_cue(before: &str) -> bool {
    let near = tail(before, CUE_REACH);
    let near = near
        .rsplit(|c| c == '\n' || is_digit(c))
        .next()
        .unwrap_or(near);

    let mut last_words = near
        .rsplit(|c: char| !c.is_ascii_alphabetic() && c != '_')
        .filter(|word| !word.is_empty())
        .take(CUE_WORDS);
    let is_cue = |word: &str| CUES.iter().any(|cue| cue.eq_ignore_ascii_case(word));
    last_words.any(is_cue) || UNSPACED_CUES.iter().any(|cue| near.contains(cue))
}

fn has_counter_cue(before: &str) -> bool {
    tail(before, COUNTER_CUE_REACH).contains(COUNTER_CUES)
}
