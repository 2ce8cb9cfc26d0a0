//! The environment variables that point an API's clients at the server.
//!
//! A provider declares their names in its [`Description`](super::Description). The host gives them
//! their values, for a wrapped command and for a test's session.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::is_default;

/// The variables that the clients of one API read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Variables {
    /// Each variable that holds a base URL, with the path that follows the server's URL in it.
    /// A name ends in `_BASE_URL`, `_API_BASE`, `_API_URL` or `_ENDPOINT`.
    #[serde(skip_serializing_if = "is_default")]
    pub base_urls: BTreeMap<String, String>,
    /// The variables without which a client refuses to start. They get the fake key.
    /// A name ends in `_KEY` or `_TOKEN`.
    #[serde(skip_serializing_if = "is_default")]
    pub keys: Vec<String>,
    /// Other names for the credentials. A client loses what they hold, but needs none of them.
    #[serde(skip_serializing_if = "is_default")]
    pub other_keys: Vec<String>,
    /// Variables of any other kind. Only a built-in provider may introduce one.
    #[serde(skip_serializing_if = "is_default")]
    pub presets: Vec<Preset>,
}

/// A value that a variable gets, unless the user has given it one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preset {
    /// The variable's name.
    pub name: String,
    /// The variable's value.
    pub value: String,
    /// The key variable that must be set for the preset to apply.
    pub beside_key: String,
}

impl Variables {
    /// Adds a variable that holds the server's URL and then `path`, such as `/v1` or nothing.
    pub fn base_url(mut self, name: &str, path: &str) -> Self {
        self.base_urls.insert(name.into(), path.into());
        self
    }

    /// Adds a variable that gets the fake key.
    pub fn key(mut self, name: &str) -> Self {
        self.keys.push(name.into());
        self
    }

    /// Adds another name for a credential.
    pub fn other_key(mut self, name: &str) -> Self {
        self.other_keys.push(name.into());
        self
    }
}
