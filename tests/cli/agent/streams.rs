//! Odd but legal streams, and broken ones.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::model::*;
use crate::support::Room;

const MAY_WRITE: [&str; 2] = ["--permission-mode", "workspace-write"];
const WRITE: &str = r#"{"path":"out.txt","content":"x"}"#;

fn error(kind: &str) -> Value {
    json!({ "type": "error", "error": { "type": kind, "message": "not now" } })
}

#[test]
fn line_ends_comments_pings_and_unknown_types_change_nothing() {
    let mut text = text_events(1, "é🦀");
    text.insert(2, json!({ "type": "content_block_delta", "index": 1, "delta": { "type": "new", "text": "no" } }));
    let unknown = block(0, json!({ "type": "new", "text": "no" }), []);
    let stream = frames(&events([unknown, text].concat(), "end_turn"))
        .replace("data: {", "data: {\ndata:")
        .replace(
            "\n\n",
            "\n\n:\n\nevent: ping\ndata: {\"type\":\"ping\"}\n\nevent: new\ndata: not JSON\n\n",
        );
    for end in ["\n", "\r\n", "\r"] {
        let model = Model::start([format!(
            "{STREAM_HEAD}\u{feff}{}",
            stream.replace('\n', end)
        )]);
        assert_eq!(
            model.ask(&Room::new(), &[]).exits(0).output()["message"],
            "é🦀"
        );
    }
}

#[test]
fn joins_fragments_by_index_and_echoes_thinking() {
    let thinking = block(
        0,
        json!({ "type": "thinking", "thinking": "" }),
        [
            json!({ "type": "thinking_delta", "thinking": "hm" }),
            json!({ "type": "signature_delta", "signature": "s" }),
        ],
    );
    let hidden = json!({ "type": "redacted_thinking", "data": "opaque" });
    let first = tool_call_events(3, "read_file", &["{\"path\"", ":\"a\"}"]);
    let second = tool_call_events(4, "read_file", &["{\"pa", "th\":\"b\"}"]);
    let interleaved = first
        .into_iter()
        .zip(second)
        .flat_map(|(a, b)| [b, a])
        .collect();
    let blocks = [
        thinking,
        block(1, hidden.clone(), []),
        text_events(2, ""),
        interleaved,
        tool_call_events(5, "now", &[""]),
    ];
    let model = Model::start([sse(&events(blocks.concat(), "tool_use")), answer("done")]);
    model.ask(&Room::new(), &[]).exits(0);

    let messages = &model.turns()[1]["messages"];
    let sent = json!([
        { "type": "thinking", "thinking": "hm", "signature": "s" },
        hidden,
        { "type": "tool_use", "id": "id3", "name": "read_file", "input": { "path": "a" } },
        { "type": "tool_use", "id": "id4", "name": "read_file", "input": { "path": "b" } },
        { "type": "tool_use", "id": "id5", "name": "now", "input": {} },
    ]);
    assert_eq!(messages[1]["content"], sent);
    let answered: Vec<_> = messages[2]["content"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| &result["tool_use_id"])
        .collect();
    assert_eq!(answered, ["id3", "id4", "id5"]);
}

#[test]
fn retries_each_fault_without_running_the_tool_call_that_it_interrupted() {
    let whole = events(tool_call_events(0, "write_file", &[WRITE]), "tool_use");
    let unended = sse(&whole[..whole.len() - 1]);
    let without = |index| sse(&[&whole[..index], &whole[index + 1..]].concat());
    let mut faults = vec![
        (unended.clone(), "ended before message_stop"),
        (
            sse(&whole).trim_end().to_owned(),
            "ended before message_stop",
        ),
        (
            unended.clone() + &frames(&[error("overloaded_error")]),
            "overloaded_error: not now",
        ),
        (
            unended.replacen("\r\n", "\r\ncontent-length: 99999\r\n", 1),
            "the connection was cut",
        ),
        (String::new(), "error sending request"),
        (
            sse(&whole).replace("\"delta\":{", "\"delta\":"),
            "malformed event",
        ),
        (without(0), "did not begin with message_start"),
        (without(1), "block 0 is not open"),
        (without(3), "never stopped"),
        (without(4), "without a stop reason"),
    ];
    faults.extend([408, 409, 429, 500, 529].map(|status| (http(status, "", "busy"), ": busy")));
    for (fault, cause) in faults {
        let room = Room::new();
        let model = Model::start([fault, answer("second")]);
        let output = model.ask(&room, &MAY_WRITE).exits(0).warns(cause).output();
        assert_eq!(
            [&output["message"], &output["iterations"]],
            [&json!("second"), &json!(1)],
            "{cause}"
        );
        assert_eq!(
            model.paths(),
            ["/v1/messages/count_tokens", "/v1/messages", "/v1/messages"]
        );
        assert_eq!(model.turns()[0], model.turns()[1]);
        assert!(!room.path("out.txt").exists(), "{cause}");
    }

    let room = Room::new();
    Model::start([sse(&whole), answer("done")])
        .ask(&room, &MAY_WRITE)
        .exits(0);
    assert_eq!(room.read("out.txt"), "x");
}

#[test]
fn retries_a_stall_before_or_inside_the_stream() {
    let begun = sse(&events(text_events(0, "lost"), "end_turn")[..5]);
    for stalled in [STALL.to_owned(), begun + STALL] {
        // On a busy machine a prompt answer can be late too, so there are spare ones.
        let model = Model::start([
            stalled,
            answer("second"),
            answer("second"),
            answer("second"),
        ]);
        let ran = model.ask(&Room::new(), &["--idle-timeout", "1"]);
        assert_eq!(
            ran.exits(0).warns("sent nothing for 1s").output()["message"],
            "second"
        );
    }
}

#[test]
fn obeys_retry_after_up_to_a_cap() {
    let limited =
        |header: &str| Model::start([http(429, &format!("{header}\r\n"), ""), answer("ok")]);
    let started = Instant::now();
    limited("retry-after: 1").ask(&Room::new(), &[]).exits(0);
    assert!(started.elapsed() >= Duration::from_secs(1));
    limited("retry-after-ms: 7")
        .ask(&Room::new(), &[])
        .exits(0)
        .warns("retrying in 7ms");
    limited("retry-after: -1")
        .ask(&Room::new(), &[])
        .exits(0)
        .warns("retrying in 100ms");
    limited("retry-after: 3600")
        .ask(&Room::new(), &["--max-retry-wait", "0.25"])
        .exits(0)
        .warns("retrying in 250ms");
}

#[test]
fn gives_up_after_four_attempts_and_prints_no_answer() {
    let truncated = sse(&events(text_events(0, "half"), "end_turn")[..6]);
    for fault in [truncated, http(500, "", "")] {
        let model = Model::start(vec![fault; 9]);
        assert_eq!(
            model
                .ask(&Room::new(), &[])
                .exits(1)
                .warns("gave up after 4 attempts")
                .stdout,
            ""
        );
        assert_eq!(model.turns().len(), 4);
    }
}

#[test]
fn does_not_retry_a_refusal() {
    for status in [400, 401, 404, 413] {
        let model = Model::start([
            http(status, "", &error("some_error").to_string()),
            answer("unreached"),
        ]);
        model
            .ask(&Room::new(), &[])
            .exits(1)
            .warns(&format!("HTTP {status}: some_error: not now"));
        assert_eq!(model.turns().len(), 1);
    }
}

#[test]
fn an_answer_that_was_cut_short_is_a_failure() {
    for reason in ["max_tokens", "model_context_window_exceeded", "refusal"] {
        for blocks in [
            text_events(0, "half"),
            tool_call_events(0, "write_file", &[WRITE]),
        ] {
            let room = Room::new();
            let model = Model::start([sse(&events(blocks, reason)), answer("unreached")]);
            assert_eq!(
                model.ask(&room, &MAY_WRITE).exits(1).warns(reason).stdout,
                ""
            );
            assert!(!room.path("out.txt").exists());
        }
    }
}

#[test]
fn continues_a_paused_turn() {
    let model = Model::start([
        sse(&events(text_events(0, "one "), "pause_turn")),
        answer("two"),
    ]);
    assert_eq!(
        model.ask(&Room::new(), &[]).exits(0).output()["message"],
        "one two"
    );
}

#[test]
fn goes_on_without_a_token_count() {
    let model = Model::counting(http(500, "", ""), [answer("ok")]);
    model
        .ask(&Room::new(), &[])
        .exits(0)
        .warns("without a token count");
    assert_eq!(model.paths().len(), 2);
}
