//! Values that give themselves away with no telling name, and the words that say that such a value is something else.

use super::spelling::is_alphabet;
use super::{Look, has_few_words, is_scrambled, is_variable_name, look, names_a_thing};
use crate::names::{self, Kind};

const SHORTEST: usize = 8;
/// A shorter jumble is as often a code or the id in a short link.
const SHORTEST_DRAWN: usize = 12;
/// A longer word is data.
pub const LONGEST_SUSPECT: usize = 128;
/// The length of a key in hex. Hashes that are seen in text are longer.
const HEX_KEY: usize = 32;
/// A shorter key in capitals is a type's tag, as `S` is in DynamoDB.
const SHORTEST_VARIABLE: usize = 4;
const PASSWORD_SIGNS: [char; 8] = ['!', '@', '#', '$', '%', '^', '&', '*'];
/// Words that say that the random value after them is no secret.
#[rustfmt::skip]
const OTHER_THINGS: &[&str] = &[
    "request", "req", "trace", "span", "job", "run", "build", "order", "user", "client", "account", "event", "message",
    "session", "nonce", "state", "etag", "md", "h", "kid", "jti", "sub", "cursor", "signature", "hash", "challenge",
];
/// More things that are looked up by a random id, which a setting or a function may be named after.
#[rustfmt::skip]
const LOOKED_UP: &[&str] = &[
    "uid", "guid", "oid", "cid", "sid", "rev", "tag", "slug", "doc", "document", "sheet", "spreadsheet", "folder", "page",
    "bucket", "table", "database", "collection", "channel", "project", "org", "organization", "tenant", "workspace", "zone",
    "instance", "container", "image", "volume", "cluster", "deployment", "release", "model", "assistant", "thread", "voice",
    "video", "playlist", "price", "product", "plan", "customer", "item", "record", "parent", "task", "wallet", "contract",
    "public", "pub", "boundary", "integrity", "sum", "crc", "alphabet", "chars", "data", "payload", "hex", "after",
    "before", "since", "marker", "offset", "resume", "target", "owner", "root", "mint", "byte", "blob", "base", "b", "embedding", "audio", "ciphertext", "iv", "match",
];

/// Why a value can hardly be a word, a name or a number.
#[derive(Clone, Copy, PartialEq)]
pub enum Suspect {
    /// It has letters, digits and a sign, as passwords must and ids do not: `Summer2024!`.
    Password,
    /// It is letters of both cases that a machine drew. An id may look the same.
    Drawn,
    /// It is a key in hex, or else an MD5.
    Hex,
}

/// Whether a byte continues a word that may be a suspect.
pub fn is_in_suspect(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
        || matches!(
            byte,
            b'+' | b'/'
                | b'_'
                | b'-'
                | b'.'
                | b'!'
                | b'@'
                | b'#'
                | b'$'
                | b'%'
                | b'^'
                | b'&'
                | b'*'
        )
}

pub fn suspect(word: &str) -> Option<Suspect> {
    if !(SHORTEST..=LONGEST_SUSPECT).contains(&word.len()) {
        return None;
    }
    let has = |is_wanted: fn(&u8) -> bool| word.as_bytes().iter().any(is_wanted);
    let has_digit_or_is_long = has(u8::is_ascii_digit) || word.len() >= HEX_KEY;
    if !has_digit_or_is_long
        || !has(u8::is_ascii_lowercase)
        || word.contains('.')
        || is_alphabet(word)
    {
        return None;
    }
    if !has(u8::is_ascii_uppercase) {
        let is_hex = word.len() == HEX_KEY && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        return (is_hex && is_scrambled(word)).then_some(Suspect::Hex);
    }
    match look(word) {
        Look::Random if !names_a_thing(word) && !word.contains('_') => Some(Suspect::Drawn),
        Look::Password if has_signs_of_password(word) || is_jumble_with_semicolon(word) => {
            Some(Suspect::Password)
        }
        Look::Password if is_short_jumble(word) => Some(Suspect::Drawn),
        _ => None,
    }
}

fn is_short_jumble(word: &str) -> bool {
    word.len() >= SHORTEST_DRAWN
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && has_few_words(word)
}

/// A semicolon is a sign of code, unless it is the only sign amid a jumble.
fn is_jumble_with_semicolon(word: &str) -> bool {
    let halves = word
        .split_once(';')
        .filter(|(_, second)| !second.is_empty());
    halves.is_some_and(|(first, second)| is_short_jumble(&[first, second].concat()))
}

/// Code has the same signs before a name, as in `&Ipv4Addr`, or between names, as in `flags&3` and `owner/tool@v2`.
fn has_signs_of_password(word: &str) -> bool {
    let is_in_password =
        |c: char| c.is_ascii_alphanumeric() || c == '-' || PASSWORD_SIGNS.contains(&c);
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    let is_unlike_code = word.ends_with(PASSWORD_SIGNS) || digits > 1 || is_scrambled(word);
    // Percent escapes and mangled symbols repeat one sign.
    let is_encoded = ['%', '$']
        .iter()
        .any(|sign| word.split(*sign).filter(|part| !part.is_empty()).count() > 2);
    word.contains(PASSWORD_SIGNS)
        && !is_encoded
        && !is_ticket(word)
        && !word.starts_with(PASSWORD_SIGNS)
        && word.chars().all(is_in_password)
        && is_unlike_code
}

/// Whether a word is such as `Bug#41217`. The number in a password is shorter, as a year is.
fn is_ticket(word: &str) -> bool {
    let Some((tracker, number)) = word.split_once('#') else {
        return false;
    };
    tracker.bytes().all(|byte| byte.is_ascii_alphabetic())
        && number.bytes().all(|byte| byte.is_ascii_digit())
        && number.len() > "2024".len()
}

/// Whether a word that a machine drew has a length that keys are given.
///
/// Ids are shorter, or have the uneven lengths that come of encoding bytes.
pub fn is_round_key(word: &str) -> bool {
    matches!(word.len(), 32 | 40 | 48 | 64)
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && suspect(word) == Some(Suspect::Drawn)
}

/// Whether a string in JSON is a secret although its key says nothing: it is a round key, or a variable's suspect value.
pub(super) fn is_secret_under_plain_key(key: &str, value: &str) -> bool {
    let is_suspect = if key.len() >= SHORTEST_VARIABLE && is_variable_name(key) {
        suspect(value).is_some()
    } else {
        is_round_key(value)
    };
    // A model's own words, and what a tool gave back, may be any id.
    let is_prose = matches!(
        key,
        "" | "text" | "content" | "output" | "delta" | "arguments" | "partial_json" | "thinking"
    );
    is_suspect && !is_prose && !is_named_after_a_thing(key)
}

/// Whether a word, in small letters, says that the random value after it is no secret.
pub fn is_other_thing(word: &str) -> bool {
    OTHER_THINGS.contains(&word)
}

/// Whether a name ends in a word for a thing that has an id or a hash, or for a fact about one.
pub fn is_named_after_a_thing(name: &str) -> bool {
    let words = names::words(name);
    let last = words.split_whitespace().next_back().unwrap_or_default();
    let is_thing = |word: &str| is_other_thing(word) || LOOKED_UP.contains(&word);
    is_thing(last) || is_thing(last.trim_end_matches('s')) || super::kind(name) == Kind::Descriptive
}
