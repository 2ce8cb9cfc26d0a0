//! Chat Completions.

use serde_json::{Value, json};

use crate::support::Room;
use crate::wire::*;

pub const CHAT: &str = "/v1/chat/completions";

pub fn ask(prompt: &str) -> Value {
    json!({ "model": "m", "messages": [{ "role": "user", "content": prompt }] })
}

fn result(id: &str, text: &str) -> Value {
    json!({ "role": "tool", "tool_call_id": id, "content": text })
}

fn two_calls_answered() -> Value {
    let call = |id| json!({ "id": id, "type": "function", "function": { "name": "look", "arguments": "{}" } });
    let messages = json!([
        { "role": "user", "content": [{ "type": "text", "text": TWO_TOOLS }, { "type": "novel", "text": 1 }] },
        { "role": "assistant", "content": null, "tool_calls": [call("t1"), call("t2")] },
        result("t2", "second"), result("t1", "first"),
        { "role": "developer", "content": "Be brief." },
    ]);
    json!({ "model": "m", "messages": messages })
}

#[test]
fn usage_has_a_chunk_of_its_own_only_on_request() {
    let server = Room::new().serve(&[]);
    let streamed = with(&ask(TEXT), "/stream", json!(true));
    let plain = server.post(CHAT, &streamed).ok();
    assert!(plain.body.ends_with("\n\ndata: [DONE]\n\n"));
    assert!(
        plain
            .events()
            .iter()
            .all(|chunk| chunk.get("usage").is_none() && chunk["choices"][0].is_object())
    );
    assert_eq!(
        strings(&plain.events(), "/choices/0/delta/content").concat(),
        HELLO
    );
    assert_eq!(
        strings(&plain.events(), "/choices/0/finish_reason"),
        ["stop"]
    );

    let mut chunks = server
        .post(
            CHAT,
            &with(
                &streamed,
                "/stream_options",
                json!({ "include_usage": true }),
            ),
        )
        .ok()
        .events();
    let last = chunks.pop().unwrap();
    assert_eq!(
        (&last["choices"], &last["usage"]["total_tokens"]),
        (&json!([]), &json!(19))
    );
    assert_eq!(chunks.len(), plain.events().len());
    assert!(
        chunks
            .iter()
            .all(|chunk| chunk.get("usage") == Some(&Value::Null) && chunk["id"] == last["id"])
    );
}

#[test]
fn streamed_calls_join_by_index_into_the_unstreamed_ones() {
    let server = Room::new().serve(&[]);
    let whole = server.post(CHAT, &ask(TWO_TOOLS)).ok().json();
    assert_eq!(whole["choices"][0]["finish_reason"], "tool_calls");
    let chunks = server
        .post(CHAT, &with(&ask(TWO_TOOLS), "/stream", json!(true)))
        .ok()
        .events();
    for index in 0..2 {
        let pieces = chunks
            .iter()
            .map(|chunk| chunk["choices"][0]["delta"]["tool_calls"][0].clone());
        let pieces: Vec<Value> = pieces.filter(|piece| piece["index"] == index).collect();
        let call = &whole["choices"][0]["message"]["tool_calls"][index];
        assert_eq!(json!(strings(&pieces, "/id")), json!([call["id"]]));
        assert_eq!(
            strings(&pieces, "/function/arguments").concat(),
            call["function"]["arguments"]
        );
    }
}

#[test]
fn results_go_with_their_calls_in_any_order() {
    let reply = Room::new()
        .serve(&[])
        .post(CHAT, &with(&two_calls_answered(), "/n", json!(2)))
        .ok()
        .json();
    assert_eq!(
        strings(reply["choices"].as_array().unwrap(), "/message/content"),
        [BOTH_RESULTS; 2]
    );
}

#[test]
fn every_call_needs_one_result_right_after_it() {
    let changes = [
        (
            "/messages/2",
            Value::Null,
            "did not have response messages: t2",
        ),
        (
            "/messages/1",
            Value::Null,
            "must be a response to a preceding message with 'tool_calls'",
        ),
        (
            "/messages/2",
            json!({ "role": "user", "content": "wait" }),
            "did not have response messages: t1, t2",
        ),
        (
            "/messages/2/tool_call_id",
            json!("t3"),
            "'tool_call_id' of 't3' not found",
        ),
        ("/messages/4", result("t1", "again"), "answered twice"),
        (
            "/messages",
            json!([result("t1", "alone")]),
            "must be a response to a preceding message",
        ),
    ];
    let answers = refuses(
        &Room::new().serve(&[]),
        CHAT,
        &two_calls_answered(),
        &changes,
    );
    let error = answers[0].json()["error"].clone();
    assert_eq!(
        (&error["type"], &error["param"]),
        (&json!("invalid_request_error"), &json!("messages.[1].role"))
    );
}

#[test]
fn refuses_malformed_requests() {
    let tools =
        json!([{ "type": "function", "function": { "name": "look" } }, { "type": "novel" }]);
    let good = with(
        &with(&two_calls_answered(), "/tools", tools),
        "/temperature",
        json!(2),
    );
    let changes = [
        ("/model", Value::Null, "Missing required parameter: 'model'"),
        ("/messages", Value::Null, "missing field `messages`"),
        ("/messages", json!([]), "'messages': empty array"),
        ("/temperature", json!(2.1), "'temperature'"),
        ("/top_p", json!(1.1), "'top_p'"),
        ("/n", json!(0), "'n'"),
        ("/n", json!(129), "'n'"),
        (
            "/stream_options",
            json!({}),
            "only allowed when 'stream' is enabled",
        ),
        ("/tools/0/function", Value::Null, "'tools[0].function.name'"),
        (
            "/tools/0/function/name",
            json!("look.up"),
            "does not match pattern",
        ),
        ("/messages/0/role", json!("robot"), "Invalid value: 'robot'"),
        ("/messages/0/content", Value::Null, "'messages[0].content'"),
        (
            "/messages/0/content/0/type",
            json!("input_text"),
            "'input_text' is not supported",
        ),
        (
            "/messages/0/content/0/text",
            Value::Null,
            "'messages[0].content[0].text'",
        ),
        (
            "/messages/0/content/0",
            json!("bare"),
            "Invalid 'messages[0].content'",
        ),
        (
            "/messages/1/tool_calls",
            Value::Null,
            "'messages[1].content'",
        ),
        (
            "/messages/1/tool_calls",
            json!([]),
            "'messages[1].tool_calls': empty array",
        ),
        (
            "/messages/1/tool_calls/0/function",
            Value::Null,
            "'messages[1].tool_calls[0].function'",
        ),
        (
            "/messages/1/tool_calls/0/function/arguments",
            json!({}),
            "arguments': expected a string",
        ),
        (
            "/messages/2/tool_call_id",
            Value::Null,
            "'messages[2].tool_call_id'",
        ),
        (
            "/messages/2/content",
            json!({ "ok": true }),
            "'messages[2].content': expected a string",
        ),
    ];
    refuses(&Room::new().serve(&[]), CHAT, &good, &changes);
}

#[test]
fn streams_reasoning_a_call_without_arguments_and_free_text() {
    let room = Room::new();
    let server = scripted(&room);
    let joined = |prompt, member: &str| {
        let chunks = server
            .post(CHAT, &with(&ask(prompt), "/stream", json!(true)))
            .ok()
            .events();
        strings(&chunks, &format!("/choices/0/delta/{member}")).concat()
    };
    assert_eq!(joined(THINKS, "reasoning_content"), "What time is it?");
    assert_eq!(joined(THINKS, "tool_calls/0/function/arguments"), "{}");
    assert_eq!(
        joined(FREE_TEXT, "tool_calls/0/custom/input"),
        r#"say("hi")"#
    );
}

#[test]
fn names_each_stop() {
    assert_eq!(
        stops(CHAT, ask, "/choices/0/finish_reason"),
        "stop tool_calls length stop stop content_filter length"
    );
}
