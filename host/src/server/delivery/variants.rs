//! A choice of variants, and how `--variant` spells it.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use super::Split;
use crate::model::Variant;
use crate::text::suggestion;

const SPLIT: &str = "split";
const NAMES: [(Variant, &str); 10] = [
    (Variant::Crlf, "crlf"),
    (Variant::Cr, "cr"),
    (Variant::Comments, "comments"),
    (Variant::Multiline, "multiline"),
    (Variant::TinyDeltas, "tiny-deltas"),
    (Variant::EmptyDeltas, "empty-deltas"),
    (Variant::Pings, "pings"),
    (Variant::UnknownEvents, "unknown-events"),
    (Variant::UsageOnly, "usage-only"),
    (Variant::Interleave, "interleave"),
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variants {
    pub kinds: BTreeSet<Variant>,
    /// HTTP allows this of any response, so no provider is asked.
    pub split: Option<Split>,
}

impl Variants {
    pub fn of(kinds: impl IntoIterator<Item = Variant>) -> Self {
        Self {
            kinds: kinds.into_iter().collect(),
            split: None,
        }
    }

    pub fn with_split(&self, split: Split) -> Self {
        Self {
            kinds: self.kinds.clone(),
            split: Some(split),
        }
    }

    pub fn len(&self) -> usize {
        self.kinds.len() + usize::from(self.split.is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl FromStr for Variants {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut variants = Self::default();
        for word in text
            .to_lowercase()
            .replace('_', "-")
            .split(',')
            .map(str::trim)
        {
            let split = match word.split_once('=') {
                Some((SPLIT, place)) => place.parse()?,
                None if word == SPLIT => Split::Anywhere,
                _ => {
                    variants.kinds.insert(kind(word)?);
                    continue;
                }
            };
            ensure!(
                variants.split.replace(split).is_none(),
                "give `split` only once"
            );
        }
        let both = variants
            .kinds
            .is_superset(&[Variant::Crlf, Variant::Cr].into());
        ensure!(!both, "give `crlf` or `cr`, not both");
        Ok(variants)
    }
}

fn kind(word: &str) -> Result<Variant> {
    let names = NAMES.iter().map(|(_, name)| *name).chain([SPLIT]);
    let found = NAMES
        .iter()
        .find(|(_, name)| *name == word)
        .map(|(kind, _)| *kind);
    found.with_context(|| format!("there is no variant {word:?}{}", suggestion(word, names)))
}

impl fmt::Display for Variants {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kinds = NAMES
            .iter()
            .filter(|(kind, _)| self.kinds.contains(kind))
            .map(|(_, name)| name.to_string());
        let split = self.split.iter().map(|split| match split {
            Split::Anywhere => SPLIT.into(),
            Split::In(place) => format!("{SPLIT}={}", place.name()),
            Split::At(offsets) => format!(
                "{SPLIT}={}",
                Vec::from_iter(offsets.iter().map(usize::to_string)).join("+")
            ),
        });
        f.write_str(&kinds.chain(split).collect::<Vec<_>>().join(","))
    }
}
