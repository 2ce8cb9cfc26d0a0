//! A body replays with its own bytes, whatever its encoding and whatever it is labelled.

use super::*;
use crate::support::untagged;

/// The body of the answer to one request, which HTTP/1.0 gets with no framing around it.
fn body(server: &Serving) -> Vec<u8> {
    let mut socket = server.connect();
    write!(socket, "GET / HTTP/1.0\r\n\r\n").unwrap();
    let answer = read_all(socket);
    let head_length = memchr::memmem::find(&answer, b"\r\n\r\n").unwrap();
    answer[head_length + "\r\n\r\n".len()..].to_vec()
}

fn answering(status: u16, media_type: &'static str, body: &[u8]) -> String {
    let body = body.to_vec();
    upstream(move |_, socket| respond(socket, status, media_type, "", &body))
}

/// Records one call, which must reach the client as it was `sent`.
fn recording(status: u16, media_type: &'static str, sent: &[u8]) -> Room {
    recorded(&answering(status, media_type, sent), &[], |server| {
        assert!(body(server) == sent);
    })
}

fn replayed(room: &Room) -> Vec<u8> {
    let mut replayed = Vec::new();
    while_serving(replay(room, &[]), |server| replayed = body(server)).exits(0);
    replayed
}

#[test]
fn text_that_is_not_utf8_replays_with_its_own_bytes() {
    let bodies: [(&str, &[u8]); 5] = [
        ("text/html; charset=iso-8859-1", b"<p>Hors d'\xe9tat</p>"),
        (
            "text/plain",
            b"\x8c\xcc\x8f\xe1 caf\xc3\xa9 caf\xe9 \xe8\xaa",
        ),
        (JSON, b"{\"z\": \"caf\xe9\", \"a\": 1}"),
        (
            SSE,
            b"data: {\"t\": \"\xe9\"}\n\ndata: {\"t\": \"\xe8\"}\n\n",
        ),
        ("application/x-ndjson", b"{\"t\": \"\xe9\"}\n\xff\n"),
    ];
    for (media_type, sent) in bodies {
        assert_eq!(replayed(&recording(502, media_type, sent)), sent);
    }
}

#[test]
fn text_that_is_not_utf8_is_still_redacted() {
    let room = Room::new();
    room.write("policy.toml", "secrets = ['mot-caché']");
    let flags = ["--policy", "policy.toml"];
    let url = answering(200, "text/plain", b"\xe9 ana@example.com mot-cach\xe9 \xe0");

    while_serving(record(&room, &url, &flags), |server| drop(body(server)))
        .exits(0)
        .warns("the redactor reads it as Latin-1");
    assert!(!stored(&room).contains("ana@") && !stored(&room).contains("mot-"));

    let ran = while_serving(replay(&room, &flags), |server| {
        let latin1 = String::from_iter(body(server).into_iter().map(char::from));
        assert_eq!(untagged(&latin1), "é [REDACTED_EMAIL] [REDACTED] à");
    });
    ran.exits(0);
}

#[test]
fn an_error_page_with_the_label_of_a_stream_replays_to_the_byte() {
    let pages = [
        (SSE, "<html>\r\n\r\n\r\n:( down</html>"),
        (SSE, r#"{"error": "down"}"#),
        ("application/x-ndjson", r#"{"error": "down"}"#),
    ];
    for (media_type, page) in pages {
        let room = recording(503, media_type, page.as_bytes());
        assert_eq!(replayed(&room), page.as_bytes());
    }
}

#[test]
fn escapes_in_json_replay_as_they_were_sent() {
    let bodies = [
        (JSON, r#"{"z": "a\u003a b", "a": 1}"#),
        (
            SSE,
            "data: {\"t\": \"\\ud83e\"}\n\ndata: {\"t\": \"\\udd80!\"}\n\n",
        ),
    ];
    for (media_type, sent) in bodies {
        let room = recording(200, media_type, sent.as_bytes());
        assert_eq!(replayed(&room), sent.as_bytes());
    }
}

#[test]
fn a_long_array_is_one_body_and_is_redacted_to_its_end() {
    let elements = "{\"z\":\"some words\",\"a\":1}\n,".repeat(6000);
    let plain = format!("[{elements}{{}}]\n");
    let room = recording(200, JSON, plain.as_bytes());
    assert_eq!(outline(&cassettes(&room)[0])[2..], ["inbound body"]);
    assert!(replayed(&room) == plain.as_bytes());

    let leaky = format!("[{elements}\"ana@example.com\"]");
    let room = recording(200, JSON, leaky.as_bytes());
    assert!(!stored(&room).contains("ana@"));
    let masked: Vec<Value> = serde_json::from_slice(&replayed(&room)).unwrap();
    assert_eq!(
        untagged(&json!(masked[5999..]).to_string()),
        r#"[{"z":"some words","a":1},"[REDACTED_EMAIL]"]"#
    );
}
