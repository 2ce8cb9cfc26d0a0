//! Remembers the secrets that a redactor has masked, and hides them wherever they recur without a telling name.
//!
//! A component keeps nothing and reports nothing. So the secrets are read off the difference between what it was given
//! and what it returned.

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};

use super::markers::{self, LONGEST_SECRET, SECRET, SHORTEST_SECRET, is_odd};
use crate::canonical::{Json, Text};
use crate::text::warn;

/// A secret with no digit beside a letter needs this many bytes to be looked for elsewhere.
const SHORTEST_PLAIN: usize = 8;
/// How many bytes of secrets are remembered.
const MAX_BYTES: usize = 1 << 20;
/// How many bytes of the text beside a marker are looked for in the original.
const ANCHOR_BYTES: usize = 32;
/// Passwords of set-ups for development, which are also words that a conversation needs.
#[rustfmt::skip]
const COMMON_WORDS: &[&str] = &[
    "password", "postgres", "postgresql", "username", "changeit", "database", "wordpress", "minioadmin", "rabbitmq",
    "keycloak", "localhost", "development", "production", "assistant", "function", "12345678",
];

/// Gives the marker that replaces a secret.
pub(super) type MarkerOf = fn(&[u8]) -> &'static str;

#[derive(Default)]
pub(super) struct Secrets {
    known: HashSet<String>,
    bytes: usize,
    /// Spellings that no searcher has yet.
    pending: Vec<String>,
    /// Each is under half the size of the one before, so that a new secret seldom rebuilds a large one.
    searchers: Vec<Searcher>,
}

struct Searcher {
    spellings: Vec<String>,
    automaton: AhoCorasick,
}

impl Secrets {
    pub fn count(&self) -> usize {
        self.known.len()
    }

    /// Learns what is masked in `redacted`, or left out of it.
    pub fn learn_from(&mut self, original: &Json, redacted: &Json) {
        match (original, redacted) {
            (Json::Array(originals), Json::Array(items)) => {
                for (original, item) in originals.iter().zip(items) {
                    self.learn_from(original, item);
                }
            }
            (Json::Object(originals), Json::Object(members)) => {
                // A member whose name was masked has not been left out.
                let has_renamed = members.keys().any(|name| !originals.contains_key(name));
                for (name, original) in originals {
                    match (members.get(name), original.as_str()) {
                        (Some(member), _) => self.learn_from(original, member),
                        (None, Some(text)) if !has_renamed => self.learn(text),
                        (None, _) => {}
                    }
                }
            }
            (Json::Text(original), Json::Text(masked)) if original != masked => {
                let original = original.to_string();
                for secret in masked_parts(&original, &masked.to_string()) {
                    self.learn(secret);
                }
            }
            _ => {}
        }
    }

    /// Learns a masked text, and the secrets inside it, as in `Bearer S`, `user:S` and `name=S; other=T`.
    pub fn learn(&mut self, masked: &str) {
        let unescaped = serde_json::from_str::<String>(&format!("\"{masked}\""));
        for text in [masked, unescaped.as_deref().unwrap_or_default()] {
            if is_distinctive(text) {
                self.add(text);
            }
            for word in text.split([' ', '\n', '\r', '\t', ';']) {
                let name_and_value = word.trim_end_matches('=').split_once([':', '=']);
                let part = name_and_value.map_or(word, |(name, _)| &word[name.len() + 1..]);
                let is_whole_credential = word.len() == text.len()
                    || text.split_once(' ').is_some_and(|(_, rest)| rest == part);
                if is_distinctive(part) && (is_odd(part.as_bytes()) || is_whole_credential) {
                    self.add(part);
                }
            }
        }
    }

    fn add(&mut self, secret: &str) {
        if self.bytes > MAX_BYTES || !self.known.insert(secret.into()) {
            return;
        }
        self.bytes += secret.len();
        if self.bytes > MAX_BYTES {
            warn(
                "over 1 MiB of secrets were masked; further ones are masked only where they are recognised",
            );
        }

        let quoted = serde_json::Value::from(secret).to_string();
        let in_form: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let mut spellings = vec![
            secret.to_owned(),
            quoted[1..quoted.len() - 1].to_owned(),
            secret.replace('/', "\\/"),
            in_form.replace('+', "%20"),
            in_form,
        ];
        if secret.contains('%') {
            let decoded = form_urlencoded::parse(secret.as_bytes()).next();
            spellings.extend(
                decoded
                    .map(|(text, _)| text.into_owned())
                    .filter(|text| is_distinctive(text)),
            );
        }
        spellings.sort();
        spellings.dedup();
        self.pending.append(&mut spellings);
    }

    fn build_pending(&mut self) {
        if self.pending.is_empty() {
            return;
        }
        let mut spellings = std::mem::take(&mut self.pending);
        while let Some(small) = self
            .searchers
            .pop_if(|last| last.spellings.len() < 2 * spellings.len())
        {
            spellings.extend(small.spellings);
        }
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(&spellings);
        self.searchers.push(Searcher {
            automaton: automaton.expect("the secrets are within its limits"),
            spellings,
        });
    }

    /// The sorted, disjoint places of the secrets in a text.
    fn places(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for searcher in &self.searchers {
            let matches = searcher
                .automaton
                .find_iter(text)
                .map(|found| found.range());
            found.extend(matches.filter(|span| !is_part_of_a_word(text, span)));
        }
        found.sort_by_key(|span| span.start);
        found.dedup_by(|next, previous| {
            let overlaps = next.start < previous.end;
            if overlaps {
                previous.end = previous.end.max(next.end);
            }
            overlaps
        });
        found
    }

    /// Puts the marker in place of each secret, except under a kept name. Returns whether there was any.
    pub fn hide(
        &mut self,
        json: &mut Json,
        marker: MarkerOf,
        is_kept: &dyn Fn(&Text) -> bool,
    ) -> bool {
        self.build_pending();
        !self.searchers.is_empty() && self.hide_in_value(json, marker, is_kept)
    }

    fn hide_in_value(
        &self,
        json: &mut Json,
        marker: MarkerOf,
        is_kept: &dyn Fn(&Text) -> bool,
    ) -> bool {
        let mut has_hidden = false;
        match json {
            Json::Text(text) => has_hidden = replace(text, self.places(text.as_bytes()), marker),
            Json::Array(items) => {
                for item in items {
                    has_hidden |= self.hide_in_value(item, marker, is_kept);
                }
            }
            Json::Object(members) => {
                let mut renamings = Vec::new();
                for (name, member) in members.iter_mut().filter(|(name, _)| !is_kept(name)) {
                    has_hidden |= self.hide_in_value(member, marker, is_kept);
                    // A name that is only words belongs to the API, even if it is someone's password too.
                    let mut places = self.places(name.as_bytes());
                    places.retain(|span| {
                        name.as_bytes()[span.clone()].iter().any(u8::is_ascii_digit)
                    });
                    if !places.is_empty() {
                        renamings.push((name.clone(), places));
                    }
                }
                for (mut name, places) in renamings {
                    let member = members.remove(&name).unwrap_or_default();
                    has_hidden |= replace(&mut name, places, marker);
                    while members.contains_key(&name) {
                        name = format!("{name}#").into();
                    }
                    members.insert(name, member);
                }
            }
            _ => {}
        }
        has_hidden
    }
}

fn replace(text: &mut Text, places: Vec<Range<usize>>, marker: MarkerOf) -> bool {
    let edit = |span: Range<usize>| (span.clone(), marker(&text.as_bytes()[span]));
    let edits = Vec::from_iter(places.into_iter().map(edit));
    if !edits.is_empty() {
        text.replace(&edits);
    }
    !edits.is_empty()
}

/// Whether a secret is unusual enough that the same text elsewhere is the same secret.
fn is_distinctive(text: &str) -> bool {
    let shortest = if is_odd(text.as_bytes()) {
        SHORTEST_SECRET
    } else {
        SHORTEST_PLAIN
    };
    let is_identifier = text.contains('_')
        && text
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let is_common = COMMON_WORDS
        .iter()
        .any(|word| word.eq_ignore_ascii_case(text));
    (shortest..=LONGEST_SECRET).contains(&text.len())
        && !is_identifier
        && !is_common
        && !text.contains("REDACTED")
}

/// Whether a secret that is all letters, or all digits, was found inside a longer run of them or inside a marker.
fn is_part_of_a_word(text: &[u8], span: &Range<usize>) -> bool {
    let before = text[..span.start]
        .last()
        .filter(|_| !text[..span.start.saturating_sub(1)].ends_with(b"\\"));
    let neighbours = [before, text.get(span.end)];
    [u8::is_ascii_lowercase, u8::is_ascii_digit]
        .iter()
        .any(|is_alike| {
            text[span.clone()].iter().all(is_alike)
                && neighbours
                    .into_iter()
                    .flatten()
                    .any(|byte| is_alike(byte) || *byte == b'_')
        })
}

/// The parts of the original that `[REDACTED]` stands for in the masked text.
fn masked_parts<'a>(mut original: &'a str, masked: &str) -> Vec<&'a str> {
    let mut parts = Vec::new();
    let mut read_to = 0;
    let mut markers = markers::find(masked).peekable();
    while let Some(marker) = markers.next() {
        let preceding = &masked[read_to..marker.start];
        let next_start = markers.peek().map(|next| next.start);
        let following = &masked[marker.end..next_start.unwrap_or(masked.len())];
        read_to = marker.end;

        let Some(rest) = original
            .strip_prefix(preceding)
            .or_else(|| after_changed(original, preceding))
        else {
            break;
        };
        let marker = &masked[marker];
        let length = if rest.starts_with(marker) {
            Some(marker.len())
        } else if next_start.is_none() && rest.ends_with(following) {
            Some(rest.len() - following.len())
        } else {
            length_before(rest, following)
        };
        let Some(length) = length else {
            break;
        };
        if marker == SECRET {
            parts.push(&rest[..length]);
        }
        original = &rest[length..];
    }
    parts
}

/// What follows a stretch of the masked text in the original, where the two differ by a number that was masked.
fn after_changed<'a>(original: &'a str, stretch: &str) -> Option<&'a str> {
    let end = stretch.rsplit('0').next()?;
    let anchor = &end[end.ceil_char_boundary(end.len().saturating_sub(ANCHOR_BYTES))..];
    let earliest = original.ceil_char_boundary(stretch.len() - anchor.len());
    let (_, rest) = original[earliest..].split_once(anchor)?;
    Some(rest)
}

/// How many bytes of the original come before the stretch that followed a marker. A `0` in it may be a masked number.
fn length_before(original: &str, following: &str) -> Option<usize> {
    let start = &following[..following.floor_char_boundary(ANCHOR_BYTES)];
    let anchor = start
        .split('0')
        .next()
        .filter(|anchor| !anchor.is_empty())
        .unwrap_or(start);
    let first = original.ceil_char_boundary(1);
    Some(first + original[first..].find(anchor)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hidden(original: &str, redacted: &str, later: &str) -> String {
        let mut secrets = Secrets::default();
        secrets.learn_from(&original.parse().unwrap(), &redacted.parse().unwrap());
        let mut later = later.parse().unwrap();
        secrets.hide(&mut later, |_| "#", &|name| name.as_str() == Some("kept"));
        later.canonical()
    }

    #[test]
    fn each_masked_part_is_found_beside_other_changes() {
        let original = r#"a=one, b@c.de {"pin":1234,"k":"two","pin":5678} [REDACTED] three"#;
        let masked = r#"a=[REDACTED], [REDACTED_EMAIL] {"pin":0,"k":"[REDACTED]","pin":0} [REDACTED] [REDACTED]"#;
        assert_eq!(
            masked_parts(original, masked),
            ["one", "two", SECRET, "three"]
        );
    }

    #[test]
    fn the_secret_inside_a_login_or_a_header_is_hidden_in_each_spelling() {
        assert_eq!(
            hidden(
                r#"{"auth":"Bearer made/up1","url":"db://app:hunter2@host"}"#,
                r#"{"url":"db://[REDACTED]@host"}"#,
                r#"{"hunter2":"made/up1 made%2Fup1 made\\/up1 app Bearer","kept":["hunter2"]}"#
            ),
            r##"{"#":"# # # app Bearer","kept":["hunter2"]}"##
        );
    }

    #[test]
    fn what_is_too_ordinary_is_not_looked_for() {
        let later = r#"["abc postgres tool_result swordfishes"]"#;
        let original = r#"{"a":"abc","b":"postgres","c":"tool_result","d":"swordfish"}"#;
        assert_eq!(hidden(original, "{}", later), later);
        assert_eq!(hidden(original, "{}", r#""a swordfish.""#), r#""a #.""#);
    }

    #[test]
    fn secrets_that_are_learnt_one_by_one_are_all_hidden() {
        let mut secrets = Secrets::default();
        for number in 0..300 {
            secrets.learn(&format!("made{number}up"));
            let mut text = Json::from(format!("made0up made{}up made{number}up", number / 2));
            secrets.hide(&mut text, |_| "#", &|_| false);
            assert_eq!(text.as_str(), Some("# # #"));
        }
        assert!(secrets.searchers.len() < 10);
    }
}
