//! Takes out of traffic what differs between two honest runs: credentials, folders and volatile values.
//!
//! A recording or a replay has one [`Normaliser`]. It gives each request a [`View`], which knows what
//! applies to that call and reduces the request to what counts in a match.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use hyper::HeaderMap;
use hyper::http::request::Parts;

use super::credentials::{Credentials, FAKE_KEY, KnownCredentials};
use super::event::Payload;
use super::former_folders::FormerFolders;
use super::json::{make_whole_numbers_integers, rewrite_strings};
use super::paths::Paths;
use super::rules::Rules;
use crate::agents::profile::Profile;
use crate::canonical::Json;
use crate::components::catalog::{Catalog, Origin, Routed};
use crate::http::{address, head};
use crate::model::{Head, Recording, Volatile};
use crate::redact::{Dropped, RedactError, Redactor};

/// The member of a request's document that holds the path of its URL.
const URL_PATH: &str = "path";
/// The member that names its provider, where the path does not.
const API: &str = "api";
/// The endpoints of OpenAI that format 1 of a recording's inputs knows, below their root.
const ENDPOINTS_OF_FORMAT_1: [&str; 5] = [
    "/chat/completions",
    "/responses",
    "/responses/input_tokens",
    "/embeddings",
    "/audio/transcriptions",
];

/// Knows what may differ between runs, and learns more from the traffic that it sees.
pub struct Normaliser {
    /// This run's folders.
    pub paths: Arc<Paths>,
    pub catalog: Arc<Catalog>,
    /// Whether it is for a test's cassette. There `1.0` counts as `1`, since a formatter may write one for the other.
    /// And as that has several APIs, a request names its provider if its path alone would lead to another.
    pub is_for_a_test: bool,
    /// The agent that the user named. Without one, each request's User-Agent may name one.
    agent: Option<Arc<Profile>>,
    users_rules: Arc<Rules>,
    credentials: Mutex<KnownCredentials>,
    /// The rules of each provider and profile that has been met, by who declares them.
    compiled: Mutex<HashMap<String, Arc<Rules>>>,
    harmless_hosts: Mutex<Vec<String>>,
}

/// What applies to one call.
#[derive(Clone)]
pub struct View {
    /// What the call's provider declares about its API. It is empty if no provider serves the route.
    pub declared: Recording,
    /// The folders that are hidden in the request and restored in the answer.
    pub paths: Arc<Paths>,
    /// Under replay, the folders of the run that was recorded.
    pub former_folders: Arc<FormerFolders>,
    this_runs_paths: Arc<Paths>,
    credentials: Credentials,
    rules: Vec<Arc<Rules>>,
    /// The provider's name, if that is to count in a match.
    api: Option<String>,
    equates_numbers: bool,
}

impl Normaliser {
    /// `volatile` is what the user declared. `keys` are credentials that are known before any request.
    pub fn new(
        catalog: Arc<Catalog>,
        agent: Option<Arc<Profile>>,
        volatile: &Volatile,
        paths: Paths,
        keys: &[String],
    ) -> Result<Self> {
        let mut keys = keys.to_vec();
        keys.push(FAKE_KEY.into());

        let normaliser = Self {
            paths: paths.into(),
            catalog,
            is_for_a_test: false,
            agent,
            users_rules: Rules::compile(volatile)?.into(),
            credentials: KnownCredentials::new(keys).into(),
            compiled: Mutex::default(),
            harmless_hosts: Mutex::default(),
        };
        // A bad rule in the profile is refused now, and not at the first request.
        if let Some(agent) = &normaliser.agent {
            normaliser.meet_agent(agent)?;
        }
        Ok(normaliser)
    }

    /// Learns the request's credentials, and finds the rules of its provider and its agent.
    pub async fn view(&self, request: &Parts) -> Result<View> {
        let query = request.uri.query().unwrap_or_default();
        let credentials = self.learn(query, &request.headers);

        let head = head::masked(request);
        let mut declared = Recording::default();
        let mut rules = Vec::new();
        let mut api = None;
        if let Routed::To(provider) = self.catalog.route(&head).await? {
            if self.is_for_a_test && !self.is_told_by_path(&provider.name, &head).await? {
                api = Some(provider.name.clone());
            }
            declared = provider.description().await?.recording.clone();
            if provider.origin != Origin::BuiltIn || is_route_of_format_1(request.uri.path()) {
                let owner = format!("the provider {}", provider.name);
                rules.push(self.rules_of(owner, &declared.volatile)?);
            }
        }
        if let Some(agent) = self.agent.as_ref().or_else(|| Profile::recognise(&head)) {
            rules.push(self.meet_agent(agent)?);
        }
        rules.push(self.users_rules.clone());

        let mut paths = self.paths.clone();
        if paths.maps_server
            && let Some(url) = address::own_url(request)
        {
            paths = paths.with_server(url).into();
        }
        Ok(View {
            declared,
            paths: paths.clone(),
            former_folders: Arc::default(),
            this_runs_paths: paths,
            credentials,
            rules,
            api,
            equates_numbers: self.is_for_a_test,
        })
    }

    /// Several APIs have `/v1/models`, for example, and only a header says which is meant.
    async fn is_told_by_path(&self, provider: &str, head: &Head) -> Result<bool> {
        let without_headers = Head {
            method: head.method.clone(),
            path: head.path.clone(),
            ..Head::default()
        };
        let routed = self.catalog.route(&without_headers).await?;
        Ok(matches!(routed, Routed::To(found) if found.name == provider))
    }

    /// The view once the response has come, whose headers may bring credentials of their own.
    pub fn answered(&self, view: View, headers: &HeaderMap) -> View {
        View {
            credentials: self.learn("", headers),
            ..view
        }
    }

    fn learn(&self, query: &str, headers: &HeaderMap) -> Credentials {
        self.credentials.lock().unwrap().learn(query, headers)
    }

    /// Notes the agent's harmless hosts, and returns its rules.
    fn meet_agent(&self, agent: &Profile) -> Result<Arc<Rules>> {
        let mut hosts = self.harmless_hosts.lock().unwrap();
        for host in &agent.recording.harmless_hosts {
            if !hosts.contains(host) {
                hosts.push(host.clone());
            }
        }
        drop(hosts);

        let owner = format!("agent profile {}", agent.name);
        self.rules_of(owner, &agent.recording.volatile)
    }

    /// Compiles what `owner` declares, the first time that it is met.
    fn rules_of(&self, owner: String, volatile: &Volatile) -> Result<Arc<Rules>> {
        let mut compiled = self.compiled.lock().unwrap();
        if let Some(rules) = compiled.get(&owner) {
            return Ok(rules.clone());
        }

        let rules = Arc::new(Rules::compile(volatile).context(owner.clone())?);
        compiled.insert(owner, rules.clone());
        Ok(rules)
    }

    /// The hosts that are declared harmless by any agent that was named or has been recognised.
    pub fn harmless_hosts(&self) -> Vec<String> {
        self.harmless_hosts.lock().unwrap().clone()
    }

    /// Has the redactor hide the credentials that the traffic brought in the calls that came before them too.
    pub fn teach_credentials(&self, redactor: &Redactor) {
        for credential in self.credentials.lock().unwrap().only_learnt() {
            redactor.remember(credential);
        }
    }

    /// Masks every credential that is known by now.
    pub fn without_credentials(&self, text: String) -> String {
        let credentials = self.credentials.lock().unwrap().all();
        credentials.hide(&text).unwrap_or(text)
    }
}

/// Whether a built-in provider's volatile values count as such at this path. Recordings do not store
/// them, so to apply them on a route that was added later would change the fingerprints made there.
fn is_route_of_format_1(path: &str) -> bool {
    let below_root = ["/v1", "/openai/v1", "/openai"]
        .iter()
        .find_map(|root| path.strip_prefix(root));
    let Some(below_root) = below_root else {
        return false;
    };
    let is_deployed = path.starts_with("/openai/deployments/")
        && ENDPOINTS_OF_FORMAT_1
            .iter()
            .any(|ending| path.ends_with(ending));
    let is_on_vertex = path.starts_with("/v1/projects/") && path.contains("/publishers/");
    let is_anthropics = matches!(path, "/v1/messages" | "/v1/messages/count_tokens");
    ENDPOINTS_OF_FORMAT_1.contains(&below_root)
        || is_deployed
        || is_on_vertex
        || is_anthropics
        || path == "/v1/listen"
}

impl View {
    /// Takes out credentials, and puts markers in place of folders.
    pub fn scrub(&self, json: &mut Json) {
        rewrite_strings(json, &|text| self.scrubbed(text));
    }

    /// The text with a marker in place of each credential, if it has any.
    pub fn without_credentials(&self, text: &str) -> Option<String> {
        self.credentials.hide(text)
    }

    /// One text as [`Self::scrub`] leaves it, if that changes it.
    pub fn scrubbed(&self, text: &str) -> Option<String> {
        let without_credentials = self.credentials.hide(text);
        let so_far = without_credentials.as_deref().unwrap_or(text);
        self.paths.hide(so_far).or(without_credentials)
    }

    /// Overwrites the credentials in a payload's audio or other bytes, which no redactor is shown.
    pub fn scrub_bytes(&self, payload: &mut Payload) {
        if let Some(bytes) = payload.opaque_bytes() {
            self.credentials.overwrite(bytes);
        }
    }

    /// What counts of a request or of a client's message, in a form that may be stored and shown.
    pub async fn reduce(
        &self,
        mut document: Json,
        redactor: &Redactor,
    ) -> Result<Dropped, RedactError> {
        // The path of a URL is no file's path, though it may start like the workspace's.
        let url_path = document.get_mut(URL_PATH).map(std::mem::take);
        self.scrub(&mut document);
        if let Some(mut url_path) = url_path
            && let Some(slot) = document.get_mut(URL_PATH)
        {
            rewrite_strings(&mut url_path, &|text| self.credentials.hide(text));
            *slot = url_path;
            if let (Some(api), Json::Object(members)) = (&self.api, &mut document) {
                members.insert(API.into(), api.as_str().into());
            }
        }

        for rules in &self.rules {
            rules.apply(&mut document);
        }
        if self.equates_numbers {
            make_whole_numbers_integers(&mut document);
        }
        redactor.dropped(&document.canonical()).await
    }

    /// Something that the client sent besides its request, as it is stored and as it is compared.
    pub async fn reduce_payload(&self, mut payload: Payload, redactor: &Redactor) -> Result<Json> {
        let document = payload.document();
        if matches!(payload, Payload::Audio(_)) {
            self.scrub_bytes(&mut payload);
            return payload.complete(document);
        }
        let reduced = self.reduce(document, redactor).await?;
        Ok(reduced.json.parse()?)
    }

    /// Whether a client may send this WebSocket message at any time, or not at all.
    pub fn skips(&self, message: &Json) -> bool {
        self.rules.iter().any(|rules| rules.skips(message))
    }

    /// The other ways to take the folders in a document that has not matched, the likeliest first.
    ///
    /// A path in it may be fixed text that did not move with the run. Either all of its paths are, and
    /// the recorder saw the very same text, or only those that name a former folder.
    pub fn alternatives(&self, document: &Json) -> Vec<Self> {
        if self.this_runs_paths.is_empty() {
            return Vec::new();
        }
        let former = self.former_folders.named_in(document);
        let with_paths = |paths: Paths| Self {
            paths: paths.into(),
            ..self.clone()
        };
        vec![
            with_paths(self.this_runs_paths.as_recorded(&former)),
            with_paths(self.this_runs_paths.also_hiding(&former)),
        ]
    }
}
