//! A request's head, with its credentials masked before anything else can see them.

use hyper::http::request::Parts;

use crate::model::Head;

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
/// These only look like credentials.
const PLAIN: [&str; 2] = ["keyterm", "keywords"];

pub fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    matches!(&*name, "sig" | "jwt")
        || SENSITIVE.iter().any(|part| name.contains(part)) && !PLAIN.contains(&name.as_str())
}

pub fn masked(request: &Parts) -> Head {
    let pair = |name: &str, value: &str| {
        let value = match value.trim() {
            _ if !is_credential(name) => value,
            "" | "Bearer" | "Token" => "",
            _ => MASK,
        };
        (name.to_owned(), value.to_owned())
    };
    let query = form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
    let headers = request.headers.iter();
    Head {
        method: request.method.to_string(),
        path: request.uri.path().to_owned(),
        query: query.map(|(name, value)| pair(&name, &value)).collect(),
        headers: headers
            .map(|(name, value)| pair(name.as_str(), &String::from_utf8_lossy(value.as_bytes())))
            .collect(),
        ..Head::default()
    }
}
