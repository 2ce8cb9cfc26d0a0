//! Seeing a request without what differs between two honest runs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use hyper::HeaderMap;
use hyper::http::request::Parts;

use super::content::SPELLING;
use super::credentials::{Credentials, Known};
use super::{FAKE_KEY, Paths, Rules, rewrite_strings};
use crate::agents::profile::Profile;
use crate::canonical::Json;
use crate::components::catalog::{Catalog, Routed};
use crate::model::{Recording, Volatile};
use crate::redact::{Dropped, RedactError, Redactor};
use crate::server::http::head;

pub struct Lens {
    pub paths: Arc<Paths>,
    catalog: Arc<Catalog>,
    /// If absent, each request's User-Agent may name one.
    agent: Option<Arc<Profile>>,
    own: Arc<Rules>,
    known: Mutex<Known>,
    /// By the provider or profile that declares them.
    compiled: Mutex<HashMap<String, Arc<Rules>>>,
    harmless_hosts: Mutex<Vec<String>>,
}

/// What applies to one request.
pub struct View {
    /// What its provider declares, if it has one.
    pub declared: Recording,
    paths: Arc<Paths>,
    credentials: Credentials,
    rules: Vec<Arc<Rules>>,
}

impl Lens {
    /// `keys` are credentials that are known before any request brings them.
    pub fn new(
        catalog: Arc<Catalog>,
        agent: Option<Arc<Profile>>,
        own: &Volatile,
        paths: Paths,
        keys: &[String],
    ) -> Result<Self> {
        let lens = Self {
            paths: paths.into(),
            catalog,
            agent,
            own: Rules::compile(own)?.into(),
            known: Known::new(keys.iter().cloned().chain([FAKE_KEY.into()]).collect()).into(),
            compiled: Mutex::default(),
            harmless_hosts: Mutex::default(),
        };
        lens.agent
            .as_deref()
            .map(|agent| lens.rules_of_agent(agent))
            .transpose()?;
        Ok(lens)
    }

    pub async fn view(&self, request: &Parts) -> Result<View> {
        let credentials = self
            .known
            .lock()
            .unwrap()
            .learn(request.uri.query().unwrap_or_default(), &request.headers);
        let (head, mut declared, mut rules) =
            (head::masked(request), Recording::default(), Vec::new());
        if let Routed::To(provider) = self.catalog.route(&head).await? {
            declared = provider.description().await?.recording.clone();
            rules.push(self.rules(
                format!("the provider {}", provider.name),
                &declared.volatile,
            )?);
        }
        if let Some(agent) = self.agent.as_ref().or_else(|| Profile::recognise(&head)) {
            rules.push(self.rules_of_agent(agent)?);
        }
        rules.push(self.own.clone());
        Ok(View {
            declared,
            paths: self.paths.clone(),
            credentials,
            rules,
        })
    }

    /// The view once the response has come, whose headers may bring credentials of their own.
    pub fn answered(&self, view: View, headers: &HeaderMap) -> View {
        View {
            credentials: self.known.lock().unwrap().learn("", headers),
            ..view
        }
    }

    fn rules_of_agent(&self, agent: &Profile) -> Result<Arc<Rules>> {
        let mut hosts = self.harmless_hosts.lock().unwrap();
        let new: Vec<_> = agent
            .recording
            .harmless_hosts
            .iter()
            .filter(|host| !hosts.contains(host))
            .cloned()
            .collect();
        hosts.extend(new);
        self.rules(
            format!("agent profile {}", agent.name),
            &agent.recording.volatile,
        )
    }

    fn rules(&self, owner: String, volatile: &Volatile) -> Result<Arc<Rules>> {
        let mut compiled = self.compiled.lock().unwrap();
        if !compiled.contains_key(&owner) {
            compiled.insert(
                owner.clone(),
                Rules::compile(volatile).context(owner.clone())?.into(),
            );
        }
        Ok(compiled[&owner].clone())
    }

    /// Those of every agent that has been given or recognised.
    pub fn harmless_hosts(&self) -> Vec<String> {
        self.harmless_hosts.lock().unwrap().clone()
    }

    pub fn without_credentials(&self, text: String) -> String {
        self.known.lock().unwrap().all().hide(&text).unwrap_or(text)
    }
}

impl View {
    /// Takes out credentials, and puts markers in place of folders.
    pub fn scrub(&self, json: &mut Json) {
        rewrite_strings(json, &|text| {
            let hidden = self.credentials.hide(text);
            self.paths
                .hide(hidden.as_deref().unwrap_or(text))
                .or(hidden)
        });
    }

    pub fn scrub_bytes(&self, bytes: &mut [u8]) {
        self.credentials.overwrite(bytes);
    }

    /// What counts of a request, or of a client's message, in a form that may be stored and shown.
    pub async fn reduce(
        &self,
        mut document: Json,
        redactor: &Redactor,
    ) -> Result<Dropped, RedactError> {
        let mut route = None;
        if let Json::Object(members) = &mut document {
            members.remove(SPELLING.as_bytes());
            // It is no file's path, though it may start like the workspace's.
            route = members.remove_entry("path".as_bytes());
        }
        self.scrub(&mut document);
        if let (Json::Object(members), Some((name, mut route))) = (&mut document, route) {
            rewrite_strings(&mut route, &|text| self.credentials.hide(text));
            members.insert(name, route);
        }
        self.rules
            .iter()
            .for_each(|rules| rules.apply(&mut document));
        redactor.dropped(&document.canonical()).await
    }

    pub fn skips(&self, message: &Json) -> bool {
        self.rules.iter().any(|rules| rules.skips(message))
    }
}
