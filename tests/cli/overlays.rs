//! `parity replay --overlay`, `parity pack matrix` and gold around a command.
//! `tests/clients/test_overlays.py` has the matrix over a WebSocket.

use crate::record::{JSON, SSE, fixed, record, replay};
use crate::support::{Ran, Room, run};

const STREAM: &str = "event: open\ndata: {}\n\ndata: {\"n\":1}\n\ndata: {\"n\":2}\n\ndata: {\"n\":3}\n\ndata: [DONE]\n\n";

/// `get` prints a response, and fails unless its status is 200.
const GET: &str = r#"get() {
    exec 3<>/dev/tcp/127.0.0.1/${PARITY_URL##*:}; printf 'GET /x HTTP/1.0\r\n\r\n' >&3
    read -r _ status _ <&3; sed '1,/^\r$/d' <&3; [ $status = 200 ]
}"#;

fn around(command: &mut std::process::Command, script: &str) -> Ran {
    run(command.args(["--", "bash", "-c", &format!("{GET}\n{script}")]))
}

fn recorded(media_type: &'static str, body: &str, flags: &[&str]) -> Room {
    let room = Room::new();
    around(&mut record(&room, &fixed(media_type, body), flags), "get").exits(0);
    room
}

fn pack(room: &Room, args: &[&str], script: &str) -> Ran {
    around(room.command(&["pack"]).args(args), script)
}

#[test]
fn each_overlay_changes_only_the_deltas_of_a_stream() {
    let room = recorded(SSE, STREAM, &[]);
    let heard = |overlay| {
        let ran = around(
            &mut replay(&room, &["--overlay", overlay]),
            "{ get || get; } | grep -o 'open\\|[123]\\|DONE\\|overlay'",
        );
        ran.exits(0).stdout.replace('\n', " ")
    };
    assert_eq!(heard("baseline"), "open 1 2 3 DONE ");
    assert_eq!(heard("duplicate_delivery"), "open 1 1 2 2 3 3 DONE ");
    assert_eq!(heard("provider_timeout"), "overlay open 1 2 3 DONE ");
    assert_eq!(heard("provider_error"), "open 1 ");
    assert_eq!(heard("out_of_order_events"), "open 3 2 1 DONE ");
    assert_eq!(heard("redacted_capture"), "open 1 2 3 DONE ");
}

#[test]
fn an_overlay_that_changes_nothing_is_never_a_pass() {
    let room = recorded(JSON, "{\"n\":1}", &[]);
    around(
        &mut replay(&room, &["--overlay", "duplicate_delivery"]),
        "get",
    )
    .exits(2)
    .warns("changed nothing");
    let ran = pack(
        &room,
        &["matrix", "pack"],
        "get >out || get >out || exit; cat out",
    );
    ran.exits(0)
        .prints("SKIP  c  duplicate_delivery")
        .prints("SKIP  c  out_of_order")
        .prints("4 passed, 0 failed, 2 skipped");
}

#[test]
fn the_matrix_fails_a_program_that_hangs_crashes_or_has_no_baseline() {
    let room = recorded(JSON, "{\"n\":1}", &[]);
    let matrix = |script| pack(&room, &["matrix", "pack"], script);
    matrix("true")
        .exits(1)
        .prints("finalized: unused cassettes: 1")
        .prints("0 passed, 1 failed, 5 skipped");
    matrix("get >out || get >out || kill -9 $$; cat out")
        .exits(1)
        .prints("failed-safe: it crashed, by signal 9");
    matrix("get >out || get >out; code=$?; echo known; exit $code")
        .exits(1)
        .prints("it printed the whole result");
    pack(&room, &["matrix", "pack", "--timeout", "0.5"], "sleep 600")
        .exits(1)
        .prints("did not end in time");
    pack(&room, &["matrix", "pack", "--case", "d"], "get")
        .exits(2)
        .warns("cannot replay the case \"d\"");
}

#[test]
fn redacted_capture_fails_a_recording_that_leaks() {
    let leaky = "{\"note\":\"Write to ana@example.com.\"}";
    let check = |redactor| {
        let room = recorded(JSON, leaky, &["--redactor", redactor]);
        around(
            &mut replay(&room, &["--overlay", "redacted_capture"]),
            "get >/dev/null",
        )
    };
    check("strict").exits(0);
    let ran = check("v0");
    assert!(
        !ran.exits(1)
            .warns("holds something that strict would mask")
            .stderr
            .contains("ana@")
    );
}

#[test]
fn gold_around_a_command_refuses_nondeterminism_and_warns_of_drift() {
    let room = recorded(SSE, STREAM, &[]);
    let gold = |script| pack(&room, &["gold", "pack"], script);
    pack(
        &room,
        &["gold", "pack", "--write-gold"],
        "get; echo $PARITY_CASE",
    )
    .exits(0);
    let written = room.read("pack/manifest.json");
    gold("get; echo c").exits(0).prints("\"status\": \"ok\"");
    gold("get; echo d")
        .exits(0)
        .prints("\"status\": \"warn\"")
        .warns("--write-gold");
    let write = |script| pack(&room, &["gold", "pack", "--write-gold"], script);
    write("get; echo >>count; wc -l count")
        .exits(1)
        .warns("non-deterministic replay for c");
    write("true").exits(1).warns("unused cassettes");
    write("get; exit 3").exits(1).warns("exited with 3");
    assert_eq!(room.read("pack/manifest.json"), written);
}
