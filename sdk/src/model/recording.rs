//! What the recorder must know of an API, or of a client, without knowing its JSON.
//!
//! A path is written as a miss reports it, with `*` for any member or element: `$.body.input[*].id`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recording {
    #[serde(skip_serializing_if = "is_default")]
    pub fragments: Vec<Fragments>,
    /// No other text goes on from one event to the next. Otherwise the recorder also searches, joined,
    /// whatever stands in the same place in like events.
    #[serde(skip_serializing_if = "is_default")]
    pub self_contained: bool,
    /// Paths to token counts in a response or an event, which the redactor `v0` would take for secrets.
    #[serde(skip_serializing_if = "is_default")]
    pub counts: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub volatile: Volatile,
}

/// Strings in a stream's events that a client joins into one text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fragments {
    /// Paths in one event.
    pub at: Vec<String>,
    /// Names of members, anywhere on the way to a fragment, whose values tell one text from another.
    pub by: Vec<String>,
}

impl Fragments {
    pub fn new(at: &[&str], by: &[&str]) -> Self {
        Self {
            at: owned(at),
            by: owned(by),
        }
    }
}

/// What differs between two runs of the same thing, and so does not count when a request is matched.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Volatile {
    /// Paths in a request, or in a WebSocket client's message.
    #[serde(skip_serializing_if = "is_default")]
    pub fields: Vec<String>,
    /// Regular expressions. If one has groups whose names start with `volatile`, only they are.
    #[serde(skip_serializing_if = "is_default")]
    pub patterns: Vec<String>,
    /// Whole messages that a WebSocket client may send at any time.
    #[serde(skip_serializing_if = "is_default")]
    pub messages: Vec<Value>,
}

impl Recording {
    pub fn new(
        fragments: impl Into<Vec<Fragments>>,
        counts: &[&str],
        volatile_fields: &[&str],
    ) -> Self {
        let volatile = Volatile {
            fields: owned(volatile_fields),
            ..Volatile::default()
        };
        Self {
            fragments: fragments.into(),
            self_contained: false,
            counts: owned(counts),
            volatile,
        }
    }
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.into()).collect()
}
