//! The case that a recording replaces. A call that has not changed keeps its file's name and text.

use std::collections::{BTreeSet, HashMap, VecDeque};

use crate::canonical::Json;
use crate::recording::traffic::{Events, SOURCE, is_same_answer};
use crate::storage::pack::{Cassette, Pack};

pub struct Replaced {
    pack: Pack,
    /// The id in the identities of its cassettes, which the new ones take over.
    pub recording_id: String,
    /// The ordinals of its calls, in order, by the digests of their requests.
    ordinals: HashMap<String, VecDeque<u64>>,
}

/// A cassette as its file has it.
pub struct Stored {
    pub cassette: Cassette,
    pub events: Events,
}

impl Replaced {
    /// `None` unless the recorder wrote the case, and no other case shares its files. Damage is no
    /// error, since the case is about to go.
    pub fn find(pack: Pack, case_id: &str) -> Option<Self> {
        let case = pack.case(case_id).ok()?;
        let mut others = pack.cases().ok()?;
        others.retain(|other| other.id != case.id);
        let mut their_files = others.iter().flat_map(|other| &other.cassette_refs);
        if their_files.any(|file| case.cassette_refs.contains(file)) {
            return None;
        }

        let first = read(&pack, case.cassette_refs.first()?)?.cassette;
        if first.member("source").and_then(Json::as_str) != Some(SOURCE) {
            return None;
        }
        let recording_id = first
            .identity
            .as_json()
            .get("parent_event_anon")?
            .as_str()?;

        let mut ordinals = HashMap::<String, VecDeque<u64>>::new();
        for reference in &case.cassette_refs {
            if let Some(Stored { cassette, .. }) = read(&pack, reference)
                && cassette.identity.retry() == Some(0)
            {
                let of_request = ordinals.entry(cassette.fingerprint.digest).or_default();
                of_request.extend(cassette.identity.ordinal());
            }
        }
        Some(Self {
            recording_id: recording_id.into(),
            ordinals,
            pack,
        })
    }

    /// An ordinal for each call of the new recording, given the digests of their requests.
    ///
    /// The ordinal is part of a file's name. So a request that the case had keeps its own, and the others
    /// take the lowest that are left.
    pub fn ordinals_for(&self, digests: &[&str]) -> Vec<u64> {
        let mut earlier = self.ordinals.clone();
        let take_earlier = |digest: &&str| earlier.get_mut(*digest)?.pop_front();
        let kept = Vec::from_iter(digests.iter().map(take_earlier));

        let taken = BTreeSet::from_iter(kept.iter().flatten().copied());
        let mut free = (0..).filter(|ordinal| !taken.contains(ordinal));
        let ordinals = kept.into_iter();
        ordinals
            .filter_map(|kept| kept.or_else(|| free.next()))
            .collect()
    }

    /// What the cassette's file has now, if that tells of the same request and the same answer.
    pub fn unchanged(&self, cassette: &Cassette, events: &Events) -> Option<Stored> {
        let earlier = read(&self.pack, &cassette.reference())?;
        let is_unchanged = earlier.cassette.fingerprint == cassette.fingerprint
            && is_same_answer(&earlier.events, events);
        is_unchanged.then_some(earlier)
    }
}

fn read(pack: &Pack, reference: &str) -> Option<Stored> {
    pack.hash_of(reference)?;
    let split = pack
        .read_streamed(reference, |file| Events::read_cassette(file))
        .ok()??;
    Some(Stored {
        cassette: Cassette::parse(&split.rest, &pack.path(reference)).ok()?,
        events: split.events,
    })
}
