//! Inline replies: one turn as JSON.

use parity_sdk::model::{Message, Part, Role, ToolCall, ToolResult, When};
use parity_sdk::scenario::ScenarioPack;
use parity_sdk::{Call, Reply, Value, json};
use scenarios_script::Interpreter;

use crate::{assert_refused, describe, first_reply, inline, request_for, script};

#[test]
fn a_reply_answers_tool_results_at_any_turn() {
    let scenario = inline(&json!({ "text": "It is {{ results[0].text }}." })).unwrap();
    assert_eq!(scenario.name, "inline");
    assert!(!scenario.history);

    let mut request = request_for(&scenario);
    request.messages.push(Message {
        role: Role::Assistant,
        parts: vec![Part::ToolCall(ToolCall {
            id: "a".into(),
            name: "weather".into(),
            input: json!({}),
        })],
    });
    request.messages.push(Message {
        role: Role::User,
        parts: vec![Part::ToolResult(ToolResult {
            id: "a".into(),
            text: "18 degrees".into(),
            is_error: false,
        })],
    });
    for turn in [0, 1, 7] {
        request.turn = turn;
        let reply = Interpreter::respond(&request);
        assert_eq!(reply, Ok(Reply::text("It is 18 degrees.")));
    }
}

#[test]
fn every_json_value_in_an_input_survives() {
    let input = json!({ "z": null, "list": [null, 1.0, -3, u64::MAX], "a": { "": false } });
    let scenario = inline(&json!({ "tools": [{ "name": "t", "input": input }] })).unwrap();
    let reply = first_reply(&scenario).unwrap();
    let sent = &reply.calls().next().unwrap().input;
    assert_eq!(sent.to_string(), input.to_string());
}

#[test]
fn an_empty_when_is_none() {
    for when in [Value::Null, json!({})] {
        let scenario = inline(&json!({ "text": "a", "when": when })).unwrap();
        assert_eq!(scenario.when, None);
    }
}

#[test]
fn a_reply_and_a_script_have_the_same_conditions() {
    let expected = Some(When {
        prompt_contains: Some("a".into()),
        model: Some("b*".into()),
        system_contains: Some("c".into()),
        prompt_matches: Some("^d{2}".into()),
        tool_offered: Some("e".into()),
    });
    let reply = json!({ "text": "", "when": expected });
    assert_eq!(inline(&reply).unwrap().when, expected);

    let text = "turn.text = ''\n[when]\nprompt_contains = 'a'\nmodel = 'b*'\n\
                system_contains = 'c'\nprompt_matches = '^d{2}'\ntool_offered = 'e'";
    assert_eq!(script(text).unwrap().when, expected);
}

#[test]
fn a_transcript_may_have_a_condition() {
    let scenario = inline(&json!({ "transcript": "hi", "when": { "model": "*" } })).unwrap();
    let utterance = first_reply(&scenario).unwrap().utterance.unwrap();
    assert_eq!(utterance.text, "hi");
    assert!(!utterance.more);
}

#[test]
fn a_mistake_is_one_line_that_names_its_key() {
    let cases = [
        (
            json!({ "txt": "a" }),
            "`txt`: unknown key; the nearest is `text`",
        ),
        (
            json!({ "text": "a", "time": 2 }),
            "`time`: unknown key; the nearest is `times`",
        ),
        (json!({ "a\nb": 1 }), r#"`"a\nb"`: unknown key"#),
        (
            json!({ "text": null }),
            "`text`: expected a string, but found this null",
        ),
        (
            json!({ "text": "{{ promt }}" }),
            "`text`: unknown variable `promt`",
        ),
        (
            json!({ "tools": [{ "name": "a", "input": 1 }] }),
            "`tools[0].input`: expected a table",
        ),
        (
            json!({ "text": "", "chunk_chars": 1.5 }),
            "`chunk_chars`: expected a whole number",
        ),
        (
            json!({ "text": "", "when": { "prompt_matches": "(" } }),
            "`when.prompt_matches`: it is not a valid regular expression",
        ),
        (json!({}), "the turn says nothing"),
        (json!(["a"]), "a reply is a JSON object"),
    ];
    for (reply, start) in cases {
        let error = inline(&reply).unwrap_err();
        assert!(error.starts_with(start), "{error}");
        assert!(!error.contains('\n'), "{error}");
    }
    assert_refused(describe("{", true), "not valid JSON");
    assert_refused(script("turn = { text = '', times = 2 }"), "unknown key");
}

#[test]
fn the_deepest_input_that_is_read_can_be_played() {
    let reply_of_depth = |depth: usize| {
        let input = (0..depth).fold(json!(1), |inner, _| json!({ "a": inner }));
        json!({ "tools": { "name": "t", "input": input } })
    };
    let deepest = reply_of_depth(118);
    let call = Call::named("t", deepest["tools"]["input"].clone());
    let played = first_reply(&inline(&deepest).unwrap());
    assert_eq!(played, Ok(Reply::tools([call])));

    assert_refused(inline(&reply_of_depth(119)), "depth limit");
}
