//! What a value looks like.

use crate::edit::{Span, is_marker};
use crate::names::Kind;

/// Settings and types, which stand where a credential could.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "true", "false", "null", "none", "nil", "undefined", "yes", "no", "on", "off", "string", "str", "text", "bytes",
    "int", "number", "bool", "boolean", "any", "unknown", "object", "required", "optional", "include", "omit",
    "same-origin", "inherit", "read", "write", "bearer", "basic", "oauth", "oauth2", "enabled", "disabled", "%s",
];
const KEYBOARD: &[&str] = &[
    "ENTER",
    "RETURN",
    "ESCAPE",
    "SPACE",
    "BACKSPACE",
    "DELETE",
    "CTRL",
    "SHIFT",
    "DOWN",
    "LEFT",
    "RIGHT",
];

/// Whether a string is to be masked, given the kind of its name.
pub fn is_secret(kind: Kind, value: &str) -> bool {
    match kind {
        Kind::Listed => !is_marker(value),
        Kind::Secret | Kind::Likely => !is_stand_in(value),
        Kind::Doubtful => {
            !is_stand_in(value) && !value.contains([' ', '\n', '(']) && !is_name(value)
        }
        _ => false,
    }
}

/// Nothing, a marker, a keyword, or a template that is filled in elsewhere.
pub fn is_stand_in(value: &str) -> bool {
    let value = after_scheme(value).unwrap_or(value).trim();
    let between = |open: &str, close: char| {
        let inner = value
            .strip_prefix(open)
            .and_then(|rest| rest.strip_suffix(close));
        inner.is_some_and(|inner| !inner.contains(['"', ':']) && !is_random(inner))
    };
    let variable = |name: &str| {
        name.bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    };
    !value.contains(char::is_alphanumeric)
        || is_marker(value)
        || KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(value))
        || [("${", '}'), ("{", '}'), ("$(", ')'), ("<", '>')]
            .iter()
            .any(|(open, close)| between(open, *close))
        || value.strip_prefix('$').is_some_and(variable)
}

/// What follows `Bearer ` or the like.
pub fn after_scheme(value: &str) -> Option<&str> {
    let starts = |scheme: &&str| {
        value
            .get(..scheme.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    ["bearer ", "basic ", "token ", "apikey ", "bot "]
        .into_iter()
        .find(starts)
        .map(|scheme| &value[scheme.len()..])
}

/// Ordinary words, as in `ArrowDown`, `user:17`, `docs/a.txt`, `LOG_LEVEL` or `PROJ-123`.
pub fn is_name(value: &str) -> bool {
    let shouted = value.contains(['_', '-']) && !value.contains(char::is_lowercase);
    value
        .split(|c: char| !c.is_ascii_alphanumeric())
        .all(|word| {
            let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
            match word.bytes().filter(u8::is_ascii_digit).count() {
                _ if word.len() <= 3 || KEYBOARD.contains(&word) => true,
                0 => word.len() <= 24 && (capitals * 3 <= word.len() || shouted),
                digits => digits == word.len() && digits <= 4,
            }
        })
}

/// Long, in both cases, and changing between letters, capitals and digits too often to be words.
pub fn is_random(value: &str) -> bool {
    let bytes = value.as_bytes();
    let class = |byte: u8| {
        (
            byte.is_ascii_lowercase(),
            byte.is_ascii_uppercase(),
            byte.is_ascii_digit(),
        )
    };
    let changes = |pair: &&[u8]| {
        let word_start = pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase();
        pair.iter().all(u8::is_ascii_alphanumeric)
            && class(pair[0]) != class(pair[1])
            && !word_start
    };
    bytes.len() >= 20
        && bytes.iter().any(u8::is_ascii_lowercase)
        && bytes.iter().any(u8::is_ascii_uppercase)
        && bytes.windows(2).filter(changes).count() * 4 >= bytes.len()
}

pub fn is_phone(value: &str) -> bool {
    let fits = |c: char| !c.is_alphabetic() || c == 'x';
    let is_date = value.split('-').map(str::len).eq([4, 2, 2]);
    !is_date
        && value.len() <= 40
        && value.chars().all(fits)
        && (7..=17).contains(&value.chars().filter(|c| c.is_numeric()).count())
}

pub fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/')
}

/// Base64 of either alphabet, bare or in a `data:` URL, that is too long to be a key.
pub fn is_media(text: &str) -> bool {
    let header = || {
        text.get(..128)?
            .strip_prefix("data:")?
            .find(";base64,")
            .map(|at| at + "data:;base64,".len())
    };
    let data = text[header().unwrap_or(0)..]
        .trim_end_matches('=')
        .as_bytes();
    let fits = |byte: u8| is_base64(byte) | (byte == b'-') | (byte == b'_');
    // With no early exit inside a chunk, the compiler checks many bytes at once.
    data.len() >= 1024
        && data
            .chunks(64)
            .all(|chunk| chunk.iter().fold(true, |all, byte| all & fits(*byte)))
}

/// Whether a match is merely a stretch of some longer base64.
pub fn amid_base64(text: &str, span: &Span) -> bool {
    const ENOUGH: usize = 32;
    let bytes = text.as_bytes();
    let before = bytes[..span.start]
        .iter()
        .rev()
        .take(ENOUGH)
        .take_while(|byte| is_base64(**byte))
        .count();
    let after = bytes[span.end..]
        .iter()
        .take(ENOUGH)
        .take_while(|byte| is_base64(**byte))
        .count();
    before + after >= ENOUGH && bytes[span.clone()].iter().all(|byte| is_base64(*byte))
}
