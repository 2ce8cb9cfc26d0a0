//! Bytes as members of a payload: `body` if they are JSON, `text`, or else `audio_b64` or `base64`.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;
use hyper::header::CONTENT_TYPE;
use tokio_tungstenite::tungstenite::Message;

use super::{Paths, kind};
use crate::canonical::{Json, MAX_DEPTH};

pub const BODY: &str = "body";
pub const TEXT: &str = "text";
/// The exact text of a `body`, where that is not its canonical form.
pub const SPELLING: &str = "spelling";
pub const AUDIO: &str = "audio_b64";
pub const BINARY: &str = "base64";

const AUDIO_STARTS: [&[u8]; 5] = [b"RIFF", b"OggS", b"fLaC", b"ID3", b"\x1a\x45\xdf\xa3"];
/// The redactor is given a body inside a few levels of our own.
const ENVELOPE: usize = 8;

pub enum Content<'a> {
    Json(Json, &'a str),
    Text(String),
    Audio(&'a [u8]),
    Binary(&'a [u8]),
}

/// The `Content-Type` in lower case, without its parameters.
pub fn media_type(headers: &HeaderMap) -> String {
    let value = headers
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    value
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_ascii_lowercase()
}

impl<'a> Content<'a> {
    /// All that can be read as text is, since only text can be redacted.
    pub fn of(bytes: &'a [u8], media_type: &str) -> Self {
        let is_audio = media_type.starts_with("audio/") || media_type.starts_with("video/");
        let is_text = media_type.starts_with("text/")
            || media_type.contains("json")
            || media_type.contains("xml");
        match str::from_utf8(bytes) {
            Ok(text) if !is_audio && (is_text || !text.contains('\0')) => Self::text(text),
            _ if is_audio || AUDIO_STARTS.iter().any(|start| bytes.starts_with(start)) => {
                Self::Audio(bytes)
            }
            _ if is_text => Self::Text(String::from_utf8_lossy(bytes).into()),
            _ => Self::Binary(bytes),
        }
    }

    pub fn text(text: &'a str) -> Self {
        let parsed = text
            .trim_start()
            .starts_with(['{', '['])
            .then(|| text.parse::<Json>().ok())
            .flatten();
        match parsed.filter(|json| depth(json) + ENVELOPE <= MAX_DEPTH && json.is_finite()) {
            Some(json) => Self::Json(json, text),
            None => Self::Text(text.into()),
        }
    }

    pub fn members(self) -> Vec<(&'static str, Json)> {
        match self {
            Self::Json(json, spelling) => vec![(BODY, json), (SPELLING, spelling.into())],
            Self::Text(text) => vec![(TEXT, text.into())],
            Self::Audio(bytes) => vec![(AUDIO, BASE64_STANDARD.encode(bytes).into())],
            Self::Binary(bytes) => vec![(BINARY, BASE64_STANDARD.encode(bytes).into())],
        }
    }

    pub fn payload(self, kind: &str) -> Json {
        Json::object(self.members().into_iter().chain([("type", kind.into())]))
    }
}

/// Whether a text is UTF-16 or the like, read as UTF-8. A person can read a secret in it, and no redactor can.
pub fn is_wide(text: &str) -> bool {
    text.as_bytes()
        .windows(4)
        .any(|bytes| matches!(bytes, [1..=255, 0, 1..=255, 0] | [1..=255, 0, 0, 0]))
}

pub fn depth(json: &Json) -> usize {
    let items = json.as_array().into_iter().flatten();
    items
        .chain(
            json.as_object()
                .into_iter()
                .flat_map(|members| members.values()),
        )
        .map(depth)
        .max()
        .map_or(0, |n| n + 1)
}

/// A WebSocket message as a payload. Pings and pongs have none.
pub fn of_message(message: &Message) -> Option<Json> {
    Some(match message {
        Message::Text(text) => Content::text(text).payload(kind::MESSAGE),
        Message::Binary(bytes) => match Content::of(bytes, "") {
            json @ Content::Json(..) => Json::object(
                json.members()
                    .into_iter()
                    .chain([("type", kind::MESSAGE.into()), ("binary", true.into())]),
            ),
            _ => Content::Audio(bytes).payload(kind::AUDIO),
        },
        Message::Close(frame) => {
            let said = frame.iter().flat_map(|frame| {
                [
                    ("code", u64::from(u16::from(frame.code)).into()),
                    ("reason", frame.reason.as_str().into()),
                ]
            });
            Json::object(said.chain([("type", kind::CLOSE.into())]))
        }
        Message::Ping(_) | Message::Pong(_) | Message::Frame(_) => return None,
    })
}

/// The text that a payload holds, with this run's folders in it.
pub fn text(payload: &Json, paths: &Paths) -> Option<String> {
    match (
        payload.get(SPELLING).and_then(Json::as_str),
        payload.get(BODY),
    ) {
        (Some(spelling), _) => Some(paths.restore(spelling.into(), true)),
        (None, Some(body)) => Some(paths.restore(body.canonical(), true)),
        (None, None) => payload
            .get(TEXT)
            .and_then(Json::as_str)
            .map(|text| paths.restore(text.into(), false)),
    }
}

pub fn bytes(payload: &Json, paths: &Paths) -> Result<Vec<u8>> {
    match payload
        .get(AUDIO)
        .or(payload.get(BINARY))
        .and_then(Json::as_str)
    {
        Some(encoded) => BASE64_STANDARD
            .decode(encoded)
            .context("its bytes are not base64"),
        None => text(payload, paths)
            .map(String::into_bytes)
            .context("it has no content"),
    }
}
