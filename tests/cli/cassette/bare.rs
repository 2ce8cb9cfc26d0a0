//! Calls that no SDK makes, with headers of the test's choice.

use std::io::Write;

use crate::record::{JSON, respond, upstream};
use crate::support::{Ran, Room, run};

/// Has `call(path, headers, prompt)`, which prints the answer. Without a prompt, it is a GET.
const CLIENT: &str = r#"
import http.client, json, os, urllib.request
def call(path, headers, prompt=None):
    body = prompt and json.dumps({"model": "m", "messages": [{"role": "user", "content": prompt}]}).encode()
    request = urllib.request.Request(os.environ["PARITY_URL"] + path, body, headers)
    try:
        print(urllib.request.urlopen(request).read().decode())
    except (OSError, http.client.HTTPException) as error:
        print(type(error).__name__)
"#;
/// It has neither a telling shape nor a name, so only its header gives it away.
const KEY: &str = "3f2b8c1e-0000-4000-8000-5a6b7c8d9e0f";

/// Both APIs are at the one upstream.
fn exec(room: &Room, url: &str, flags: &[&str], calls: &str) -> Ran {
    let mut command = room.command(&["exec", "--cassette", "c.json"]);
    command.env("OPENAI_BASE_URL", format!("{url}/v1"));
    command.env("ANTHROPIC_BASE_URL", url);
    let program = format!("{CLIENT}{calls}");
    run(command.args(flags).args(["--", "python3", "-c", &program]))
}

fn naming_its_api() -> String {
    upstream(|got, socket| {
        let body = match got.head.contains("anthropic-version") {
            true => r#"{"of": "anthropic"}"#,
            false => r#"{"of": "openai"}"#,
        };
        respond(socket, 200, JSON, "", body.as_bytes());
    })
}

#[test]
fn two_apis_that_share_a_path_keep_their_own_answers() {
    let room = Room::new();
    let url = naming_its_api();
    let openai = "call('/v1/models', {})\n";
    let anthropic = "call('/v1/models', {'anthropic-version': '2023-06-01'})\n";
    exec(
        &room,
        &url,
        &["--record", "all"],
        &format!("{openai}{anthropic}"),
    )
    .exits(0);

    exec(&room, &url, &[], &format!("{anthropic}{openai}"))
        .exits(0)
        .prints("{\"of\": \"anthropic\"}\n{\"of\": \"openai\"}");
    exec(&room, &url, &[], &openai.repeat(2)).exits(1);
}

#[test]
fn a_key_from_a_header_is_hidden_in_earlier_calls_and_in_new_ones_beside_a_played_one() {
    let url = naming_its_api();
    let naming = format!("call('/v1/chat/completions', {{}}, 'Use {KEY} there.')\n");
    let sending = format!("call('/v1/chat/completions', {{'x-team-key': '{KEY}'}}, 'Hi')\n");

    let room = Room::new();
    let both = format!("{naming}{sending}");
    exec(&room, &url, &["--record", "all"], &both).exits(0);
    assert!(!room.read("c.json").contains(KEY));
    exec(&room, &url, &[], &both).exits(0);

    let room = Room::new();
    exec(&room, &url, &["--record", "all"], &sending).exits(0);
    let both = format!("{sending}{naming}");
    exec(&room, &url, &["--record", "missing"], &both).exits(0);
    assert!(!room.read("c.json").contains(KEY));
    exec(&room, &url, &[], &both).exits(0);
}

#[test]
fn an_answer_that_the_api_cut_is_recorded_with_a_warning() {
    let url = upstream(|_, socket| {
        let start = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n9\r\ndata: a\n\n\r\n";
        socket.write_all(start.as_bytes()).unwrap();
        socket.shutdown(std::net::Shutdown::Both).unwrap();
    });
    let call = "call('/v1/chat/completions', {}, 'Hi')";
    exec(&Room::new(), &url, &["--record", "all"], call)
        .exits(0)
        .warns("with a connection that it cut");
}
