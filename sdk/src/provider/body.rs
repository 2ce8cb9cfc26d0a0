//! Reading a request body without copying more of it than is wanted.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserializer, Error, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::ApiError;

/// Reads a JSON body. The refusal names the member at fault, as in `messages.0.role`.
///
/// Borrow large members as [`Member`], and they are checked but not copied.
pub fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, ApiError> {
    let not_json = |error: &dyn std::fmt::Display| {
        ApiError::invalid(format!("The request body is not valid JSON: {error}"))
    };
    let text = simdutf8::compat::from_utf8(body).map_err(|error| not_json(&error))?;
    // Skipping a string does not check its surrogate pairs, and the real APIs refuse broken ones.
    if !surrogates_are_plainly_paired(body) {
        serde_json::from_str::<Value>(text).map_err(|error| not_json(&error))?;
    }
    serde_json::from_str(text).map_err(|error| {
        if !error.is_data() {
            return not_json(&error);
        }
        // Tracking the path is slow, so only a request that has already failed pays for it.
        let tracked =
            serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        let path = tracked
            .err()
            .map(|error| error.path().to_string())
            .unwrap_or_default();
        let path = path
            .replace('[', ".")
            .replace(']', "")
            .trim_matches('.')
            .to_owned();
        match path.is_empty() {
            true => ApiError::invalid(error.to_string()),
            false => ApiError::invalid(format!("{path}: {error}")).at(path),
        }
    })
}

/// Errs towards `false`, where a backslash before an escape leaves a doubt.
fn surrogates_are_plainly_paired(json: &[u8]) -> bool {
    let is = |at: Option<usize>, half: &[u8]| match at.and_then(|at| json.get(at..)) {
        Some([b'\\', b'u', b'd' | b'D', digit, ..]) => half.contains(digit),
        _ => false,
    };
    let (high, low) = (|at| is(at, b"89abAB"), |at| is(at, b"cdefCDEF"));
    memchr::memmem::find_iter(json, br"\u").all(|at| match at {
        _ if high(Some(at)) => low(Some(at + 6)) && !json[..at].ends_with(br"\"),
        _ if low(Some(at)) => high(at.checked_sub(6)),
        _ => true,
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

    pub fn is_absent(self) -> bool {
        self.0.is_none()
    }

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
    Text(String),
    List(Vec<T>),
}

impl<T> TextOr<T> {
    /// Empty for a text.
    pub fn list(&self) -> &[T] {
        match self {
            Self::Text(_) => &[],
            Self::List(list) => list,
        }
    }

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
        struct Either<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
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
        deserializer.deserialize_any(Either(PhantomData))
    }
}
