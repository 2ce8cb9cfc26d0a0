//! Tells an unquoted secret from source code and prose, which put other things after the same names.

use super::assignment::{Assignment, Link, last_name};
use super::{is_word, run_end};
use crate::edit::Span;
use crate::names::{self, Kind};
use crate::values::{self, is_name, is_random};

/// Words that say something about a password, and are not one.
#[rustfmt::skip]
const REMARKS: &[&str] = &[
    "wrong", "incorrect", "invalid", "correct", "valid", "missing", "empty", "expired", "weak", "strong", "set",
    "secure", "safe", "here", "gone", "lost", "changed", "compromised",
];

/// What follows a flag in a sentence about it.
const USAGE: &[&str] = &[
    "to", "is", "or", "and", "for", "flag", "flags", "option", "options",
];

pub struct Unquoted<'a> {
    of: &'a Assignment<'a>,
    lead: &'a str,
    value: &'a str,
    after: &'a str,
}

impl<'a> Unquoted<'a> {
    pub fn new(of: &'a Assignment, text: &'a str, span: &Span) -> Self {
        Self {
            of,
            lead: &text[..span.start],
            value: &text[span.clone()],
            after: &text[span.end..],
        }
    }

    pub fn is_secret(&self) -> bool {
        let (
            value,
            &Assignment {
                name, kind, link, ..
            },
        ) = (self.value, self.of);
        let follows_scheme = self
            .lead
            .strip_suffix(' ')
            .is_some_and(|lead| lead.ends_with(char::is_alphabetic));
        match link {
            _ if ["{", "[", "(", "|", "$(", "${"]
                .iter()
                .any(|opening| value.starts_with(opening)) =>
            {
                false
            }
            Link::Query => values::is_secret(kind, value),
            _ if value
                .bytes()
                .all(|byte| byte.is_ascii_digit() || byte == b'.' || byte == b'-') =>
            {
                value.len() >= 3 && names::guards_numbers(name, kind)
            }
            Link::Setting => values::is_secret(kind, value) && !self.is_call() && !self.is_usage(),
            _ if self.is_expression() => false,
            Link::Colon if follows_scheme => true,
            _ if value.chars().all(char::is_lowercase) => {
                self.is_certain() && self.is_secret_word()
            }
            _ if value.bytes().all(is_word) => self.is_secret_identifier(),
            Link::Prose if !value.contains(char::is_numeric) => self.is_unusual(),
            _ => self.is_unusual() || (self.is_certain() && value.is_ascii()),
        }
    }

    fn is_certain(&self) -> bool {
        self.of.kind >= Kind::Likely
    }

    fn is_unusual(&self) -> bool {
        self.value.len() >= 6 && !is_name(self.value)
    }

    /// `password: swordfish` is a setting, but `password = entered` and `password: password` are code.
    fn is_secret_word(&self) -> bool {
        let next = self.after.trim_start_matches([' ', '\r']).bytes().next();
        let ends_line = next.is_none_or(|next| b"\n\"'#\\&".contains(&next));
        let is_mine = || matches!(last_name(self.of.before).1, "my" | "My" | "our" | "Our");
        let stands_alone = match self.of.link {
            Link::Prose => is_mine() && (ends_line || self.after.starts_with(['.', ','])),
            Link::Colon => ends_line && self.lead.ends_with([' ', '\t']),
            _ => ends_line && self.lead.ends_with('='),
        };
        stands_alone && self.value != self.of.name && !REMARKS.contains(&self.value)
    }

    /// `hunter2`, as opposed to `new_token`, `SecretStr` or `Ed25519PrivateKey`.
    fn is_secret_identifier(&self) -> bool {
        let value = self.value;
        let has_digit = value.contains(char::is_numeric);
        let is_shouted = !value.contains(char::is_lowercase) && self.of.link != Link::Equals;
        let is_variable =
            value.contains('_') && (!has_digit || self.after.starts_with([',', ';', ')']));
        let is_type = value.starts_with(char::is_uppercase)
            && !is_shouted
            && names::kind(value) != Kind::Plain
            && !value.ends_with(char::is_numeric);
        let is_odd = if self.is_certain() {
            (has_digit || is_shouted) && !is_name(value)
        } else {
            has_digit && value.len() >= 7 && self.is_unusual()
        };
        is_random(value) || (is_odd && !is_variable && !is_type)
    }

    /// A call, an index, a generic type, a field or a reference.
    fn is_expression(&self) -> bool {
        let value = self.value.trim_start_matches(['&', '*', '!', '$', '@']);
        let (head, rest) = value.split_at(run_end(value, 0, is_word));
        if !head.starts_with(|c: char| !c.is_ascii_digit()) || is_random(head) {
            return false;
        }
        if rest.is_empty() {
            let is_generic = self.after.starts_with('<') && !self.after.starts_with("</");
            return is_generic || (value != self.value && is_name(head));
        }
        let starts = |signs: &[&str]| signs.iter().any(|sign| rest.starts_with(sign));
        let is_field = |part: &str| part.bytes().all(is_word) && !is_random(part);
        let is_path = || {
            rest.contains(['(', '[']) || rest.split(['.', ':', '?', '!', '>', '-']).all(is_field)
        };
        starts(&["(", "[", "{", "|", "!(", "!["]) || (starts(&[".", "::", "?.", "->"]) && is_path())
    }

    fn is_call(&self) -> bool {
        self.value.ends_with(['(', ')', '[', ']']) && self.is_expression()
    }

    /// As in `--token TOKEN`, `KEY=VALUE` and `use --password to log in`.
    fn is_usage(&self) -> bool {
        let is_echo = || {
            names::folded(self.of.name).ends_with(&names::folded(self.value))
                && !self.value.contains(char::is_lowercase)
        };
        self.value == "VALUE"
            || (self.of.name.starts_with('-') && (is_echo() || USAGE.contains(&self.value)))
    }
}
