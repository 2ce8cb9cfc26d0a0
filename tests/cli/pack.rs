//! `parity pack verify`, `show`, `gold` and `rewrite`.

mod growth;
mod layout;

use std::os::unix::fs::symlink;

use crate::support::{Ran, Room};
use crate::vectors::{self, files, json, room_with_pack, sha256};

const KEY: &str = "869ca9f2aa2c1af52b49f207297165025166ac396a8c5ee5e15fd19b2e3389e2";
const MANIFEST: &str = "pack/manifest.json";

fn cassette() -> String {
    format!("pack/cassettes/{KEY}.json")
}

#[track_caller]
fn edit(room: &Room, file: &str, from: &str, to: &str) {
    let text = room.read(file);
    assert!(text.contains(from), "no {from} in {file}");
    room.write(file, text.replace(from, to));
}

/// Edits a file, and its hash in the manifest.
fn forge(room: &Room, file: &str, from: &str, to: &str) {
    let before = sha256(room.read(file));
    edit(room, file, from, to);
    edit(room, MANIFEST, &before, &sha256(room.read(file)));
}

fn verify(room: &Room) -> Ran {
    room.parity(&["pack", "verify", "pack"])
}

#[test]
fn the_original_pack_verifies_and_replays() {
    let room = room_with_pack();
    assert_eq!(
        verify(&room)
            .exits(0)
            .prints("(cases: 4, cassettes: 5)")
            .stderr,
        ""
    );
    let report = json(&room.parity(&["pack", "gold", "pack"]).exits(0).stdout);
    assert_eq!(
        report,
        json(r#"{"status":"ok","drift_count":0,"drifts":[],"enforcement":"warn-only"}"#)
    );
    room.parity(&["pack", "gold", "pack", "--write-gold"])
        .exits(0);
    assert_eq!(files(&room.path("pack")), files(&vectors::path("pack")));
}

#[test]
fn a_damaged_cassette_is_named_with_its_cause() {
    for (from, to, cause) in [
        (
            "\"schema_version\":1}\n",
            "\"schema_v",
            "it is truncated or is not JSON: the text ends",
        ),
        ("SPEAKER_0", "SPEAKER_1", "it or the manifest was edited"),
        ("}\n", "}\r\n", "it gained CRLF line ends"),
        (
            "\"call_ordinal\":0",
            "\"call_ordinal\":1",
            "it is misnamed or its identity was edited",
        ),
        (
            "\"schema_version\":1",
            "\"schema_version\":2",
            "unsupported cassette schema: pack/cassettes/",
        ),
        (
            "\"schema_version\":1",
            "\"schema_version\":true",
            "unsupported cassette schema",
        ),
        (
            "\"outbound\"",
            "\"zz\"",
            "events[1]: direction must be client, outbound, or inbound",
        ),
        (
            "\"dt_ms\":25",
            "\"dt_ms\":-5",
            "events[1]: `dt_ms` must be a non-negative integer",
        ),
        (
            "\"dt_ms\":25",
            "\"dt_ms\":25,\"more\":1",
            "events[1]: unknown member `more`",
        ),
        (
            "\"events\":[",
            "\"events\":[{\"direction\":\"client\",\"dt_ms\":0,\"payload\":1},",
            "`payload` must be an object",
        ),
    ] {
        let room = room_with_pack();
        edit(&room, &cassette(), from, to);
        assert_eq!(
            verify(&room)
                .exits(1)
                .warns(&cassette())
                .warns(cause)
                .stdout,
            ""
        );
    }
}

#[test]
fn a_damaged_manifest_is_named_with_its_cause() {
    for (from, to, cause) in [
        ("\"schema_version\": 1\n}", "", "truncated"),
        (
            "\"schema_version\": 1",
            "\"schema_version\": 2",
            "unsupported manifest schema",
        ),
        (
            "\"schema_version\"",
            "\"version\"",
            "`schema_version` is missing",
        ),
        (
            "\"pack_id\"",
            "\"id\"",
            "pack_id and at least one case are required",
        ),
        (
            "\"cases\": [",
            "\"cases\": [], \"old\": [",
            "pack_id and at least one case are required",
        ),
        (
            "\"case_id\": \"llm-retry\"",
            "\"case_id\": \"llm-stream\"",
            "two cases have the id \"llm-stream\"",
        ),
        (
            "\"cassette_refs\"",
            "\"refs\"",
            "case \"stt-listen\": `cassette_refs` is missing",
        ),
        (
            "\"demo-stt\"",
            "\"other\"",
            "that none of its cassettes has",
        ),
        (
            "\"inputs/llm-retry.json\": \"",
            "\"inputs/llm-retry.json\": \"0",
            "64 lowercase hex digits",
        ),
    ] {
        let room = room_with_pack();
        edit(&room, MANIFEST, from, to);
        verify(&room).exits(1).warns(MANIFEST).warns(cause);
    }
}

#[test]
fn every_file_must_be_present_listed_and_inside_the_pack() {
    let reference = "inputs/llm-retry.json";
    for outside in ["../outside.json", "inputs/../../outside.json", "ABSOLUTE"] {
        let room = room_with_pack();
        let copy = room.write("outside.json", room.read(&format!("pack/{reference}")));
        edit(
            &room,
            MANIFEST,
            reference,
            &outside.replace("ABSOLUTE", copy.to_str().unwrap()),
        );
        verify(&room)
            .exits(1)
            .warns("must be a relative path that stays inside the pack");
    }
    let room = room_with_pack();
    let inside = room.path(&format!("pack/{reference}"));
    std::fs::rename(&inside, room.path("outside.json")).unwrap();
    verify(&room)
        .exits(1)
        .warns("cannot read pack/inputs/llm-retry.json");
    symlink("../../outside.json", &inside).unwrap();
    verify(&room)
        .exits(1)
        .warns("cannot read pack/inputs/llm-retry.json")
        .warns("outside");

    let room = room_with_pack();
    edit(
        &room,
        MANIFEST,
        "\"inputs/llm-retry.json\": ",
        "\"inputs/gone.json\": ",
    );
    room.write("pack/cassettes/copy.json", room.read(&cassette()));
    verify(&room)
        .exits(1)
        .warns("llm-retry.json: it has no entry")
        .warns("gone.json")
        .warns("copy.json: it is misnamed");
    room.parity(&["pack", "verify", "home"])
        .exits(2)
        .warns("home is not a pack");
}

#[test]
fn extensions_are_allowed_and_ours_are_checked() {
    let room = room_with_pack();
    forge(
        &room,
        &cassette(),
        "{\"events\"",
        "{\"theirs\":1,\"truncated\":{\"bound\":\"events\"},\"events\"",
    );
    room.write(
        MANIFEST,
        format!("\u{feff}{}", room.read(MANIFEST).replace('\n', "\r\n")),
    );
    room.write("pack/cassettes/.0123.tmp", "{\"eve");
    verify(&room).exits(0).warns("its capture hit a bound");
    forge(&room, &cassette(), "\"theirs\"", "\"redacted_request\"");
    verify(&room)
        .exits(1)
        .warns("its stored request does not have its digest");
}

#[test]
fn gold_warns_of_drift_by_digest_and_writes_only_when_told() {
    let room = room_with_pack();
    edit(&room, MANIFEST, "\"events\": 4", "\"events\": \"private\"");
    let drifted = room.read(MANIFEST);
    let ran = room.parity(&["pack", "gold", "pack"]);
    ran.exits(0)
        .prints("\"status\": \"warn\"")
        .prints("\"case_id\": \"llm-retry\"")
        .warns("pack gold --write-gold pack");
    assert!(
        !ran.stdout.contains("private")
            && !ran.stderr.contains("private")
            && room.read(MANIFEST) == drifted
    );
    room.parity(&["pack", "gold", "--write-gold", "pack"])
        .exits(0)
        .prints("\"drift_count\": 1");
    assert_eq!(files(&room.path("pack")), files(&vectors::path("pack")));
}

#[test]
fn gold_fails_on_a_miss_an_unused_cassette_or_a_bad_hash() {
    let inputs = "pack/inputs/stt-listen.json";
    for (from, to, cause) in [
        (
            "pcm16",
            "opus",
            "case \"stt-listen\": cassette request fingerprint mismatch: call 1 of 1",
        ),
        (
            "\"calls\": [",
            "\"calls\": [], \"old\": [",
            "unused cassettes: 1",
        ),
        (
            "\"calls\"",
            "\"other\"",
            "stt-listen.json must hold `calls`",
        ),
    ] {
        let room = room_with_pack();
        forge(&room, inputs, from, to);
        let before = room.read(MANIFEST);
        room.parity(&["pack", "gold", "pack", "--write-gold"])
            .exits(1)
            .warns(cause);
        assert_eq!(room.read(MANIFEST), before);
    }
    let room = room_with_pack();
    edit(&room, inputs, "FAKE-stt", "FAKE-other");
    room.parity(&["pack", "gold", "pack"])
        .exits(1)
        .warns("stt-listen.json: its hash is not the one");
}

#[test]
fn show_lists_cases_and_events() {
    let room = room_with_pack();
    let show = |args: &[&str]| room.parity(&[&["pack", "show", "pack"], args].concat());
    show(&[])
        .exits(0)
        .prints("case llm-retry")
        .prints("869ca9f2aa2c  stt demo-stt  call 0 retry 0  3 events in 62 ms");
    assert!(
        !show(&["--case", "stt-listen"])
            .exits(0)
            .prints("62 ms  inbound")
            .stdout
            .contains("llm-retry")
    );
    show(&["--case", "stt"])
        .exits(2)
        .warns("the nearest is \"stt-listen\"");
    edit(&room, &cassette(), "SPEAKER_0", "SPEAKER_1");
    show(&[]).exits(1).prints("case llm-retry").warns("edited");
}

#[test]
fn rewrite_describes_and_runs_nothing() {
    let room = room_with_pack();
    let expected = r#"{"available":false,"input_manifest":"pack/manifest.json","output_manifest":"new.json",
        "command":["omi-replay-rewrite","--manifest","pack/manifest.json","--output","new.json"]}"#;
    assert_eq!(
        json(
            &room
                .parity(&["pack", "rewrite", "pack", "--output", "new.json"])
                .exits(0)
                .stdout
        ),
        json(expected)
    );
    let binary = room.write_executable("rewriter", "#!/bin/sh\ntouch ran\n");
    room.parity(&[
        "pack",
        "rewrite",
        "pack",
        "--binary",
        binary.to_str().unwrap(),
    ])
    .exits(0)
    .prints("rewriter");
    assert!(!room.path("ran").exists() && !room.path("new.json").exists());
}
