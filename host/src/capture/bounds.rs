//! How much one capture keeps. An invocation asks here before it adds an event, and reports what was left out.

use crate::canonical::Json;

/// The member of a payload that holds audio, as base64.
pub const AUDIO: &str = "audio_b64";

const MAX_SURFACE_CHARACTERS: usize = 16_384;
const MAX_SURFACE_ITEMS: usize = 1000;

/// The limits of one capture. The first event that would exceed one is dropped, and so is every later event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bounds {
    /// The number of events.
    pub events: usize,
    /// The size of the audio once it is decoded, over all directions.
    pub audio_bytes: usize,
    /// The size of all the payloads, as JSON.
    pub bytes: usize,
}

impl Bounds {
    /// The usual bounds of the adapters, which are Omi's.
    pub const ADAPTER: Self = Self {
        events: 1000,
        audio_bytes: 8 << 20,
        ..Self::TAP
    };
    /// The usual bounds of [`Tap::start`](super::Tap::start).
    pub const TAP: Self = Self {
        events: 1_000_000,
        audio_bytes: 128 << 20,
        bytes: 256 << 20,
    };
}

/// How much of its bounds a capture has used, and what it has left out.
pub struct Budget {
    bounds: Bounds,
    audio_bytes: usize,
    bytes: usize,
    overflow: Option<Overflow>,
    /// How many strings and arrays were shortened.
    pub cut_values: usize,
}

struct Overflow {
    /// The name of the bound that was hit first.
    bound: &'static str,
    dropped_events: usize,
}

impl Budget {
    pub fn new(bounds: Bounds) -> Self {
        Self {
            bounds,
            audio_bytes: 0,
            bytes: 0,
            overflow: None,
            cut_values: 0,
        }
    }

    /// Counts an event that follows `events_kept` others, and says whether it may be kept too.
    pub fn admit(&mut self, events_kept: usize, audio_bytes: usize, bytes: usize) -> bool {
        self.audio_bytes = self.audio_bytes.saturating_add(audio_bytes);
        self.bytes = self.bytes.saturating_add(bytes);

        if let Some(overflow) = &mut self.overflow {
            overflow.dropped_events += 1;
        } else if let Some(bound) = self.exceeded_bound(events_kept) {
            self.overflow = Some(Overflow {
                bound,
                dropped_events: 1,
            });
        }
        self.overflow.is_none()
    }

    fn exceeded_bound(&self, events_kept: usize) -> Option<&'static str> {
        if events_kept >= self.bounds.events {
            Some("events")
        } else if self.audio_bytes > self.bounds.audio_bytes {
            Some("audio_bytes")
        } else if self.bytes > self.bounds.bytes {
            Some("bytes")
        } else {
            None
        }
    }

    /// The cassette's `truncated` member, if anything was left out.
    pub fn truncated(&self) -> Option<Json> {
        let mut members = Vec::new();
        if let Some(overflow) = &self.overflow {
            members.push(("bound", overflow.bound.into()));
            members.push(("dropped_events", overflow.dropped_events.into()));
        }
        if self.cut_values > 0 {
            members.push(("cut_values", self.cut_values.into()));
        }
        (!members.is_empty()).then(|| Json::object(members))
    }
}

/// Shortens long strings and arrays at every depth, as the surface adapter does, and returns how many it shortened.
pub fn cut_long_values(value: &mut Json) -> usize {
    let mut count = 0;
    match value {
        Json::Text(text) => {
            let was_long = text.truncate(MAX_SURFACE_CHARACTERS);
            count += usize::from(was_long);
        }
        Json::Array(items) => {
            count += usize::from(items.len() > MAX_SURFACE_ITEMS);
            items.truncate(MAX_SURFACE_ITEMS);
            for item in items {
                count += cut_long_values(item);
            }
        }
        Json::Object(members) => {
            for (key, member) in members {
                let is_audio = key.as_str() == Some(AUDIO) && matches!(member, Json::Text(_));
                if !is_audio {
                    count += cut_long_values(member);
                }
            }
        }
        _ => {}
    }
    count
}
