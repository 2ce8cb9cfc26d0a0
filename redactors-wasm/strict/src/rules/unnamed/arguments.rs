//! Finds a password after a user, as in `FTP(host, "ana", "…")`, and a key that a client is made with, as in `Mailer("…")`.

use super::{LONGEST_PASSWORD, USERS, last_name, line_before, without_opening_quote};
use crate::edit::{Edit, Span};
use crate::judge::{self, Look, Suspect};
use crate::names;
use crate::rules::scan::tail;

const LONGEST: usize = 80;
/// Ids are shorter than this, and keys seldom are.
const SHORTEST_KEY: usize = 32;
/// A function with one of these words in its name takes ids, hashes or samples of data.
#[rustfmt::skip]
const LOOK_UPS: &[&str] = &[
    "get", "find", "fetch", "retrieve", "load", "read", "delete", "remove", "update", "lookup", "query", "select",
    "describe", "cancel", "id", "uuid", "guid", "hash", "digest", "md", "sha", "hex", "base", "b", "decode", "atob",
    "unhexlify", "fromhex", "assert", "expect", "eq", "equal", "be", "parse", "from", "print", "println", "log", "test",
    "check", "match", "contains", "replace", "format", "compile", "regex", "some", "ok", "string", "text",
];
/// A variable with one of these in its name holds a user.
const USER_STEMS: &[&str] = &["user", "login", "mail", "account", "ssid"];

pub fn find(text: &str, edits: &mut Vec<Edit>) {
    let bytes = text.as_bytes();
    for end in memchr::memchr2_iter(b'"', b'\'', bytes) {
        if matches!(bytes[end + 1..], [b')' | b',', ..] | [b' ', b')', ..]) {
            edits.extend(secret_that_ends_at(text, end).map(Edit::secret));
        }
    }
}

fn secret_that_ends_at(text: &str, end: usize) -> Option<Span> {
    let quote = char::from(text.as_bytes()[end]);
    let (_, value) = tail(&text[..end], LONGEST).rsplit_once(quote)?;
    if !value.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let start = end - value.len();
    let before = without_opening_quote(tail(&text[..start], super::REACH)).trim_end();
    let previous = before.strip_suffix(',').map(last_argument);

    let has_both_cases = value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
    let follows_usual_user = previous
        .and_then(unquoted)
        .is_some_and(|user| USERS.contains(&user));
    if follows_usual_user && has_both_cases && judge::look(value) >= Look::Password {
        return Some(start..end);
    }

    let why = judge::suspect(value)?;
    let function = function_around(before)?;
    let follows_user = previous.is_some_and(may_be_user);
    let is_late_and_short = previous.is_some() && value.len() <= LONGEST_PASSWORD;
    let is_secret = match why {
        _ if looks_up(function) => false,
        Suspect::Password => true,
        Suspect::Drawn if follows_user => true,
        Suspect::Drawn => {
            (value.len() >= SHORTEST_KEY || is_late_and_short) && makes_something(function)
        }
        Suspect::Hex => follows_user || makes_something(function),
    };
    is_secret.then_some(start..end)
}

fn last_argument(arguments: &str) -> &str {
    let last = arguments.rsplit([',', '(', '[']).next();
    last.unwrap_or(arguments).trim()
}

fn unquoted(argument: &str) -> Option<&str> {
    argument
        .strip_prefix(['"', '\''])?
        .strip_suffix(['"', '\''])
}

/// Whether an argument is a name or an address in quotes, or a variable that is named for a user.
fn may_be_user(argument: &str) -> bool {
    let Some(user) = unquoted(argument) else {
        let variable = argument.to_ascii_lowercase();
        return USER_STEMS.iter().any(|stem| variable.contains(stem));
    };
    let is_in_user = |c: char| c.is_alphanumeric() || "_-.@\\".contains(c);
    user.starts_with(char::is_alphabetic)
        && user.chars().all(is_in_user)
        && !judge::is_named_after_a_thing(user)
}

/// The name of the function whose next argument follows this text.
pub fn function_around(before: &str) -> Option<&str> {
    if !before.ends_with(['(', ',']) {
        return None;
    }
    let mut depth = 0_usize;
    for (at, byte) in before.bytes().enumerate().rev() {
        match byte {
            b')' | b']' | b'}' => depth += 1,
            b'(' if depth == 0 => {
                let line = line_before(before, at).trim_end_matches('!');
                let path = last_name(
                    line.strip_suffix("VALUES ")
                        .map_or(line, |_| line.trim_end()),
                );
                return path.rsplit('.').next().filter(|name| !name.is_empty());
            }
            b'(' | b'[' | b'{' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

pub fn looks_up(function: &str) -> bool {
    let words = names::words(function);
    let makes_login = ["user", "client", "session", "run"]
        .iter()
        .any(|last| words.ends_with(last));
    // With a capital, `Open` starts the names of many clients.
    function.starts_with("open")
        || words.split(' ').any(|word| LOOK_UPS.contains(&word))
        || (judge::is_named_after_a_thing(function) && !makes_login)
}

/// Whether a function is such as `Mailer`, `weather.New` or `Client::new`.
fn makes_something(function: &str) -> bool {
    function.starts_with(char::is_uppercase)
        || matches!(
            function,
            "new" | "init" | "initialize" | "configure" | "setup"
        )
}
