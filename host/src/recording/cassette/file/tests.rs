//! Whatever is written is read back, and no damage goes unnoticed.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;

use super::read::parse;
use super::write::to_text;
use crate::canonical::Json;
use crate::recording::cassette::call::{Call, Contents};
use crate::recording::traffic::event::{Data, Payload, StoredEvent};
use crate::recording::traffic::seeded;
use crate::storage::pack::Direction;

fn contents(bodies: &[Json]) -> Contents {
    let head = Payload::Response {
        status: 200,
        headers: Vec::new(),
    };
    let line = |text: &str| Payload::Line(Data::Json(text.into()));
    let stored = |payload: Payload| {
        let document = payload.document();
        StoredEvent::new(Direction::Inbound, 0, &payload.complete(document).unwrap())
    };
    let call = |body: &Json| Call {
        request: Json::object([("path", "/".into()), ("body", body.clone())]),
        events: [
            head.clone(),
            line(r#"{"z": 1.0, "a": "é"}"#),
            line("[1]"),
            line("[2]"),
        ]
        .map(stored)
        .into_iter()
        .collect(),
        reply: vec!["a reply".into()],
        folders: Vec::new(),
        folder_hashes: None,
        written: None,
    };
    Contents {
        test: None,
        algorithm: "test".into(),
        calls: bodies.iter().map(call).collect(),
        ..Contents::default()
    }
}

/// Values that are often equal, often long, and often look like the file's own notation.
fn value() -> impl Strategy<Value = Json> {
    let text = prop_oneof![
        "[ab]".prop_map(|letter| format!("{letter} \r\n").repeat(60)),
        "\\PC{0,3}",
        "[\0-\u{a0}\u{202e}]{0,4}"
    ];
    let leaf = prop_oneof![text.prop_map(Json::from), (0..3i64).prop_map(Json::from)];
    leaf.prop_recursive(3, 12, 4, |inner| {
        let members = btree_map(
            "(parity:){0,2}(lines|repeated)|items|events",
            inner.clone(),
            0..3,
        );
        prop_oneof![
            vec(inner, 0..5).prop_map(Json::from),
            members.prop_map(|members| Json::object(
                members
                    .iter()
                    .map(|(name, value)| (name.as_str(), value.clone()))
            )),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_requests_are_read_back_and_written_again_alike(bodies in vec(value(), 0..6)) {
        let written = contents(&[&bodies[..], &bodies[..]].concat());
        let text = to_text(&written).unwrap();
        let read = parse(text.as_bytes()).unwrap();

        prop_assert_eq!(read.calls.len(), written.calls.len());
        for (read, written) in read.calls.iter().zip(&written.calls) {
            prop_assert_eq!(&read.request, &written.request);
            prop_assert!(read.events.iter().map(|event| event.payload()).eq(written.events.iter().map(|event| event.payload())));
        }
        prop_assert_eq!(to_text(&read).unwrap(), text);
    }
}

fn conversation(turns: usize) -> Contents {
    let body = |length: usize| {
        let messages = (0..length).map(|number| format!("message {number}"));
        Json::object([("messages", messages.collect())])
    };
    contents(&Vec::from_iter((0..turns).map(|turn| body(2 * turn + 1))))
}

#[test]
fn each_message_of_a_conversation_is_written_once() {
    let text = to_text(&conversation(20)).unwrap();
    for number in 0..39 {
        assert_eq!(text.matches(&format!("\"message {number}\"")).count(), 1);
    }
}

#[test]
fn the_loss_of_any_line_is_an_error_with_a_line() {
    let text = to_text(&conversation(3)).unwrap();
    for lost in 0..text.lines().count() {
        let mut lines = Vec::from_iter(text.lines());
        let line = lines.remove(lost);
        let error = parse(lines.join("\n").as_bytes()).err();
        assert!(
            error.is_some_and(|error| error.to_string().starts_with("line ")),
            "{line}"
        );
    }
}

#[test]
fn references_that_multiply_are_refused() {
    let long = Json::from("a".repeat(1 << 20));
    let twice = |value: &Json| Json::object([("list", vec![value.clone(); 2].into())]);
    let text = to_text(&contents(&[
        Json::object([("one", long.clone())]),
        twice(&long),
    ]))
    .unwrap();

    let mut file: serde_json::Value = serde_json::from_str(&text).unwrap();
    let call = file["calls"][1].as_object_mut().unwrap();
    call.remove("check");
    let list = &mut call["request"]["body"]["list"];
    *list = vec![list[0].clone(); 300].into();
    let error = parse(file.to_string().as_bytes()).err().unwrap();
    assert!(
        format!("{error:#}").contains("repeat over 256 MiB"),
        "{error:#}"
    );
}
