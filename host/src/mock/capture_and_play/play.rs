//! The routes under `/_parity/play/`, by which a backend in any language uses a [`Topology`].

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, bail};

use super::open::OpenItems;
use crate::canonical::Json;
use crate::capture::Gate;
use crate::redact::Redactors;
use crate::storage::pack::{Cassette, Event, Fields, Identity, Pack, Topology};

pub struct PlayRoutes {
    /// The folder that is played. Without one, it is the gate's root.
    pack: Option<PathBuf>,
    gate: Gate,
    redactors: Redactors,
    plays: OpenItems<Topology>,
    /// Why a play first failed. A reset does not clear it.
    first_failure: Mutex<Option<String>>,
}

impl PlayRoutes {
    pub fn new(pack: Option<PathBuf>, gate: Gate, redactors: Redactors) -> Self {
        Self {
            pack,
            gate,
            redactors,
            plays: OpenItems::new("play"),
            first_failure: Mutex::default(),
        }
    }

    pub async fn open(&self, mut fields: Fields) -> Result<Json> {
        let case = fields.optional("case", Fields::text)?;
        let references = fields.optional("cassettes", Fields::texts)?;
        fields.finish()?;

        let folder = self.folder()?;
        let read = move || match (case, references) {
            (Some(id), None) => read_case(&folder, &id),
            (None, Some(references)) => read_cassettes(&folder, &references),
            _ => bail!("give either `case` or `cassettes`"),
        };
        let cassettes = tokio::task::spawn_blocking(read).await??;

        let count = cassettes.len();
        let topology = Topology::new(cassettes, &self.redactors).await?;
        let id = self.plays.add(topology)?;
        Ok(Json::object([
            ("play", id.into()),
            ("cassette_count", count.into()),
        ]))
    }

    pub async fn call(&self, mut fields: Fields) -> Result<Json> {
        let topology = self.plays.get(&fields.text("play")?)?;
        let lane = fields.optional("lane", Fields::text)?;
        let identity = Identity::from_json(fields.take("identity")?)?;
        let request = fields.take("request")?;
        fields.finish()?;

        let player = topology.player(lane.as_deref().unwrap_or(identity.lane()));
        let played = player.cassette(&identity, &request).await;
        let cassette = played.map_err(|miss| anyhow!(miss.explain()))?;

        let events = cassette.events.iter().map(Event::to_json).collect();
        let truncated = cassette.truncated().cloned().unwrap_or_default();
        Ok(Json::object([("events", events), ("truncated", truncated)]))
    }

    pub async fn finish(&self, mut fields: Fields) -> Result<Json> {
        let id = fields.text("play")?;
        fields.finish()?;

        self.plays.remove(&id)?.finish().await?;
        Ok(Json::object([("status", "ok".into())]))
    }

    /// Finishes the plays that are still open. Returns why a play first failed, if any ever has.
    pub async fn finish_all(&self) -> Option<String> {
        for topology in self.plays.remove_all() {
            if let Err(error) = topology.finish().await {
                self.note_failure(&error.to_string());
            }
        }
        self.first_failure.lock().unwrap().clone()
    }

    pub fn note_failure(&self, cause: &str) {
        let mut first_failure = self.first_failure.lock().unwrap();
        if first_failure.is_none() {
            *first_failure = Some(cause.into());
        }
    }

    fn folder(&self) -> Result<PathBuf> {
        if let Some(pack) = &self.pack {
            return Ok(pack.clone());
        }
        let root = self.gate.root();
        let root = root.context("there is no pack to play; start parity with --pack DIR")?;
        Ok(root.path().into())
    }
}

fn read_case(folder: &Path, id: &str) -> Result<Vec<Cassette>> {
    let pack = Pack::open(folder)?;
    pack.cassettes(&pack.case(id)?)
}

/// Reads cassettes by their paths, for which the folder needs no manifest.
fn read_cassettes(folder: &Path, references: &[String]) -> Result<Vec<Cassette>> {
    let pack = Pack::open_or_empty(folder, "")?;
    let cassettes = references.iter().map(|reference| pack.cassette(reference));
    cassettes.collect()
}
