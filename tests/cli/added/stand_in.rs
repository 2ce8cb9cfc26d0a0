//! A registry on loopback that a test can make misbehave.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub host: String,
    pub authorization: Option<String>,
}

pub struct Reply {
    status: u16,
    headers: String,
    body: Vec<u8>,
    /// The length that the head promises.
    length: usize,
    /// Whether the connection then stays open until the client leaves.
    stalls: bool,
}

impl Reply {
    pub fn body(body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        Self {
            status: 200,
            headers: String::new(),
            length: body.len(),
            body,
            stalls: false,
        }
    }

    pub fn status(status: u16) -> Self {
        Self::body("").with_status(status)
    }

    /// It promises `length` bytes, and ends after `start`.
    pub fn cut(start: &[u8], length: usize) -> Self {
        Self {
            length,
            ..Self::body(start)
        }
    }

    /// It promises `length` bytes, and goes silent after `start`.
    pub fn stalling(start: &[u8], length: usize) -> Self {
        Self {
            stalls: true,
            ..Self::cut(start, length)
        }
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}

#[derive(Clone)]
pub struct Layer {
    pub bytes: Vec<u8>,
    /// What the manifest says of it.
    pub descriptor: Value,
}

impl Layer {
    pub fn untitled(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(&bytes)));
        let descriptor = json!({ "digest": digest, "size": bytes.len() });
        Self { bytes, descriptor }
    }

    pub fn file(title: &str, bytes: impl Into<Vec<u8>>) -> Self {
        let mut layer = Self::untitled(bytes);
        layer.descriptor["annotations"] = json!({ "org.opencontainers.image.title": title });
        layer
    }
}

/// What a sound registry answers, if every tag has these layers.
pub fn answer(layers: &[Layer], request: &Request) -> Reply {
    if request.path.contains("/manifests/") {
        let descriptors = Vec::from_iter(layers.iter().map(|layer| &layer.descriptor));
        return Reply::body(json!({ "schemaVersion": 2, "layers": descriptors }).to_string());
    }
    let is_wanted = |layer: &&Layer| {
        request
            .path
            .ends_with(layer.descriptor["digest"].as_str().unwrap())
    };
    match layers.iter().find(is_wanted) {
        Some(layer) => Reply::body(layer.bytes.clone()),
        None => Reply::body("{}"),
    }
}

/// It stops answering when it is dropped.
pub struct StandIn {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    is_stopped: Arc<AtomicBool>,
}

impl StandIn {
    pub fn start(respond: impl Fn(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stand_in = Self {
            address: listener.local_addr().unwrap(),
            requests: Arc::default(),
            is_stopped: Arc::default(),
        };
        let requests = stand_in.requests.clone();
        let is_stopped = stand_in.is_stopped.clone();
        std::thread::spawn(move || {
            let mut stalled = Vec::new();
            for socket in listener.incoming().flatten() {
                let request = read(&socket).filter(|_| !is_stopped.load(Ordering::SeqCst));
                let Some(request) = request else {
                    continue;
                };
                requests.lock().unwrap().push(request.clone());
                let reply = respond(&request);
                // The client may have left.
                let _ = write(&socket, &reply);
                if reply.stalls {
                    stalled.push(socket);
                }
            }
        });
        stand_in
    }

    pub fn with_layers(layers: Vec<Layer>) -> Self {
        Self::start(move |request| answer(&layers, request))
    }

    pub fn source(&self) -> String {
        format!("oci://{}/team/checks:1", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
    }
}

/// `None` if it is not a GET, as when the client has begun to speak TLS.
fn read(socket: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(socket);
    if !reader.fill_buf().ok()?.starts_with(b"GET ") {
        return None;
    }
    let lines = reader.lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        let (_, value) = fields.find(|(found, _)| found.eq_ignore_ascii_case(name))?;
        Some(value.to_owned())
    };
    Some(Request {
        path: head[0].split(' ').nth(1)?.into(),
        host: header("host")?,
        authorization: header("authorization"),
    })
}

fn write(mut socket: &TcpStream, reply: &Reply) -> std::io::Result<()> {
    let head = format!(
        "HTTP/1.1 {} Status\r\nconnection: close\r\ncontent-length: {}\r\n{}\r\n",
        reply.status, reply.length, reply.headers
    );
    socket.write_all(&[head.as_bytes(), &reply.body].concat())
}
