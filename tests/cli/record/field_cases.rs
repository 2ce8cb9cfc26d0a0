//! Traffic that real clients and servers make, and that a simple proxy records wrongly.

use std::io::{Read, Write};
use std::time::Duration;

use flate2::write::{DeflateEncoder, GzEncoder};
use serde_json::{Value, json};

use super::*;
use crate::cassette::StandIn;

/// Makes the same calls under `record` and then under `replay`, on another port. Both must pass.
fn live_and_replayed(upstream: &str, calls: impl Fn(&Serving)) -> Room {
    let room = recorded(upstream, &[], &calls);
    while_serving(replay(&room, &[]), &calls).exits(0);
    room
}

#[test]
fn any_base_url_of_an_sdk_can_be_the_upstream() {
    let api = StandIn::start();
    let path_at = |root: &str, path: &str, is_users_base_url: bool| {
        let room = Room::new();
        let url = format!("{}{root}", api.url);
        let mut command = record(&room, &url, &[]);
        if is_users_base_url {
            command.env("OPENAI_BASE_URL", &url);
        }
        while_serving(command, |server| _ = server.post(path, &chat("Hi")).ok()).exits(0);
        api.heads()
            .pop()
            .unwrap()
            .split(' ')
            .nth(1)
            .unwrap()
            .to_owned()
    };

    let openai = "/v1/chat/completions";
    assert_eq!(
        path_at("/api/paas/v4", openai, false),
        "/api/paas/v4/chat/completions"
    );
    assert_eq!(
        path_at("/v1beta/openai/", openai, false),
        "/v1beta/openai/chat/completions"
    );
    assert_eq!(
        path_at("/inference", openai, true),
        "/inference/chat/completions"
    );
    assert_eq!(path_at("/api", openai, false), "/api/v1/chat/completions");
    assert_eq!(
        path_at("/v2/anthropic", "/v1/messages", false),
        "/v2/anthropic/v1/messages"
    );
}

#[test]
fn deflate_without_its_header_is_recorded_and_redacted() {
    let url = upstream(|_, socket| {
        let mut encoder = DeflateEncoder::new(Vec::new(), Default::default());
        encoder
            .write_all(br#"{"password":"hunter2hunter2","n":1}"#)
            .unwrap();
        respond(
            socket,
            200,
            JSON,
            "content-encoding: deflate\r\n",
            &encoder.finish().unwrap(),
        );
    });
    let room = recorded(&url, &[], |server| {
        _ = read_all(open(server, "/a", &json!({})))
    });
    assert!(!stored(&room).contains("hunter2"));
    while_serving(replay(&room, &[]), |server| {
        assert_eq!(server.post("/a", &json!({})).json()["n"], 1)
    })
    .exits(0);
}

#[test]
fn a_response_without_a_body_keeps_its_length() {
    let url = upstream(|got, socket| {
        let status = if got.head.starts_with("HEAD") {
            200
        } else {
            304
        };
        write!(socket, "HTTP/1.1 {status} X\r\ncontent-length: 1234\r\nx-amz-crc32: 99\r\nconnection: close\r\n\r\n").unwrap();
    });
    live_and_replayed(&url, |server| {
        for method in ["HEAD", "GET"] {
            let answer = server.send(method, "/a", &[], b"");
            assert_eq!(answer.header("content-length"), Some("1234"), "{answer:?}");
            assert_eq!(answer.header("x-amz-crc32"), Some("99"));
            assert_eq!(answer.body, "");
        }
    });
}

#[test]
fn a_checksum_fits_the_redacted_body() {
    let crc32 = |body: &str| {
        let mut crc = flate2::Crc::new();
        crc.update(body.as_bytes());
        crc.sum().to_string()
    };
    let url = upstream(move |_, socket| {
        let body = r#"{"password":"hunter2hunter2"}"#;
        respond(
            socket,
            200,
            JSON,
            &format!("x-amz-crc32: {}\r\n", crc32(body)),
            body.as_bytes(),
        );
    });
    let room = live_and_replayed(&url, |server| {
        let answer = server.get("/a");
        assert_eq!(answer.header("x-amz-crc32").unwrap(), crc32(&answer.body));
    });
    assert!(!stored(&room).contains("hunter2"));
}

#[test]
fn a_link_to_the_upstream_leads_back_through_parity_wherever_it_is() {
    let url = upstream(|got, socket| {
        let own = format!("http://{}", socket.local_addr().unwrap());
        let body = json!({ "next": format!("{own}/next"), "other": "https://other.test/next" })
            .to_string();
        let path = got.head.split(' ').nth(1).unwrap();
        if path.ends_with("/gzip") {
            let mut encoder = GzEncoder::new(Vec::new(), Default::default());
            encoder.write_all(body.as_bytes()).unwrap();
            respond(
                socket,
                200,
                JSON,
                "content-encoding: gzip\r\n",
                &encoder.finish().unwrap(),
            );
        } else if path.ends_with("/stream") {
            respond(socket, 200, SSE, "", format!("data: {body}\n\n").as_bytes());
        } else if path == "/next" {
            respond(socket, 200, JSON, "", br#"{"arrived":true}"#);
        } else {
            respond(
                socket,
                200,
                JSON,
                &format!("link: <{own}/next>\r\n"),
                body.replace('/', "\\/").as_bytes(),
            );
        }
    });

    for root in ["", "/api/v4"] {
        let room = live_and_replayed(&format!("{url}{root}"), |server| {
            let plain = server.get("/plain");
            let mut links = vec![
                plain
                    .header("link")
                    .unwrap()
                    .trim_matches(['<', '>'])
                    .to_owned(),
            ];
            for body in [
                plain.json(),
                server.get("/gzip").json(),
                server.get("/stream").events().remove(0),
            ] {
                assert_eq!(body["other"], "https://other.test/next");
                links.push(body["next"].as_str().unwrap().into());
            }
            for link in links {
                assert_eq!(
                    server.get(link.strip_prefix(&server.url).unwrap()).json()["arrived"],
                    true
                );
            }
        });
        assert!(!stored(&room).contains("127.0.0.1"));
    }
}

#[test]
fn recording_again_changes_only_the_file_of_a_changed_call() {
    let api = StandIn::start();
    let ask = |prompts: [&'static str; 3]| {
        move |server: &Serving| {
            prompts
                .iter()
                .for_each(|prompt| _ = server.post("/v1/messages", &chat(prompt)).ok())
        }
    };
    let room = recorded(&api.url, &[], ask(["one", "two", "three"]));
    let texts = || {
        Vec::from_iter(
            references(&room)
                .iter()
                .map(|file| room.read(&format!("pack/{file}"))),
        )
    };
    let names = references(&room);
    let before = texts();

    while_serving(
        record(&room, &api.url, &["--replace"]),
        ask(["one", "new", "three"]),
    )
    .exits(0);
    assert_eq!(references(&room), names);
    let is_unchanged = Vec::from_iter(
        before
            .iter()
            .zip(texts())
            .map(|(before, after)| *before == after),
    );
    assert_eq!(is_unchanged, [true, false, true]);
    room.parity(&["pack", "verify", "pack"]).exits(0);
    while_serving(replay(&room, &[]), ask(["one", "new", "three"])).exits(0);
}

#[test]
fn adding_removing_or_moving_a_call_changes_no_other_file() {
    let api = StandIn::start();
    // The requests are long and alike, so that they are stored as differences.
    let ask = |prompts: &'static str| {
        move |server: &Serving| {
            for prompt in prompts.split(' ') {
                let long = format!("{} {prompt}", "context ".repeat(400));
                server.post("/v1/messages", &chat(&long)).ok();
            }
        }
    };
    let room = recorded(&api.url, &[], ask("one two three"));
    let files = || {
        let with_text = |name| (room.read(&format!("pack/{name}")), name);
        Vec::from_iter(references(&room).into_iter().map(with_text))
    };
    let before = files();
    assert!(before[1].0.contains("parity_request_delta"));

    for (prompts, places) in [
        ("one new two three", &[0, 2, 3][..]),
        ("first one two new three", &[1, 2, 4]),
        ("one two", &[0, 1]),
    ] {
        while_serving(record(&room, &api.url, &["--replace"]), ask(prompts)).exits(0);
        let after = files();
        for (file, &place) in before.iter().zip(places) {
            assert_eq!(*file, after[place], "{prompts}");
        }
        room.parity(&["pack", "verify", "pack"]).exits(0);
        while_serving(replay(&room, &[]), ask(prompts)).exits(0);
    }

    while_serving(record(&room, &api.url, &["--replace"]), ask("two one")).exits(0);
    assert_eq!(references(&room), [&*before[1].1, &*before[0].1]);
    while_serving(replay(&room, &[]), ask("two one")).exits(0);

    let mut manifest = room.json("pack/manifest.json");
    let listed = manifest["cases"][0]["cassette_refs"].as_array_mut();
    listed.unwrap().reverse();
    room.write("pack/manifest.json", manifest.to_string());
    let reordered = crate::support::run(replay(&room, &[]).args(["--", "true"]));
    reordered.exits(2).warns("out of order");
}

fn tool_call(id: Value, a: u8) -> Value {
    let params =
        json!({ "name": "add", "arguments": { "a": a }, "_meta": { "progressToken": id } });
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
}

#[test]
fn a_json_rpc_reply_gets_the_id_of_the_request_at_hand() {
    let events = [
        json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": { "progressToken": 1, "progress": 1 } }),
        json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" }),
        json!({ "jsonrpc": "2.0", "id": 1, "result": { "id": 1 } }),
    ];
    let room = recorded(&fixed(SSE, sse(events)), &[], |server| {
        _ = server.post("/mcp", &tool_call(1.into(), 2)).ok()
    });

    for id in [json!(7), json!("seven")] {
        let replayed = while_serving(replay(&room, &[]), |server| {
            let events = server.post("/mcp", &tool_call(id.clone(), 2)).ok().events();
            assert_eq!(events[0]["params"]["progressToken"], id);
            assert_eq!(events[1]["id"], 1, "the server's own request keeps its id");
            assert_eq!(
                events[2],
                json!({ "jsonrpc": "2.0", "id": id, "result": { "id": 1 } })
            );
        });
        replayed.exits(0);
    }
    let other_arguments = |server: &Serving| {
        _ = server
            .post("/mcp", &tool_call(1.into(), 3))
            .refused(400, "arguments.a")
    };
    while_serving(replay(&room, &[]), other_arguments).exits(1);
}

#[test]
fn a_stream_that_the_client_left_stays_open_until_it_leaves_again() {
    let url = upstream(|_, socket| {
        write!(
            socket,
            "HTTP/1.1 200 OK\r\ncontent-type: {SSE}\r\n\r\ndata: first\n\n"
        )
        .unwrap();
        let _ = socket.read(&mut [0]);
    });
    live_and_replayed(&url, |server| _ = silent_stream(server));
}

#[test]
fn a_stream_that_a_later_call_ended_stays_open_until_that_call() {
    let deleted = std::sync::Barrier::new(2);
    let url = upstream(move |got, socket| {
        if got.head.starts_with("GET") {
            write!(
                socket,
                "HTTP/1.1 200 OK\r\ncontent-type: {SSE}\r\n\r\ndata: first\n\n"
            )
            .unwrap();
        } else {
            respond(socket, 200, JSON, "", b"{}");
        }
        deleted.wait();
    });
    live_and_replayed(&url, |server| {
        let stream = silent_stream(server);
        server.send("DELETE", "/events", &[], b"").ok();
        assert_eq!(read_all(stream), b"0\r\n\r\n");
    });
}

/// Opens a stream, reads its first event, and checks that it then neither goes on nor ends.
fn silent_stream(server: &Serving) -> TcpStream {
    let mut socket = server.connect();
    write!(
        socket,
        "GET /events HTTP/1.1\r\nhost: x\r\nconnection: close\r\n\r\n"
    )
    .unwrap();
    let mut heard = Vec::new();
    while !heard.ends_with(b"first\n\n\r\n") {
        let mut byte = [0];
        socket.read_exact(&mut byte).unwrap();
        heard.extend(byte);
    }

    socket
        .set_read_timeout(Some(Duration::from_millis(300)))
        .unwrap();
    let silence = socket.read(&mut [0]).unwrap_err();
    assert_eq!(silence.kind(), std::io::ErrorKind::WouldBlock);
    socket.set_read_timeout(None).unwrap();
    socket
}
