//! A small S3 server on loopback, whose answers a test can interfere with.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::StoreVariables;
use crate::record::{Got, respond, upstream};
use crate::vectors::sha256;

pub struct Request {
    pub method: String,
    /// The name of the object. It is empty in a request for a listing.
    pub key: String,
    if_match: Option<String>,
    if_none_match: Option<String>,
    body: Vec<u8>,
}

impl Request {
    fn parse(got: Got) -> Self {
        let mut words = got.head.split([' ', '?']);
        let method = words.next().unwrap_or_default().to_owned();
        let path = words.next().unwrap_or_default();
        let header = |name: &str| {
            let mut lines = got.head.lines();
            lines.find_map(|line| Some(line.strip_prefix(name)?.to_owned()))
        };
        Self {
            method,
            key: path.strip_prefix("/bucket/").unwrap_or_default().into(),
            if_match: header("if-match: "),
            if_none_match: header("if-none-match: "),
            body: got.body,
        }
    }

    pub fn is(&self, method: &str, key: &str) -> bool {
        self.method == method && self.key == key
    }

    pub fn is_conditional(&self) -> bool {
        self.if_match.is_some() || self.if_none_match.is_some()
    }
}

/// What becomes of a request.
pub enum Treatment {
    Serve,
    Refuse(u16),
    /// The request takes effect, and its answer is this status all the same.
    ServeButReport(u16),
}

pub type Objects = BTreeMap<String, Vec<u8>>;
type Interference = dyn Fn(&Request) -> Treatment + Send + Sync;

struct Response {
    status: u16,
    body: Vec<u8>,
}

impl Response {
    fn empty(status: u16) -> Self {
        let body = Vec::new();
        Self { status, body }
    }
}

pub struct Bucket {
    pub variables: StoreVariables,
    objects: Arc<Mutex<Objects>>,
    interference: Arc<Mutex<Arc<Interference>>>,
}

impl Bucket {
    pub fn holding(objects: Objects) -> Self {
        let objects = Arc::new(Mutex::new(objects));
        let no_interference: Arc<Interference> = Arc::new(|_| Treatment::Serve);
        let interference = Arc::new(Mutex::new(no_interference));

        let served_objects = objects.clone();
        let current_interference = interference.clone();
        let url = upstream(move |got, socket| {
            let request = Request::parse(got);
            let interfere = current_interference.lock().unwrap().clone();
            let response = match interfere(&request) {
                Treatment::Serve => serve(&request, &served_objects),
                Treatment::Refuse(status) => Response::empty(status),
                Treatment::ServeButReport(status) => {
                    serve(&request, &served_objects);
                    Response::empty(status)
                }
            };
            let headers = format!(
                "etag: {}\r\nlast-modified: Thu, 01 Jan 2026 00:00:00 GMT\r\n",
                etag(&response.body)
            );
            respond(
                socket,
                response.status,
                "text/xml",
                &headers,
                &response.body,
            );
        });

        // With made-up keys, no other source of credentials is asked.
        let variables = vec![
            ("PARITY_EXPORT_URI", "s3://bucket".into()),
            ("AWS_ENDPOINT", url),
            ("AWS_ALLOW_HTTP", "true".into()),
            ("AWS_ACCESS_KEY_ID", "made-up".into()),
            ("AWS_SECRET_ACCESS_KEY", "made-up".into()),
        ];
        Self {
            variables,
            objects,
            interference,
        }
    }

    pub fn empty() -> Self {
        Self::holding(Objects::new())
    }

    pub fn objects(&self) -> Objects {
        self.objects.lock().unwrap().clone()
    }

    /// Lets the closure see each later request first.
    pub fn interfere(&self, interfere: impl Fn(&Request) -> Treatment + Send + Sync + 'static) {
        *self.interference.lock().unwrap() = Arc::new(interfere);
    }

    pub fn stop_interfering(&self) {
        self.interfere(|_| Treatment::Serve);
    }
}

fn serve(request: &Request, objects: &Mutex<Objects>) -> Response {
    let mut objects = objects.lock().unwrap();
    if request.key.is_empty() {
        let body = listing(&objects).into_bytes();
        return Response { status: 200, body };
    }

    let stored = objects.get(&request.key).cloned();
    if request.method == "GET" {
        return match stored {
            Some(body) => Response { status: 200, body },
            None => Response::empty(404),
        };
    }

    let is_taken = request.if_none_match.is_some() && stored.is_some();
    let has_changed = request.if_match.is_some() && request.if_match != stored.as_deref().map(etag);
    if is_taken || has_changed {
        return Response::empty(412);
    }
    objects.insert(request.key.clone(), request.body.clone());
    Response::empty(200)
}

/// Lists the cassettes, which is all that parity asks for.
fn listing(objects: &Objects) -> String {
    let mut entries = String::new();
    for (key, bytes) in objects {
        if key.starts_with("cassettes/") {
            let size = bytes.len();
            entries += &format!(
                "<Contents><Key>{key}</Key><Size>{size}</Size><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
            );
        }
    }
    format!("<ListBucketResult>{entries}</ListBucketResult>")
}

fn etag(bytes: &[u8]) -> String {
    format!("\"{}\"", sha256(bytes))
}
