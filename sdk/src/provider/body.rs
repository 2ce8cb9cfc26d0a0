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

use super::skim;
use crate::model::ApiError;

/// Reads a JSON body. The refusal names the member at fault, as in `messages.0.role`.
///
/// Borrow large members as [`Member`], and they are checked but not copied.
pub fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, ApiError> {
    let text = simdutf8::compat::from_utf8(body).map_err(not_json)?;
    if let Some(request) = skim::read(text) {
        return Ok(request);
    }

    // serde_json does not check the surrogate pairs of a string that it skips, and the real APIs refuse broken ones.
    if text.contains(r"\ud") || text.contains(r"\uD") {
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
        let json = self.json();
        let read = skim::read(json).or_else(|| serde_json::from_str(json).ok());
        read.unwrap_or_default()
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

    fn visit_string<E: Error>(self, text: String) -> Result<Self::Value, E> {
        Ok(TextOr::Text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(TextOr::List)
    }
}
