//! Streams: passed on at once, and replayed as they were.

use std::sync::{Mutex, mpsc};

use super::*;
use crate::support::untagged;

const CHUNKED: &str =
    "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
const SCRIPT: &str = r#"
name = "s"
[[turn]]
text = "Two calls, née 語."
tools = [{ name = "now", input = {} }, { name = "a", input = { x = "one two three" } }, { name = "b", input = { y = 2 } }]
"#;

fn chunk(socket: &mut TcpStream, text: &str) {
    write!(socket, "{:x}\r\n{text}\r\n", text.len()).unwrap();
}

fn mock(flags: &[&str]) -> (Room, Serving) {
    let room = Room::new();
    room.write("s/s.toml", SCRIPT);
    let server = room.serve(&[&["--scenarios", "s", "--scenario", "s"], flags].concat());
    (room, server)
}

fn requests() -> [(&'static str, Value); 4] {
    let mut with_usage = streamed("hi");
    with_usage["stream_options"] = json!({ "include_usage": true });
    [
        ("/v1/messages", streamed("hi")),
        ("/v1/chat/completions", with_usage),
        (
            "/v1/responses",
            json!({ "model": "m", "input": "hi", "stream": true }),
        ),
        (
            "/v1beta/models/m:streamGenerateContent?alt=sse",
            json!({ "contents": [{ "parts": [{ "text": "hi" }] }] }),
        ),
    ]
}

fn bodies(server: &Serving) -> Vec<String> {
    requests()
        .iter()
        .map(|(path, request)| server.post(path, request).ok().body)
        .collect()
}

#[test]
fn each_event_is_passed_on_before_the_next_is_written_and_keeps_its_time() {
    let (go, wait) = mpsc::channel();
    let wait = Mutex::new(wait);
    let url = upstream(move |_, socket| {
        socket.write_all(CHUNKED.as_bytes()).unwrap();
        chunk(socket, "data: first\n\n");
        wait.lock().unwrap().recv().unwrap();
        // The gap is what is being recorded.
        std::thread::sleep(std::time::Duration::from_millis(400));
        chunk(socket, "data: second\n\n");
        chunk(socket, "");
    });
    let room = recorded(&url, &[], |server| {
        let mut lines = BufReader::new(open(server, "/", &json!({})))
            .lines()
            .map(Result::unwrap);
        assert!(lines.any(|line| line == "data: first"));
        go.send(()).unwrap();
        assert!(lines.any(|line| line == "data: second") && lines.any(|line| line == "0"));
    });
    let events = &cassettes(&room)[0]["events"];
    assert!(
        events[3]["dt_ms"].as_u64().unwrap() >= events[2]["dt_ms"].as_u64().unwrap() + 399,
        "{events}"
    );
    let paced = |server: &Serving| {
        let started = std::time::Instant::now();
        assert!(
            server.post("/", &json!({})).body.contains("second")
                && started.elapsed().as_millis() >= 790
        );
    };
    while_serving(replay(&room, &["--speed", "0.5"]), paced).exits(0);
}

#[test]
fn every_provider_replays_to_the_byte_with_its_usage_and_ids() {
    // A call without arguments, fragments in turn, and a chunk with nothing but usage.
    for variant in [
        "usage-only",
        "tiny-deltas,interleave,unknown-events,pings,empty-deltas",
    ] {
        let (_room, mock) = mock(&["--variant", variant]);
        let expected = bodies(&mock);
        assert!(expected[0].contains("output_tokens") && expected[1].contains("\"choices\":[]"));
        let room = recorded(&mock.url, &[], |server| {
            assert_eq!(bodies(server), expected)
        });
        drop(mock);
        let lines = |bodies: Vec<String>| -> Vec<String> {
            bodies
                .concat()
                .lines()
                .filter(|line| !line.is_empty() && !line.starts_with(':'))
                .map(Into::into)
                .collect()
        };
        while_serving(replay(&room, &[]), |server| {
            assert_eq!(lines(bodies(server)), lines(expected))
        })
        .exits(0);
    }
}

#[test]
fn line_ends_comments_and_splits_make_no_difference_to_the_events() {
    let (_room, plain) = mock(&[]);
    let events = |server: &Serving| server.post("/v1/messages", &streamed("hi")).events();
    let expected = events(&plain);
    for variant in ["crlf,split", "cr,split", "comments"] {
        let (_room, mock) = mock(&["--variant", variant]);
        let room = recorded(&mock.url, &[], |server| _ = events(server));
        assert_eq!(
            outline(&cassettes(&room)[0]).len(),
            2 + expected.len(),
            "{variant}"
        );
        while_serving(replay(&room, &[]), |server| {
            assert_eq!(events(server), expected, "{variant}")
        })
        .exits(0);
    }
    let url = upstream(|_, socket| {
        socket.write_all(CHUNKED.as_bytes()).unwrap();
        for text in [
            "\u{feff}:\r",
            "\n\r",
            "\nid:7\r",
            "\ndata:a\r",
            "\ndata: b\r",
            "\n\r",
            "\ndata: end",
            "",
        ] {
            chunk(socket, text);
        }
    });
    let room = recorded(&url, &[], |server| _ = server.get("/"));
    let call = |server: &Serving| {
        assert_eq!(
            server.get("/").body,
            "id: 7\ndata: a\ndata: b\n\ndata: end\n"
        )
    };
    while_serving(replay(&room, &[]), call).exits(0);
}

#[test]
fn errors_and_retries_replay_in_turn() {
    let (_room, mock) = mock(&[
        "--fault",
        "429,retry-after=2,on=1",
        "--fault",
        "error-event,status=529,after=1,on=2",
    ]);
    let attempts = |server: &Serving| {
        let [limited, overloaded, whole] =
            [(); 3].map(|()| server.post("/v1/messages", &streamed("hi")));
        assert_eq!(
            (limited.status, limited.header("retry-after")),
            (429, Some("2"))
        );
        assert!(
            overloaded.body.contains("overloaded_error")
                && !overloaded.ok().body.contains("message_stop")
        );
        assert!(whole.body.contains("message_stop"));
    };
    let room = recorded(&mock.url, &[], attempts);
    let counters = |cassette: &Value| {
        json!([
            cassette["identity"]["call_ordinal"],
            cassette["identity"]["retry_attempt"]
        ])
    };
    assert_eq!(
        cassettes(&room).iter().map(counters).collect::<Value>(),
        json!([[0, 0], [0, 1], [0, 2]])
    );
    while_serving(replay(&room, &[]), attempts).exits(0);
}

#[test]
fn a_cut_is_marked_and_replays_as_a_cut() {
    let url = upstream(|got, socket| {
        if got.head.contains("/midway") {
            socket.write_all(CHUNKED.as_bytes()).unwrap();
            chunk(socket, "data: whole\n\ndata: {\"password\": \"hunter");
        }
    });
    let calls = |server: &Serving| {
        let midway = String::from_utf8(read_all(open(server, "/midway", &json!({})))).unwrap();
        assert!(
            midway.contains("data: whole\n\n") && !midway.ends_with("0\r\n\r\n"),
            "{midway}"
        );
        assert_eq!(read_all(open(server, "/at-once", &json!({}))), b"");
    };
    let room = recorded(&url, &[], calls);
    assert_eq!(
        outline(&cassettes(&room)[0])[1..],
        ["inbound response", "inbound event", "inbound cut"]
    );
    assert!(!stored(&room).contains("hunter"));
    while_serving(replay(&room, &[]), calls).exits(0);
}

#[test]
fn a_stream_that_is_open_at_the_end_is_kept_as_cut() {
    let url = upstream(|_, socket| {
        socket.write_all(CHUNKED.as_bytes()).unwrap();
        chunk(socket, "data: first\n\n");
        let _ = socket.read(&mut [0]);
    });
    let mut lines = None;
    let room = recorded(&url, &[], |server| {
        let lines = lines.insert(BufReader::new(open(server, "/", &json!({}))).lines());
        assert!(lines.any(|line| line.unwrap() == "data: first"));
    });
    assert_eq!(
        outline(&cassettes(&room)[0])[2..],
        ["inbound event", "outbound cut"]
    );
}

#[test]
fn a_long_reply_is_kept_whole() {
    let delta = |n| json!({ "type": "content_block_delta", "index": 0, "delta": { "text": format!("word{n} ") } });
    let body = sse((0..12_000).map(delta));
    let call =
        |server: &Serving| assert!(server.post("/v1/messages", &streamed("hi")).body == body);
    while_serving(
        replay(&recorded(&fixed(SSE, body.clone()), &[], call), &[]),
        call,
    )
    .exits(0);
}

#[test]
fn usage_survives_the_redactor_v0() {
    let (_room, mock) = mock(&[]);
    let counts = regex::Regex::new(r#""\w*(_tokens|TokenCount)":[^,}]*"#).unwrap();
    let usage = |server: &Serving| -> Vec<String> {
        let found = counts
            .find_iter(&bodies(server).concat())
            .map(|found| found.as_str().to_owned())
            .collect::<Vec<_>>();
        found
            .into_iter()
            .filter(|count| !count.starts_with("\"max_"))
            .collect()
    };
    let expected = usage(&mock);
    assert!(expected.len() > 8);
    let room = recorded(&mock.url, &["--redactor", "v0"], |server| _ = usage(server));
    while_serving(replay(&room, &[]), |server| {
        assert_eq!(usage(server), expected)
    })
    .exits(0);
}

#[test]
fn fragments_of_calls_in_turn_are_joined_by_index() {
    let pieces = [
        (0, r#"{"to":"ana@exa"#),
        (1, r#"{"n":"212555"#),
        (0, r#"mple.com"}"#),
        (1, r#"01x"}"#),
    ];
    let call = |(index, text)| json!({ "index": index, "function": { "arguments": text } });
    let url = fixed(
        SSE,
        sse(pieces
            .map(|piece| json!({ "choices": [{ "delta": { "tool_calls": [call(piece)] } }] }))),
    );
    let events = |server: &Serving| {
        server
            .post("/v1/chat/completions", &streamed("hi"))
            .events()
    };
    let room = recorded(&url, &[], |server| _ = events(server));
    let ran = while_serving(replay(&room, &[]), |server| {
        let events = events(server);
        let arguments = [0, 1].map(|index| {
            joined(
                &[events[index].clone(), events[index + 2].clone()],
                "/choices/0/delta/tool_calls/0/function/arguments",
            )
        });
        assert_eq!(
            arguments.map(|text| untagged(&text)),
            [r#"{"to":"[REDACTED_EMAIL]"}"#, r#"{"n":"21255501x"}"#]
        );
    });
    ran.exits(0);
}
