//! Finds email addresses, by reading outwards from each at sign.

use super::scan::{finder, is_unspaced};
use crate::edit::{EMAIL, Edit, Span};
use crate::escapes;

/// Endings that make a file's name of what looks like an address, as in `icon@2x.png`.
const FILE_ENDINGS: &[&str] = &[
    "png", "jpg", "jpeg", "gif", "svg", "webp", "js", "ts", "css", "json", "service",
];
const SHORTEST_TOP_LEVEL_DOMAIN: usize = 2;

pub fn find(text: &str, edits: &mut Vec<Edit>) {
    let bytes = text.as_bytes();
    for at in memchr::memchr_iter(b'@', bytes) {
        edits.extend(address(text, at..at + 1));
    }
    for at in finder!("＠").find_iter(bytes) {
        edits.extend(address(text, at..at + '＠'.len_utf8()));
    }
}

/// Whether a character is a letter, a digit or a combining accent that can be part of an address.
fn is_letter(c: char) -> bool {
    (c.is_alphanumeric() && !is_unspaced(c)) || matches!(c, '\u{300}'..='\u{36f}')
}

fn address(text: &str, sign: Span) -> Option<Edit> {
    let local = local_part(&text[..sign.start]);
    let domain = domain(&text[sign.end..])?;
    // `git@host` is how everyone logs in to a git server.
    if local.is_empty() || local == "git" {
        return None;
    }
    let span = sign.start - local.len()..sign.end + domain.len();
    Some(Edit::new(span, EMAIL))
}

/// The part of an address that `before` ends with.
fn local_part(before: &str) -> &str {
    let mut lead = before.trim_end_matches(|c| is_letter(c) || "._+-".contains(c));
    // An apostrophe belongs to a name such as O'Neil. Any other is a quote.
    if let Some(name) = lead.strip_suffix('\'')
        && name.ends_with(['o', 'O', 'd', 'D'])
    {
        lead = name.trim_end_matches(|c| is_letter(c) || c == '.');
    }

    // The letter of `\n` and the digits of `%20` are not the start of an address.
    let mut start = lead.len();
    if lead.ends_with('\\') {
        let escape = escapes::backslash(&before.as_bytes()[start - 1..]);
        start += escape.map_or(0, |escape| escape.length - 1);
    } else if lead.ends_with('%') && before[start..].starts_with(['0', '2', '3']) {
        start = before.ceil_char_boundary(start + 2);
    }
    before[start..].trim_start_matches(['.', '+', '-'])
}

/// The domain that `after` starts with.
fn domain(after: &str) -> Option<&str> {
    let ends_domain = |c| !is_letter(c) && c != '.' && c != '-';
    let run = after.split(ends_domain).next()?;
    let mut candidate = run.split("..").next()?;

    // Labels are dropped from the end, until the last could be a top-level domain.
    loop {
        let (lower_labels, last_label) = candidate.rsplit_once('.')?;
        if lower_labels.is_empty() {
            return None;
        }
        let top = top_level_part(last_label);
        if top.len() < SHORTEST_TOP_LEVEL_DOMAIN {
            candidate = lower_labels;
            continue;
        }

        if starts_as_version(lower_labels) || FILE_ENDINGS.contains(&top) {
            return None;
        }
        return Some(&after[..lower_labels.len() + ".".len() + top.len()]);
    }
}

/// The start of a label that could be a top-level domain. Only one in Punycode has digits or dashes.
fn top_level_part(label: &str) -> &str {
    if label.starts_with("xn--") {
        return label;
    }
    let end = label.find(|c: char| c == '-' || c.is_numeric());
    &label[..end.unwrap_or(label.len())]
}

/// Whether the first two labels are numbers, as in `package@1.2.3-beta.one`.
fn starts_as_version(labels: &str) -> bool {
    let first_two = labels.split(['.', '-']).take(2);
    let numbers = first_two.filter(|label| label.parse::<u32>().is_ok());
    numbers.count() == 2
}
