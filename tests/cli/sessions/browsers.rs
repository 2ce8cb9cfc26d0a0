//! Which web pages may call a server.

use serde_json::json;

use super::Session;
use crate::guests::message;
use crate::record::{counting, record};
use crate::support::{Answer, KEYS, Room, Serving};

const LOCAL: &str = "http://localhost:5173";
const ELSEWHERE: &str = "https://app.example.com";
const ASKED: &str = "authorization, user-agent, x-stainless-os";
const ALLOWED: &str = "access-control-allow-origin";

fn preflight(server: &Serving, origin: &str, path: &str) -> Answer {
    let headers = [
        ("origin", origin),
        ("access-control-request-method", "POST"),
        ("access-control-request-headers", ASKED),
    ];
    server.send("OPTIONS", path, &headers, b"")
}

fn post(server: &Serving, origin: &str, path: &str, prompt: &str) -> Answer {
    let headers = [&KEYS[..], &[("origin", origin)]].concat();
    let body = message(prompt).to_string();
    server.send("POST", path, &headers, body.as_bytes())
}

#[test]
fn a_page_on_loopback_gets_past_its_preflight_and_can_read_replies_and_errors() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let path = format!("{}/v1/messages", session.prefix);
    let allowed = preflight(&server, LOCAL, &path);
    assert_eq!(allowed.status, 204);
    assert_eq!(allowed.header(ALLOWED), Some(LOCAL));
    assert_eq!(allowed.header("access-control-allow-headers"), Some(ASKED));
    assert_eq!(allowed.header("access-control-allow-methods"), Some("POST"));

    let fault = json!({ "status": 429, "retry_after": 1, "attempts": [1] });
    session.reply(json!({ "text": "Hello", "faults": [fault] }));
    let error = post(&server, LOCAL, &path, "Hi");
    assert_eq!(error.header(ALLOWED), Some(LOCAL));
    let exposed = error.header("access-control-expose-headers").unwrap();
    assert!(exposed.contains("retry-after"), "{exposed}");
    let reply = post(&server, LOCAL, &path, "Hi");
    assert_eq!(reply.header(ALLOWED), Some(LOCAL));
    assert_eq!(reply.said(), "Hello");
    assert_eq!(session.requests().len(), 2);
    session.passes();
}

#[test]
fn a_page_elsewhere_needs_the_flag() {
    let room = Room::new();
    let prompt = "PARITY_SCENARIO:streaming_text";
    for (flags, allowed) in [
        (&[][..], None),
        (&["--allow-origin", "https://other.example.com"], None),
        (
            &["--allow-origin", "HTTPS://app.example.com/"],
            Some(ELSEWHERE),
        ),
        (&["--allow-origin", "*"], Some(ELSEWHERE)),
    ] {
        let server = room.serve(flags);
        let asked = preflight(&server, ELSEWHERE, "/v1/messages");
        assert_eq!(asked.header(ALLOWED), allowed, "{flags:?}");
        let sent = post(&server, ELSEWHERE, "/v1/messages", prompt).ok();
        assert_eq!(sent.header(ALLOWED), allowed, "{flags:?}");
    }
    room.parity(&["serve", "--allow-origin", "app.example.com"])
        .exits(2)
        .warns("give an origin");
}

#[test]
fn no_page_can_use_the_control_routes() {
    let room = Room::new();
    let server = room.serve(&["--allow-origin", "*"]);
    let session = Session::open(&server);
    let in_session = format!("{}/_parity/reset", session.prefix);
    for path in ["/_parity/sessions", "/_parity/reset", &in_session] {
        for answer in [
            preflight(&server, LOCAL, path),
            post(&server, LOCAL, path, ""),
        ] {
            assert_eq!(answer.refused(403, "web page").header(ALLOWED), None);
        }
    }
}

#[test]
fn no_page_can_spend_the_key_that_the_recorder_holds() {
    let room = Room::new();
    let flags = ["--key-env", "REAL", "--allow-origin", "*"];
    let mut command = record(&room, &counting(), &flags);
    let server = Serving::start(command.env("REAL", "made-up-real-key"));
    for origin in [LOCAL, ELSEWHERE, "null"] {
        preflight(&server, origin, "/v1/messages").refused(403, "cannot use the key");
        post(&server, origin, "/v1/messages", "Hi").refused(403, "cannot use the key");
    }
    let image = [("sec-fetch-site", "cross-site")];
    server
        .send("GET", "/v1/models?key=test-parity-key", &image, b"")
        .refused(403, "cannot use the key");

    // None of those reached the upstream, and a program that names the server as its origin does.
    let own = post(&server, &server.url, "/v1/messages", "Hi");
    assert_eq!(own.json(), json!({ "n": 1 }));
}

#[test]
fn a_page_with_a_key_of_its_own_is_recorded_without_its_preflight() {
    let room = Room::new();
    let server = Serving::start(&mut record(&room, &counting(), &[]));
    assert_eq!(preflight(&server, LOCAL, "/v1/messages").status, 204);
    let reply = post(&server, LOCAL, "/v1/messages", "Hi");
    assert_eq!(reply.header(ALLOWED), Some(LOCAL));
    assert_eq!(reply.json(), json!({ "n": 1 }));
}
