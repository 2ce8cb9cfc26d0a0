//! The buffer of audio that a client appends to. Only its length is kept, and where it is loud.
//!
//! The audio is read a sample at a time, so the sizes of the client's pieces change nothing.

use parity_sdk::Value;
use serde::{Deserialize, Serialize};

const DEFAULT_SILENCE_MS: u64 = 500;
/// A sample of 16 bits counts as speech if it is further from zero than this.
const LOUD: u16 = 512;
/// Time is counted in ticks, of which any sample takes a whole number.
const TICKS_PER_MS: u64 = 24;

#[derive(Default, Serialize, Deserialize)]
pub struct Buffer {
    /// How long all the session's audio is, in ticks.
    now: u64,
    /// When the audio that is not committed began.
    start: u64,
    /// When the latest loud sample was, while someone speaks.
    last_loud: Option<u64>,
    /// The first byte of a sample whose second has yet to come.
    half_sample: Option<u8>,
}

/// What the detection of turns has found. A time counts milliseconds of the session's audio.
#[derive(Serialize, Deserialize)]
pub enum Detected {
    Started {
        at_ms: u64,
    },
    /// The audio up to here has been taken out of the buffer.
    Stopped {
        at_ms: u64,
        audio_ms: u64,
    },
}

#[derive(Clone, Copy)]
enum Format {
    /// 16 bits at 24 kHz.
    Pcm,
    /// G.711 at 8 kHz, whose bytes have these bits turned round.
    Companded { inverted: u8 },
}

impl Format {
    fn of(settings: &Value) -> Self {
        match settings["format"]["type"].as_str() {
            Some("audio/pcmu") => Self::Companded { inverted: 0xff },
            Some("audio/pcma") => Self::Companded { inverted: 0x55 },
            _ => Self::Pcm,
        }
    }

    fn ticks_per_sample(self) -> u64 {
        match self {
            Self::Pcm => 1,
            Self::Companded { .. } => 3,
        }
    }
}

impl Buffer {
    /// Takes audio. `settings` is the session's `audio.input`.
    pub fn append(&mut self, audio: &[u8], settings: &Value) -> Vec<Detected> {
        let format = Format::of(settings);
        let detection = &settings["turn_detection"];
        let silence_ms = detection["silence_duration_ms"].as_u64();
        let silence = silence_ms
            .unwrap_or(DEFAULT_SILENCE_MS)
            .saturating_mul(TICKS_PER_MS);

        let mut detected = Vec::new();
        for &byte in audio {
            let Some(is_loud) = self.read_sample(byte, format) else {
                continue;
            };
            self.now += format.ticks_per_sample();
            if !detection.is_null() {
                detected.extend(self.detect(is_loud, silence));
            }
        }
        detected
    }

    /// Whether the sample that this byte ends is loud, if it ends one.
    fn read_sample(&mut self, byte: u8, format: Format) -> Option<bool> {
        if let Format::Companded { inverted } = format {
            let exponent = (byte ^ inverted) >> 4 & 0b111;
            return Some(exponent >= 2);
        }
        let Some(low) = self.half_sample.take() else {
            self.half_sample = Some(byte);
            return None;
        };
        Some(i16::from_le_bytes([low, byte]).unsigned_abs() > LOUD)
    }

    fn detect(&mut self, is_loud: bool, silence: u64) -> Option<Detected> {
        let at_ms = self.now / TICKS_PER_MS;
        if is_loud {
            let was_silent = self.last_loud.replace(self.now).is_none();
            return was_silent.then_some(Detected::Started { at_ms });
        }
        let has_stopped = self.now - self.last_loud? >= silence;
        has_stopped.then(|| Detected::Stopped {
            at_ms,
            audio_ms: self.take(),
        })
    }

    /// How long the audio in it is.
    pub fn length_ms(&self) -> u64 {
        (self.now - self.start) / TICKS_PER_MS
    }

    /// Empties it, and returns how long the audio in it was.
    pub fn take(&mut self) -> u64 {
        let length_ms = self.length_ms();
        self.start = self.now;
        self.last_loud = None;
        length_ms
    }
}
