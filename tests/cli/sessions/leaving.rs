//! The journal says which clients left before their response was whole.

use std::io::Read;
use std::net::{Shutdown, TcpStream};

use serde_json::{Value, json};

use super::{Session, with};
use crate::guests::message;
use crate::support::{Answer, Room, eventually};

fn streamed() -> Value {
    with(message("Hi"), "stream", json!(true))
}

fn read_until(socket: &mut TcpStream, words: &str) {
    let mut read = Vec::new();
    while !read.ends_with(words.as_bytes()) {
        let mut byte = [0];
        socket.read_exact(&mut byte).unwrap();
        read.extend(byte);
    }
}

fn left_early(session: &Session) -> Vec<bool> {
    let requests = session.requests();
    let flags = requests.iter().map(|entry| entry["left_early"].as_bool());
    flags.map(Option::unwrap).collect()
}

#[test]
fn of_two_paced_streams_only_the_one_that_was_left_is_marked() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    for tokens_per_second in [100.0, 0.01] {
        let pacing = json!({ "tokens_per_second": tokens_per_second });
        session.reply(json!({ "text": ["One", "two"], "pacing": pacing }));
    }

    read_until(&mut session.send(&streamed()), "\r\n0\r\n\r\n");
    let mut second = session.send(&streamed());
    read_until(&mut second, "One");
    assert_eq!(left_early(&session), [false, false]);
    drop(second);
    eventually("it is marked", || left_early(&session) == [false, true]);
    session.passes();
}

#[test]
fn a_client_that_leaves_before_any_reply_is_marked() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "text": "Late", "pacing": { "first_token_ms": 600_000 } }));
    let socket = session.send(&message("Hi"));
    eventually("it has arrived", || left_early(&session) == [false]);
    drop(socket);
    eventually("it is marked", || left_early(&session) == [true]);
    session.passes();
}

#[test]
fn the_mark_stays_once_the_reply_has_been_written_in_vain() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "text": "Late", "pacing": { "first_token_ms": 50 } }));
    session.reply(json!({ "text": "Later", "pacing": { "first_token_ms": 300 } }));
    drop(session.send(&message("Hi")));
    eventually("it has arrived", || !left_early(&session).is_empty());
    assert_eq!(session.ask("Hi").said(), "Later");
    assert_eq!(left_early(&session), [true, false]);
}

#[test]
fn a_client_that_only_closes_its_sending_side_has_not_left() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "text": "Heard", "pacing": { "first_token_ms": 50 } }));
    let socket = session.send(&message("Hi"));
    socket.shutdown(Shutdown::Write).unwrap();
    assert_eq!(Answer::read(socket).said(), "Heard");
    eventually("it is not marked", || left_early(&session) == [false]);
}

#[test]
fn a_client_that_gives_up_on_a_stall_gets_the_same_reply_again() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let stall = json!([{ "kind": "stall", "stall_ms": 600_000, "attempts": [1] }]);
    session.reply(json!({ "text": ["One", "two"], "faults": stall }));
    read_until(&mut session.send(&streamed()), "One");
    eventually("it is marked", || left_early(&session) == [true]);
    assert_eq!(session.ask("Hi").said(), "Onetwo");
    session.passes();
}
