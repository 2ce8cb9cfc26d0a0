//! `parity record`. What is here is shared with the tests of replay.

mod bytes;
mod cases;
mod field_cases;
mod memory;
mod redaction;
mod secrets;
mod sockets;
mod streams;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Ran, Room, Serving};

pub const JSON: &str = "application/json";
pub const SSE: &str = "text/event-stream";
/// Bash that gets the path in `$0` from the server, and does not mind the answer.
pub const CALL: &str = r#"exec 3<>/dev/tcp/127.0.0.1/${PARITY_URL##*:}; printf 'GET /%s HTTP/1.0\r\n\r\n' "$0" >&3; cat <&3"#;

/// A request as an upstream got it.
pub struct Got {
    pub head: String,
    pub body: Vec<u8>,
}

/// A server that reads one request on each connection, and leaves the answer to the test. Returns its URL.
pub fn upstream(answer: impl Fn(Got, &mut TcpStream) + Send + Sync + 'static) -> String {
    let answer = Arc::new(answer);
    listen(move |mut socket| {
        let mut reader = BufReader::new(&socket);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") && reader.read_line(&mut head).unwrap() > 0 {}
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).unwrap();
        answer(Got { head, body }, &mut socket);
    })
}

pub fn listen(converse: impl Fn(TcpStream) + Clone + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let converse = converse.clone();
            socket.set_nodelay(true).unwrap();
            std::thread::spawn(move || converse(socket));
        }
    });
    url
}

pub fn respond(
    socket: &mut TcpStream,
    status: u16,
    media_type: &str,
    more_headers: &str,
    body: &[u8],
) {
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status} X\r\ncontent-type: {media_type}\r\n{more_headers}content-length: {length}\r\nconnection: close\r\n\r\n"
    );
    socket.write_all(&[head.as_bytes(), body].concat()).unwrap();
}

/// Answers each request with `{"n": 1}`, `{"n": 2}` and so on.
pub fn counting() -> String {
    let count = std::sync::Mutex::new(0);
    upstream(move |_, socket| {
        let mut count = count.lock().unwrap();
        *count += 1;
        respond(
            socket,
            200,
            JSON,
            "",
            json!({ "n": *count }).to_string().as_bytes(),
        );
    })
}

pub fn fixed(media_type: &'static str, body: impl Into<Vec<u8>>) -> String {
    let body = body.into();
    upstream(move |_, socket| respond(socket, 200, media_type, "", &body))
}

/// `parity record` with the gate open, for the case `c` of the pack `pack`.
pub fn record(room: &Room, upstream: &str, flags: &[&str]) -> Command {
    let mut command = room.command(&[
        "record",
        "--upstream",
        upstream,
        "--principal",
        "ana",
        "--case",
        "c",
    ]);
    command
        .args(flags)
        .env("PARITY_PACK_ROOT", room.path("pack"));
    command.envs([
        ("PARITY_STAGE", "dev"),
        ("PARITY_CAPTURE", "1"),
        ("PARITY_ALLOWED_PRINCIPALS", "ana"),
    ]);
    command
}

pub fn replay(room: &Room, flags: &[&str]) -> Command {
    let mut command = room.command(&["replay", "--case", "c", "--pack"]);
    command.arg(room.path("pack")).args(flags);
    command
}

/// Starts a server, lets the test call it, and ends it with SIGTERM.
pub fn while_serving(mut command: Command, calls: impl FnOnce(&Serving)) -> Ran {
    let server = Serving::start(&mut command);
    calls(&server);
    end(server, Signal::TERM)
}

pub fn end(mut server: Serving, signal: Signal) -> Ran {
    server.signal(signal);
    let code = server.child.wait().unwrap().code();
    Ran {
        code,
        stdout: String::new(),
        stderr: server.stderr(),
    }
}

/// A room with a pack, which `verify` has accepted without a warning.
pub fn recorded(upstream: &str, flags: &[&str], calls: impl FnOnce(&Serving)) -> Room {
    let room = Room::new();
    while_serving(record(&room, upstream, flags), calls)
        .exits(0)
        .warns("recorded \"c\"");
    assert_eq!(room.parity(&["pack", "verify", "pack"]).exits(0).stderr, "");
    room
}

/// The text of every file in the pack.
pub fn stored(room: &Room) -> String {
    let files = walkdir::WalkDir::new(room.path("pack"))
        .sort_by_file_name()
        .into_iter()
        .flatten();
    files
        .filter_map(|entry| std::fs::read_to_string(entry.path()).ok())
        .collect()
}

pub fn references(room: &Room) -> Vec<String> {
    serde_json::from_value(room.json("pack/manifest.json")["cases"][0]["cassette_refs"].take())
        .unwrap()
}

pub fn cassettes(room: &Room) -> Vec<Value> {
    references(room)
        .iter()
        .map(|reference| room.json(&format!("pack/{reference}")))
        .collect()
}

/// The direction and type of each event.
pub fn outline(cassette: &Value) -> Vec<String> {
    let name = |event: &Value| {
        format!("{} {}", event["direction"], event["payload"]["type"]).replace('"', "")
    };
    cassette["events"]
        .as_array()
        .unwrap()
        .iter()
        .map(name)
        .collect()
}

/// Sends HTTP/1.1, in which a cut shows as a missing last chunk.
pub fn open(server: &Serving, path: &str, body: &Value) -> TcpStream {
    let mut socket = server.connect();
    let body = body.to_string();
    let headers =
        "host: x\r\nconnection: close\r\nx-api-key: made-up-key\r\nanthropic-version: 2023-06-01";
    write!(
        socket,
        "POST {path} HTTP/1.1\r\n{headers}\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    socket
}

pub fn read_all(mut socket: TcpStream) -> Vec<u8> {
    let mut bytes = Vec::new();
    socket.read_to_end(&mut bytes).unwrap();
    bytes
}

pub fn chat(prompt: &str) -> Value {
    json!({ "model": "m", "max_tokens": 64, "messages": [{ "role": "user", "content": prompt }] })
}

pub fn streamed(prompt: &str) -> Value {
    let mut request = chat(prompt);
    request["stream"] = true.into();
    request
}

pub fn sse(events: impl IntoIterator<Item = Value>) -> String {
    events
        .into_iter()
        .map(|event| format!("data: {event}\n\n"))
        .collect()
}

/// The strings at a JSON pointer in each event, joined.
pub fn joined(events: &[Value], pointer: &str) -> String {
    events
        .iter()
        .filter_map(|event| event.pointer(pointer)?.as_str())
        .collect()
}
