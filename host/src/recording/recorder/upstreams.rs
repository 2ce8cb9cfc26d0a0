//! Where the proxy sends each request: to the one upstream of `parity record`, or to that of the request's own API.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use hyper::http::request::Parts;

use super::links::Links;
use super::signing::{Scope, Signer, is_region};
use super::upstream::{Key, Upstream};
use crate::http::address::{LINK_PREFIX, LinkedTo, own_url};
use crate::http::head;
use crate::recording::traffic::{Api, Apis};

/// The name in the links to the upstream of `parity record`.
const ONLY_UPSTREAM: &str = "api";
/// A variable whose name ends so holds a bearer token.
const TOKEN_ENDING: &str = "_TOKEN";
/// What stands for the request's AWS region in a vendor's URL.
const REGION: &str = "{region}";
/// The variables that say the region of a request that has no signature to say it.
const REGION_VARIABLES: [&str; 2] = ["AWS_REGION", "AWS_DEFAULT_REGION"];

pub struct Upstreams {
    apis: Apis,
    /// The user's environment, without the variables that are blank.
    variables: BTreeMap<String, String>,
    /// If present, it gets every request.
    only: Option<Arc<Upstream>>,
    /// The upstream of each API that has been called, by the API's name and its base URL.
    by_api: Mutex<HashMap<String, Arc<Upstream>>>,
}

/// Where one request goes.
pub struct Target {
    pub(super) upstream: Arc<Upstream>,
    /// The request's whole path at the upstream.
    pub(super) path: String,
    /// Absent if the request does not say by what name its client knows the server.
    pub(super) links: Option<Links>,
}

impl Upstreams {
    /// Each API gets its own requests, at the base URL and with the key that `variables` have for it.
    pub fn by_api(apis: Apis, variables: BTreeMap<String, String>) -> Self {
        Self {
            apis,
            variables,
            only: None,
            by_api: Mutex::default(),
        }
    }

    /// One upstream gets all requests.
    pub fn only(upstream: Upstream, apis: Apis, variables: BTreeMap<String, String>) -> Self {
        let upstream = upstream.signed_by(Signer::from_variables(&variables, false));
        Self {
            only: Some(upstream.into()),
            ..Self::by_api(apis, variables)
        }
    }

    /// With one upstream for all, this never fails.
    pub async fn target(&self, request: &Parts) -> Result<Target> {
        let linked_to = request.extensions.get::<LinkedTo>();
        let api = match linked_to {
            Some(LinkedTo(name)) => Ok(self.apis.named(name)),
            None => self.apis.of(&head::masked(request)).await,
        };

        let mut path = request.uri.path();
        let mut link_prefix = String::new();
        let upstream = match &self.only {
            Some(only) => {
                if let Ok(Some(api)) = api
                    && self.is_sdks_base_url(only, api)
                    && linked_to.is_none()
                {
                    path = api.after_base(path);
                }
                if only.has_path() {
                    link_prefix = format!("{LINK_PREFIX}{ONLY_UPSTREAM}");
                }
                only.clone()
            }
            None => {
                let api = api?.context(
                    "no provider says which API this request is for, so it cannot be forwarded",
                )?;
                if linked_to.is_none() {
                    path = api.after_base(path);
                }
                link_prefix = format!("{LINK_PREFIX}{}", api.name());
                self.upstream_of(api, request)?
            }
        };

        let links = own_url(request).map(|url| Links {
            origin: upstream.origin(),
            through_parity: url + &link_prefix,
            turns_paths: self.only.is_none(),
        });
        let path = match linked_to {
            Some(_) => path.to_owned(),
            None => upstream.path_to(path),
        };
        Ok(Target {
            upstream,
            path,
            links,
        })
    }

    /// Whether `--upstream` is what the API's own SDK takes, and so stands for the client's `/v1` too.
    fn is_sdks_base_url(&self, upstream: &Upstream, api: &Api) -> bool {
        let users_url = self.first_set(&api.declared.base_urls);
        upstream.has_version() || users_url.is_some_and(|set| upstream.is_at(set.value))
    }

    fn upstream_of(&self, api: &Api, request: &Parts) -> Result<Arc<Upstream>> {
        let users_url = self.first_set(&api.declared.base_urls);
        let base_url = match &users_url {
            Some(set) => set.value.to_owned(),
            None => self.vendor_url(api, request)?,
        };
        let mut by_api = self.by_api.lock().unwrap();
        let cached_as = format!("{} {base_url}", api.name());
        if let Some(upstream) = by_api.get(&cached_as) {
            return Ok(upstream.clone());
        }

        let key = self.first_set(&api.declared.keys).map(|set| Key {
            text: set.value.to_owned(),
            is_bearer_token: set.name.ends_with(TOKEN_ENDING),
        });
        let signer = Signer::from_variables(&self.variables, true).filter(|_| api.declared.signed);
        ensure!(
            !api.declared.signed || signer.is_some() || key.is_some() || users_url.is_some(),
            "the request cannot be signed for AWS: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
             as `aws configure export-credentials --format env` prints them"
        );

        let setting = users_url.map_or(api.name(), |set| set.name);
        let upstream = Arc::new(Upstream::from_setting(setting, &base_url, key)?.signed_by(signer));
        // A link may have been handed out from the cassette.
        upstream.note_link();
        by_api.insert(cached_as, upstream.clone());
        Ok(upstream)
    }

    fn vendor_url(&self, api: &Api, request: &Parts) -> Result<String> {
        let advice = || {
            format!(
                "set {} to the API's base URL, so that the request can be forwarded",
                api.name()
            )
        };
        let url = api.declared.vendor_url.as_deref().with_context(advice)?;
        if !url.contains(REGION) {
            return Ok(url.into());
        }

        let signed_for = Scope::of(&request.headers).map(|scope| scope.region);
        let users = || {
            REGION_VARIABLES
                .iter()
                .find_map(|&name| self.variables.get(name))
        };
        let region = signed_for.or_else(|| users().map(String::as_str));
        let region = region
            .filter(|region| is_region(region))
            .with_context(advice)?;
        Ok(url.replace(REGION, region))
    }

    fn first_set<'a>(&'a self, names: &'a [String]) -> Option<Setting<'a>> {
        names.iter().find_map(|name| {
            let value = self.variables.get(name)?;
            Some(Setting { name, value })
        })
    }
}

/// A variable and its value.
struct Setting<'a> {
    name: &'a str,
    value: &'a str,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::components::catalog::{Loader, Sources};

    /// The URL that a request would be sent to. Nothing is sent.
    async fn url_of(path: &str, header: &str, variables: &[(&str, &str)]) -> Result<String> {
        let apis = Apis::new(Loader::load(Sources::default()).await?);
        let variables = variables
            .iter()
            .map(|&(name, value)| (name.into(), value.into()));
        let request = hyper::Request::post(path).header(header, "1").body(())?;
        let upstreams = Upstreams::by_api(apis, variables.collect());
        let target = upstreams.target(&request.into_parts().0).await?;
        Ok(target.upstream.origin() + &target.path)
    }

    #[tokio::test]
    async fn a_request_goes_to_its_vendor_unless_the_user_has_a_base_url() {
        let at_vendors = [
            ("/v1/messages", "a", "https://api.anthropic.com/v1/messages"),
            ("/messages", "a", "https://api.anthropic.com/v1/messages"),
            (
                "/v1/files",
                "anthropic-version",
                "https://api.anthropic.com/v1/files",
            ),
            ("/v1/files", "a", "https://api.openai.com/v1/files"),
            ("/v1/listen", "a", "https://api.deepgram.com/v1/listen"),
            (
                "/upload/v1beta/files",
                "x-goog-api-key",
                "https://generativelanguage.googleapis.com/upload/v1beta/files",
            ),
        ];
        for (path, header, url) in at_vendors {
            assert_eq!(url_of(path, header, &[]).await.unwrap(), url);
        }

        let rootless = [("OPENAI_API_BASE", "http://gateway.test")];
        let url = url_of("/v1/chat/completions", "a", &rootless).await;
        assert_eq!(url.unwrap(), "http://gateway.test/chat/completions");

        let foundry = [(
            "ANTHROPIC_FOUNDRY_BASE_URL",
            "http://foundry.test/anthropic",
        )];
        let url = url_of(
            "/anthropic-foundry/v1/messages",
            "anthropic-version",
            &foundry,
        )
        .await;
        assert_eq!(url.unwrap(), "http://foundry.test/anthropic/v1/messages");

        let azure = url_of("/openai/responses", "api-key", &rootless).await;
        assert!(
            azure
                .unwrap_err()
                .to_string()
                .contains("set AZURE_OPENAI_ENDPOINT")
        );
        assert!(url_of("/other", "a", &[]).await.is_err());
        // Another vendor's request, and so its key, never goes to OpenAI.
        assert!(url_of("/api/v1/chat/completions", "a", &[]).await.is_err());
    }

    #[tokio::test]
    async fn a_request_for_bedrock_goes_to_its_region_if_it_can_be_signed() {
        let path = "/model/m/converse";
        let region = ("AWS_REGION", "eu-west-1");
        let token = ("AWS_BEARER_TOKEN_BEDROCK", "made-up");
        let url = url_of(path, "a", &[region, token]).await.unwrap();
        assert_eq!(
            url,
            format!("https://bedrock-runtime.eu-west-1.amazonaws.com{path}")
        );

        let unsigned = url_of(path, "a", &[region]).await.unwrap_err();
        assert!(unsigned.to_string().contains("set AWS_ACCESS_KEY_ID"));
        assert!(
            url_of(path, "a", &[("AWS_REGION", "a.test/"), token])
                .await
                .is_err()
        );
    }
}
