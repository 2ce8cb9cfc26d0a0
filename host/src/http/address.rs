//! How a client addressed the server. The server takes the prefixes off a request's path, and notes them here.

use hyper::header::HOST;
use hyper::http::request::Parts;
use hyper::http::uri::Authority;

/// In a link that parity has turned towards itself, this and a name come before the upstream's own path.
pub const LINK_PREFIX: &str = "/_upstream/";

/// The part of the path that named the request's session.
#[derive(Clone)]
pub struct SessionPath(pub String);

/// The name of the upstream that the request follows a link to.
#[derive(Clone)]
pub struct LinkedTo(pub String);

/// The base URL of the server or the session, as the request's client knows it.
pub fn own_url(request: &Parts) -> Option<String> {
    let host = request.headers.get(HOST)?;
    let host = Authority::try_from(host.as_bytes()).ok()?;
    let session = request.extensions.get::<SessionPath>();
    let session_path = session.map_or("", |path| &path.0);
    Some(format!("http://{host}{session_path}"))
}
