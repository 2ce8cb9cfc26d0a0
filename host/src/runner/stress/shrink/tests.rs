//! The shrinker against made-up agents, whose bug is a set of variants and offsets.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::future::ready;

use futures_util::FutureExt;
use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::{Config, RngSeed};

use super::{Failing, MAX_RERUNS, Shrunk, shrink};
use crate::delivery::{Place, Split, Variants};
use crate::model::Variant;
use crate::runner::trial::Splits;

const KINDS: [Variant; 5] = [
    Variant::Crlf,
    Variant::Comments,
    Variant::Multiline,
    Variant::TinyDeltas,
    Variant::Pings,
];
/// The made-up stream can be split at each offset below this.
const STREAM_BYTES: usize = 80;

/// An agent fails when all of these kinds apply, and the stream is split at all of these offsets.
#[derive(Debug)]
struct Bug {
    kinds: BTreeSet<Variant>,
    offsets: BTreeSet<usize>,
}

fn place_of(offset: usize) -> Place {
    Place::ALL[offset % Place::ALL.len()]
}

fn splits(variants: &Variants) -> Splits {
    let is_split = |offset: &usize| match &variants.split {
        None => false,
        Some(Split::Anywhere) => true,
        Some(Split::In(place)) => place_of(*offset) == *place,
        Some(Split::At(offsets)) => offsets.contains(offset),
    };
    let offsets: BTreeSet<_> = (1..STREAM_BYTES).filter(is_split).collect();
    Splits {
        places: offsets.iter().copied().map(place_of).collect(),
        offsets,
    }
}

impl Bug {
    /// The trial stands for itself by the variants that it ran under.
    fn rerun(&self, variants: Variants) -> Option<Failing<Variants>> {
        let splits = splits(&variants);
        let fails =
            self.kinds.is_subset(&variants.kinds) && self.offsets.is_subset(&splits.offsets);
        fails.then(|| Failing {
            trial: variants.clone(),
            variants,
            splits,
        })
    }

    /// Shrinks from the mixture of everything, and fails if that takes too many reruns.
    fn shrink(&self) -> Shrunk<Variants> {
        let everything = Variants::of(KINDS).with_split(Split::Anywhere);
        let reruns = Cell::new(0);
        let rerun = |candidate: Variants| {
            assert!(!candidate.is_empty(), "the plain run is no candidate");
            reruns.set(reruns.get() + 1);
            ready(Ok(self.rerun(candidate)))
        };
        let shrinking = shrink(self.rerun(everything).unwrap(), rerun);
        let shrunk = shrinking.now_or_never().unwrap().unwrap();
        assert!(reruns.get() <= MAX_RERUNS);
        shrunk
    }
}

#[test]
fn a_split_is_named_by_its_place_and_rerun_at_its_offset() {
    let bug = Bug {
        kinds: [Variant::Crlf].into(),
        offsets: [43].into(),
    };
    let shrunk = bug.shrink();
    assert_eq!(shrunk.name, "crlf,split=crlf");
    assert_eq!(shrunk.variants.to_string(), "crlf,split=43");
}

#[test]
fn many_offsets_give_way_to_the_name_of_their_place() {
    let bug = Bug {
        kinds: BTreeSet::new(),
        offsets: [4, 24].into(),
    };
    let shrunk = bug.shrink();
    assert_eq!(shrunk.variants.to_string(), "split=utf8");
    assert!(matches!(shrunk.trial.split, Some(Split::At(_))));
}

fn any_kinds(at_least: usize) -> impl Strategy<Value = BTreeSet<Variant>> {
    subsequence(KINDS.to_vec(), at_least..=KINDS.len()).prop_map(BTreeSet::from_iter)
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_bug_that_needs_no_split_shrinks_to_just_its_kinds(kinds in any_kinds(1)) {
        let bug = Bug { kinds: kinds.clone(), offsets: BTreeSet::new() };
        prop_assert_eq!(bug.shrink().variants, Variants::of(kinds));
    }

    #[test]
    fn a_bug_at_one_offset_shrinks_to_that_offset(kinds in any_kinds(0), offset in 1..STREAM_BYTES) {
        let bug = Bug { kinds: kinds.clone(), offsets: [offset].into() };
        let expected = Variants::of(kinds).with_split(Split::At([offset].into()));
        prop_assert_eq!(bug.shrink().variants, expected);
    }

    #[test]
    fn what_is_reported_still_fails(
        kinds in any_kinds(0),
        offsets in prop::collection::btree_set(1..STREAM_BYTES, 0..5),
    ) {
        let bug = Bug { kinds, offsets };
        let shrunk = bug.shrink();
        prop_assert!(bug.rerun(shrunk.name.parse().unwrap()).is_some());
        prop_assert!(bug.rerun(shrunk.variants).is_some());
        prop_assert!(bug.rerun(shrunk.trial).is_some());
    }
}
