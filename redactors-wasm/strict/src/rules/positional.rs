//! The second algorithm's rule for an argument that no name gives away, but only its place and its look: a password
//! after a user, as in `FTP(host, "deploy", "…")`, and a key that a client is made with, as in `Mailer("…")`.

use super::scan::{is_word, tail};
use crate::edit::{Edit, Span};
use crate::judge::{self, Look};

const LONGEST: usize = 80;
/// Ids are shorter than this, and keys seldom are.
const SHORTEST_KEY: usize = 32;
/// How many bytes before an argument its function's name may be.
const REACH: usize = 80;
/// The users that programs log in as.
#[rustfmt::skip]
const USERS: &[&str] = &[
    "admin", "administrator", "root", "user", "username", "app", "deploy", "deployer", "ci", "sa", "postgres", "guest",
    "service", "svc", "bot", "jenkins", "elastic", "neo4j", "ubuntu", "backup", "api",
];

pub fn find(text: &str, edits: &mut Vec<Edit>) {
    let bytes = text.as_bytes();
    for end in memchr::memchr2_iter(b'"', b'\'', bytes) {
        if matches!(bytes.get(end + 1), Some(b')' | b',')) {
            edits.extend(secret_that_ends_at(text, end).map(Edit::secret));
        }
    }
}

fn secret_that_ends_at(text: &str, end: usize) -> Option<Span> {
    let quote = char::from(text.as_bytes()[end]);
    let (_, value) = tail(&text[..end], LONGEST).rsplit_once(quote)?;
    let is_mixed = [
        char::is_ascii_uppercase,
        char::is_ascii_lowercase,
        char::is_ascii_digit,
    ]
    .iter()
    .all(|is_of_class| value.contains(|c| is_of_class(&c)));
    if !is_mixed {
        return None;
    }

    let start = end - value.len();
    let before = tail(&text[..start - 1], REACH).trim_end();
    let is_secret = if follows_user(before, quote) {
        judge::look(value) >= Look::Password
    } else {
        let is_long_word =
            value.len() >= SHORTEST_KEY && value.bytes().all(|byte| byte.is_ascii_alphanumeric());
        is_long_word && is_in_constructor(before) && judge::look(value) == Look::Random
    };
    is_secret.then_some(start..end)
}

fn follows_user(before: &str, quote: char) -> bool {
    let previous = before
        .strip_suffix(',')
        .and_then(|rest| rest.strip_suffix(quote));
    let user = previous.and_then(|rest| rest.rsplit_once(quote));
    user.is_some_and(|(_, user)| USERS.contains(&user))
}

/// Whether an argument that follows this text is one of `Mailer(`, of `weather.New(` or of `Client::new(`.
fn is_in_constructor(before: &str) -> bool {
    let Some((callee, earlier_arguments)) = before.rsplit_once('(') else {
        return false;
    };
    let function = callee
        .rsplit(|c: char| !c.is_ascii() || !is_word(c as u8))
        .next()
        .unwrap_or(callee);
    let makes_something =
        function.starts_with(char::is_uppercase) || matches!(function, "new" | "init");
    makes_something && before.ends_with(['(', ',']) && !earlier_arguments.contains(')')
}
