//! A value that follows a telling name: in a header, a setting, a query, a flag or a sentence.

use super::unquoted::Unquoted;
use super::{finder, is_unspaced, is_word, run_end, tail};
use crate::edit::{Edit, PHONE, SECRET, Span};
use crate::names::{self, Kind};
use crate::policy::Policy;
use crate::values::{self, is_name, is_random, is_stand_in};

/// What joins the name to the value.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Colon,
    Equals,
    /// `?name=value`
    Query,
    /// `NAME=value`, `--name value` and `<name>value`, where what is not quoted is still a literal.
    Setting,
    /// `name is value`
    Prose,
}

pub struct Assignment<'a> {
    text: &'a str,
    pub name: &'a str,
    /// What precedes the name.
    pub before: &'a str,
    pub kind: Kind,
    pub link: Link,
}

pub fn find(policy: &Policy, text: &str, edits: &mut Vec<Edit>) {
    let bytes = text.as_bytes();
    let mut search = |links: &mut dyn Iterator<Item = (Span, Link)>| {
        let mut done = 0;
        for (sign, link) in links {
            if sign.start >= done
                && let Some(assignment) = Assignment::ending_at(policy, text, &sign, link)
            {
                let (edit, read) = assignment.value(sign.end);
                done = read;
                edits.extend(edit);
            }
        }
    };
    search(&mut memchr::memchr3_iter(b':', b'=', b'>', bytes).filter_map(|at| sign(text, at)));
    search(&mut finder!(" is ").find_iter(bytes).map(|at| {
        (
            at..at + 3 + usize::from(bytes.get(at + 4) == Some(&b':')),
            Link::Prose,
        )
    }));
    search(&mut finder!(" --").find_iter(bytes).filter_map(|at| {
        let end = run_end(text, at + 3, |byte| is_word(byte) || byte == b'-');
        matches!(bytes[end..], [b' ', next, ..] if next != b'-' && next != b' ')
            .then_some((end..end, Link::Setting))
    }));
    for keyword in [finder!("#define "), finder!("ENV ")] {
        search(&mut keyword.find_iter(bytes).filter_map(|at| {
            let end = run_end(text, at + keyword.needle().len(), is_word);
            (bytes.get(end) == Some(&b' ')).then_some((end..end, Link::Equals))
        }));
    }
    if !text.is_ascii() {
        search(
            &mut text
                .match_indices(['：', '是', '为'])
                .map(|(at, sign)| (at..at + sign.len(), Link::Setting)),
        );
    }
    for at in finder!("earer ")
        .find_iter(bytes)
        .filter(|at| text[..*at].ends_with(['b', 'B']))
        .map(|at| at + 6)
    {
        let token = text[at..run_end(text, at, |byte| is_word(byte) || b"-.~+/=".contains(&byte))]
            .trim_end_matches('.');
        edits.extend(
            (!is_name(token) && !is_stand_in(token)).then(|| Edit::secret(at..at + token.len())),
        );
    }
}

fn sign(text: &str, at: usize) -> Option<(Span, Link)> {
    match text.as_bytes()[at..] {
        [b':', b':', ..] | [b'=', b'=', ..] | [b':', b'/', b'/', ..] => None,
        // After a bare name, an arrow starts the arm of a match.
        [b'=', b'>', ..] if !text[..at].trim_end_matches(' ').ends_with(['"', '\'']) => None,
        [b':', b'=', ..] | [b'=', b'>', ..] => Some((at..at + 2, Link::Equals)),
        // Markdown closes a bold label after its colon.
        [b':', b'*', b'*', b' ', ..] => Some((at..at + 3, Link::Colon)),
        [b':', ..] => Some((at..at + 1, Link::Colon)),
        [b'=', ..] => Some((at..at + 1, Link::Equals)),
        _ => {
            let opened = tail(&text[..at], names::LONGEST)
                .trim_end_matches(is_name_char)
                .strip_suffix('<')?;
            let is_generic = opened.bytes().next_back().is_some_and(is_word);
            (!is_generic && !text[at + 1..].starts_with(' ')).then_some((at..at + 1, Link::Setting))
        }
    }
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// Splits off the name that a text ends with, in quotes or brackets or bare.
pub fn last_name(text: &str) -> (&str, &str) {
    let text = text.trim_end_matches([' ', '\t']);
    let text = text
        .strip_suffix(']')
        .unwrap_or(text)
        .trim_end_matches(['"', '\'', '`', '*']);
    text.split_at(text.trim_end_matches(is_name_char).len())
}

impl<'a> Assignment<'a> {
    fn ending_at(policy: &Policy, text: &'a str, sign: &Span, mut link: Link) -> Option<Self> {
        let near = tail(&text[..sign.start], names::LONGEST);
        let (mut before, mut name) = last_name(near);
        if name.is_empty() || before.ends_with('[') && name.starts_with("REDACTED") {
            return None;
        }
        if link == Link::Equals && near.ends_with(name) && !text[sign.end..].starts_with(' ') {
            if before.ends_with(['?', '&', '#']) || before.ends_with("&amp;") {
                link = Link::Query;
            } else if name.starts_with('-')
                || before.ends_with(';')
                || !name.contains(char::is_lowercase)
            {
                link = Link::Setting;
            }
        }
        // In `name: Type = value`, and in `name: API_KEY, value: ...`, the name comes earlier.
        let earlier = match link {
            Link::Equals => before.trim_end_matches(['&', ' ']).strip_suffix(':'),
            Link::Colon if name == "value" => {
                Some(before.trim_end_matches(['"', ',', ' ', '\t', '\r', '\n']))
            }
            _ => None,
        };
        let mut kind = policy.kind(name);
        if let Some(earlier) = earlier
            .map(last_name)
            .filter(|(lead, _)| link == Link::Equals || lead.contains("name"))
            && policy.kind(earlier.1) >= Kind::Likely
            && text[sign.end..].starts_with(' ')
        {
            (before, name) = earlier;
            kind = policy.kind(name);
        }
        if kind == Kind::Doubtful && before.ends_with(' ') && name.eq_ignore_ascii_case("key") {
            kind = policy.kind(&format!("{} key", last_name(before).1));
        }
        Some(Self {
            text,
            name,
            before,
            kind: kind_in_text(name, kind, link)?,
            link,
        })
    }

    /// The edit, if the value after the sign needs one, and how far nothing more is to be found.
    fn value(&self, after_sign: usize) -> (Option<Edit>, usize) {
        let spaced = matches!(self.link, Link::Colon | Link::Equals | Link::Prose)
            || !self.text[..after_sign].ends_with('=');
        let start = if spaced {
            run_end(self.text, after_sign, |byte| matches!(byte, b' ' | b'\t'))
        } else {
            after_sign
        };
        let quoted = self.quoted(start).filter(|_| self.link != Link::Query);
        let span = quoted.clone().unwrap_or_else(|| self.bare(start));
        let value = &self.text[span.clone()];
        let in_json = quoted.is_none()
            && self.before.ends_with('"')
            && self.text[..after_sign].ends_with("\":");
        let marker = match self.kind {
            _ if is_stand_in(value) || names::is_directory(self.name, value) => None,
            Kind::Phone => (values::is_phone(value) && self.link != Link::Prose).then_some(PHONE),
            Kind::Plain => {
                (is_random(value) && !value.contains(['/', '%']) && self.name != "cursor")
                    .then_some(SECRET)
            }
            // Prose puts any word in backticks.
            _ if self.text[..span.start].ends_with('`')
                && self.link == Link::Colon
                && is_name(value) =>
            {
                None
            }
            _ if quoted.is_some() => values::is_secret(self.kind, value).then_some(SECRET),
            _ => Unquoted::new(self, self.text, &span)
                .is_secret()
                .then_some(SECRET),
        };
        // A short value that is harmless may hold an assignment of its own.
        let read = if marker.is_some() || span.len() > 256 {
            span.end
        } else {
            after_sign
        };
        (
            marker.map(|marker| {
                if in_json {
                    Edit::quoted(span, marker)
                } else {
                    Edit::new(span, marker)
                }
            }),
            read,
        )
    }

    /// What is inside the quotes that open at `start`.
    fn quoted(&self, start: usize) -> Option<Span> {
        let bytes = self.text.as_bytes();
        let start = start
            + usize::from(matches!(
                bytes[start..],
                [b'b' | b'r' | b'f', b'"' | b'\'', ..]
            ));
        let quote = *bytes.get(start).filter(|quote| b"\"'`".contains(quote))?;
        // In `print("password: " + x)`, the quote closes a string.
        let is_open = self
            .before
            .rsplit('\n')
            .next()?
            .bytes()
            .filter(|byte| *byte == quote)
            .count()
            % 2
            == 1;
        let name_is_quoted = self.before.as_bytes().last() == Some(&quote)
            && !self.text[..start]
                .trim_end_matches([' ', ':', '='])
                .ends_with(self.name);
        let closes = bytes
            .get(start + 1)
            .is_none_or(|next| b" ),;.\n".contains(next));
        if is_open && !name_is_quoted && closes {
            return Some(start..start);
        }
        let mut at = start + 1;
        while let Some(byte) = bytes
            .get(at)
            .filter(|byte| ![quote, b'\n', b'\r'].contains(byte))
        {
            at += if *byte == b'\\' { 2 } else { 1 };
        }
        Some(start + 1..at.min(bytes.len()))
    }

    fn bare(&self, start: usize) -> Span {
        let text = self.text;
        let start =
            values::after_scheme(&text[start..]).map_or(start, |rest| text.len() - rest.len());
        let is_cookies =
            self.link == Link::Colon && tail(self.name, 6).eq_ignore_ascii_case("cookie");
        let first_word = run_end(text, start, |byte| {
            is_word(byte) || byte == b'-' || byte == b'.'
        });
        if is_cookies && text[first_word..].starts_with('=') {
            return start..run_end(text, start, |byte| !b"\r\n\"'\\".contains(&byte));
        }
        let stops: &str = match self.link {
            Link::Query => "&#;,)",
            Link::Setting if self.before.ends_with(';') => ";",
            Link::Setting | Link::Prose => "",
            Link::Colon | Link::Equals => ",;&",
        };
        let ends = |c: char| {
            c.is_whitespace() || "\"'`<\\".contains(c) || stops.contains(c) || is_unspaced(c)
        };
        let word = text[start..].split(ends).next().unwrap_or_default();
        let mut value = word.trim_end_matches(['.', ',', ';', ':', '?']);
        for (open, close) in [('(', ')'), ('{', '}'), ('[', ']'), ('(', ')')] {
            if !value.contains(open) {
                value = value.trim_end_matches(close);
            }
        }
        start..start + value.len()
    }
}

/// What a name means beside this link, if anything.
fn kind_in_text(name: &str, kind: Kind, link: Link) -> Option<Kind> {
    Some(match (link, kind) {
        (Link::Query, Kind::Plain) if name == "code" => Kind::Doubtful,
        (Link::Query, Kind::Plain) => Kind::Plain,
        (Link::Query, Kind::Doubtful) if name != "key" => Kind::Secret,
        (_, Kind::Kept | Kind::Plain | Kind::Descriptive) => return None,
        // In a stream that was cut, nothing else tells a thinking block's signature from another.
        (Link::Colon, Kind::Doubtful) if name == "signature" || name.starts_with("thought") => {
            return None;
        }
        (Link::Colon | Link::Equals | Link::Prose, Kind::Likely) if is_common(name) => {
            Kind::Doubtful
        }
        _ => kind,
    })
}

/// `token` and `auth` as programs use them, unlike `GITHUB_TOKEN`.
fn is_common(name: &str) -> bool {
    let last = name.rsplit('.').next().unwrap_or(name);
    last.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
}
