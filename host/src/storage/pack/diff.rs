//! Where two JSON values first differ.

use std::fmt;

use crate::canonical::{Json, Text};
use crate::text::excerpt;

/// A side is `None` where it lacks the member or element.
pub struct Difference<'a> {
    /// Such as `$.messages[2].content`.
    pub path: String,
    pub expected: Option<&'a Json>,
    pub actual: Option<&'a Json>,
}

pub fn first_difference<'a>(expected: &'a Json, actual: &'a Json) -> Option<Difference<'a>> {
    descend(Some(expected), Some(actual)).map(|found| Difference {
        path: format!("${}", found.path),
        ..found
    })
}

fn descend<'a>(expected: Option<&'a Json>, actual: Option<&'a Json>) -> Option<Difference<'a>> {
    let (step, found) = match (expected, actual) {
        (Some(Json::Array(a)), Some(Json::Array(b))) => {
            (0..a.len().max(b.len())).find_map(|index| {
                descend(a.get(index), b.get(index)).map(|found| (format!("[{index}]"), found))
            })?
        }
        (Some(Json::Object(a)), Some(Json::Object(b))) => {
            let mut keys = a.keys().chain(b.keys().filter(|key| !a.contains_key(*key)));
            keys.find_map(|key| {
                descend(a.get(key), b.get(key)).map(|found| (member_step(key), found))
            })?
        }
        _ => {
            return (expected != actual).then(|| Difference {
                path: String::new(),
                expected,
                actual,
            });
        }
    };
    Some(Difference {
        path: step + &found.path,
        ..found
    })
}

fn member_step(key: &Text) -> String {
    let name = excerpt(&key.to_string(), 60);
    let plain = !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if plain {
        format!(".{name}")
    } else {
        format!("[{name:?}]")
    }
}

/// Shows both values, so they must have been redacted. Long ones start a little before they part.
impl fmt::Display for Difference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [expected, actual] =
            [self.expected, self.actual].map(|side| side.map_or("nothing".into(), Json::canonical));
        let skipped = expected
            .bytes()
            .zip(actual.bytes())
            .take_while(|(a, b)| a == b)
            .count()
            .saturating_sub(40);
        let show = |text: &str| {
            format!(
                "{}{}",
                if skipped > 0 { "…" } else { "" },
                excerpt(&text[skipped..], 160)
            )
        };
        write!(
            f,
            "{}: recorded {}, got {}",
            self.path,
            show(&expected),
            show(&actual)
        )
    }
}
