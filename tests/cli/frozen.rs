//! What the first release compiled and stored still works. See tests/frozen/README.md.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::record::{joined, while_serving};
use crate::support::{Answer, KEYS, Room, Serving, repo, run};

/// A room with a copy of the frozen files.
fn thawed() -> Room {
    let room = Room::new();
    first_release().for_each(|(name, bytes)| _ = room.write(&name, bytes));
    room
}

/// The folder of the first version of a test's cassette.
const CASSETTE_1: &str = "cassette-1/";
/// The folder of the second algorithm of `strict`.
const STRICT_2: &str = "strict-v2/";
/// The folder of the first version of `parity.lock`.
const LOCK_1: &str = "lock-1/";
/// The folder of a pack whose ordinals do not rise.
const REORDERED: &str = "reordered/";
/// The folder of a test's cassette with AWS event streams.
const AWS_EVENTS_1: &str = "aws-events-1/";

fn first_release() -> impl Iterator<Item = (String, Vec<u8>)> {
    let later_folders = [CASSETTE_1, STRICT_2, LOCK_1, REORDERED, AWS_EVENTS_1];
    files().filter(move |(name, _)| !later_folders.iter().any(|folder| name.starts_with(folder)))
}

fn files() -> impl Iterator<Item = (String, Vec<u8>)> {
    let root = repo("tests/frozen");
    let entries = walkdir::WalkDir::new(&root)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .filter(|entry| entry.file_type().is_file() && entry.file_name() != "README.md")
        .map(move |entry| {
            (
                entry
                    .path()
                    .strip_prefix(&root)
                    .unwrap()
                    .display()
                    .to_string(),
                std::fs::read(entry.path()).unwrap(),
            )
        })
}

fn hash_of(files: impl Iterator<Item = (String, Vec<u8>)>) -> String {
    let hash = files.fold(Sha256::new(), |hash, (name, bytes)| {
        hash.chain_update(name).chain_update(bytes)
    });
    hex::encode(hash.finalize())
}

#[test]
fn none_has_been_regenerated() {
    assert_eq!(
        hash_of(files().filter(|(name, _)| name.starts_with(CASSETTE_1))),
        "24dff929f79ed6cef315db165121fd5d5a2390018a88db138670c072606c96d9"
    );
    assert_eq!(
        hash_of(files().filter(|(name, _)| name.starts_with(STRICT_2))),
        "988944065f2c745115ebc7b3df9b5ad02c811193f8a99d33ddbc7c2ca269b99b"
    );
    assert_eq!(
        hash_of(files().filter(|(name, _)| name.starts_with(REORDERED))),
        "853dcb273bc0cbec1008767c62cc70b08f5400a75434167fdb72a736b34d4575"
    );
    assert_eq!(
        hash_of(files().filter(|(name, _)| name.starts_with(LOCK_1))),
        "325e9a58db5eae2c5f762d9a1afe0a613a22f65d17cc58afb2d884299bc1b47e"
    );
    assert_eq!(
        hash_of(files().filter(|(name, _)| name.starts_with(AWS_EVENTS_1))),
        "19d871f816db0be53d17a475545991b6b9f60ee698eae26991449d63a97367d3"
    );
    assert_eq!(
        hash_of(first_release()),
        "ce4e901dd280970b3a6d4e7be3d9342b73d34a40ebf0f60aade64f96594d5c1b"
    );
}

#[test]
fn the_pack_the_provider_and_the_profile_run_and_still_catch_a_fault() {
    let room = thawed();
    let flags = [
        "--scenarios",
        "scenarios",
        "--providers",
        "providers",
        "--agent",
        "agent.toml",
        "--report",
        "r.json",
    ];
    room.parity(&[&["run", "kept"], &flags[..]].concat())
        .exits(0)
        .prints("XFAIL")
        .prints("12 of 13 passed");
    room.parity(
        &[
            &["run", "kept/parallel_tools", "--variant", "pings,crlf"],
            &flags[..],
        ]
        .concat(),
    )
    .exits(0);
    assert!(room.read("r.json").contains("crlf,pings"));

    let server = room.serve(&["--providers", "providers"]);
    server
        .post("/v1/messages", &json!({ "model": "m", "messages": [] }))
        .refused(400, "at least one message");
    assert_eq!(
        server.get("/_parity/requests").json()["requests"][0]["provider"],
        "kept"
    );
}

#[test]
fn the_script_gives_the_stored_report() {
    let room = thawed();
    room.parity(&[
        "run",
        "frozen",
        "--scenarios",
        "scenarios",
        "--agent",
        "agent.toml",
        "--report",
        "new.json",
    ])
    .exits(0);
    room.parity(&["diff", "report.json", "new.json"])
        .exits(0)
        .prints("1 unchanged");
}

#[test]
fn the_redactor_takes_the_policy() {
    let room = thawed();
    let line = json!({ "patientName": "Ana", "note": "EMP-1234 wrote to help@example.com" });
    let input = std::fs::File::open(room.write("line.json", line.to_string())).unwrap();
    let ran = run(room
        .command(&[
            "redact",
            "--redactor",
            "redactor.wasm",
            "--policy",
            "policy.toml",
        ])
        .stdin(input));
    let redacted: Value = serde_json::from_str(&ran.exits(0).stdout).unwrap();
    assert_eq!(
        redacted["masked"],
        json!({ "note": "[REDACTED] wrote to help@example.com", "patientName": "[REDACTED]" })
    );
}

#[test]
fn the_recording_replays_from_another_folder_on_another_day() {
    let room = thawed();
    room.parity(&["pack", "verify", "pack"])
        .exits(0)
        .prints("cassettes: 2");
    let here = room.path("").canonicalize().unwrap().display().to_string();
    let request = room
        .read("request.json")
        .replace("DATE", "2031-02-03")
        .replace("WORKSPACE", &here);
    let send = |server: &Serving, path: &str, body: &str| -> Answer {
        server.send(
            "POST",
            path,
            &[&KEYS[..], &[("user-agent", "claude-cli/9")]].concat(),
            body.as_bytes(),
        )
    };
    let replay = || {
        room.command(&[
            "replay",
            "--pack",
            "pack",
            "--case",
            "frozen",
            "--policy",
            "policy.toml",
        ])
    };
    let ran = while_serving(replay(), |server| {
        let events = send(server, "/v1/messages", &request).ok().events();
        assert_eq!(
            joined(&events, "/delta/text"),
            "Mock streaming says hello from the parity harness."
        );
        assert_eq!(events[0]["message"]["usage"]["input_tokens"], 11);
        assert!(
            send(server, "/v1/messages/count_tokens", &request)
                .ok()
                .json()["input_tokens"]
                .is_u64()
        );
    });
    ran.exits(0);
    let changed = request.replace("The project", "Another project");
    while_serving(replay(), |server| {
        _ = send(server, "/v1/messages", &changed).refused(400, "$.body.system")
    })
    .exits(1);
}
