//! An edit, a new file and a removal are each seen by the very next request.

use std::os::unix::fs::symlink;

use parity_harness::MockServer;

use super::send_to;
use crate::support::{Answer, Room};

fn script(text: &str) -> String {
    format!("turn = [{{ text = '{text}' }}]")
}

#[test]
fn each_of_many_quick_edits_of_the_same_size_answers_the_next_request() {
    let room = Room::new();
    room.write("scenarios/live.toml", script("00"));
    let server = room.serve(&["--scenarios", "scenarios"]);
    for version in 10..40 {
        room.write("scenarios/live.toml", script(&version.to_string()));
        assert_eq!(server.ask("live").said(), version.to_string());
    }
}

#[test]
fn a_new_file_and_a_removal_are_seen_at_once() {
    let room = Room::new();
    std::fs::create_dir(room.path("scenarios")).unwrap();
    let server = room.serve(&["--scenarios", "scenarios"]);
    for name in ["a", "b", "c"] {
        let file = room.write(&format!("scenarios/{name}.toml"), script(name));
        assert_eq!(server.ask(name).said(), name);
        std::fs::remove_file(file).unwrap();
        server.ask(name).refused(400, "unknown scenario");
    }
}

#[test]
fn so_are_a_links_target_and_a_folder_that_is_replaced() {
    let room = Room::new();
    let target = room.write("elsewhere/real.toml", script("first"));
    std::fs::create_dir(room.path("scenarios")).unwrap();
    symlink(&target, room.path("scenarios/live.toml")).unwrap();
    let server = room.serve(&["--scenarios", "scenarios"]);
    assert_eq!(server.ask("live").said(), "first");
    room.write("elsewhere/real.toml", script("second"));
    assert_eq!(server.ask("live").said(), "second");

    room.write("next/live.toml", script("third"));
    std::fs::rename(room.path("scenarios"), room.path("old")).unwrap();
    std::fs::rename(room.path("next"), room.path("scenarios")).unwrap();
    assert_eq!(server.ask("live").said(), "third");
}

#[test]
fn exec_and_the_embedded_mock_follow_their_folders_too() {
    let room = Room::new();
    room.write("scenarios/live.toml", script("old"));
    let server = MockServer::builder()
        .scenarios(room.path("scenarios"))
        .start()
        .unwrap();
    room.write("scenarios/live.toml", script("edited"));
    let answer = Answer::read(send_to(&server, "PARITY_SCENARIO:live"));
    assert_eq!(answer.said(), "edited");

    room.write("new.toml", script("written by the test"));
    let test = r#"cp new.toml scenarios/ && "$0" agent PARITY_SCENARIO:new"#;
    let parity = crate::support::PARITY;
    room.parity(&[
        "exec",
        "--scenarios",
        "scenarios",
        "--",
        "sh",
        "-c",
        test,
        parity,
    ])
    .exits(0)
    .prints("written by the test");
}
