//! What a value looks like: a stand-in, a name, a random string, a phone number or base64.
//!
//! The walk of a document and the rules for text ask this once a name or a trigger has drawn their attention.

use std::ops::RangeInclusive;

use crate::edit::{Span, is_marker};
use crate::names::Kind;

/// Settings and types, which stand where a credential could.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "true", "false", "null", "none", "nil", "undefined", "yes", "no", "on", "off", "string", "str", "text", "bytes",
    "int", "number", "bool", "boolean", "any", "unknown", "object", "required", "optional", "include", "omit",
    "same-origin", "inherit", "read", "write", "bearer", "basic", "oauth", "oauth2", "enabled", "disabled", "%s",
];
/// The names of keys on a keyboard, which count as ordinary words although they are in capitals.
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
/// What stands before the credential in an `Authorization` header.
const SCHEMES: [&str; 5] = ["bearer ", "basic ", "token ", "apikey ", "bot "];
/// The opening and the closing of each kind of placeholder.
const PLACEHOLDERS: [[&str; 2]; 4] = [["${", "}"], ["{", "}"], ["$(", ")"], ["<", ">"]];

/// A word of up to this many bytes is ordinary, whatever is in it.
const SHORT_WORD: usize = 3;
const LONGEST_ORDINARY_WORD: usize = 24;
const LONGEST_ORDINARY_NUMBER: usize = 4;
const SHORTEST_RANDOM: usize = 20;

const LONGEST_PHONE: usize = 40;
/// How many digits a phone number has, with its extension.
const PHONE_DIGITS: RangeInclusive<usize> = 7..=17;

/// Base64 of this length is too long to be a key.
const SHORTEST_MEDIA: usize = 1024;
/// How far into a `data:` URL its base64 must start.
const LONGEST_DATA_HEADER: usize = 128;
/// With this much base64 around it, a match is taken for a chance stretch of that.
const SURROUNDING_BASE64: usize = 32;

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

/// Whether a value is empty of meaning, a marker, a keyword, or a template that is filled in elsewhere.
pub fn is_stand_in(value: &str) -> bool {
    let value = after_scheme(value).unwrap_or(value).trim();
    !value.contains(char::is_alphanumeric)
        || is_marker(value)
        || KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(value))
        || is_placeholder(value)
        || is_shell_variable(value)
}

/// Whether a value is a name in brackets, such as `${API_KEY}` or `<password>`.
fn is_placeholder(value: &str) -> bool {
    PLACEHOLDERS
        .iter()
        .filter_map(|[open, close]| value.strip_prefix(open)?.strip_suffix(close))
        .any(|inner| !inner.contains(['"', ':']) && !is_random(inner))
}

fn is_shell_variable(value: &str) -> bool {
    let Some(name) = value.strip_prefix('$') else {
        return false;
    };
    name.bytes()
        .all(|byte| byte.is_ascii_uppercase() || byte == b'_')
}

/// What follows `Bearer ` or the like, if the value starts with that.
pub fn after_scheme(value: &str) -> Option<&str> {
    SCHEMES.iter().find_map(|scheme| {
        let (start, rest) = value.split_at_checked(scheme.len())?;
        start.eq_ignore_ascii_case(scheme).then_some(rest)
    })
}

/// Whether a value is made of ordinary words, as `ArrowDown`, `user:17`, `docs/a.txt`, `LOG_LEVEL` and `PROJ-123` are.
pub fn is_name(value: &str) -> bool {
    let is_constant = value.contains(['_', '-']) && !value.contains(char::is_lowercase);
    value
        .split(|c: char| !c.is_ascii_alphanumeric())
        .all(|word| is_ordinary_word(word, is_constant))
}

/// Whether a word is short, a small number, or letters of which at most a third are capitals.
///
/// The words of a constant such as `LOG_LEVEL` may be all capitals.
fn is_ordinary_word(word: &str, in_constant: bool) -> bool {
    if word.len() <= SHORT_WORD || KEYBOARD.contains(&word) {
        return true;
    }
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    if digits > 0 {
        return digits == word.len() && digits <= LONGEST_ORDINARY_NUMBER;
    }
    let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
    word.len() <= LONGEST_ORDINARY_WORD && (in_constant || capitals * 3 <= word.len())
}

/// Whether a value is long, has both letter cases, and changes between small letters, capitals and digits at least
/// once in four bytes, which words do not.
pub fn is_random(value: &str) -> bool {
    let bytes = value.as_bytes();
    let changes = || {
        let pairs = bytes.windows(2);
        pairs.filter(|pair| changes_class(pair[0], pair[1])).count()
    };
    bytes.len() >= SHORTEST_RANDOM
        && bytes.iter().any(u8::is_ascii_lowercase)
        && bytes.iter().any(u8::is_ascii_uppercase)
        && changes() * 4 >= bytes.len()
}

fn changes_class(first: u8, second: u8) -> bool {
    match first {
        b'a'..=b'z' => second.is_ascii_uppercase() || second.is_ascii_digit(),
        // A small letter after a capital is only the start of a word.
        b'A'..=b'Z' => second.is_ascii_digit(),
        b'0'..=b'9' => second.is_ascii_alphabetic(),
        _ => false,
    }
}

/// Whether a value whose name says that it is a phone number could be one.
pub fn is_phone(value: &str) -> bool {
    let is_date = value.split('-').map(str::len).eq([4, 2, 2]);
    if is_date || value.len() > LONGEST_PHONE {
        return false;
    }
    // An `x` starts the extension.
    let has_words = value.chars().any(|c| c.is_alphabetic() && c != 'x');
    let digits = value.chars().filter(|c| c.is_numeric()).count();
    !has_words && PHONE_DIGITS.contains(&digits)
}

pub fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/')
}

/// Whether a text is base64 of either alphabet, bare or in a `data:` URL, that is too long to be a key.
pub fn is_media(text: &str) -> bool {
    const CHUNK: usize = 64;

    let start = data_header_length(text).unwrap_or(0);
    let data = text[start..].trim_end_matches('=').as_bytes();

    let fits = |byte: u8| is_base64(byte) | (byte == b'-') | (byte == b'_');
    // With no early exit inside a chunk, the compiler checks many bytes at once.
    let all_fit = |chunk: &[u8]| chunk.iter().fold(true, |all, byte| all & fits(*byte));
    data.len() >= SHORTEST_MEDIA && data.chunks(CHUNK).all(all_fit)
}

/// The length of the `data:TYPE;base64,` that a text starts with.
fn data_header_length(text: &str) -> Option<usize> {
    let after_scheme = text.get(..LONGEST_DATA_HEADER)?.strip_prefix("data:")?;
    let type_length = after_scheme.find(";base64,")?;
    Some(type_length + "data:;base64,".len())
}

/// Whether a match is merely a stretch of some longer base64.
pub fn amid_base64(text: &str, span: &Span) -> bool {
    let bytes = text.as_bytes();
    let before = base64_run(bytes[..span.start].iter().rev());
    let after = base64_run(bytes[span.end..].iter());
    before + after >= SURROUNDING_BASE64 && bytes[span.clone()].iter().all(|byte| is_base64(*byte))
}

/// How many bytes in a row are base64, counting no further than matters.
fn base64_run<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
    let near = bytes.take(SURROUNDING_BASE64);
    near.take_while(|byte| is_base64(**byte)).count()
}
