//! `parity import`. tests/clients/test_import.py does the same with files that vcrpy itself has written.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Project;
use crate::support::{Ran, Room};

const KEY: &str = "made-up-in-the-file";

/// The body that client.py sends.
fn body(prompt: &str) -> String {
    json!({ "model": "m", "max_tokens": 9, "temperature": 1.0, "messages": [{ "role": "user", "content": prompt }] }).to_string()
}

fn import(room: &Room, text: &str) -> Ran {
    room.write("source", text);
    room.parity(&["import", "source", "c.json"])
}

fn har_entry(url: &str, content: Value) -> Value {
    let headers = json!([{ "name": ":authority", "value": "x" }, { "name": "Authorization", "value": format!("Bearer {KEY}") }]);
    json!({
        "request": { "method": "POST", "url": url, "headers": headers, "postData": { "mimeType": "application/json", "text": body("Hi") } },
        "response": { "status": 200, "headers": [{ "name": "content-encoding", "value": "br" }], "content": content },
    })
}

fn har(entries: &[Value]) -> String {
    json!({ "log": { "entries": entries } }).to_string()
}

#[test]
fn yaml_with_a_compressed_body_replays_and_is_redacted() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    write!(gzip, r#"{{"text": "Hello {KEY}"}}"#).unwrap();
    let compressed = BASE64_STANDARD.encode(gzip.finish().unwrap());
    let yaml = format!(
        "interactions:
- request:
    body: '{}'
    headers:
      x-api-key: &key
      - {KEY}
      other-key: *key
    method: POST
    uri: https://gateway.test/api/anthropic/v1/messages
  response:
    body:
      string: !!binary |
        {compressed}
    headers:
      Content-Encoding:
      - gzip
    status: {{code: 200, message: OK}}
version: 1
",
        body("Hi")
    );

    let project = Project::new();
    import(
        &project.room,
        &format!("\u{feff}{}", yaml.replace('\n', "\r\n")),
    )
    .exits(0)
    .warns("calls: 1");
    assert!(!project.text().contains(KEY));
    project
        .exec(&[], &["anthropic Hi"])
        .exits(0)
        .prints(r#"{"text":"Hello [REDACTED]"}"#);
    project.exec(&[], &["anthropic Other"]).exits(1);
}

#[test]
fn a_har_entry_replays_whatever_its_base_url_and_other_hosts_are_left_out() {
    let content = json!({ "mimeType": "application/json", "encoding": "base64", "text": BASE64_STANDARD.encode(r#"{"text": "Hello"}"#) });
    for root in ["/v1", "", "/api/paas/v4", "/openai/v1", "/v1beta/openai"] {
        let project = Project::new();
        let entries = [
            har_entry("https://pages.test/collect", json!({ "size": 9 })),
            har_entry(
                &format!("https://gateway.test{root}/chat/completions"),
                content.clone(),
            ),
        ];
        import(&project.room, &har(&entries))
            .exits(0)
            .warns("the first went to https://pages.test");
        project
            .exec(&[], &["openai Hi"])
            .exits(0)
            .prints(r#"{"text": "Hello"}"#);
    }
}

#[test]
fn what_cannot_be_imported_says_why_and_writes_nothing() {
    let mut aliases = "a0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned();
    for level in 1..12 {
        let items = vec![format!("*a{}", level - 1); 8].join(", ");
        aliases += &format!("a{level}: &a{level} [{items}]\n");
    }
    let cases = [
        ("interactions:\n- request: 'open\n".to_owned(), "line "),
        ("{\"log\":\n{".to_owned(), "line 2"),
        ("name: other\n".to_owned(), "neither a cassette of vcrpy"),
        ("interactions: []\n".to_owned(), "it has no calls"),
        (
            "interactions:\n- request: {}\n".to_owned(),
            "interaction 1: it has no `response`",
        ),
        (
            har(&[har_entry(
                "https://gateway.test/v1/messages",
                json!({ "size": 9 }),
            )]),
            "save the HAR with content",
        ),
        (aliases, "its aliases make it over"),
        ("- ".repeat(500), "nested over"),
    ];
    let room = Room::new();
    for (text, words) in cases {
        import(&room, &text).exits(2).warns(words);
        assert!(!room.path("c.json").exists());
    }

    let text = har(&[har_entry(
        "https://gateway.test/v1/messages",
        json!({ "text": "Hello" }),
    )]);
    room.write("source", &text);
    room.parity(&["import", "source", "source"])
        .exits(2)
        .warns("is not replaced");
    assert_eq!(room.read("source"), text);
}
