//! Where a body is split into separate writes.

use std::collections::BTreeSet;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use rand::SeedableRng;
use rand::seq::IteratorRandom;

use super::Seeded;

/// Every split costs a pause, so a long body gets only this many at each kind of place.
const PER_PLACE: usize = 32;
const MAX_OFFSETS: usize = 1000;
/// How far into a line its field's name reaches, as in `data: ` and `event: `.
const FIELD_BYTES: usize = 7;
/// The bytes that continue a character in UTF-8.
const UTF8_CONTINUATION: std::ops::Range<u8> = 0x80..0xc0;

/// Where the variant `split` cuts a body.
#[derive(Clone, Debug, PartialEq)]
pub enum Split {
    Anywhere,
    In(Place),
    /// So many bytes into each body.
    At(BTreeSet<usize>),
}

/// A kind of place between two bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Text,
    /// Near the start of a line.
    Field,
    /// Next to a line end.
    Line,
    /// Between CR and LF.
    Crlf,
    /// Inside a character.
    Utf8,
}

impl Place {
    /// The most ordinary come first: a client that cannot take those fails at the others too.
    pub const ALL: [Self; 5] = [Self::Text, Self::Field, Self::Line, Self::Crlf, Self::Utf8];

    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Field => "field",
            Self::Line => "line",
            Self::Crlf => "crlf",
            Self::Utf8 => "utf8",
        }
    }

    /// The kind of place that lies just before the byte at `offset`.
    fn of(body: &[u8], offset: usize) -> Self {
        let ends_line = |byte: &u8| matches!(byte, b'\r' | b'\n');
        let before = body[offset - 1];
        let after = body[offset];
        let is_near_line_start = || {
            offset <= FIELD_BYTES || body[offset - FIELD_BYTES - 1..offset].iter().any(ends_line)
        };
        if UTF8_CONTINUATION.contains(&after) {
            Self::Utf8
        } else if before == b'\r' && after == b'\n' {
            Self::Crlf
        } else if ends_line(&before) || ends_line(&after) {
            Self::Line
        } else if is_near_line_start() {
            Self::Field
        } else {
            Self::Text
        }
    }

    /// Some of the offsets in the body that are places of this kind.
    fn sample(self, body: &[u8], seed: u64) -> Vec<usize> {
        let all = (1..body.len()).filter(|&offset| Self::of(body, offset) == self);
        all.sample(&mut Seeded::seed_from_u64(seed), PER_PLACE)
    }
}

impl Split {
    /// The offsets at which to split the body, in order, each with its kind of place.
    ///
    /// A kind of place gets the same offsets alone as among the others, which shrinking relies on.
    pub(super) fn offsets(&self, body: &[u8], seed: u64) -> Vec<(usize, Place)> {
        let mut offsets: Vec<usize> = match self {
            Self::Anywhere => Place::ALL
                .into_iter()
                .flat_map(|place| place.sample(body, seed))
                .collect(),
            Self::In(place) => place.sample(body, seed),
            Self::At(offsets) => offsets
                .iter()
                .copied()
                .filter(|offset| (1..body.len()).contains(offset))
                .collect(),
        };
        offsets.sort_unstable();
        offsets
            .into_iter()
            .map(|offset| (offset, Place::of(body, offset)))
            .collect()
    }
}

impl FromStr for Split {
    type Err = anyhow::Error;

    /// Reads what follows `split=`: a kind of place, or offsets joined by `+`.
    fn from_str(text: &str) -> Result<Self> {
        let name = text.replace('-', "");
        if let Some(place) = Place::ALL.into_iter().find(|place| place.name() == name) {
            return Ok(Self::In(place));
        }
        let mut offsets = BTreeSet::new();
        for word in text.split('+') {
            let Ok(offset @ 1..) = word.parse::<usize>() else {
                let places = Place::ALL.map(Place::name).join(", ");
                bail!("`split=` takes one of {places}, or offsets such as 40+412");
            };
            offsets.insert(offset);
        }
        ensure!(
            offsets.len() <= MAX_OFFSETS,
            "`split=` takes at most {MAX_OFFSETS} offsets"
        );
        Ok(Self::At(offsets))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_offset_has_its_kind_of_place() {
        let body = "data: {\"a\":\"é\"}\r\n".as_bytes();
        let places = [2, 9, 13, 16, 17].map(|offset| Place::of(body, offset));
        let expected = [
            Place::Field,
            Place::Text,
            Place::Utf8,
            Place::Line,
            Place::Crlf,
        ];
        assert_eq!(places, expected);
    }

    #[test]
    fn a_kind_of_place_gets_the_same_offsets_alone_as_among_the_others() {
        let body = "data: héllo wörld\r\n\r\n".repeat(40);
        let all = Split::Anywhere.offsets(body.as_bytes(), 7);
        for place in Place::ALL {
            let alone = Split::In(place).offsets(body.as_bytes(), 7);
            let mut among_others = all.clone();
            among_others.retain(|&(_, found)| found == place);
            assert_eq!(alone.len(), PER_PLACE);
            assert_eq!(alone, among_others);
        }
    }
}
