//! Tells whether a suspect has a pattern that generators give to keys and passwords, in whatever syntax it stands.

use super::arguments::{function_around, looks_up};
use super::{Candidate, last_name};
use crate::judge::{self, Suspect};

/// The length that most generators give a password.
const USUAL_PASSWORD: usize = 16;
/// What is shorter and looks like a password may be an exclamation: `Team2026!`.
const SHORTEST_CHOSEN: usize = 12;
const MOST_SIGNS: usize = 2;
const FEWEST_GROUPS: usize = 3;
const SHORTEST_GROUP: usize = 5;
/// With more bytes than this before it and no space, a word is amid packed data.
const LONGEST_LEAD: usize = 60;
/// What may stand between a word and the one that introduces it.
const JOINTS: [char; 7] = [' ', '\t', '"', ':', '=', '>', '('];
/// These words lead on to a value, and the one before them says what it is.
const LINKS: &[&str] = &["is", "was", "as", "of", "to"];

pub fn holds(candidate: &Candidate) -> bool {
    has_usual_pattern(candidate) && stands_alone(candidate) && !is_called_an_id(candidate)
}

fn has_usual_pattern(candidate: &Candidate) -> bool {
    let value = candidate.value();
    if candidate.why == Suspect::Password {
        let signs = value.matches(|c: char| !c.is_alphanumeric()).count();
        let ends_in_sign = !value.ends_with(char::is_alphanumeric) && !value.ends_with(['*', '&']);
        return value.len() >= SHORTEST_CHOSEN
            && signs <= MOST_SIGNS
            && (ends_in_sign || judge::has_few_words(value));
    }
    if candidate.why == Suspect::Hex || value.contains(['+', '/']) {
        return false;
    }
    let groups = Vec::from_iter(value.split('-').map(str::len));
    let is_even = |length: &usize| *length == groups[0] && *length >= SHORTEST_GROUP;
    let is_in_groups = groups.len() >= FEWEST_GROUPS && groups.iter().all(is_even);
    let is_usual_password = groups == [USUAL_PASSWORD] && judge::has_few_words(value);
    is_usual_password || is_in_groups || judge::is_round_key(value)
}

/// Whether it is no part of a URL, of code or of packed data. A line of wrapped base64 has nothing else on it.
fn stands_alone(candidate: &Candidate) -> bool {
    let last_word = candidate.before.rsplit(' ').next().unwrap_or_default();
    let is_ended = match candidate.text.as_bytes()[candidate.end..] {
        // It is the name of a type or a function.
        [b' ', b'{' | b'(', ..] => false,
        []
        | [
            b' ' | b'\t' | b'\r' | b'\n' | b')' | b',' | b';' | b'<' | b'"' | b'\'' | b'}',
            ..,
        ] => true,
        [b'.' | b'?', ref rest @ ..] => rest.first().is_none_or(u8::is_ascii_whitespace),
        _ => false,
    };
    let is_packed =
        last_word.len() > LONGEST_LEAD || last_word.contains("://") || last_word.ends_with("::");
    is_ended
        && !is_packed
        && candidate.before.contains(char::is_alphabetic)
        && candidate.before.ends_with(JOINTS)
}

fn is_called_an_id(candidate: &Candidate) -> bool {
    if let Some(function) = function_around(candidate.before.trim_end()) {
        return looks_up(function);
    }
    let lead = candidate
        .before
        .trim_end_matches(|c| JOINTS.contains(&c) || c == '\'');
    let mut owner = last_name(lead);
    if LINKS.contains(&owner) {
        owner = last_name(lead[..lead.len() - owner.len()].trim_end());
    }
    judge::is_named_after_a_thing(owner)
}
