//! `parity pack export` and `pull`, and export beside a capture. Real S3 is in tests/clients.

use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Ran, Room, Serving, eventually, run};
use crate::vectors::{PRINCIPAL, files, open_gate, room_with_pack};

fn uri(room: &Room) -> String {
    format!("file://{}", room.path("stored").display())
}

fn pack(room: &Room, args: &[&str]) -> Ran {
    run(room
        .command(&["pack"])
        .args(args)
        .env("PARITY_EXPORT_URI", uri(room)))
}

fn exported() -> Room {
    let room = room_with_pack();
    pack(&room, &["export", "pack"]).exits(0);
    room
}

/// With made-up keys, so that no other source of credentials is asked.
fn to_s3(command: &mut Command, endpoint: &str) {
    command.envs([
        ("PARITY_EXPORT_URI", "s3://bucket/p"),
        ("AWS_ENDPOINT", endpoint),
        ("AWS_ALLOW_HTTP", "true"),
    ]);
    command.envs([
        ("AWS_ACCESS_KEY_ID", "made-up"),
        ("AWS_SECRET_ACCESS_KEY", "made-up"),
    ]);
}

fn capture(room: &Room, configure: impl FnOnce(&mut Command)) -> Serving {
    let mut command = room.command(&["serve"]);
    configure(command.envs(open_gate(room)));
    let server = Serving::start(&mut command);
    let start = json!({ "principal": PRINCIPAL, "session": "s", "model": "m", "request": {} });
    let id = server.post("/_parity/capture/listen", &start).ok().json()["capture"].clone();
    server
        .post("/_parity/capture/persist", &json!({ "capture": id }))
        .ok();
    assert_eq!(files(&room.path("root")).len(), 1);
    server
}

fn stop(server: &mut Serving) {
    server.signal(Signal::TERM);
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn a_pulled_pack_is_the_exported_one_and_replaces_nothing_unasked() {
    let room = exported();
    pack(&room, &["pull", "copy"]).exits(0);
    assert_eq!(files(&room.path("copy")), files(&room.path("pack")));
    let mode = |path| room.path(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [mode("stored"), mode("copy"), mode("copy/manifest.json")],
        [0o700, 0o700, 0o600]
    );
    pack(&room, &["pull", "copy"])
        .exits(0)
        .prints("files written: 0");

    room.write("other/inputs/llm-retry.json", "mine");
    pack(&room, &["pull", "other"])
        .exits(2)
        .warns("inputs/llm-retry.json");
    assert_eq!(
        files(&room.path("other")),
        [("inputs/llm-retry.json".into(), "mine".into())]
    );
    pack(&room, &["pull", "other", "--replace"]).exits(0);
    pack(&room, &["verify", "other"]).exits(0);
    room.parity(&["pack", "export", "pack"])
        .exits(2)
        .warns("give --to URI");
}

#[test]
fn an_export_drops_no_stored_case_unasked() {
    let room = exported();
    pack(&room, &["export", "pack"]).exits(0);
    let before = files(&room.path("stored"));
    let mut manifest = room.json("pack/manifest.json");
    manifest["cases"][0]["case_id"] = "renamed".into();
    room.write("pack/manifest.json", manifest.to_string());
    pack(&room, &["export", "pack"])
        .exits(2)
        .warns("cases that this one lacks: \"stt-listen\";");
    assert_eq!(files(&room.path("stored")), before);
    pack(&room, &["export", "pack", "--replace"]).exits(0);
    assert_eq!(room.json("stored/manifest.json"), manifest);
    pack(&Room::new(), &["pull", "copy"])
        .exits(2)
        .warns("is not a folder, so no pack is stored there");
}

#[test]
fn a_damaged_pack_goes_neither_way_and_no_name_leads_out() {
    let room = exported();
    std::fs::create_dir(room.path("linked")).unwrap();
    symlink(room.path("home"), room.path("linked/cassettes")).unwrap();
    pack(&room, &["pull", "linked"]).exits(2);
    assert_eq!(files(&room.path("home")), []);

    for (folder, command) in [("pack", ["export", "pack"]), ("stored", ["pull", "copy"])] {
        room.write(&format!("{folder}/inputs/llm-retry.json"), "{}");
        pack(&room, &command).exits(2).warns("does not verify");
    }
    for name in ["../escaped.json", ".git/config", "/absolute.json"] {
        room.write(
            "stored/manifest.json",
            json!({ "artifact_hashes": { name: "" } }).to_string(),
        );
        pack(&room, &["pull", "copy"])
            .exits(2)
            .warns("hidden or leads out");
    }
    assert!(!room.path("copy").exists());
}

#[test]
fn each_cassette_is_exported_before_the_server_exits() {
    let room = Room::new();
    let mut server = capture(&room, |command| {
        _ = command.env("PARITY_EXPORT_URI", uri(&room))
    });
    stop(&mut server);
    assert_eq!(files(&room.path("stored")), files(&room.path("root")));
    assert!(server.stderr().contains("stage=export outcome=succeeded"));
}

#[test]
fn a_store_that_refuses_or_hangs_costs_no_capture() {
    let room = room_with_pack();
    // It has no route for an upload.
    let refusing = room.serve(&[]);
    let server = capture(&room, |command| to_s3(command, &refusing.url));
    eventually("the upload fails", || {
        server
            .stderr()
            .contains("outcome=failed reason_class=upload_error")
    });
    let mut export = room.command(&["pack", "export", "pack"]);
    to_s3(&mut export, &refusing.url);
    run(&mut export).exits(2).warns("cannot send");

    let room = Room::new();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut server = capture(&room, |command| {
        to_s3(command, &format!("http://{}", silent.local_addr().unwrap()))
    });
    stop(&mut server);
    assert!(server.stderr().contains("export did not finish"));
}

#[test]
fn a_recording_is_exported_whole() {
    let room = Room::new();
    let upstream = room.serve(&[]);
    let mut record = room.command(&[
        "record",
        "--upstream",
        &upstream.url,
        "--principal",
        PRINCIPAL,
        "--case",
        "one",
    ]);
    let mut recorder = Serving::start(
        record
            .envs(open_gate(&room))
            .env("PARITY_EXPORT_URI", uri(&room)),
    );
    recorder.get("/v1/models");
    stop(&mut recorder);
    pack(&room, &["pull", "copy"]).exits(0);
    pack(&room, &["verify", "copy"])
        .exits(0)
        .prints("cases: 1, cassettes: 1");
}
