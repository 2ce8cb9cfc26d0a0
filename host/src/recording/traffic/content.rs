//! Tells what some bytes are: text, JSON, audio or something else.
//!
//! A request's document and a recorded event hold each of these under a member of its own.

use hyper::HeaderMap;
use hyper::header::CONTENT_TYPE;

use crate::canonical::{Json, MAX_DEPTH};

/// The member that holds content which is JSON.
pub const BODY: &str = "body";
/// The member that holds any other text.
pub const TEXT: &str = "text";

/// How WAV, Ogg, FLAC, MP3 and WebM files begin.
const AUDIO_STARTS: [&[u8]; 5] = [b"RIFF", b"OggS", b"fLaC", b"ID3", b"\x1a\x45\xdf\xa3"];
/// How many levels of our own may be around a body when the redactor is given it.
const ENVELOPE_DEPTH: usize = 8;

/// What a body or a part is, going by its bytes and its media type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Media {
    /// It is UTF-8, or its media type says that it is text.
    Text,
    Audio,
    Binary,
}

impl Media {
    /// Whatever can be read as text is text, since only text can be redacted.
    pub fn of(bytes: &[u8], media_type: &str) -> Self {
        if media_type.starts_with("audio/") || media_type.starts_with("video/") {
            return Self::Audio;
        }

        let declared_text = media_type.starts_with("text/")
            || media_type.contains("json")
            || media_type.contains("xml");
        let is_utf8 = str::from_utf8(bytes).is_ok();

        if is_utf8 && (declared_text || !bytes.contains(&0)) {
            Self::Text
        } else if AUDIO_STARTS.iter().any(|start| bytes.starts_with(start)) {
            Self::Audio
        } else if declared_text {
            Self::Text
        } else {
            Self::Binary
        }
    }
}

/// The `Content-Type` as it was sent, or nothing.
pub fn content_type(headers: &HeaderMap) -> &str {
    let value = headers.get(CONTENT_TYPE);
    value.and_then(|value| value.to_str().ok()).unwrap_or("")
}

/// The `Content-Type` in lower case, without its parameters.
pub fn media_type(headers: &HeaderMap) -> String {
    let without_parameters = content_type(headers).split(';').next().unwrap_or("");
    without_parameters.trim().to_ascii_lowercase()
}

/// The text as JSON, if it is an object or an array that a redactor could be given.
pub fn parse_json(text: &str) -> Option<Json> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let json: Json = text.parse().ok()?;
    let fits = json.depth() + ENVELOPE_DEPTH <= MAX_DEPTH;
    (fits && json.is_finite()).then_some(json)
}

/// Whether a text is UTF-16 or UTF-32. A person can read a secret in such a text, and no redactor can.
pub fn is_wide(text: &[u8]) -> bool {
    let is_wide_ascii =
        |bytes: &[u8]| matches!(bytes, [1..=255, 0, 1..=255, 0] | [1..=255, 0, 0, 0]);
    text.contains(&0) && text.windows(4).any(is_wide_ascii)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_text_unless_something_says_otherwise() {
        assert_eq!(Media::of(b"words", "application/octet-stream"), Media::Text);
        assert_eq!(Media::of(b"caf\xe9", "text/html"), Media::Text);
        assert_eq!(Media::of(b"caf\xe9", "image/png"), Media::Binary);
        assert_eq!(Media::of(b"RIFF\0", ""), Media::Audio);
        assert_eq!(Media::of(b"words", "audio/pcm"), Media::Audio);
    }

    #[test]
    fn only_a_standard_object_or_array_is_json() {
        assert!(parse_json(" [1]\n").is_some());
        for text in ["1", "\"a\"", "[DONE]", "[NaN]", "{} {}"] {
            assert_eq!(parse_json(text), None, "{text}");
        }
    }
}
