//! Which cassettes have been played, which one a request gets, and why it gets none.

use std::collections::HashMap;

use crate::canonical::Json;
use crate::digest::sha256;
use crate::recording::traffic::Rules;
use crate::recording::traffic::request::{UNDECODABLE, line};
use crate::storage::pack::{Cassette, first_difference};

/// How many cassettes a miss is compared with, and how many unused ones are named.
const CANDIDATES: usize = 1000;
const NAMED: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Order {
    /// Calls must come as they were recorded
    Strict,
    /// Calls may come in any order; equal ones get their answers as recorded
    Any,
}

pub struct Ledger {
    order: Order,
    by_digest: HashMap<String, Equals>,
    /// The requests as they are compared, where that is not as they are stored.
    revised: Vec<Json>,
    played: Vec<bool>,
    count: usize,
}

/// The entries that have one request.
#[derive(Default)]
struct Equals {
    entries: Vec<usize>,
    played: usize,
}

impl Ledger {
    pub fn new(cassettes: &[Cassette], late: &Rules, order: Order) -> Self {
        let requests = cassettes.iter().filter_map(Cassette::request);
        let mut revised: Vec<_> = if late.is_empty() {
            Vec::new()
        } else {
            requests.cloned().collect()
        };
        revised.iter_mut().for_each(|request| late.apply(request));
        let mut by_digest = HashMap::<_, Equals>::new();
        for (entry, Cassette { fingerprint, .. }) in cassettes.iter().enumerate() {
            let digest = revised.get(entry).map_or_else(
                || fingerprint.digest.clone(),
                |json| sha256(json.canonical()),
            );
            by_digest.entry(digest).or_default().entries.push(entry);
        }
        Self {
            order,
            by_digest,
            revised,
            played: vec![false; cassettes.len()],
            count: 0,
        }
    }

    /// The entry that a request would get.
    pub fn next(&self, digest: &str) -> Option<usize> {
        let equals = self.by_digest.get(digest)?;
        equals
            .entries
            .get(equals.played)
            .copied()
            .filter(|&next| self.order == Order::Any || next == self.count)
    }

    /// A miss changes nothing.
    pub fn take(&mut self, digest: &str) -> Option<usize> {
        let (entry, equals) = (self.next(digest)?, self.by_digest.get_mut(digest)?);
        (equals.played, self.count, self.played[entry]) = (equals.played + 1, self.count + 1, true);
        Some(entry)
    }

    /// The request must have been redacted.
    pub fn explain(&self, cassettes: &[Cassette], request: &Json, digest: &str) -> String {
        let name = |entry| name(cassettes, entry);
        let cause = match self.by_digest.get(digest) {
            Some(Equals { entries, played }) => match entries.get(*played) {
                Some(&later) => format!(
                    "out of order: it matches {}, but {} is next{}; for concurrent calls use --order any",
                    name(later),
                    name(self.count),
                    self.difference(cassettes, self.count, request),
                ),
                None => {
                    let last = entries[played - 1];
                    format!(
                        "entry {} matched but was already played ({})",
                        last + 1,
                        cassettes[last].reference()
                    )
                }
            },
            None if let Some(Json::Text(cause)) = request.get(UNDECODABLE) => cause.to_string(),
            None => {
                let nearest = self.nearest(cassettes, request);
                let spent = if self.played[nearest] {
                    ", which was already played"
                } else {
                    ""
                };
                let difference = self.difference(cassettes, nearest, request);
                format!(
                    "no cassette matches; the nearest is {}{spent}{difference}",
                    name(nearest)
                )
            }
        };
        format!("{}: {cause}", line(request))
    }

    fn request<'a>(&'a self, cassettes: &'a [Cassette], entry: usize) -> &'a Json {
        self.revised
            .get(entry)
            .or(cassettes[entry].request())
            .unwrap_or(&Json::Null)
    }

    fn difference(&self, cassettes: &[Cassette], entry: usize, request: &Json) -> String {
        let recorded = self.request(cassettes, entry);
        // Members go by name, which would put the body before the route.
        let route = ["method", "path"]
            .into_iter()
            .find(|name| recorded.get(name) != request.get(name));
        let only =
            |json: &Json, name| Json::object(json.get(name).map(|value| (name, value.clone())));
        let routes = route.map(|name| (only(recorded, name), only(request, name)));
        let (recorded, request) = routes.as_ref().map_or((recorded, request), |(a, b)| (a, b));
        first_difference(recorded, request)
            .map(|found| format!("; first difference at {found}"))
            .unwrap_or_default()
    }

    /// Of those with the same route, one that is still to be played if there is one, and then the most alike.
    fn nearest(&self, cassettes: &[Cassette], request: &Json) -> usize {
        let (played, unplayed): (Vec<_>, Vec<_>) =
            (0..cassettes.len()).partition(|&entry| self.played[entry]);
        let route = line(request);
        let score = |entry| {
            let recorded = self.request(cassettes, entry);
            (
                line(recorded) == route,
                !self.played[entry],
                shared(recorded, request),
            )
        };
        let candidates = unplayed
            .into_iter()
            .take(CANDIDATES)
            .chain(played.into_iter().rev().take(CANDIDATES));
        candidates
            .min_by_key(|&entry| std::cmp::Reverse(score(entry)))
            .unwrap_or(0)
    }

    pub fn unused(&self, cassettes: &[Cassette]) -> Option<String> {
        let left = cassettes.len() - self.count;
        let entries = (0..cassettes.len())
            .filter(|&entry| !self.played[entry])
            .take(NAMED);
        let names: Vec<_> = entries
            .map(|entry| {
                format!(
                    "\n  {} {}",
                    name(cassettes, entry),
                    cassettes[entry].identity.route()
                )
            })
            .collect();
        (left > 0).then(|| format!("unused cassettes: {left}{}", names.concat()))
    }
}

pub fn name(cassettes: &[Cassette], entry: usize) -> String {
    format!("entry {} ({})", entry + 1, cassettes[entry].reference())
}

/// Roughly how many bytes the two have in the same places.
fn shared(a: &Json, b: &Json) -> usize {
    match (a, b) {
        (Json::Array(a), Json::Array(b)) => {
            1 + a.iter().zip(b).map(|(a, b)| shared(a, b)).sum::<usize>()
        }
        (Json::Object(a), Json::Object(b)) => {
            1 + a
                .iter()
                .filter_map(|(name, a)| Some(shared(a, b.get(name)?)))
                .sum::<usize>()
        }
        (Json::Text(a), Json::Text(b)) => a
            .as_bytes()
            .iter()
            .zip(b.as_bytes())
            .take_while(|(a, b)| a == b)
            .count(),
        _ => usize::from(a == b),
    }
}
