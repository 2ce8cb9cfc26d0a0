//! The JSON of Parity Pack v0: read without loss, and written in one canonical form. The host compiles these same files.
//!
//! It differs from `serde_json` where a hash would: integers of any size stay exact, `1` is not `1.0`,
//! a string may hold a lone surrogate, and `NaN` and `Infinity` are words.

mod convert;
mod read;
mod text;
mod write;

use std::collections::BTreeMap;

pub use read::{MAX_DEPTH, MAX_DIGITS, SyntaxError};
pub use text::Text;
pub use write::NotFinite;

/// Members, in the order of their keys' code points.
pub type Object = BTreeMap<Text, Json>;

/// One JSON value. `parse` reads it and `to_string` writes its canonical form.
///
/// Two values are equal when their canonical forms are.
#[derive(Clone, Debug, Default)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// The sign and digits of an integer that does not fit in [`Json::Int`].
    BigInt(Box<str>),
    Float(f64),
    Text(Text),
    Array(Vec<Json>),
    Object(Object),
}

impl Json {
    pub fn object<'a>(members: impl IntoIterator<Item = (&'a str, Json)>) -> Self {
        Self::Object(
            members
                .into_iter()
                .map(|(key, value)| (key.into(), value))
                .collect(),
        )
    }

    /// A member, if this is an object that has it.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.as_object()?.get(key.as_bytes())
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Json> {
        if let Self::Object(members) = self {
            members.get_mut(key.as_bytes())
        } else {
            None
        }
    }

    /// The string, unless it holds a lone surrogate.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            text.as_str()
        } else {
            None
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Int(number) = self {
            Some(*number)
        } else {
            None
        }
    }

    /// Any number, rounded if need be.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::BigInt(digits) => digits.parse().ok(),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_array(&self) -> Option<&[Json]> {
        if let Self::Array(items) = self {
            Some(items)
        } else {
            None
        }
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(members) = self {
            Some(members)
        } else {
            None
        }
    }

    /// Whether it holds no NaN and no infinity, and so is standard JSON.
    pub fn is_finite(&self) -> bool {
        match self {
            Self::Float(number) => number.is_finite(),
            Self::Array(items) => items.iter().all(Self::is_finite),
            Self::Object(members) => members.values().all(Self::is_finite),
            _ => true,
        }
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::BigInt(a), Self::BigInt(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => {
                a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
            }
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Json {}

/// How many bytes at the start are printable ASCII other than `"` and `\`, and so are the same in JSON and out of it.
fn plain_prefix(bytes: &[u8]) -> usize {
    let special = |byte: u8| !(0x20..0x7f).contains(&byte) | (byte == b'"') | (byte == b'\\');
    // A block is tested without a branch, so that the compiler can use vector instructions.
    let blocks = bytes.as_chunks::<16>().0.iter();
    let skipped = 16
        * blocks
            .take_while(|block| !block.iter().fold(false, |any, &byte| any | special(byte)))
            .count();
    skipped
        + bytes[skipped..]
            .iter()
            .take_while(|&&byte| !special(byte))
            .count()
}
