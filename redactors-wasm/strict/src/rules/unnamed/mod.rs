//! The second algorithm's rules for a secret that no telling name goes with.
//!
//! No list has every name, function and command. So these rules start from a value that is suspect by itself, and ask
//! whether its place is one where secrets are put and ids are not: among a function's `arguments`, in `settings` and
//! flags, or beside a user in `logins`. What is `generated` to a usual pattern needs only that nothing calls it an id.

mod arguments;
mod deepgram;
mod generated;
mod logins;
mod settings;

use super::scan::{next_digit, run_end, tail};
use crate::edit::{Edit, Span};
use crate::judge::{self, Suspect};

/// How many bytes of its line are read before a value.
const REACH: usize = 120;
/// A longer word that a machine drew is rather an id than a password.
const LONGEST_PASSWORD: usize = 20;
/// The users that programs log in as.
#[rustfmt::skip]
const USERS: &[&str] = &[
    "admin", "administrator", "root", "user", "username", "app", "deploy", "deployer", "ci", "sa", "postgres", "guest",
    "service", "svc", "bot", "jenkins", "elastic", "neo4j", "ubuntu", "backup", "api",
];

/// A suspect word, and what is around it.
struct Candidate<'a> {
    text: &'a str,
    span: Span,
    why: Suspect,
    /// The end of what precedes it on its line, without its opening quote.
    before: &'a str,
    /// Where it ends, with its closing quote.
    end: usize,
}

pub fn find(text: &str, edits: &mut Vec<Edit>) {
    arguments::find(text, edits);

    let mut from = 0;
    while let Some(word) = next_word_with_digit(text, from) {
        from = word.end;
        edits.extend(deepgram::key_in(text, &word).map(Edit::secret));
        if let Some(candidate) = Candidate::at(text, word)
            && (settings::holds(&candidate)
                || logins::holds(&candidate)
                || generated::holds(&candidate))
        {
            edits.push(Edit::secret(candidate.span));
        }
    }
}

fn next_word_with_digit(text: &str, from: usize) -> Option<Span> {
    let bytes = text.as_bytes();
    let digit = next_digit(text, from)?;
    let before = bytes[from..digit].iter().rev();
    let start = digit
        - before
            .take_while(|byte| judge::is_in_suspect(**byte))
            .count();
    Some(start..run_end(text, digit, judge::is_in_suspect))
}

impl<'a> Candidate<'a> {
    fn at(text: &'a str, word: Span) -> Option<Self> {
        let mut value = text[word.clone()].trim_end_matches('.');
        if text[..word.start].ends_with(':')
            && let Some((password, host)) = value.rsplit_once('@')
            && host.contains(['.', '/'])
        {
            value = password;
        }
        let why = judge::suspect(value)?;
        let span = word.start..word.start + value.len();

        let line = line_before(text, span.start);
        let is_quoted = line.ends_with(QUOTES) && text[span.end..].starts_with(QUOTES);
        let end = span.end + usize::from(is_quoted);
        let before = if is_quoted {
            without_opening_quote(line)
        } else {
            line
        };
        (!text[end..].starts_with('(')).then_some(Self {
            text,
            span,
            why,
            before,
            end,
        })
    }

    fn value(&self) -> &'a str {
        &self.text[self.span.clone()]
    }
}

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Takes off the quote that a text ends with, and a prefix such as the `b` of `b"`.
fn without_opening_quote(text: &str) -> &str {
    let text = text.strip_suffix(QUOTES).unwrap_or(text);
    let without_prefix = text.strip_suffix(['b', 'r', '@']);
    without_prefix
        .filter(|rest| last_name(rest).is_empty())
        .unwrap_or(text)
}

/// The end of what precedes a position on its line.
fn line_before(text: &str, at: usize) -> &str {
    let near = tail(&text[..at], REACH);
    near.rsplit('\n').next().unwrap_or(near)
}

/// The letters, digits and signs of a name that a text ends with.
fn last_name(text: &str) -> &str {
    let rest =
        text.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'));
    &text[rest.len()..]
}

/// Whether a name that follows this text stands by itself, and is no part of a URL, a path or packed data.
fn sets_name_apart(lead: &str) -> bool {
    lead.is_empty() || lead.ends_with([' ', '\t', '"', '=', '(', ',', '`']) || lead.ends_with(" '")
}
