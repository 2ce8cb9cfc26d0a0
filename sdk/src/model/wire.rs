//! What the host and a provider say to each other.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Conversation, LiveEvent, Recording, Reply, Speech, Step, Transcript, Variant, is_default,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    pub routes: Vec<Route>,
    #[serde(skip_serializing_if = "is_default")]
    pub recording: Recording,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Route {
    pub method: String,
    /// `*` matches anything.
    pub path: String,
    /// Claims only requests that have this header, for a path that several APIs share.
    #[serde(default, skip_serializing_if = "is_default")]
    pub header: Option<String>,
}

impl Route {
    pub fn new(method: &str, path: &str) -> Self {
        Self {
            method: method.into(),
            path: path.into(),
            header: None,
        }
    }
}

/// A request without its body. Credentials that are not empty read `[masked]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Head {
    pub method: String,
    pub path: String,
    pub query: Vec<(String, String)>,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    /// If false, the provider may save time by leaving out the system prompt and all that precedes
    /// the latest prompt. The host asks again when it needs them.
    pub whole: bool,
    /// The answer to [`Decoded::Recall`]: what was remembered under the key, or null.
    #[serde(skip_serializing_if = "is_default")]
    pub recalled: Option<Recalled>,
}

impl Head {
    pub fn header(&self, name: &str) -> Option<&str> {
        lookup(&self.headers, name)
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        lookup(&self.query, name)
    }
}

fn lookup<'a>(pairs: &'a [(String, String)], name: &str) -> Option<&'a str> {
    pairs
        .iter()
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.as_str())
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recalled {
    /// Absent if nothing is remembered under the key.
    pub value: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decoded {
    /// A scenario must answer. `context` comes back in the [`Order`].
    Turn {
        conversation: Conversation,
        context: Value,
    },
    /// A scenario must transcribe. `context` comes back in each [`Order`].
    Speech { speech: Speech, context: Value },
    /// The provider has answered by itself. `kind` names the call in the journal.
    Answer { kind: String, response: Response },
    /// The real API would refuse the request.
    Refusal(ApiError),
    /// Decode again, with what an earlier [`Response::remember`] stored under this key.
    Recall(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ApiError {
    pub status: u16,
    pub message: String,
    /// The API's own word for the error, where the status does not settle it.
    #[serde(skip_serializing_if = "is_default")]
    pub code: Option<String>,
    /// The parameter at fault.
    #[serde(skip_serializing_if = "is_default")]
    pub param: Option<String>,
}

impl ApiError {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            ..Self::default()
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(400, message)
    }
}

/// What a provider is asked to write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    /// 24 hex digits, derived from the request, from which to make every id.
    pub id: String,
    /// From [`Decoded::Turn`], or null if decoding did not get that far.
    pub context: Value,
    pub stream: bool,
    pub content: Content,
    /// Present if the host wants the stream's [`Response::outline`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub shaping: Option<Shaping>,
}

/// What the host means to do with a stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shaping {
    /// Only those that an earlier [`Outline`] of this reply called legal.
    pub variants: Vec<Variant>,
    /// To be worded as [`Outline::error`].
    pub error: Option<ApiError>,
    /// How many deltas get through before the error.
    pub after_deltas: usize,
}

/// What the host must know of a stream in order to pace it, break it or vary it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outline {
    /// For each delta, in order: the index of its frame, and how many bytes of content it has.
    pub deltas: Vec<(usize, usize)>,
    /// The index of the first frame that tells a client that the reply is whole.
    pub ending: usize,
    /// The variants that are legal for this stream.
    pub variants: Vec<Variant>,
    /// [`Shaping::error`], as the text that takes the place of the rest of the stream.
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<String>,
}

impl Outline {
    /// How many frames get through before a fault. The ending never does.
    pub fn frames_before_fault(&self, after_deltas: usize) -> usize {
        let frames = match self.deltas[..after_deltas.min(self.deltas.len())].last() {
            Some((frame, _)) => frame.saturating_add(1),
            None => self.deltas.first().map_or(self.ending, |(frame, _)| *frame),
        };
        frames.min(self.ending)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// Its `model` and `usage` are filled in.
    Reply(Reply),
    Error(ApiError),
    Transcript(Transcript),
    Live(LiveEvent),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// A key and a value for the host to keep, for an API that holds state between requests.
    #[serde(skip_serializing_if = "is_default")]
    pub remember: Option<(String, String)>,
    /// For a stream whose order has [`Order::shaping`]. Without it the host takes each frame for a
    /// delta and the last for the ending, and its only variant is to split the bytes.
    #[serde(skip_serializing_if = "is_default")]
    pub outline: Option<Outline>,
    /// In a live session, what the host does next.
    #[serde(skip_serializing_if = "is_default")]
    pub step: Option<Step>,
    /// The body, an event at a time. It travels beside the JSON.
    #[serde(skip)]
    pub frames: Vec<Vec<u8>>,
}
