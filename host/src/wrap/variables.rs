//! The environment of the program under test. The providers declare which variables point it at a server.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::model::Variables;
use crate::recording::recorder::SIGNING_VARIABLES;
use crate::recording::traffic::FAKE_KEY;
use crate::server::base_urls;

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

    /// All the variables that have a text.
    pub fn texts(&self) -> BTreeMap<String, String> {
        let names = self.0.keys().filter_map(|name| name.to_str());
        let with_text = |name: &str| Some((name.to_owned(), self.text(name)?.to_owned()));
        names.filter_map(with_text).collect()
    }

    /// A variable that names a file or a folder.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        let value = self.0.get(OsStr::new(name))?;
        (!value.is_empty()).then(|| value.into())
    }

    /// The API keys that the user has set.
    pub fn real_keys(&self, declared: &Variables) -> Vec<String> {
        let names = declared.keys.iter().chain(&declared.other_keys);
        let keys = names.filter_map(|name| self.text(name));
        keys.map(str::to_owned).collect()
    }

    /// Points every SDK at the server at `url`. Unless the keys are kept, fake ones take their place.
    pub(super) fn point_at(&mut self, declared: &Variables, url: &str, keep_keys: bool) {
        for (name, value) in base_urls(declared, url) {
            self.set(name, value);
        }
        if !keep_keys {
            self.replace_keys(declared);
        }
        for preset in &declared.presets {
            if self.text(&preset.name).is_none() && self.text(&preset.beside_key).is_some() {
                self.set(&preset.name, &preset.value);
            }
        }
        // A proxy that the user has set must not be asked for the server.
        self.reach_directly("127.0.0.1");
    }

    /// The same for `record`, which leaves a command the real keys that it has.
    pub(super) fn point_at_recorder(&mut self, declared: &Variables, url: &str) {
        // Many machines have AWS's credentials, so they say nothing about the other APIs' keys.
        let mut signing = self.0.clone();
        signing.retain(|name, _| SIGNING_VARIABLES.iter().any(|known| name == known));
        self.0.retain(|name, _| !signing.contains_key(name));

        // Where a real key is set, a fake one beside it could be the one that the client picks.
        let keep_keys = !self.real_keys(declared).is_empty();
        self.point_at(declared, url, keep_keys);
        self.0.extend(signing);
    }

    fn replace_keys(&mut self, declared: &Variables) {
        for name in &declared.keys {
            self.set(name, FAKE_KEY);
        }
        for name in &declared.other_keys {
            if self.text(name).is_some() {
                self.set(name, FAKE_KEY);
            }
        }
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
