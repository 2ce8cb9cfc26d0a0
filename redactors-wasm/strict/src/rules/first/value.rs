//! The last step of finding an assignment: reading the value after its sign, and deciding whether to mask it.

use super::name::Assignment;
use super::sign::Link;
use super::unquoted::Unquoted;
use crate::edit::{Edit, PHONE, SECRET, Span};
use crate::names::{self, Kind};
use crate::rules::scan::{is_unspaced, is_word_or_dash, run_end, tail};
use crate::values::{self, is_name, is_random, is_stand_in};

/// A harmless value of up to this length is searched for assignments of its own. The limit keeps the rule linear.
const LONGEST_SEARCHED_AGAIN: usize = 256;
/// The brackets that may close around a value, outermost first. Round ones may also lie within the others.
const BRACKETS: [[char; 2]; 4] = [['(', ')'], ['{', '}'], ['[', ']'], ['(', ')']];

/// What came of reading a value.
pub struct Reading {
    pub edit: Option<Edit>,
    /// Nothing more is to be found before this position.
    pub resume_at: usize,
}

pub fn read(assignment: &Assignment) -> Reading {
    let start = value_start(assignment);
    let quoted = quoted_value(assignment, start);
    let is_quoted = quoted.is_some();
    let span = quoted.unwrap_or_else(|| bare_value(assignment, start));

    let Some(marker) = marker_for(assignment, &span, is_quoted) else {
        let resume_at = if span.len() > LONGEST_SEARCHED_AGAIN {
            span.end
        } else {
            assignment.sign_end
        };
        return Reading {
            edit: None,
            resume_at,
        };
    };

    let resume_at = span.end;
    let edit = if !is_quoted && is_json_member(assignment) {
        Edit::quoted(span, marker)
    } else {
        Edit::new(span, marker)
    };
    Reading {
        edit: Some(edit),
        resume_at,
    }
}

/// Passes over the spaces after the sign, except after `NAME=`, where a space means that the value is empty.
fn value_start(assignment: &Assignment) -> usize {
    let Assignment { text, sign_end, .. } = *assignment;
    let is_literal = matches!(assignment.link, Link::Query | Link::Setting);
    if is_literal && text[..sign_end].ends_with('=') {
        return sign_end;
    }
    run_end(text, sign_end, |byte| matches!(byte, b' ' | b'\t'))
}

/// Whether the name is written `"name":`, as in JSON that was cut short.
fn is_json_member(assignment: &Assignment) -> bool {
    assignment.before.ends_with('"') && assignment.text[..assignment.sign_end].ends_with("\":")
}

/// The marker that the value in `span` gets, if it is to be masked.
fn marker_for(assignment: &Assignment, span: &Span, is_quoted: bool) -> Option<&'static str> {
    let Assignment {
        text,
        name,
        kind,
        link,
        ..
    } = *assignment;
    let value = &text[span.clone()];
    if is_stand_in(value) || names::is_directory(name, value) {
        return None;
    }
    if kind == Kind::Phone {
        let is_phone = values::is_phone(value) && link != Link::Prose;
        return is_phone.then_some(PHONE);
    }

    let is_in_backticks = text[..span.start].ends_with('`');
    let is_secret = if kind == Kind::Plain {
        // Only a query's parameter gets here with a name that says nothing.
        is_random(value) && !value.contains(['/', '%']) && name != "cursor"
    } else if is_in_backticks && link == Link::Colon && is_name(value) {
        // Prose puts any word in backticks.
        false
    } else if is_quoted {
        values::is_secret(kind, value)
    } else {
        Unquoted::new(assignment, span).is_secret()
    };
    is_secret.then_some(SECRET)
}

/// What is inside the quotes that open at `start`, if any do. It ends with its line at the latest.
fn quoted_value(assignment: &Assignment, mut start: usize) -> Option<Span> {
    if assignment.link == Link::Query {
        return None;
    }
    let bytes = assignment.text.as_bytes();
    // A string literal may have a prefix, as in b"..." or f'...'.
    if let [b'b' | b'r' | b'f', b'"' | b'\'', ..] = bytes[start..] {
        start += 1;
    }
    let quote = *bytes.get(start)?;
    if !b"\"'`".contains(&quote) {
        return None;
    }
    if closes_a_string(assignment, start) {
        return Some(start..start);
    }

    let mut end = start + 1;
    while let Some(&byte) = bytes.get(end) {
        if byte == quote || byte == b'\n' || byte == b'\r' {
            break;
        }
        end += if byte == b'\\' { 2 } else { 1 };
    }
    Some(start + 1..end.min(bytes.len()))
}

/// Whether the quote at `at` ends the string that the name is in, as in `print("password: " + x)`.
fn closes_a_string(assignment: &Assignment, at: usize) -> bool {
    let Assignment {
        text, name, before, ..
    } = *assignment;
    let quote = text.as_bytes()[at];

    let line = before.rsplit('\n').next().unwrap_or(before);
    let earlier_quotes = line.bytes().filter(|byte| *byte == quote).count();
    let is_in_string = earlier_quotes % 2 == 1;

    // In `"password": ""`, the earlier quote was the name's own, and has been closed.
    let before_sign = text[..at].trim_end_matches([' ', ':', '=']);
    let name_is_quoted = before.as_bytes().last() == Some(&quote) && !before_sign.ends_with(name);

    let next = text.as_bytes().get(at + 1);
    let code_follows = next.is_none_or(|next| b" ),;.\n".contains(next));
    is_in_string && !name_is_quoted && code_follows
}

/// The value without quotes that starts at `start`, or after the `Bearer ` or the like that does.
fn bare_value(assignment: &Assignment, mut start: usize) -> Span {
    let text = assignment.text;
    if let Some(rest) = values::after_scheme(&text[start..]) {
        start = text.len() - rest.len();
    }
    if is_list_of_cookies(assignment, start) {
        return start..run_end(text, start, |byte| !b"\r\n\"'\\".contains(&byte));
    }

    let separators = match assignment.link {
        Link::Query => "&#;,)",
        Link::Setting if assignment.before.ends_with(';') => ";",
        Link::Setting | Link::Prose => "",
        Link::Colon | Link::Equals => ",;&",
    };
    let ends_value = |c: char| {
        c.is_whitespace() || "\"'`<\\".contains(c) || separators.contains(c) || is_unspaced(c)
    };
    let word = text[start..].split(ends_value).next().unwrap_or_default();
    start..start + without_closing_punctuation(word).len()
}

/// Whether this is a `Cookie:` header with `name=value` pairs, which is masked to the end of its line.
fn is_list_of_cookies(assignment: &Assignment, start: usize) -> bool {
    let name_ending = tail(assignment.name, "cookie".len());
    if assignment.link != Link::Colon || !name_ending.eq_ignore_ascii_case("cookie") {
        return false;
    }
    let text = assignment.text;
    let first_word_end = run_end(text, start, |byte| is_word_or_dash(byte) || byte == b'.');
    text[first_word_end..].starts_with('=')
}

/// Drops from the end of a word what belongs to the sentence or the code around it.
fn without_closing_punctuation(word: &str) -> &str {
    let mut value = word.trim_end_matches(['.', ',', ';', ':', '?']);
    for [open, close] in BRACKETS {
        if !value.contains(open) {
            value = value.trim_end_matches(close);
        }
    }
    value
}
