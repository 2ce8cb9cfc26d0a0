//! Which cassettes have been played, which one a request gets, and why it gets none.
//!
//! An entry is a cassette's index in its case. Messages count entries from 1.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::json_rpc;
use super::recording::RecordedCall;
use crate::canonical::Json;
use crate::digest::sha256;
use crate::recording::traffic::Rules;
use crate::recording::traffic::request::{UNDECODABLE, line};
use crate::redact::Redactor;
use crate::storage::pack::first_difference;

/// With how many unplayed cassettes a miss is compared, and with how many played ones.
const CANDIDATES: usize = 1000;
/// How many unused cassettes are named.
const NAMED: usize = 5;

/// In what order a replay takes its calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Order {
    /// Calls must come as they were recorded
    Strict,
    /// Calls may come in any order; equal ones get their answers as recorded
    Any,
}

/// The state of one replay. Its methods take the same calls that it was made with.
pub struct Ledger {
    order: Order,
    by_digest: HashMap<String, EqualRequests>,
    /// Each entry's request without its late volatile values and its JSON-RPC ids, if it may have had any.
    revised: Vec<Option<Json>>,
    is_played: Vec<bool>,
    played_count: usize,
}

/// The entries that have one and the same request, which are played in turn.
#[derive(Default)]
struct EqualRequests {
    entries: Vec<usize>,
    played_count: usize,
}

/// How a request stands with the ledger, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// No cassette has this request.
    Unknown,
    /// A cassette has it, but was played already or is not next.
    OutOfTurn,
    Playable,
}

/// How like a missed request a recorded one is. An earlier field counts for more than all later ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    has_same_route: bool,
    is_unplayed: bool,
    shared_bytes: usize,
}

impl Ledger {
    /// `late` are the volatile values that were declared only for this replay.
    pub fn new(calls: &[RecordedCall], late: &Rules, order: Order) -> Self {
        let revise = |call: &RecordedCall| {
            let may_change = !late.is_empty() || json_rpc::is_spoken_in(&call.request);
            may_change.then(|| revised(call.request.clone(), late))
        };
        let revised = Vec::from_iter(calls.iter().map(revise));

        let mut by_digest = HashMap::<String, EqualRequests>::new();
        for (entry, call) in calls.iter().enumerate() {
            let digest = match &revised[entry] {
                Some(request) => sha256(request.canonical()),
                None => call.digest.clone(),
            };
            by_digest.entry(digest).or_default().entries.push(entry);
        }

        Self {
            order,
            by_digest,
            revised,
            is_played: vec![false; calls.len()],
            played_count: 0,
        }
    }

    pub fn standing(&self, digest: &str) -> Standing {
        if self.next(digest).is_some() {
            Standing::Playable
        } else if self.by_digest.contains_key(digest) {
            Standing::OutOfTurn
        } else {
            Standing::Unknown
        }
    }

    /// The entry that a request with this digest would get now.
    pub fn next(&self, digest: &str) -> Option<usize> {
        let equal = self.by_digest.get(digest)?;
        let entry = *equal.entries.get(equal.played_count)?;
        let is_due = self.order == Order::Any || entry == self.played_count;
        is_due.then_some(entry)
    }

    /// The last entry that has a request with this digest, played or not.
    pub fn last_equal(&self, digest: &str) -> Option<usize> {
        self.by_digest.get(digest)?.entries.last().copied()
    }

    /// The request as an entry has it that was masked otherwise. If none fits, it is made as like the nearest as it is.
    pub fn as_recorded(
        &self,
        calls: &[RecordedCall],
        mut request: Json,
        redactor: &Redactor,
    ) -> Json {
        let played = (0..calls.len()).filter(|&entry| self.is_played[entry]);
        let mut recorded = self
            .unplayed()
            .chain(played)
            .map(|entry| self.recorded(calls, entry));
        if let Some(fitting) = recorded.find(|recorded| redactor.fits(recorded, &request)) {
            return fitting.clone();
        }
        if calls.is_empty() {
            return request;
        }
        let nearest = self.nearest(calls, &request);
        redactor.conform(self.recorded(calls, nearest), &mut request);
        request
    }

    /// Marks the entry that the request gets as played, and returns it. A miss changes nothing.
    pub fn take(&mut self, digest: &str) -> Option<usize> {
        let entry = self.next(digest)?;
        self.by_digest.get_mut(digest)?.played_count += 1;
        self.played_count += 1;
        self.is_played[entry] = true;
        Some(entry)
    }

    /// Says why a request got no entry. It quotes the request, which must have been redacted.
    pub fn explain(&self, calls: &[RecordedCall], request: &Json, digest: &str) -> String {
        let cause = if let Some(equal) = self.by_digest.get(digest) {
            self.explain_out_of_turn(calls, request, equal)
        } else if let Some(Json::Text(cause)) = request.get(UNDECODABLE) {
            cause.to_string()
        } else {
            self.explain_unknown(calls, request)
        };
        format!("{}: {cause}", line(request))
    }

    fn explain_out_of_turn(
        &self,
        calls: &[RecordedCall],
        request: &Json,
        equal: &EqualRequests,
    ) -> String {
        let Some(&later) = equal.entries.get(equal.played_count) else {
            let last = equal.entries[equal.played_count - 1];
            let number = last + 1;
            let reference = &calls[last].place;
            return format!("entry {number} matched but was already played ({reference})");
        };

        let matched = name(calls, later);
        let due = name(calls, self.played_count);
        let difference = self.difference(calls, self.played_count, request);
        format!(
            "out of order: it matches {matched}, but {due} is next{difference}; for concurrent calls use --order any"
        )
    }

    fn explain_unknown(&self, calls: &[RecordedCall], request: &Json) -> String {
        let nearest = self.nearest(calls, request);
        let mut cause = format!(
            "no cassette matches; the nearest is {}",
            name(calls, nearest)
        );
        if self.is_played[nearest] {
            cause += ", which was already played";
        }
        cause + &self.difference(calls, nearest, request)
    }

    /// An entry's request as it is compared.
    pub fn recorded<'a>(&'a self, calls: &'a [RecordedCall], entry: usize) -> &'a Json {
        self.revised[entry]
            .as_ref()
            .unwrap_or(&calls[entry].request)
    }

    /// The words to add to a cause about where the request first differs from an entry's.
    fn difference(&self, calls: &[RecordedCall], entry: usize, request: &Json) -> String {
        let recorded = self.recorded(calls, entry);
        let describe = |recorded: &Json, request: &Json| match first_difference(recorded, request) {
            Some(found) => format!("; first difference at {found}"),
            None => String::new(),
        };

        // Members are compared in the order of their names, which would put the body before the route.
        for name in ["method", "path"] {
            if recorded.get(name) != request.get(name) {
                return describe(&only_member(recorded, name), &only_member(request, name));
            }
        }
        describe(recorded, request)
    }

    /// The entry that is most like the request. Of equally like ones, it is the soonest to be played
    /// or else the latest that was.
    pub fn nearest(&self, calls: &[RecordedCall], request: &Json) -> usize {
        let route = line(request);
        let likeness = |entry: usize| {
            let recorded = self.recorded(calls, entry);
            Likeness {
                has_same_route: line(recorded) == route,
                is_unplayed: !self.is_played[entry],
                shared_bytes: shared_bytes(recorded, request),
            }
        };

        let soonest = self.unplayed().take(CANDIDATES);
        let played = (0..calls.len()).filter(|&entry| self.is_played[entry]);
        let latest = played.rev().take(CANDIDATES);
        let candidates = soonest.chain(latest);
        candidates
            .min_by_key(|&entry| Reverse(likeness(entry)))
            .unwrap_or(0)
    }

    pub fn unplayed(&self) -> impl Iterator<Item = usize> {
        (0..self.is_played.len()).filter(|&entry| !self.is_played[entry])
    }

    /// Says how many cassettes were never played, if any, and names the first few.
    pub fn unused(&self, calls: &[RecordedCall]) -> Option<String> {
        let count = calls.len() - self.played_count;
        if count == 0 {
            return None;
        }

        let mut message = format!("unused cassettes: {count}");
        for entry in self.unplayed().take(NAMED) {
            let route = line(&calls[entry].request);
            message += &format!("\n  {} {route}", name(calls, entry));
        }
        Some(message)
    }
}

/// A stored or a reduced request, without what only replay takes out.
pub fn revised(mut request: Json, late: &Rules) -> Json {
    late.apply(&mut request);
    json_rpc::take_out_ids(&mut request);
    request
}

/// How messages name an entry: by its number and its file.
pub fn name(calls: &[RecordedCall], entry: usize) -> String {
    format!("entry {} ({})", entry + 1, calls[entry].place)
}

/// The object without its other members.
fn only_member(object: &Json, name: &str) -> Json {
    let member = object.get(name).cloned();
    Json::object(member.map(|value| (name, value)))
}

/// Roughly how many bytes the two values have in the same places.
fn shared_bytes(left: &Json, right: &Json) -> usize {
    match (left, right) {
        (Json::Array(left), Json::Array(right)) => {
            let pairs = left.iter().zip(right);
            let in_items: usize = pairs.map(|(left, right)| shared_bytes(left, right)).sum();
            1 + in_items
        }
        (Json::Object(left), Json::Object(right)) => {
            let mut in_members = 0;
            for (name, member) in left {
                if let Some(counterpart) = right.get(name) {
                    in_members += shared_bytes(member, counterpart);
                }
            }
            1 + in_members
        }
        (Json::Text(left), Json::Text(right)) => {
            let pairs = left.as_bytes().iter().zip(right.as_bytes());
            pairs.take_while(|(left, right)| left == right).count()
        }
        _ => usize::from(left == right),
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::model::Volatile;
    use crate::recording::traffic::seeded;

    fn request(path: &str, body: &str) -> Json {
        Json::object([
            ("method", "POST".into()),
            ("path", path.into()),
            ("body", body.into()),
        ])
    }

    fn digest(request: &Json) -> String {
        sha256(request.canonical())
    }

    fn calls(requests: &[Json]) -> Vec<RecordedCall> {
        let call = |request: &Json| RecordedCall {
            place: "a file".into(),
            request: request.clone(),
            digest: digest(request),
            events: Default::default(),
            outlasted_calls: 0,
        };
        requests.iter().map(call).collect()
    }

    #[test]
    fn strict_order_takes_only_the_next_entry_and_only_once() {
        let first = request("/a", "one");
        let second = request("/a", "two");
        let calls = calls(&[first.clone(), second.clone()]);
        let mut ledger = Ledger::new(&calls, &Rules::default(), Order::Strict);
        let why = |ledger: &Ledger, request| ledger.explain(&calls, request, &digest(request));

        assert_eq!(ledger.standing("other"), Standing::Unknown);
        assert_eq!(ledger.standing(&digest(&second)), Standing::OutOfTurn);
        assert_eq!(ledger.take(&digest(&second)), None);
        assert!(why(&ledger, &second).contains("out of order: it matches entry 2"));

        assert_eq!(ledger.take(&digest(&first)), Some(0));
        assert_eq!(ledger.take(&digest(&first)), None);
        assert!(why(&ledger, &first).contains("entry 1 matched but was already played"));

        let unused = ledger.unused(&calls).unwrap();
        assert!(unused.starts_with("unused cassettes: 1\n  entry 2"));
        assert_eq!(ledger.take(&digest(&second)), Some(1));
        assert_eq!(ledger.unused(&calls), None);
    }

    #[test]
    fn the_nearest_entry_has_the_same_route_then_is_unplayed_then_is_most_alike() {
        let recorded = [
            request("/a", "a long text"),
            request("/b", "a long test"),
            request("/a", "no"),
            request("/a", "a lot"),
        ];
        let calls = calls(&recorded);
        let mut ledger = Ledger::new(&calls, &Rules::default(), Order::Any);
        let missed = request("/a", "a long test");

        assert_eq!(ledger.nearest(&calls, &missed), 0);
        ledger.take(&digest(&recorded[0]));
        assert_eq!(ledger.nearest(&calls, &missed), 3);

        let elsewhere = request("/c", "other");
        assert!(
            ledger
                .difference(&calls, 0, &elsewhere)
                .contains("at $.path")
        );
    }

    #[test]
    fn a_late_volatile_value_is_taken_out_of_the_recorded_requests() {
        let volatile = Volatile {
            patterns: vec![r"\d+".into()],
            ..Volatile::default()
        };
        let late = Rules::compile(&volatile).unwrap();
        let ledger = Ledger::new(&calls(&[request("/a", "at 1")]), &late, Order::Strict);
        assert_eq!(
            ledger.next(&digest(&request("/a", "at [VOLATILE]"))),
            Some(0)
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn in_any_order_equal_requests_get_their_entries_in_turn_and_none_twice(
            recorded in vec("[abc]", 1..10),
            asked in vec("[abcd]", 0..20),
        ) {
            let requests = Vec::from_iter(recorded.iter().map(|body| request("/a", body)));
            let calls = calls(&requests);
            let mut ledger = Ledger::new(&calls, &Rules::default(), Order::Any);

            let mut left = Vec::from_iter(recorded.iter().map(Some));
            for body in &asked {
                let expected = left.iter().position(|recorded| *recorded == Some(body));
                prop_assert_eq!(ledger.take(&digest(&request("/a", body))), expected);
                if let Some(entry) = expected {
                    left[entry] = None;
                }
            }
            prop_assert_eq!(ledger.unused(&calls).is_some(), left.iter().any(Option::is_some));
        }
    }
}
