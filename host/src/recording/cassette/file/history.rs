//! Writes what a request repeats of an earlier one as a reference: its history, its tools, its system prompt.
//!
//! A reference is the hash of what it stands for, and names no call. So it stays the same when other calls
//! come, go or change. It stands for a member of a body, for an item of such a list, or for a list's first items.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use super::MAX_BYTES;
use super::spelling::{spell, unspell};
use crate::canonical::{Json, Object};
use crate::digest::sha256;
use crate::recording::traffic::content::BODY;

const REPEATED: &str = "parity:repeated";
/// How many items a reference in a list stands for. It is there for the reader.
const ITEMS: &str = "items";
const HASH_DIGITS: usize = 16;
/// What has fewer bytes is easier to read again than as a reference, unless it is a conversation's history.
const WORTH_A_REFERENCE: usize = 200;

/// All that the requests so far have had, by its hash.
#[derive(Default)]
pub struct History {
    runs: HashMap<String, Run>,
    /// How many bytes references have stood for.
    repeated_bytes: usize,
}

/// Some values in a row.
struct Run {
    list: Rc<[Json]>,
    range: std::ops::Range<usize>,
    bytes: usize,
}

/// The hashes that end at one item of a list.
struct Hashed {
    /// Of the item alone.
    own: String,
    /// Of the list's items up to this one. For the first, it is its own.
    so_far: String,
    bytes: usize,
}

fn hashes(items: &[Json]) -> Vec<Hashed> {
    let hash = |text: &str| sha256(text)[..HASH_DIGITS].to_owned();
    let mut all: Vec<Hashed> = Vec::new();
    for item in items {
        let text = item.canonical();
        let own = hash(&text);
        let so_far = match all.last() {
            Some(before) => hash(&format!("{} {own}", before.so_far)),
            None => own.clone(),
        };
        let bytes = text.len();
        all.push(Hashed { own, so_far, bytes });
    }
    all
}

fn as_list(member: &Json) -> &[Json] {
    member.as_array().unwrap_or(std::slice::from_ref(member))
}

impl History {
    /// Lets later requests refer to this one's parts.
    pub fn learn(&mut self, request: &Json) {
        let body = request.get(BODY).and_then(Json::as_object);
        for member in body.into_iter().flat_map(Object::values) {
            let list: Rc<[Json]> = as_list(member).into();
            let mut bytes_so_far = 0;
            for (index, hashed) in hashes(&list).into_iter().enumerate() {
                bytes_so_far += hashed.bytes;
                let run = |start, bytes| Run {
                    list: list.clone(),
                    range: start..index + 1,
                    bytes,
                };
                self.runs.insert(hashed.own, run(index, hashed.bytes));
                self.runs.insert(hashed.so_far, run(0, bytes_so_far));
            }
        }
    }

    /// The request as it is written.
    pub fn shorten(&self, request: &Json) -> Json {
        let shorten_member = |member: &Json| {
            Ok(match member {
                Json::Array(items) => self.shorten_list(items),
                _ => self.shorten_value(member, &hashes(as_list(member))[0]),
            })
        };
        map_request(request, shorten_member, |other| Ok(spell(other))).expect("neither step fails")
    }

    fn shorten_list(&self, items: &[Json]) -> Json {
        let hashes = hashes(items);
        let known = hashes
            .iter()
            .map_while(|hashed| self.runs.get(&hashed.so_far));
        let known_start = known.last().filter(|run| {
            let is_history = run.range.len() + 1 < items.len();
            is_history || run.bytes >= WORTH_A_REFERENCE
        });

        let mut written = Vec::new();
        let count = known_start.map_or(0, |run| run.range.len());
        if count > 0 {
            let hash = hashes[count - 1].so_far.as_str();
            written.push(Json::object([
                (REPEATED, hash.into()),
                (ITEMS, count.into()),
            ]));
        }
        for (item, hashed) in items.iter().zip(&hashes).skip(count) {
            written.push(self.shorten_value(item, hashed));
        }
        written.into()
    }

    fn shorten_value(&self, value: &Json, hashed: &Hashed) -> Json {
        if hashed.bytes >= WORTH_A_REFERENCE && self.runs.contains_key(&hashed.own) {
            Json::object([(REPEATED, hashed.own.as_str().into())])
        } else {
            spell(value)
        }
    }

    /// Undoes [`Self::shorten`].
    pub fn restore(&mut self, written: &Json) -> Result<Json> {
        map_request(written, |member| self.restore_member(member), unspell)
    }

    fn restore_member(&mut self, member: &Json) -> Result<Json> {
        let mut values = Vec::new();
        for item in as_list(member) {
            let Some(hash) = item.get(REPEATED) else {
                values.push(unspell(item)?);
                continue;
            };
            let run = hash.as_str().and_then(|hash| self.runs.get(hash));
            let run =
                run.with_context(|| format!("it repeats {hash}, which no earlier call has"))?;
            self.repeated_bytes += run.bytes;
            ensure!(
                self.repeated_bytes <= MAX_BYTES,
                "the requests up to this one repeat over {} MiB",
                MAX_BYTES >> 20
            );
            values.extend_from_slice(&run.list[run.range.clone()]);
        }

        if member.as_array().is_some() {
            return Ok(values.into());
        }
        ensure!(
            values.len() == 1,
            "it repeats a list's items outside a list"
        );
        Ok(values.remove(0))
    }
}

/// Passes each member of the request's body through `in_body`, and each other member of the request through `other`.
fn map_request(
    request: &Json,
    mut in_body: impl FnMut(&Json) -> Result<Json>,
    other: impl Fn(&Json) -> Result<Json>,
) -> Result<Json> {
    let mut mapped = Object::new();
    for (name, member) in request.as_object().into_iter().flatten() {
        let member = match member {
            _ if name.as_str() != Some(BODY) => other(member)?,
            Json::Object(body) => {
                let mut members = Object::new();
                for (name, member) in body {
                    members.insert(name.clone(), in_body(member)?);
                }
                Json::Object(members)
            }
            _ => member.clone(),
        };
        mapped.insert(name.clone(), member);
    }
    Ok(Json::Object(mapped))
}
