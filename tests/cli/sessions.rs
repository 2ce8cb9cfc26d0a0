//! Sessions: each test's private view of one server, and its verdict.

mod apis;
mod browsers;
mod edits;
mod leaving;
mod raw;
mod replies;
mod saying;
mod selection;
mod unusual;
mod variables;
mod vendors;
mod window;

use std::io::{Read, Write};
use std::net::TcpStream;

use parity_harness::MockServer;
use serde_json::{Value, json};

use crate::guests::message;
use crate::support::{Answer, KEYS, Room, Serving, eventually};

/// A session that a test has opened.
pub struct Session<'a> {
    server: &'a Serving,
    id: String,
    /// The path of its URL.
    pub prefix: String,
}

impl<'a> Session<'a> {
    pub fn open(server: &'a Serving) -> Self {
        Self::open_with(server, &json!({}))
    }

    fn open_with(server: &'a Serving, options: &Value) -> Self {
        let opened = server.post("/_parity/sessions", options).ok().json();
        let url = opened["url"].as_str().unwrap();
        Self {
            server,
            id: opened["id"].as_str().unwrap().into(),
            prefix: url.strip_prefix(&server.url).unwrap().into(),
        }
    }

    fn try_reply(&self, reply: &Value) -> Answer {
        let path = format!("/_parity/sessions/{}/replies", self.id);
        self.server.post(&path, reply)
    }

    #[track_caller]
    pub fn reply(&self, reply: Value) {
        self.try_reply(&reply).ok();
    }

    pub fn post(&self, request: &Value) -> Answer {
        let path = format!("{}/v1/messages", self.prefix);
        self.server.post(&path, request)
    }

    pub fn ask(&self, prompt: &str) -> Answer {
        self.post(&message(prompt))
    }

    /// Sends a request, and leaves the response to the caller.
    pub fn send(&self, request: &Value) -> TcpStream {
        let body = request.to_string();
        let mut socket = self.server.connect();
        let head = request_head(&format!("{}/v1/messages", self.prefix), body.len(), "");
        socket.write_all((head + &body).as_bytes()).unwrap();
        socket
    }

    pub fn requests(&self) -> Vec<Value> {
        let path = format!("/_parity/sessions/{}/requests", self.id);
        let journal = self.server.get(&path).ok().json();
        journal["requests"].as_array().unwrap().clone()
    }

    fn delete(&self) -> Answer {
        let path = format!("/_parity/sessions/{}", self.id);
        self.server.send("DELETE", &path, &[], b"")
    }

    #[track_caller]
    pub fn passes(self) {
        let verdict = self.delete().ok().json();
        assert_eq!(verdict, json!({ "ok": true, "failures": [] }));
    }

    /// The verdict has one failure for each of these, which has its words.
    #[track_caller]
    pub fn fails(self, expected: &[&str]) {
        let verdict = self.delete().ok().json();
        assert_eq!(verdict["ok"], false, "{verdict}");
        let failures = verdict["failures"].as_array().unwrap();
        assert_eq!(failures.len(), expected.len(), "{verdict}");
        for (failure, words) in failures.iter().zip(expected) {
            assert!(failure.as_str().unwrap().contains(words), "{verdict}");
        }
    }
}

fn request_head(path: &str, length: usize, more_headers: &str) -> String {
    let mut head = format!("POST {path} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n");
    for (name, value) in KEYS {
        head += &format!("{name}: {value}\r\n");
    }
    head + &format!("{more_headers}content-length: {length}\r\n\r\n")
}

/// Starts a request, and returns once the server is waiting for its body.
fn start_request(mut socket: TcpStream, path: &str, length: usize) -> TcpStream {
    let head = request_head(path, length, "expect: 100-continue\r\n");
    socket.write_all(head.as_bytes()).unwrap();
    let mut go_on = [0; "HTTP/1.1 100 Continue\r\n\r\n".len()];
    socket.read_exact(&mut go_on).unwrap();
    socket
}

/// A conversation in which the user and the assistant take turns.
pub fn chat(texts: &[&str]) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    let mut request = message("");
    request["messages"] = roles
        .zip(texts)
        .map(|(role, text)| json!({ "role": role, "content": text }))
        .collect();
    request
}

pub fn with(mut request: Value, member: &str, value: Value) -> Value {
    request[member] = value;
    request
}

#[test]
fn opening_gives_a_url_and_the_variables_that_point_the_sdks_at_it() {
    let room = Room::new();
    let server = room.serve(&[]);
    let opened = server.send("POST", "/_parity/sessions", &[], b"").json();
    let url = opened["url"].as_str().unwrap();
    assert!(url.starts_with(&server.url));
    assert_eq!(opened["env"]["ANTHROPIC_BASE_URL"], url);
    assert_eq!(opened["env"]["OPENAI_BASE_URL"], format!("{url}/v1"));
    assert_eq!(opened["env"]["OPENAI_API_KEY"], "test-parity-key");

    let open = |options: Value| server.post("/_parity/sessions", &options);
    open(json!({ "scenarios": "x" })).refused(400, "unknown field `scenarios`");
    open(json!({ "scenario": 1 })).refused(400, "scenario: invalid type");
    open(json!({ "scenario": "streaming_txet" })).refused(400, "the nearest is");
    open(json!([])).refused(400, "must be a JSON object");
}

#[test]
fn two_hundred_sessions_at_once_do_not_mix() {
    let room = Room::new();
    let server = room.serve(&[]);
    let sessions: Vec<_> = (0..200).map(|_| Session::open(&server)).collect();
    std::thread::scope(|scope| {
        for (number, session) in sessions.into_iter().enumerate() {
            scope.spawn(move || {
                let own = format!("session {number}");
                let faults = json!([{ "status": 529, "attempts": [1] }]);
                session.reply(json!({ "text": own, "faults": faults }));
                assert_eq!(session.ask("the same for all").status, 529);
                assert_eq!(session.ask("the same for all").said(), own);
                assert_eq!(session.requests().len(), 2);
                if number % 2 == 0 {
                    session.passes();
                } else {
                    session.ask(&own);
                    session.fails(&[&format!("{own:?}")]);
                }
            });
        }
    });
    assert_eq!(
        server.get("/_parity/requests").json()["requests"],
        json!([])
    );
}

#[test]
fn the_journal_has_the_whole_conversation_in_no_providers_words() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let request = chat(&["Earlier", "Yes", "PARITY_SCENARIO:streaming_text"]);
    let request = with(request, "system", json!("Be brief."));
    let tools = json!([{ "name": "look", "input_schema": { "type": "object" } }]);
    session.post(&with(request, "tools", tools)).ok();
    session.post(&json!({})).refused(400, "");

    let requests = session.requests();
    let said = |role, text| json!({ "role": role, "parts": [{ "text": text }] });
    let conversation = json!({
        "model": "m", "stream": false, "system": "Be brief.", "tools": ["look"],
        "messages": [
            said("user", "Earlier"),
            said("assistant", "Yes"),
            said("user", "PARITY_SCENARIO:streaming_text"),
        ],
    });
    assert_eq!(requests[0]["conversation"], conversation);
    assert_eq!(requests[0]["path"], "/v1/messages");
    assert_eq!(requests[1]["conversation"], Value::Null);

    let verdict = session.delete().json();
    assert_eq!(verdict["ok"], true);
    let warning = verdict["warnings"][0].as_str().unwrap();
    assert!(
        warning.contains("would refuse 1 of the test's"),
        "{warning}"
    );
}

#[test]
fn a_reset_under_a_sessions_url_empties_its_journal_and_keeps_its_misses() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    server.ask("streaming_text").ok();
    session
        .ask("nothing answers this")
        .refused(400, "no scenario");

    let own = |route: &str| format!("{}/_parity/{route}", session.prefix);
    assert_eq!(
        server.get(&own("requests")).json()["requests"][0]["kind"],
        "miss"
    );
    server.send("POST", &own("reset"), &[], b"").ok();
    assert!(session.requests().is_empty());
    assert_eq!(
        server.get("/_parity/requests").json()["requests"][0]["kind"],
        "turn"
    );
    session.fails(&["1 of the test's requests found no answer"]);
}

#[test]
fn sessions_in_turn_can_share_a_url() {
    let room = Room::new();
    let server = room.serve(&[]);
    let chosen = json!({ "id": "worker-1" });
    let first = Session::open_with(&server, &chosen);
    let prefix = first.prefix.clone();
    first.ask("nothing answers this");
    let open = |options: &Value| server.post("/_parity/sessions", options);
    open(&chosen).refused(400, "is open");
    open(&json!({ "id": "a/b" })).refused(400, "letters, digits");
    first.fails(&["found no answer"]);

    let second = Session::open_with(&server, &chosen);
    assert_eq!(second.prefix, prefix);
    assert!(second.requests().is_empty());
    second.passes();
}

#[test]
fn a_test_can_choose_a_scenario_later_and_allow_some_misses() {
    let room = Room::new();
    let server = room.serve(&[]);
    let change = |session: &Session, options: Value| {
        let path = format!("/_parity/sessions/{}", session.id);
        server.send("PATCH", &path, &[], options.to_string().as_bytes())
    };
    let allowed = Session::open(&server);
    change(&allowed, json!({ "allowed_misses": 1 })).ok();
    allowed.ask("Hi").refused(400, "no scenario");
    change(&allowed, json!({ "scenario": "streaming_text" })).ok();
    assert!(allowed.ask("Hi").said().starts_with("Mock streaming"));
    change(&allowed, json!({ "scenario": "nothing" })).refused(400, "unknown scenario");
    change(&allowed, json!({ "id": "other" })).refused(400, "cannot change");
    allowed.passes();

    let exceeded = Session::open_with(&server, &json!({ "allowed_misses": 1 }));
    exceeded.ask("one");
    exceeded.ask("two");
    exceeded.fails(&["2 of the test's requests found no answer"]);
}

#[test]
fn a_server_ends_with_its_stdin_only_if_it_is_asked_to() {
    let room = Room::new();
    let mut command = room.command(&["serve", "--until-stdin-closes"]);
    let mut tied = Serving::start(command.stdin(std::process::Stdio::piped()));
    let in_the_background = room.serve(&[]);
    tied.get("/_parity/health").ok();
    drop(tied.child.stdin.take());
    assert!(tied.child.wait().unwrap().success());
    in_the_background.get("/_parity/health").ok();
}

#[test]
fn a_session_ends_once() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.delete().ok();
    session.delete().refused(404, "it has ended");
    session.ask("late").refused(404, "it has ended");
    let strays = server.get("/_parity/requests").json();
    assert_eq!(strays["requests"][0]["kind"], "miss");
    session
        .try_reply(&json!({ "text": "late" }))
        .refused(404, "it has ended");
}

#[test]
fn the_verdict_waits_for_a_request_in_flight() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let body = message("nothing answers this").to_string();
    let path = format!("{}/v1/messages", session.prefix);
    let mut socket = start_request(server.connect(), &path, body.len());

    let journal = format!("/_parity/sessions/{}/requests", session.id);
    std::thread::scope(|scope| {
        scope.spawn(|| session.fails(&["found no answer"]));
        eventually("it is ending", || server.get(&journal).status == 404);
        socket.write_all(body.as_bytes()).unwrap();
    });
}

#[test]
fn a_stream_that_never_ends_does_not_hold_up_the_verdict() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "text": ["a", "b"], "faults": [{ "kind": "stall" }] }));
    let mut socket = session.send(&with(message("Hi"), "stream", json!(true)));
    socket.read_exact(&mut [0; 4]).unwrap();
    session.passes();

    let mut rest = String::new();
    socket.read_to_string(&mut rest).unwrap();
    assert!(!rest.contains("message_stop"), "{rest}");
}

/// Runs Python under `parity exec`, with `post(url, body)`, `end(session)` and an open `session`.
fn exec_python(code: &str) -> crate::support::Ran {
    let prelude = r#"
import json, os, urllib.error, urllib.request
base = os.environ["PARITY_URL"]
def post(url, body, method="POST"):
    headers = {"x-api-key": "k", "anthropic-version": "2023-06-01"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers, method=method)
    try:
        return json.load(urllib.request.urlopen(request))
    except urllib.error.HTTPError as error:
        return json.load(error)
def end():
    return post(f"{base}/_parity/sessions/{session['id']}", {}, "DELETE")
def miss():
    post(session["url"] + "/v1/messages", {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "?"}]})
session = post(base + "/_parity/sessions", {})
"#;
    Room::new().parity(&["exec", "--", "python3", "-c", &format!("{prelude}{code}")])
}

#[test]
fn under_exec_a_failure_that_no_test_heard_of_fails_the_run() {
    let heard = exec_python("miss(); assert not end()['ok']");
    assert_eq!(heard.exits(0).stderr, "");
    exec_python("miss()")
        .exits(1)
        .warns("failed and were never ended: 1");
    exec_python("assert end()['ok']; miss()")
        .exits(1)
        .warns("it has ended");
}

#[test]
fn under_exec_a_reset_does_not_hide_a_refusal() {
    exec_python("post(base + '/v1/messages', {}); post(base + '/_parity/reset', {})")
        .exits(0)
        .warns("would refuse 1 of the command's requests");
}

fn connect(server: &MockServer) -> TcpStream {
    TcpStream::connect(server.url().trim_start_matches("http://")).unwrap()
}

fn send_to(server: &MockServer, prompt: &str) -> TcpStream {
    let body = message(prompt).to_string();
    let mut socket = connect(server);
    let request = request_head("/v1/messages", body.len(), "") + &body;
    socket.write_all(request.as_bytes()).unwrap();
    socket
}

#[tokio::test]
async fn the_embedded_mock_takes_replies_even_inside_a_runtime() {
    let server = MockServer::builder().start().unwrap();
    let _idle_connection = connect(&server);
    server.reply("One").unwrap();
    server
        .reply(json!({ "text": "You said {{ prompt }}" }))
        .unwrap();
    let error = server.reply(json!({ "txt": "?" })).unwrap_err();
    assert!(error.to_string().contains("`txt`"), "{error}");

    assert_eq!(Answer::read(send_to(&server, "a")).said(), "One");
    assert_eq!(Answer::read(send_to(&server, "b")).said(), "You said b");
    assert_eq!(server.requests()[1].scenario(), Some("inline"));
}

#[test]
#[should_panic(expected = "reply 1 was left unused")]
fn the_embedded_mock_fails_the_test_if_a_reply_is_left() {
    let server = MockServer::builder().start().unwrap();
    server.reply("Never asked for").unwrap();
}

#[test]
#[should_panic(expected = "found no answer")]
fn the_embedded_mock_judges_a_request_whose_client_did_not_wait() {
    let server = MockServer::builder().start().unwrap();
    drop(send_to(&server, "nothing answers this"));
}

#[test]
#[should_panic(expected = "still arriving at the end")]
fn the_embedded_mock_does_not_wait_for_ever_for_a_body() {
    let server = MockServer::builder().start().unwrap();
    let _unfinished = start_request(connect(&server), "/v1/messages", 10);
    drop(server);
}
