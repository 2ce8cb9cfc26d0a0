//! `/_parity/`: what a test may ask the server about itself.

use std::net::IpAddr;

use hyper::HeaderMap;
use hyper::header::{HOST, ORIGIN};
use hyper::http::uri::Authority;
use serde_json::json;

use super::{CaptureAndPlay, Mock};
use crate::server::http::listener::{Request, Response, error, json};

pub const PREFIX: &str = "/_parity/";

pub async fn handle(mock: &Mock, request: Request) -> Response {
    if !mock.settings.control {
        return error(403, "an agent under test cannot use /_parity/");
    }
    if from_web_page(request.headers()) {
        return error(
            403,
            "a web page cannot use /_parity/; send no Origin, and call it by address or a name without dots",
        );
    }
    let path = request.uri().path()[PREFIX.len()..].to_owned();
    if let Some(calls) = mock
        .settings
        .calls
        .as_ref()
        .filter(|_| CaptureAndPlay::serves(&path))
    {
        return calls.handle(&path, request).await;
    }
    match (request.method().as_str(), path.as_str()) {
        ("GET", "health") => health(),
        ("GET", "requests") => {
            let (entries, dropped) = mock.journal.read();
            json(
                200,
                &json!({ "requests": entries.iter().map(AsRef::as_ref).collect::<Vec<_>>(), "dropped": dropped }),
            )
        }
        ("POST", "reset") => {
            mock.reset();
            if let Some(calls) = &mock.settings.calls {
                calls.close_all().await;
            }
            json(200, &json!({ "status": "ok" }))
        }
        _ => {
            let more = if mock.settings.calls.is_some() {
                ", and GET metrics, capture/ and play/"
            } else {
                ""
            };
            error(
                404,
                &format!("/_parity/ has GET health, GET requests and POST reset{more}"),
            )
        }
    }
}

/// The answer of a recorder or a replay, if the request is for `/_parity/` and so is no traffic.
pub fn reserved(request: &Request) -> Option<Response> {
    Some(match request.uri().path().strip_prefix(PREFIX)? {
        "health" if !from_web_page(request.headers()) => health(),
        _ => error(
            404,
            "under `record` and `replay`, /_parity/ has only GET health",
        ),
    })
}

fn health() -> Response {
    json(
        200,
        &json!({ "status": "ok", "version": env!("CARGO_PKG_VERSION") }),
    )
}

/// Browsers mark what a page sends to another site. A page that has pointed its own name at this
/// address is not marked, but that name, in Host, has a dot.
fn from_web_page(headers: &HeaderMap) -> bool {
    let is_local = |authority: Authority| {
        !authority.host().contains('.')
            || authority
                .host()
                .trim_matches(['[', ']'])
                .parse::<IpAddr>()
                .is_ok()
    };
    headers.contains_key(ORIGIN)
        || headers
            .get("sec-fetch-site")
            .is_some_and(|site| site != "none")
        || headers
            .get(HOST)
            .is_some_and(|host| !Authority::try_from(host.as_bytes()).is_ok_and(is_local))
}
