//! The real API, and how a client's request is passed on to it.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use hyper::HeaderMap;
use hyper::header::{CONNECTION, EXPECT, HOST, HeaderValue, SEC_WEBSOCKET_EXTENSIONS, UPGRADE};
use hyper::http::request::Parts;
use reqwest::Url;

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
    /// It is sent in place of the fake key, so that an agent never holds the real one.
    key: Option<String>,
}

impl Upstream {
    /// Checks the URL and the key. No error quotes the URL, which may hold a secret.
    pub fn new(url: &str, key: Option<String>) -> Result<Self> {
        let base = base_url(url)?;
        if let Some(key) = &key {
            let is_sendable = HeaderValue::from_str(key).is_ok();
            ensure!(is_sendable, "the key cannot be sent in a header");
        }
        let http = client_for(&base)?;
        Ok(Self { base, http, key })
    }

    /// The client's request, without its body, as it goes upstream. `upgrades` asks for a WebSocket.
    pub(super) fn request(&self, request: &Parts, upgrades: bool) -> reqwest::RequestBuilder {
        let mut url = self.base.clone();
        url.set_path(&joined_path(self.base.path(), request.uri.path()));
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
        for (name, value) in headers.iter_mut() {
            if is_credential(name.as_str())
                && let Ok(text) = value.to_str()
                && let Ok(keyed) = text.replace(FAKE_KEY, key).parse()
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
        let encoded_key: String = form_urlencoded::byte_serialize(key.as_bytes()).collect();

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

fn base_url(url: &str) -> Result<Url> {
    let advice = "--upstream must be a URL like https://api.anthropic.com or http://127.0.0.1:8080";
    let mut base = Url::parse(url).context(advice)?;

    let scheme = match base.scheme() {
        "http" | "ws" => "http",
        "https" | "wss" => "https",
        _ => bail!(advice),
    };
    // It cannot fail between any two of these four schemes.
    let _ = base.set_scheme(scheme);

    let has_login = !base.username().is_empty() || base.password().is_some();
    ensure!(
        !has_login && base.query().is_none(),
        "--upstream cannot have a login or a query; the client sends its own"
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
