//! Where a body is split into separate writes.

use std::collections::BTreeSet;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use rand::SeedableRng;
use rand::seq::IteratorRandom;

use super::Seeded;

/// Every split costs a pause, so a long body gets a sample of them.
const PER_PLACE: usize = 32;
const MAX_OFFSETS: usize = 1000;
/// Covers `data: ` and `event: `.
const FIELD_BYTES: usize = 7;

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

    fn of(body: &[u8], offset: usize) -> Self {
        let ends_line = |byte: &u8| matches!(byte, b'\r' | b'\n');
        match (body[offset - 1], body[offset]) {
            (_, 0x80..0xc0) => Self::Utf8,
            (b'\r', b'\n') => Self::Crlf,
            (before, after) if ends_line(&before) || ends_line(&after) => Self::Line,
            _ if offset <= FIELD_BYTES
                || body[offset - FIELD_BYTES - 1..offset].iter().any(ends_line) =>
            {
                Self::Field
            }
            _ => Self::Text,
        }
    }
}

impl Split {
    /// In order. A kind of place gets the same ones alone as among the others, which shrinking relies on.
    pub(super) fn offsets(&self, body: &[u8], seed: u64) -> Vec<(usize, Place)> {
        let placed = |offset: usize| (offset, Place::of(body, offset));
        let sample = |place: Place| {
            let all = (1..body.len())
                .map(placed)
                .filter(|(_, found)| *found == place);
            all.sample(&mut Seeded::seed_from_u64(seed), PER_PLACE)
        };
        let mut offsets: Vec<_> = match self {
            Self::Anywhere => Place::ALL.into_iter().flat_map(sample).collect(),
            Self::In(place) => sample(*place),
            Self::At(offsets) => offsets
                .iter()
                .copied()
                .filter(|at| (1..body.len()).contains(at))
                .map(placed)
                .collect(),
        };
        offsets.sort_unstable_by_key(|(offset, _)| *offset);
        offsets
    }
}

impl FromStr for Split {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(place) = Place::ALL
            .into_iter()
            .find(|place| place.name() == text.replace('-', ""))
        {
            return Ok(Self::In(place));
        }
        let offsets: Option<BTreeSet<_>> = text
            .split('+')
            .map(|at| at.parse().ok().filter(|at| *at > 0))
            .collect();
        let places = Place::ALL.map(Place::name).join(", ");
        let offsets = offsets.with_context(|| {
            format!("`split=` takes one of {places}, or offsets such as 40+412")
        })?;
        ensure!(
            offsets.len() <= MAX_OFFSETS,
            "`split=` takes at most {MAX_OFFSETS} offsets"
        );
        Ok(Self::At(offsets))
    }
}
