//! `/_parity/play/`

use anyhow::{Context, Result, anyhow, bail};

use super::CaptureAndPlay;
use crate::canonical::Json;
use crate::storage::pack::{Cassette, Event, Fields, Identity, Pack, Topology};

impl CaptureAndPlay {
    pub(super) async fn open_play(&self, mut fields: Fields) -> Result<Json> {
        let (case, references) = (
            fields.optional("case", Fields::text)?,
            fields.optional("cassettes", Fields::texts)?,
        );
        fields.finish()?;
        let folder = match &self.pack {
            Some(pack) => pack.clone(),
            None => self
                .gate
                .root()
                .context("there is no pack to play; start parity with --pack DIR")?
                .path()
                .into(),
        };
        let read = move || -> Result<Vec<Cassette>> {
            match (case, references) {
                (Some(id), None) => {
                    Pack::open(&folder).and_then(|pack| pack.cassettes(&pack.case(&id)?))
                }
                (None, Some(references)) => {
                    let pack = Pack::open_or_empty(&folder, "")?;
                    references
                        .iter()
                        .map(|reference| pack.cassette(reference))
                        .collect()
                }
                _ => bail!("give either `case` or `cassettes`"),
            }
        };
        let topology =
            Topology::new(tokio::task::spawn_blocking(read).await??, &self.redactors).await?;
        let count = topology.cassettes().len();
        Ok(Json::object([
            ("play", self.plays.add(topology)?.into()),
            ("cassette_count", count.into()),
        ]))
    }

    pub(super) async fn play(&self, mut fields: Fields) -> Result<Json> {
        let (topology, lane) = (
            self.plays.get(&fields.text("play")?)?,
            fields.optional("lane", Fields::text)?,
        );
        let (identity, request) = (
            Identity::from_json(fields.take("identity")?)?,
            fields.take("request")?,
        );
        fields.finish()?;
        let player = topology.player(lane.as_deref().unwrap_or(identity.lane()));
        let cassette = player
            .cassette(&identity, &request)
            .await
            .map_err(|miss| anyhow!(miss.explain()))?;
        let truncated = cassette.truncated().cloned().unwrap_or_default();
        Ok(Json::object([
            (
                "events",
                cassette.events.iter().map(Event::to_json).collect(),
            ),
            ("truncated", truncated),
        ]))
    }

    pub(super) async fn finish_play(&self, mut fields: Fields) -> Result<Json> {
        let id = fields.text("play")?;
        fields.finish()?;
        self.judge(&*self.plays.remove(&id)?)
            .await
            .map(|()| Json::object([("status", "ok".into())]))
    }

    pub(super) async fn judge(&self, topology: &Topology) -> Result<()> {
        topology.finish().await.inspect_err(|error| {
            _ = self
                .failure
                .lock()
                .unwrap()
                .get_or_insert(error.to_string())
        })
    }
}
