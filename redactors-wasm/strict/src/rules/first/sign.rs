//! The first step of finding an assignment: the places where a name may be joined to a value.

use memchr::memmem::Finder;

use crate::edit::Span;
use crate::names;
use crate::rules::scan::{ends_with_word, finder, is_word, is_word_or_dash, run_end, tail};

/// How a name is joined to its value. That says whether an unquoted value is a literal, or may be code or prose.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    /// `name: value`
    Colon,
    /// `name = value`
    Equals,
    /// `?name=value`
    Query,
    /// `NAME=value`, `--name value` and `<name>value`, where what is not quoted is still a literal.
    Setting,
    /// `name is value`
    Prose,
}

/// What stands between a name and a value. Its span is empty where only a space does.
pub struct Sign {
    pub span: Span,
    pub link: Link,
}

impl Sign {
    fn new(start: usize, text: &str, link: Link) -> Self {
        Self {
            span: start..start + text.len(),
            link,
        }
    }
}

pub fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// The signs that are made of `:`, `=` and `>`.
pub fn punctuation(text: &str) -> impl Iterator<Item = Sign> {
    memchr::memchr3_iter(b':', b'=', b'>', text.as_bytes())
        .filter_map(|at| punctuation_at(text, at))
}

fn punctuation_at(text: &str, at: usize) -> Option<Sign> {
    let follows_quote = || text[..at].trim_end_matches(' ').ends_with(['"', '\'']);
    match text.as_bytes()[at..] {
        [b':', b':', ..] | [b'=', b'=', ..] | [b':', b'/', b'/', ..] => None,
        [b'=', b'>', ..] if follows_quote() => Some(Sign::new(at, "=>", Link::Equals)),
        // After a bare name, an arrow starts the arm of a match.
        [b'=', b'>', ..] => None,
        [b':', b'=', ..] => Some(Sign::new(at, ":=", Link::Equals)),
        // Markdown closes a bold label after its colon.
        [b':', b'*', b'*', b' ', ..] => Some(Sign::new(at, ":**", Link::Colon)),
        [b':', ..] => Some(Sign::new(at, ":", Link::Colon)),
        [b'=', ..] => Some(Sign::new(at, "=", Link::Equals)),
        _ => end_of_tag(text, at),
    }
}

/// The `>` of `<name>value`, as opposed to that of a generic type or of a placeholder in a sentence.
fn end_of_tag(text: &str, at: usize) -> Option<Sign> {
    let before_name = tail(&text[..at], names::LONGEST).trim_end_matches(is_name_char);
    let before_tag = before_name.strip_suffix('<')?;
    if ends_with_word(before_tag) || text[at + 1..].starts_with(' ') {
        return None;
    }
    Some(Sign::new(at, ">", Link::Setting))
}

/// Each `is` between spaces.
pub fn in_prose(text: &str) -> impl Iterator<Item = Sign> {
    finder!(" is ").find_iter(text.as_bytes()).map(|at| {
        // A colon after the space makes the sign one byte longer, so that it takes the space in.
        if text[at..].starts_with(" is :") {
            Sign::new(at, " is ", Link::Prose)
        } else {
            Sign::new(at, " is", Link::Prose)
        }
    })
}

/// The end of each `--name` that a value follows.
pub fn after_flags(text: &str) -> impl Iterator<Item = Sign> {
    finder!(" --").find_iter(text.as_bytes()).filter_map(|at| {
        let name_end = run_end(text, at + " --".len(), is_word_or_dash);
        match text.as_bytes()[name_end..] {
            [b' ', b'-' | b' ', ..] => None,
            [b' ', _, ..] => Some(Sign::new(name_end, "", Link::Setting)),
            _ => None,
        }
    })
}

/// The end of each name that follows a keyword, as in `#define NAME value`.
pub fn after_keyword(text: &str, keyword: &Finder) -> impl Iterator<Item = Sign> {
    keyword.find_iter(text.as_bytes()).filter_map(|at| {
        let name_end = run_end(text, at + keyword.needle().len(), is_word);
        let has_value = text.as_bytes().get(name_end) == Some(&b' ');
        has_value.then(|| Sign::new(name_end, "", Link::Equals))
    })
}

/// Each full-width colon, and each Chinese word for "is".
pub fn in_chinese(text: &str) -> impl Iterator<Item = Sign> {
    text.match_indices(['：', '是', '为'])
        .map(|(at, sign)| Sign::new(at, sign, Link::Setting))
}
