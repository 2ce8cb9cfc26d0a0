//! Reads where one value in a text ends, with quotes or without.

use crate::edit::Span;
use crate::judge::{self, Look};
use crate::rules::scan::{head, is_unspaced, is_word, run_end};

/// The quotes that open a string, each with the one that closes it.
const QUOTES: [[&str; 2]; 8] = [
    ["\"\"\"", "\"\"\""],
    ["'''", "'''"],
    ["\"", "\""],
    ["'", "'"],
    ["`", "`"],
    ["“", "”"],
    ["‘", "’"],
    ["「", "」"],
];
/// What may stand before the quote of a string in source code.
const STRING_PREFIXES: [&str; 9] = ["", "b", "r", "f", "u", "L", "N", "@", "r#"];
/// How many bytes after a separator are read to see whether the next setting starts there.
const LONGEST_NEXT_NAME: usize = 40;

pub struct Quoted {
    /// What is between the quotes.
    pub inside: Span,
    /// Where the closing quote ends, or else the line.
    pub end: usize,
}

pub fn after_spaces(text: &str, from: usize) -> usize {
    run_end(text, from, |byte| byte == b' ' || byte == b'\t')
}

pub fn line_end(text: &str, from: usize) -> usize {
    let rest = &text.as_bytes()[from..];
    from + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())
}

/// Whether only spaces or a comment follow on the line.
pub fn ends_line(text: &str, at: usize) -> bool {
    let next = after_spaces(text, at);
    let rest = &text[next..];
    rest.is_empty() || rest.starts_with(['\n', '\r']) || (next > at && rest.starts_with('#'))
}

/// The string that opens at `start`, if one does. It ends with its line at the latest.
pub fn quoted(text: &str, start: usize) -> Option<Quoted> {
    let mut opening = text.as_bytes()[start..].iter().take("r#\"".len());
    if !opening.any(|byte| b"\"'`".contains(byte) || !byte.is_ascii()) {
        return None;
    }
    let mut prefixes = STRING_PREFIXES.iter();
    let (rest, close) = prefixes.find_map(|prefix| {
        let rest = text[start..].strip_prefix(prefix)?;
        let mut quotes = QUOTES.iter();
        quotes.find_map(|[open, close]| Some((rest.strip_prefix(open)?, close)))
    })?;

    let bytes = text.as_bytes();
    let first = text.len() - rest.len();
    let mut at = first;
    while at < bytes.len() && !matches!(bytes[at], b'\n' | b'\r') {
        if bytes[at..].starts_with(close.as_bytes()) {
            return Some(Quoted {
                inside: first..at,
                end: at + close.len(),
            });
        }
        let escapes_next = matches!(bytes[at..], [b'\\', b' '..=b'~', ..]);
        at += 1 + usize::from(escapes_next);
    }
    Some(Quoted {
        inside: first..at,
        end: at,
    })
}

/// The value that starts at `start`, without its quotes if it has any.
pub fn quoted_or_bare(text: &str, start: usize) -> Span {
    match quoted(text, start) {
        Some(quoted) => quoted.inside,
        None => bare(text, start),
    }
}

/// Whether what looks like a string is the code between two strings, as in `"password: " + name + "!"`.
pub fn is_between_strings(inside: &str) -> bool {
    inside.starts_with([' ', ')', ',', ';', '.', '+', ']', '}', ':', '>'])
        && judge::look(inside) < Look::Random
}

/// The value without quotes that starts at `start`. It ends at a space, or where the next setting of a list begins.
pub fn bare(text: &str, start: usize) -> Span {
    let mut end = text.len();
    for (offset, c) in text[start..].char_indices() {
        let after = &text[start + offset + c.len_utf8()..];
        let ends_value = match c {
            '"' | '\'' | '`' => true,
            '\\' => !after.starts_with(|c: char| c.is_alphanumeric() && !"nrtu".contains(c)),
            '<' => after.starts_with('/') || after.starts_with("br"),
            '&' | ';' | ',' => starts_setting(after) || (c == '&' && after.starts_with("amp;")),
            _ => c.is_whitespace() || is_unspaced(c),
        };
        if ends_value {
            end = start + offset;
            break;
        }
    }
    start..start + without_closing_punctuation(&text[start..end]).len()
}

/// Whether a text starts with `name=` or `name:`, or with a name of two words such as `User ID=`.
fn starts_setting(text: &str) -> bool {
    let near = head(text, LONGEST_NEXT_NAME);
    let end = run_end(near, 0, |byte| is_word(byte) || b"-. []".contains(&byte));
    let name = &near[..end];
    let is_words = name
        .bytes()
        .all(|byte| byte.is_ascii_alphabetic() || byte == b' ');
    let is_name = name.starts_with(|c| c != ' ') && (is_words || !name.contains(' '));
    is_name && near[end..].starts_with(['=', ':']) && !judge::is_scrambled(name)
}

/// Drops from the end of a word what belongs to the sentence or the code around it.
fn without_closing_punctuation(word: &str) -> &str {
    // The dots of `sk-...` stand for the rest of a key.
    let is_cut_short = word.ends_with("-...") || word.ends_with("_...");
    if is_cut_short || word.ends_with(|c: char| c.is_ascii_alphanumeric()) {
        return word;
    }
    let mut closings = vec!['.', ',', ';', ':', '?'];
    for [open, close] in [['(', ')'], ['[', ']'], ['{', '}'], ['<', '>']] {
        if !word.contains(open) {
            closings.push(close);
        }
    }
    word.trim_end_matches(closings.as_slice())
}

/// Whether a value without quotes is code: an invocation, an index, a field, a generic type or a collection.
pub fn is_expression(value: &str) -> bool {
    let value = value.trim_start_matches(['&', '*', '!', '$', '@', '-', '+', ':']);
    if value.starts_with(['(', '[', '{', '|', '<']) {
        return true;
    }
    let (identifier, rest) = value.split_at(run_end(value, 0, is_word));
    if identifier.is_empty() || identifier.starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    // Minified code has short names, and no space after them.
    if identifier.len() <= 2
        && (rest.starts_with([',', ';', '}', '?']) || rest.starts_with('=') && rest.contains('.'))
    {
        return true;
    }
    let leads_on = [
        "(", "[", "{", "<", "|", "!(", "![", "::", "->", "?.", "!.", ")",
    ];
    let is_path = rest.starts_with('.') && {
        let fields = rest.split(['(', '[', ',', ')', ';']).next().unwrap_or(rest);
        fields
            .bytes()
            .all(|byte| is_word(byte) || b".?!-#".contains(&byte))
            && !judge::is_scrambled(fields)
            && !fields[1..].starts_with(|c: char| c.is_ascii_digit())
    };
    (is_path || leads_on.iter().any(|sign| rest.starts_with(sign)))
        && !judge::is_scrambled(identifier)
}
