//! Reads the markers that `strict` leaves, and compares two masked values in spite of them.
//!
//! Two honest runs can mask one request differently. One may lack the key of the other's tags. And a recording hides a
//! secret in its early requests that only a later call gave away, which a replay cannot know yet.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::canonical::{Json, Object, Text};

pub(crate) const SECRET: &str = "[REDACTED]";
/// Stands in a recorded request for a secret that was known only from another place. No ordinary word fits it.
const RECURRENCE: &str = "[REDACTED_AGAIN]";
/// The same for a secret that is an ordinary word itself, so that any word fits.
const RECURRING_WORD: &str = "[REDACTED_WORD]";
/// The signs that people put into passwords, and not into words.
const PASSWORD_SIGNS: &[u8] = b"!@#$%^&*+=";
/// The fewest and the most bytes of a secret that is looked for elsewhere.
pub(super) const SHORTEST_SECRET: usize = 6;
pub(super) const LONGEST_SECRET: usize = 8 << 10;
const LONGEST_MARKER: usize = "[REDACTED_EMAIL_0427_18273645]".len();
/// The key id of personal data that was masked without a key.
const NO_KEY: &str = "0000";
/// What a phone number that is a JSON number becomes without a key. With one, its last twelve digits are the tag.
const UNTAGGED_NUMBER: &str = "999000000000000";

static MARKERS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\[REDACTED(?:_AGAIN|_WORD|_(?:EMAIL|PHONE)(?:_[0-9]{4}_[0-9]{8})?)?\]|(?-u:\b)999[0-9]{12}(?-u:\b)";
    Regex::new(pattern).expect("it is valid")
});

/// Where the markers of a text are.
pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    MARKERS.find_iter(text).map(|found| found.range())
}

/// The marker for a secret in a request that has no telling name for it.
pub(super) fn of_recurrence(secret: &[u8]) -> &'static str {
    if is_unlike_words(secret) {
        RECURRENCE
    } else {
        RECURRING_WORD
    }
}

fn is_recurrence(marker: &str) -> bool {
    marker == RECURRENCE || marker == RECURRING_WORD
}

/// Whether a text has a digit beside a letter, as words and dates do not.
pub(super) fn is_odd(text: &[u8]) -> bool {
    let mixes = |[a, b]: &[u8; 2]| {
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && a.is_ascii_digit() != b.is_ascii_digit()
    };
    text.array_windows().any(mixes)
}

fn is_unlike_words(text: &[u8]) -> bool {
    let starts_hump = |[a, b]: &&[u8; 2]| a.is_ascii_lowercase() && b.is_ascii_uppercase();
    let humps = text.array_windows().filter(starts_hump).count();
    is_odd(text) || humps > 2 || text.iter().any(|byte| PASSWORD_SIGNS.contains(byte))
}

/// A marker of personal data.
struct Personal<'a> {
    /// The marker as it would be without a key.
    untagged: &'static str,
    key_id: &'a str,
}

fn personal(marker: &str) -> Option<Personal<'_>> {
    if let Some(tag) = marker.strip_prefix("999") {
        return Some(Personal {
            untagged: UNTAGGED_NUMBER,
            key_id: tag.get(..NO_KEY.len())?,
        });
    }
    ["[REDACTED_EMAIL]", "[REDACTED_PHONE]"]
        .into_iter()
        .find_map(|untagged| {
            let tag = marker.strip_prefix(untagged.trim_end_matches(']'))?;
            let key_id = tag.get(1..=NO_KEY.len()).unwrap_or(NO_KEY);
            Some(Personal { untagged, key_id })
        })
}

/// The key id of each marker of personal data in a text.
pub(crate) fn key_ids_in(text: &str) -> impl Iterator<Item = &str> {
    find(text).filter_map(|span| Some(personal(&text[span])?.key_id))
}

/// The id of the key that made the first tag in a text.
pub(crate) fn key_id_in(text: &str) -> Option<&str> {
    key_ids_in(text).find(|id| *id != NO_KEY)
}

/// The text with its markers as they would be without a key.
pub(crate) fn untagged(text: &str) -> String {
    let replacement = |found: &regex::Captures| match personal(&found[0]) {
        Some(personal) => personal.untagged.to_owned(),
        None => found[0].to_owned(),
    };
    MARKERS.replace_all(text, replacement).into_owned()
}

/// Compares a recorded value with one that was sent.
#[derive(Default)]
pub(super) struct Comparison {
    /// Whether two markers were taken as equal because their tags have different keys.
    pub has_ignored_tags: bool,
    /// Whether a word was taken for a secret that any other word would have passed for too.
    pub has_taken_any_word: bool,
    /// What was sent in place of the markers of recurrences.
    pub secrets: Vec<String>,
}

/// How many bytes at the start of two texts stand for the same.
struct Agreement {
    recorded: usize,
    sent: usize,
}

impl Comparison {
    pub fn fits(&mut self, recorded: &Json, sent: &Json) -> bool {
        match (recorded, sent) {
            (Json::Array(recorded), Json::Array(sent)) => {
                let mut pairs = recorded.iter().zip(sent);
                recorded.len() == sent.len()
                    && pairs.all(|(recorded, sent)| self.fits(recorded, sent))
            }
            (Json::Object(recorded), Json::Object(sent)) => self.members_fit(recorded, sent),
            (Json::Text(recorded), Json::Text(sent)) => self.texts_fit(recorded, sent),
            (Json::Int(recorded), Json::Int(sent)) if recorded != sent => {
                self.strs_fit(&recorded.to_string(), &sent.to_string())
            }
            _ => recorded == sent,
        }
    }

    fn members_fit(&mut self, recorded: &Object, sent: &Object) -> bool {
        let is_renamed = |(name, _): &(&Text, &Json)| !recorded.contains_key(*name);
        let mut renamed = Vec::from_iter(sent.iter().filter(is_renamed));

        for (name, value) in recorded {
            if let Some(counterpart) = sent.get(name) {
                if !self.fits(value, counterpart) {
                    return false;
                }
                continue;
            }
            let name = without_number(name);
            let is_counterpart = |(other_name, other): &(&Text, &Json)| {
                let secret_count = self.secrets.len();
                let fits =
                    self.strs_fit(&name, &without_number(other_name)) && self.fits(value, other);
                if !fits {
                    self.secrets.truncate(secret_count);
                }
                fits
            };
            if let Some(position) = renamed.iter().position(is_counterpart) {
                renamed.swap_remove(position);
            } else if !value.as_str().is_some_and(is_recurrence) {
                // A secret that was replayed masked, and sent back under a name such as `key`, is dropped.
                return false;
            }
        }
        renamed.is_empty()
    }

    fn texts_fit(&mut self, recorded: &Text, sent: &Text) -> bool {
        match (recorded.as_str(), sent.as_str()) {
            (Some(recorded), Some(sent)) => self.strs_fit(recorded, sent),
            _ => recorded == sent,
        }
    }

    fn strs_fit(&mut self, recorded: &str, sent: &str) -> bool {
        if recorded == sent {
            return true;
        }
        let agreed = self.agreement(recorded, sent);
        recorded[agreed.recorded..] == sent[agreed.sent..]
    }

    /// Goes from marker to marker for as long as the texts fit.
    fn agreement(&mut self, recorded: &str, sent: &str) -> Agreement {
        let mut agreed = Agreement {
            recorded: 0,
            sent: 0,
        };
        let mut markers = find(recorded).peekable();
        while let Some(marker) = markers.next() {
            let Some(rest) =
                sent[agreed.sent..].strip_prefix(&recorded[agreed.recorded..marker.start])
            else {
                break;
            };
            let next_start = markers.peek().map(|next| next.start);
            let following = &recorded[marker.end..next_start.unwrap_or(recorded.len())];
            let Some(length) = self.counterpart_length(&recorded[marker.clone()], following, rest)
            else {
                break;
            };
            agreed = Agreement {
                recorded: marker.end,
                sent: sent.len() - rest.len() + length,
            };
        }
        agreed
    }

    /// The length of what a sent text starts with in place of a recorded marker, which has `following` after it.
    fn counterpart_length(&mut self, marker: &str, following: &str, sent: &str) -> Option<usize> {
        let near = &sent[..sent.floor_char_boundary(LONGEST_MARKER)];
        let sent_marker = find(near).next().filter(|span| span.start == 0);
        let Some(sent_marker) = sent_marker.map(|span| &sent[span]) else {
            let secret = &sent[..secret_length(sent, following)?];
            return self.takes_for(marker, secret).then_some(secret.len());
        };
        let fits = match (personal(marker), personal(sent_marker)) {
            (Some(recorded), Some(sent)) if recorded.key_id != sent.key_id => {
                self.has_ignored_tags = true;
                recorded.untagged == sent.untagged
            }
            (None, None) => true,
            _ => marker == sent_marker,
        };
        fits.then_some(sent_marker.len())
    }

    /// Whether a text that was sent unmasked can be the secret that a recorded marker stands for.
    fn takes_for(&mut self, marker: &str, sent: &str) -> bool {
        let fits = marker == RECURRING_WORD || marker == of_recurrence(sent.as_bytes());
        if fits {
            self.has_taken_any_word |= marker == RECURRING_WORD;
            self.secrets.push(sent.to_owned());
        }
        fits
    }

    /// Rewrites what was sent as it was recorded, as far as the two fit. What then differs is a real difference.
    pub fn conform(&mut self, recorded: &Json, sent: &mut Json) {
        match (recorded, &mut *sent) {
            (Json::Array(recorded), Json::Array(sent)) => {
                for (recorded, sent) in recorded.iter().zip(sent) {
                    self.conform(recorded, sent);
                }
            }
            (Json::Object(members), Json::Object(others)) => {
                for (name, other) in others.iter_mut() {
                    if let Some(member) = members.get(name) {
                        self.conform(member, other);
                    }
                }
                if !members.keys().eq(others.keys()) && self.members_fit(members, others) {
                    *others = members.clone();
                }
            }
            (Json::Text(recorded), Json::Text(text)) => {
                if let (Some(recorded), Some(sent)) = (recorded.as_str(), text.as_str()) {
                    let agreed = self.agreement(recorded, sent);
                    *text = [&recorded[..agreed.recorded], &sent[agreed.sent..]]
                        .concat()
                        .into();
                }
            }
            _ => {
                if self.fits(recorded, sent) {
                    *sent = recorded.clone();
                }
            }
        }
    }
}

/// The length of the word, or start of a word, that a text has before `following`.
fn secret_length(text: &str, following: &str) -> Option<usize> {
    let near = &text[..text.floor_char_boundary(LONGEST_SECRET)];
    let word_length = near.find(char::is_whitespace).unwrap_or(near.len());
    let shortest = text.ceil_char_boundary(SHORTEST_SECRET);
    let longest = text.floor_char_boundary(word_length + following.len());
    let candidates = text
        .get(shortest..longest)
        .filter(|_| !following.is_empty());
    let offset = candidates.and_then(|candidates| candidates.find(following));

    // Where other text follows, the whole word goes, so that the miss does not show it.
    let length = offset.map_or(word_length, |offset| shortest + offset);
    (SHORTEST_SECRET..=word_length)
        .contains(&length)
        .then_some(length)
}

/// A member's name without the `#2` that told it from another which was masked alike.
fn without_number(name: &Text) -> String {
    let name = name.to_string();
    match name.rsplit_once('#') {
        Some((start, number))
            if name.contains("[REDACTED") && number.bytes().all(|byte| byte.is_ascii_digit()) =>
        {
            start.to_owned()
        }
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fits(recorded: &str, sent: &str) -> bool {
        let recorded = recorded.parse().unwrap();
        let mut sent = sent.parse().unwrap();
        let fits = Comparison::default().fits(&recorded, &sent);
        Comparison::default().conform(&recorded, &mut sent);
        assert_eq!(recorded == sent, fits, "{sent}");
        fits
    }

    #[test]
    fn tags_count_only_under_one_key() {
        let recorded = r#"["to [REDACTED_EMAIL_0001_11111111].",999000111111111]"#;
        assert!(fits(
            recorded,
            r#"["to [REDACTED_EMAIL].",999000000000000]"#
        ));
        assert!(fits(
            recorded,
            r#"["to [REDACTED_EMAIL_0002_22222222].",999000222222222]"#
        ));
        for sent in [
            r#"["to [REDACTED_EMAIL_0001_22222222].",999000111111111]"#,
            r#"["to [REDACTED_EMAIL_0001_11111111].",999000122222222]"#,
            r#"["to [REDACTED_PHONE].",999000000000000]"#,
            r#"["to [REDACTED].",999000000000000]"#,
            r#"["to [REDACTED_EMAIL]!",999000000000000]"#,
            r#"["to [REDACTED_EMAIL].",7]"#,
        ] {
            assert!(!fits(recorded, sent), "{sent}");
        }
    }

    #[test]
    fn members_with_tagged_names_are_paired_by_their_values() {
        let recorded = r#"{"[REDACTED_EMAIL_0001_11111111]":1,"[REDACTED_EMAIL_0001_22222222]":2}"#;
        assert!(fits(
            recorded,
            r#"{"[REDACTED_EMAIL]":2,"[REDACTED_EMAIL]#2":1}"#
        ));
        assert!(!fits(
            recorded,
            r#"{"[REDACTED_EMAIL]":1,"[REDACTED_EMAIL]#2":1}"#
        ));
    }

    #[test]
    fn a_recurrence_stands_for_one_secret_and_a_plain_marker_for_none() {
        let recorded = r#""use [REDACTED_AGAIN], then go""#;
        for secret in ["made-up1", "made-up!", "mAdEuPwOrD"] {
            assert!(fits(recorded, &format!(r#""use {secret}, then go""#)));
        }
        assert!(fits(r#""use [REDACTED_WORD]""#, r#""use swordfish""#));
        assert!(fits(recorded, r#""use [REDACTED], then go""#));
        for sent in [
            r#""use , then go""#,
            r#""use undefined, then go""#,
            r#""use db.example.com, then go""#,
            r#""use made-up1 and more, then go""#,
            r#""use made-up1, then stop""#,
        ] {
            assert!(!fits(recorded, sent), "{sent}");
        }
        assert!(fits(r#"{"key":"[REDACTED_AGAIN]"}"#, "{}"));
        assert!(!fits(r#"{"key":"Enter"}"#, "{}") && !fits("{}", r#"{"key":"Enter"}"#));
        assert!(!fits(r#""Bearer [REDACTED]""#, r#""Bearer undefined""#));
    }
}
