//! Taking a JSON object apart, with errors that name the member and never quote its value.

use anyhow::{Context, Result, bail};

use crate::canonical::{Json, Object};
use crate::text::excerpt;

/// The members that have not been taken yet.
pub struct Fields(pub Object);

impl Fields {
    pub fn of(value: Json) -> Result<Self> {
        if let Json::Object(members) = value {
            Ok(Self(members))
        } else {
            bail!("it must be an object")
        }
    }

    pub fn take(&mut self, name: &str) -> Result<Json> {
        self.0
            .remove(name.as_bytes())
            .with_context(|| format!("`{name}` is missing"))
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

    fn typed<T>(
        &mut self,
        name: &str,
        kind: &str,
        read: impl FnOnce(Json) -> Option<T>,
    ) -> Result<T> {
        read(self.take(name)?).with_context(|| format!("`{name}` must be {kind}"))
    }

    pub fn text(&mut self, name: &str) -> Result<String> {
        self.typed(name, "a string", |value| value.as_str().map(Into::into))
    }

    pub fn texts(&mut self, name: &str) -> Result<Vec<String>> {
        self.typed(name, "an array of strings", |list| {
            list.as_array()?
                .iter()
                .map(|item| item.as_str().map(Into::into))
                .collect()
        })
    }

    pub fn flag(&mut self, name: &str) -> Result<bool> {
        self.typed(name, "true or false", |value| {
            if let Json::Bool(truth) = value {
                Some(truth)
            } else {
                None
            }
        })
    }

    pub fn count(&mut self, name: &str) -> Result<u64> {
        self.typed(name, "a non-negative integer", |value| {
            value.as_i64()?.try_into().ok()
        })
    }

    pub fn number(&mut self, name: &str) -> Result<f64> {
        self.typed(name, "a number", |value| value.as_f64())
    }

    pub fn array(&mut self, name: &str) -> Result<Vec<Json>> {
        self.typed(name, "an array", |value| {
            if let Json::Array(items) = value {
                Some(items)
            } else {
                None
            }
        })
    }

    pub fn object(&mut self, name: &str) -> Result<Json> {
        self.typed(name, "an object", |value| {
            matches!(value, Json::Object(_)).then_some(value)
        })
    }

    /// Fails if any member is left.
    pub fn finish(self) -> Result<()> {
        match self.0.keys().next() {
            Some(key) => bail!("unknown member `{}`", excerpt(&key.to_string(), 60)),
            None => Ok(()),
        }
    }
}
