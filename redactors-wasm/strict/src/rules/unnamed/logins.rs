//! Tells whether a suspect is a password that follows its user, as in `ana:…` and `log in as ana with …`.

use super::{Candidate, LONGEST_PASSWORD, USERS, last_name, sets_name_apart};
use crate::judge::{self, Suspect};

/// What a line says where it is about a login.
#[rustfmt::skip]
const HINTS: &[&str] = &["user", "auth", "login", "log in", "logon", "sign in", "cred", "smtp", "account", "--cert", "-u "];
/// What leads from a user to the password.
const LINKS: &[&str] = &[" with ", " using ", " and ", " / ", " >"];
/// How many words before a linked password the hint may be.
const MOST_WORDS: usize = 6;

pub fn holds(candidate: &Candidate) -> bool {
    follows_user(candidate) || is_linked(candidate)
}

fn has_hint(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    HINTS.iter().any(|hint| text.contains(hint))
}

/// Reads `user:password` and `user,password`.
fn follows_user(candidate: &Candidate) -> bool {
    let Some(with_user) = candidate.before.strip_suffix([':', ',']) else {
        return false;
    };
    let user = last_name(with_user);
    let lead = &with_user[..with_user.len() - user.len()];
    if candidate.text[candidate.end..].starts_with('@') {
        return !user.is_empty() && user != "mailto" && !candidate.value().contains('/');
    }
    if !sets_name_apart(lead) || !user.starts_with(|c: char| c.is_ascii_lowercase()) {
        return false;
    }

    // `user:…` is also how a cache names a user's entry.
    let is_usual_user = USERS.contains(&user) && (user != "user" || has_hint(lead));
    let is_about_login = candidate.why == Suspect::Password || has_hint(lead);
    is_usual_user || (is_about_login && !judge::is_named_after_a_thing(user))
}

fn is_linked(candidate: &Candidate) -> bool {
    let is_short = candidate.span.len() <= LONGEST_PASSWORD;
    if !is_short || !LINKS.iter().any(|link| candidate.before.ends_with(link)) {
        return false;
    }
    let spaces = candidate.before.rmatch_indices(' ');
    let start = spaces.map(|(at, _)| at).nth(MOST_WORDS).unwrap_or(0);
    has_hint(&candidate.before[start..])
}
