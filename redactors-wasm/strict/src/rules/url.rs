//! Finds logins and secret path segments in URLs of any scheme. A query's parameters are pairs like any other.

use super::scan::{finder, run_end};
use crate::edit::{Edit, SECRET, Span};
use crate::judge::{self, Bond, Look};
use crate::names::Kind;
use crate::policy::Policy;
use crate::values::{is_name, is_random, is_stand_in};

/// The segment of a path that follows one of these words is often what grants access.
const ACCESS_WORDS: &[&str] = &[
    "hook", "webhook", "token", "secret", "key", "apikey", "reset", "invite", "verify",
];
/// Anywhere in a webhook's path, a segment of this length is suspect.
const LONG_SEGMENT: usize = 20;
const SHORTEST_KEY: usize = 32;
const SHORTEST_SECRET: usize = 4;
const LONGEST_FILE_ENDING: usize = 4;

/// Adds the edits, and returns where the logins are, whether they are masked or not.
pub fn find(policy: &Policy, text: &str, edits: &mut Vec<Edit>) -> Vec<Span> {
    let mut logins = Vec::new();
    let mut separators = finder!("://").find_iter(text.as_bytes()).peekable();
    while let Some(separator) = separators.next() {
        let start = separator + "://".len();
        // No URL is read past the start of the next, so no byte is read twice.
        let next_separator = separators.peek().copied().unwrap_or(text.len());
        let text = &text[..next_separator];

        let url = &text[start..run_end(text, start, is_in_url)];
        let login = login(url).unwrap_or_default();
        let login_end = start + login.len();
        if !login.is_empty() {
            logins.push(start..login_end);
            let is_secret = if policy.is_first() {
                is_secret_login(login)
            } else {
                holds_credential(login)
            };
            if is_secret {
                edits.push(Edit::secret(start..login_end));
            }
        }

        let path_end = run_end(text, login_end, is_in_path);
        find_in_path(policy, &text[login_end..path_end], login_end, edits);
    }
    logins
}

fn is_in_url(byte: u8) -> bool {
    byte > b' ' && !b"\"<>`\\".contains(&byte)
}

fn is_in_path(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"/-_.~:@%+=[]".contains(&byte)
}

/// The `user:password` or `user` that a URL has after its scheme.
fn login(url: &str) -> Option<&str> {
    let authority = url.split(['/', '?', '#']).next()?;
    let Some((login, _)) = authority.rsplit_once('@') else {
        return login_with_unescaped_password(url, authority);
    };

    // In `https://example.com,ana@example.com` the URL ends at the comma.
    let ends_url = |c: char| ",;)".contains(c) || (!c.is_ascii() && !c.is_alphabetic());
    let user = login.split(':').next()?;
    if user.contains(ends_url) {
        return None;
    }
    Some(login)
}

/// People leave `/`, `?` and `#` unescaped in a password, whose start then stands where a port would.
fn login_with_unescaped_password<'a>(url: &'a str, authority: &str) -> Option<&'a str> {
    let is_ipv6_address = authority.starts_with('[') && !authority.starts_with(SECRET);
    if is_ipv6_address {
        return None;
    }
    let (_, port) = authority.split_once(':')?;
    let is_port = port.starts_with(['$', '{']) || port.bytes().all(|byte| byte.is_ascii_digit());
    if is_port {
        return None;
    }
    let (login, _) = url.split_once('@')?;
    Some(login)
}

/// Whether the second algorithm masks a login. A user's name alone stays, and so does `user:password`.
fn holds_credential(login: &str) -> bool {
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let is_key = judge::look(user) >= Look::Password
        && (password.is_empty() || judge::look(user) == Look::Random);
    is_key || judge::is_secret("password", Kind::Secret, password, Bond::Literal)
}

/// Whether the first algorithm masks a login.
fn is_secret_login(login: &str) -> bool {
    // With an empty password, the user is the key.
    if login.ends_with(':') {
        return true;
    }
    let secret = match login.split_once(':') {
        Some((_, password)) => password,
        None => login,
    };
    login != "git" && !is_stand_in(secret)
}

/// Searches a host and its path, which start at `start` in the text.
fn find_in_path(policy: &Policy, host_and_path: &str, mut start: usize, edits: &mut Vec<Edit>) {
    let mut previous = "";
    let mut in_webhook = false;
    for (index, segment) in host_and_path.split('/').enumerate() {
        let is_host = index == 0;
        // These characters at the end belong to the sentence around the URL.
        let value = segment.trim_end_matches(['.', ':', ']']);
        let is_secret = if policy.is_first() {
            is_secret_segment(value, previous, in_webhook)
        } else {
            grants_access(value, previous, in_webhook)
        };
        if !is_host && is_secret {
            edits.push(Edit::secret(start..start + value.len()));
        }

        if segment.starts_with("hooks.") || matches!(segment, "hook" | "webhook" | "webhooks") {
            in_webhook = true;
        }
        previous = segment;
        start += segment.len() + "/".len();
    }
}

/// Whether the second algorithm masks a segment. A random one is a document's id, unless the path says otherwise.
fn grants_access(value: &str, previous: &str, in_webhook: bool) -> bool {
    let bot_token = value
        .strip_prefix("bot")
        .and_then(|rest| rest.split_once(':'));
    if let Some((_, token)) = bot_token {
        return judge::look(token) == Look::Random;
    }
    if is_access_word(previous) || previous.ends_with("-password") || previous == "password-reset" {
        return is_secret_segment(value, "token", false)
            && (judge::look(value) > Look::Words || value.contains("secret"));
    }
    // An id follows the name of its collection. What follows an API's version directly is a key.
    if is_api_version(previous) && value.len() >= SHORTEST_KEY && judge::suspect(value).is_some() {
        return true;
    }
    in_webhook && value.len() >= LONG_SEGMENT && judge::look(value) == Look::Random
}

fn is_api_version(segment: &str) -> bool {
    matches!(segment.as_bytes(), [b'v', b'0'..=b'9'])
}

/// Whether the first algorithm masks a segment.
fn is_secret_segment(value: &str, previous: &str, in_webhook: bool) -> bool {
    let is_file = value
        .rsplit_once('.')
        .is_some_and(|(_, ending)| ending.len() <= LONGEST_FILE_ENDING);
    // A bracket is a marker's, and what has percent escapes is searched once it is decoded.
    if is_file || value.contains(['[', '%']) {
        return false;
    }

    let is_suspect = is_access_word(previous)
        || (in_webhook && value.len() >= LONG_SEGMENT)
        || value.contains("secret");
    is_random(value) || (is_suspect && value.len() >= SHORTEST_SECRET && !is_name(value))
}

fn is_access_word(segment: &str) -> bool {
    let singular = segment.trim_end_matches('s');
    let mut words = ACCESS_WORDS.iter();
    words.any(|word| word.eq_ignore_ascii_case(singular))
}
