//! Which call a cassette holds. A player checks this before it looks at the request.

use anyhow::{Context, Result, ensure};

use super::fields::Fields;
use super::python::{dictionary, notation, trim};
use crate::canonical::Json;
use crate::digest::sha256;

/// The fields in the order in which the format declares them.
const FIELDS: [&str; 6] = [
    "anon_session",
    "provider_lane",
    "route_or_model",
    "call_ordinal",
    "retry_attempt",
    "parent_event_anon",
];
/// The fields that are integers. The others are strings.
const COUNTERS: [&str; 2] = ["call_ordinal", "retry_attempt"];

const ANON_HEX_DIGITS: usize = 32;

/// Makes an anonymous id. It has no salt, so anyone who can guess the parts can confirm them.
pub fn anon(parts: &[&str]) -> String {
    sha256(parts.join("\0"))[..ANON_HEX_DIGITS].to_owned()
}

/// The six fields that tell one call from every other. They are stored as they are, so none may hold anything private.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    json: Json,
    key: String,
}

impl Identity {
    /// Takes the fields in the format's order. It fails if a string is blank.
    pub fn new(
        session: &str,
        lane: &str,
        route: &str,
        ordinal: u64,
        retry: u64,
        parent_event: &str,
    ) -> Result<Self> {
        let values = [
            session.into(),
            lane.into(),
            route.into(),
            ordinal.into(),
            retry.into(),
            parent_event.into(),
        ];
        Self::from_json(Json::object(FIELDS.into_iter().zip(values)))
    }

    /// Reads an object that has exactly the six fields.
    pub fn from_json(json: Json) -> Result<Self> {
        check_members(json.clone()).context("the identity is not valid")?;
        for name in FIELDS.into_iter().filter(|name| !COUNTERS.contains(name)) {
            ensure!(
                json.get(name).is_some_and(is_filled_text),
                "cassette identity fields must be non-empty strings"
            );
        }
        for name in COUNTERS {
            let counter = json.get(name);
            ensure!(
                matches!(counter, Some(Json::Int(_) | Json::BigInt(_))),
                "call_ordinal and retry_attempt must be integers"
            );
            ensure!(
                counter.and_then(Json::as_f64) >= Some(0.0),
                "call_ordinal and retry_attempt must be non-negative"
            );
        }

        let key = sha256(json.canonical());
        Ok(Self { json, key })
    }

    /// The `identity` member of a cassette or a case.
    pub fn as_json(&self) -> &Json {
        &self.json
    }

    /// The hash that names the cassette's file.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The `provider_lane`, such as `llm` or `stt`.
    pub fn lane(&self) -> &str {
        self.text("provider_lane")
    }

    /// The `route_or_model`.
    pub fn route(&self) -> &str {
        self.text("route_or_model")
    }

    /// The `call_ordinal`, unless it is too large.
    pub(crate) fn ordinal(&self) -> Option<u64> {
        self.counter("call_ordinal")
    }

    /// The `retry_attempt`, unless it is too large.
    pub(crate) fn retry(&self) -> Option<u64> {
        self.counter("retry_attempt")
    }

    fn counter(&self, name: &str) -> Option<u64> {
        self.json.get(name)?.as_i64()?.try_into().ok()
    }

    /// A string field. One that holds a lone surrogate reads as the replacement character.
    fn text(&self, name: &str) -> &str {
        let text = self.json.get(name).and_then(Json::as_str);
        text.unwrap_or("\u{fffd}")
    }

    /// The fields in Python's notation, sorted as a file has them.
    pub(super) fn in_file_order(&self) -> String {
        notation(&self.json)
    }

    /// The fields in Python's notation, in the order of [`FIELDS`].
    pub(super) fn in_declared_order(&self) -> String {
        let member = |name: &str| Some((name.into(), self.json.get(name)?.clone()));
        dictionary(FIELDS.into_iter().filter_map(member))
    }
}

fn check_members(json: Json) -> Result<()> {
    let mut fields = Fields::of(json)?;
    for name in FIELDS {
        fields.take(name)?;
    }
    fields.finish()
}

fn is_filled_text(value: &Json) -> bool {
    match value {
        Json::Text(text) => !trim(&text.to_string()).is_empty(),
        _ => false,
    }
}
