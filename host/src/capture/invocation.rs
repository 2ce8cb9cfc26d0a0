//! One call being captured: its events, its bounds, and the writing of its cassette.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Call, Root, Tap};
use crate::canonical::{Json, MAX_DEPTH};
use crate::recording::traffic::content::depth;
use crate::redact::{RedactError, Redactor, STRICT_ALGORITHM, V0_ALGORITHM};
use crate::storage::pack::{Cassette, Direction, Event, Folder, trim};

const AUDIO: &str = "audio_b64";
const MAX_SURFACE_CHARACTERS: usize = 16_384;
const MAX_SURFACE_ITEMS: usize = 1000;

/// The first event that would exceed one of these is dropped, and so is every later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bounds {
    pub events: usize,
    /// Decoded, over all directions.
    pub audio_bytes: usize,
    /// Of all payloads, as JSON.
    pub bytes: usize,
}

impl Bounds {
    pub const ADAPTER: Self = Self {
        events: 1000,
        audio_bytes: 8 << 20,
        ..Self::TAP
    };
    pub const TAP: Self = Self {
        events: 1_000_000,
        audio_bytes: 128 << 20,
        bytes: 256 << 20,
    };
}

/// A cassette that is on disk.
#[derive(Debug)]
#[non_exhaustive]
pub struct Saved {
    pub root: PathBuf,
    pub path: PathBuf,
    pub cassette: Cassette,
}

/// What started an invocation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Tap,
    Listen,
    Surface,
}

/// Dropping it writes nothing.
pub struct Invocation {
    tap: Tap,
    redactor: Redactor,
    root: Root,
    /// Holds only what has been redacted.
    cassette: Cassette,
    /// Events by their place in the cassette, kept for [`Self::join_deltas`]. They never leave memory.
    unmasked: Vec<(usize, Json)>,
    started: f64,
    bounds: Bounds,
    pub(super) origin: Origin,
    audio_bytes: usize,
    bytes: usize,
    /// The bound that was hit, and how many events were dropped since.
    overflow: Option<(&'static str, usize)>,
    /// Strings and arrays that were shortened.
    pub(super) cut_values: usize,
    failure: Option<RedactError>,
}

impl Invocation {
    /// Fingerprints the request and starts the clock. `usual` are the bounds unless the tap has its own.
    pub(super) async fn begin(
        tap: &Tap,
        root: Root,
        call: Call<'_>,
        usual: Bounds,
    ) -> Result<Self> {
        let redactor = tap.redactors.chosen().await?;
        let dropped = redactor.dropped(&call.request.canonical()).await?;
        let named = [
            ("surface", trim(call.surface)),
            ("source", trim(call.source)),
        ];
        let named = named
            .into_iter()
            .chain(redactor.policy().map(|policy| (Cassette::POLICY, policy)));
        let extra = named
            .filter(|(_, text)| !text.is_empty())
            .map(|(name, text)| (name.into(), text.into()))
            .collect();
        let mut cassette = Cassette {
            identity: call.identity,
            fingerprint: dropped.fingerprint,
            events: Vec::new(),
            extra,
        };
        if tap.stores_requests {
            cassette
                .extra
                .insert(Cassette::REQUEST.into(), dropped.json.parse()?);
        }
        Ok(Self {
            tap: tap.clone(),
            redactor: redactor.clone(),
            root,
            cassette,
            unmasked: Vec::new(),
            started: call.started.unwrap_or_else(|| tap.now()),
            bounds: tap.bounds.unwrap_or(usual),
            origin: Origin::Tap,
            audio_bytes: 0,
            bytes: 0,
            overflow: None,
            cut_values: 0,
            failure: None,
        })
    }

    /// Masks an object and adds it. Returns `false` if a bound left it out.
    ///
    /// After the redactor fails once, nothing is written.
    pub async fn observe(&mut self, direction: Direction, payload: Json) -> Result<bool> {
        self.observe_at(self.tap.now(), direction, payload).await
    }

    pub async fn observe_audio(&mut self, direction: Direction, audio: &[u8]) -> Result<bool> {
        self.observe(direction, Self::audio_payload(audio)).await
    }

    pub(crate) fn audio_payload(audio: &[u8]) -> Json {
        Json::object([
            ("type", "audio".into()),
            (AUDIO, BASE64_STANDARD.encode(audio).into()),
        ])
    }

    /// For an event that happened when the clock read `now`.
    pub async fn observe_at(
        &mut self,
        now: f64,
        direction: Direction,
        payload: Json,
    ) -> Result<bool> {
        self.ensure_sound()?;
        let dt_ms = ((now - self.started) * 1000.0).round_ties_even();
        ensure!(dt_ms >= 0.0, "dt_ms must be non-negative");
        ensure!(dt_ms < i64::MAX as f64, "dt_ms is too large");
        let Json::Object(mut members) = payload else {
            bail!("a payload must be an object")
        };
        // Audio goes round the redactor. Omi's tap takes any string of that name for audio.
        let decoded = members
            .get(AUDIO.as_bytes())
            .and_then(|audio| self.audio_size(audio));
        let audio = decoded.and_then(|_| members.remove(AUDIO.as_bytes()));
        let mut payload = Json::Object(members);
        // Omi's cuts before it redacts, which can leave half an address that no longer looks like one.
        let cuts = self.origin == Origin::Surface;
        let mut cut_values = if cuts && self.is_v0() {
            cut(&mut payload)
        } else {
            0
        };
        let (text, decoded) = (payload.canonical(), decoded.unwrap_or(0));
        if !self.fits(decoded, text.len() + decoded.div_ceil(3) * 4) {
            return Ok(false);
        }
        let given = payload;
        let mut payload = self.mask(&text).await?;
        if self.redactor.algorithm() == STRICT_ALGORITHM
            && audio.is_none()
            && depth(&given) < MAX_DEPTH
        {
            self.unmasked.push((self.cassette.events.len(), given));
        }
        cut_values += if cuts && !self.is_v0() {
            cut(&mut payload)
        } else {
            0
        };
        if let Json::Object(members) = &mut payload {
            members.extend(audio.map(|audio| (AUDIO.into(), audio)));
        }
        self.cut_values += cut_values;
        self.cassette.events.push(Event {
            direction,
            dt_ms: dt_ms as u64,
            payload,
        });
        Ok(true)
    }

    /// Masks a value and makes it a top-level member, which Omi's players ignore. Names that start with `parity_` are kept for later versions.
    pub async fn extend(&mut self, name: &str, value: Json) -> Result<()> {
        let own = [
            "events",
            "identity",
            "request_fingerprint",
            "schema_version",
        ];
        let reserved = own.contains(&name)
            || name.starts_with("parity_")
            || [Cassette::POLICY, Cassette::REQUEST, Cassette::TRUNCATED].contains(&name);
        ensure!(!reserved, "`{name}` is one of the cassette's own members");
        let masked = self
            .mask(&Json::object([("value", value)]).canonical())
            .await?
            .get("value")
            .cloned();
        self.cassette
            .extra
            .insert(name.into(), masked.unwrap_or_default());
        Ok(())
    }

    fn is_v0(&self) -> bool {
        self.cassette.fingerprint.algorithm == V0_ALGORITHM
    }

    fn audio_size(&self, audio: &Json) -> Option<usize> {
        let Json::Text(text) = audio else { return None };
        let decoded = BASE64_STANDARD
            .decode(text.as_bytes())
            .map(|bytes| bytes.len());
        decoded
            .ok()
            .or(self.is_v0().then_some(text.as_bytes().len() / 4 * 3))
    }

    fn fits(&mut self, audio_bytes: usize, bytes: usize) -> bool {
        self.audio_bytes = self.audio_bytes.saturating_add(audio_bytes);
        self.bytes = self.bytes.saturating_add(bytes);
        let exceeded = [
            ("events", self.cassette.events.len() >= self.bounds.events),
            ("audio_bytes", self.audio_bytes > self.bounds.audio_bytes),
            ("bytes", self.bytes > self.bounds.bytes),
        ];
        self.overflow = match self.overflow {
            Some((bound, dropped)) => Some((bound, dropped + 1)),
            None => exceeded
                .into_iter()
                .find(|(_, over)| *over)
                .map(|(bound, _)| (bound, 1)),
        };
        self.overflow.is_none()
    }

    async fn mask(&mut self, object: &str) -> Result<Json> {
        self.ensure_sound()?;
        let redactor = &self.redactor;
        // If the caller gives up while the redactor runs, an event is missing and this stays.
        self.failure = Some(redactor.error("it was interrupted"));
        let masked = redactor
            .mask_text(object)
            .await
            .and_then(|masked| match masked {
                Json::Object(_) => Ok(masked),
                _ => Err(redactor.error("it was given an object and returned something else")),
            });
        self.failure = masked.as_ref().err().cloned();
        Ok(masked?)
    }

    fn ensure_sound(&self) -> Result<()> {
        self.failure
            .clone()
            .map_or(Ok(()), Err)
            .context("nothing is written")
    }

    /// Writes the cassette. An existing one with the same identity is kept, and is an error.
    pub async fn persist(mut self) -> Result<Saved> {
        if self.failure.is_none() {
            self.failure = self.join_deltas().await.err();
        }
        let (tap, origin) = (self.tap.clone(), self.origin);
        let saved = tokio::task::spawn_blocking(|| self.write()).await?;
        if origin == Origin::Listen {
            let (outcome, reason) = if saved.is_ok() {
                ("succeeded", "none")
            } else {
                ("failed", "internal")
            };
            tap.telemetry().emit("persist", outcome, reason);
        }
        saved.inspect(|saved| match &tap.export {
            Some(export) => export(saved, tap.telemetry()),
            None if origin != Origin::Tap => {
                tap.telemetry()
                    .emit("export", "skipped", "target_unconfigured")
            }
            None => {}
        })
    }

    /// Masks each direction's events again as one list, in which `strict` finds a secret that is split over deltas.
    async fn join_deltas(&mut self) -> Result<(), RedactError> {
        let (events, mut unmasked) = (
            &mut self.cassette.events,
            std::mem::take(&mut self.unmasked),
        );
        for direction in [Direction::Client, Direction::Outbound, Direction::Inbound] {
            let (places, payloads): (Vec<_>, Vec<_>) = unmasked
                .extract_if(.., |(place, _)| events[*place].direction == direction)
                .unzip();
            if places.len() < 2 {
                continue;
            }
            for (place, mut payload) in places
                .into_iter()
                .zip(self.redactor.mask_list(&payloads).await?)
            {
                if self.origin == Origin::Surface {
                    cut(&mut payload);
                }
                events[place].payload = payload;
            }
        }
        Ok(())
    }

    fn write(mut self) -> Result<Saved> {
        self.ensure_sound()?;
        let overflow = self
            .overflow
            .map(|(bound, dropped)| [("bound", bound.into()), ("dropped_events", dropped.into())]);
        let cut_values = (self.cut_values > 0).then(|| ("cut_values", self.cut_values.into()));
        if overflow.is_some() || cut_values.is_some() {
            let truncated = Json::object(overflow.into_iter().flatten().chain(cut_values));
            self.cassette
                .extra
                .insert(Cassette::TRUNCATED.into(), truncated);
        }
        let (folder, reference) = (Folder::create(self.root.path())?, self.cassette.reference());
        folder.write_new(&reference, self.cassette.to_text().as_bytes())?;
        Ok(Saved {
            root: self.root.path().into(),
            path: folder.path(&reference),
            cassette: self.cassette,
        })
    }
}

/// Shortens long strings and arrays at every depth, and counts them.
fn cut(value: &mut Json) -> usize {
    match value {
        Json::Text(text) => text.truncate(MAX_SURFACE_CHARACTERS).into(),
        Json::Array(items) => {
            let long = items.len() > MAX_SURFACE_ITEMS;
            items.truncate(MAX_SURFACE_ITEMS);
            usize::from(long) + items.iter_mut().map(cut).sum::<usize>()
        }
        Json::Object(members) => {
            let is_audio = |key: &[u8], member: &Json| {
                key == AUDIO.as_bytes() && matches!(member, Json::Text(_))
            };
            members
                .iter_mut()
                .filter(|(key, member)| !is_audio(key.as_bytes(), member))
                .map(|(_, member)| cut(member))
                .sum()
        }
        _ => 0,
    }
}
