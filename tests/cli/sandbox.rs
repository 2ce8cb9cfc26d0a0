//! One misbehaving guest for each limit. After each, the server must still answer.

mod system_memory;

use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::guests::{Guest, message};
use crate::support::{Room, Serving, repo, run};

const HELLO: &str = "Mock streaming says hello from the parity harness.";

/// A room whose `packs` folder has the unruly pack, with a data folder.
pub fn unruly() -> Room {
    let room = Room::new();
    room.write(
        "packs/unruly.wasm",
        std::fs::read(repo("tests/guests/unruly.wasm")).unwrap(),
    );
    room.write("packs/unruly.data/own.txt", "mine");
    room
}

fn serving(guest: Guest) -> (Room, Serving) {
    let room = Room::new();
    room.write("packs/bad.wasm", guest.bytes());
    let server = room.serve(&["--scenarios", "packs", "--component-timeout", "2"]);
    (room, server)
}

#[track_caller]
fn is_stopped(server: &Serving, scenario: &str, named: &str) {
    server.ask(scenario).refused(400, named);
    assert_eq!(server.ask("streaming_text").said(), HELLO);
    assert!(server.peak_memory() < 512, "{} MiB", server.peak_memory());
}

fn bad() -> Guest {
    Guest::scenario("bad", "it got through")
}

#[test]
fn the_unbent_guest_answers() {
    assert_eq!(serving(bad()).1.ask("bad").said(), "it got through");
}

#[test]
fn others_are_served_while_guests_spin_and_sleep() {
    let room = unruly();
    room.write(
        "packs/bad.wasm",
        bad().first("(loop $again (br $again))").bytes(),
    );
    let server = room.serve(&["--scenarios", "packs", "--component-timeout", "600"]);
    std::thread::scope(|threads| {
        let server = &server;
        let ask = |name| threads.spawn(move || std::panic::catch_unwind(|| server.ask(name)));
        let stuck = ["bad", "bad", "bad", "bad", "sleep"].map(ask);
        for _ in 0..10 {
            assert_eq!(server.ask("streaming_text").said(), HELLO);
            assert_eq!(server.ask("environment").said(), "(0, 0)");
        }
        assert!(stuck.iter().all(|request| !request.is_finished()));
        server.signal(rustix::process::Signal::TERM);
    });
}

#[test]
fn spinning_and_sleeping_meet_the_time_limit() {
    is_stopped(
        &serving(bad().first("(loop $again (br $again))")).1,
        "bad",
        "time limit",
    );
    is_stopped(
        &unruly().serve(&["--scenarios", "packs", "--component-timeout", "2"]),
        "sleep",
        "time limit",
    );
}

#[test]
fn a_loop_in_start_code_is_a_load_error() {
    let (_room, server) =
        serving(bad().inner("(func $start (loop $again (br $again))) (start $start)"));
    assert!(
        server.stderr().contains("bad.wasm: time limit"),
        "{}",
        server.stderr()
    );
    is_stopped(&server, "bad", "failed to load: bad.wasm");
}

#[test]
fn memory_is_summed_over_all_memories() {
    let grow = |memory| format!("(drop (memory.grow ${memory} (i32.const 1000)))");
    let guest = || {
        bad()
            .inner("(memory $a 0) (memory $b 0) (memory $c 0)")
            .first(&["a", "b", "c"].map(grow).concat())
    };
    is_stopped(&serving(guest()).1, "bad", "memory limit");

    let (room, _) = serving(guest());
    assert_eq!(
        room.serve(&["--scenarios", "packs", "--component-memory", "256"])
            .ask("bad")
            .status,
        200
    );
}

#[test]
fn many_hungry_invocations_at_once_do_not_exhaust_the_host() {
    let fill = "(drop (memory.grow (i32.const 1900))) (memory.fill (i32.const 65536) (i32.const 1) (i32.const 124000000))";
    let (room, _) = serving(bad().first(fill));
    let server = room.serve(&["--scenarios", "packs", "--component-timeout", "60"]);
    std::thread::scope(|threads| {
        for _ in 0..16 {
            threads.spawn(|| server.ask("bad").ok());
        }
    });
    assert!(
        (119..512).contains(&server.peak_memory()),
        "{} MiB",
        server.peak_memory()
    );
}

#[test]
fn each_greedy_guest_gets_a_named_error() {
    let guests = [
        (
            "table limit",
            bad().inner("(table $t 0 funcref)").first("(drop (table.grow $t (ref.null func) (i32.const 9000000)))"),
        ),
        (
            "output limit",
            bad().first(
                "(drop (memory.grow (i32.const 400))) (return (call $ok (i32.const 65536) (i32.const 20000000)))",
            ),
        ),
        ("handle limit: it made", bad().first("(loop $again (drop (call $make (i32.const 0))) (br $again))")),
        ("stack limit", bad().inner("(func $deep (call $deep))").first("(call $deep)")),
        ("trap: wasm `unreachable`", bad().first("unreachable")),
    ];
    for (named, guest) in guests {
        is_stopped(&serving(guest).1, "bad", named);
    }
    let room = unruly();
    let server = room.serve(&["--scenarios", "packs", "--component-timeout", "60"]);
    is_stopped(&server, "hoard_handles", "handle limit: it held");
    is_stopped(&server, "hoard_random", "randomness limit");
    is_stopped(&server, "endless_events", "event limit");
    is_stopped(&server, "endless_delay", "limit");
    is_stopped(&server, "exit", "it exited instead of returning");
}

#[test]
fn a_flood_of_output_is_cut_and_escaped() {
    let room = unruly();
    let ran = room.parity(&[
        "run",
        "flood_then_panic",
        "--scenarios",
        "packs",
        "--component-timeout",
        "60",
        "--seal",
        "off",
    ]);
    ran.exits(1).prints("\\u{1b}[2J the last words");
    assert!(!ran.stdout.contains('\x1b') && ran.stdout.len() < 20_000);
}

#[test]
fn a_reply_that_the_host_cannot_obey_in_full_is_refused() {
    let pack = json!({ "scenarios": [{ "name": "bad" }] });
    let call = |call| json!({ "parts": [{ "tool_call": call }] });
    let replies = [
        (
            "the member `from_the_future`",
            json!({ "parts": [], "from_the_future": 1 }),
        ),
        (
            "unknown variant `hologram`",
            json!({ "parts": [{ "hologram": [] }] }),
        ),
        (
            "not valid",
            (0..200).fold(json!([]), |deep, _| json!([deep])),
        ),
        ("either `name` or `use`", call(json!({ "input": {} }))),
        (
            "exactly these strings: path",
            call(json!({ "use": "read", "input": { "file": "a" } })),
        ),
        (
            "do not join into JSON",
            call(json!({ "name": "t", "chunks": ["{\"a\":"] })),
        ),
    ];
    for (named, reply) in replies {
        let room = Room::new();
        room.write("packs/bad.wasm", Guest::pack(pack.clone(), reply).bytes());
        is_stopped(
            &room.serve(&["--scenarios", "packs", "--allow-tools", "all"]),
            "bad",
            named,
        );
    }
}

#[test]
fn a_provider_cannot_forge_framing_or_alias_its_way_past_the_output_limit() {
    // Eight thousand frames, all of them the same 64 KiB.
    let alias = "(drop (memory.grow (i32.const 1)))
        (local.set 0 (i32.const 32768))
        (loop $again (i64.store (local.get 0) (i64.const 0x0001000000000000))
          (br_if $again (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 8))) (i32.const 96768))))
        (i32.store (i32.const 12) (i32.const 32768)) (i32.store (i32.const 16) (i32.const 8000))";
    let room = Room::new();
    let providers = [
        (
            "fine",
            json!({ "status": 201, "headers": [["x-fine", "yes"]] }),
            "",
        ),
        ("status", json!({ "status": 101 }), ""),
        (
            "split",
            json!({ "status": 200, "headers": [["x-a", "b\r\nx-forged: c"]] }),
            "",
        ),
        (
            "length",
            json!({ "status": 200, "headers": [["Content-Length", "9"]] }),
            "",
        ),
        ("alias", json!({ "status": 200 }), alias),
    ];
    for (name, response, first) in providers {
        room.write(
            &format!("wires/{name}.wasm"),
            Guest::provider(&format!("/{name}"), response)
                .first(first)
                .bytes(),
        );
    }
    let server = room.serve(&["--providers", "wires"]);
    assert_eq!(
        server.post("/fine", &json!({})).header("x-fine"),
        Some("yes")
    );
    server
        .post("/status", &json!({}))
        .refused(400, "the status 101");
    server
        .post("/split", &json!({}))
        .refused(400, "the header \"x-a\"");
    server
        .post("/length", &json!({}))
        .refused(400, "the host's to set");
    server
        .post("/alias", &json!({}))
        .refused(400, "output limit");
    assert!(server.peak_memory() < 512);
}

#[test]
fn a_guest_has_no_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let room = unruly();
    let server = room.serve(&["--scenarios", "packs"]);
    is_stopped(
        &server,
        &format!("connect {}", listener.local_addr().unwrap()),
        "Permission denied",
    );
    is_stopped(&server, "listen", "Permission denied");
    assert!(listener.accept().is_err());
}

#[test]
fn a_guest_reads_its_own_folder_and_nothing_else() {
    let room = unruly();
    let secret = room.write("packs/secret.txt", "canary");
    let server = room.serve(&["--scenarios", "packs"]);
    assert_eq!(server.ask("read /data/own.txt").said(), "\"mine\"");
    // A link that appears after loading is not followed out either.
    symlink(&secret, room.path("packs/unruly.data/link")).unwrap();
    for path in [
        "/data/../secret.txt",
        "/data/link",
        secret.to_str().unwrap(),
        "packs/secret.txt",
    ] {
        is_stopped(&server, &format!("read {path}"), "refused: ");
    }
    for attempt in [
        "write /data/new.txt",
        "write /data/own.txt",
        "delete /data/own.txt",
    ] {
        is_stopped(&server, attempt, "refused: Operation not permitted");
    }
    assert!(!room.path("packs/unruly.data/new.txt").exists());
    assert_eq!(room.read("packs/unruly.data/own.txt"), "mine");
}

#[test]
fn a_data_folder_with_a_link_a_pipe_or_too_many_entries_is_refused() {
    let list = |room: &Room| room.parity(&["list", "unruly", "--scenarios", "packs"]);
    let room = unruly();
    list(&room).exits(0);
    run(std::process::Command::new("mkfifo").arg(room.path("packs/unruly.data/pipe"))).exits(0);
    list(&room).exits(2).warns("pipe is not a regular file");

    let room = unruly();
    std::fs::remove_dir_all(room.path("packs/unruly.data")).unwrap();
    symlink(room.path("home"), room.path("packs/unruly.data")).unwrap();
    list(&room).exits(2).warns("must be a folder, not a link");

    let room = unruly();
    for number in 0..10_000 {
        std::fs::File::create(room.path(&format!("packs/unruly.data/{number}"))).unwrap();
    }
    list(&room).exits(2).warns("over 10000 entries");
}

#[test]
fn a_guest_sees_no_environment_no_credentials_and_no_earlier_invocation() {
    let room = unruly();
    let server = Serving::start(
        room.command(&["serve", "--scenarios", "packs"])
            .env("CANARY", "in the host"),
    );
    is_stopped(&server, "variable CANARY", "environment variable not found");
    assert_eq!(server.ask("environment").said(), "(0, 0)");

    let mut request = message("PARITY_SCENARIO:echo_request");
    request["system"] = json!("be brief");
    let shown = server.post("/v1/messages?key=made-up-key", &request).said();
    assert!(
        shown.contains("be brief") && !shown.contains("made-up-key"),
        "{shown}"
    );

    let first = server.ask("surroundings").said();
    assert!(first.starts_with("(0, "), "{first}");
    assert_eq!(server.ask("surroundings").said(), first);
    assert_eq!(
        room.serve(&["--scenarios", "packs"])
            .ask("surroundings")
            .said(),
        first
    );
}

#[test]
fn a_file_that_is_too_large_or_too_costly_to_compile_is_refused() {
    let room = Room::new();
    std::fs::File::create(room.path("huge.wasm"))
        .unwrap()
        .set_len(65 << 20)
        .unwrap();
    room.parity(&["inspect", "huge.wasm"])
        .exits(2)
        .warns("size limit");

    let branches =
        "(if (i32.load (i32.const 0)) (then (loop $l (br_if $l (i32.load (i32.const 4))))))"
            .repeat(60_000);
    room.write(
        "costly.wasm",
        bad()
            .inner(&format!("(func (export \"costly\") {branches})"))
            .bytes(),
    );
    room.parity(&["inspect", "costly.wasm", "--component-timeout", "0.01"])
        .exits(2)
        .warns("compile limit");
}

#[test]
fn the_compile_cache_is_private_or_not_used() {
    let room = Room::new();
    room.write("ok.wasm", bad().bytes());
    let cached = |cache: &str| {
        run(room
            .command(&["inspect", "ok.wasm"])
            .env("XDG_CACHE_HOME", room.path(cache)))
        .exits(0);
        room.path(cache)
            .join("parity/compiled")
            .read_dir()
            .unwrap()
            .count()
            > 0
    };
    assert!(cached("private"));
    assert_eq!(
        room.path("private/parity/compiled")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o700
    );

    std::fs::create_dir_all(room.path("open/parity/compiled")).unwrap();
    std::fs::set_permissions(
        room.path("open/parity/compiled"),
        PermissionsExt::from_mode(0o777),
    )
    .unwrap();
    assert!(!cached("open"));
}
