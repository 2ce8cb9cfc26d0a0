//! What the host and a provider say to each other.
//!
//! A provider first gives its [`Description`]. For each request it is then given a [`Head`] and
//! returns a [`Decoded`]; once a scenario has answered, it is given an [`Order`] and returns a
//! [`Response`].

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Conversation, LiveEvent, Recording, Reply, Speech, Step, Transcript, Variables, Variant,
    is_default,
};

/// What a provider says of itself, before any request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    /// The requests that the provider serves.
    pub routes: Vec<Route>,
    /// What the recorder must know of the API.
    #[serde(skip_serializing_if = "is_default")]
    pub recording: Recording,
    /// The environment variables that point the API's clients at the server.
    #[serde(skip_serializing_if = "is_default")]
    pub variables: Variables,
}

/// A method and a path that a provider claims.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Route {
    /// The HTTP method, such as `POST`.
    pub method: String,
    /// The path, without a query. `*` matches anything, slashes too.
    pub path: String,
    /// If present, only requests that have this header are claimed. It is for a path that several
    /// APIs share.
    #[serde(default, skip_serializing_if = "is_default")]
    pub header: Option<String>,
    /// Whether it gets only the requests that no ordinary route of any provider claims. It is for a
    /// format that other vendors serve under any root.
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_resort: bool,
}

impl Route {
    /// A route that claims every request with this method and path.
    pub fn new(method: &str, path: &str) -> Self {
        Self {
            method: method.into(),
            path: path.into(),
            header: None,
            last_resort: false,
        }
    }
}

/// A request without its body. Credentials that are not empty read `[masked]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Head {
    /// The HTTP method, such as `POST`, or [`Head::MESSAGE`].
    pub method: String,
    /// The path, without the query.
    pub path: String,
    /// The name and value of each query parameter, in the order in which they were sent.
    pub query: Vec<(String, String)>,
    /// The name and value of each header. Names are in lower case.
    pub headers: Vec<(String, String)>,
    /// Whether the host needs the whole conversation. If not, the provider may save time by leaving
    /// out the system prompt and all that precedes the latest prompt. The host asks again when it
    /// needs them.
    pub whole: bool,
    /// The host's answer to [`Decoded::Recall`]. It is absent until the provider has asked.
    #[serde(skip_serializing_if = "is_default")]
    pub recalled: Option<Recalled>,
    /// For a WebSocket's handshake and its messages: a number that no other socket of the session has.
    #[serde(skip_serializing_if = "is_default")]
    pub socket: Option<u64>,
}

impl Head {
    /// The method of a message on a socket that [`Decoded::Socket`] opened. The message is the body,
    /// and the rest of the head is that of the handshake.
    pub const MESSAGE: &str = "MESSAGE";

    /// The value of the first header of this name, which must be in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        lookup(&self.headers, name)
    }

    /// The value of the first query parameter of this name.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        lookup(&self.query, name)
    }
}

fn lookup<'a>(pairs: &'a [(String, String)], name: &str) -> Option<&'a str> {
    let (_, value) = pairs.iter().find(|(key, _)| key == name)?;
    Some(value)
}

/// The host's answer to a [`Decoded::Recall`] or a [`Decoded::RecallAll`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recalled {
    /// The value, or `None` if nothing is remembered under the key.
    pub value: Option<String>,
    /// For `RecallAll`: the values, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub values: Vec<String>,
    /// A number that no other request of the session gets, for the id of what this one creates.
    #[serde(default)]
    pub serial: u64,
    /// The URL by which the client knows its session, for a link to what this request creates.
    #[serde(default)]
    pub base_url: String,
}

/// What a provider makes of a request.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decoded {
    /// A scenario must answer.
    Turn {
        /// What the client has sent.
        conversation: Conversation,
        /// What the provider will need to know of the request. It comes back in the [`Order`].
        context: Value,
    },
    /// A scenario must transcribe.
    Speech {
        /// What the client wants transcribed.
        speech: Speech,
        /// What the provider will need to know of the request. It comes back in each [`Order`].
        context: Value,
    },
    /// The client wants embeddings. The host orders them, with a scenario's vectors or with none.
    Embeddings {
        /// The model that the client asked for.
        model: String,
        /// The texts to embed.
        inputs: Vec<String>,
        /// What the provider will need to know of the request. It comes back in the [`Order`].
        context: Value,
    },
    /// The provider has answered by itself.
    Answer {
        /// What the journal lists the call as, such as `models`.
        kind: String,
        /// What the client gets.
        response: Response,
    },
    /// The real API would refuse the request.
    Refusal(ApiError),
    /// The host must have the request decoded again, with what an earlier [`Response::remember`]
    /// stored under this key.
    Recall(String),
    /// The same, with every value whose key starts with this text.
    RecallAll(String),
    /// The request opens a WebSocket, and each message on it is then decoded as a request of its own.
    /// Each frame that answers one is sent as a text message.
    Socket {
        /// The handshake's headers, and the first messages.
        response: Response,
        /// It comes back in the [`Order`] for the refusal of a message.
        context: Value,
    },
    /// A route has claimed the request, but the provider does not serve it, for this reason.
    /// The host takes it as it does a request that no route claims.
    Unserved(String),
}

/// An error for a client, before a provider words it in its API's shape.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ApiError {
    /// The HTTP status.
    pub status: u16,
    /// What went wrong, for a person to read.
    pub message: String,
    /// The API's own word for the error, where the status does not settle it.
    #[serde(skip_serializing_if = "is_default")]
    pub code: Option<String>,
    /// The parameter at fault.
    #[serde(skip_serializing_if = "is_default")]
    pub param: Option<String>,
    /// The seconds to wait before a retry. The host sends the header; some APIs say it in the body too.
    #[serde(skip_serializing_if = "is_default")]
    pub retry_after: Option<u32>,
    /// Present if the request does not fit the context window. Clients know that error by the API's
    /// own words, which the provider puts in place of `message`.
    #[serde(skip_serializing_if = "is_default")]
    pub overflow: Option<Overflow>,
}

/// By how much a request is too long for the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overflow {
    /// The tokens in the request.
    pub tokens: u64,
    /// The most that the model reads.
    pub window: u64,
}

impl ApiError {
    /// An error with this status and message.
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            ..Self::default()
        }
    }

    /// A 400, for a request that the API would not take.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(400, message)
    }
}

/// What a provider is asked to write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    /// 24 hex digits, derived from the request, from which to make every id.
    pub id: String,
    /// What the provider gave as it decoded the request, or null if decoding did not get that far.
    pub context: Value,
    /// Whether to write a stream of events, and not a whole body.
    pub stream: bool,
    /// What is to be written.
    pub content: Content,
    /// Present if the host wants the stream's [`Response::outline`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub shaping: Option<Shaping>,
}

/// What the host means to do with a stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shaping {
    /// The variants to apply. An earlier [`Outline`] of this reply has called each of them legal.
    pub variants: Vec<Variant>,
    /// An error that will break off the stream. The provider words it as [`Outline::error`].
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
    /// The same in a binary framing, in place of `error`.
    #[serde(skip_serializing_if = "is_default")]
    pub error_bytes: Option<Vec<u8>>,
}

impl Outline {
    /// How many frames get through before a fault. The ending never does.
    pub fn frames_before_fault(&self, after_deltas: usize) -> usize {
        let passing = &self.deltas[..after_deltas.min(self.deltas.len())];
        let frames = if let Some((last_frame, _)) = passing.last() {
            last_frame.saturating_add(1)
        } else if let Some((first_frame, _)) = self.deltas.first() {
            // No delta gets through, but what opens the stream does.
            *first_frame
        } else {
            self.ending
        };
        frames.min(self.ending)
    }
}

/// What an [`Order`] asks a provider to write.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(
    clippy::large_enum_variant,
    reason = "the variants are released, and most orders have a reply"
)]
pub enum Content {
    /// A scenario's reply. Its `model` and `usage` are filled in.
    Reply(Reply),
    /// A refusal, a miss or a fault.
    Error(ApiError),
    /// All that is said in an audio file.
    Transcript(Transcript),
    /// The answer to one event of a live stream of audio.
    Live(LiveEvent),
    /// The answer to [`Decoded::Embeddings`].
    Embeddings(Vec<Embedded>),
}

/// One input of a request for embeddings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Embedded {
    /// The text, as the provider decoded it.
    pub input: String,
    /// The vector that a scenario gave. If absent, the provider derives one from `input`.
    #[serde(skip_serializing_if = "is_default")]
    pub vector: Option<Vec<f64>>,
}

/// What a provider has written, for the host to send to the client.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Response {
    /// The HTTP status, from 200 to 599.
    pub status: u16,
    /// The name and value of each header.
    pub headers: Vec<(String, String)>,
    /// A key and a value for the host to keep, for an API that holds state between requests.
    #[serde(skip_serializing_if = "is_default")]
    pub remember: Option<(String, String)>,
    /// Further keys and values to keep.
    #[serde(skip_serializing_if = "is_default")]
    pub remember_too: Vec<(String, String)>,
    /// The keys whose values the host is to drop.
    #[serde(skip_serializing_if = "is_default")]
    pub forget: Vec<String>,
    /// The stream's outline, if the order has [`Order::shaping`]. Without it the host takes each
    /// frame for a delta and the last for the ending, and its only variant is to split the bytes.
    #[serde(skip_serializing_if = "is_default")]
    pub outline: Option<Outline>,
    /// On a WebSocket, what the host does next.
    #[serde(skip_serializing_if = "is_default")]
    pub step: Option<Step>,
    /// The body, an event at a time. It travels beside the JSON.
    #[serde(skip)]
    pub frames: Vec<Vec<u8>>,
}
