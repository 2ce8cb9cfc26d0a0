//! Finds the texts that a stream sends in fragments.
//!
//! A secret or a path can be split anywhere, so such a text is cleaned whole. [`Fragments`] is shown
//! every event twice. The first time it gathers each text. Once the texts are clean, the second time
//! gives each event its own part back.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use anyhow::Result;

use super::joined_text::JoinedText;
use crate::canonical::{Json, Text};
use crate::model::Recording;
use crate::recording::traffic::content::{BODY, TEXT};
use crate::recording::traffic::event::Payload;
use crate::recording::traffic::{Field, Key};
use crate::storage::pack::is_falsy;

/// The texts of one stream.
pub struct Fragments {
    finder: Finder,
    texts: HashMap<TextId, JoinedText>,
}

/// A fragment once its text is clean.
pub struct Cleaned {
    /// Where it belongs in its event's document.
    pub place: Vec<Key>,
    pub text: Text,
    /// Whether the provider says that it is part of a text. Otherwise that is only a guess.
    pub declared: bool,
}

/// Tells one text of a stream from the others. It is small, since each event may start a text.
#[derive(PartialEq, Eq, Hash)]
struct TextId {
    /// Whether a rule of the provider's names the text.
    declared: bool,
    /// A hash of that rule, or else of the text's place without its indexes, and of its labels. Labels
    /// are the members around a fragment that say which text it is of, such as `index`.
    hash: u64,
}

/// Knows which strings of an event are fragments, and of which text.
struct Finder {
    rules: Vec<Rule>,
    /// Whether strings that no rule names may be fragments too.
    guesses: bool,
    hasher: RandomState,
}

struct Rule {
    at: Vec<Field>,
    /// The names of the members that are labels.
    by: Vec<String>,
}

/// Where a walk through a document is.
#[derive(Default)]
struct Position<'a> {
    place: Vec<Key>,
    /// The arrays and objects that the place is inside, from the document inwards.
    around: Vec<&'a Json>,
}

impl Fragments {
    /// Follows what the stream's provider has declared.
    pub fn new(declared: &Recording) -> Result<Self> {
        let mut rules = Vec::new();
        for rule in &declared.fragments {
            rules.push(Rule {
                at: Field::parse_all(&rule.at)?,
                by: rule.by.clone(),
            });
        }
        Ok(Self {
            finder: Finder {
                rules,
                guesses: !declared.self_contained,
                hasher: RandomState::new(),
            },
            texts: HashMap::new(),
        })
    }

    /// Adds the fragments of the next event to their texts.
    pub fn gather(&mut self, payload: &Payload) {
        let document = payload.document();
        self.finder.find(payload, &document, |id, place, fragment| {
            let text = self.texts.entry(id).or_default();
            text.push(&fragment.to_string());
            text.note_place(place);
        });
    }

    /// Ends the gathering, and returns the texts that are to be cleaned.
    pub fn texts(&mut self) -> impl Iterator<Item = &mut JoinedText> {
        self.texts.retain(|id, text| {
            if id.declared {
                text.fragment_count() > 1
            } else {
                // What each event repeats, such as an id, is no text in fragments.
                text.varies()
            }
        });
        self.texts.shrink_to_fit();
        self.texts.values_mut()
    }

    /// The cleaned fragments of the next event, whose document this is.
    pub fn hand_back(&mut self, payload: &Payload, document: &Json) -> Vec<Cleaned> {
        let mut cleaned = Vec::new();
        self.finder.find(payload, document, |id, place, original| {
            let Some(text) = self.texts.get_mut(&id) else {
                return;
            };
            let fragment = text.next_fragment();
            // Half of a surrogate pair was gathered as U+FFFD, and is kept where nothing was masked.
            let is_unchanged = original.to_string() == fragment;
            cleaned.push(Cleaned {
                place: place.to_vec(),
                text: if is_unchanged {
                    original.clone()
                } else {
                    fragment.into()
                },
                declared: id.declared,
            });
        });
        cleaned
    }
}

impl Finder {
    /// Shows `visit` each fragment of the payload's document, with its text's id and its place.
    fn find(
        &self,
        payload: &Payload,
        document: &Json,
        mut visit: impl FnMut(TextId, &[Key], &Text),
    ) {
        // A whole body that is a list may be a stream too, with an event in each element.
        let is_whole_body = matches!(payload, Payload::Body(_));
        let is_list = document.get(BODY).and_then(Json::as_array).is_some();
        if is_whole_body && !is_list {
            return;
        }

        walk(document, &mut Position::default(), &mut |position, text| {
            let place = &position.place;
            let id = if is_whole_body {
                let without_index = [&place[..1], &place[2..]].concat();
                self.declared_id(&without_index, position)
            } else {
                self.declared_id(place, position)
                    .or_else(|| self.guessed_id(position))
            };
            if let Some(id) = id {
                visit(id, place, text);
            }
        });
    }

    fn declared_id(&self, place_in_event: &[Key], position: &Position) -> Option<TextId> {
        let names_place = |rule: &Rule| rule.at.iter().any(|field| field.matches(place_in_event));
        let index = self.rules.iter().position(names_place)?;

        let is_label = |name: &str| self.rules[index].by.iter().any(|label| label == name);
        let inside_content = &position.around[1..];
        let labels = labels(inside_content, is_label);
        Some(TextId {
            declared: true,
            hash: self.hasher.hash_one((index, labels)),
        })
    }

    fn guessed_id(&self, position: &Position) -> Option<TextId> {
        if !self.guesses {
            return None;
        }
        let is_name = |key: &&Key| matches!(key, Key::Name(_));
        let names: Vec<&Key> = position.place.iter().filter(is_name).collect();

        let is_label = |name: &str| matches!(name, "type" | "event") || name.ends_with("index");
        let labels = labels(&position.around, is_label);
        Some(TextId {
            declared: false,
            hash: self.hasher.hash_one((names, labels)),
        })
    }
}

/// Visits each string of a document's content.
fn walk<'a>(json: &'a Json, position: &mut Position<'a>, visit: &mut impl FnMut(&Position, &Text)) {
    if let Json::Text(text) = json {
        return visit(position, text);
    }

    position.around.push(json);
    for (key, child) in Key::children(json) {
        let is_content = !position.place.is_empty()
            || matches!(&key, Key::Name(name) if matches!(name.as_str(), Some(BODY | TEXT)));
        if is_content {
            position.place.push(key);
            walk(child, position, visit);
            position.place.pop();
        }
    }
    position.around.pop();
}

/// Spells out the members of these values that are labels. One that is zero or false counts as absent,
/// since APIs leave such a member out of some events and not out of others.
fn labels(around: &[&Json], is_label: impl Fn(&str) -> bool) -> String {
    let mut labels = String::new();
    for (name, value) in around.iter().filter_map(|json| json.as_object()).flatten() {
        if name.as_str().is_some_and(&is_label) && !is_falsy(value) {
            labels += &format!("{name}={value} ");
        }
    }
    labels
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model;
    use crate::recording::traffic::event::Data;

    fn line(json: &str) -> Payload {
        Payload::Line(Data::text(json.into()))
    }

    fn texts(declared: &Recording, payloads: &[Payload]) -> Vec<String> {
        let mut fragments = Fragments::new(declared).unwrap();
        for payload in payloads {
            fragments.gather(payload);
        }
        let mut texts = Vec::from_iter(fragments.texts().map(|text| text.whole().into()));
        texts.sort();
        texts
    }

    #[test]
    fn strings_in_the_same_place_of_like_events_are_one_text() {
        let events = [
            r#"{"id": "same", "index": 0, "t": "a"}"#,
            r#"{"id": "same", "index": 1, "t": "x"}"#,
            r#"{"id": "same", "t": "b"}"#,
            r#"{"id": "same", "index": 1, "t": "y"}"#,
            r#"{"id": "same", "type": "end", "t": "alone"}"#,
        ];
        assert_eq!(
            texts(&Recording::default(), &events.map(line)),
            ["ab", "xy"]
        );
    }

    #[test]
    fn a_provider_says_which_strings_are_one_text_in_events_or_in_a_list() {
        let declared = Recording {
            fragments: vec![model::Fragments::new(&["$.body.t"], &["k"])],
            self_contained: true,
            ..Recording::default()
        };
        let events = [
            r#"{"k": 1, "t": "a", "other": "1"}"#,
            r#"{"k": 2, "t": "alone", "other": "2"}"#,
            r#"{"k": 1, "t": "a", "other": "3"}"#,
        ];
        assert_eq!(texts(&declared, &events.map(line)), ["aa"]);

        let list = Payload::Body(Data::Json(format!("[{}]", events.join(","))));
        assert_eq!(texts(&declared, &[list]), ["aa"]);
    }

    #[test]
    fn each_event_gets_its_part_of_the_cleaned_text() {
        let events = [
            r#"{"t": "\ud83d"}"#,
            r#"{"t": "a sec"}"#,
            r#"{"t": "ret b"}"#,
        ]
        .map(line);
        let mut fragments = Fragments::new(&Recording::default()).unwrap();
        for event in &events {
            fragments.gather(event);
        }
        for text in fragments.texts() {
            text.replace_with(text.whole().replace("secret", "[MASKED]"));
        }

        let parts = events.map(|event| {
            let cleaned = fragments.hand_back(&event, &event.document()).remove(0);
            Json::from(cleaned.text).canonical()
        });
        assert_eq!(parts, [r#""\ud83d""#, r#""a [MASKED]""#, r#"" b""#]);
    }
}
