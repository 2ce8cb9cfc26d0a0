//! A pack that was only reformatted still replays, and is never called edited.

use serde_json::Value;

use super::verify;
use crate::record::{chat, counting, recorded, replay, while_serving};
use crate::support::{Room, Serving, run};
use crate::vectors::{files, room_with_pack};

/// Gives every file other indentation, CRLF, a byte order mark and blank lines.
fn reformat(room: &Room) {
    for (name, mut text) in files(&room.path("pack")) {
        if name.starts_with("cassettes/") {
            text = crate::vectors::json(&text).indented();
        }
        let text = text.replace('\n', "\r\n\t");
        room.write(
            &format!("pack/{name}"),
            format!("\u{feff}\r\n{text}\r\n\r\n"),
        );
    }
}

fn one_call(server: &Serving) {
    assert_eq!(server.post("/chat", &chat("hi")).json()["n"], 1);
}

#[test]
fn a_reformatted_recording_replays_until_it_is_edited() {
    let room = recorded(&counting(), &[], one_call);
    reformat(&room);
    let verified = verify(&room);
    verified.exits(1).warns("it was reformatted");
    assert!(!verified.stderr.contains("edited"), "{}", verified.stderr);
    while_serving(replay(&room, &[]), one_call).exits(0);

    let (name, text) = files(&room.path("pack")).remove(0);
    room.write(
        &format!("pack/{name}"),
        text.replace("\"n\": 1", "\"n\": 2"),
    );
    verify(&room).exits(1).warns("was edited");
    run(&mut replay(&room, &[])).exits(2).warns("was edited");
}

#[test]
fn gold_runs_on_a_reformatted_pack_and_warns() {
    let room = room_with_pack();
    reformat(&room);
    let gold = room.parity(&["pack", "gold", "pack"]);
    gold.exits(0).warns("warning: ").warns("it was reformatted");
    let report: Value = serde_json::from_str(&gold.stdout).unwrap();
    assert_eq!(report["status"], "ok");
}
