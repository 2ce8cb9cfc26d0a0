//! The case that a recording replaces. A call that has not changed keeps its file's name and text.

use crate::canonical::Json;
use crate::recording::traffic::{Events, SOURCE, is_same_answer};
use crate::storage::pack::{Cassette, Pack};

pub struct Replaced {
    pack: Pack,
    /// The id in the identities of its cassettes, which the new ones take over.
    pub recording_id: String,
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
        Some(Self {
            recording_id: recording_id.into(),
            pack,
        })
    }

    /// The events that the cassette's file has now, if they tell of the same request and the same answer.
    pub fn unchanged_events(&self, cassette: &Cassette, events: &Events) -> Option<Events> {
        let earlier = read(&self.pack, &cassette.reference())?;
        let is_unchanged = earlier.cassette.fingerprint == cassette.fingerprint
            && is_same_answer(&earlier.events, events);
        is_unchanged.then_some(earlier.events)
    }
}

struct Stored {
    cassette: Cassette,
    events: Events,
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
