//! Which call a cassette holds.

use anyhow::{Context, Result, ensure};

use super::Fields;
use super::python::{dictionary, notation, trim};
use crate::canonical::Json;
use crate::digest::sha256;

/// In declared order.
const FIELDS: [&str; 6] = [
    "anon_session",
    "provider_lane",
    "route_or_model",
    "call_ordinal",
    "retry_attempt",
    "parent_event_anon",
];
const COUNTERS: [&str; 2] = ["call_ordinal", "retry_attempt"];

/// An anonymous id. It has no salt, so anyone who can guess the parts can confirm them.
pub fn anon(parts: &[&str]) -> String {
    sha256(parts.join("\0"))[..32].to_owned()
}

/// Six checked fields. They are stored as they are, so none may hold anything private.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    json: Json,
    key: String,
}

impl Identity {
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

    pub fn from_json(json: Json) -> Result<Self> {
        check_members(json.clone()).context("the identity is not valid")?;
        let filled = |name| matches!(json.get(name), Some(Json::Text(text)) if !trim(&text.to_string()).is_empty());
        let mut strings = FIELDS.into_iter().filter(|name| !COUNTERS.contains(name));
        ensure!(
            strings.all(filled),
            "cassette identity fields must be non-empty strings"
        );
        for counter in COUNTERS.map(|name| json.get(name)) {
            ensure!(
                matches!(counter, Some(Json::Int(_) | Json::BigInt(_))),
                "call_ordinal and retry_attempt must be integers"
            );
            ensure!(
                counter.and_then(Json::as_f64) >= Some(0.0),
                "call_ordinal and retry_attempt must be non-negative"
            );
        }
        Ok(Self {
            key: sha256(json.canonical()),
            json,
        })
    }

    pub fn as_json(&self) -> &Json {
        &self.json
    }

    /// The hash that names the cassette's file.
    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn lane(&self) -> &str {
        self.text("provider_lane")
    }

    pub fn route(&self) -> &str {
        self.text("route_or_model")
    }

    fn text(&self, name: &str) -> &str {
        self.json
            .get(name)
            .and_then(Json::as_str)
            .unwrap_or("\u{fffd}")
    }

    pub(super) fn in_file_order(&self) -> String {
        notation(&self.json)
    }

    pub(super) fn in_declared_order(&self) -> String {
        dictionary(
            FIELDS
                .into_iter()
                .filter_map(|name| Some((name.into(), self.json.get(name)?.clone()))),
        )
    }
}

fn check_members(json: Json) -> Result<()> {
    let mut fields = Fields::of(json)?;
    FIELDS
        .into_iter()
        .try_for_each(|name| fields.take(name).map(drop))?;
    fields.finish()
}
