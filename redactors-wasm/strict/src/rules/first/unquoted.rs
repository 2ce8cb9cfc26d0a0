//! Tells an unquoted secret from source code and prose, which put other things after the same names.

use super::name::{Assignment, last_name};
use super::sign::Link;
use crate::edit::Span;
use crate::names::{self, Kind};
use crate::rules::scan::{is_word, run_end};
use crate::values::{self, is_name, is_random};

/// Words that say something about a password, and are not one.
#[rustfmt::skip]
const REMARKS: &[&str] = &[
    "wrong", "incorrect", "invalid", "correct", "valid", "missing", "empty", "expired", "weak", "strong", "set",
    "secure", "safe", "here", "gone", "lost", "changed", "compromised",
];
/// Words that follow a flag in a sentence about it.
const USAGE: &[&str] = &[
    "to", "is", "or", "and", "for", "flag", "flags", "option", "options",
];
/// What a collection, a closure or a substitution starts with.
const CODE_OPENINGS: &[&str] = &["{", "[", "(", "|", "$(", "${"];
/// What follows the name of a function, a macro, a collection or a type in code.
const AFTER_IDENTIFIER: &[&str] = &["(", "[", "{", "|", "!(", "!["];
/// What leads from an identifier to one of its fields or items.
const PATH_SEPARATORS: &[&str] = &[".", "::", "?.", "->"];

const SHORTEST_NUMBER: usize = 3;
const SHORTEST_UNUSUAL: usize = 6;
/// Under a doubtful name, a shorter identifier is not taken for a secret.
const SHORTEST_DOUBTFUL_IDENTIFIER: usize = 7;

/// A value without quotes, with the text on both sides of it.
pub struct Unquoted<'a> {
    assignment: &'a Assignment<'a>,
    before: &'a str,
    value: &'a str,
    after: &'a str,
}

impl<'a> Unquoted<'a> {
    pub fn new(assignment: &'a Assignment, span: &Span) -> Self {
        let text = assignment.text;
        Self {
            assignment,
            before: &text[..span.start],
            value: &text[span.clone()],
            after: &text[span.end..],
        }
    }

    pub fn is_secret(&self) -> bool {
        let value = self.value;
        let Assignment {
            name, kind, link, ..
        } = *self.assignment;

        if starts_with_any(value, CODE_OPENINGS) {
            return false;
        }
        if link == Link::Query {
            return values::is_secret(kind, value);
        }
        if is_number(value) {
            return value.len() >= SHORTEST_NUMBER && names::guards_numbers(name, kind);
        }
        if link == Link::Setting {
            return values::is_secret(kind, value) && !self.is_invocation() && !self.is_usage();
        }
        !self.is_expression() && self.is_secret_amid_code_or_prose()
    }

    /// Judges a value that is no expression, but may still be a variable, a type or the next word of a sentence.
    fn is_secret_amid_code_or_prose(&self) -> bool {
        let value = self.value;
        let link = self.assignment.link;
        if link == Link::Colon && self.follows_scheme() {
            return true;
        }
        if value.chars().all(char::is_lowercase) {
            return self.has_telling_name() && self.is_secret_word();
        }
        if value.bytes().all(is_word) {
            return self.is_secret_identifier();
        }
        if link == Link::Prose && !value.contains(char::is_numeric) {
            return self.is_unusual();
        }
        self.is_unusual() || (self.has_telling_name() && value.is_ascii())
    }

    /// Whether a word such as `Bearer` stands between the sign and the value.
    fn follows_scheme(&self) -> bool {
        let before_space = self.before.strip_suffix(' ');
        before_space.is_some_and(|before| before.ends_with(char::is_alphabetic))
    }

    fn has_telling_name(&self) -> bool {
        self.assignment.kind >= Kind::Likely
    }

    fn is_unusual(&self) -> bool {
        self.value.len() >= SHORTEST_UNUSUAL && !is_name(self.value)
    }

    /// Judges a word in small letters. `password: swordfish` is a setting, but `password = entered` and
    /// `password: password` are code.
    fn is_secret_word(&self) -> bool {
        let next = self.after.trim_start_matches([' ', '\r']).bytes().next();
        let ends_line = next.is_none_or(|next| b"\n\"'#\\&".contains(&next));

        let stands_alone = match self.assignment.link {
            Link::Prose => {
                let owner = last_name(self.assignment.before).name;
                let is_the_writers = matches!(owner, "my" | "My" | "our" | "Our");
                is_the_writers && (ends_line || self.after.starts_with(['.', ',']))
            }
            Link::Colon => ends_line && self.before.ends_with([' ', '\t']),
            _ => ends_line && self.before.ends_with('='),
        };
        stands_alone && self.value != self.assignment.name && !REMARKS.contains(&self.value)
    }

    /// Tells `hunter2` from `new_token`, `SecretStr` and `Ed25519PrivateKey`.
    fn is_secret_identifier(&self) -> bool {
        let value = self.value;
        let has_digit = value.contains(char::is_numeric);
        // After an equals sign, capitals are the name of a constant.
        let is_shouted =
            !value.contains(char::is_lowercase) && self.assignment.link != Link::Equals;

        let is_variable =
            value.contains('_') && (!has_digit || self.after.starts_with([',', ';', ')']));
        let is_type = value.starts_with(char::is_uppercase)
            && !is_shouted
            && names::kind(value) != Kind::Plain
            && !value.ends_with(char::is_numeric);
        let is_odd = if self.has_telling_name() {
            (has_digit || is_shouted) && !is_name(value)
        } else {
            has_digit && value.len() >= SHORTEST_DOUBTFUL_IDENTIFIER && self.is_unusual()
        };
        is_random(value) || (is_odd && !is_variable && !is_type)
    }

    /// Whether the value invokes a function, or is an index, a generic type, a field or a reference.
    fn is_expression(&self) -> bool {
        let without_sigil = self.value.trim_start_matches(['&', '*', '!', '$', '@']);
        let identifier_end = run_end(without_sigil, 0, is_word);
        let (identifier, rest) = without_sigil.split_at(identifier_end);
        let starts_as_identifier = identifier.starts_with(|c: char| !c.is_ascii_digit());
        if !starts_as_identifier || is_random(identifier) {
            return false;
        }

        if rest.is_empty() {
            let is_generic = self.after.starts_with('<') && !self.after.starts_with("</");
            let has_sigil = without_sigil != self.value;
            return is_generic || (has_sigil && is_name(identifier));
        }
        starts_with_any(rest, AFTER_IDENTIFIER) || is_path(rest)
    }

    /// Whether the value is an expression that ends in a bracket, such as `os.getenv(`.
    fn is_invocation(&self) -> bool {
        self.value.ends_with(['(', ')', '[', ']']) && self.is_expression()
    }

    /// Whether this only explains a setting, as `--token TOKEN`, `KEY=VALUE` and `use --password to log in` do.
    fn is_usage(&self) -> bool {
        let name = self.assignment.name;
        let value = self.value;
        let echoes_name = || {
            names::folded(name).ends_with(&names::folded(value))
                && !value.contains(char::is_lowercase)
        };
        value == "VALUE" || (name.starts_with('-') && (echoes_name() || USAGE.contains(&value)))
    }
}

fn is_number(value: &str) -> bool {
    let is_in_number = |byte: u8| byte.is_ascii_digit() || byte == b'.' || byte == b'-';
    value.bytes().all(is_in_number)
}

/// Whether what follows an identifier leads on to its fields or methods, as `.environ["KEY"]` does.
fn is_path(rest: &str) -> bool {
    if !starts_with_any(rest, PATH_SEPARATORS) {
        return false;
    }
    let is_field = |part: &str| part.bytes().all(is_word) && !is_random(part);
    let mut parts = rest.split(['.', ':', '?', '!', '>', '-']);
    rest.contains(['(', '[']) || parts.all(is_field)
}

fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}
