//! One recorded call, and its file.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

use super::{Fields, Folder, Identity, folder, is_sha256};
use crate::canonical::{Json, Object};
use crate::digest::{Fingerprint, sha256};
use crate::redact::{Redactor, Redactors};

impl Fingerprint {
    pub(super) fn from_json(json: Json) -> Result<Self> {
        let mut fields = Fields::of(json)?;
        let fingerprint = Self {
            algorithm: fields.text("algorithm")?,
            digest: fields.text("digest")?,
        };
        ensure!(
            is_sha256(&fingerprint.digest),
            "`digest` must be 64 lowercase hex digits"
        );
        fields.finish().map(|()| fingerprint)
    }

    pub fn to_json(&self) -> Json {
        Json::object([
            ("algorithm", self.algorithm.as_str().into()),
            ("digest", self.digest.as_str().into()),
        ])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the client to the backend.
    Client,
    /// From the backend to the provider.
    Outbound,
    /// From the provider.
    Inbound,
}

impl Direction {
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
        let found = [Self::Client, Self::Outbound, Self::Inbound]
            .into_iter()
            .find(|known| known.as_str() == name);
        found.context("direction must be client, outbound, or inbound")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub direction: Direction,
    /// Since the call started.
    pub dt_ms: u64,
    /// An object.
    pub payload: Json,
}

impl Event {
    fn from_json(json: Json) -> Result<Self> {
        let mut fields = Fields::of(json)?;
        let direction = fields.text("direction")?.parse()?;
        let event = Self {
            direction,
            dt_ms: fields.count("dt_ms")?,
            payload: fields.object("payload")?,
        };
        fields.finish().map(|()| event)
    }

    pub fn to_json(&self) -> Json {
        let direction = self.direction.as_str().into();
        Json::object([
            ("direction", direction),
            ("dt_ms", self.dt_ms.into()),
            ("payload", self.payload.clone()),
        ])
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cassette {
    pub identity: Identity,
    pub fingerprint: Fingerprint,
    pub events: Vec<Event>,
    /// Every other top-level member: `surface`, `source`, and extensions, which Omi's players ignore.
    pub(crate) extra: Object,
}

impl Cassette {
    pub(crate) const POLICY: &str = "redaction_policy";
    pub(crate) const REQUEST: &str = "redacted_request";
    pub(crate) const TRUNCATED: &str = "truncated";

    /// Reads a file that is in no pack, so that nothing says what its hash should be.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.file_name().and_then(|name| name.to_str());
        let name =
            name.with_context(|| format!("{} is not the name of a cassette", path.display()))?;
        let parent = path
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        Self::parse(&Folder::open(parent)?.read(name)?, path)
    }

    /// The one that made it.
    pub(crate) async fn redactor<'a>(&self, among: &'a Redactors) -> Result<&'a Redactor> {
        among
            .find(
                &self.fingerprint.algorithm,
                self.policy(),
                &self.reference(),
            )
            .await
    }

    pub(crate) fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let named = || path.display().to_string();
        let mut fields = folder::parse(bytes)
            .and_then(Fields::of)
            .with_context(named)?;
        if !matches!(fields.take("schema_version"), Ok(Json::Int(1))) {
            bail!("unsupported cassette schema: {}", path.display());
        }
        let cassette = Self::from_fields(fields).with_context(named)?;
        let name = format!("{}.json", cassette.identity.key());
        ensure!(
            path.ends_with(&name),
            "{}: it is misnamed or its identity was edited: it would be {name}",
            named()
        );
        Ok(cassette)
    }

    fn from_fields(mut fields: Fields) -> Result<Self> {
        let identity = Identity::from_json(fields.take("identity")?)?;
        let fingerprint = Fingerprint::from_json(fields.take("request_fingerprint")?)
            .context("request_fingerprint")?;
        let events = fields.array("events")?.into_iter().enumerate();
        let events = events.map(|(index, event)| {
            Event::from_json(event).with_context(|| format!("events[{index}]"))
        });
        Ok(Self {
            identity,
            fingerprint,
            events: events.collect::<Result<_>>()?,
            extra: fields.0,
        })
    }

    /// What its file holds.
    pub fn to_text(&self) -> String {
        let mut members = self.extra.clone();
        members.insert(
            "events".into(),
            self.events.iter().map(Event::to_json).collect(),
        );
        members.insert("identity".into(), self.identity.as_json().clone());
        members.insert("request_fingerprint".into(), self.fingerprint.to_json());
        members.insert("schema_version".into(), Json::Int(1));
        Json::Object(members).canonical() + "\n"
    }

    /// Where its file belongs, relative to the root.
    pub fn reference(&self) -> String {
        format!("cassettes/{}.json", self.identity.key())
    }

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

    pub(crate) fn request_matches_digest(&self) -> bool {
        self.request()
            .is_none_or(|request| sha256(request.canonical()) == self.fingerprint.digest)
    }
}
