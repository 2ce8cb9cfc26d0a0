//! Speech to text, in no provider's words. Times count milliseconds of audio, never of the clock.
//!
//! A provider decodes a request into a [`Speech`], and a scenario says what is heard, an
//! [`Utterance`] a turn. The host places those in the audio. It has the provider write them as a
//! [`Transcript`] for a file, or as one [`LiveEvent`] after another for a live stream.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::{ApiError, is_default};

/// How long a word takes, unless the scenario says how long its utterance is.
const MS_PER_WORD: u64 = 400;
/// The marks that may stand around a word, besides those of ASCII.
const OTHER_PUNCTUATION: &str = "¿¡“”‘’«»…。、，！？";

/// What a scenario hears in one turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Utterance {
    /// What is said. It is empty for a silence.
    pub text: String,
    /// Guesses that a live stream gives before `text`, at even steps through the audio.
    #[serde(skip_serializing_if = "is_default")]
    pub interim: Vec<String>,
    /// How much audio the utterance takes. If absent, it takes 400 ms a word.
    #[serde(skip_serializing_if = "is_default")]
    pub audio_ms: Option<u32>,
    /// The number of the speaker, which is shown to a client that asks for diarization.
    #[serde(skip_serializing_if = "is_default")]
    pub speaker: u32,
    /// Whether the scenario has another turn. After the last, all audio is silence.
    #[serde(skip_serializing_if = "is_default")]
    pub more: bool,
}

impl Utterance {
    /// An utterance of this text, by speaker 0, with no interim guesses.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// How much audio the utterance takes, whether or not the scenario said.
    pub fn duration_ms(&self) -> u64 {
        if let Some(audio_ms) = self.audio_ms {
            return audio_ms.into();
        }
        let words = self.text.split_whitespace().count().max(1);
        MS_PER_WORD * words as u64
    }
}

/// A decoded request for a transcript.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Speech {
    /// The model that the client asked for.
    pub model: String,
    /// The client's hint about what is said.
    pub prompt: String,
    /// Whether the transcript of a file is to be streamed.
    pub stream: bool,
    /// How the audio reaches the host.
    pub arrival: Arrival,
    /// The format of bare samples. If absent, the audio must say what it is, as a WAV or an MP3
    /// does.
    pub raw: Option<AudioFormat>,
    /// If present, the audio is one utterance, and this many have come before it.
    #[serde(skip_serializing_if = "is_default")]
    pub turn: Option<usize>,
    /// The bytes of an [`Arrival::File`]. They travel beside the JSON.
    #[serde(skip)]
    pub audio: Vec<u8>,
}

/// How the audio reaches the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arrival {
    /// The request holds the whole audio.
    #[default]
    File,
    /// The request only says where the audio is. Nothing is fetched, and the audio is taken to be
    /// as long as the scenario.
    Link,
    /// The audio is a live stream, in the binary messages of a WebSocket.
    Live {
        /// How long the client may send nothing before [`LiveEvent::Idle`].
        idle_ms: u64,
        /// How long a silence must be for [`LiveEvent::Paused`].
        pause_ms: Option<u64>,
    },
}

/// What the host must know of audio in order to measure its length.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AudioFormat {
    /// How many bytes make a second, all channels together.
    pub bytes_per_second: NonZeroU32,
    /// How many channels the audio has.
    pub channels: u16,
}

impl AudioFormat {
    /// The format of any compressed audio. Nothing decodes it, so it is taken to be 128 kbit/s.
    pub const COMPRESSED: Self = Self {
        bytes_per_second: NonZeroU32::new(16_000).unwrap(),
        channels: 1,
    };
}

/// The audio that was received.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Audio {
    /// How many bytes came, a container's header included.
    pub bytes: u64,
    /// The SHA-256 of all the bytes, in hex.
    pub sha256: String,
    /// How long the audio is.
    pub duration_ms: u64,
    /// How many channels the audio has.
    pub channels: u16,
}

/// A text, and where in the audio it is said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Span {
    /// What is said.
    pub text: String,
    /// When the text begins.
    pub start_ms: u64,
    /// When the text ends.
    pub end_ms: u64,
    /// The number of the speaker.
    pub speaker: u32,
}

impl Span {
    /// The span's words, which share its time evenly.
    pub fn words(&self) -> impl Iterator<Item = Span> {
        let count = self.text.split_whitespace().count() as u64;
        let start_of = move |index| self.start_ms + (self.end_ms - self.start_ms) * index / count;

        let numbered = self.text.split_whitespace().zip(0..);
        numbered.map(move |(word, index)| Span {
            text: word.into(),
            start_ms: start_of(index),
            end_ms: start_of(index + 1),
            speaker: self.speaker,
        })
    }

    /// The text without the punctuation around it.
    pub fn bare(&self) -> &str {
        let is_punctuation = |c: char| c.is_ascii_punctuation() || OTHER_PUNCTUATION.contains(c);
        self.text.trim_matches(is_punctuation)
    }

    /// The span's start and its end, in seconds.
    pub fn seconds(&self) -> (f64, f64) {
        (seconds(self.start_ms), seconds(self.end_ms))
    }
}

/// Milliseconds as seconds, which is how the speech APIs write times.
pub fn seconds(milliseconds: u64) -> f64 {
    milliseconds as f64 / 1000.0
}

/// All that is said in a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Transcript {
    /// Each utterance with its place in the audio. Silences are left out.
    pub utterances: Vec<Span>,
    /// The file that was received.
    pub audio: Audio,
}

impl Transcript {
    /// All the utterances, joined by spaces.
    pub fn text(&self) -> String {
        let texts: Vec<&str> = self.utterances.iter().map(|span| &*span.text).collect();
        texts.join(" ")
    }
}

/// What happens in a live stream of audio. The provider answers each event with a
/// [`Response`](super::Response), whose frames are sent as text messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LiveEvent {
    /// The client is connecting. The answer's headers go into the handshake.
    Opened,
    /// The client sent this text. It is empty for a binary message of no bytes too.
    Message(String),
    /// Someone began to speak at this time.
    Started(u64),
    /// There is a guess at the utterance that is under way.
    Interim(Span),
    /// An utterance is over, and this is its text.
    Final(Span),
    /// [`Step::Flush`] has ended an utterance early, and this is its text.
    Flushed(Span),
    /// Nobody has spoken since this time.
    Paused(u64),
    /// The audio is over, after [`Step::Finish`]. This ends the live stream.
    Finished(Audio),
    /// The client has sent nothing for too long. This ends the live stream.
    Idle,
    /// A fault has struck, or the audio is refused. This ends the live stream.
    Failed(ApiError),
}

/// What a provider has the host do, once the frames of its answer are sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// End the utterance that is under way. Only the answer to a [`LiveEvent::Message`] can ask for
    /// this.
    Flush,
    /// End the utterance that is under way, and then the live stream. Only the answer to a
    /// [`LiveEvent::Message`] can ask for this.
    Finish,
    /// Decode an empty message, so that the provider can do one more thing about the client's last.
    /// It is for a socket that [`Decoded::Socket`](super::Decoded::Socket) opened.
    Continue,
    /// Close the WebSocket.
    Close {
        /// The WebSocket close code, such as 1000.
        code: u16,
        /// The reason that the client is told. It is cut at 123 bytes.
        reason: String,
    },
}

/// The [`ApiError::code`] for bytes that are in no known audio format.
pub const NOT_AUDIO: &str = "unsupported_audio";
