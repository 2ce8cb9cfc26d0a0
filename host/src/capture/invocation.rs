//! One call being captured, from the tap's start of it to the writing of its cassette.

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::bounds::{AUDIO, Bounds, Budget, cut_long_values};
use super::call::{Call, Saved};
use super::equipment::Equipment;
use super::root::Root;
use crate::canonical::{Json, MAX_DEPTH, Object};
use crate::redact::{BuiltIn, RedactError, Redactor, Said, V0_ALGORITHM};
use crate::storage::pack::{Cassette, Direction, Event, Folder, trim};

/// The members that the format or parity itself gives a cassette.
const OWN_MEMBERS: [&str; 7] = [
    "events",
    "identity",
    "request_fingerprint",
    "schema_version",
    Cassette::POLICY,
    Cassette::REQUEST,
    Cassette::TRUNCATED,
];
/// Members whose names start with this are kept for parity.
const OWN_PREFIX: &str = "parity_";

/// What started an invocation. It decides the usual bounds, and what is cut and counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Tap,
    Listen,
    Surface,
}

/// One call being captured. Nothing is written until [`persist`](Self::persist), so dropping it leaves no trace.
pub struct Invocation {
    equipment: Equipment,
    redactor: Redactor,
    root: Root,
    origin: Origin,
    /// The cassette so far. It holds only what has been redacted.
    cassette: Cassette,
    /// The payloads as they were given, for [`Self::join_deltas`]. They never leave memory.
    unmasked: Vec<Unmasked>,
    /// The clock's reading when the call began.
    started: f64,
    pub(super) budget: Budget,
    /// The redactor's failure, after which nothing is written.
    failure: Option<RedactError>,
}

struct Unmasked {
    /// The index of its event in the cassette.
    index: usize,
    payload: Json,
}

/// Audio that was taken out of a payload, so that it goes round the redactor.
struct Audio {
    encoded: Json,
    decoded_bytes: usize,
}

impl Invocation {
    /// Fingerprints the request and starts the clock.
    pub(super) async fn begin(
        equipment: &Equipment,
        root: Root,
        call: Call<'_>,
        origin: Origin,
    ) -> Result<Self> {
        let redactor = equipment.redactors.chosen().await?.for_call();
        let request = redactor.dropped(&call.request.canonical()).await?;

        let mut extra = Object::new();
        for (name, text) in [
            ("surface", trim(call.surface)),
            ("source", trim(call.source)),
            (Cassette::POLICY, redactor.policy().unwrap_or_default()),
        ] {
            if !text.is_empty() {
                extra.insert(name.into(), text.into());
            }
        }
        if let Some(untagged) = Cassette::untagged_fingerprint(&request.json) {
            extra.insert(Cassette::UNTAGGED.into(), untagged);
        }
        if equipment.stores_requests {
            extra.insert(Cassette::REQUEST.into(), request.json.parse()?);
        }

        let usual_bounds = match origin {
            Origin::Tap => Bounds::TAP,
            Origin::Listen | Origin::Surface => Bounds::ADAPTER,
        };
        Ok(Self {
            equipment: equipment.clone(),
            redactor,
            root,
            origin,
            cassette: Cassette {
                identity: call.identity,
                fingerprint: request.fingerprint,
                events: Vec::new(),
                extra,
            },
            unmasked: Vec::new(),
            started: call.started.unwrap_or_else(|| equipment.now()),
            budget: Budget::new(equipment.bounds.unwrap_or(usual_bounds)),
            failure: None,
        })
    }

    /// Masks an object and adds it as an event. Returns `false` if a bound left it out.
    ///
    /// After the redactor fails once, nothing is written.
    pub async fn observe(&mut self, direction: Direction, payload: Json) -> Result<bool> {
        let now = self.equipment.now();
        self.observe_at(now, direction, payload).await
    }

    /// Adds a piece of audio as an event. It is stored as it is, in base64.
    pub async fn observe_audio(&mut self, direction: Direction, audio: &[u8]) -> Result<bool> {
        let payload = Json::object([
            ("type", "audio".into()),
            (AUDIO, BASE64_STANDARD.encode(audio).into()),
        ]);
        self.observe(direction, payload).await
    }

    /// Like [`observe`](Self::observe), for an event that happened when the clock read `now`.
    pub async fn observe_at(
        &mut self,
        now: f64,
        direction: Direction,
        payload: Json,
    ) -> Result<bool> {
        self.check_no_failure()?;
        let dt_ms = self.milliseconds_until(now)?;
        let Json::Object(mut members) = payload else {
            bail!("a payload must be an object")
        };
        let audio = self.take_audio(&mut members);
        let mut payload = Json::Object(members);

        // Omi's adapter cuts before it redacts, which can leave half an address that no longer looks like one.
        // So only `v0` does the same, and other redactors run first.
        let mut cut_values = 0;
        if self.is_v0() {
            cut_values += self.cut_if_surface(&mut payload);
        }
        let text = payload.canonical();
        if !self.admit(&text, audio.as_ref()) {
            return Ok(false);
        }
        let mut masked = self.mask(&text).await?;
        if !self.is_v0() {
            cut_values += self.cut_if_surface(&mut masked);
        }

        match audio {
            None => self.keep_for_joining(payload),
            Some(audio) => put_back(audio, &mut masked),
        }
        self.budget.cut_values += cut_values;
        self.cassette.events.push(Event {
            direction,
            dt_ms,
            payload: masked,
        });
        Ok(true)
    }

    /// Masks a value and makes it a top-level member of the cassette, which Omi's players ignore.
    ///
    /// It refuses the names of the cassette's own members, and any that starts with `parity_`.
    pub async fn extend(&mut self, name: &str, value: Json) -> Result<()> {
        let is_reserved = OWN_MEMBERS.contains(&name) || name.starts_with(OWN_PREFIX);
        ensure!(
            !is_reserved,
            "`{name}` is one of the cassette's own members"
        );

        let wrapped = Json::object([("value", value)]);
        let masked = self.mask(&wrapped.canonical()).await?;
        let value = masked.get("value").cloned().unwrap_or_default();
        self.cassette.extra.insert(name.into(), value);
        Ok(())
    }

    /// Writes the cassette. An existing one with the same identity is kept, and is an error.
    pub async fn persist(mut self) -> Result<Saved> {
        if self.failure.is_none() {
            self.failure = self.join_deltas().await.err();
        }
        let origin = self.origin;
        let telemetry = self.equipment.telemetry.clone();
        let export = self.equipment.export.clone();
        let written = tokio::task::spawn_blocking(|| self.write()).await?;

        if origin == Origin::Listen {
            match written {
                Ok(_) => telemetry.emit("persist", "succeeded", "none"),
                Err(_) => telemetry.emit("persist", "failed", "internal"),
            }
        }
        let saved = written?;

        if let Some(export) = export {
            export(&saved, &telemetry);
        } else if origin != Origin::Tap {
            telemetry.emit("export", "skipped", "target_unconfigured");
        }
        Ok(saved)
    }

    fn is_v0(&self) -> bool {
        self.cassette.fingerprint.algorithm == V0_ALGORITHM
    }

    fn milliseconds_until(&self, now: f64) -> Result<u64> {
        let dt_ms = ((now - self.started) * 1000.0).round_ties_even();
        ensure!(dt_ms >= 0.0, "dt_ms must be non-negative");
        ensure!(dt_ms < i64::MAX as f64, "dt_ms is too large");
        Ok(dt_ms as u64)
    }

    fn take_audio(&self, payload: &mut Object) -> Option<Audio> {
        let Json::Text(text) = payload.get(AUDIO.as_bytes())? else {
            return None;
        };
        let decoded_bytes = match BASE64_STANDARD.decode(text.as_bytes()) {
            Ok(decoded) => decoded.len(),
            // Omi's tap takes any string of that name for audio.
            Err(_) if self.is_v0() => text.as_bytes().len() / 4 * 3,
            Err(_) => return None,
        };
        Some(Audio {
            encoded: payload.remove(AUDIO.as_bytes())?,
            decoded_bytes,
        })
    }

    /// Returns how many values it shortened.
    fn cut_if_surface(&self, payload: &mut Json) -> usize {
        match self.origin {
            Origin::Surface => cut_long_values(payload),
            Origin::Tap | Origin::Listen => 0,
        }
    }

    /// Says whether the bounds have room for an event with this text and this audio.
    fn admit(&mut self, text: &str, audio: Option<&Audio>) -> bool {
        let audio_bytes = audio.map_or(0, |audio| audio.decoded_bytes);
        let base64_bytes = audio_bytes.div_ceil(3) * 4;
        let events_kept = self.cassette.events.len();
        self.budget
            .admit(events_kept, audio_bytes, text.len() + base64_bytes)
    }

    async fn mask(&mut self, object: &str) -> Result<Json> {
        self.check_no_failure()?;
        // If the caller gives up while the redactor runs, an event is missing and this failure stays.
        self.failure = Some(self.redactor.error("it was interrupted"));

        let masked = match self.redactor.mask_text(object).await {
            Ok(Json::Object(members)) => Ok(Json::Object(members)),
            Ok(_) => Err(self
                .redactor
                .error("it was given an object and returned something else")),
            Err(error) => Err(error),
        };
        self.failure = masked.as_ref().err().cloned();
        Ok(masked?)
    }

    fn check_no_failure(&self) -> Result<()> {
        match &self.failure {
            Some(failure) => Err(failure.clone()).context("nothing is written"),
            None => Ok(()),
        }
    }

    /// Keeps the payload of the event that is about to be added, if the redactor can make use of it.
    fn keep_for_joining(&mut self, payload: Json) {
        // Putting it in a list adds one level of nesting.
        let joins = BuiltIn::with_algorithm(self.redactor.algorithm())
            .is_some_and(|built_in| built_in != BuiltIn::V0);
        if joins && payload.depth() < MAX_DEPTH {
            let index = self.cassette.events.len();
            self.unmasked.push(Unmasked { index, payload });
        }
    }

    /// Masks each direction's events again as one list, in which `strict` finds a secret that is split over deltas.
    async fn join_deltas(&mut self) -> Result<(), RedactError> {
        for direction in Direction::ALL {
            let events = &self.cassette.events;
            let goes_this_way = |kept: &mut Unmasked| events[kept.index].direction == direction;
            let mut indices = Vec::new();
            let mut payloads = Vec::new();
            for kept in self.unmasked.extract_if(.., goes_this_way) {
                indices.push(kept.index);
                payloads.push(kept.payload);
            }
            if payloads.len() < 2 {
                continue;
            }

            let masked = self.redactor.mask_list(&payloads).await?;
            for (index, mut payload) in indices.into_iter().zip(masked) {
                self.cut_if_surface(&mut payload);
                self.cassette.events[index].payload = payload;
            }
        }
        Ok(())
    }

    fn write(mut self) -> Result<Saved> {
        self.check_no_failure()?;
        // A later event may have given away a secret that an earlier one has.
        for event in &mut self.cassette.events {
            self.redactor.hide_known(&mut event.payload, Said::InReply);
        }
        if let Some(truncated) = self.budget.truncated() {
            let name = Cassette::TRUNCATED.into();
            self.cassette.extra.insert(name, truncated);
        }

        let folder = Folder::create(self.root.path())?;
        let reference = self.cassette.reference();
        folder.write_new(&reference, self.cassette.to_text().as_bytes())?;
        Ok(Saved {
            root: self.root.path().into(),
            path: folder.path(&reference),
            cassette: self.cassette,
        })
    }
}

fn put_back(audio: Audio, payload: &mut Json) {
    if let Json::Object(members) = payload {
        members.insert(AUDIO.into(), audio.encoded);
    }
}
