//! What the recorder must know of an API, or of a client, without knowing its JSON.
//!
//! A path is written as a miss reports it, with `*` for any member or element: `$.body.input[*].id`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_default;

/// What a provider declares about its API, so that its traffic is redacted and matched well.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recording {
    /// The texts that a stream sends in pieces. The recorder joins each before it looks for secrets.
    #[serde(skip_serializing_if = "is_default")]
    pub fragments: Vec<Fragments>,
    /// Whether no text but the `fragments` goes on from one event to the next. If it is false, the
    /// recorder also joins and searches whatever stands in the same place in like events.
    #[serde(skip_serializing_if = "is_default")]
    pub self_contained: bool,
    /// Paths to token counts in a response or an event, which the redactor `v0` would take for secrets.
    #[serde(skip_serializing_if = "is_default")]
    pub counts: Vec<String>,
    /// What the API's clients send differently in each run.
    #[serde(skip_serializing_if = "is_default")]
    pub volatile: Volatile,
}

/// Strings in a stream's events that a client joins into one text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fragments {
    /// The paths of the strings in one event.
    pub at: Vec<String>,
    /// Names of members, anywhere on the way to a fragment, whose values tell one text from another.
    pub by: Vec<String>,
}

impl Fragments {
    /// The strings at the paths `at`, told apart by the members named in `by`.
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
    /// Paths to the volatile values in a request, or in a WebSocket client's message.
    #[serde(skip_serializing_if = "is_default")]
    pub fields: Vec<String>,
    /// Regular expressions for volatile text. If one has groups whose names start with `volatile`, only
    /// those groups are volatile.
    #[serde(skip_serializing_if = "is_default")]
    pub patterns: Vec<String>,
    /// Whole messages that a WebSocket client may send at any time.
    #[serde(skip_serializing_if = "is_default")]
    pub messages: Vec<Value>,
}

impl Recording {
    /// Declares fragments, token counts and volatile fields, and nothing else.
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
