//! Taking a JSON object apart, with errors that name the member and never quote its value.
//!
//! A pack's files and the bodies of the capture and play routes are read with it.

use anyhow::{Context, Result, bail};

use crate::canonical::{Json, Object};
use crate::text::excerpt;

/// How much of an unknown member's name an error shows.
const MAX_SHOWN_NAME: usize = 60;

/// The members of an object that have not been taken yet. Each method that reads a member takes it.
pub struct Fields(Object);

impl Fields {
    pub fn of(value: Json) -> Result<Self> {
        match value {
            Json::Object(members) => Ok(Self(members)),
            _ => bail!("it must be an object"),
        }
    }

    /// Whether the member is there, even if it is null.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name.as_bytes())
    }

    pub fn take(&mut self, name: &str) -> Result<Json> {
        let member = self.0.remove(name.as_bytes());
        member.with_context(|| format!("`{name}` is missing"))
    }

    /// Reads a member with one of the other methods, unless it is absent or null.
    pub fn optional<T>(
        &mut self,
        name: &str,
        read: fn(&mut Self, &str) -> Result<T>,
    ) -> Result<Option<T>> {
        if matches!(self.0.get(name.as_bytes()), None | Some(Json::Null)) {
            self.0.remove(name.as_bytes());
            return Ok(None);
        }
        read(self, name).map(Some)
    }

    /// Takes a member and converts it. `kind` says what it must be, for when `convert` refuses it.
    fn take_as<T>(
        &mut self,
        name: &str,
        kind: &str,
        convert: impl FnOnce(Json) -> Option<T>,
    ) -> Result<T> {
        convert(self.take(name)?).with_context(|| format!("`{name}` must be {kind}"))
    }

    pub fn text(&mut self, name: &str) -> Result<String> {
        self.take_as(name, "a string", |value| to_string(&value))
    }

    pub fn texts(&mut self, name: &str) -> Result<Vec<String>> {
        self.take_as(name, "an array of strings", |list| {
            list.as_array()?.iter().map(to_string).collect()
        })
    }

    pub fn flag(&mut self, name: &str) -> Result<bool> {
        self.take_as(name, "true or false", |value| match value {
            Json::Bool(truth) => Some(truth),
            _ => None,
        })
    }

    pub fn count(&mut self, name: &str) -> Result<u64> {
        self.take_as(name, "a non-negative integer", |value| {
            value.as_i64()?.try_into().ok()
        })
    }

    pub fn number(&mut self, name: &str) -> Result<f64> {
        self.take_as(name, "a number", |value| value.as_f64())
    }

    pub fn array(&mut self, name: &str) -> Result<Vec<Json>> {
        self.take_as(name, "an array", |value| match value {
            Json::Array(items) => Some(items),
            _ => None,
        })
    }

    pub fn object(&mut self, name: &str) -> Result<Json> {
        self.take_as(name, "an object", |value| match value {
            Json::Object(_) => Some(value),
            _ => None,
        })
    }

    /// Gives up the members that are left, for an object that may have any others.
    pub fn into_rest(self) -> Object {
        self.0
    }

    /// Fails if any member is left.
    pub fn finish(self) -> Result<()> {
        let Some(unknown) = self.0.keys().next() else {
            return Ok(());
        };
        let name = excerpt(&unknown.to_string(), MAX_SHOWN_NAME);
        bail!("unknown member `{name}`")
    }
}

fn to_string(value: &Json) -> Option<String> {
    value.as_str().map(Into::into)
}
