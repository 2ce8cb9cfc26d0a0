//! `parity serve`: HTTP, choosing a scenario, and the journal.

use std::io::Write;

use rand::{RngExt, SeedableRng};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::guests::{Guest, message};
use crate::support::{Answer, KEYS, Room, Serving};

const HELLO: &str = "Mock streaming says hello from the parity harness.";
const PROMPT: &str = "PARITY_SCENARIO:streaming_text";

fn post(server: &Serving, header: (&str, &str), body: &[u8]) -> Answer {
    server.send(
        "POST",
        "/v1/messages",
        &[&KEYS[..], &[header]].concat(),
        body,
    )
}

fn journal(server: &Serving) -> Value {
    server.get("/_parity/requests").ok().json()
}

#[test]
fn it_starts_and_stops_as_claws_mock_does() {
    for signal in [Signal::INT, Signal::TERM] {
        let room = Room::new();
        let mut server = Serving::start(&mut room.command(&["serve", "--bind=127.0.0.1:0"]));
        assert!(server.url.starts_with("http://127.0.0.1:"));
        let reply = server.ask("streaming_text").json();
        let _idle = server.connect();
        assert_eq!(
            (&reply["model"], &reply["usage"]["input_tokens"]),
            (&json!("claude-sonnet-4-6"), &json!(10))
        );
        room.parity(&["serve", "--bind", &server.url["http://".len()..]])
            .exits(2)
            .warns("cannot listen on");
        server.signal(signal);
        assert!(server.child.wait().unwrap().success());
    }
}

#[test]
fn compressed_and_chunked_bodies_are_read() {
    let room = Room::new();
    let body = message(PROMPT).to_string().into_bytes();
    let server = room.serve(&[]);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    let mut deflate = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
    gzip.write_all(&body).and(deflate.write_all(&body)).unwrap();
    let zstd = zstd::encode_all(&*body, 1);
    for (name, bytes) in [
        ("GZIP", gzip.finish()),
        ("deflate", deflate.finish()),
        ("zstd", zstd),
    ] {
        let bytes = bytes.unwrap();
        assert_eq!(
            post(&server, ("content-encoding", name), &bytes).said(),
            HELLO
        );
        post(
            &server,
            ("content-encoding", name),
            &bytes[..bytes.len() / 2],
        )
        .refused(400, "not valid");
    }
    post(&server, ("content-encoding", "lzma"), &body).refused(415, "is not gzip");
    assert_eq!(chunked(&server, body.chunks(7)).said(), HELLO);
}

fn chunked<'a>(server: &Serving, chunks: impl Iterator<Item = &'a [u8]>) -> Answer {
    let mut socket = server.connect();
    let headers = "x-api-key: k\r\nanthropic-version: 2023-06-01\r\ntransfer-encoding: chunked\r\nconnection: close";
    write!(
        socket,
        "POST /v1/messages HTTP/1.1\r\nhost: h\r\n{headers}\r\n\r\n"
    )
    .unwrap();
    for chunk in chunks.chain([&[][..]]) {
        socket
            .write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())
            .unwrap();
    }
    Answer::read(socket)
}

#[test]
fn a_body_of_32_mb_is_served_and_one_byte_more_is_not() {
    let room = Room::new();
    let server = room.serve(&["--component-timeout", "60"]);
    let sized = |size: usize| {
        let shell = message(&format!("{PROMPT} @")).to_string();
        shell
            .replace('@', &"x".repeat(size + 1 - shell.len()))
            .into_bytes()
    };
    assert_eq!(
        post(&server, ("x-size", "at"), &sized(32_000_000)).said(),
        HELLO
    );
    assert_eq!(journal(&server)["requests"][0]["body_truncated"], true);

    let over = sized(32_000_001);
    let bomb = zstd::encode_all(&*over, 1).unwrap();
    let answers = [
        post(&server, ("x-size", "over"), &over),
        post(&server, ("content-encoding", "zstd"), &bomb),
        chunked(&server, over.chunks(1 << 20)),
    ];
    for answer in answers {
        assert_eq!(
            answer.refused(413, "over 32 MB").json()["error"]["type"],
            "request_too_large"
        );
    }
}

#[test]
fn a_scenario_is_chosen_by_token_then_header_then_when_then_default() {
    let room = Room::new();
    for name in ["token", "header", "default"] {
        room.write(
            &format!("packs/{name}.wasm"),
            Guest::scenario(name, name).bytes(),
        );
    }
    for (name, part) in [
        ("when", "weather"),
        ("longer", "weather in Oslo"),
        ("rival", "morning"),
    ] {
        let pack = json!({ "scenarios": [{ "name": name, "when": { "prompt_contains": part } }] });
        room.write(
            &format!("packs/{name}.wasm"),
            Guest::pack(pack, json!({ "parts": [{ "text": [name] }] })).bytes(),
        );
    }
    let server = room.serve(&["--scenarios", "packs", "--scenario", "default"]);
    let ask = |prompt: &str, header: &str| {
        post(
            &server,
            (header, "header"),
            message(prompt).to_string().as_bytes(),
        )
    };
    assert_eq!(
        ask("weather \"PARITY_SCENARIO:token\".", "x-parity-scenario").said(),
        "token"
    );
    assert_eq!(ask("weather", "x-parity-scenario").said(), "header");
    assert_eq!(ask("weather", "x-other").said(), "when");
    assert_eq!(ask("the weather in Oslo", "x-other").said(), "longer");
    assert_eq!(ask("hello", "x-other").said(), "default");
    ask("morning weather", "x-other").refused(400, "fits the `when` of both");

    let turn = |role: &str, text: &str| json!({ "role": role, "content": text });
    let mut chat = message("PARITY_SCENARIO:header");
    let later = [
        turn("assistant", "a"),
        turn("user", "PARITY_SCENARIO:token"),
        turn("assistant", "PARITY_SCENARIO:when"),
        turn("user", "go on"),
    ];
    chat["messages"].as_array_mut().unwrap().extend(later);
    assert_eq!(server.post("/v1/messages", &chat).said(), "token");
    assert_eq!(journal(&server)["requests"][6]["turn"], 1);

    let strict = room.serve(&["--scenarios", "packs"]);
    strict
        .post("/v1/messages", &message("wether"))
        .refused(400, "names no scenario")
        .refused(400, "nearest is when/when");
    strict
        .ask("streaming_txet")
        .refused(400, "\"streaming_txet\"; the nearest is \"streaming_text\"");
    room.parity(&["serve", "--scenario", "streaming_txet"])
        .exits(2)
        .warns("the nearest is");
}

#[test]
fn unknown_paths_and_methods_are_refused_in_json() {
    let room = Room::new();
    let server = room.serve(&[]);
    server
        .post("/v1/nothing", &json!({}))
        .refused(404, "no provider serves POST /v1/nothing");
    server.get("/v1/messages").refused(405, "takes POST");
}

#[test]
fn the_journal_keeps_requests_masks_credentials_and_counts_attempts() {
    let room = Room::new();
    let server = room.serve(&[]);
    let body = message(PROMPT).to_string();
    let headers = [
        &KEYS[..],
        &[
            ("cookie", "made-up-key"),
            ("jwt", "made-up-key"),
            ("x-note", "plain"),
        ],
    ]
    .concat();
    let send = || {
        server.send(
            "POST",
            "/v1/messages?beta=true&key=made-up-key",
            &headers,
            body.as_bytes(),
        )
    };
    assert_eq!(send(), send());
    server.ask("nothing");

    let all = journal(&server);
    assert!(!all.to_string().contains("made-up-key"));
    let [first, second, miss] = all["requests"].as_array().unwrap().as_slice() else {
        panic!("{all}")
    };
    let wanted = json!({
        "method": "POST", "path": "/v1/messages", "scenario": "streaming_text", "stream": false, "body": body,
        "query": { "beta": "true", "key": "[masked]" }, "status": 200, "attempt": 1,
    });
    wanted
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| assert_eq!(&first[name], value, "{name}"));
    assert_eq!(
        (
            &first["headers"]["x-note"],
            &second["attempt"],
            &miss["kind"]
        ),
        (&json!("plain"), &json!(2), &json!("miss"))
    );

    server.send("POST", "/_parity/reset", &[], b"").ok();
    send();
    assert_eq!(
        journal(&server)["requests"]
            .as_array()
            .map(|all| (all.len(), &all[0]["attempt"])),
        Some((1, &json!(1)))
    );
}

#[test]
fn the_journal_is_bounded_in_entries_and_in_bytes() {
    let room = Room::new();
    let server = room.serve(&[]);
    (0..1003).for_each(|n| _ = server.get(&format!("/{n}")));
    let all = journal(&server);
    assert_eq!(
        (&all["dropped"], &all["requests"][0]["path"]),
        (&json!(3), &json!("/3"))
    );
    (0..9).for_each(|_| _ = server.send("POST", "/big", &[], &vec![b'x'; 5 << 20]));
    assert_eq!(journal(&server)["requests"].as_array().unwrap().len(), 6);
}

#[test]
fn a_web_page_cannot_use_the_control_routes() {
    let room = Room::new();
    let server = room.serve(&[]);
    let status = |header| server.send("GET", "/_parity/health", &[header], b"").status;
    let pages = [
        ("origin", "https://example.com"),
        ("sec-fetch-site", "cross-site"),
        ("host", "rebound.example.com:80"),
    ];
    assert_eq!(pages.map(status), [403; 3]);
    assert_eq!(
        [
            ("host", "localhost:1"),
            ("host", "[::1]:1"),
            ("sec-fetch-site", "none")
        ]
        .map(status),
        [200; 3]
    );
}

#[test]
fn a_damaged_request_gets_a_reply_or_a_400_and_never_traps() {
    let room = Room::new();
    let server = room.serve(&[]);
    let call = json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": "t", "name": "n", "input": { "a": [1] } }] });
    let result = json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "t", "content": "é" }] });
    let mut request = message("PARITY_SCENARIO:read_file_roundtrip");
    request["messages"]
        .as_array_mut()
        .unwrap()
        .extend([call, result]);
    let mut random = rand::rngs::SmallRng::seed_from_u64(1);
    let mut seen = std::collections::BTreeSet::new();
    for _ in 0..400 {
        let mut body = request.to_string().into_bytes();
        let at = random.random_range(0..body.len());
        let bytes = b"\"\\{}[],:0a \xff";
        body[at] = bytes[random.random_range(0..bytes.len())];
        let answer = post(&server, ("x-damaged", "yes"), &body);
        assert!(!answer.json().to_string().contains("trap"), "{answer:?}");
        seen.insert(answer.status);
    }
    assert_eq!(Vec::from_iter(seen), [200, 400]);
}
