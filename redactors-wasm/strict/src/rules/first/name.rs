//! The second step of finding an assignment: reading the name before a sign, and what it says about the value.

use super::sign::{Link, Sign, is_name_char};
use crate::names::{self, Kind};
use crate::policy::Policy;
use crate::rules::scan::tail;

/// A name in a text that is worth a look at its value.
pub struct Assignment<'a> {
    pub text: &'a str,
    pub name: &'a str,
    /// The stretch of text just before the name.
    pub before: &'a str,
    pub kind: Kind,
    pub link: Link,
    /// Where the sign ends in the text.
    pub sign_end: usize,
}

/// A name, and the text that precedes it.
pub struct LastName<'a> {
    before: &'a str,
    pub name: &'a str,
}

/// Splits off the name that a text ends with, whether it is in quotes, in brackets, in bold or bare.
pub fn last_name(text: &str) -> LastName<'_> {
    let text = text.trim_end_matches([' ', '\t']);
    let text = text.strip_suffix(']').unwrap_or(text);
    let text = text.trim_end_matches(['"', '\'', '`', '*']);

    let before = text.trim_end_matches(is_name_char);
    let name = &text[before.len()..];
    LastName { before, name }
}

impl<'a> Assignment<'a> {
    /// The assignment that a sign is part of, unless it has no name or its name says nothing.
    pub fn around(policy: &Policy, text: &'a str, sign: &Sign) -> Option<Self> {
        let near = tail(&text[..sign.span.start], names::LONGEST);
        let LastName { before, name } = last_name(near);
        let is_marker = before.ends_with('[') && name.starts_with("REDACTED");
        if name.is_empty() || is_marker {
            return None;
        }
        let mut assignment = Self {
            text,
            name,
            before,
            kind: policy.kind(name),
            link: sign.link,
            sign_end: sign.span.end,
        };

        let has_space_after = text[sign.span.end..].starts_with(' ');
        if has_space_after {
            assignment.prefer_earlier_name(policy);
        } else if sign.link == Link::Equals && near.ends_with(name) {
            assignment.link = assignment.link_of_tight_equals();
        }
        assignment.add_word_before_key(policy);
        assignment.kind = assignment.kind_beside_link()?;
        Some(assignment)
    }

    /// What a `name=value` without spaces is part of.
    fn link_of_tight_equals(&self) -> Link {
        if self.before.ends_with(['?', '&', '#']) || self.before.ends_with("&amp;") {
            return Link::Query;
        }
        let is_flag = self.name.starts_with('-');
        let is_in_connection_string = self.before.ends_with(';');
        let is_variable = !self.name.contains(char::is_lowercase);
        if is_flag || is_in_connection_string || is_variable {
            Link::Setting
        } else {
            Link::Equals
        }
    }

    fn prefer_earlier_name(&mut self, policy: &Policy) {
        let Some(earlier) = self.earlier_name() else {
            return;
        };
        let kind = policy.kind(earlier.name);
        if kind >= Kind::Likely {
            self.before = earlier.before;
            self.name = earlier.name;
            self.kind = kind;
        }
    }

    /// In `NAME: Type = value` and in `name: NAME, value: ...`, the telling name is not the one next to the sign.
    fn earlier_name(&self) -> Option<LastName<'a>> {
        match self.link {
            Link::Equals => {
                let before_type = self.before.trim_end_matches(['&', ' ']);
                Some(last_name(before_type.strip_suffix(':')?))
            }
            Link::Colon if self.name == "value" => {
                let separators = ['"', ',', ' ', '\t', '\r', '\n'];
                let earlier = last_name(self.before.trim_end_matches(separators));
                earlier.before.contains("name").then_some(earlier)
            }
            _ => None,
        }
    }

    /// Reads `API key` as one name, since `key` alone says little.
    fn add_word_before_key(&mut self, policy: &Policy) {
        let is_lone_key = self.kind == Kind::Doubtful && self.name.eq_ignore_ascii_case("key");
        if is_lone_key && self.before.ends_with(' ') {
            let word = last_name(self.before).name;
            self.kind = policy.kind(&format!("{word} key"));
        }
    }

    /// What the name means beside its link, or `None` if its value needs no look.
    fn kind_beside_link(&self) -> Option<Kind> {
        let name = self.name;
        match (self.link, self.kind) {
            // In a query, `code` may be OAuth's, and any value may be a random one.
            (Link::Query, Kind::Plain) if name == "code" => Some(Kind::Doubtful),
            (Link::Query, Kind::Plain) => Some(Kind::Plain),
            (Link::Query, Kind::Doubtful) if name != "key" => Some(Kind::Secret),
            (_, Kind::Kept | Kind::Plain | Kind::Descriptive) => None,
            // In a stream that was cut, nothing else tells a thinking block's signature from another.
            (Link::Colon, Kind::Doubtful) if name == "signature" || name.starts_with("thought") => {
                None
            }
            (Link::Colon | Link::Equals | Link::Prose, Kind::Likely) if is_one_plain_word(name) => {
                Some(Kind::Doubtful)
            }
            (_, kind) => Some(kind),
        }
    }
}

/// Whether a name ends in a word such as `token` or `auth` as programs use them, unlike `GITHUB_TOKEN`.
fn is_one_plain_word(name: &str) -> bool {
    let field = name.rsplit('.').next().unwrap_or(name);
    field.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
}
