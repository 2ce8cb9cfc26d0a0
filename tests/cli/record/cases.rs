//! The gate, the pack, and what the proxy passes on.

use std::sync::mpsc;

use super::*;
use crate::support::run;

fn one_call(server: &Serving) {
    server.post("/v1/messages", &chat("hi")).ok();
}

#[test]
fn the_upstream_gets_the_request_as_it_was_and_the_client_its_answer() {
    let (seen, got) = mpsc::channel();
    let url = upstream(move |got, socket| {
        seen.send(got).unwrap();
        respond(
            socket,
            307,
            "text/plain",
            "location: /elsewhere\r\nset-cookie: id=abc\r\n",
            b"moved",
        );
    });
    let call = |server: &Serving| {
        let headers = [
            ("x-api-key", "real-key-0001"),
            ("x-own", "1"),
            ("proxy-authorization", "no"),
        ];
        let answer = server.send("PUT", "/v1/a%20b?z=1&a=%2F", &headers, b"{ \"b\": 1.0 }");
        assert_eq!(
            (answer.status, answer.header("location"), &*answer.body),
            (307, Some("/elsewhere"), "moved")
        );
        answer.header("set-cookie").is_some()
    };
    let room = recorded(&format!("{url}/api/v1/"), &[], |server| {
        assert!(call(server))
    });
    let [Got { head, body }] = &got.try_iter().collect::<Vec<_>>()[..] else {
        panic!("a redirect was followed")
    };
    assert!(
        head.starts_with("PUT /api/v1/a%20b?z=1&a=%2F HTTP/1.1\r\n"),
        "{head}"
    );
    assert!(head.contains("x-own: 1\r\n"), "{head}");
    assert!(
        head.contains("real-key-0001") && head.contains(&url[7..]) && !head.contains("proxy-"),
        "{head}"
    );
    assert_eq!(body, b"{ \"b\": 1.0 }");
    room.parity(&["pack", "show", "pack", "--case", "c"])
        .exits(0)
        .prints("llm PUT /v1/a%20b  call 0 retry 0");
    while_serving(replay(&room, &[]), |server| assert!(!call(server))).exits(0);
}

#[test]
fn a_shut_gate_forwards_writes_nothing_and_says_why() {
    let url = counting();
    for (name, value, reason) in [
        ("PARITY_CAPTURE", "", "capture_disabled"),
        ("PARITY_STAGE", "prod", "stage_not_dev"),
        ("PARITY_ALLOWED_PRINCIPALS", "bob", "allowlist_miss"),
        ("OMI_ENV_STAGE", "prod", "disagree"),
        ("PARITY_PACK_ROOT", "pack", "root_invalid"),
    ] {
        let room = Room::new();
        let mut command = record(&room, &url, &[]);
        command.env(name, value);
        while_serving(command, one_call).exits(0).warns(reason);
        assert!(!room.path("pack").exists(), "{reason}");
    }
}

#[test]
fn a_failed_capture_goes_on_forwarding_and_leaves_nothing() {
    let url = upstream(|got, socket| {
        let encoding = if got.head.contains("/bad") {
            "content-encoding: gzip\r\n"
        } else {
            ""
        };
        respond(socket, 200, JSON, encoding, b"{}");
    });
    let room = Room::new();
    let ran = while_serving(record(&room, &url, &[]), |server| {
        ["/good", "/bad", "/good"]
            .into_iter()
            .for_each(|path| assert_eq!(server.get(path).ok().body, "{}"));
    });
    ran.exits(1)
        .warns("nothing was recorded: call 2: its response cannot be decompressed");
    assert_eq!(stored(&room), "");

    let room = Room::new();
    room.write("pack/cassettes", "");
    run(&mut record(&room, &url, &[]))
        .exits(2)
        .warns("cannot write");
}

#[test]
fn a_request_over_the_bound_is_forwarded_whole_and_fails_the_capture() {
    let url = upstream(|got, socket| {
        respond(socket, 200, JSON, "", got.body.len().to_string().as_bytes())
    });
    let room = Room::new();
    let call = |server: &Serving| {
        assert_eq!(
            server.send("POST", "/", &[], &vec![0; 32_000_001]).body,
            "32000001"
        )
    };
    while_serving(record(&room, &url, &[]), call)
        .exits(1)
        .warns("its request is over 32 MB");
}

#[test]
fn an_upstream_that_is_not_there_is_a_502_and_no_recording() {
    // The port stays taken, by a socket that does not listen.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let room = Room::new();
    let command = record(
        &room,
        &format!("http://{}", socket.local_addr().unwrap()),
        &[],
    );
    let ran = while_serving(command, |server| {
        _ = server
            .get("/?key=made-up-0001")
            .refused(502, "gave no answer")
    });
    assert!(
        !ran.exits(1)
            .warns("no call reached the upstream")
            .stderr
            .contains("made-up-0001")
    );
    assert_eq!(stored(&room), "");
}

#[test]
fn a_case_is_replaced_only_when_asked_and_only_by_a_whole_recording() {
    let url = counting();
    let room = recorded(&url, &[], |server| (0..2).for_each(|_| one_call(server)));
    let first = stored(&room);
    run(&mut record(&room, &url, &[]))
        .exits(2)
        .warns("already has a case \"c\"; pass --replace");
    while_serving(record(&room, &url, &["--replace"]), |_| {})
        .exits(0)
        .warns("nothing was recorded");
    let interrupted = format!("{CALL}; kill -INT $$");
    run(&mut record(
        &room,
        &url,
        &["--replace", "--", "bash", "-c", &interrupted],
    ))
    .exits(130)
    .warns("to its end");
    run(&mut record(
        &room,
        &url,
        &["--replace", "--", "bash", "-c", &format!("{CALL}; exit 3")],
    ))
    .exits(3);
    assert_eq!(stored(&room), first);

    while_serving(
        record(&room, &url, &["--replace", "--ignore-field", "$.body.x"]),
        one_call,
    )
    .exits(0);
    assert_eq!(
        room.parity(&["pack", "verify", "pack"])
            .exits(0)
            .prints("cases: 1, cassettes: 1")
            .stderr,
        ""
    );
    let call =
        |server: &Serving| assert_eq!(server.post("/v1/messages", &chat("hi")).json()["n"], 5);
    while_serving(replay(&room, &[]), call).exits(0);
}

#[test]
fn two_recorders_of_one_case_do_not_mix() {
    let url = counting();
    let room = Room::new();
    let [first, second] = [(); 2].map(|()| Serving::start(&mut record(&room, &url, &[])));
    [&second, &first, &second].into_iter().for_each(one_call);
    end(first, Signal::INT).exits(0);
    end(second, Signal::INT)
        .exits(1)
        .warns("already has a case");
    assert_eq!(
        room.parity(&["pack", "verify", "pack"])
            .exits(0)
            .prints("cassettes: 1")
            .stderr,
        ""
    );
}

#[test]
fn bad_set_up_is_refused_before_anything_is_served() {
    let room = Room::new();
    let refuses = |url, flags: &[&str], words| {
        run(&mut record(&room, url, flags))
            .exits(2)
            .warns(words)
            .stderr
            .clone()
    };
    refuses("api.example.invalid", &[], "must be a URL");
    assert!(
        !refuses(
            "http://ana:hunter2222@127.0.0.1:1",
            &[],
            "cannot have a login"
        )
        .contains("hunter2222")
    );
    let url = &counting();
    refuses(
        url,
        &["--ignore-field", "metadata.user_id"],
        "must start with one of $.body",
    );
    refuses(url, &["--ignore-field", "$.body[x"], "is not a path");
    refuses(url, &["--seal", "on"], "need a command");
    refuses(
        url,
        &["--timeout", "5", "--", "true"],
        "cannot be used with",
    );
    refuses(url, &["--ignore-pattern", "a*"], "matches empty text");
    refuses(url, &["--ignore-pattern", "("], "is not valid");
    refuses(
        url,
        &["--match-header", "X-Api-Key"],
        "a credential cannot count",
    );
    refuses(url, &["--key-env", "NOT_SET"], "--key-env must be the name");
    refuses(url, &["--", "true"], "no call came");
}
