//! Replaying cassettes in the order in which they were recorded.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, bail};

use super::{Cassette, Event, Identity, first_difference};
use crate::canonical::Json;
use crate::redact::Redactors;

/// A call that the cassettes do not allow. It displays as the format's own message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Miss {
    #[error("{player} player cannot play {lane}")]
    WrongLane { player: String, lane: String },
    #[error("extra invocation: {key}")]
    Extra { key: String },
    #[error("out-of-order cassette: expected={expected}, actual={actual}")]
    OutOfOrder { expected: String, actual: String },
    /// `detail` names the cassette and the call, and the first difference if the request was stored.
    #[error("cassette request fingerprint mismatch")]
    Fingerprint { detail: String },
    #[error("unused cassettes: {0}")]
    Unused(usize),
}

impl Miss {
    /// The message, and all else that is known.
    pub fn explain(&self) -> String {
        if let Self::Fingerprint { detail } = self {
            format!("{self}: {detail}")
        } else {
            self.to_string()
        }
    }
}

/// An ordered list of cassettes, with one cursor for all of its players.
pub struct Topology {
    cassettes: Vec<Cassette>,
    redactors: Redactors,
    /// Held while a request is fingerprinted, so that calls are judged in the order in which they came.
    cursor: tokio::sync::Mutex<usize>,
    /// How many calls missed, and the first that did.
    misses: Mutex<Option<(usize, Miss)>>,
}

/// Plays the calls of one lane.
pub struct Player<'a> {
    topology: &'a Topology,
    lane: &'a str,
}

impl Topology {
    /// Fails if a cassette needs a redactor or a policy that is not among these.
    pub async fn new(cassettes: Vec<Cassette>, redactors: &Redactors) -> Result<Self> {
        for cassette in &cassettes {
            cassette.redactor(redactors).await?;
        }
        Ok(Self {
            cassettes,
            redactors: redactors.clone(),
            cursor: 0.into(),
            misses: Mutex::default(),
        })
    }

    /// Reads cassettes that are in no pack. [`Pack::topology`](super::Pack::topology) checks hashes too.
    pub async fn load(paths: &[impl AsRef<Path>], redactors: &Redactors) -> Result<Self> {
        Self::new(
            paths
                .iter()
                .map(|path| Cassette::read(path.as_ref()))
                .collect::<Result<_>>()?,
            redactors,
        )
        .await
    }

    pub fn cassettes(&self) -> &[Cassette] {
        &self.cassettes
    }

    pub fn player<'a>(&'a self, lane: &'a str) -> Player<'a> {
        Player {
            topology: self,
            lane,
        }
    }

    pub fn stt(&self) -> Player<'_> {
        self.player("stt")
    }

    pub fn llm(&self) -> Player<'_> {
        self.player("llm")
    }

    /// Takes the next cassette, of any lane, if it is this call's. A miss leaves the cursor alone.
    pub async fn play(&self, identity: &Identity, request: &Json) -> Result<&Cassette, Miss> {
        let mut cursor = self.cursor.lock().await;
        let cassette = self
            .check(*cursor, identity, request)
            .await
            .map_err(|miss| self.note(miss))?;
        *cursor += 1;
        Ok(cassette)
    }

    async fn check(
        &self,
        position: usize,
        identity: &Identity,
        request: &Json,
    ) -> Result<&Cassette, Miss> {
        let cassette = self.cassettes.get(position).ok_or_else(|| Miss::Extra {
            key: identity.key().into(),
        })?;
        if cassette.identity != *identity {
            let expected = cassette.identity.in_file_order();
            return Err(Miss::OutOfOrder {
                expected,
                actual: identity.in_declared_order(),
            });
        }
        self.compare(cassette, request)
            .await
            .map(|()| cassette)
            .map_err(|cause| Miss::Fingerprint {
                detail: format!(
                    "call {} of {}, {}: {cause:#}",
                    position + 1,
                    self.cassettes.len(),
                    cassette.reference()
                ),
            })
    }

    async fn compare(&self, cassette: &Cassette, request: &Json) -> Result<()> {
        let dropped = cassette
            .redactor(&self.redactors)
            .await?
            .dropped(&request.canonical())
            .await?;
        if dropped.fingerprint == cassette.fingerprint {
            return Ok(());
        }
        let actual = dropped.json.parse()?;
        match cassette
            .request()
            .and_then(|recorded| first_difference(recorded, &actual))
        {
            Some(difference) => bail!("{difference}"),
            None => bail!(
                "recorded {}, got {}",
                cassette.fingerprint.digest,
                dropped.fingerprint.digest
            ),
        }
    }

    fn note(&self, miss: Miss) -> Miss {
        self.misses
            .lock()
            .unwrap()
            .get_or_insert_with(|| (0, miss.clone()))
            .0 += 1;
        miss
    }

    /// Fails if any cassette has not been played.
    pub async fn complete(&self) -> Result<(), Miss> {
        match self.cassettes.len() - *self.cursor.lock().await {
            0 => Ok(()),
            left => Err(Miss::Unused(left)),
        }
    }

    /// Fails like [`complete`](Self::complete), and also if any call missed, even one whose error was swallowed.
    pub async fn finish(&self) -> Result<()> {
        let complete = self.complete().await;
        let Some((count, first)) = self.misses.lock().unwrap().clone() else {
            return Ok(complete?);
        };
        let unused = complete
            .err()
            .map(|unused| format!("{unused}; "))
            .unwrap_or_default();
        bail!(
            "{unused}missed calls: {count}; the first: {}",
            first.explain()
        )
    }
}

impl<'a> Player<'a> {
    /// Every event of the call, of all three directions, in order.
    pub async fn play(&self, identity: &Identity, request: &Json) -> Result<&'a [Event], Miss> {
        Ok(&self.cassette(identity, request).await?.events)
    }

    pub(crate) async fn cassette(
        &self,
        identity: &Identity,
        request: &Json,
    ) -> Result<&'a Cassette, Miss> {
        if identity.lane() != self.lane {
            return Err(self.topology.note(Miss::WrongLane {
                player: self.lane.into(),
                lane: identity.lane().into(),
            }));
        }
        self.topology.play(identity, request).await
    }
}
