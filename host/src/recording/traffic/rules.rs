//! Takes out the values that are declared volatile, which are those that differ between two runs.
//!
//! A provider, an agent's profile and the user may each declare some. The normaliser applies the
//! [`Rules`] of all three to a request before it is fingerprinted.

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::content::BODY;
use super::field::{Field, Key, at_mut};
use super::json::rewrite_strings;
use crate::canonical::Json;
use crate::model::Volatile;

const MARKER: &str = "[VOLATILE]";
/// If a pattern has groups whose names start so, only they are volatile, and the rest says where.
const GROUP_PREFIX: &str = "volatile";
/// The number of the group that is a pattern's whole match.
const WHOLE_MATCH: usize = 0;

/// A [`Volatile`] declaration, checked and ready to apply.
#[derive(Default)]
pub struct Rules {
    fields: Vec<Field>,
    patterns: Vec<Pattern>,
    messages: Vec<Json>,
}

struct Pattern {
    regex: Regex,
    /// The numbers of the groups that are volatile.
    groups: Vec<usize>,
}

impl Rules {
    /// Fails on a field or a pattern that is not valid.
    pub fn compile(volatile: &Volatile) -> Result<Self> {
        let patterns = volatile.patterns.iter().map(|text| Pattern::compile(text));
        Ok(Self {
            fields: Field::parse_all(&volatile.fields)?,
            patterns: patterns.collect::<Result<_>>()?,
            messages: volatile.messages.iter().cloned().map(Json::from).collect(),
        })
    }

    /// Whether [`Self::apply`] changes no document.
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.patterns.is_empty()
    }

    /// Takes what is volatile out of a request or of a client's message.
    pub fn apply(&self, document: &mut Json) {
        for field in &self.fields {
            for place in field.places(document) {
                take_out(document, &place);
            }
        }
        for pattern in &self.patterns {
            rewrite_strings(document, &|text| pattern.blank(text));
        }
    }

    /// Whether a client may send this WebSocket message at any time, or not at all.
    pub fn skips(&self, message: &Json) -> bool {
        let body = message.get(BODY);
        body.is_some_and(|body| self.messages.contains(body))
    }
}

/// Removes a member. An element becomes a marker, so that the others keep their places.
fn take_out(document: &mut Json, place: &[Key]) {
    let Some((last, parent)) = place.split_last() else {
        return;
    };
    match (at_mut(document, parent), last) {
        (Some(Json::Object(members)), Key::Name(name)) => {
            members.remove(name);
        }
        (Some(Json::Array(items)), Key::Index(index)) => items[*index] = MARKER.into(),
        _ => {}
    }
}

impl Pattern {
    fn compile(text: &str) -> Result<Self> {
        let regex =
            Regex::new(text).with_context(|| format!("the pattern {text:?} is not valid"))?;
        ensure!(
            !regex.is_match(""),
            "the pattern {text:?} matches empty text, and so everywhere"
        );

        let mut groups = Vec::new();
        for (number, name) in regex.capture_names().enumerate() {
            if name.is_some_and(|name| name.starts_with(GROUP_PREFIX)) {
                groups.push(number);
            }
        }
        if groups.is_empty() {
            groups.push(WHOLE_MATCH);
        }
        Ok(Self { regex, groups })
    }

    /// The text with a marker in place of each volatile part, if the pattern matches it.
    fn blank(&self, text: &str) -> Option<String> {
        if !self.regex.is_match(text) {
            return None;
        }

        let mut blanked = String::new();
        let mut copied = 0;
        for captures in self.regex.captures_iter(text) {
            for part in self.groups.iter().filter_map(|&group| captures.get(group)) {
                // A group inside another has been blanked with it.
                if part.start() >= copied {
                    blanked.push_str(&text[copied..part.start()]);
                    blanked.push_str(MARKER);
                    copied = part.end();
                }
            }
        }
        blanked.push_str(&text[copied..]);
        Some(blanked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_goes_and_an_element_keeps_its_place() {
        let volatile = Volatile {
            fields: vec!["$.body.id".into(), "$.body.list[0]".into()],
            ..Volatile::default()
        };
        let mut document: Json = r#"{"body": {"id": 1, "list": [2, 3]}}"#.parse().unwrap();
        Rules::compile(&volatile).unwrap().apply(&mut document);
        assert_eq!(
            document.canonical(),
            r#"{"body":{"list":["[VOLATILE]",3]}}"#
        );
    }

    #[test]
    fn only_the_volatile_groups_of_a_pattern_are_blanked() {
        let blanked = |pattern| Pattern::compile(pattern).unwrap().blank("1 took 23 ms");
        assert_eq!(blanked(r"\d+").unwrap(), "[VOLATILE] took [VOLATILE] ms");
        assert_eq!(
            blanked(r"(took) (?<volatile>\d(?<volatile_too>\d))").unwrap(),
            "1 took [VOLATILE] ms"
        );
        assert_eq!(blanked("absent"), None);
    }
}
