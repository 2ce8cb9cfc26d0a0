//! The kinds of event that a cassette holds.

use tokio_tungstenite::tungstenite::Message;

use super::aws_chunk::Envelope;
use super::not_utf8;
use crate::recording::traffic::content::{Media, parse_json};
use crate::recording::traffic::paths::{Paths, Syntax};
use crate::storage::pack::Direction;

/// One thing that passed between the client and the API.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub direction: Direction,
    /// How many milliseconds into the call it happened.
    pub at_ms: u64,
    pub payload: Payload,
}

/// What an event says.
#[derive(Clone, Debug, PartialEq)]
pub enum Payload {
    /// The start of the call. A part is absent if it was declared volatile.
    Request {
        method: Option<String>,
        path: Option<String>,
    },
    /// The status and the headers of the answer.
    Response {
        status: u16,
        headers: Vec<(String, String)>,
    },
    /// A whole body, or lines of a stream that are no event.
    Body(Data),
    /// A server-sent event.
    ServerSent {
        name: Option<String>,
        id: Option<String>,
        retry: Option<String>,
        data: Option<Data>,
        /// The stream ended before the blank line that ends an event.
        unended: bool,
    },
    /// One of a stream of JSON lines.
    Line(Data),
    /// A frame of AWS's event stream.
    AwsEvent {
        headers: Vec<(String, String)>,
        data: Data,
        /// Present if the data was wrapped in a chunk.
        envelope: Option<Envelope>,
    },
    /// A WebSocket message that is text, or that is JSON in a binary frame.
    Message { data: Data, binary: bool },
    /// Any other binary WebSocket message, or audio that the request uploaded.
    Audio(Vec<u8>),
    /// A WebSocket's close. Without a code it has no reason either.
    Close { code: Option<u16>, reason: String },
    /// The connection ended before the response or the WebSocket did.
    Cut,
    /// What is stored is none of the above, as after a redactor that rewrote its members.
    Damaged,
}

/// What a body, an event, a line or a message carries.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// An object or an array, as it is spelt on the wire.
    Json(String),
    Text(String),
    /// Text in another encoding, or with bad bytes in it.
    NotUtf8(Vec<u8>),
    Audio(Vec<u8>),
    Binary(Vec<u8>),
}

impl Payload {
    /// The payload of a WebSocket message. Pings and pongs have none.
    pub fn of_message(message: &Message) -> Option<Self> {
        match message {
            Message::Text(text) => Some(Self::text_message(text.as_bytes())),
            Message::Binary(bytes) => Some(Self::binary_message(bytes)),
            Message::Close(frame) => Some(Self::Close {
                code: frame.as_ref().map(|frame| frame.code.into()),
                reason: frame.iter().map(|frame| frame.reason.as_str()).collect(),
            }),
            Message::Ping(_) | Message::Pong(_) | Message::Frame(_) => None,
        }
    }

    /// The payload of a WebSocket message that came in a text frame.
    pub fn text_message(bytes: &[u8]) -> Self {
        Self::Message {
            data: Data::text(bytes.to_vec()),
            binary: false,
        }
    }

    /// The payload of a WebSocket message that came in a binary frame.
    pub fn binary_message(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) if parse_json(text).is_some() => Self::Message {
                data: Data::Json(text.into()),
                binary: true,
            },
            _ => Self::Audio(bytes.to_vec()),
        }
    }

    /// What it carries, unless it is of a kind that carries nothing or only audio.
    pub fn data(&self) -> Option<&Data> {
        match self {
            Self::Body(data)
            | Self::Line(data)
            | Self::Message { data, .. }
            | Self::AwsEvent { data, .. } => Some(data),
            Self::ServerSent { data, .. } => data.as_ref(),
            _ => None,
        }
    }

    /// The text of the JSON that it carries, if any.
    pub fn json_mut(&mut self) -> Option<&mut String> {
        let data = match self {
            Self::Body(data)
            | Self::Line(data)
            | Self::Message { data, .. }
            | Self::AwsEvent { data, .. } => data,
            Self::ServerSent { data, .. } => data.as_mut()?,
            _ => return None,
        };
        match data {
            Data::Json(text) => Some(text),
            _ => None,
        }
    }

    /// How many bytes of data or audio it carries.
    pub fn content_length(&self) -> usize {
        if let Self::Audio(bytes) = self {
            return bytes.len();
        }
        match self.data() {
            Some(Data::Json(text) | Data::Text(text)) => text.len(),
            Some(Data::NotUtf8(bytes) | Data::Audio(bytes) | Data::Binary(bytes)) => bytes.len(),
            None => 0,
        }
    }

    /// Its audio or other bytes that are no text, which a redactor is never shown.
    pub fn opaque_bytes(&mut self) -> Option<&mut [u8]> {
        match self {
            Self::Audio(bytes) | Self::Body(Data::Audio(bytes) | Data::Binary(bytes)) => {
                Some(bytes)
            }
            _ => None,
        }
    }

    /// Whether it says that the call went wrong, so that a client would try again.
    pub fn is_failure(&self) -> bool {
        match self {
            Self::Response { status, .. } => *status >= 400,
            Self::ServerSent { name, .. } => name.as_deref() == Some("error"),
            Self::AwsEvent { headers, .. } => {
                let says_failure =
                    |(name, value): &(String, String)| name == ":message-type" && value != "event";
                headers.iter().any(says_failure)
            }
            Self::Cut => true,
            _ => false,
        }
    }
}

impl Data {
    /// The data of a whole body that has this media type.
    pub fn of(bytes: &[u8], media_type: &str) -> Self {
        match Media::of(bytes, media_type) {
            Media::Text => Self::text(bytes.to_vec()),
            Media::Audio => Self::Audio(bytes.to_vec()),
            Media::Binary => Self::Binary(bytes.to_vec()),
        }
    }

    /// The data of bytes that are known to be text.
    pub fn text(bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) if parse_json(&text).is_some() => Self::Json(text),
            Ok(text) => Self::Text(text),
            Err(error) => Self::NotUtf8(error.into_bytes()),
        }
    }

    /// The bytes to send, with folders in place of their markers.
    pub fn into_bytes(self, paths: &Paths) -> Vec<u8> {
        match self {
            Self::Json(text) => paths.restore(text, Syntax::Json).into(),
            Self::Text(text) => paths.restore(text, Syntax::Plain).into(),
            Self::NotUtf8(bytes) => restore_not_utf8(&bytes, paths),
            Self::Audio(bytes) | Self::Binary(bytes) => bytes,
        }
    }
}

fn restore_not_utf8(bytes: &[u8], paths: &Paths) -> Vec<u8> {
    let syntax = match parse_json(&not_utf8::decode(bytes)) {
        Some(_) => Syntax::Json,
        None => Syntax::Plain,
    };

    let mut restored = Vec::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        let text = paths.restore(chunk.valid().into(), syntax);
        restored.extend_from_slice(text.as_bytes());
        restored.extend_from_slice(chunk.invalid());
    }
    restored
}
