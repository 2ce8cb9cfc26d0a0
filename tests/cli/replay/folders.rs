//! Fixed text that names a folder, which does not move when the run does.

use std::process::Command;

use serde_json::json;
use tokio_tungstenite::tungstenite::{self, Message};

use crate::record::*;
use crate::support::{Answer, Room, Serving};

/// A recording that is made in the folder `here` and replayed in `there`.
struct Move {
    room: Room,
    here: String,
    there: String,
}

impl Move {
    fn new() -> Self {
        let room = Room::new();
        let folder = |name: &str| {
            room.write(&format!("{name}/file"), "");
            let real = room.path(name).canonicalize().unwrap();
            real.display().to_string()
        };
        Self {
            here: folder("here"),
            there: folder("there"),
            room,
        }
    }

    fn record(&self, upstream: &str, calls: impl FnOnce(&Serving)) {
        let mut recorder = record(&self.room, upstream, &[]);
        recorder.current_dir(&self.here);
        while_serving(recorder, calls).exits(0);
    }

    fn replay(&self) -> Command {
        replay(&self.room, &["--workspace", &self.there])
    }
}

fn echo() -> String {
    upstream(|got, socket| respond(socket, 200, JSON, "", &got.body))
}

fn say(server: &Serving, text: &str) -> Answer {
    server.post("/say", &json!({ "text": text }))
}

/// Says the text, which must come back as it is.
fn assert_echoes(server: &Serving, text: &str) {
    assert_eq!(say(server, text).ok().json()["text"], text);
}

#[test]
fn requests_that_are_the_same_to_the_byte_replay_in_another_folder() {
    let moved = Move::new();
    let Move { here, there, .. } = &moved;
    let calls = |server: &Serving| {
        assert_echoes(server, &format!("It is installed in {here}/bin."));
        assert_echoes(server, &format!("It is not in {there}."));
        assert_echoes(server, &format!("Copy {here} to {there}."));
    };

    moved.record(&echo(), calls);
    assert!(!stored(&moved.room).contains(here));
    while_serving(moved.replay(), calls).exits(0);
}

#[test]
fn fixed_text_may_stand_beside_a_folder_that_moved_and_no_other_folder_matches() {
    let moved = Move::new();
    let Move { here, there, .. } = &moved;
    let text = |running: &str, installed: &str| format!("Run in {running}, from {installed}.");
    moved.record(&echo(), |server| assert_echoes(server, &text(here, here)));

    let ran = while_serving(moved.replay(), |server| {
        say(server, &text(there, here)).ok();
    });
    ran.exits(0);

    let as_long = here.replace("/here", "/hers");
    let ran = while_serving(moved.replay(), |server| {
        say(server, &text(there, &as_long)).refused(400, "no cassette matches");
        say(server, &text(&as_long, &as_long)).refused(400, "no cassette matches");
    });
    ran.exits(1).warns("missed calls: 2");
}

#[test]
fn a_websocket_message_may_name_the_former_folder() {
    let url = listen(|stream| {
        let mut socket = tungstenite::accept(stream).unwrap();
        socket.read().unwrap();
        socket.send(Message::text("heard")).unwrap();
        while socket.read().is_ok() {}
    });
    let answer_to = |server: &Serving, text: &str| {
        let url = format!("{}/talk", server.url.replace("http", "ws"));
        let (mut socket, _) = tungstenite::client(url, server.connect()).unwrap();
        socket.send(Message::text(text)).unwrap();
        socket.read().unwrap()
    };

    let moved = Move::new();
    let call = |server: &Serving| assert!(answer_to(server, &moved.here).is_text());
    moved.record(&url, call);
    while_serving(moved.replay(), call).exits(0);

    let other = |server: &Serving| assert!(answer_to(server, "/elsewhere").is_close());
    while_serving(moved.replay(), other).exits(1);
}
