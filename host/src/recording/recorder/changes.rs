//! Where redaction changed a reply. The user is told, since a replay gives the program the changed one.

use std::fmt;

use crate::canonical::Json;
use crate::recording::traffic::Key;
use crate::text::excerpt;

/// How many places of one reply are named.
const NAMED: usize = 5;
/// How many characters of a member's name are shown.
const SHOWN_NAME: usize = 60;

#[derive(Default)]
pub struct Changes {
    places: Vec<String>,
    has_more: bool,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Notes each place where an event's cleaned document differs from the original.
    pub fn compare(&mut self, original: &Json, cleaned: &Json) {
        self.compare_at(&mut Vec::new(), original, cleaned);
    }

    /// The place is taken from the cleaned side, since a member's name may be what is private.
    fn compare_at(&mut self, place: &mut Vec<Key>, original: &Json, cleaned: &Json) {
        let has_same_shape = match (original, cleaned) {
            (Json::Array(originals), Json::Array(items)) => originals.len() == items.len(),
            (Json::Object(originals), Json::Object(members)) => originals.keys().eq(members.keys()),
            _ => original == cleaned,
        };
        if !has_same_shape {
            return self.note(place);
        }
        for ((key, cleaned), (_, original)) in Key::children(cleaned).zip(Key::children(original)) {
            place.push(key);
            self.compare_at(place, original, cleaned);
            place.pop();
        }
    }

    pub fn note(&mut self, place: &[Key]) {
        if self.has_more {
            return;
        }
        let mut path = String::from("$");
        for key in place {
            path += &match key {
                Key::Name(name) => format!(".{}", excerpt(&name.to_string(), SHOWN_NAME)),
                Key::Index(index) => format!("[{index}]"),
            };
        }
        if self.places.contains(&path) {
            return;
        }
        if self.places.len() < NAMED {
            self.places.push(path);
        } else {
            self.has_more = true;
        }
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let more = if self.has_more { " and more" } else { "" };
        write!(f, "{}{more}", self.places.join(", "))
    }
}
