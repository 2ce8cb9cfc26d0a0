//! Nothing that is written or said holds a secret.

use rand::prelude::*;

use super::*;
use crate::support::{run, untagged};

/// No redactor could know it by its shape.
const CANARY: &str = "canary/plain+words";
const REDACTORS: [&str; 2] = ["strict", "v0"];

#[test]
fn a_requests_credentials_are_scrubbed_wherever_they_recur() {
    let url = upstream(|got, socket| {
        let echo = json!({ "head": got.head, CANARY: [CANARY], "inner": json!([CANARY]).to_string().replace('/', "\\/") });
        respond(
            socket,
            401,
            JSON,
            &format!("x-echo: {CANARY}\r\n"),
            echo.to_string().as_bytes(),
        );
    });
    let basic = format!(
        "Basic {}",
        base64::Engine::encode(&base64::prelude::BASE64_STANDARD, format!("ana:{CANARY}"))
    );
    let bearer = format!("Bearer {CANARY}");
    let cookie = format!("a=1; s={CANARY}");
    let carriers = [
        ("authorization", &*bearer),
        ("x-api-key", CANARY),
        ("cookie", &cookie),
        ("authorization", &basic),
    ];
    let carriers = carriers.map(|header| ("/x", header)).into_iter();
    for (number, (path, header)) in carriers
        .chain([("/x?key=canary%2Fplain%2Bwords", ("a", "b"))])
        .enumerate()
    {
        let body = |key: &str| json!({ "note": format!("use {key} here") }).to_string();
        let room = recorded(
            &url,
            &["--redactor", REDACTORS[(number + 1) % 2]],
            |server| {
                assert!(
                    server
                        .send("POST", path, &[header], body(CANARY).as_bytes())
                        .body
                        .contains(CANARY)
                );
                server.send("POST", "/later", &[], body(CANARY).as_bytes());
            },
        );
        assert!(
            !stored(&room).contains("canary"),
            "{header:?}: {}",
            stored(&room)
        );

        // One call is played with another key, one misses, and one is left.
        let before = stored(&room);
        let ran = while_serving(replay(&room, &[]), |server| {
            let other = [("x-api-key", "another-canary")];
            assert_eq!(
                server
                    .send("POST", "/x", &other, body("another-canary").as_bytes())
                    .status,
                401
            );
            let miss = server.send("POST", "/later", &other, br#"{"note": "another-canary"}"#);
            assert!(
                !miss
                    .refused(400, "got \"[REDACTED]\"")
                    .body
                    .contains("canary")
            );
        });
        assert!(!ran.exits(1).stderr.contains("canary"));
        assert_eq!(stored(&room), before);
    }
}

#[test]
fn a_secret_split_over_deltas_is_masked_and_the_stream_still_parses() {
    type Shape = (&'static str, &'static str, fn(&str) -> Value);
    let shapes: [Shape; 5] = [
        (
            "/v1/messages",
            "/delta/text",
            |text| json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": text } }),
        ),
        (
            "/v1/chat/completions",
            "/choices/0/delta/content",
            |text| json!({ "id": "c1", "choices": [{ "index": 0, "delta": { "content": text } }] }),
        ),
        (
            "/v1/responses",
            "/delta",
            |text| json!({ "type": "response.output_text.delta", "delta": text }),
        ),
        (
            "/v1beta/models/m:streamGenerateContent",
            "/candidates/0/content/parts/0/text",
            |text| json!({ "candidates": [{ "content": { "parts": [{ "text": text }] } }] }),
        ),
        (
            "/no/provider",
            "/out/piece",
            |text| json!({ "out": { "piece": text } }),
        ),
    ];
    let url = upstream(move |got, socket| {
        let (_, _, event) = shapes
            .iter()
            .find(|(path, ..)| got.head.contains(path))
            .unwrap();
        let mut head_lines = got.head.lines();
        let encoded = head_lines.find_map(|line| line.strip_prefix("x-pieces: "));
        let decoded = hex::decode(encoded.unwrap()).unwrap();
        let pieces: Vec<String> = serde_json::from_slice(&decoded).unwrap();
        respond(
            socket,
            200,
            SSE,
            "",
            sse(pieces.iter().map(|piece| event(piece))).as_bytes(),
        );
    });
    let text: Vec<_> = "key is CANARY-12345 ok, née ana@example.com ok"
        .chars()
        .collect();
    let rng = &mut StdRng::seed_from_u64(1);
    let mut splits = vec![
        ["key is CANA", "RY-12", "345 ok", ", née ana@example.com ok"]
            .map(String::from)
            .to_vec(),
    ];
    splits.extend((0..4).map(|_| {
        text.chunks(rng.random_range(1..9))
            .map(String::from_iter)
            .collect()
    }));
    let calls = |server: &Serving, key: &str, expected: &str| {
        for ((path, pointer, _), pieces) in shapes
            .iter()
            .flat_map(|shape| splits.iter().map(move |split| (shape, split)))
        {
            let headers = [
                ("x-api-key", key),
                ("x-pieces", &hex::encode(json!(pieces).to_string())),
            ];
            let events = server.send("POST", path, &headers, b"{}").ok().events();
            assert_eq!(
                (events.len(), &*untagged(&joined(&events, pointer))),
                (pieces.len(), expected),
                "{path} {pieces:?}"
            );
        }
    };
    let policy = Room::new();
    let policy = policy.write("policy.toml", "secrets = ['CANARY-12345']");
    let by_policy = ["--policy", policy.to_str().unwrap()];
    for (flags, key) in [
        (&["--redactor", "v0"], "CANARY-12345"),
        (&["--redactor", "strict"], "CANARY-12345"),
        (&by_policy, "k"),
    ] {
        let room = recorded(&url, flags, |server| {
            calls(server, key, &String::from_iter(&text))
        });
        assert!(!stored(&room).contains("CANA") && !stored(&room).contains("RY-12"));
        let masked = "key is [REDACTED] ok, née [REDACTED_EMAIL] ok";
        while_serving(replay(&room, flags), |server| calls(server, "k", masked)).exits(0);
    }
}

#[test]
fn json_lines_and_bare_data_are_joined_too() {
    let lines = ["see CANA", "RY-12", "345."]
        .map(|piece| json!({ "response": piece }).to_string() + "\n")
        .concat();
    for (media_type, body, expected) in [
        (
            "application/x-ndjson",
            &*lines,
            "{\"response\":\"see [REDACTED]\"}\n{\"response\":\"\"}\n{\"response\":\".\"}\n",
        ),
        (
            JSON,
            &*lines,
            "{\"response\":\"see [REDACTED]\"}\n{\"response\":\"\"}\n{\"response\":\".\"}\n",
        ),
        (JSON, "{\"a\":1}\n\n{\"a\":2}", "{\"a\":1}\n\n{\"a\":2}"),
        (
            "text/plain",
            "data: CANARY\n\ndata: -12345 x\n\n",
            "data: [REDACTED]\n\ndata:  x\n\n",
        ),
    ] {
        let call = |server: &Serving| {
            server
                .send("GET", "/", &[("x-api-key", "CANARY-12345")], b"")
                .body
        };
        let room = recorded(&fixed(media_type, body), &[], |server| {
            assert_eq!(call(server), body)
        });
        while_serving(replay(&room, &[]), |server| {
            assert_eq!(call(server), expected)
        })
        .exits(0);
    }
}

#[test]
fn what_the_redactor_was_not_shown_is_not_stored() {
    let shadowed = r#"{"a": "ana@example.com", "z": 1, "a": "harmless"}"#;
    let room = recorded(&fixed(JSON, shadowed), &[], |server| _ = server.get("/"));
    assert!(!stored(&room).contains("ana@"));
}

#[test]
fn utf16_is_never_stored() {
    let wide: Vec<_> = "ana@example.com"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let upload = |server: &Serving| {
        _ = server
            .send("POST", "/", &[("content-type", "text/plain")], &wide)
            .ok()
    };
    let room = recorded(&counting(), &[], upload);
    assert!(!stored(&room).contains("u0000"), "{}", stored(&room));
    while_serving(replay(&room, &[]), upload).exits(0);

    let room = Room::new();
    let url = fixed("text/plain; charset=utf-16", wide.clone());
    let ran = while_serving(record(&room, &url, &[]), |server| {
        assert_eq!(server.get("/").body.as_bytes(), wide)
    });
    ran.exits(1)
        .warns("UTF-16 or the like, and so cannot be redacted");
    assert_eq!(stored(&room), "");
}

#[test]
fn a_credential_that_a_response_brings_is_scrubbed_too() {
    for header in [
        format!("set-cookie: s={CANARY}; Path=/plain/words\r\n"),
        format!("x-auth-token: {CANARY}\r\n"),
    ] {
        let body = json!({ "s": CANARY, "path": "/plain/words" }).to_string();
        let url = upstream(move |_, socket| respond(socket, 200, JSON, &header, body.as_bytes()));
        let sends_it_back = |server: &Serving| {
            let answer = server.get("/login").ok().json();
            assert_eq!(answer["path"], "/plain/words");
            server.post("/next", &answer).ok();
        };
        let room = recorded(&url, &[], sends_it_back);
        assert!(!stored(&room).contains("canary"), "{}", stored(&room));
        while_serving(replay(&room, &[]), sends_it_back).exits(0);
    }
}

#[test]
fn a_compressed_response_reaches_the_client_as_it_is_and_the_redactor_plain() {
    let plain = sse([json!({ "to": "ana@example.com", "n": 1 })]);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(plain.as_bytes()).unwrap();
    for (encoding, packed) in [
        ("gzip", gzip.finish().unwrap()),
        ("zstd", zstd::encode_all(plain.as_bytes(), 1).unwrap()),
    ] {
        let header = format!("content-encoding: {encoding}\r\n");
        let sent = packed.clone();
        let url = upstream(move |_, socket| respond(socket, 200, SSE, &header, &sent));
        let room = recorded(&url, &[], |server| {
            assert!(read_all(open(server, "/", &json!({}))).ends_with(&packed))
        });
        let ran = while_serving(replay(&room, &[]), |server| {
            let answer = server.post("/", &json!({}));
            assert_eq!(
                untagged(&answer.body),
                "data: {\"to\":\"[REDACTED_EMAIL]\",\"n\":1}\n\n"
            );
            assert_eq!(answer.header("content-encoding"), None);
        });
        ran.exits(0);
    }
}

#[test]
fn the_real_key_reaches_the_upstream_and_nothing_else() {
    let (seen, keys) = std::sync::mpsc::channel();
    let url = upstream(move |got, socket| {
        seen.send(got.head.contains(&format!("x-api-key: {CANARY}\r\n")))
            .unwrap();
        respond(
            socket,
            401,
            JSON,
            "",
            json!({ "error": { "message": "no such key" } })
                .to_string()
                .as_bytes(),
        );
    });
    let script = "#!/bin/sh\necho \"holds $ANTHROPIC_API_KEY\"; exec \"$@\"";
    let agent = [crate::support::PARITY, "agent", "hi"];
    for (flags, holds) in [
        ([&["--", "./show"][..], &agent].concat(), CANARY),
        (vec!["--agent", "reference", "--prompt", "hi"], ""),
    ] {
        let room = Room::new();
        room.write_executable("show", script);
        let ran = run(record(&room, &url, &flags).env("ANTHROPIC_API_KEY", CANARY));
        ran.exits(1).warns("recorded \"c\"").prints(holds);
        assert_eq!(
            keys.try_iter().collect::<Vec<_>>(),
            [true, true],
            "a token count and a turn"
        );
        assert!(!stored(&room).contains("canary") && !ran.stderr.contains("canary"));
        let ran = run(replay(&room, &flags).env("ANTHROPIC_API_KEY", CANARY));
        assert!(
            !ran.exits(1)
                .warns("replayed \"c\"")
                .stdout
                .contains("canary")
        );
    }
}
