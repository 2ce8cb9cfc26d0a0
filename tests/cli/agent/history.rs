//! Saving, resuming and compacting conversations.

use serde_json::{Value, json};

use super::model::{Model, Output, answer, http, tool_call};
use crate::support::Room;

const FILE: &str = ".claw/sessions/s.jsonl";

/// A saved history of this many messages, which say "message 0", "message 1" and so on.
fn history(messages: usize) -> String {
    let message = |n: usize| {
        let role = ["user", "assistant"][n % 2];
        let text = format!("message {n}");
        let record = json!({ "type": "message", "message": { "role": role, "blocks": [{ "type": "text", "text": text }] } });
        format!("{record}\n")
    };
    "{\"type\":\"session_meta\",\"version\":1}\n".to_owned()
        + &(0..messages).map(message).collect::<String>()
}

/// Each block of a request, as its text or else its type.
fn outline(request: &Value) -> Vec<&str> {
    let blocks = request["messages"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|message| message["content"].as_array().unwrap());
    blocks
        .map(|block| {
            block
                .get("text")
                .unwrap_or(&block["type"])
                .as_str()
                .unwrap()
        })
        .collect()
}

fn read() -> String {
    tool_call("read_file", json!({ "path": "none" }))
}

#[test]
fn resumes_a_history_as_typed_and_updates_it_unless_read_only() {
    let room = Room::new();
    let model = Model::start(vec![answer("reply"); 3]);
    let typed = format!("\u{feff}{}", history(2).replace('\n', "\r\n\r\n"));
    room.write(FILE, &typed);
    model.ask(&room, &["--resume", "s"]).exits(0);
    assert_eq!(
        outline(&model.turns()[0]),
        ["message 0", "message 1", "the prompt"]
    );
    assert_eq!(room.read(FILE), typed);

    model
        .ask(
            &room,
            &["--resume", "s", "--permission-mode", "workspace-write"],
        )
        .exits(0);
    model.ask(&room, &["--resume", "s"]).exits(0);
    assert_eq!(
        outline(&model.turns()[2]),
        [
            "message 0",
            "message 1",
            "the prompt",
            "reply",
            "the prompt"
        ]
    );
}

#[test]
fn saves_only_a_named_history_and_keeps_its_tool_calls_even_after_a_failure() {
    let room = Room::new();
    let model = Model::start([answer("unsaved"), read(), http(400, "", ""), answer("ok")]);
    model
        .ask(&room, &["--permission-mode", "workspace-write"])
        .exits(0);
    assert!(!room.path(".claw").exists());

    model.ask(&room, &["--save", "s"]).exits(1);
    model
        .ask(&room, &["--save", "s"])
        .exits(2)
        .warns("continue it with --resume s");
    model.ask(&room, &["--resume", "s"]).exits(0);
    let mut expected = model.turns()[2]["messages"].take();
    expected[2]["content"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "type": "text", "text": "the prompt" }));
    assert_eq!(model.turns()[3]["messages"], expected);
}

#[test]
fn a_broken_history_is_named_by_line_and_left_alone() {
    let mistakes = [
        ("assistant", "robot", "line 3: the role is \"robot\""),
        (
            ":\"message\"",
            ":\"Message\"",
            "line 2: the type is \"Message\"",
        ),
    ];
    for (right, wrong, complaint) in mistakes {
        let room = Room::new();
        let broken = history(2).replace(right, wrong);
        room.write(FILE, &broken);
        Model::start([])
            .ask(&room, &["--resume", "s", "--save", "s"])
            .exits(2)
            .warns(complaint);
        assert_eq!(room.read(FILE), broken);
    }
}

#[test]
fn compacts_before_a_turn_whose_count_reaches_the_threshold() {
    for (tokens, compacts) in [(99_999, false), (100_000, true)] {
        let room = Room::new();
        room.write(FILE, history(10));
        let model = Model::counting(
            http(200, "", &json!({ "input_tokens": tokens }).to_string()),
            [answer("ok")],
        );
        let output = model.ask(&room, &["--resume", "s"]).exits(0).output();
        assert_eq!(model.paths().len(), 2);
        assert_eq!(
            output["auto_compaction"]["removed_messages"],
            json!(compacts.then_some(7))
        );
        let request = &model.turns()[0];
        assert_eq!(outline(request).len(), if compacts { 5 } else { 11 });
        assert_eq!(
            outline(request)[0].ends_with("assistant: message 5\nuser: message 6"),
            compacts
        );
        assert!(outline(request).ends_with(&["message 7", "message 8", "message 9", "the prompt"]));
    }
}

#[test]
fn compaction_keeps_the_prompt_and_each_tool_call_with_its_result() {
    let room = Room::new();
    let model = Model::start([
        read(),
        read(),
        read(),
        read(),
        answer("done"),
        answer("more"),
    ]);
    // Only a turn's own usage, of 15 tokens, reaches this threshold.
    let output = model
        .ask(&room, &["--compact-at", "15", "--save", "s"])
        .exits(0)
        .output();
    assert_eq!(output["auto_compaction"]["removed_messages"], 4);
    assert_eq!(model.paths().len(), 10);
    let kept = [
        "the prompt",
        "tool_use",
        "tool_result",
        "tool_use",
        "tool_result",
    ];
    assert_eq!(outline(&model.turns()[4])[1..], kept);

    model.ask(&room, &["--resume", "s"]).exits(0);
    let resumed = &model.turns()[5];
    assert_eq!(outline(resumed)[0].matches("call: read_file").count(), 2);
    assert_eq!(
        outline(resumed)[1..],
        [&kept[..], &["done", "the prompt"]].concat()
    );
}
