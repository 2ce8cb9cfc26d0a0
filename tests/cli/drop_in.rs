//! Folders of components: loading, overriding, reloading, and what is said about a bad file.

use serde_json::json;

use crate::guests::Guest;
use crate::sandbox::unruly;
use crate::support::{Room, eventually, repo};

fn empty_folder() -> Room {
    let room = Room::new();
    std::fs::create_dir(room.path("packs")).unwrap();
    room
}

#[test]
fn a_new_changed_or_removed_file_takes_effect() {
    let room = empty_folder();
    let server = room.serve(&["--scenarios", "packs"]);
    server.ask("mine").refused(400, "unknown scenario");
    room.write("packs/mine.wasm", Guest::scenario("mine", "one").bytes());
    eventually("the new file answers", || {
        server.ask("mine").said() == "one"
    });
    room.write("packs/mine.wasm", Guest::scenario("mine", "two").bytes());
    eventually("the changed file answers", || {
        server.ask("mine/mine").said() == "two"
    });
    std::fs::remove_file(room.path("packs/mine.wasm")).unwrap();
    eventually("the removed file is gone", || {
        server.ask("mine").status == 400
    });
}

#[test]
fn a_provider_is_reloaded_too() {
    let room = empty_folder();
    let server = room.serve(&["--providers", "packs"]);
    server
        .post("/v9/talk", &json!({}))
        .refused(404, "no provider serves");
    for status in [201, 202] {
        room.write(
            "packs/wire.wasm",
            Guest::provider("/v9/*", json!({ "status": status })).bytes(),
        );
        eventually("the provider answers", || {
            server.post("/v9/talk", &json!({})).status == status
        });
    }
}

#[test]
fn the_last_good_version_serves_while_a_file_is_half_copied() {
    let room = Room::new();
    room.write("packs/mine.wasm", Guest::scenario("mine", "old").bytes());
    let server = room.serve(&["--scenarios", "packs"]);
    let new = Guest::scenario("mine", "new").bytes();
    room.write("packs/mine.wasm", &new[..new.len() / 2]);
    eventually("it is reported", || server.stderr().contains("half copied"));
    assert_eq!(server.ask("mine").said(), "old");
    room.write("packs/mine.wasm", new);
    eventually("the whole file answers", || {
        server.ask("mine").said() == "new"
    });
}

#[test]
fn a_request_in_flight_finishes_on_the_old_version() {
    use std::io::{Read, Write};
    let room = Room::new();
    room.write("packs/mine.wasm", Guest::scenario("mine", "old").bytes());
    let server = room.serve(&["--scenarios", "packs"]);
    let body = crate::guests::message("PARITY_SCENARIO:mine").to_string();
    let mut socket = server.connect();
    let headers = "x-api-key: k\r\nanthropic-version: 2023-06-01\r\nexpect: 100-continue\r\nconnection: close";
    write!(
        socket,
        "POST /v1/messages HTTP/1.1\r\nhost: h\r\n{headers}\r\ncontent-length: {}\r\n\r\n",
        body.len()
    )
    .unwrap();
    socket
        .read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()])
        .unwrap();

    room.write("packs/mine.wasm", Guest::scenario("mine", "new").bytes());
    eventually("the new file answers", || {
        server.ask("mine").said() == "new"
    });
    socket.write_all(body.as_bytes()).unwrap();
    assert_eq!(crate::support::Answer::read(socket).said(), "old");
}

#[test]
fn a_file_overrides_a_built_in_until_it_is_removed() {
    let room = Room::new();
    room.write(
        "my päcks/Mine.WASM",
        Guest::scenario("streaming_text", "mine").bytes(),
    );
    let server = room.serve(&["--scenarios", "my päcks"]);
    assert_eq!(server.ask("streaming_text").said(), "mine");
    assert_eq!(server.ask("claw/streaming_text").said(), "mine");
    room.parity(&["list", "claw", "--scenarios", "my päcks"])
        .exits(0)
        .prints("Pack Mine (my päcks/Mine.WASM)");
    std::fs::remove_file(room.path("my päcks/Mine.WASM")).unwrap();
    eventually("the built-in is back", || {
        server
            .ask("streaming_text")
            .said()
            .starts_with("Mock streaming")
    });
}

#[test]
fn two_files_that_clash_are_an_error_and_the_first_keeps_serving() {
    let room = Room::new();
    room.write("packs/b.wasm", Guest::scenario("same", "b").bytes());
    let server = room.serve(&["--scenarios", "packs"]);
    room.write("packs/a.wasm", Guest::scenario("same", "a").bytes());
    eventually("it is reported", || {
        server
            .stderr()
            .contains("packs/b.wasm and packs/a.wasm both define")
    });
    assert_eq!(server.ask("same").said(), "b");
    for command in ["serve", "list", "run"] {
        room.parity(&[command, "--scenarios", "packs"])
            .exits(2)
            .warns("both define the scenario \"same\"");
    }
    std::fs::remove_file(room.path("packs/b.wasm")).unwrap();
    eventually("the other takes over", || server.ask("same").said() == "a");
}

#[test]
fn each_kind_of_wrong_file_has_its_own_message() {
    let good = || Guest::scenario("mine", "");
    let exporting = |export: &str| {
        Guest {
            export: export.into(),
            ..good()
        }
        .bytes()
    };
    let importing = |import: &str| {
        good()
            .outer(&format!(
                r#"(import "{import}" (instance (export "f" (func))))"#
            ))
            .bytes()
    };
    let describing = |scenarios| Guest::pack(json!({ "scenarios": scenarios }), json!({})).bytes();
    let files = [
        (
            "core WebAssembly module",
            wat::parse_str("(module)").unwrap(),
        ),
        ("not a WebAssembly file", b"\x7fELF".to_vec()),
        ("is empty", Vec::new()),
        (
            "it is a provider component, not a scenario",
            Guest::provider("/x", json!({})).bytes(),
        ),
        ("not a parity component", exporting("other:thing/api@1.0.0")),
        (
            "exports parity:scenario/pack@2.0.0, which is newer",
            exporting("parity:scenario/pack@2.0.0"),
        ),
        (
            "imports parity:scenario/future@1.9.0, which is newer",
            importing("parity:scenario/future@1.9.0"),
        ),
        (
            "forbidden import: wasi:http/outgoing-handler",
            importing("wasi:http/outgoing-handler@0.2.0"),
        ),
        ("not in 0.2", importing("wasi:cli/environment@0.9.0")),
        (
            "unlike the one in wit/scenario.wit",
            Guest {
                export: good().export,
                ..Guest::provider("/x", json!({}))
            }
            .bytes(),
        ),
        ("it has 0 scenarios", describing(json!([]))),
        (
            "two scenarios named",
            describing(json!([{ "name": "a" }, { "name": "a" }])),
        ),
        (
            "cannot name a scenario",
            describing(json!([{ "name": "two words" }])),
        ),
        (
            "cannot name a scenario or a tool",
            describing(json!([{ "name": "a", "setup": { "only_tools": ["--flag"] } }])),
        ),
    ];
    for (message, bytes) in files {
        let room = Room::new();
        room.write("packs/wrong.wasm", bytes);
        room.parity(&["list", "claw", "--scenarios", "packs"])
            .exits(2)
            .warns("wrong.wasm")
            .warns(message);
    }
    let room = Room::new();
    room.write("packs/later.wasm", exporting("parity:scenario/pack@1.7.0"));
    room.parity(&["list", "mine", "--scenarios", "packs"])
        .exits(0)
        .prints("later/mine");
    room.parity(&["list", "--scenarios", "nowhere"])
        .exits(2)
        .warns("cannot list the scenarios folder nowhere");
}

#[test]
fn a_compiled_scenario_calls_only_the_tools_that_the_user_allows() {
    let room = unruly();
    let status = |flags: &[&str]| {
        room.serve(&[&["--scenarios", "packs"], flags].concat())
            .ask("shell")
    };
    status(&[]).refused(400, "pass --allow-tools shell");
    status(&["--allow-tools", "read,write"]).refused(400, "pass --allow-tools shell");
    assert_eq!(
        status(&["--allow-tools", "read,shell"]).json()["stop_reason"],
        "tool_use"
    );
    assert_eq!(
        status(&["--allow-tools", "all"]).json()["stop_reason"],
        "tool_use"
    );

    room.write(
        "packs/unruly.data/command",
        format!("touch {}", room.path("ran").display()),
    );
    let run = [
        "run",
        "unruly/shell",
        "--scenarios",
        "packs",
        "--seal",
        "off",
    ];
    room.parity(&run).exits(1).prints("--allow-tools shell");
    assert!(!room.path("ran").exists());
    room.parity(&[&run[..], &["--allow-tools", "bash"]].concat())
        .exits(0);
    assert!(room.path("ran").exists());
}

#[test]
fn inspect_shows_the_world_the_hash_the_imports_and_the_grants() {
    use sha2::Digest;
    let room = unruly();
    let hash = hex::encode(sha2::Sha256::digest(
        std::fs::read(room.path("packs/unruly.wasm")).unwrap(),
    ));
    let shown = room.parity(&["inspect", "packs/unruly.wasm"]);
    shown
        .exits(0)
        .prints("world:   scenario")
        .prints(&hash)
        .prints("(every use is refused)");
    shown
        .prints("reads packs/unruly.data as /data")
        .prints("shell (danger-full-access");

    let provider = repo("host/builtin/providers/anthropic.wasm");
    room.parity(&["inspect", provider.to_str().unwrap()])
        .exits(0)
        .prints("world:   provider")
        .prints("POST /v1/messages");
}
