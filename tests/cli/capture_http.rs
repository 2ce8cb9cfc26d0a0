//! Capture, play and metrics under `/_parity/`.

use std::process::Command;

use rand::distr::{Alphanumeric, SampleString};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Answer, PARITY, Room, Serving, untagged};
use crate::vectors::{self, PRINCIPAL, UNRULY, files, open_gate, room_with_pack};

fn serve(room: &Room, args: &[&str]) -> Serving {
    Serving::start(room.command(&["serve"]).args(args).envs(open_gate(room)))
}

fn call(server: &Serving, path: &str, body: Value) -> Answer {
    server.post(&format!("/_parity/{path}"), &body)
}

#[track_caller]
fn ok(server: &Serving, path: &str, body: Value) -> Value {
    call(server, path, body).ok().json()
}

fn identity(ordinal: usize) -> Value {
    json!({ "anon_session": "s", "provider_lane": "llm", "route_or_model": "m",
            "call_ordinal": ordinal, "retry_attempt": 0, "parent_event_anon": "p" })
}

/// Captures a call with one event, and returns the answer to `persist`.
fn capture(server: &Serving, ordinal: usize, request: &Value, payload: &Value) -> Answer {
    let start = json!({ "principal": PRINCIPAL, "identity": identity(ordinal), "request": request, "store_request": true });
    let id = &ok(server, "capture/start", start)["capture"];
    call(
        server,
        "capture/observe",
        json!({ "capture": id, "direction": "inbound", "payload": payload }),
    );
    call(server, "capture/persist", json!({ "capture": id }))
}

fn counted(server: &Serving) -> (usize, Vec<String>) {
    let metrics = server.get("/_parity/metrics").ok().body;
    let series = metrics
        .lines()
        .filter_map(|line| line.strip_prefix("omi_parity_pack_capture_events_total"));
    let mut above_zero: Vec<_> = series
        .clone()
        .filter(|line| !line.ends_with(" 0"))
        .map(str::to_owned)
        .collect();
    above_zero.sort();
    (series.count(), above_zero)
}

fn listen(server: &Serving, principal: &str) -> Value {
    ok(
        server,
        "capture/listen",
        json!({ "principal": principal, "session": "s", "model": "m", "request": {} }),
    )
}

#[test]
fn a_backend_rebuilds_and_plays_the_original_cassettes() {
    let room = room_with_pack();
    let server = serve(&room, &["--redactor", "v0", "--pack", "pack"]);
    for case in room.json("pack/manifest.json")["cases"].as_array().unwrap() {
        let play = &ok(&server, "play/open", json!({ "case": case["case_id"] }))["play"];
        for input in room.json(&format!("pack/{}", case["inputs_ref"].as_str().unwrap()))["calls"]
            .as_array()
            .unwrap()
        {
            let mut start = json!({ "principal": PRINCIPAL, "request": input["request"], "clock_s": input["start_clock_s"] });
            let path = if let Some(surface) = input.get("surface") {
                start["surface"] = surface.clone();
                start["source"] = input["source"].clone();
                start["session"] = input["session_id"].clone();
                "capture/surface"
            } else {
                start["identity"] = input["identity"].clone();
                "capture/start"
            };
            let id = &ok(&server, path, start)["capture"];
            for mut seen in input["observations"].as_array().unwrap().clone() {
                seen["capture"] = id.clone();
                assert_eq!(ok(&server, "capture/observe", seen)["kept"], true);
            }
            assert_eq!(
                ok(&server, "capture/persist", json!({ "capture": id }))["cassette"],
                input["cassette_ref"]
            );
            let played = ok(
                &server,
                "play/call",
                json!({ "play": play, "identity": input["identity"], "request": input["request"] }),
            );
            assert_eq!(
                played["events"],
                room.json(&format!("pack/{}", input["cassette_ref"].as_str().unwrap()))["events"]
            );
        }
        ok(&server, "play/finish", json!({ "play": play }));
    }
    assert_eq!(
        files(&room.path("root/cassettes")),
        files(&vectors::path("pack/cassettes"))
    );
}

#[test]
fn listen_counts_and_logs_each_stage() {
    let room = Room::new();
    let server = serve(&room, &["--redactor", "v0"]);
    assert_eq!(counted(&server), (18, vec![]));
    let denied = listen(&server, "stranger");
    assert_eq!(
        (&denied["capture"], &denied["reason"]),
        (&Value::Null, &json!("allowlist_miss"))
    );
    assert_eq!(
        ok(
            &server,
            "capture/observe",
            json!({ "capture": null, "direction": "client", "payload": {} })
        )["kept"],
        false
    );
    assert_eq!(
        ok(&server, "capture/persist", json!({ "capture": null }))["cassette"],
        Value::Null
    );
    assert!(!room.path("root").exists());
    ok(&server, "capture/persist", listen(&server, PRINCIPAL));
    call(&server, "capture/persist", listen(&server, PRINCIPAL)).refused(400, "already exists");
    room.write("root/.git", "");
    assert_eq!(listen(&server, PRINCIPAL)["reason"], "root_invalid");

    let accepted = "listen accepted none";
    let allowed = "allowlist accepted allowed";
    let started = "initialize succeeded none";
    let expected = [
        &[accepted, "allowlist rejected allowlist_miss"][..],
        &[
            accepted,
            allowed,
            started,
            "persist succeeded none",
            "export skipped target_unconfigured",
        ],
        &[accepted, allowed, started, "persist failed internal"],
        &[accepted, allowed, "initialize failed root_invalid"],
    ];
    let line = |event: &&str| {
        format!(
            "parity_pack_capture_event stage={}\n",
            event
                .replacen(' ', "|outcome=", 1)
                .replacen(' ', "|reason_class=", 1)
                .replace('|', " ")
        )
    };
    assert_eq!(
        server.stderr(),
        expected.concat().iter().map(line).collect::<String>()
    );
    assert!(
        counted(&server)
            .1
            .contains(&r#"{stage="listen",outcome="accepted",reason_class="none"} 4"#.to_owned())
    );
    let denials = server.get("/_parity/capture/denials").ok().json();
    assert_eq!(
        denials,
        json!({ "denials": [{ "provider_lane": "stt", "reason": "whitelist_miss" }] })
    );
}

#[test]
fn outside_dev_nothing_is_captured_counted_or_logged() {
    let room = Room::new();
    let server = Serving::start(
        room.command(&["serve"])
            .envs(open_gate(&room))
            .env("PARITY_STAGE", "prod"),
    );
    assert_eq!(listen(&server, PRINCIPAL)["reason"], "stage_not_dev");
    let memories = json!({ "principal": PRINCIPAL, "session": "s", "source": "x", "memories": [] });
    assert_eq!(
        ok(&server, "capture/memory-write", memories)["reason"],
        "stage_not_dev"
    );
    let case = json!({ "principal": PRINCIPAL, "case": "c", "cassettes": [] });
    assert_eq!(ok(&server, "capture/case", case)["reason"], "stage_not_dev");
    assert_eq!(
        (
            counted(&server),
            server.stderr(),
            room.path("root").exists()
        ),
        ((18, vec![]), String::new(), false)
    );
}

#[test]
fn mistakes_are_named() {
    let room = Room::new();
    let server = serve(&room, &["--redactor", "v0"]);
    let id = &listen(&server, PRINCIPAL)["capture"];
    let event = |name: &str, value| {
        let mut event = json!({ "capture": id, "direction": "client", "payload": {} });
        event[name] = value;
        call(&server, "capture/observe", event)
    };
    event("direction", json!("up")).refused(400, "direction must be client, outbound, or inbound");
    event("payload", json!([])).refused(400, "`payload` must be an object");
    event("clock_s", json!(1)).refused(400, "at the start and with every event");
    event("paylod", json!(1)).refused(400, "unknown member `paylod`");
    ok(&server, "capture/discard", json!({ "capture": id }));
    event("payload", json!({})).refused(400, "no open capture has this id");
    call(&server, "capture/persist", json!({})).refused(400, "`capture` is missing");
    call(
        &server,
        "capture/surface",
        json!({ "session": "s", "surface": "new", "request": 1 }),
    )
    .refused(400, "give a `lane`");
    call(&server, "capture/begin", json!({})).refused(404, "capture/start");
    call(&server, "play/open", json!({})).refused(400, "give either `case` or `cassettes`");
    server
        .send("POST", "/_parity/play/open", &[], b"{")
        .refused(400, "must be a JSON object");
    server
        .send(
            "GET",
            "/_parity/metrics",
            &[("origin", "https://example.com")],
            b"",
        )
        .refused(403, "web page");
    assert!(!room.path("root").exists());
    std::fs::create_dir(room.path("root")).unwrap();
    call(&server, "play/open", json!({ "cassettes": ["../x.json"] }))
        .refused(400, "stays inside the pack");
    room.write("policy.toml", "no_such_setting = 1");
    room.parity(&["serve", "--policy", "policy.toml"])
        .exits(2)
        .warns("no_such_setting");
}

#[test]
fn a_swallowed_miss_or_an_unused_cassette_fails_the_play() {
    let room = Room::new();
    let server = serve(&room, &[]);
    let cassette = &capture(&server, 0, &json!({ "max_tokens": 16 }), &json!({}))
        .ok()
        .json()["cassette"];
    let open = || ok(&server, "play/open", json!({ "cassettes": [cassette] }))["play"].clone();
    let play = open();
    let ask = |player, max_tokens| {
        call(
            &server,
            "play/call",
            json!({ "play": play, "lane": player, "identity": identity(0), "request": { "max_tokens": max_tokens } }),
        )
    };
    ask("llm", 4096).refused(400, "$.max_tokens: recorded 16, got 4096");
    ask("stt", 16).refused(400, "stt player cannot play llm");
    ask("llm", 16).ok();
    call(&server, "play/finish", json!({ "play": play })).refused(400, "missed calls: 2");
    call(&server, "play/finish", json!({ "play": open() })).refused(400, "unused cassettes: 1");
}

#[test]
fn exec_fails_when_its_command_leaves_a_play_unfinished() {
    let script = r#"address=${ANTHROPIC_BASE_URL#http://}; exec 3<>/dev/tcp/${address/://}
        printf 'POST /_parity/play/open HTTP/1.0\r\ncontent-length: %s\r\n\r\n%s' ${#1} "$1" >&3; cat <&3"#;
    let room = room_with_pack();
    let exec = |body| {
        room.parity(&[
            "exec", "--pack", "pack", "--", "bash", "-c", script, "bash", body,
        ])
    };
    exec(r#"{"case":"llm-retry"}"#)
        .exits(1)
        .warns("a play failed: unused cassettes: 2");
    exec(r#"{"cassettes":[]}"#).exits(0).prints("200 OK");
    exec(r#"{"case":"llm-rtry"}"#)
        .exits(1)
        .warns("a play failed: the pack has no case \"llm-rtry\"");
    exec("no JSON")
        .exits(1)
        .warns("a play failed: the body must be a JSON object");
}

#[test]
fn a_secret_split_over_the_deltas_of_one_direction_is_masked() {
    let room = Room::new();
    let server = serve(&room, &[]);
    let id = &listen(&server, PRINCIPAL)["capture"];
    let delta = |text: &str| json!({ "choices": [{ "index": 0, "delta": { "content": text } }] });
    let events = [
        (
            "inbound",
            delta("Write to ana@exam"),
            delta("Write to [REDACTED_EMAIL]"),
        ),
        ("outbound", delta("Wait"), delta("Wait")),
        (
            "inbound",
            json!({ "audio_b64": "AAAA" }),
            json!({ "audio_b64": "AAAA" }),
        ),
        (
            "inbound",
            delta("ple.com, API_KEY=plum"),
            delta(", API_KEY=[REDACTED]"),
        ),
        ("inbound", delta("7tail ok"), delta(" ok")),
        (
            "inbound",
            json!({ "text": "bo@example.com" }),
            json!({ "text": "[REDACTED_EMAIL]" }),
        ),
        (
            "inbound",
            json!({ "text": "Thanks" }),
            json!({ "text": "Thanks" }),
        ),
    ];
    for (direction, payload, _) in &events {
        ok(
            &server,
            "capture/observe",
            json!({ "capture": id, "direction": direction, "payload": payload }),
        );
    }
    let saved = ok(&server, "capture/persist", json!({ "capture": id }));
    let cassette = room.json(&format!("root/{}", saved["cassette"].as_str().unwrap()));
    let stored: Vec<_> = cassette["events"]
        .as_array()
        .unwrap()
        .iter()
        .map(|event| event["payload"].clone())
        .collect();
    let wanted = events.map(|(.., masked)| masked);
    let stored: Value = serde_json::from_str(&untagged(&json!(stored).to_string())).unwrap();
    assert_eq!(stored, json!(wanted));
}

#[test]
fn an_address_counts_in_a_captured_call_if_the_key_is_at_hand() {
    let room = Room::new();
    let call_to = |to: &str| json!({ "identity": identity(0), "request": { "to": to } });
    let server = serve(&room, &[]);
    let mut start = call_to("ana@mail.de");
    start["principal"] = PRINCIPAL.into();
    let id = &ok(&server, "capture/start", start)["capture"];
    let saved = ok(&server, "capture/persist", json!({ "capture": id }));
    let case = json!({ "principal": PRINCIPAL, "case": "c", "cassettes": [saved["cassette"]] });
    ok(&server, "capture/case", case);

    let plays = |server: &Serving, to: &str| {
        let mut request = call_to(to);
        request["play"] = ok(server, "play/open", json!({ "case": "c" }))["play"].take();
        call(server, "play/call", request).status == 200
    };
    let player = room.serve(&["--pack", "root"]);
    assert!(plays(&player, "ana@mail.de") && !plays(&player, "bo@mail.de"));

    std::fs::remove_file(room.path("home/.config/parity/tag-key")).unwrap();
    let player = room.serve(&["--pack", "root"]);
    assert!(plays(&player, "bo@mail.de") && !plays(&player, "nobody"));
    assert!(player.stderr().contains("matched as masked text"));
}

/// A secret, and a place for it that `strict` knows.
fn plant(random: &mut StdRng) -> (String, Value) {
    let secret = format!("q7{}", Alphanumeric.sample_string(random, 22));
    let mut value = match random.random_range(0..8) {
        0 => json!({ "api_key": secret }),
        1 => json!(format!("Authorization: Bearer {secret}")),
        2 => json!(format!("Write to {secret}@example.com.")),
        3 => json!(format!("postgres://app:{secret}@db:5432/x")),
        4 => json!(format!("wss://example.com/listen?token={secret}")),
        5 => json!(json!({ "password": secret }).to_string()),
        6 => json!({ "name": "api_key", "value": secret }),
        _ => json!(format!("OPENAI_API_KEY={secret}")),
    };
    for _ in 0..random.random_range(0..3) {
        value = if random.random() {
            json!(["text", value])
        } else {
            json!({ "inner": value })
        };
    }
    (secret, json!({ "content": value }))
}

/// Captures, lists, plays and reports on planted secrets. Returns those that can then be read anywhere.
fn leaked(redactor: &str) -> Vec<String> {
    let room = Room::new();
    let mut random = StdRng::seed_from_u64(11);
    let server = serve(&room, &["--redactor", redactor]);
    let mut secrets = Vec::new();
    let mut written = String::new();
    for ordinal in 0..20 {
        let [request, payload, other] =
            [(); 3].map(|()| plant(&mut random)).map(|(secret, value)| {
                secrets.push(secret);
                value
            });
        let cassette = &capture(&server, ordinal, &request, &payload).ok().json()["cassette"];
        let inputs = json!({ "calls": [{ "identity": identity(ordinal), "request": request }] });
        let case = format!("case-{ordinal}");
        ok(
            &server,
            "capture/case",
            json!({ "principal": PRINCIPAL, "case": case, "cassettes": [cassette], "inputs": inputs }),
        );
        let play = &ok(&server, "play/open", json!({ "case": case }))["play"];
        written += &call(
            &server,
            "play/call",
            json!({ "play": play, "identity": identity(ordinal), "request": other }),
        )
        .body;
        written += &call(&server, "play/finish", json!({ "play": play })).body;
        written += &capture(&server, ordinal, &request, &payload).body;
    }
    for path in ["metrics", "requests", "capture/denials"] {
        written += &server.get(&format!("/_parity/{path}")).ok().body;
    }
    for args in [
        &["verify"][..],
        &["show", "--case", "case-3"],
        &["gold", "--write-gold"],
    ] {
        let ran = room.parity(&[&["pack"], args, &["root"]].concat());
        // v0 does not leave its own markers alone, so masked inputs miss.
        assert!(ran.code == Some(0) || redactor == "v0", "{}", ran.stderr);
        written += &(ran.stdout + &ran.stderr);
    }
    written.extend(
        files(&room.path(""))
            .into_iter()
            .map(|(name, content)| name + &content)
            .chain([server.stderr()]),
    );
    secrets
        .into_iter()
        .chain([PRINCIPAL.into()])
        .filter(|secret| written.contains(secret))
        .collect()
}

#[test]
fn a_planted_secret_is_in_no_byte_written() {
    assert_eq!(leaked("strict"), [""; 0]);
    assert!(
        !leaked("v0").is_empty(),
        "v0 is known to leak, so the search must find that"
    );
}

#[test]
fn a_redactors_error_text_is_in_no_answer_or_log() {
    let room = Room::new();
    let server = serve(&room, &["--redactor", UNRULY, "--component-timeout", "2"]);
    for (what, words) in [
        ("quote", "not shown"),
        ("trap", "trap"),
        ("spin", "time limit"),
    ] {
        let value = json!({ "a": format!("DO:{what} FAKE-secret") });
        let started = ok(
            &server,
            "capture/listen",
            json!({ "principal": PRINCIPAL, "session": "s", "request": value }),
        );
        let persisted = capture(&server, 0, &json!({}), &value);
        persisted
            .refused(400, "nothing is written")
            .refused(400, words);
        let all = [
            started.to_string(),
            persisted.body,
            server.get("/_parity/metrics").body,
            server.stderr(),
        ]
        .concat();
        assert!(
            started["reason"] == "internal" && !all.contains("FAKE"),
            "{all}"
        );
    }
    assert!(!room.path("root").exists());
}

/// A limit on file size stands in for a full disk when its signal is ignored, and for a kill in mid-write when not.
#[test]
#[cfg(target_os = "linux")]
fn a_write_that_fails_or_is_killed_leaves_earlier_cassettes_whole() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    for (on_signal, killed) in [("''", false), ("-", true)] {
        let room = Room::new();
        let script = format!("ulimit -c 0; trap {on_signal} XFSZ; exec \"$0\" serve --redactor v0");
        let mut command = Command::new("/bin/sh");
        // No compile cache, whose files are over the limit too.
        command
            .args(["-c", &script, PARITY])
            .env_clear()
            .env("XDG_CACHE_HOME", room.write("no-cache", ""));
        let mut server = Serving::start(command.envs(open_gate(&room)).current_dir(room.path("")));
        let first = &capture(&server, 0, &json!({}), &json!({})).ok().json()["cassette"];
        ok(
            &server,
            "capture/case",
            json!({ "principal": PRINCIPAL, "case": "first", "cassettes": [first] }),
        );
        let before = files(&room.path("root"));
        let limit = Rlimit {
            current: Some(64 << 10),
            maximum: Some(64 << 10),
        };
        prlimit(Some(Pid::from_child(&server.child)), Resource::Fsize, limit).unwrap();
        let large = json!({ "text": "a ".repeat(100_000) });
        let answer = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            capture(&server, 1, &json!({}), &large)
        }));
        let mut after = files(&room.path("root"));
        if killed {
            assert!(answer.is_err() && server.child.wait().unwrap().code().is_none());
            assert!(after.remove(0).0.starts_with("cassettes/."));
        } else {
            answer.unwrap().refused(400, "cannot write");
        }
        assert_eq!(after, before);
        assert_eq!(room.parity(&["pack", "verify", "root"]).exits(0).stderr, "");
    }
}
