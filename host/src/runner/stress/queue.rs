//! The order in which variants are tried: each alone, and then mixtures of those that did no harm.

use std::collections::{BTreeSet, VecDeque};

use crate::delivery::{Place, Split, Variants};
use crate::model::Variant;

/// The variants that are still to be tried. Tell it how each went before asking for the next.
#[derive(Default)]
pub struct Queue {
    singles: VecDeque<Variants>,
    mixtures: VecDeque<Mixture>,
    /// All that the agent has survived so far.
    harmless: Variants,
}

#[derive(PartialEq)]
enum Mixture {
    /// CRLF, split in the middle. A client that takes it for two line ends shows that only in an
    /// event of several lines.
    SplitLineEnds,
    /// All the harmless variants at once.
    Everything,
}

impl Queue {
    /// Splitting, each of the legal variants, and their mixtures.
    pub fn of_all(legal: &BTreeSet<Variant>) -> Self {
        let mut singles = VecDeque::from([Variants::default().with_split(Split::Anywhere)]);
        singles.extend(legal.iter().map(|kind| Variants::of([*kind])));
        Self {
            singles,
            mixtures: [Mixture::SplitLineEnds, Mixture::Everything].into(),
            harmless: Variants::default(),
        }
    }

    pub fn of_one(variants: Variants) -> Self {
        Self {
            singles: [variants].into(),
            ..Self::default()
        }
    }

    pub fn next(&mut self) -> Option<Variants> {
        if let Some(single) = self.singles.pop_front() {
            return Some(single);
        }
        while let Some(mixture) = self.mixtures.pop_front() {
            let variants = match mixture {
                Mixture::SplitLineEnds => self.split_line_ends(),
                Mixture::Everything => self.everything(),
            };
            if variants.is_some() {
                return variants;
            }
        }
        None
    }

    pub fn survived(&mut self, variants: Variants) {
        self.harmless.kinds.extend(variants.kinds);
        if self.harmless.split.is_none() {
            self.harmless.split = variants.split;
        }
    }

    /// Once the case has failed, mixing everything would most likely find the same bug under another
    /// name. After a failure that `is_expected` it must still be tried, without what failed.
    pub fn failed(&mut self, variants: &Variants, is_expected: bool) {
        if !is_expected {
            self.mixtures.retain(|left| *left != Mixture::Everything);
        } else if variants.split.is_some() {
            self.harmless.split = None;
        }
    }

    fn split_line_ends(&self) -> Option<Variants> {
        let Variants { kinds, split } = &self.harmless;
        if split.is_none() || !kinds.contains(&Variant::Crlf) {
            return None;
        }
        let wanted = BTreeSet::from([Variant::Crlf, Variant::Multiline]);
        Some(Variants::of(kinds & &wanted).with_split(Split::In(Place::Crlf)))
    }

    fn everything(&self) -> Option<Variants> {
        let mut all = self.harmless.clone();
        // A stream has one kind of line end, and CRLF is the more common.
        all.kinds.remove(&Variant::Cr);
        (all.len() > 1).then_some(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SINGLES: [&str; 5] = ["split", "crlf", "cr", "multiline", "pings"];
    const LINE_ENDS: &str = "crlf,multiline,split=crlf";

    /// The mixtures that are tried on an agent which fails only under `harmful`.
    fn mixtures(harmful: &str, is_expected: bool) -> Vec<String> {
        use Variant::{Cr, Crlf, Multiline, Pings};

        let mut queue = Queue::of_all(&[Crlf, Cr, Multiline, Pings].into());
        let mut tried = Vec::new();
        while let Some(variants) = queue.next() {
            tried.push(variants.to_string());
            if variants.to_string() == harmful {
                queue.failed(&variants, is_expected);
            } else {
                queue.survived(variants);
            }
        }
        let mixtures = tried.split_off(SINGLES.len());
        assert_eq!(tried, SINGLES);
        mixtures
    }

    #[test]
    fn a_sound_agent_gets_both_mixtures() {
        let everything = "crlf,multiline,pings,split";
        assert_eq!(mixtures("nothing", false), [LINE_ENDS, everything]);
    }

    #[test]
    fn a_failure_spares_the_mixtures_that_would_repeat_it() {
        assert_eq!(mixtures("pings", false), [LINE_ENDS]);
        assert_eq!(mixtures("multiline", false), ["crlf,split=crlf"]);
        assert!(mixtures("split", false).is_empty());
    }

    #[test]
    fn an_expected_failure_is_only_left_out_of_the_mixtures() {
        assert_eq!(mixtures("pings", true), [LINE_ENDS, "crlf,multiline,split"]);
        assert_eq!(
            mixtures(LINE_ENDS, true),
            [LINE_ENDS, "crlf,multiline,pings"]
        );
    }
}
