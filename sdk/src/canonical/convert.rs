//! Makes a [`Json`] from Rust's own values, and converts to and from `serde_json`'s.

use serde_json::{Number, Value};

use super::text::Text;
use super::value::{Json, Object};

impl From<bool> for Json {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Json {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<u64> for Json {
    fn from(value: u64) -> Self {
        match i64::try_from(value) {
            Ok(signed) => Self::Int(signed),
            Err(_) => Self::BigInt(value.to_string().into()),
        }
    }
}

impl From<usize> for Json {
    fn from(value: usize) -> Self {
        Self::from(value as u64)
    }
}

impl From<f64> for Json {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl From<&str> for Json {
    fn from(value: &str) -> Self {
        Self::Text(value.into())
    }
}

impl From<String> for Json {
    fn from(value: String) -> Self {
        Self::Text(value.into())
    }
}

impl From<Text> for Json {
    fn from(value: Text) -> Self {
        Self::Text(value)
    }
}

impl From<Vec<Json>> for Json {
    fn from(value: Vec<Json>) -> Self {
        Self::Array(value)
    }
}

impl From<Object> for Json {
    fn from(value: Object) -> Self {
        Self::Object(value)
    }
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
            Value::Number(number) => from_number(&number),
            Value::String(text) => text.into(),
            Value::Array(items) => items.into_iter().collect(),
            Value::Object(members) => {
                let convert = |(key, value): (String, Value)| (key.into(), value.into());
                Self::Object(members.into_iter().map(convert).collect())
            }
        }
    }
}

fn from_number(number: &Number) -> Json {
    if let Some(signed) = number.as_i64() {
        signed.into()
    } else if let Some(unsigned) = number.as_u64() {
        unsigned.into()
    } else {
        number.as_f64().map_or(Json::Null, Json::Float)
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
