//! Faults and pacing on the wire, for every API.

mod client;
mod recorded;
mod variants;

use std::io::Read;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{PARITY, Room, Serving, repo};
use crate::wire::strings;
use client::{APIS, CHAT, GEMINI, GEMINI_ARRAY, MESSAGES, RESPONSES, serve};

const WORDS: &str = "[[turn]]\ntext = 'one.two.six.ten.'\nchunk_chars = 4";

fn journal(server: &Serving) -> Vec<Value> {
    server.get("/_parity/requests").json()["requests"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn a_status_comes_in_each_providers_shape_on_the_chosen_attempts() {
    let shapes = [
        (MESSAGES, "/error/type", "rate_limit_error"),
        (CHAT, "/error/code", "rate_limit_exceeded"),
        (RESPONSES, "/error/code", "rate_limit_exceeded"),
        (GEMINI, "/error/status", "RESOURCE_EXHAUSTED"),
    ];
    let (_room, server) = serve(
        WORDS,
        &[
            "--fault",
            "429,retry-after=2,on=1+3-4",
            "--fault",
            "503,on=1-2",
        ],
    );
    for (api, pointer, word) in shapes {
        api.reset(&server);
        let replies = [true, true, false, true, false].map(|stream| api.ask(&server, stream));
        assert_eq!(
            replies.each_ref().map(|reply| reply.status),
            [429, 503, 429, 429, 200]
        );
        assert!(
            replies[0].head.contains("retry-after: 2\r\n")
                && !replies[1].head.contains("retry-after")
        );
        assert_eq!(replies[0].json().pointer(pointer).unwrap(), word);
        let entries = journal(&server);
        assert_eq!(
            (strings(&entries, "/kind"), strings(&entries, "/fault")),
            (vec!["turn"; 5], vec!["status"; 4])
        );
    }
}

#[test]
fn an_overload_comes_inside_a_200_stream_and_the_retry_succeeds() {
    let (_room, server) = serve(WORDS, &["--fault", "error-event,status=529,after=2,on=1"]);
    let shapes = [
        (
            MESSAGES,
            "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"",
        ),
        (CHAT, "\n\ndata: {\"error\":{\"message\":\"Overloaded"),
        (
            RESPONSES,
            "event: response.failed\ndata: {\"type\":\"response.failed\",\"sequence_number\":6,",
        ),
        (GEMINI, "\n\n{\"error\":{\"code\":529"),
        (GEMINI_ARRAY, "},\r\n{\"error\":{\"code\":529"),
    ];
    for (api, error) in shapes {
        api.reset(&server);
        let first = api.ask(&server, true);
        let second = api.ask(&server, true);
        let text = first.text();
        assert!(
            first.status == 200 && first.complete && text.contains(error),
            "{text}"
        );
        assert!(
            text.contains("two.") && !text.contains("six.") && !text.contains(api.ending),
            "{text}"
        );
        assert!(second.text().contains(api.ending));
        let seen: Vec<_> = journal(&server)
            .iter()
            .map(|it| json!([it["attempt"], it["status"], it["fault"]]))
            .collect();
        assert_eq!(
            seen,
            [json!([1, 200, "error_event"]), json!([2, 200, null])]
        );
        api.reset(&server);
        assert_eq!(api.ask(&server, false).status, 529);
    }
}

#[test]
fn a_cut_breaks_the_connection_and_an_early_end_does_not() {
    let (_room, server) = serve(
        WORDS,
        &[
            "--fault",
            "cut,after=2,on=1",
            "--fault",
            "early-end,after=2,on=2",
        ],
    );
    for (api, stream) in APIS.into_iter().flat_map(|api| [(api, true), (api, false)]) {
        api.reset(&server);
        let [cut, ended, whole] = [(); 3].map(|()| api.ask(&server, stream));
        assert_eq!(
            (cut.complete, ended.complete, whole.complete),
            (false, true, true)
        );
        assert!(cut.body() == ended.body() && whole.body().starts_with(&cut.body()));
        match stream {
            true => assert!(cut.text().contains("two.") && !cut.text().contains("six.")),
            false => assert_eq!(cut.body().len(), whole.body().len() / 2),
        }
    }
}

#[test]
fn a_fault_strikes_before_the_ending_however_many_deltas_it_waits_for() {
    let (_room, server) = serve(
        WORDS,
        &[
            "--fault",
            "cut,after=0,on=1",
            "--fault",
            "early-end,after=999,on=2",
        ],
    );
    for api in APIS {
        api.reset(&server);
        let none = api.ask(&server, true);
        let all = api.ask(&server, true).text();
        assert!(none.status == 200 && !none.complete && !none.text().contains("one."));
        assert!(all.contains("six.") && !all.contains(api.ending), "{all}");
    }
}

#[test]
fn a_cut_first_delivers_more_than_the_socket_holds() {
    // A delta for each character makes a stream of over 10 MB.
    let text = "x".repeat(90_000);
    let script = format!(
        "[[turn]]\ntext = '{text}!?'\nchunk_chars = 1\nfaults = [{{ kind = 'cut', after_deltas = 90001 }}]"
    );
    let (_room, server) = serve(&script, &["--component-timeout", "120"]);
    let reply = MESSAGES.ask(&server, true);
    assert!(
        !reply.complete && reply.body().len() > 10_000_000 && reply.text().ends_with("!\"}}\n\n")
    );
}

#[test]
fn malformed_spoils_one_delta_and_leaves_the_rest() {
    let (_room, server) = serve(WORDS, &["--fault", "malformed,on=1", "--variant", "pings"]);
    let parses = |text: &str| serde_json::from_str::<Value>(text).is_ok();
    for api in [MESSAGES, CHAT, RESPONSES, GEMINI] {
        api.reset(&server);
        let bad = api.ask(&server, true).text();
        let good = api.ask(&server, true).text();
        let spoilt: Vec<_> = bad
            .lines()
            .zip(good.lines())
            .filter(|(bad, good)| bad != good)
            .collect();
        assert!(
            matches!(spoilt[..], [(line, _)] if line.contains("two.") && !parses(&line[6..])),
            "{bad}"
        );
        assert_eq!(bad.len(), good.len());
        api.reset(&server);
        let whole = api.ask(&server, false);
        assert!(whole.status == 200 && whole.complete && !parses(&whole.text()));
    }
}

#[test]
fn a_stall_carries_on_after_its_time() {
    let (_room, server) = serve(WORDS, &["--fault", "stall,for=0.3s,on=2+3"]);
    let plain = CHAT.ask(&server, true);
    for stream in [true, false] {
        let started = Instant::now();
        let stalled = CHAT.ask(&server, stream);
        assert!(started.elapsed() >= Duration::from_millis(300) && stalled.complete);
        assert!(if stream {
            stalled.body() == plain.body()
        } else {
            stalled.json().is_object()
        });
    }
}

#[test]
fn an_endless_stall_is_outlived_by_a_client_with_an_idle_limit() {
    let flags = [
        "exec",
        "--seal",
        "off",
        "--scenario",
        "streaming_text",
        "--fault",
        "stall,on=1",
        "--",
    ];
    let ran = Room::new().parity(
        &[
            &flags[..],
            &[PARITY, "agent", "--idle-timeout", "3", "hello"],
        ]
        .concat(),
    );
    ran.exits(0)
        .warns("the server sent nothing for 3s")
        .prints(crate::wire::HELLO);
}

#[test]
fn pacing_holds_each_delta_back_and_changes_no_byte() {
    let (_room, plain) = serve(WORDS, &[]);
    let (_room, paced) = serve(
        WORDS,
        &["--first-token", "100ms", "--tokens-per-second", "30"],
    );
    for (api, stream) in APIS.into_iter().flat_map(|api| [(api, true), (api, false)]) {
        let expected = api.ask(&plain, stream);
        assert!(
            expected.head.contains("content-length"),
            "a plain reply is one buffer"
        );
        let started = Instant::now();
        let reply = api.ask(&paced, stream);
        assert!(started.elapsed() >= Duration::from_millis(199));
        assert_eq!(reply.body(), expected.body());
        let write = |word: &str| {
            reply
                .writes
                .iter()
                .position(|write| String::from_utf8_lossy(write).contains(word))
        };
        assert!(
            !stream
                || ["one.", "two.", "six.", "ten."]
                    .map(write)
                    .is_sorted_by(|a, b| a < b)
        );
    }
}

#[test]
fn a_cases_timeline_shows_its_pacing() {
    let room = Room::new();
    room.write(
        "s/paced.toml",
        format!(
            "name = 'paced'\n{WORDS}\npacing = {{ first_token_ms = 100, tokens_per_second = 20 }}"
        ),
    );
    room.write(
        "s/long.toml",
        format!(
            "name = 'long'\n[[turn]]\ntext = '{}'\nchunk_chars = 1",
            "x".repeat(500)
        ),
    );
    room.parity(&[
        "run",
        "long",
        "paced",
        "--scenarios",
        "s",
        "--seal",
        "off",
        "--report",
        "r.json",
    ])
    .exits(0);
    let timeline = |name: &str| {
        let report = room.json("r.json");
        let case = report["scenarios"]
            .as_array()
            .unwrap()
            .iter()
            .find(|case| case["name"] == name)
            .unwrap();
        case["requests"].as_array().unwrap().last().unwrap()["timeline"]
            .as_array()
            .unwrap()
            .clone()
    };
    let paced = timeline("paced");
    let deltas = paced
        .iter()
        .filter(|moment| moment["label"] == "content_block_delta");
    let times: Vec<_> = deltas
        .map(|moment| moment["at_ms"].as_u64().unwrap())
        .collect();
    assert!(
        times.len() == 4
            && times
                .iter()
                .zip([100, 150, 200, 250])
                .all(|(at, due)| *at >= due),
        "{times:?}"
    );
    let long = timeline("long");
    assert!(
        long.len() == 200
            && long[199]["label"] == "message_stop"
            && long[199]["bytes"].as_u64() > Some(30_000)
    );
}

#[test]
fn hundreds_of_streams_can_be_under_way_at_once() {
    let (_room, server) = serve(WORDS, &["--first-token", "600s"]);
    let sockets: Vec<_> = (0..300).map(|_| MESSAGES.send(&server, true)).collect();
    for mut socket in sockets {
        let mut start = [0; 12];
        socket.read_exact(&mut start).unwrap();
        assert_eq!(&start, b"HTTP/1.1 200");
    }
}

#[test]
fn a_scenario_cannot_ask_for_more_than_the_limits() {
    let many = format!(
        "faults = [{}]",
        "{ status = 500, attempts = [9] },".repeat(101)
    );
    let asked = [
        (
            "faults = [{ kind = 'stall', stall_ms = 900001 }]",
            "a stall may last at most 900s",
        ),
        (
            "faults = [{ status = 429, retry_after = 86401 }]",
            "at most 86400 seconds",
        ),
        (
            "pacing = { first_token_ms = 900001 }",
            "the first token may take at most 900s",
        ),
        (
            "pacing = { first_token_ms = 800000, tokens_per_second = 0.01 }",
            "would take over 900s",
        ),
        (&many, "over 100 faults"),
    ];
    for (line, words) in asked {
        let (_room, server) = serve(&format!("{WORDS}\n{line}"), &[]);
        let reply = MESSAGES.ask(&server, true);
        assert!(
            reply.status == 400 && reply.text().contains(words),
            "{line}: {}",
            reply.text()
        );
        assert_eq!(strings(&journal(&server), "/kind"), ["miss"]);
    }
}

#[test]
fn a_provider_without_an_outline_still_has_faults_and_splits() {
    let providers = Room::new();
    let file = providers.write(
        "own/bare.wasm",
        std::fs::read(repo("tests/guests/bare-provider.wasm")).unwrap(),
    );
    let folder = file.parent().unwrap().to_str().unwrap();
    let faults = [
        "--fault",
        "error-event,on=1",
        "--fault",
        "early-end,after=9,on=2",
    ];
    let flags = [
        "--providers",
        folder,
        "--variant",
        "crlf,split=3",
        "--tokens-per-second",
        "9000",
    ];
    let (_room, server) = serve(WORDS, &[&faults[..], &flags].concat());
    let [erred, ended, whole] = [(); 3].map(|()| server.send("POST", "/bare", &[], b"").ok().body);
    assert!(
        erred.starts_with("data: {\"word\":\"one.\"}\n\nevent: error\ndata: {\"error\":"),
        "{erred}"
    );
    assert_eq!(ended + "data: {\"done\":true}\n\n", whole);
    assert_eq!(strings(&journal(&server), "/variant"), ["split=3"; 3]);
    server
        .send("POST", "/bare", &[], b"false outline")
        .refused(400, "its outline does not fit its 5 frames");
}

#[test]
fn a_bad_flag_says_what_is_wrong() {
    let bad = [
        (
            "--fault=snip",
            "one of error-event, cut, early-end, stall, malformed",
        ),
        ("--fault=200", "from 400 to 599"),
        (
            "--fault=cut,retry-after=2",
            "`cut` does not take a time to retry after",
        ),
        ("--fault=cut,aftr=2", "the nearest is \"after\""),
        ("--fault=500,on=0", "count from 1"),
        ("--fault=500,on=3-1", "such as 1, 1-3 or 1+4"),
        ("--fault=500,on=1-4000000000", "at most 1000 attempts"),
        ("--fault=stall,for=5", "with its unit"),
        ("--tokens-per-second=0", "above 0"),
        ("--jitter=0.5", "--jitter needs"),
        ("--variant=coments", "the nearest is \"comments\""),
        ("--variant=cr,crlf", "not both"),
        ("--variant=split=middle", "text, field, line, crlf, utf8"),
    ];
    let room = Room::new();
    for (flag, words) in bad {
        room.parity(&["serve", flag]).exits(2).warns(words);
    }
}
