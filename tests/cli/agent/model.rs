//! A scripted Messages API on a bare socket.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Ran, Room, run};

pub const STREAM_HEAD: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
/// A response that ends with this goes silent there, and stays open.
pub const STALL: &str = "<stall>";

pub struct Model {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

struct Request {
    path: String,
    body: Value,
}

impl Model {
    /// Answers the turns with these raw responses, in order.
    pub fn start(script: impl Into<Vec<String>>) -> Self {
        Self::counting(http(200, "", r#"{"input_tokens":10}"#), script)
    }

    /// Also answers every token count with `count`.
    pub fn counting(count: String, script: impl Into<Vec<String>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = model.requests.clone();
        let mut script = script.into().into_iter();
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let request = read_request(&socket);
                let response = if request.path == "/v1/messages" {
                    script.next()
                } else {
                    Some(count.clone())
                };
                let response = response.unwrap_or_else(|| http(400, "", "the script has ended"));
                requests.lock().unwrap().push(request);
                let _ = socket.write_all(response.trim_end_matches(STALL).as_bytes());
                if response.ends_with(STALL) {
                    std::thread::spawn(move || socket.read(&mut [0]));
                }
            }
        });
        model
    }

    pub fn paths(&self) -> Vec<String> {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .map(|request| request.path.clone())
            .collect()
    }

    /// The bodies of the requests that were not token counts.
    pub fn turns(&self) -> Vec<Value> {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .filter(|request| request.path == "/v1/messages")
            .map(|request| request.body.clone())
            .collect()
    }

    pub fn command(&self, room: &Room, flags: &[&str]) -> Command {
        let mut command = room.command(&["agent", "the prompt"]);
        command
            .args(flags)
            .env("ANTHROPIC_BASE_URL", &self.url)
            .env("ANTHROPIC_API_KEY", "made-up-key");
        command.env("CLAW_CONFIG_HOME", room.path("config"));
        command
    }

    pub fn ask(&self, room: &Room, flags: &[&str]) -> Ran {
        run(self.command(room, flags).arg("--output-format=json"))
    }
}

fn read_request(socket: &TcpStream) -> Request {
    let mut reader = BufReader::new(socket);
    let head: Vec<_> = reader
        .by_ref()
        .lines()
        .map(Result::unwrap)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length: "))
        .unwrap()
        .parse()
        .unwrap();
    Request {
        path: head[0].split(' ').nth(1).unwrap().to_owned(),
        body: serde_json::from_reader(reader.take(length)).unwrap(),
    }
}

pub trait Output {
    /// The JSON on the last line of stdout.
    fn output(&self) -> Value;
}

impl Output for Ran {
    fn output(&self) -> Value {
        serde_json::from_str(self.stdout.lines().last().expect(&self.stderr)).unwrap()
    }
}

pub fn http(status: u16, headers: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {status} Status\r\n{headers}content-length: {}\r\n\r\n{body}",
        body.len()
    )
}

pub fn frames(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| {
            format!(
                "event: {}\ndata: {event}\n\n",
                event["type"].as_str().unwrap()
            )
        })
        .collect()
}

pub fn sse(events: &[Value]) -> String {
    STREAM_HEAD.to_owned() + &frames(events)
}

/// A whole message around the events of its blocks. It uses 10 tokens in and 5 out.
pub fn events(blocks: Vec<Value>, stop_reason: &str) -> Vec<Value> {
    let start = json!({ "type": "message_start", "message": { "usage": { "input_tokens": 10, "output_tokens": 1 } } });
    let end = json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": { "output_tokens": 5 } });
    [
        vec![start],
        blocks,
        vec![end, json!({ "type": "message_stop" })],
    ]
    .concat()
}

pub fn block(index: usize, start: Value, deltas: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut events =
        vec![json!({ "type": "content_block_start", "index": index, "content_block": start })];
    let delta = |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    events.extend(deltas.into_iter().map(delta));
    events.push(json!({ "type": "content_block_stop", "index": index }));
    events
}

/// An empty delta, and then one for each character.
pub fn text_events(index: usize, text: &str) -> Vec<Value> {
    let pieces = [String::new()]
        .into_iter()
        .chain(text.chars().map(String::from));
    block(
        index,
        json!({ "type": "text", "text": "" }),
        pieces.map(|text| json!({ "type": "text_delta", "text": text })),
    )
}

pub fn tool_call_events(index: usize, name: &str, fragments: &[&str]) -> Vec<Value> {
    let start =
        json!({ "type": "tool_use", "id": format!("id{index}"), "name": name, "input": {} });
    block(
        index,
        start,
        fragments
            .iter()
            .map(|json| json!({ "type": "input_json_delta", "partial_json": json })),
    )
}

pub fn answer(text: &str) -> String {
    sse(&events(text_events(0, text), "end_turn"))
}

pub fn tool_call(name: &str, input: Value) -> String {
    sse(&events(
        tool_call_events(0, name, &[&input.to_string()]),
        "tool_use",
    ))
}
