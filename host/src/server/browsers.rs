//! Which web pages may call the server, and the CORS headers that tell their browser so.

use std::net::IpAddr;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use hyper::header::{
    ACCESS_CONTROL_ALLOW_CREDENTIALS, ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS,
    ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_REQUEST_HEADERS,
    ACCESS_CONTROL_REQUEST_METHOD, HOST, HeaderValue, ORIGIN, VARY,
};
use hyper::http::uri::Authority;
use hyper::{HeaderMap, Method, StatusCode};
use reqwest::Url;

use crate::http::listener::{self, Request, Response};
use crate::process::is_loopback;
use crate::text::excerpt;

const FETCH_SITE: &str = "sec-fetch-site";
const REQUEST_PRIVATE_NETWORK: &str = "access-control-request-private-network";
const ALLOW_PRIVATE_NETWORK: &str = "access-control-allow-private-network";

/// An origin that `--allow-origin` names.
#[derive(Clone, Debug, PartialEq)]
pub enum AllowedOrigin {
    Any,
    /// As a browser writes it: `SCHEME://HOST`, and `:PORT` unless that is the scheme's own.
    One(String),
}

impl FromStr for AllowedOrigin {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "*" {
            return Ok(Self::Any);
        }
        let advice = "give an origin with no path, such as https://app.example.com:8443, or `*`";
        let url = Url::parse(text).context(advice)?;
        let host = url.host_str().context(advice)?;
        ensure!(
            matches!(url.path(), "" | "/") && !host.contains('*'),
            advice
        );
        let port = url.port().map(|port| format!(":{port}"));
        let port = port.unwrap_or_default();
        Ok(Self::One(format!("{}://{host}{port}", url.scheme())))
    }
}

#[derive(Clone)]
pub enum Browsers {
    /// Pages on loopback origins may read responses, and so may pages on these.
    Allowed(Vec<AllowedOrigin>),
    /// No page may send a request, because the recorder would add the user's real key to it.
    KeptFromKey,
}

impl Default for Browsers {
    fn default() -> Self {
        Self::Allowed(Vec::new())
    }
}

/// A page that may read the response to its request.
pub(super) struct Page {
    origin: HeaderValue,
}

impl Browsers {
    /// Returns the page that sent a request, if it is allowed; or else the response that ends the request.
    ///
    /// A request from another origin is served all the same, since programs send `Origin` too. Its browser,
    /// if it has one, hides the response.
    pub(super) fn admit(
        &self,
        request: &Request,
        responder_answers_preflights: bool,
    ) -> Result<Option<Page>, Box<Response>> {
        let headers = request.headers();
        let Self::Allowed(others) = self else {
            if is_from_another_site(headers) {
                let message = "parity: a web page cannot use the key that the recorder holds";
                return Err(listener::error(403, message).into());
            }
            return Ok(None);
        };
        let Some(origin) = headers.get(ORIGIN) else {
            return Ok(None);
        };
        let text = origin.to_str().unwrap_or_default();
        let page = is_allowed(text, others).then(|| Page {
            origin: origin.clone(),
        });

        let is_preflight = request.method() == Method::OPTIONS
            && headers.contains_key(ACCESS_CONTROL_REQUEST_METHOD);
        if !is_preflight || responder_answers_preflights {
            return Ok(page);
        }
        let response = match page {
            Some(page) => page.answer_preflight(headers),
            None => {
                let origin = excerpt(text, 200);
                let message =
                    format!("parity: pages on {origin} are not let in; --allow-origin names more");
                listener::error(403, &message)
            }
        };
        Err(response.into())
    }
}

fn is_allowed(origin: &str, others: &[AllowedOrigin]) -> bool {
    let is_named = others.iter().any(|allowed| match allowed {
        AllowedOrigin::Any => true,
        AllowedOrigin::One(allowed) => allowed == origin,
    });
    is_named || Url::parse(origin).is_ok_and(|url| url.host_str().is_some_and(is_loopback))
}

impl Page {
    /// Allows whichever method and headers the page asks for.
    fn answer_preflight(self, asked: &HeaderMap) -> Response {
        let mut response = Response::new(listener::full(""));
        *response.status_mut() = StatusCode::NO_CONTENT;
        let headers = response.headers_mut();
        for method in asked.get_all(ACCESS_CONTROL_REQUEST_METHOD) {
            headers.append(ACCESS_CONTROL_ALLOW_METHODS, method.clone());
        }
        for names in asked.get_all(ACCESS_CONTROL_REQUEST_HEADERS) {
            headers.append(ACCESS_CONTROL_ALLOW_HEADERS, names.clone());
        }
        if asked.contains_key(REQUEST_PRIVATE_NETWORK) {
            headers.insert(ALLOW_PRIVATE_NETWORK, HeaderValue::from_static("true"));
        }
        self.allow(headers);
        response
    }

    /// Lets the page read the response and all its headers, such as `retry-after`.
    pub fn let_read(self, response: &mut Response) {
        let headers = response.headers_mut();
        let names: Vec<&str> = headers.keys().map(|name| name.as_str()).collect();
        if let Ok(names) = HeaderValue::from_str(&names.join(", ")) {
            headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, names);
        }
        self.allow(headers);
    }

    fn allow(self, headers: &mut HeaderMap) {
        let yes = HeaderValue::from_static("true");
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, self.origin);
        headers.insert(ACCESS_CONTROL_ALLOW_CREDENTIALS, yes);
        headers.append(VARY, HeaderValue::from_static("origin"));
    }
}

/// Whether any web page could have sent the request.
///
/// Browsers mark what a page sends to another site. A page that has pointed its own name at this address
/// is not marked, but that name, in `Host`, has a dot.
pub(super) fn may_be_from_a_page(headers: &HeaderMap) -> bool {
    headers.contains_key(ORIGIN) || is_marked_by_a_browser(headers) || has_public_name(headers)
}

/// Whether a page on another site sent the request. Some WebSocket libraries give the server's own
/// address as their `Origin`, and they are no pages.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    let Some(origin) = headers.get(ORIGIN) else {
        return is_marked_by_a_browser(headers);
    };
    let origin_host = origin.as_bytes().strip_prefix(b"http://");
    let is_own_address = origin_host.is_some()
        && origin_host == headers.get(HOST).map(HeaderValue::as_bytes)
        && !has_public_name(headers);
    !is_own_address
}

fn is_marked_by_a_browser(headers: &HeaderMap) -> bool {
    // `none` is a person who typed the address.
    headers.get(FETCH_SITE).is_some_and(|site| site != "none")
}

/// Whether the request calls the server by a name that anyone could have registered.
fn has_public_name(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(HOST) else {
        return false;
    };
    let Ok(authority) = Authority::try_from(host.as_bytes()) else {
        return true;
    };
    let name = authority.host();
    let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    name.contains('.') && !is_address
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_true_loopback_origins_are_let_in_by_default() {
        for origin in [
            "http://localhost:5173",
            "https://app.localhost",
            "http://127.0.0.1:3000",
            "http://[::1]:3000",
        ] {
            assert!(is_allowed(origin, &[]), "{origin}");
        }
        for origin in [
            "http://localhost.example.com",
            "http://127.0.0.1.example.com",
            "http://notlocalhost",
            "null",
            "",
        ] {
            assert!(!is_allowed(origin, &[]), "{origin}");
        }
    }

    #[test]
    fn an_origin_is_read_as_a_browser_would_write_it() {
        let typed: AllowedOrigin = "HTTPS://App.Example.com:443/".parse().unwrap();
        assert_eq!(typed, AllowedOrigin::One("https://app.example.com".into()));
        for wrong in [
            "example.com",
            "https://example.com/app",
            "https://*.example.com",
        ] {
            assert!(wrong.parse::<AllowedOrigin>().is_err(), "{wrong}");
        }
    }
}
