//! Reading a request body without copying more of it than is wanted.
//!
//! Every request is decoded, and most of a long one is history that no scenario reads. So a
//! provider's request types borrow from the body, and leave large members as [`Member`].

use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserializer, Error, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::ApiError;

/// The length of an escape such as `\ud83d`.
const ESCAPE_BYTES: usize = 6;

/// Reads a JSON body. The refusal names the member at fault, as in `messages.0.role`.
///
/// Borrow large members as [`Member`], and they are checked but not copied.
pub fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, ApiError> {
    let text = simdutf8::compat::from_utf8(body).map_err(not_json)?;

    // Skipping a string does not check its surrogate pairs, and the real APIs refuse broken ones.
    if !surrogates_are_plainly_paired(body) {
        serde_json::from_str::<Value>(text).map_err(not_json)?;
    }

    match serde_json::from_str(text) {
        Ok(request) => Ok(request),
        Err(error) if error.is_data() => Err(wrong_shape::<T>(text, &error)),
        Err(error) => Err(not_json(error)),
    }
}

fn not_json(error: impl fmt::Display) -> ApiError {
    ApiError::invalid(format!("The request body is not valid JSON: {error}"))
}

/// The refusal of JSON that is no `T`. It reads the text again to find the member at fault:
/// tracking the path is slow, so only a request that has already failed pays for it.
fn wrong_shape<'a, T: Deserialize<'a>>(text: &'a str, error: &serde_json::Error) -> ApiError {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let bracketed = match serde_path_to_error::deserialize::<_, T>(&mut deserializer) {
        Ok(_) => String::new(),
        Err(tracked) => tracked.path().to_string(),
    };

    // `messages[0].role` becomes `messages.0.role`.
    let dotted = bracketed.replace('[', ".").replace(']', "");
    let path = dotted.trim_matches('.');
    if path.is_empty() {
        return ApiError::invalid(error.to_string());
    }
    ApiError::invalid(format!("{path}: {error}")).at(path)
}

/// A half of a UTF-16 surrogate pair. The high one comes first.
#[derive(PartialEq)]
enum Surrogate {
    High,
    Low,
}

/// The surrogate whose escape starts at this offset, if one does.
fn surrogate_at(json: &[u8], offset: usize) -> Option<Surrogate> {
    let [b'\\', b'u', b'd' | b'D', digit, ..] = json.get(offset..)? else {
        return None;
    };
    match digit.to_ascii_lowercase() {
        b'8' | b'9' | b'a' | b'b' => Some(Surrogate::High),
        b'c'..=b'f' => Some(Surrogate::Low),
        _ => None,
    }
}

/// A quick check that each surrogate has its other half beside it. A backslash before an escape
/// may make it plain text, and the answer is then `false`, so that a full parse decides.
fn surrogates_are_plainly_paired(json: &[u8]) -> bool {
    let mut escapes = memchr::memmem::find_iter(json, br"\u");
    escapes.all(|offset| match surrogate_at(json, offset) {
        Some(Surrogate::High) => {
            let next = surrogate_at(json, offset + ESCAPE_BYTES);
            let may_be_text = json[..offset].ends_with(br"\");
            next == Some(Surrogate::Low) && !may_be_text
        }
        Some(Surrogate::Low) => {
            let start = offset.checked_sub(ESCAPE_BYTES);
            let previous = start.and_then(|start| surrogate_at(json, start));
            previous == Some(Surrogate::High)
        }
        None => true,
    })
}

/// A member of any type, which is neither unescaped nor copied until it is asked for.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub struct Member<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Member<'a> {
    /// The JSON as it was sent; empty if absent or null.
    pub fn json(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    /// Whether the member was left out, or is null.
    pub fn is_absent(self) -> bool {
        self.0.is_none()
    }

    /// Whether the member is a JSON string.
    pub fn is_string(self) -> bool {
        self.json().starts_with('"')
    }

    /// The value, or the default if it is absent or of another type.
    pub fn get<T: Deserialize<'a> + Default>(self) -> T {
        serde_json::from_str(self.json()).unwrap_or_default()
    }
}

/// A member that is either a string or a list, as the content of a message often is.
pub enum TextOr<T> {
    /// The member was a string.
    Text(String),
    /// The member was a list.
    List(Vec<T>),
}

impl<T> TextOr<T> {
    /// The entries of a list. A text has none.
    pub fn list(&self) -> &[T] {
        match self {
            Self::Text(_) => &[],
            Self::List(list) => list,
        }
    }

    /// Whether this is an empty text or an empty list.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Text(text) => text.is_empty(),
            Self::List(list) => list.is_empty(),
        }
    }
}

// An untagged enum could neither borrow raw members nor say which entry is at fault.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrVisitor(PhantomData))
    }
}

struct TextOrVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for TextOrVisitor<T> {
    type Value = TextOr<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string or a list")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(TextOr::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(TextOr::List)
    }
}
