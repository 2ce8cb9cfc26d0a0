//! A choice of variants, and how `--variant` spells it.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};

use super::split::Split;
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
    /// HTTP allows any response to be split, so no provider is asked whether that is legal.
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
        let text = text.to_lowercase().replace('_', "-");
        let mut variants = Self::default();
        for word in text.split(',').map(str::trim) {
            if let Some(split) = parse_split(word)? {
                ensure!(variants.split.is_none(), "give `split` only once");
                variants.split = Some(split);
            } else {
                variants.kinds.insert(parse_kind(word)?);
            }
        }
        let has_crlf = variants.kinds.contains(&Variant::Crlf);
        let has_cr = variants.kinds.contains(&Variant::Cr);
        ensure!(!(has_crlf && has_cr), "give `crlf` or `cr`, not both");
        Ok(variants)
    }
}

/// `None` if the word is not about splitting.
fn parse_split(word: &str) -> Result<Option<Split>> {
    match word.split_once('=') {
        Some((SPLIT, place)) => Ok(Some(place.parse()?)),
        None if word == SPLIT => Ok(Some(Split::Anywhere)),
        _ => Ok(None),
    }
}

fn parse_kind(word: &str) -> Result<Variant> {
    if let Some(&(kind, _)) = NAMES.iter().find(|(_, name)| *name == word) {
        return Ok(kind);
    }
    let names = NAMES.iter().map(|&(_, name)| name).chain([SPLIT]);
    bail!("there is no variant {word:?}{}", suggestion(word, names))
}

impl fmt::Display for Variants {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut words = Vec::new();
        for (kind, name) in NAMES {
            if self.kinds.contains(&kind) {
                words.push(name.to_owned());
            }
        }
        match &self.split {
            None => {}
            Some(Split::Anywhere) => words.push(SPLIT.to_owned()),
            Some(Split::In(place)) => words.push(format!("{SPLIT}={}", place.name())),
            Some(Split::At(offsets)) => {
                let offsets: Vec<String> = offsets.iter().map(usize::to_string).collect();
                words.push(format!("{SPLIT}={}", offsets.join("+")));
            }
        }
        formatter.write_str(&words.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variants_are_shown_as_the_flag_takes_them() {
        for text in ["crlf,pings,split", "cr,split=utf8", "split=40+412"] {
            assert_eq!(text.parse::<Variants>().unwrap().to_string(), text);
        }
    }
}
