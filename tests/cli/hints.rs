//! Common slips, each of which gets its own cause and cure.

use crate::support::Room;

#[test]
fn an_agent_that_cannot_start_is_told_why() {
    let room = Room::new();
    let start = |program| room.parity(&["run", "plain_text", "--agent-bin", program]);
    for line in ["#!/bin/sh", "#!/usr/bin/env bash"] {
        room.write_executable("crlf.sh", &format!("{line}\r\nexit 0\r\n"));
        start("crlf.sh")
            .exits(2)
            .warns("crlf.sh has CRLF line ends");
    }
    room.write("plain.sh", "#!/bin/sh\n");
    start("plain.sh")
        .exits(2)
        .warns("plain.sh is not executable; run `chmod +x`");
    start("./absent").exits(2).warns("check --agent-bin");
}

#[test]
fn a_file_in_the_wrong_place_is_shown_the_right_one() {
    let room = Room::new();
    room.write("mine.toml", "");
    room.parity(&["run", "--scenarios", "mine.toml"])
        .exits(2)
        .warns("is a file; pass its folder with --scenarios");
    room.parity(&["run", "--agent", "mine"])
        .exits(2)
        .warns("pass --agent mine.toml");
    room.parity(&["inspect", "mine.toml"])
        .exits(2)
        .warns("parity list --scenarios");
}

#[test]
fn a_missing_file_has_no_wasi_error_number() {
    let room = Room::new();
    room.write(
        "s/it.toml",
        "[[turn]]\ntext = 'done'\n[expect]\nfiles.'out.txt' = 'a'",
    );
    let ran = room.parity(&["run", "--scenarios", "s"]);
    assert!(
        !ran.exits(1)
            .prints("the file out.txt")
            .stdout
            .contains("os error"),
        "{}",
        ran.stdout
    );
}
