//! Speech to text, in no provider's words. Times count milliseconds of audio, never of the clock.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::{ApiError, is_default};

/// What a scenario hears in one turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Utterance {
    /// Empty for a silence.
    pub text: String,
    /// Guesses that a live session gives before `text`, at even steps through the audio.
    #[serde(skip_serializing_if = "is_default")]
    pub interim: Vec<String>,
    /// How much audio it takes. If absent, 400 ms a word.
    #[serde(skip_serializing_if = "is_default")]
    pub audio_ms: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub speaker: u32,
    /// Whether the scenario has another turn. After the last, all audio is silence.
    #[serde(skip_serializing_if = "is_default")]
    pub more: bool,
}

impl Utterance {
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    pub fn duration_ms(&self) -> u64 {
        self.audio_ms.map_or_else(
            || 400 * self.text.split_whitespace().count().max(1) as u64,
            u64::from,
        )
    }
}

/// A decoded request for a transcript.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Speech {
    pub model: String,
    /// The client's hint about what is said.
    pub prompt: String,
    /// Whether the transcript of a file is to be streamed.
    pub stream: bool,
    pub arrival: Arrival,
    /// For bare samples. If absent, the audio must say what it is, as a WAV or an MP3 does.
    pub raw: Option<AudioFormat>,
    /// For [`Arrival::File`]. It travels beside the JSON.
    #[serde(skip)]
    pub audio: Vec<u8>,
}

/// How the audio gets here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arrival {
    /// Whole, in the request.
    #[default]
    File,
    /// It does not: the request only says where it is. It is taken to be as long as the scenario.
    Link,
    /// In the binary messages of a WebSocket.
    Live {
        /// How long the client may send nothing before [`LiveEvent::Idle`].
        idle_ms: u64,
        /// How long a silence must be for [`LiveEvent::Paused`].
        pause_ms: Option<u64>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AudioFormat {
    pub bytes_per_second: NonZeroU32,
    pub channels: u16,
}

impl AudioFormat {
    /// Nothing decodes compressed audio: it is taken to be 128 kbit/s.
    pub const COMPRESSED: Self = Self {
        bytes_per_second: NonZeroU32::new(16_000).unwrap(),
        channels: 1,
    };
}

/// The audio that was received.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Audio {
    pub bytes: u64,
    /// Of all the bytes, a container's header included.
    pub sha256: String,
    pub duration_ms: u64,
    pub channels: u16,
}

/// A text, and where in the audio it is said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Span {
    pub text: String,
    pub start_ms: u64,
    pub end_ms: u64,
    pub speaker: u32,
}

impl Span {
    /// Its words, which share its time evenly.
    pub fn words(&self) -> impl Iterator<Item = Span> {
        let count = self.text.split_whitespace().count() as u64;
        let at = move |index| self.start_ms + (self.end_ms - self.start_ms) * index / count;
        let word = move |(word, index): (&str, u64)| Span {
            text: word.into(),
            start_ms: at(index),
            end_ms: at(index + 1),
            speaker: self.speaker,
        };
        self.text.split_whitespace().zip(0..).map(word)
    }

    /// The text without the punctuation around it.
    pub fn bare(&self) -> &str {
        self.text
            .trim_matches(|c: char| c.is_ascii_punctuation() || "¿¡“”‘’«»…。、，！？".contains(c))
    }

    /// Its start and its end, in seconds.
    pub fn seconds(&self) -> (f64, f64) {
        (seconds(self.start_ms), seconds(self.end_ms))
    }
}

pub fn seconds(milliseconds: u64) -> f64 {
    milliseconds as f64 / 1000.0
}

/// All that is said in a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Transcript {
    /// Silences are left out.
    pub utterances: Vec<Span>,
    pub audio: Audio,
}

impl Transcript {
    pub fn text(&self) -> String {
        self.utterances
            .iter()
            .map(|span| span.text.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// What happens in a live session. The provider answers each with a [`Response`](super::Response),
/// whose frames are sent as text messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LiveEvent {
    /// The answer's headers go into the handshake.
    Opened,
    /// The client sent this text; or, if it is empty, perhaps a binary message of no bytes.
    Message(String),
    /// Someone began to speak at this time.
    Started(u64),
    Interim(Span),
    Final(Span),
    /// A final text, brought forward by [`Step::Flush`].
    Flushed(Span),
    /// Nobody has spoken since this time.
    Paused(u64),
    /// Follows [`Step::Finish`]. This and the two below end the session.
    Finished(Audio),
    Idle,
    Failed(ApiError),
}

/// What a provider has the host do, once the frames of its answer are sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// End the utterance that is under way. Only a [`LiveEvent::Message`] can ask for this or the next.
    Flush,
    /// The same, and then end the session.
    Finish,
    /// Close the WebSocket.
    Close { code: u16, reason: String },
}

/// The [`ApiError::code`] for bytes that are in no known audio format.
pub const NOT_AUDIO: &str = "unsupported_audio";
