//! Playing cassettes in the order in which they were recorded, as Omi's players do.
//!
//! A Rust test uses this directly, and other languages reach it through `/_parity/play/`.

use std::path::Path;
use std::sync::{Mutex, Once};

use anyhow::{Result, bail};

use super::cassette::{Cassette, Event};
use super::diff::first_difference;
use super::identity::Identity;
use super::requests::RequestRestorer;
use crate::canonical::Json;
use crate::redact::{Redactors, without_key};
use crate::text::warn;

/// A call that the cassettes do not allow. It displays as the format's own message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Miss {
    /// The call was given to the player of another lane.
    #[error("{player} player cannot play {lane}")]
    WrongLane {
        /// The lane of the player.
        player: String,
        /// The lane of the call.
        lane: String,
    },
    /// No cassette was left for the call.
    #[error("extra invocation: {key}")]
    Extra {
        /// The key of the call's identity.
        key: String,
    },
    /// The next cassette has another identity than the call.
    #[error("out-of-order cassette: expected={expected}, actual={actual}")]
    OutOfOrder {
        /// The cassette's identity, in Python's notation.
        expected: String,
        /// The call's identity, in Python's notation.
        actual: String,
    },
    /// The request is not the one that was recorded.
    #[error("cassette request fingerprint mismatch")]
    Fingerprint {
        /// Names the cassette and the call, and the first difference if the request was stored.
        detail: String,
    },
    /// This many cassettes were never played.
    #[error("unused cassettes: {0}")]
    Unused(usize),
}

impl Miss {
    /// The message, and all else that is known.
    pub fn explain(&self) -> String {
        match self {
            Self::Fingerprint { detail } => format!("{self}: {detail}"),
            _ => self.to_string(),
        }
    }
}

#[derive(Clone)]
struct Misses {
    count: usize,
    first: Miss,
}

/// An ordered list of cassettes, with one cursor for all of its players.
pub struct Topology {
    cassettes: Vec<Cassette>,
    redactors: Redactors,
    /// The index of the next cassette. It is held while a request is fingerprinted, so that calls are judged in order.
    cursor: tokio::sync::Mutex<usize>,
    misses: Mutex<Option<Misses>>,
    key_warning: Once,
}

/// Plays the calls of one lane.
pub struct Player<'a> {
    topology: &'a Topology,
    lane: &'a str,
}

impl Topology {
    /// Lines up the cassettes. It fails if one needs a redactor or a policy that is not among these.
    pub async fn new(cassettes: Vec<Cassette>, redactors: &Redactors) -> Result<Self> {
        for cassette in &cassettes {
            cassette.redactor(redactors).await?;
        }
        Ok(Self {
            cassettes,
            redactors: redactors.clone(),
            cursor: 0.into(),
            misses: Mutex::default(),
            key_warning: Once::new(),
        })
    }

    /// Reads cassettes that are in no pack. [`Pack::topology`](super::Pack::topology) checks hashes too.
    pub async fn load(paths: &[impl AsRef<Path>], redactors: &Redactors) -> Result<Self> {
        let mut restorer = RequestRestorer::default();
        let mut cassettes = Vec::new();
        for path in paths {
            cassettes.push(Cassette::read_with(path.as_ref(), &mut restorer)?);
        }
        Self::new(cassettes, redactors).await
    }

    /// All of the cassettes, whether they have been played or not.
    pub fn cassettes(&self) -> &[Cassette] {
        &self.cassettes
    }

    /// A player that accepts only the calls of this lane.
    pub fn player<'a>(&'a self, lane: &'a str) -> Player<'a> {
        Player {
            topology: self,
            lane,
        }
    }

    /// The player for speech-to-text calls.
    pub fn stt(&self) -> Player<'_> {
        self.player("stt")
    }

    /// The player for calls to a language model.
    pub fn llm(&self) -> Player<'_> {
        self.player("llm")
    }

    /// Takes the next cassette, of any lane, if it is this call's. A miss leaves the cursor alone.
    pub async fn play(&self, identity: &Identity, request: &Json) -> Result<&Cassette, Miss> {
        let mut cursor = self.cursor.lock().await;
        let checked = self.check(*cursor, identity, request).await;
        match &checked {
            Ok(_) => *cursor += 1,
            Err(miss) => self.count_miss(miss),
        }
        checked
    }

    /// Gives the cassette at this position if it is the call's.
    async fn check(
        &self,
        position: usize,
        identity: &Identity,
        request: &Json,
    ) -> Result<&Cassette, Miss> {
        let Some(cassette) = self.cassettes.get(position) else {
            let key = identity.key().into();
            return Err(Miss::Extra { key });
        };
        if cassette.identity != *identity {
            return Err(Miss::OutOfOrder {
                expected: cassette.identity.in_file_order(),
                actual: identity.in_declared_order(),
            });
        }
        if let Err(cause) = self.check_request(cassette, request).await {
            let number = position + 1;
            let total = self.cassettes.len();
            let reference = cassette.reference();
            let detail = format!("call {number} of {total}, {reference}: {cause:#}");
            return Err(Miss::Fingerprint { detail });
        }
        Ok(cassette)
    }

    async fn check_request(&self, cassette: &Cassette, request: &Json) -> Result<()> {
        let redactor = cassette.redactor(&self.redactors).await?;
        let redacted = redactor.dropped(&request.canonical()).await?;
        if redacted.fingerprint == cassette.fingerprint {
            return Ok(());
        }
        if redactor.remembers() && cassette.matches_without_key(&redacted.json) {
            self.key_warning.call_once(|| warn(&without_key()));
            return Ok(());
        }

        let actual = redacted.json.parse()?;
        if let Some(recorded) = cassette.request()
            && let Some(difference) = first_difference(recorded, &actual)
        {
            bail!("{difference}");
        }
        bail!(
            "recorded {}, got {}",
            cassette.fingerprint.digest,
            redacted.fingerprint.digest
        )
    }

    fn count_miss(&self, miss: &Miss) {
        let mut misses = self.misses.lock().unwrap();
        let misses = misses.get_or_insert_with(|| Misses {
            count: 0,
            first: miss.clone(),
        });
        misses.count += 1;
    }

    /// Fails if any cassette has not been played.
    pub async fn complete(&self) -> Result<(), Miss> {
        let played = *self.cursor.lock().await;
        match self.cassettes.len() - played {
            0 => Ok(()),
            left => Err(Miss::Unused(left)),
        }
    }

    /// Fails like [`complete`](Self::complete), and also if any call missed, even one whose error was swallowed.
    pub async fn finish(&self) -> Result<()> {
        let completeness = self.complete().await;
        let Some(Misses { count, first }) = self.misses.lock().unwrap().clone() else {
            return Ok(completeness?);
        };

        let missed = format!("missed calls: {count}; the first: {}", first.explain());
        match completeness {
            Ok(()) => bail!("{missed}"),
            Err(unused) => bail!("{unused}; {missed}"),
        }
    }
}

impl<'a> Player<'a> {
    /// Plays the call, and gives every one of its events, of all three directions, in order.
    pub async fn play(&self, identity: &Identity, request: &Json) -> Result<&'a [Event], Miss> {
        let cassette = self.cassette(identity, request).await?;
        Ok(&cassette.events)
    }

    /// Plays the call, and gives its whole cassette.
    pub(crate) async fn cassette(
        &self,
        identity: &Identity,
        request: &Json,
    ) -> Result<&'a Cassette, Miss> {
        if identity.lane() != self.lane {
            let miss = Miss::WrongLane {
                player: self.lane.into(),
                lane: identity.lane().into(),
            };
            self.topology.count_miss(&miss);
            return Err(miss);
        }
        self.topology.play(identity, request).await
    }
}
