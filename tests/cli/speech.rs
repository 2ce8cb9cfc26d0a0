//! Speech to text. What is here is shared by the tests of live audio and of files.

mod files;
mod live;
mod scripts;

use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::handshake::client::Response;
use tokio_tungstenite::tungstenite::{self, Error, HandshakeError, Message, WebSocket};

use crate::support::{Answer, Room, Serving, repo};

const KEY: (&str, &str) = ("authorization", "Token made-up-key");
/// Bare samples, at [`BYTES_PER_MS`].
const RAW: &str = "encoding=linear16&sample_rate=8000";
const BYTES_PER_MS: usize = 16;
/// All of the example scenario `dictation`, which takes two seconds.
const DICTATION: &str = "Hello, world. Good morning.";

/// Serves `dictation` and these scripts. A loaded machine must not make a live stream idle.
fn serve(scripts: &[(&str, &str)], flags: &[&str]) -> (Room, Serving) {
    let room = Room::new();
    room.write(
        "s/dictation.toml",
        std::fs::read(repo("examples/scenarios/dictation.toml")).unwrap(),
    );
    for (name, text) in scripts {
        room.write(&format!("s/{name}.toml"), text);
    }
    let idle: &[&str] = if flags.contains(&"--speech-idle") {
        &[]
    } else {
        &["--speech-idle", "600"]
    };
    let server = room.serve(&[&["--scenarios", "s"], idle, flags].concat());
    (room, server)
}

fn dictation() -> (Room, Serving) {
    serve(&[], &["--scenario", "dictation"])
}

fn samples(ms: usize) -> Vec<u8> {
    (0..ms * BYTES_PER_MS)
        .map(|index| (index * 7 % 251) as u8)
        .collect()
}

/// With a chunk of odd length before the samples, as some encoders write.
fn wav(ms: usize) -> Vec<u8> {
    let samples = samples(ms);
    let number = |number: usize| (number as u32).to_le_bytes();
    let format = [[1, 0, 1, 0], number(8000), number(16_000), [2, 0, 16, 0]].concat();
    let chunks = [
        b"WAVEfmt ",
        &number(16)[..],
        &format,
        b"JUNK\x03\0\0\0abc\0data",
        &number(samples.len()),
        &samples,
    ];
    [
        b"RIFF",
        &number(chunks.concat().len())[..],
        &chunks.concat(),
    ]
    .concat()
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn journal(server: &Serving) -> Vec<Value> {
    server.get("/_parity/requests").ok().json()["requests"]
        .as_array()
        .unwrap()
        .clone()
}

fn prerecorded(server: &Serving, query: &str, audio: &[u8]) -> Answer {
    server.send("POST", &format!("/v1/listen?{query}"), &[KEY], audio)
}

/// The status is this, and Deepgram's `err_msg` has these words.
#[track_caller]
fn assert_refused(answer: &Answer, status: u16, words: &str) {
    let message = answer.json()["err_msg"]
        .as_str()
        .unwrap_or_default()
        .to_owned();
    assert!(
        answer.status == status && message.contains(words),
        "wanted {status} {words:?}, got {answer:?}"
    );
}

fn transcription(server: &Serving, fields: &[(&str, &str)], file: Option<&[u8]>) -> Answer {
    let part = |name: &str, rest: &str, bytes: &[u8]| {
        let head =
            format!("--edge\r\nContent-Disposition: form-data; name=\"{name}\"{rest}\r\n\r\n");
        [head.as_bytes(), bytes, b"\r\n"].concat()
    };
    let mut parts: Vec<_> = fields
        .iter()
        .map(|(name, value)| part(name, "", value.as_bytes()))
        .collect();
    parts.extend(file.map(|bytes| part("file", "; filename=\"a.wav\"", bytes)));
    parts.push(b"--edge--\r\n".into());
    let headers = [KEY, ("content-type", "multipart/form-data; boundary=edge")];
    server.send(
        "POST",
        "/v1/audio/transcriptions",
        &headers,
        &parts.concat(),
    )
}

struct Live(WebSocket<TcpStream>);

/// What a live stream sent, and how it was closed, if it was.
#[derive(Debug, PartialEq)]
struct Ended {
    messages: Vec<Value>,
    close: Option<(u16, String)>,
}

impl Live {
    /// A refusal is its status and its `dg-error` header.
    fn handshake(
        server: &Serving,
        query: &str,
        headers: &[(&'static str, &str)],
    ) -> Result<(Self, Response), (u16, String)> {
        Self::handshake_at(server, &format!("/v1/listen?{query}"), headers)
    }

    fn handshake_at(
        server: &Serving,
        path: &str,
        headers: &[(&'static str, &str)],
    ) -> Result<(Self, Response), (u16, String)> {
        let mut request = format!("{}{path}", server.url.replace("http", "ws"))
            .into_client_request()
            .unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let stream = server.connect();
        stream.set_nodelay(true).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(90)))
            .unwrap();
        match tungstenite::client(request, stream) {
            Ok((socket, response)) => Ok((Self(socket), response)),
            Err(HandshakeError::Failure(Error::Http(refusal))) => Err((
                refusal.status().as_u16(),
                refusal.headers()["dg-error"].to_str().unwrap().into(),
            )),
            Err(error) => panic!("{error}"),
        }
    }

    #[track_caller]
    fn open(server: &Serving, query: &str) -> Self {
        Self::handshake(server, query, &[KEY]).unwrap().0
    }

    fn send(mut self, message: Message) -> Self {
        self.0.send(message).unwrap();
        self
    }

    fn audio(self, bytes: &[u8]) -> Self {
        self.send(Message::binary(bytes.to_vec()))
    }

    fn control(self, kind: &str) -> Self {
        self.send(Message::text(json!({ "type": kind }).to_string()))
    }

    fn finish(self) -> Ended {
        self.control("CloseStream").rest()
    }

    /// Reads to the end. A text that is not JSON comes back as a string.
    fn rest(mut self) -> Ended {
        let mut ended = Ended {
            messages: Vec::new(),
            close: None,
        };
        loop {
            match self.0.read() {
                Ok(Message::Text(text)) => {
                    ended
                        .messages
                        .push(serde_json::from_str(&text).unwrap_or_else(|_| json!(text.as_str())));
                }
                Ok(Message::Close(frame)) => {
                    ended.close = frame.map(|frame| (frame.code.into(), frame.reason.to_string()))
                }
                Ok(_) => {}
                Err(Error::Io(error)) if error.kind() == std::io::ErrorKind::WouldBlock => {
                    panic!("silent: {ended:?}")
                }
                Err(_) => return ended,
            }
        }
    }
}

impl Ended {
    /// A line for each message.
    fn outline(&self) -> Vec<String> {
        let line = |message: &Value| match message["type"].as_str().unwrap_or("malformed") {
            "Results" => {
                let kind = match (&message["is_final"], &message["from_finalize"]) {
                    (_, Value::Bool(true)) => "flushed",
                    (Value::Bool(true), _) => "final",
                    _ => "interim",
                };
                let text = message["channel"]["alternatives"][0]["transcript"]
                    .as_str()
                    .unwrap();
                format!("{kind} {}+{} {text}", message["start"], message["duration"])
                    .trim_end()
                    .into()
            }
            "SpeechStarted" => format!("started {}", message["timestamp"]),
            "UtteranceEnd" => format!("paused {}", message["last_word_end"]),
            "Metadata" => format!("metadata {}", message["duration"]),
            other => other.into(),
        };
        self.messages.iter().map(line).collect()
    }

    #[track_caller]
    fn closed(&self, code: u16, words: &str) -> &Self {
        let fits = self
            .close
            .as_ref()
            .is_some_and(|(sent, reason)| *sent == code && reason.contains(words));
        assert!(fits, "wanted a close with {code} {words:?}, got {self:?}");
        self
    }
}
