//! Where two JSON values first differ. A miss uses this to say how a request departs from the recorded one.

use std::fmt;

use crate::canonical::{Json, Object, Text};
use crate::text::excerpt;

/// How much of a member's name a path shows.
const MAX_SHOWN_NAME: usize = 60;
/// How much of each value is shown, and how much of that comes before the place where they part.
const MAX_SHOWN_VALUE: usize = 160;
const SHOWN_BEFORE: usize = 40;

/// The first place where two values differ. A side is `None` where it lacks the member or element.
pub struct Difference<'a> {
    /// The way to that place, such as `$.messages[2].content`.
    pub path: String,
    pub expected: Option<&'a Json>,
    pub actual: Option<&'a Json>,
}

impl Difference<'_> {
    /// The same difference as the parent of its value sees it.
    fn below(mut self, step: &str) -> Self {
        self.path.insert_str(0, step);
        self
    }
}

pub fn first_difference<'a>(expected: &'a Json, actual: &'a Json) -> Option<Difference<'a>> {
    let difference = in_values(Some(expected), Some(actual))?;
    Some(difference.below("$"))
}

fn in_values<'a>(expected: Option<&'a Json>, actual: Option<&'a Json>) -> Option<Difference<'a>> {
    match (expected, actual) {
        (Some(Json::Array(expected)), Some(Json::Array(actual))) => in_arrays(expected, actual),
        (Some(Json::Object(expected)), Some(Json::Object(actual))) => in_objects(expected, actual),
        _ if expected == actual => None,
        _ => Some(Difference {
            path: String::new(),
            expected,
            actual,
        }),
    }
}

fn in_arrays<'a>(expected: &'a [Json], actual: &'a [Json]) -> Option<Difference<'a>> {
    for index in 0..expected.len().max(actual.len()) {
        if let Some(difference) = in_values(expected.get(index), actual.get(index)) {
            return Some(difference.below(&format!("[{index}]")));
        }
    }
    None
}

fn in_objects<'a>(expected: &'a Object, actual: &'a Object) -> Option<Difference<'a>> {
    let added_keys = actual.keys().filter(|key| !expected.contains_key(*key));
    for key in expected.keys().chain(added_keys) {
        if let Some(difference) = in_values(expected.get(key), actual.get(key)) {
            return Some(difference.below(&step_to_member(key)));
        }
    }
    None
}

fn step_to_member(key: &Text) -> String {
    let name = excerpt(&key.to_string(), MAX_SHOWN_NAME);
    let is_word_byte = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if !name.is_empty() && name.bytes().all(is_word_byte) {
        format!(".{name}")
    } else {
        format!("[{name:?}]")
    }
}

/// Shows both values, so they must have been redacted. Long ones start a little before they part.
impl fmt::Display for Difference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let as_text = |side: Option<&Json>| side.map_or("nothing".into(), Json::canonical);
        let expected = as_text(self.expected);
        let actual = as_text(self.actual);

        let byte_pairs = expected.bytes().zip(actual.bytes());
        let in_common = byte_pairs.take_while(|(a, b)| a == b).count();
        let skipped = in_common.saturating_sub(SHOWN_BEFORE);
        let ellipsis = if skipped > 0 { "…" } else { "" };

        let expected = excerpt(&expected[skipped..], MAX_SHOWN_VALUE);
        let actual = excerpt(&actual[skipped..], MAX_SHOWN_VALUE);
        let path = &self.path;
        write!(
            f,
            "{path}: recorded {ellipsis}{expected}, got {ellipsis}{actual}"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(expected: &str, actual: &str) -> Option<String> {
        let expected = expected.parse().unwrap();
        let actual = actual.parse().unwrap();
        first_difference(&expected, &actual).map(|difference| difference.to_string())
    }

    #[test]
    fn the_first_difference_is_named_by_its_path() {
        assert_eq!(describe(r#"{"a":[1]}"#, r#"{"a":[1]}"#), None);
        assert_eq!(
            describe(r#"{"a":[1,{"b c":1}],"z":1}"#, r#"{"a":[1,{"b c":1.0}]}"#).unwrap(),
            r#"$.a[1]["b c"]: recorded 1, got 1.0"#
        );
        assert_eq!(
            describe("{}", r#"{"new":true}"#).unwrap(),
            "$.new: recorded nothing, got true"
        );
    }
}
