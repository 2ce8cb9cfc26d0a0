//! Tells which real API a request is meant for, since every SDK is pointed at the same URL.
//!
//! The providers declare their APIs. The recorder asks here where to forward a request, and `import` asks
//! what path a client would have sent to parity.

use std::sync::Arc;

use anyhow::Result;
use wildmatch::WildMatch;

use crate::components::builtin;
use crate::components::catalog::{Catalog, Routed};
use crate::model::{Head, Upstream, Variables};

/// The clients of many APIs have this in their base URLs.
const SHARED_ROOT: &str = "/v1";

/// One real service, as its provider declares it.
pub struct Api {
    pub provider: String,
    pub declared: Upstream,
    /// What its clients' base URL has after the server's, such as `/v1`. The real base URL stands for that too.
    pub base_path: String,
}

/// The APIs of all providers, those of dropped-in ones first.
pub struct Apis {
    catalog: Arc<Catalog>,
    all: Vec<Api>,
}

impl Api {
    /// The variable that usually holds its base URL. It also names the API, in links and messages.
    pub fn name(&self) -> &str {
        &self.declared.base_urls[0]
    }

    /// What a client put after its base URL to make this path.
    pub fn after_base<'a>(&self, path: &'a str) -> &'a str {
        let rest = path.strip_prefix(&self.base_path);
        rest.filter(|rest| rest.starts_with('/')).unwrap_or(path)
    }

    /// Whether the request is under a root that only this API's clients are given.
    fn has_root_of(&self, head: &Head) -> bool {
        self.base_path != SHARED_ROOT && self.after_base(&head.path) != head.path
    }

    fn has_header_of(&self, head: &Head) -> bool {
        let mut names = self.declared.headers.iter();
        names.any(|name| head.header(name).is_some())
    }

    fn has_path_of(&self, head: &Head) -> bool {
        let mut patterns = self.declared.paths.iter();
        patterns.any(|pattern| WildMatch::new(pattern).matches(&head.path))
    }
}

impl Apis {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        let mut all = Vec::new();
        for provider in &catalog.providers {
            if let Some(variables) = provider.dropped_in_variables() {
                all.extend(declared_by(&provider.name, variables));
            }
        }
        for (provider, variables) in builtin::variables_by_provider() {
            all.extend(declared_by(provider, variables));
        }
        Self { catalog, all }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Api> {
        self.all.iter()
    }

    pub fn named(&self, name: &str) -> Option<&Api> {
        self.iter().find(|api| api.name() == name)
    }

    /// The API of a request, going by the first that tells of its route, its root, its headers and its path.
    pub async fn of(&self, head: &Head) -> Result<Option<&Api>> {
        let by_route = self.by_route(head).await?;
        let by_root = || self.iter().find(|api| api.has_root_of(head));
        let by_header = || self.iter().find(|api| api.has_header_of(head));
        let by_path = || self.iter().find(|api| api.has_path_of(head));
        Ok(by_route
            .or_else(by_root)
            .or_else(by_header)
            .or_else(by_path))
    }

    /// The API of a request that a provider serves.
    pub async fn by_route(&self, head: &Head) -> Result<Option<&Api>> {
        let Routed::To(provider) = self.catalog.route_by_ordinary_routes(head).await? else {
            return Ok(None);
        };
        let own = || self.iter().filter(|api| api.provider == provider.name);
        let recognising = own().find(|api| api.has_header_of(head) || api.has_path_of(head));
        Ok(recognising.or_else(|| own().last()))
    }
}

fn declared_by(provider: &str, variables: &Variables) -> Vec<Api> {
    let mut upstreams = variables.upstreams.clone();
    if upstreams.is_empty() && !variables.base_urls.is_empty() {
        upstreams.push(Upstream {
            base_urls: variables.base_urls.keys().cloned().collect(),
            keys: variables.keys.clone(),
            ..Upstream::default()
        });
    }

    let api = |declared: Upstream| {
        let base_path = variables.base_urls.get(&declared.base_urls[0]);
        Api {
            provider: provider.into(),
            base_path: base_path.cloned().unwrap_or_default(),
            declared,
        }
    };
    upstreams.into_iter().map(api).collect()
}
