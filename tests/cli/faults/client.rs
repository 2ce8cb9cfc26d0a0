//! An HTTP/1.1 client that shows how a body was written and how it ended.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{KEYS, Room, Serving};

#[derive(Clone, Copy)]
pub struct Api {
    path: &'static str,
    /// Occurs only in a stream that has told its client that the reply is whole.
    pub ending: &'static str,
}

pub const MESSAGES: Api = Api {
    path: "/v1/messages",
    ending: "end_turn",
};
pub const CHAT: Api = Api {
    path: "/v1/chat/completions",
    ending: "\"finish_reason\":\"stop\"",
};
pub const RESPONSES: Api = Api {
    path: "/v1/responses",
    ending: "response.completed",
};
pub const GEMINI: Api = Api {
    path: "/v1beta/models/m:streamGenerateContent?alt=sse",
    ending: "finishReason",
};
pub const GEMINI_ARRAY: Api = Api {
    path: "/v1beta/models/m:streamGenerateContent",
    ..GEMINI
};
pub const APIS: [Api; 5] = [MESSAGES, CHAT, RESPONSES, GEMINI, GEMINI_ARRAY];

/// A server whose default scenario has these turns.
pub fn serve(turns: &str, flags: &[&str]) -> (Room, Serving) {
    let room = Room::new();
    room.write("scenarios/only.toml", format!("name = 'only'\n{turns}"));
    let server = room.serve(&[&["--scenarios", "scenarios", "--scenario", "only"], flags].concat());
    (room, server)
}

impl Api {
    /// Makes the next request a first attempt.
    pub fn reset(self, server: &Serving) {
        assert!(server.send("POST", "/_parity/reset", &KEYS, b"{}").status < 300);
    }

    pub fn ask(self, server: &Serving, stream: bool) -> Reply {
        Reply::read(self.send(server, stream))
    }

    pub fn send(self, server: &Serving, stream: bool) -> TcpStream {
        let messages = json!([{ "role": "user", "content": "Hello" }]);
        let body = match self.path {
            "/v1/responses" => json!({ "model": "m", "stream": stream, "input": messages }),
            path if path.starts_with("/v1beta") => {
                json!({ "contents": [{ "parts": [{ "text": "Hello" }] }] })
            }
            _ => json!({ "model": "m", "max_tokens": 100, "stream": stream, "messages": messages }),
        };
        let path = if stream {
            self.path.into()
        } else {
            self.path.replace("streamGenerate", "generate")
        };
        let headers: String = KEYS
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let body = body.to_string();
        let mut socket = server.connect();
        let head =
            format!("POST {path} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n{headers}");
        socket
            .write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .unwrap();
        socket
    }
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    /// The chunks of a chunked body, or else the body.
    pub writes: Vec<Vec<u8>>,
    /// The body ended as HTTP says that it must.
    pub complete: bool,
}

impl Reply {
    fn read(mut socket: TcpStream) -> Self {
        let mut bytes = Vec::new();
        socket.read_to_end(&mut bytes).unwrap();
        let (head, mut rest) =
            bytes.split_at(memchr::memmem::find(&bytes, b"\r\n\r\n").unwrap() + 4);
        let head = String::from_utf8(head.into()).unwrap();
        let status = head[9..12].parse().unwrap();
        if let Some(length) = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "))
        {
            return Self {
                status,
                complete: length == rest.len().to_string(),
                writes: vec![rest.into()],
                head,
            };
        }
        let mut writes = Vec::new();
        while !rest.is_empty() && rest != b"0\r\n\r\n" {
            let (size, chunk) = rest.split_at(memchr::memchr(b'\n', rest).unwrap() + 1);
            let size = usize::from_str_radix(str::from_utf8(size).unwrap().trim(), 16).unwrap();
            writes.push(chunk[..size].into());
            rest = &chunk[size + 2..];
        }
        Self {
            status,
            head,
            writes,
            complete: !rest.is_empty(),
        }
    }

    pub fn body(&self) -> Vec<u8> {
        self.writes.concat()
    }

    pub fn text(&self) -> String {
        String::from_utf8(self.body()).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body()).unwrap()
    }

    /// The JSON of each event, read as the standard says.
    pub fn events(&self) -> Vec<Value> {
        let text = self.text().replace("\r\n", "\n").replace('\r', "\n");
        let data = |event: &str| {
            Vec::from_iter(event.lines().filter_map(|line| line.strip_prefix("data: "))).join("\n")
        };
        let data = text
            .split("\n\n")
            .map(data)
            .filter(|data| !data.is_empty() && data != "[DONE]");
        data.map(|data| serde_json::from_str(&data).unwrap())
            .collect()
    }
}
