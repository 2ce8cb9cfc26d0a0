//! Logins and secret path segments in URLs of any scheme. Query parameters are assignments.

use super::{finder, run_end};
use crate::edit::{Edit, SECRET, Span};
use crate::values::{is_name, is_random, is_stand_in};

/// The segment after one of these is often what grants access.
const GATES: &[&str] = &[
    "hook", "webhook", "token", "secret", "key", "apikey", "reset", "invite", "verify",
];

/// Returns where the logins are.
pub fn find(text: &str, edits: &mut Vec<Edit>) -> Vec<Span> {
    let mut logins = Vec::new();
    let mut starts = finder!("://").find_iter(text.as_bytes()).peekable();
    while let Some(start) = starts.next().map(|at| at + "://".len()) {
        let text = &text[..starts.peek().map_or(text.len(), |next| *next)];
        let url = &text[start..run_end(text, start, |byte| {
            byte > b' ' && !b"\"<>`\\".contains(&byte)
        })];
        let login = login(url).unwrap_or_default();
        if !login.is_empty() {
            logins.push(start..start + login.len());
            if login != "git"
                && !is_stand_in(
                    login
                        .split_once(':')
                        .map_or(login, |(_, password)| password),
                )
                || login.ends_with(':')
            {
                edits.push(Edit::secret(start..start + login.len()));
            }
        }
        let host = start + login.len();
        let path_end = run_end(text, host, |byte| {
            byte.is_ascii_alphanumeric() || b"/-_.~:@%+=[]".contains(&byte)
        });
        segments(&text[host..path_end], host, edits);
    }
    logins
}

fn login(url: &str) -> Option<&str> {
    let authority = url.split(['/', '?', '#']).next()?;
    if let Some((login, _)) = authority.rsplit_once('@') {
        // In `https://example.com,ana@example.com` the URL has ended.
        return (!login
            .split(':')
            .next()?
            .contains(|c: char| ",;)".contains(c) || !c.is_ascii() && !c.is_alphabetic()))
        .then_some(login);
    }
    // People leave `/`, `?` and `#` unescaped in a password, which then stands where a port would.
    let (_, port) = authority
        .split_once(':')
        .filter(|_| !authority.starts_with('[') || authority.starts_with(SECRET))?;
    let is_port = port.starts_with(['$', '{']) || port.bytes().all(|byte| byte.is_ascii_digit());
    url.split_once('@')
        .map(|(login, _)| login)
        .filter(|_| !is_port)
}

fn segments(path: &str, mut at: usize, edits: &mut Vec<Edit>) {
    let is_gate = |word: &str| {
        GATES
            .iter()
            .any(|gate| gate.eq_ignore_ascii_case(word.trim_end_matches('s')))
    };
    let (mut previous, mut in_hook) = ("", false);
    for (n, segment) in path.split('/').enumerate() {
        let value = segment.trim_end_matches(['.', ':', ']']);
        let is_file = value
            .rsplit_once('.')
            .is_some_and(|(_, ending)| ending.len() <= 4);
        let suggested =
            is_gate(previous) || (in_hook && value.len() >= 20) || value.contains("secret");
        if n > 0
            && !is_file
            && !value.contains(['[', '%'])
            && (is_random(value) || suggested && value.len() >= 4 && !is_name(value))
        {
            edits.push(Edit::secret(at..at + value.len()));
        }
        in_hook |=
            segment.starts_with("hooks.") || matches!(segment, "hook" | "webhook" | "webhooks");
        previous = segment;
        at += segment.len() + 1;
    }
}
