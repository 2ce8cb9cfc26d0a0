//! The last resort, for a syntax that no other reader knows: a word that can hardly be anything but a secret, on the
//! line of a telling name or on the next.

use super::Name;
use crate::edit::Span;
use crate::judge::{self, LONGEST_SUSPECT, Suspect, is_in_suspect};
use crate::names::{self, Kind};
use crate::rules::scan::{head, is_word_or_dash, tail};

/// How many bytes are read before a name, and after it.
const REACH_BEFORE: usize = 80;
const REACH_AFTER: usize = 200;

/// How far the text has been searched, so that a line with many names is read once.
#[derive(Default)]
pub struct Searched {
    for_keys: usize,
    for_passwords: usize,
}

pub fn find(name: &mut Name, searched: &mut Searched) {
    if !matches!(name.kind, Kind::Likely | Kind::Secret) {
        return;
    }
    let text = name.text;
    let written = name.written.to_ascii_lowercase();
    let is_about_a_login = ["auth", "pass", "pw", "cred", "login"]
        .iter()
        .any(|stem| written.contains(stem));
    let takes_password = name.kind == Kind::Secret || is_about_a_login;
    let searched_to = if takes_password {
        &mut searched.for_passwords
    } else {
        &mut searched.for_keys
    };

    let start = name.span.start - tail(name.before, REACH_BEFORE).len();
    let near = head(&text[name.span.end..], REACH_AFTER);
    let two_lines: usize = near.split_inclusive('\n').take(2).map(str::len).sum();
    let end = name.span.end + two_lines;
    let next_line = near.find('\n').map_or(end, |offset| name.span.end + offset);

    for word in words(text, start.max(*searched_to).min(end)..end) {
        let is_on_next_line = word.start > next_line;
        if is_surely_secret(&text[word.clone()], takes_password)
            && !is_listed_checksum(text, &word)
            && !has_other_name(name, word.start, is_on_next_line)
        {
            name.mask(word);
        }
    }
    *searched_to = end.max(*searched_to);
}

/// The whole words that start within a stretch of the text, unless they are too long.
fn words(text: &str, stretch: Span) -> impl Iterator<Item = Span> {
    let bytes = text.as_bytes();
    let starts_word =
        move |at: &usize| is_in_suspect(bytes[*at]) && (*at == 0 || !is_in_suspect(bytes[at - 1]));
    stretch.filter(starts_word).filter_map(move |start| {
        let near = bytes[start..].iter().take(LONGEST_SUSPECT);
        let length = near.take_while(|byte| is_in_suspect(**byte)).count();
        let mut word = text[start..start + length].trim_end_matches(['.', '*']);
        if text[start + length..].starts_with('=') {
            // The next parameter of a query has begun.
            word = word.rsplit_once('&').map_or(word, |(value, _)| value);
        }
        let is_in_url_or_code =
            word.starts_with(['/', '.', '-']) || text[start + length..].starts_with(['(', ':']);
        (length < LONGEST_SUSPECT && !is_in_url_or_code).then_some(start..start + word.len())
    })
}

fn is_surely_secret(word: &str, takes_password: bool) -> bool {
    judge::suspect(word).is_some_and(|why| takes_password || why != Suspect::Password)
}

/// Whether a word starts a line as `md5sum` prints one, with two spaces and then a file.
fn is_listed_checksum(text: &str, word: &Span) -> bool {
    let before = tail(&text[..word.start], REACH_BEFORE).trim_end_matches(' ');
    let starts_line = before.is_empty() || before.ends_with('\n');
    let is_hex = judge::suspect(&text[word.clone()]) == Some(Suspect::Hex);
    starts_line && is_hex && text[word.end..].starts_with("  ")
}

/// Whether what stands before a word says what it is: `request_id=…`, `commit …`, or the key of another setting.
fn has_other_name(name: &Name, word_start: usize, is_on_next_line: bool) -> bool {
    let before = tail(&name.text[..word_start], names::LONGEST);
    let before_sign = before.trim_end_matches([' ', '\t', '"', '\'', '`', ':', '=']);
    let sign = &before[before_sign.len()..];
    let start = before_sign.trim_end_matches(|c: char| c.is_ascii() && is_word_or_dash(c as u8));
    let owner = &before_sign[start.len()..];

    let words = names::words(owner);
    let last_word = words.split_whitespace().next_back().unwrap_or_default();
    let kind = name.policy.kind(owner);
    if kind >= Kind::Likely || last_word == "value" {
        return false;
    }
    let is_setting = sign.contains('=') || (sign.contains(':') && (sign != ":" || is_on_next_line));
    (is_setting && !owner.is_empty())
        || kind < Kind::Plain
        || kind == Kind::Descriptive
        || judge::is_other_thing(last_word)
}
