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
    /// A name ends in `_BASE_URL`, `_API_BASE`, `_API_URL`, `_ENDPOINT` or `_HOST`, or starts with
    /// `AWS_ENDPOINT_URL_`.
    #[serde(skip_serializing_if = "is_default")]
    pub base_urls: BTreeMap<String, String>,
    /// The variables without which a client refuses to start. They get the fake key.
    /// A name ends in `_KEY`, `_KEY_ID` or `_TOKEN`.
    #[serde(skip_serializing_if = "is_default")]
    pub keys: Vec<String>,
    /// Other names for the credentials. A client loses what they hold, but needs none of them.
    #[serde(skip_serializing_if = "is_default")]
    pub other_keys: Vec<String>,
    /// Variables of any other kind. Only a built-in provider may introduce one.
    #[serde(skip_serializing_if = "is_default")]
    pub presets: Vec<Preset>,
    /// Where requests go while a test's cassette is recorded. A request takes the first that recognises
    /// it, or else the last. With none, it goes to the first base URL that is set, with the first key.
    #[serde(skip_serializing_if = "is_default")]
    pub upstreams: Vec<Upstream>,
}

/// One real service that speaks the provider's API.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Upstream {
    /// The variables that may hold its base URL. The first that the user has set counts.
    pub base_urls: Vec<String>,
    /// Its base URL if none of those is set. Only a built-in provider may introduce one.
    /// `{region}` stands for the AWS region of the request.
    #[serde(skip_serializing_if = "is_default")]
    pub vendor_url: Option<String>,
    /// The variables that may hold its key, likewise. One that ends in `_TOKEN` is sent as a bearer token.
    #[serde(skip_serializing_if = "is_default")]
    pub keys: Vec<String>,
    /// It recognises a request that has one of these headers, even one that no route serves.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<String>,
    /// It recognises a request with one of these paths too. `*` is any text.
    #[serde(skip_serializing_if = "is_default")]
    pub paths: Vec<String>,
    /// Whether it takes AWS's signatures, so that the recorder signs its requests anew.
    #[serde(skip_serializing_if = "is_default")]
    pub signed: bool,
}

impl Upstream {
    /// A service whose base URL and key are in these variables.
    pub fn new(base_urls: &[&str], keys: &[&str]) -> Self {
        Self {
            base_urls: base_urls.iter().map(|&name| name.into()).collect(),
            keys: keys.iter().map(|&name| name.into()).collect(),
            ..Self::default()
        }
    }

    /// Gives it a base URL for when the user has set none.
    pub fn vendor_url(mut self, url: &str) -> Self {
        self.vendor_url = Some(url.into());
        self
    }

    /// Has it recognise requests by a header.
    pub fn header(mut self, name: &str) -> Self {
        self.headers.push(name.into());
        self
    }

    /// Has it recognise requests by their path.
    pub fn path(mut self, pattern: &str) -> Self {
        self.paths.push(pattern.into());
        self
    }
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

    /// Adds a real service, after those that it has.
    pub fn upstream(mut self, upstream: Upstream) -> Self {
        self.upstreams.push(upstream);
        self
    }
}
