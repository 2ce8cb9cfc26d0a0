//! The environment of the program under test. The one list of the SDKs' variables is here.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::recording::traffic::FAKE_KEY;

/// Where an SDK looks for its API.
struct BaseUrl {
    variable: &'static str,
    /// What the SDK expects after the server's address.
    path: &'static str,
}

const fn base_url(variable: &'static str, path: &'static str) -> BaseUrl {
    BaseUrl { variable, path }
}

const BASE_URLS: [BaseUrl; 8] = [
    base_url("PARITY_URL", ""),
    base_url("MOCK_ANTHROPIC_BASE_URL", ""),
    base_url("ANTHROPIC_BASE_URL", ""),
    base_url("OPENAI_BASE_URL", "/v1"),
    base_url("OPENAI_API_BASE", "/v1"),
    base_url("AZURE_OPENAI_ENDPOINT", ""),
    base_url("GOOGLE_GEMINI_BASE_URL", ""),
    base_url("GOOGLE_VERTEX_BASE_URL", ""),
];

/// The variables without which an SDK refuses to start.
const KEYS: [&str; 5] = [
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "AZURE_OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "DEEPGRAM_API_KEY",
];

/// Other names for the same credentials, which are replaced only where they are set.
pub const OTHER_KEYS: [&str; 5] = [
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "AZURE_OPENAI_AD_TOKEN",
    "GOOGLE_API_KEY",
];

const PROXIES: [&str; 6] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
];
const HTTPS_PROXIES: [&str; 2] = ["HTTPS_PROXY", "https_proxy"];
/// The variables that list the hosts for which no proxy is asked.
const DIRECT_HOSTS: [&str; 2] = ["NO_PROXY", "no_proxy"];
const LOOPBACK_HOSTS: &str = "127.0.0.1,localhost,::1";

/// The base URLs that point every SDK at the server at `url`, and a fake key for each.
pub fn sdk_variables(url: &str) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for BaseUrl { variable, path } in BASE_URLS {
        variables.push((variable.to_owned(), format!("{url}{path}")));
    }
    for variable in KEYS {
        variables.push((variable.to_owned(), FAKE_KEY.to_owned()));
    }
    variables
}

/// Makes the server at `url` a program's proxy for all that is not on this machine.
pub fn proxy_variables(url: &str) -> Vec<(OsString, OsString)> {
    let mut variables = Vec::new();
    for name in PROXIES {
        variables.push((name.into(), url.into()));
    }
    for name in DIRECT_HOSTS {
        variables.push((name.into(), LOOPBACK_HOSTS.into()));
    }
    variables
}

/// The variables of the user, or of the command that is made from them.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn of_this_process() -> Self {
        Self(std::env::vars_os().collect())
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn remove(&mut self, name: &OsStr) {
        self.0.remove(name);
    }

    /// A variable's text, without the space around it. One that is blank counts as unset.
    pub fn text(&self, name: &str) -> Option<&str> {
        let text = self.0.get(OsStr::new(name))?.to_str()?.trim();
        (!text.is_empty()).then_some(text)
    }

    /// A variable that names a file or a folder.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        let value = self.0.get(OsStr::new(name))?;
        (!value.is_empty()).then(|| value.into())
    }

    /// The API keys that the user has set.
    pub fn real_keys(&self) -> Vec<String> {
        let names = KEYS.into_iter().chain(OTHER_KEYS);
        let keys = names.filter_map(|name| self.text(name));
        keys.map(str::to_owned).collect()
    }

    /// Points every SDK at the server at `url`. Unless the keys are kept, fake ones take their place.
    pub(super) fn point_at(&mut self, url: &str, keep_keys: bool) {
        for (name, value) in sdk_variables(url) {
            let is_key = KEYS.contains(&name.as_str());
            if !(is_key && keep_keys) {
                self.set(name, value);
            }
        }
        for name in OTHER_KEYS {
            if !keep_keys && self.text(name).is_some() {
                self.set(name, FAKE_KEY);
            }
        }
        // A proxy that the user has set must not be asked for the server.
        self.reach_directly("127.0.0.1");
    }

    /// Makes the server at `url` the proxy for HTTPS, unless the user has set a proxy.
    ///
    /// Plain HTTP is left alone, since that is how tests call their own servers, by any name.
    pub(super) fn offer_https_proxy(&mut self, url: &str) {
        if PROXIES.iter().any(|name| self.text(name).is_some()) {
            return;
        }
        for name in HTTPS_PROXIES {
            self.set(name, url);
        }
        self.reach_directly("localhost,::1");
    }

    /// Adds to the hosts for which no proxy is asked.
    fn reach_directly(&mut self, hosts: &str) {
        for name in DIRECT_HOSTS {
            let list = self.0.entry(name.into()).or_default();
            if !list.is_empty() {
                list.push(",");
            }
            list.push(hosts);
        }
    }

    pub(super) fn into_variables(self) -> Vec<(OsString, OsString)> {
        self.0.into_iter().collect()
    }
}
