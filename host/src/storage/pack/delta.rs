//! One text written as its difference from another, which is called its base.
//!
//! A conversation is sent whole with each request, so [`requests`](super::requests) stores most of them this way.
//! The texts are canonical JSON, which is ASCII, so a piece may start and end at any byte.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, ensure};

use crate::canonical::Json;

/// The base is searched for runs of this many bytes. A shorter match would cost about as much as it saves.
const BLOCK_BYTES: usize = 48;
/// Roughly what the two numbers of a copy take in a file.
const COPY_COST: usize = 16;

#[derive(Debug, PartialEq, Eq)]
enum Piece {
    /// A part of the base. It is stored as `[start, length]`.
    Copy(Range<usize>),
    /// Text that the base lacks. It is stored as a string.
    New(String),
}

/// The pieces that make up a text. Together they copy no more bytes than the base has, so that a small
/// pack cannot stand for a request of any size.
#[derive(Debug, PartialEq, Eq)]
pub struct Delta(Vec<Piece>);

/// A run of bytes that the base and the text both have.
struct Match {
    in_base: usize,
    in_text: usize,
    length: usize,
}

impl Delta {
    /// Describes `text` by what it shares with `base`.
    pub fn between(base: &str, text: &str) -> Self {
        let mut pieces = Vec::new();
        let mut described = 0;
        let mut may_copy = base.len();
        for found in matches(base.as_bytes(), text.as_bytes()) {
            let length = found.length.min(may_copy);
            if length == 0 {
                continue;
            }
            if described < found.in_text {
                pieces.push(Piece::New(text[described..found.in_text].into()));
            }
            pieces.push(Piece::Copy(found.in_base..found.in_base + length));
            described = found.in_text + length;
            may_copy -= length;
        }
        if described < text.len() {
            pieces.push(Piece::New(text[described..].into()));
        }
        Self(pieces)
    }

    /// Puts the text together again.
    pub fn apply(&self, base: &str) -> Result<String> {
        let mut text = String::new();
        let mut copied = 0;
        for piece in &self.0 {
            match piece {
                Piece::New(new) => text.push_str(new),
                Piece::Copy(range) => {
                    let part = base.get(range.clone());
                    let part = part.context("a piece lies outside its base")?;
                    copied += part.len();
                    ensure!(copied <= base.len(), "it copies more than its base has");
                    text.push_str(part);
                }
            }
        }
        Ok(text)
    }

    /// Roughly how many bytes it takes to store.
    pub fn cost(&self) -> usize {
        let cost_of = |piece: &Piece| match piece {
            Piece::Copy(_) => COPY_COST,
            Piece::New(new) => new.len(),
        };
        self.0.iter().map(cost_of).sum()
    }

    pub fn to_json(&self) -> Json {
        let piece_to_json = |piece: &Piece| match piece {
            Piece::Copy(range) => Json::from_iter([range.start, range.len()]),
            Piece::New(new) => new.as_str().into(),
        };
        self.0.iter().map(piece_to_json).collect()
    }

    pub fn from_json(pieces: &[Json]) -> Result<Self> {
        let pieces: Option<Vec<Piece>> = pieces.iter().map(piece_from_json).collect();
        let pieces = pieces.context("each piece must be a string, or a start and a length")?;
        Ok(Self(pieces))
    }
}

fn piece_from_json(json: &Json) -> Option<Piece> {
    if let Some(new) = json.as_str() {
        return Some(Piece::New(new.into()));
    }
    let [start, length] = json.as_array()? else {
        return None;
    };
    let start = usize::try_from(start.as_i64()?).ok()?;
    let length = usize::try_from(length.as_i64()?).ok()?;
    Some(Piece::Copy(start..start.checked_add(length)?))
}

/// How many bytes the two have in common at their starts and at their ends. It is a quick guess at how alike they are.
pub fn shared_ends(base: &str, text: &str) -> usize {
    let prefix = common_prefix(base.as_bytes(), text.as_bytes());
    prefix + common_suffix(&base.as_bytes()[prefix..], &text.as_bytes()[prefix..])
}

/// The runs that the two share, in the text's order and without overlaps in it.
fn matches(base: &[u8], text: &[u8]) -> Vec<Match> {
    let prefix = common_prefix(base, text);
    let suffix = common_suffix(&base[prefix..], &text[prefix..]);
    let base_end = base.len() - suffix;
    let text_end = text.len() - suffix;

    let mut found = vec![Match {
        in_base: 0,
        in_text: 0,
        length: prefix,
    }];
    for inner in moved_runs(&base[prefix..base_end], &text[prefix..text_end]) {
        found.push(Match {
            in_base: prefix + inner.in_base,
            in_text: prefix + inner.in_text,
            length: inner.length,
        });
    }
    found.push(Match {
        in_base: base_end,
        in_text: text_end,
        length: suffix,
    });
    found
}

/// Finds shared runs wherever they are, as after an edit of the system prompt or the loss of the oldest turns.
fn moved_runs(base: &[u8], text: &[u8]) -> Vec<Match> {
    let mut block_starts = HashMap::new();
    for (index, block) in base.chunks_exact(BLOCK_BYTES).enumerate() {
        block_starts.entry(block).or_insert(index * BLOCK_BYTES);
    }
    if block_starts.is_empty() {
        return Vec::new();
    }

    let mut runs = Vec::new();
    let mut matched_until = 0;
    let mut position = 0;
    while let Some(block) = text.get(position..position + BLOCK_BYTES) {
        let Some(&start) = block_starts.get(block) else {
            position += 1;
            continue;
        };
        let before = common_suffix(&base[..start], &text[matched_until..position]);
        let after = common_prefix(&base[start..], &text[position..]);
        runs.push(Match {
            in_base: start - before,
            in_text: position - before,
            length: before + after,
        });
        position += after;
        matched_until = position;
    }
    runs
}

/// Whole blocks are compared first, which is many times faster than single bytes.
fn common_prefix(one: &[u8], other: &[u8]) -> usize {
    let blocks = count_equal(
        one.chunks_exact(BLOCK_BYTES),
        other.chunks_exact(BLOCK_BYTES),
    );
    let skipped = blocks * BLOCK_BYTES;
    skipped + count_equal(one[skipped..].iter(), other[skipped..].iter())
}

fn common_suffix(one: &[u8], other: &[u8]) -> usize {
    let blocks = count_equal(
        one.rchunks_exact(BLOCK_BYTES),
        other.rchunks_exact(BLOCK_BYTES),
    );
    let skipped = blocks * BLOCK_BYTES;
    let one_rest = &one[..one.len() - skipped];
    let other_rest = &other[..other.len() - skipped];
    skipped + count_equal(one_rest.iter().rev(), other_rest.iter().rev())
}

/// How many items are equal before the first that is not.
fn count_equal<T: PartialEq>(
    one: impl Iterator<Item = T>,
    other: impl Iterator<Item = T>,
) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::digest::sha256;

    /// A text made of paragraphs of 128 bytes, each of which its number decides.
    fn paragraphs(numbers: impl IntoIterator<Item = u8>) -> String {
        let paragraph = |number| sha256([number]) + &sha256([number, 0]);
        numbers.into_iter().map(paragraph).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_stored_delta_gives_its_text_back(
            base in prop::collection::vec(0..6u8, 0..12),
            text in prop::collection::vec(0..8u8, 0..12),
            insertion in "[a-f\"\\\\]{0,60}",
            place: prop::sample::Index,
        ) {
            let base = paragraphs(base);
            let mut text = paragraphs(text);
            text.insert_str(place.index(text.len() + 1), &insertion);

            let stored = Delta::between(&base, &text).to_json();
            let delta = Delta::from_json(stored.as_array().unwrap()).unwrap();
            prop_assert_eq!(delta.apply(&base).unwrap(), text);
        }
    }

    #[test]
    fn a_window_that_slides_costs_only_what_is_new() {
        let delta = Delta::between(&paragraphs(0..100), &paragraphs(1..101));
        assert!(delta.cost() <= 128 + 3 * COPY_COST, "{delta:?}");
    }

    #[test]
    fn a_delta_cannot_reach_outside_its_base_or_multiply_it() {
        let apply = |pieces: &str| {
            let pieces: Json = pieces.parse().unwrap();
            Delta::from_json(pieces.as_array().unwrap())?.apply("abcd")
        };
        assert_eq!(apply(r#"[[2,2],"x",[0,2]]"#).unwrap(), "cdxab");
        for bad in ["[[3,2]]", "[[-1,1]]", "[[0,4],[0,1]]", "[[0]]", "[1]"] {
            assert!(apply(bad).is_err(), "{bad}");
        }
    }
}
