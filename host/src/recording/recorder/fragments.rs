//! Texts that arrive in pieces. A secret or a path can be split anywhere, so they are cleaned whole.

use std::collections::HashMap;

use anyhow::Result;

use crate::canonical::{Json, Text};
use crate::model::Recording;
use crate::recording::traffic::content::{BODY, TEXT};
use crate::recording::traffic::{Field, Key, kind};

/// How much of what follows a marker is looked for in the original.
const ANCHOR: usize = 48;

pub struct Piece {
    pub payload: usize,
    pub place: Vec<Key>,
    pub text: String,
}

#[derive(Default)]
pub struct Group {
    pub pieces: Vec<Piece>,
    /// The provider says that these are one text. Otherwise they are only in the same place in like events.
    pub declared: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Origin {
    Rule(usize),
    Place(Vec<Key>),
}

/// Finds the groups of two or more pieces.
pub fn find(payloads: &[Json], declared: &Recording) -> Result<Vec<Group>> {
    let places = |at: &[String]| {
        at.iter()
            .map(|field| field.parse())
            .collect::<Result<Vec<Field>>>()
    };
    let rules = declared
        .fragments
        .iter()
        .map(|rule| places(&rule.at))
        .collect::<Result<Vec<_>>>()?;
    let mut groups = HashMap::<_, Group>::new();
    for (index, payload) in payloads.iter().enumerate() {
        let streamed = kind::of(payload) != kind::BODY;
        // A body that is a list may be a stream too, with an event in each element.
        if !streamed && payload.get(BODY).and_then(Json::as_array).is_none() {
            continue;
        }
        walk(
            payload,
            &mut Vec::new(),
            &mut Vec::new(),
            &mut |place, around, text| {
                let in_event = if streamed {
                    place.to_vec()
                } else {
                    [&place[..1], &place[2..]].concat()
                };
                let rule = rules
                    .iter()
                    .position(|fields| fields.iter().any(|field| field.matches(&in_event)));
                let key = match rule {
                    Some(rule) => {
                        let by = &declared.fragments[rule].by;
                        (
                            Origin::Rule(rule),
                            labels(&around[1..], |name| by.iter().any(|by| by == name)),
                        )
                    }
                    None if streamed && !declared.self_contained => {
                        let names = place
                            .iter()
                            .filter(|key| matches!(key, Key::Name(_)))
                            .cloned()
                            .collect();
                        let tells_apart = |name: &str| {
                            matches!(name, "type" | "event") || name.ends_with("index")
                        };
                        (Origin::Place(names), labels(around, tells_apart))
                    }
                    None => return,
                };
                let group = groups.entry(key).or_insert_with(|| Group {
                    declared: rule.is_some(),
                    ..Group::default()
                });
                group.pieces.push(Piece {
                    payload: index,
                    place: place.to_vec(),
                    text: text.to_string(),
                });
            },
        );
    }
    // What each event repeats, such as an id, is no text in pieces.
    let varies = |pieces: &[Piece]| pieces.iter().any(|piece| piece.text != pieces[0].text);
    Ok(groups
        .into_values()
        .filter(|group| group.pieces.len() > 1 && (group.declared || varies(&group.pieces)))
        .collect())
}

/// Visits each string of a payload's content, with its place and the values that it is inside.
fn walk<'a>(
    json: &'a Json,
    place: &mut Vec<Key>,
    around: &mut Vec<&'a Json>,
    visit: &mut impl FnMut(&[Key], &[&Json], &Text),
) {
    if let Json::Text(text) = json {
        return visit(place, around, text);
    }
    around.push(json);
    for (key, child) in Key::children(json) {
        if !place.is_empty()
            || [BODY, TEXT]
                .iter()
                .any(|name| key == Key::Name((*name).into()))
        {
            place.push(key);
            walk(child, place, around, visit);
            place.pop();
        }
    }
    around.pop();
}

/// APIs leave out a member that is zero or false in some events and not in others.
fn labels(around: &[&Json], counts: impl Fn(&str) -> bool) -> String {
    let members = around.iter().filter_map(|json| json.as_object()).flatten();
    let members = members.filter(|(name, value)| {
        name.as_str().is_some_and(&counts) && !crate::storage::pack::is_falsy(value)
    });
    members
        .map(|(name, value)| format!("{name}={value} "))
        .collect()
}

impl Group {
    pub fn joined(&self) -> String {
        self.pieces
            .iter()
            .map(|piece| piece.text.as_str())
            .collect()
    }

    /// Cuts the cleaned text where the pieces were cut. A marker goes whole into the piece where its secret began.
    pub fn share_out(&mut self, cleaned: &str) {
        let original = self.joined();
        let (mut old, mut new, mut end) = (original.as_bytes(), cleaned.as_bytes(), original.len());
        let (mut start, last) = (0, self.pieces.len() - 1);
        for (index, piece) in self.pieces.iter_mut().enumerate() {
            end -= piece.text.len();
            while old.len() > end {
                (old, new) = step(old, new);
            }
            let cut = if index == last {
                cleaned.len()
            } else {
                cleaned.ceil_char_boundary(cleaned.len() - new.len())
            };
            piece.text = cleaned[start..cut].to_owned();
            start = cut;
        }
    }
}

/// Passes one byte that both have, or one marker and what it replaced. Where they cannot be aligned, it passes all.
fn step<'a>(old: &'a [u8], new: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    match marker(new) {
        Some(marker) if !old.starts_with(marker) => {
            let after = &new[marker.len()..];
            let same = (0..after.len().min(ANCHOR))
                .take_while(|&at| self::marker(&after[at..]).is_none())
                .count();
            let resumes = memchr::memmem::find(old, &after[..same]).filter(|_| !after.is_empty());
            resumes.map_or((&[], &[]), |at| (&old[at..], after))
        }
        _ if old.first() == new.first() => (&old[1..], &new[1..]),
        _ => (&[], &[]),
    }
}

/// Such as `[REDACTED_EMAIL]`.
fn marker(text: &[u8]) -> Option<&[u8]> {
    let inside = text.strip_prefix(b"[")?;
    let length = inside
        .iter()
        .take_while(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
        .count();
    (length > 2 && inside.get(length) == Some(&b']')).then(|| &text[..length + 2])
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn pieces_join_to_the_cleaned_text_and_keep_markers_whole() {
        for seed in 0..3000 {
            let rng = &mut StdRng::seed_from_u64(seed);
            let words = ["a ", "é", "[", "語 b", "SECRET", "SECRET", " [X] ", "RE"];
            let original: String = (0..rng.random_range(1..20))
                .map(|_| *words.choose(rng).unwrap())
                .collect();
            let cleaned =
                original.replace("SECRET", if seed % 4 == 0 { "***" } else { "[REDACTED]" });
            let mut group = Group::default();
            for chunk in original
                .chars()
                .collect::<Vec<_>>()
                .chunks(rng.random_range(1..6))
            {
                group.pieces.push(Piece {
                    payload: 0,
                    place: Vec::new(),
                    text: chunk.iter().collect(),
                });
            }
            group.share_out(&cleaned);
            assert_eq!(group.joined(), cleaned, "seed {seed}");
            let whole: usize = group
                .pieces
                .iter()
                .map(|piece| piece.text.matches("[REDACTED]").count())
                .sum();
            assert_eq!(whole, cleaned.matches("[REDACTED]").count(), "seed {seed}");
        }
    }
}
