//! `parity replay`: what matches, what misses, and what is refused.

mod folders;
mod programs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::record::*;
use crate::support::{KEYS, Room, Serving, run};

fn number(server: &Serving, request: &Value) -> Value {
    server.post("/v1/messages", request).ok().json()["n"].take()
}

/// A room in which these requests were answered 1, 2 and so on.
fn numbered(flags: &[&str], requests: &[Value]) -> Room {
    recorded(&counting(), flags, |server| {
        for request in requests {
            number(server, request);
        }
    })
}

/// A prompt, and then the same with a call and this result.
fn tool_loop(result: &str) -> [Value; 2] {
    let mut second = chat("list files");
    second["messages"].as_array_mut().unwrap().extend([
        json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": "t1", "name": "ls", "input": {} }] }),
        json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "t1", "content": result }] }),
    ]);
    [chat("list files"), second]
}

#[test]
fn each_step_of_a_tool_loop_is_played_once() {
    let steps = tool_loop("a.txt");
    let room = numbered(&[], &steps);
    let both =
        |server: &Serving| assert_eq!(steps.each_ref().map(|step| number(server, step)), [1, 2]);
    while_serving(replay(&room, &[]), both)
        .exits(0)
        .warns("replayed \"c\" (calls: 2)");
    let ran = while_serving(replay(&room, &[]), |server| {
        both(server);
        server
            .post("/v1/messages", &steps[0])
            .refused(400, "entry 1 matched but was already played");
        server
            .post("/v1/messages", &tool_loop("b.txt")[1])
            .refused(400, "the nearest is entry 2");
    });
    ran.exits(1).warns("missed calls: 2");
}

#[test]
fn encoded_bytes_that_are_not_utf8_still_count() {
    let call = |server: &Serving, query: &str, form: &str| {
        let headers = [("content-type", "application/x-www-form-urlencoded")];
        server.send(
            "POST",
            &format!("/x?a={query}&key=%ff"),
            &headers,
            format!("b={form}").as_bytes(),
        )
    };
    let room = recorded(&counting(), &[], |server| {
        _ = call(server, "caf%e9", "caf%e9")
    });
    let ran = while_serving(replay(&room, &[]), |server| {
        call(server, "caf%e8", "caf%e9").refused(400, "$.query.a");
        call(server, "caf%e9", "caf%e8").refused(400, "$.form.b");
        call(server, "caf%e9", "caf%e9").ok();
    });
    ran.exits(1).warns("missed calls: 2");
}

#[test]
fn calls_that_share_a_prompt_get_their_own_answers_in_any_order_only_if_asked() {
    let with = |name: &str, value: Value| {
        let mut request = chat("plan a trip");
        request[name] = value;
        request
    };
    let [a, b, c] = [
        with("model", "small".into()),
        with("system", "Title it".into()),
        with("tools", json!([{ "name": "t" }])),
    ];
    let room = numbered(&[], &[a.clone(), b.clone(), c.clone(), b.clone()]);
    let shuffled = |server: &Serving| {
        assert_eq!(
            [&c, &b, &b, &a].map(|request| number(server, request)),
            [3, 2, 4, 1]
        )
    };
    while_serving(replay(&room, &["--order", "any"]), shuffled).exits(0);
    let early = |server: &Serving| {
        _ = server
            .post("/v1/messages", &c)
            .refused(400, "out of order: it matches entry 3")
    };
    while_serving(replay(&room, &[]), early).exits(1);
}

#[test]
fn concurrent_equal_calls_each_get_one_answer() {
    let room = numbered(&[], &vec![chat("same"); 24]);
    let ran = while_serving(replay(&room, &["--order", "any"]), |server| {
        let mut numbers = std::thread::scope(|scope| {
            [(); 24]
                .map(|()| scope.spawn(|| number(server, &chat("same")).as_u64().unwrap()))
                .map(|call| call.join().unwrap())
        });
        numbers.sort_unstable();
        assert_eq!(Vec::from(numbers), Vec::from_iter(1..=24));
    });
    ran.exits(0);
}

#[test]
fn a_missing_message_names_the_path_and_the_nearest_entry() {
    let [first, mut second] = tool_loop("a.txt");
    let room = numbered(
        &[],
        &[first.clone(), second.clone(), chat("something else")],
    );
    second["messages"].as_array_mut().unwrap().remove(1);
    let words = format!(
        "the nearest is entry 2 ({}); first difference at $.body.messages[1]",
        references(&room)[1]
    );
    let ran = while_serving(replay(&room, &[]), |server| {
        number(server, &first);
        server.post("/v1/messages", &second).refused(400, &words);
    });
    ran.exits(1).warns(&words).warns("unused cassettes: 2");
}

#[test]
fn method_path_query_body_and_chosen_headers_count_and_nothing_else() {
    let version = [("x-version", "1")];
    let body = br#"{"a": 1, "max_tokens": 5}"#;
    let path = "/x?author=ana&pageToken=p1&t=1&t=2&api_key=first-key";
    let room = recorded(&counting(), &["--match-header", "X-Version"], |server| {
        _ = server.send("POST", path, &version, body)
    });
    let ran = while_serving(replay(&room, &[]), |server| {
        server
            .send("PUT", path, &version, body)
            .refused(400, "$.method: recorded \"POST\", got \"PUT\"");
        for (old, new, words) in [
            ("/x", "/y", "$.path"),
            ("ana", "bob", "$.query.author"),
            ("p1", "p2", "$.query.pageToken"),
            ("1&t=2", "2&t=1", "$.query.t[0]"),
        ] {
            server
                .send("POST", &path.replace(old, new), &version, body)
                .refused(400, words);
        }
        server
            .send("POST", path, &[("x-version", "2")], body)
            .refused(400, "$.headers[\"x-version\"]");
        server
            .send("POST", path, &version, br#"{"a": 1, "max_tokens": 6}"#)
            .refused(400, "$.body.max_tokens");
        server
            .send("POST", path, &version, b"")
            .refused(400, "$.body");
        let same = "/x?t=1&api_key=other&t=2&pageToken=p1&author=%61na";
        server
            .send(
                "POST",
                same,
                &[version[0], ("user-agent", "new")],
                br#"{"max_tokens":5,"a":1}"#,
            )
            .ok();
    });
    ran.exits(1).warns("missed calls: 8");
}

#[test]
fn a_miss_shows_only_what_is_redacted() {
    let room = numbered(&[], &[chat("hi")]);
    let ran = while_serving(replay(&room, &[]), |server| {
        server
            .post("/v1/messages", &chat("I am ana@example.com \u{1b}[2J"))
            .refused(400, "I am [REDACTED_EMAIL_");
    });
    assert!(!ran.exits(1).stderr.contains("ana@") && !ran.stderr.contains('\u{1b}'));
}

#[test]
fn a_compressed_request_is_the_plain_one_and_a_corrupt_one_says_so() {
    let request = json!({ "model": "m", "input": "hi" });
    let packed = zstd::encode_all(request.to_string().as_bytes(), 1).unwrap();
    let headers = [KEYS[0], ("content-encoding", "zstd")];
    let zstd =
        |server: &Serving, bytes: &[u8]| server.send("POST", "/v1/responses", &headers, bytes);
    let plain = |server: &Serving| _ = server.post("/v1/responses", &request).ok();
    let room = recorded(&counting(), &[], |server| {
        plain(server);
        zstd(server, &packed).ok();
    });
    let ran = while_serving(replay(&room, &[]), |server| {
        zstd(server, &packed).ok();
        zstd(server, &packed[..packed.len() - 3]).refused(400, "not valid zstd data");
        plain(server);
    });
    ran.exits(1).warns("missed calls: 1");
}

#[test]
fn declared_volatile_values_and_folders_match_and_a_changed_name_does_not() {
    let room = Room::new();
    let [here, there] = ["a", "else where/née"].map(|name| {
        room.write(&format!("{name}/f"), "")
            .parent()
            .unwrap()
            .canonicalize()
            .unwrap()
    });
    let [here, there] = [here.to_str().unwrap(), there.to_str().unwrap()];
    let request = |folder: &str, day: u8, file: &str| {
        let [_, mut request] = tool_loop(&format!(
            "2026-01-0{day}T10:00:00Z {folder}/{file} in {folder}."
        ));
        request["trace"] = json!([{ "id": day }]);
        request
    };
    // A path in a tool call's arguments, split over deltas.
    let arguments = |folder: &str| {
        json!({ "path": format!("{folder}/a.txt"), "other": format!("{here}b") }).to_string()
    };
    let pieces: Vec<char> = arguments(here).chars().collect();
    let delta = |piece: &[char]| json!({ "index": 1, "delta": { "partial_json": String::from_iter(piece) } });
    let url = fixed(SSE, sse(pieces.chunks(5).map(delta)));
    let mut recorder = record(
        &room,
        &url,
        &["--ignore-pattern", r"\d{4}-\d\d-\d\dT[\d:]+Z"],
    );
    recorder.current_dir(here);
    while_serving(recorder, |server| {
        _ = server.post("/v1/messages", &request(here, 1, "a.txt"))
    })
    .exits(0);

    let call = |server: &Serving, file| server.post("/v1/messages", &request(there, 2, file));
    let flags = ["--workspace", there, "--ignore-field", "$.body.trace[*].id"];
    let same = |server: &Serving| {
        assert_eq!(
            joined(&call(server, "a.txt").ok().events(), "/delta/partial_json"),
            arguments(there)
        )
    };
    while_serving(replay(&room, &flags), same).exits(0);
    while_serving(replay(&room, &flags), |server| {
        _ = call(server, "b.txt").refused(400, "[PARITY_WORKSPACE]/b.txt")
    })
    .exits(1);
    while_serving(replay(&room, &flags[..2]), |server| {
        _ = call(server, "a.txt").refused(400, "$.body.trace[0].id")
    })
    .exits(1);
}

#[test]
fn a_mapped_folder_must_be_mapped_again() {
    let room = numbered(&["--map", "data=/srv/one"], &[chat("see /srv/one/x")]);
    run(&mut replay(&room, &[]))
        .exits(2)
        .warns("--map data=DIR");
    while_serving(replay(&room, &["--map", "Data=/srv/two/"]), |server| {
        _ = number(server, &chat("see /srv/two/x"))
    })
    .exits(0);
}

#[test]
fn unused_cassettes_fail_a_server_on_either_signal() {
    let room = numbered(&[], &[chat("hi")]);
    for signal in [Signal::INT, Signal::TERM] {
        let server = Serving::start(&mut replay(&room, &[]));
        let _idle = server.connect();
        end(server, signal)
            .exits(1)
            .warns("unused cassettes: 1")
            .warns("POST /v1/messages");
    }
}

#[test]
fn a_damaged_pack_is_refused_at_load() {
    let room = numbered(&[], &[chat("one"), chat("two")]);
    let reference = references(&room).remove(1);
    let manifest = room.json("pack/manifest.json");
    let file = format!("pack/{reference}");
    let refuses = |words| {
        run(&mut replay(&room, &[])).exits(2).warns(words);
    };
    let sound = room.read(&file);
    room.write(&file, sound.replace("\"n\":2", "\"n\":3"));
    refuses("its hash is not the one");
    room.write(&file, &sound[..sound.len() / 2]);
    refuses("truncated");
    room.write(&file, sound);

    let edited = |edit: &dyn Fn(&mut Value), words| {
        let mut manifest = manifest.clone();
        edit(&mut manifest);
        room.write("pack/manifest.json", manifest.to_string());
        refuses(words);
    };
    edited(
        &|manifest| {
            _ = manifest["artifact_hashes"]
                .as_object_mut()
                .unwrap()
                .remove(&reference)
        },
        "no hash of",
    );
    edited(
        &|manifest| {
            _ = manifest["cases"][0]["cassette_refs"]
                .as_array_mut()
                .unwrap()
                .pop()
        },
        "2 were recorded",
    );
    edited(
        &|manifest| {
            manifest["cases"][0]["cassette_refs"]
                .as_array_mut()
                .unwrap()
                .reverse()
        },
        "out of order",
    );
    edited(
        &|manifest| manifest["cases"][0]["case_id"] = "cc".into(),
        "the nearest is \"cc\"",
    );

    let foreign = crate::support::repo("tests/data/v0-vectors/pack");
    room.parity(&[
        "replay",
        "--case",
        "llm-retry",
        "--pack",
        foreign.to_str().unwrap(),
    ])
    .exits(2)
    .warns("/_parity/play/");
}

#[test]
fn a_readiness_probe_is_no_traffic() {
    let call = |server: &Serving| {
        assert_eq!(server.get("/_parity/health").ok().json()["status"], "ok");
        server
            .get("/_parity/requests")
            .refused(404, "only GET health");
        assert_eq!(number(server, &chat("hi")), 1);
    };
    while_serving(replay(&recorded(&counting(), &[], call), &[]), call)
        .exits(0)
        .warns("(calls: 1)");
}

#[test]
fn a_later_format_is_refused() {
    let room = numbered(&[], &[chat("one")]);
    let hash = |text: &str| hex::encode(<sha2::Sha256 as sha2::Digest>::digest(text));
    let inputs = room.read("pack/inputs/c.json");
    let later = inputs.replace("\"format\": 1", "\"format\": 2, \"more\": 0");
    room.write("pack/inputs/c.json", &later);
    room.write(
        "pack/manifest.json",
        room.read("pack/manifest.json")
            .replace(&hash(&inputs), &hash(&later)),
    );
    run(&mut replay(&room, &[]))
        .exits(2)
        .warns("in format 2; upgrade parity");
}
