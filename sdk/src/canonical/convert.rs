//! To and from Rust's own values, and `serde_json`'s.

use serde_json::Value;

use super::{Json, Object, Text};

macro_rules! from {
    ($($source:ty => $make:expr,)*) => {
        $(impl From<$source> for Json {
            fn from(value: $source) -> Self {
                ($make)(value)
            }
        })*
    };
}

from! {
    bool => Json::Bool,
    i64 => Json::Int,
    u64 => |number: u64| i64::try_from(number).map_or_else(|_| Json::BigInt(number.to_string().into()), Json::Int),
    usize => |number: usize| Json::from(number as u64),
    f64 => Json::Float,
    &str => |text: &str| Json::Text(text.into()),
    String => |text: String| Json::Text(text.into()),
    Text => Json::Text,
    Vec<Json> => Json::Array,
    Object => Json::Object,
}

impl<T: Into<Json>> FromIterator<T> for Json {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(truth) => truth.into(),
            Value::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(signed), _) => signed.into(),
                (_, Some(unsigned)) => unsigned.into(),
                _ => number.as_f64().map_or(Self::Null, Self::Float),
            },
            Value::String(text) => text.into(),
            Value::Array(items) => items.into_iter().collect(),
            Value::Object(members) => Self::Object(
                members
                    .into_iter()
                    .map(|(key, value)| (key.into(), value.into()))
                    .collect(),
            ),
        }
    }
}

impl Json {
    /// The nearest `serde_json` value: a huge integer is rounded, a lone surrogate is U+FFFD, and NaN is null.
    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => (*truth).into(),
            Self::Int(number) => (*number).into(),
            Self::BigInt(digits) => digits.parse().map_or(Value::Null, Value::Number),
            Self::Float(number) => (*number).into(),
            Self::Text(text) => text.to_string().into(),
            Self::Array(items) => items.iter().map(Self::to_value).collect(),
            Self::Object(members) => members
                .iter()
                .map(|(key, value)| (key.to_string(), value.to_value()))
                .collect(),
        }
    }
}
