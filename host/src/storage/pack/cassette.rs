//! One recorded call, and its file. Capture and the recorder write these, and players and replay read them.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

use super::fields::Fields;
use super::folder::{self, CASSETTES};
use super::hashes::is_sha256;
use super::identity::Identity;
use crate::canonical::{Json, Object};
use crate::digest::{Fingerprint, sha256};
use crate::redact::{Redactor, Redactors, markers};

impl Fingerprint {
    pub(super) fn from_json(json: Json) -> Result<Self> {
        let mut fields = Fields::of(json)?;
        let algorithm = fields.text("algorithm")?;
        let digest = fields.text("digest")?;
        ensure!(
            is_sha256(&digest),
            "`digest` must be 64 lowercase hex digits"
        );
        fields.finish()?;
        Ok(Self { algorithm, digest })
    }

    /// The `request_fingerprint` member of a cassette or a case.
    pub fn to_json(&self) -> Json {
        Json::object([
            ("algorithm", self.algorithm.as_str().into()),
            ("digest", self.digest.as_str().into()),
        ])
    }
}

/// Which way an event went, as the backend sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the client to the backend.
    Client,
    /// From the backend to the provider.
    Outbound,
    /// From the provider to the backend.
    Inbound,
}

impl Direction {
    pub(crate) const ALL: [Self; 3] = [Self::Client, Self::Outbound, Self::Inbound];

    /// Its name in a cassette, which `parse` reads back.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Outbound => "outbound",
            Self::Inbound => "inbound",
        }
    }
}

impl FromStr for Direction {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|known| known.as_str() == name);
        found.context("direction must be client, outbound, or inbound")
    }
}

/// One thing that was sent or received during a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// Which way it went.
    pub direction: Direction,
    /// How many milliseconds after the start of the call it happened.
    pub dt_ms: u64,
    /// What was sent, as an object that has been through the redactor.
    pub payload: Json,
}

impl Event {
    fn from_json(json: Json) -> Result<Self> {
        let mut fields = Fields::of(json)?;
        let event = Self {
            direction: fields.text("direction")?.parse()?,
            dt_ms: fields.count("dt_ms")?,
            payload: fields.object("payload")?,
        };
        fields.finish()?;
        Ok(event)
    }

    /// The event as a cassette stores it.
    pub fn to_json(&self) -> Json {
        Json::object([
            ("direction", self.direction.as_str().into()),
            ("dt_ms", self.dt_ms.into()),
            ("payload", self.payload.clone()),
        ])
    }
}

/// One recorded call: which call it was, what was asked, and all that passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cassette {
    /// Which call this is. Its key names the file.
    pub identity: Identity,
    /// The hash of the redacted request, which a call must have to be given this cassette.
    pub fingerprint: Fingerprint,
    /// What passed, in order.
    pub events: Vec<Event>,
    /// Every other top-level member: `surface`, `source`, and extensions, which Omi's players ignore.
    pub(crate) extra: Object,
}

impl Cassette {
    pub(crate) const POLICY: &str = "redaction_policy";
    pub(crate) const REQUEST: &str = "redacted_request";
    /// The member that a file has in place of [`Self::REQUEST`] when the request builds on an earlier one.
    pub(crate) const REQUEST_DELTA: &str = "parity_request_delta";
    pub(crate) const TRUNCATED: &str = "truncated";
    /// The member by which a captured call with personal data is matched when the key of its tags is not at hand.
    pub(crate) const UNTAGGED: &str = "parity_untagged_fingerprint";
    pub(crate) const WRONG_DIGEST: &str = "its stored request does not have its digest";

    /// The [`Self::UNTAGGED`] member for a redacted request, if that has tags.
    pub(crate) fn untagged_fingerprint(request: &str) -> Option<Json> {
        Some(Json::object([
            ("key_id", markers::key_id_in(request)?.into()),
            ("digest", sha256(markers::untagged(request)).into()),
        ]))
    }

    /// Whether a redacted request is this cassette's but for its tags, which it has from another key or not at all.
    pub(crate) fn matches_without_key(&self, request: &str) -> bool {
        let member = |name| self.member(Self::UNTAGGED)?.get(name)?.as_str();
        let digest = member("digest").unwrap_or(&self.fingerprint.digest);
        let has_other_key = |id| member("key_id") != Some(id);
        let mut key_ids = markers::key_ids_in(request);
        key_ids.any(has_other_key) && sha256(markers::untagged(request)) == digest
    }

    /// Finds the redactor that made this cassette.
    pub(crate) async fn redactor<'a>(&self, among: &'a Redactors) -> Result<&'a Redactor> {
        let algorithm = &self.fingerprint.algorithm;
        among
            .find(algorithm, self.policy(), &self.reference())
            .await
    }

    /// Reads the bytes of a file, and checks that its name fits its identity.
    pub(crate) fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let shown_path = || path.display().to_string();
        let mut fields = folder::parse(bytes)
            .and_then(Fields::of)
            .with_context(shown_path)?;
        if !matches!(fields.take("schema_version"), Ok(Json::Int(1))) {
            bail!("unsupported cassette schema: {}", shown_path());
        }

        let cassette = Self::from_fields(fields).with_context(shown_path)?;
        let name = format!("{}.json", cassette.identity.key());
        ensure!(
            path.ends_with(&name),
            "{}: it is misnamed or its identity was edited: it would be {name}",
            shown_path()
        );
        Ok(cassette)
    }

    fn from_fields(mut fields: Fields) -> Result<Self> {
        let identity = Identity::from_json(fields.take("identity")?)?;
        let fingerprint = Fingerprint::from_json(fields.take("request_fingerprint")?)
            .context("request_fingerprint")?;

        let mut events = Vec::new();
        for (index, event) in fields.array("events")?.into_iter().enumerate() {
            events.push(Event::from_json(event).with_context(|| format!("events[{index}]"))?);
        }
        Ok(Self {
            identity,
            fingerprint,
            events,
            extra: fields.into_rest(),
        })
    }

    /// What its file holds.
    pub fn to_text(&self) -> String {
        let mut members = self.extra.clone();
        if self.stores_delta() {
            members.remove(Self::REQUEST.as_bytes());
        }
        let events = self.events.iter().map(Event::to_json).collect();
        members.insert("events".into(), events);
        members.insert("identity".into(), self.identity.as_json().clone());
        members.insert("request_fingerprint".into(), self.fingerprint.to_json());
        members.insert("schema_version".into(), Json::Int(1));
        Json::Object(members).canonical() + "\n"
    }

    /// Where its file belongs, relative to the root.
    pub fn reference(&self) -> String {
        reference_for(self.identity.key())
    }

    /// A top-level member other than the four that every cassette has, such as `surface` or an extension.
    pub fn member(&self, name: &str) -> Option<&Json> {
        self.extra.get(name.as_bytes())
    }

    /// The hash of the policy that it was redacted under, if there was one.
    pub fn policy(&self) -> Option<&str> {
        self.member(Self::POLICY)?.as_str()
    }

    /// The request as it was hashed, if it was stored.
    pub fn request(&self) -> Option<&Json> {
        self.member(Self::REQUEST)
    }

    /// What was left out, if the capture hit a bound.
    pub fn truncated(&self) -> Option<&Json> {
        self.member(Self::TRUNCATED)
    }

    /// Whether its file has the request as a delta from an earlier one.
    pub(crate) fn stores_delta(&self) -> bool {
        self.member(Self::REQUEST_DELTA).is_some()
    }

    /// Whether the stored request, if there is one, is the one that was fingerprinted.
    pub(crate) fn request_matches_digest(&self) -> bool {
        self.request()
            .is_none_or(|request| sha256(request.canonical()) == self.fingerprint.digest)
    }
}

/// The path in a pack of the cassette whose identity has this key.
pub(super) fn reference_for(key: &str) -> String {
    format!("{CASSETTES}/{key}.json")
}
