//! The real API.

use anyhow::{Context, Result, bail, ensure};
use hyper::HeaderMap;
use hyper::header::{CONNECTION, EXPECT, HOST, HeaderName, HeaderValue, UPGRADE};
use hyper::http::request::Parts;
use reqwest::Url;

use crate::recording::traffic::{FAKE_KEY, is_credential};

const CONNECT_TIME: std::time::Duration = std::time::Duration::from_secs(30);
/// These are about one connection, and a proxy does not pass them on.
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub struct Upstream {
    base: Url,
    http: reqwest::Client,
    /// Sent in place of the fake key, so that an agent never holds the real one.
    key: Option<String>,
}

impl Upstream {
    /// No error quotes the URL, which may hold a secret.
    pub fn new(url: &str, key: Option<String>) -> Result<Self> {
        let advice =
            "--upstream must be a URL like https://api.anthropic.com or http://127.0.0.1:8080";
        let mut base = Url::parse(url).context(advice)?;
        let scheme = match base.scheme() {
            "http" | "ws" => "http",
            "https" | "wss" => "https",
            _ => bail!(advice),
        };
        let _ = base.set_scheme(scheme);
        let bare =
            base.username().is_empty() && base.password().is_none() && base.query().is_none();
        ensure!(
            bare,
            "--upstream cannot have a login or a query; the client sends its own"
        );
        ensure!(
            key.iter().all(|key| HeaderValue::from_str(key).is_ok()),
            "the key cannot be sent in a header"
        );

        let mut http = crate::tls::client(&base)
            .http1_only()
            .connect_timeout(CONNECT_TIME);
        http = http.no_gzip().no_deflate().no_brotli().no_zstd();
        if base.host_str().is_some_and(crate::process::is_loopback) {
            http = http.no_proxy();
        }
        Ok(Self {
            http: http
                .build()
                .context("cannot load this machine's certificates")?,
            base,
            key,
        })
    }

    pub(super) fn request(&self, request: &Parts, upgrades: bool) -> reqwest::RequestBuilder {
        let (mut url, path) = (self.base.clone(), request.uri.path());
        let prefix = self.base.path().trim_end_matches('/');
        // A base URL that is copied from an SDK's settings ends in the /v1 that the client sends too.
        let repeated = prefix
            .match_indices('/')
            .map(|(at, _)| at)
            .find(|&at| path.starts_with(&format!("{}/", &prefix[at..])));
        url.set_path(&format!(
            "{}{path}",
            &prefix[..repeated.unwrap_or(prefix.len())]
        ));
        url.set_query(
            request
                .uri
                .query()
                .map(|query| self.keyed_query(query))
                .as_deref(),
        );

        let mut headers = end_to_end(&request.headers);
        // Compression of messages would have to be undone here, and is only ever optional.
        for own in [HOST, EXPECT, hyper::header::SEC_WEBSOCKET_EXTENSIONS] {
            headers.remove(own);
        }
        if upgrades {
            headers.insert(CONNECTION, HeaderValue::from_static("upgrade"));
            headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
        }
        for (_, value) in headers
            .iter_mut()
            .filter(|(name, _)| is_credential(name.as_str()))
        {
            let keyed = value
                .to_str()
                .ok()
                .zip(self.key.as_ref())
                .map(|(text, key)| text.replace(FAKE_KEY, key));
            *value = keyed
                .and_then(|keyed| keyed.parse().ok())
                .unwrap_or(value.clone());
        }
        self.http
            .request(request.method.clone(), url)
            .headers(headers)
    }

    fn keyed_query(&self, query: &str) -> String {
        let keyed = |pair: &str| match (pair.split_once('='), &self.key) {
            (Some((name, FAKE_KEY)), Some(key)) if is_credential(name) => {
                format!(
                    "{name}={}",
                    form_urlencoded::byte_serialize(key.as_bytes()).collect::<String>()
                )
            }
            _ => pair.to_owned(),
        };
        query.split('&').map(keyed).collect::<Vec<_>>().join("&")
    }
}

pub fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let listed = headers
        .get_all(CONNECTION)
        .iter()
        .flat_map(|list| list.to_str().unwrap_or_default().split(','));
    let own: Vec<_> = listed.map(str::trim).chain(HOP_BY_HOP).collect();
    let passes = |name: &HeaderName| {
        !own.iter()
            .any(|own| own.eq_ignore_ascii_case(name.as_str()))
    };
    headers
        .iter()
        .filter(|(name, _)| passes(name))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}
