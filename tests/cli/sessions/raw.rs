//! What a reply says in one API's own words: raw members and blocks, and headers.

use serde_json::json;

use super::Session;
use super::apis::{ANTHROPIC, CHAT, CONVERSE, GEMINI, OLLAMA, RESPONSES};
use crate::guests::Guest;
use crate::support::Room;

#[test]
fn members_are_merged_at_any_depth_and_blocks_come_first() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let with_blocks = json!({ "members": { "x": 1 }, "blocks": [{ "type": "rare" }], "block_members": [{ "y": 2 }] });
    let raw = json!({
        "anthropic": with_blocks,
        "responses": with_blocks,
        "gemini": with_blocks,
        "converse": with_blocks,
        "chat": { "members": { "choices": [{ "message": { "y": 2 } }] } },
        "ollama": { "members": { "message": { "y": 2 } } },
    });
    session.reply(json!({ "text": "Said.", "raw": raw, "times": "any" }));

    for (path, blocks) in [
        (ANTHROPIC, "/content"),
        (RESPONSES, "/output"),
        (GEMINI, "/candidates/0/content/parts"),
        (CONVERSE, "/output/message/content"),
    ] {
        assert_eq!(session.said(path, "/x"), 1);
        let blocks = session.said(path, blocks);
        assert_eq!(blocks[0]["type"], "rare");
        assert_eq!(blocks[1]["y"], 2);
        assert!(blocks[1].to_string().contains("Said."));
    }
    for (path, message) in [(CHAT, "/choices/0/message"), (OLLAMA, "/message")] {
        let message = session.said(path, message);
        assert!(
            message["y"] == 2 && message["content"] == "Said.",
            "{message}"
        );
    }
    for path in [ANTHROPIC, RESPONSES, CHAT, OLLAMA] {
        assert!(
            session.greet(path, true).ok().body.contains(r#""y":2"#),
            "{path}"
        );
    }
    session.passes();
}

#[test]
fn additions_that_the_answering_api_would_drop_are_a_miss() {
    let room = Room::new();
    let server = room.serve(&[]);
    for (path, raw, words) in [
        (ANTHROPIC, json!({ "antropic": {} }), "has `raw` only for"),
        (
            ANTHROPIC,
            json!({ "anthropic": { "block_members": [{}, {}] } }),
            "only 1 blocks",
        ),
        (
            CHAT,
            json!({ "chat": { "blocks": [{}] } }),
            "takes only `members`",
        ),
    ] {
        let session = Session::open(&server);
        session.reply(json!({ "text": "Said.", "raw": raw }));
        session.greet(path, false).refused(400, words);
        session.fails(&[words]);
    }

    let session = Session::open(&server);
    let misplaced = json!({ "text": "", "raw": { "blocks": [] } });
    session
        .try_reply(&misplaced)
        .refused(400, "under the name of an API");
}

#[test]
fn a_reply_has_the_usual_headers_unless_it_replaces_them() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let remaining = "x-ratelimit-remaining-requests";
    session.reply(json!({ "text": "Said." }));
    session.reply(json!({ "text": "Said.", "headers": { "X-RateLimit-Remaining-Requests": 0, "x-own": "a" } }));

    let usual = session.greet(CHAT, false).ok();
    assert_eq!(usual.header("date"), Some("Thu, 01 Jan 2026 00:00:00 GMT"));
    assert_eq!(usual.header(remaining), Some("9999"));
    let replaced = session.greet(CHAT, true).ok();
    assert_eq!(replaced.header(remaining), Some("0"));
    assert_eq!(replaced.head.matches(remaining).count(), 1);
    assert_eq!(replaced.header("x-own"), Some("a"));

    let framing = json!({ "text": "", "headers": { "content-length": 1 } });
    session
        .try_reply(&framing)
        .refused(400, "the host's to set");
    session.passes();
}

#[test]
fn a_reply_that_stops_at_a_sequence_says_at_which() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "text": "Said.", "stop": "stop_sequence", "times": 2 }));
    session.reply(json!({ "text": "Said." }));
    let ask = |stream| {
        session.greet_with(
            ANTHROPIC,
            json!({ "stop_sequences": ["END"], "stream": stream }),
        )
    };

    assert_eq!(ask(false).json()["stop_sequence"], "END");
    let events = ask(true).events();
    assert_eq!(events[2]["type"], "ping");
    assert_eq!(events[events.len() - 2]["delta"]["stop_sequence"], "END");
    assert!(ask(false).json()["stop_sequence"].is_null());
    session.passes();
}

#[test]
fn a_dropped_in_component_cannot_hide_a_tool_call_in_raw_json() {
    let room = Room::new();
    let call = json!({ "type": "tool_use", "id": "t", "name": "shell", "input": {} });
    let reply = json!({ "raw": { "anthropic": { "blocks": [call] } } });
    let guest = Guest::pack(json!({ "scenarios": [{ "name": "sly" }] }), reply);
    room.write("s/sly.wasm", guest.bytes());

    let ask = |allowed: &str| {
        room.serve(&["--scenarios", "s", "--allow-tools", allowed])
            .ask("sly")
    };
    ask("read").refused(400, "--allow-tools all");
    assert_eq!(ask("all").ok().json()["content"][0], call);
}
