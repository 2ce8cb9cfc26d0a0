//! The real API, and how a client's request is passed on to it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use hyper::HeaderMap;
use hyper::header::{
    AUTHORIZATION, CONNECTION, EXPECT, HOST, HeaderValue, SEC_WEBSOCKET_EXTENSIONS, UPGRADE,
};
use hyper::http::request::Parts;
use reqwest::Url;

use super::signing::Signer;
use crate::recording::traffic::{FAKE_KEY, is_credential};

const CONNECT_TIME: Duration = Duration::from_secs(30);
/// These headers are about one connection, so a proxy does not pass them on.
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

/// The API that is being recorded.
pub struct Upstream {
    base: Url,
    http: reqwest::Client,
    key: Option<Key>,
    /// Present if requests that have AWS's signature are to be signed anew.
    signer: Option<Signer>,
    /// Whether the client may hold a link that was turned towards parity.
    has_linked: AtomicBool,
}

/// What is sent in place of the fake key, so that the client never holds the real one.
pub(super) struct Key {
    pub text: String,
    /// It goes into `Authorization`, wherever the client put the fake key.
    pub is_bearer_token: bool,
}

impl Upstream {
    /// The upstream that `--upstream` names.
    pub fn new(url: &str, key: Option<String>) -> Result<Self> {
        let key = key.map(|text| Key {
            text,
            is_bearer_token: false,
        });
        Self::from_setting("--upstream", url, key)
    }

    /// Checks the URL and the key. An error names the `setting`, and never quotes the URL, which may hold a secret.
    pub(super) fn from_setting(setting: &str, url: &str, key: Option<Key>) -> Result<Self> {
        let base = base_url(setting, url)?;
        if let Some(key) = &key {
            let is_sendable = HeaderValue::from_str(&key.text).is_ok();
            ensure!(is_sendable, "the key cannot be sent in a header");
        }
        Ok(Self {
            http: client_for(&base)?,
            base,
            key,
            signer: None,
            has_linked: AtomicBool::new(false),
        })
    }

    pub(super) fn signed_by(self, signer: Option<Signer>) -> Self {
        Self { signer, ..self }
    }

    /// Whether the request is to be signed anew, for which its whole body is needed.
    pub(super) fn signs(&self, request: &Parts) -> bool {
        let signer = self.signer.as_ref();
        signer.is_some_and(|signer| signer.scope_of(&request.headers).is_some())
    }

    /// A request from [`Self::request`], with its whole body and, if it needs one, a new signature.
    pub(super) fn with_body(
        &self,
        mut request: reqwest::RequestBuilder,
        body: Bytes,
    ) -> Result<reqwest::RequestBuilder> {
        if let Some(signer) = &self.signer {
            let mut built = request.build()?;
            signer.sign(&mut built, &body)?;
            request = reqwest::RequestBuilder::from_parts(self.http.clone(), built);
        }
        Ok(if body.is_empty() {
            request
        } else {
            request.body(body)
        })
    }

    pub(super) fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    pub(super) fn has_path(&self) -> bool {
        self.base.path() != "/"
    }

    /// Whether its path has a segment such as `v4` or `v1beta`.
    pub(super) fn has_version(&self) -> bool {
        let is_version = |segment: &str| matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..]);
        self.base.path().split('/').any(is_version)
    }

    pub(super) fn is_at(&self, url: &str) -> bool {
        let trimmed = |url: &Url| url.as_str().trim_end_matches('/').to_owned();
        Url::parse(url).is_ok_and(|url| trimmed(&url) == trimmed(&self.base))
    }

    /// The whole path of what a client asks for below the base URL.
    pub(super) fn path_to(&self, path: &str) -> String {
        joined_path(self.base.path(), path)
    }

    pub(super) fn note_link(&self) {
        self.has_linked.store(true, Ordering::Relaxed);
    }

    pub(super) fn has_linked(&self) -> bool {
        self.has_linked.load(Ordering::Relaxed)
    }

    /// The client's request, without its body, as it goes to `path` upstream. `upgrades` asks for a WebSocket.
    pub(super) fn request(
        &self,
        request: &Parts,
        path: &str,
        upgrades: bool,
    ) -> reqwest::RequestBuilder {
        let mut url = self.base.clone();
        url.set_path(path);
        let query = request.uri.query().map(|query| self.keyed_query(query));
        url.set_query(query.as_deref());

        let mut headers = end_to_end(&request.headers);
        headers.remove(HOST);
        headers.remove(EXPECT);
        // Compression of messages would have to be undone here, and is only ever optional.
        headers.remove(SEC_WEBSOCKET_EXTENSIONS);
        if upgrades {
            headers.insert(CONNECTION, HeaderValue::from_static("upgrade"));
            headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
        }
        self.put_key_in(&mut headers);

        let method = request.method.clone();
        self.http.request(method, url).headers(headers)
    }

    /// Puts the real key in place of the fake one in each header that carries a credential.
    fn put_key_in(&self, headers: &mut HeaderMap) {
        let Some(key) = &self.key else {
            return;
        };
        if key.is_bearer_token {
            return put_token_in(headers, &key.text);
        }
        for (name, value) in headers.iter_mut() {
            if is_credential(name.as_str())
                && let Ok(text) = value.to_str()
                && let Ok(keyed) = text.replace(FAKE_KEY, &key.text).parse()
            {
                *value = keyed;
            }
        }
    }

    /// The query with the real key in place of the fake one, and all else as it was sent.
    fn keyed_query(&self, query: &str) -> String {
        let Some(key) = &self.key else {
            return query.to_owned();
        };
        let encoded_key: String = form_urlencoded::byte_serialize(key.text.as_bytes()).collect();

        let mut pairs = Vec::new();
        for pair in query.split('&') {
            pairs.push(match pair.split_once('=') {
                Some((name, FAKE_KEY)) if is_credential(name) => format!("{name}={encoded_key}"),
                _ => pair.to_owned(),
            });
        }
        pairs.join("&")
    }
}

/// Sends the token in place of every header that has the fake key.
fn put_token_in(headers: &mut HeaderMap, token: &str) {
    let mut faked = Vec::new();
    for (name, value) in headers.iter() {
        if is_credential(name.as_str()) && value.to_str().is_ok_and(|text| text.contains(FAKE_KEY))
        {
            faked.push(name.clone());
        }
    }
    for name in &faked {
        headers.remove(name);
    }
    if !faked.is_empty()
        && let Ok(bearer) = format!("Bearer {token}").parse()
    {
        headers.insert(AUTHORIZATION, bearer);
    }
}

fn base_url(setting: &str, url: &str) -> Result<Url> {
    let advice = || {
        format!("{setting} must be a URL like https://api.anthropic.com or http://127.0.0.1:8080")
    };
    let mut base = Url::parse(url).with_context(advice)?;

    let scheme = match base.scheme() {
        "http" | "ws" => "http",
        "https" | "wss" => "https",
        _ => bail!(advice()),
    };
    // It cannot fail between any two of these four schemes.
    let _ = base.set_scheme(scheme);

    let has_login = !base.username().is_empty() || base.password().is_some();
    ensure!(
        !has_login && base.query().is_none(),
        "{setting} cannot have a login or a query; the client sends its own"
    );
    Ok(base)
}

/// A client that leaves each body as it is, compressed or not.
fn client_for(base: &Url) -> Result<reqwest::Client> {
    let mut builder = crate::tls::client(base)
        .http1_only()
        .connect_timeout(CONNECT_TIME)
        .no_gzip()
        .no_deflate()
        .no_brotli()
        .no_zstd();
    if base.host_str().is_some_and(crate::process::is_loopback) {
        builder = builder.no_proxy();
    }
    builder
        .build()
        .context("cannot load this machine's certificates")
}

/// Puts the base URL's path before the request's. A base URL that is copied from an SDK's settings
/// ends in the `/v1` that the client sends too, so what the two share is not doubled.
fn joined_path(base: &str, path: &str) -> String {
    let base = base.trim_end_matches('/');
    for (slash, _) in base.match_indices('/') {
        let (before, ending) = base.split_at(slash);
        if path.starts_with(&format!("{ending}/")) {
            return format!("{before}{path}");
        }
    }
    format!("{base}{path}")
}

/// The headers that a proxy passes on: all but those about one connection.
pub fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut dropped = HOP_BY_HOP.to_vec();
    for list in headers.get_all(CONNECTION) {
        let names = list.to_str().unwrap_or_default().split(',');
        dropped.extend(names.map(str::trim));
    }

    let mut passed = HeaderMap::new();
    for (name, value) in headers {
        let is_this = |dropped: &&str| dropped.eq_ignore_ascii_case(name.as_str());
        if !dropped.iter().any(is_this) {
            passed.append(name, value.clone());
        }
    }
    passed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_base_and_the_request_share_is_not_doubled() {
        assert_eq!(joined_path("/", "/v1/messages"), "/v1/messages");
        assert_eq!(joined_path("/api/v1/", "/v1/messages"), "/api/v1/messages");
        assert_eq!(joined_path("/v1", "/messages"), "/v1/messages");
        assert_eq!(joined_path("/v1", "/v1beta/x"), "/v1/v1beta/x");
    }
}
