//! A request's head, with its credentials masked before anything else can see them.

use hyper::http::request::Parts;

use crate::model::Head;

/// How the keys in the built-in profiles start.
const MADE_UP: &str = "test-parity-";
const MASK: &str = "[masked]";
/// Parts of the names of headers and parameters that carry credentials. Browsers cannot set
/// headers on a WebSocket, and send their key as a subprotocol.
const SENSITIVE: [&str; 9] = [
    "auth",
    "key",
    "token",
    "secret",
    "cookie",
    "password",
    "credential",
    "signature",
    "websocket-protocol",
];
/// Names that only look like those of credentials.
const PLAIN: [&str; 2] = ["keyterm", "keywords"];

/// Whether a header or a query parameter of this name carries a credential.
pub fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    if PLAIN.contains(&name.as_str()) {
        return false;
    }
    matches!(name.as_str(), "sig" | "jwt") || SENSITIVE.iter().any(|part| name.contains(part))
}

/// The head as providers and the journal see it.
pub fn masked(request: &Parts) -> Head {
    let query = request.uri.query().unwrap_or_default();
    let query = form_urlencoded::parse(query.as_bytes())
        .map(|(name, value)| masked_pair(&name, &value))
        .collect();
    let headers = request
        .headers
        .iter()
        .map(|(name, value)| masked_pair(name.as_str(), &String::from_utf8_lossy(value.as_bytes())))
        .collect();
    Head {
        method: request.method.to_string(),
        path: request.uri.path().to_owned(),
        query,
        headers,
        ..Head::default()
    }
}

/// The headers that hold a key which a profile has made up, and which a case's checks may therefore see.
pub fn made_up_credentials(request: &Parts) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for (name, value) in &request.headers {
        if let Ok(value) = value.to_str()
            && value.contains(MADE_UP)
        {
            found.push((name.to_string(), value.to_owned()));
        }
    }
    found
}

/// An empty credential stays empty, so that a provider can refuse it as the real API would.
fn masked_pair(name: &str, value: &str) -> (String, String) {
    let shown = if !is_credential(name) {
        value
    } else if matches!(value.trim(), "" | "Bearer" | "Token") {
        ""
    } else {
        MASK
    };
    (name.to_owned(), shown.to_owned())
}
