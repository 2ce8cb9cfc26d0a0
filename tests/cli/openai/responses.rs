//! Responses.

use serde_json::{Value, json};

use crate::support::{KEYS, Room};
use crate::wire::*;

pub const RESPONSES: &str = "/v1/responses";

pub fn ask(prompt: &str) -> Value {
    json!({ "model": "m", "input": prompt })
}

fn output(id: &str, text: &str) -> Value {
    json!({ "type": "function_call_output", "call_id": id, "output": text })
}

/// In the manner of Codex: tools among the items, and nothing stored.
fn two_calls_answered() -> Value {
    let input = json!([
        { "type": "additional_tools", "role": "developer", "tools": [{ "type": "custom", "name": "exec" }] },
        { "type": "message", "role": "user", "content": [{ "type": "input_text", "text": TWO_TOOLS }] },
        { "role": "assistant", "content": [{ "type": "output_text", "text": "Looking." }] },
        { "type": "function_call", "call_id": "t1", "name": "look", "arguments": "{}" },
        { "type": "custom_tool_call", "call_id": "t2", "name": "exec", "input": "ls" },
        { "type": "custom_tool_call_output", "call_id": "t2", "output": [{ "type": "input_text", "text": "second" }] },
        output("t1", "first"),
        { "type": "novel", "content": 1 },
    ]);
    json!({ "model": "m", "store": false, "input": input, "tools": [{ "type": "function", "name": "look" }] })
}

fn said(response: &Value) -> &Value {
    &response["output"][0]["content"][0]["text"]
}

#[test]
fn streams_only_when_asked_and_numbers_the_events() {
    let server = Room::new().serve(&[]);
    let whole = server.post(RESPONSES, &ask(TEXT)).ok();
    assert_eq!(whole.header("content-type"), Some("application/json"));
    assert_eq!(said(&whole.json()), HELLO);

    let events = named_events(
        &server
            .post(RESPONSES, &with(&ask(TEXT), "/stream", json!(true)))
            .ok(),
    );
    assert_eq!(
        strings(&events, "/type").join(" ").replace("response.", ""),
        "created in_progress output_item.added content_part.added output_text.delta output_text.delta \
         output_text.done content_part.done output_item.done completed"
    );
    assert!(
        events
            .iter()
            .enumerate()
            .all(|(n, event)| event["sequence_number"] == n)
    );
    assert_eq!(events[9]["response"]["output"], whole.json()["output"]);
}

#[test]
fn outputs_go_with_their_calls_in_any_order() {
    assert_eq!(
        said(
            &Room::new()
                .serve(&[])
                .post(RESPONSES, &two_calls_answered())
                .ok()
                .json()
        ),
        BOTH_RESULTS
    );
}

#[test]
fn every_call_needs_an_output_of_its_kind() {
    let changes = [
        (
            "/input/6",
            Value::Null,
            "No tool output found for function call t1.",
        ),
        (
            "/input/5",
            Value::Null,
            "No tool output found for custom tool call t2.",
        ),
        (
            "/input/3",
            Value::Null,
            "No tool call found for function call output with call_id t1.",
        ),
        (
            "/input/5",
            output("t2", "second"),
            "No tool call found for function call output with call_id t2.",
        ),
    ];
    for answer in refuses(
        &Room::new().serve(&[]),
        RESPONSES,
        &two_calls_answered(),
        &changes,
    ) {
        assert_eq!(answer.json()["error"]["param"], "input");
    }
}

#[test]
fn refuses_malformed_requests() {
    let changes = [
        ("/model", Value::Null, "'model'"),
        ("/input", Value::Null, "'input'"),
        ("/input", json!([]), "'input'"),
        ("/input", json!(1), "expected a string or a list"),
        ("/temperature", json!(-1), "'temperature'"),
        ("/tools", json!({}), "Invalid 'tools'"),
        (
            "/tools/0",
            json!({ "type": "function", "function": { "name": "look" } }),
            "'tools[0].name'",
        ),
        (
            "/input/0/tools/0/name",
            json!("a b"),
            "'input[0].tools[0].name'",
        ),
        ("/input/1/role", json!("tool"), "Invalid value: 'tool'"),
        ("/input/1/role", Value::Null, "'input[1].role'"),
        (
            "/input/1/content/0/type",
            json!("text"),
            "'text' is not supported",
        ),
        (
            "/input/2/content/0/type",
            json!("input_text"),
            "'input_text' is not supported",
        ),
        (
            "/input/3/arguments",
            json!({}),
            "'input[3].arguments': expected a string",
        ),
        ("/input/4/input", Value::Null, "'input[4].input'"),
        ("/input/6/call_id", Value::Null, "'input[6].call_id'"),
        (
            "/input/6/output",
            json!({}),
            "'input[6].output': expected a string",
        ),
    ];
    refuses(
        &Room::new().serve(&[]),
        RESPONSES,
        &two_calls_answered(),
        &changes,
    );
}

#[test]
fn a_stored_response_can_be_continued() {
    let server = Room::new().serve(&[]);
    let first = server.post(RESPONSES, &ask(TWO_TOOLS)).ok().json();
    let ids = strings(first["output"].as_array().unwrap(), "/call_id");
    let input = [output(ids[0], "first"), output(ids[1], "second")];
    let next = json!({ "model": "m", "previous_response_id": first["id"], "input": input });
    let unstored = server
        .post(RESPONSES, &with(&ask(TWO_TOOLS), "/store", json!(false)))
        .ok()
        .json();
    let changes = [
        ("/previous_response_id", unstored["id"].clone(), "not found"),
        ("/previous_response_id", Value::Null, "No tool call found"),
        ("/input/1", Value::Null, "No tool output found"),
    ];
    assert_eq!(
        refuses(&server, RESPONSES, &next, &changes)[0].json()["error"]["code"],
        "previous_response_not_found"
    );

    let second = server.post(RESPONSES, &next).ok().json();
    assert_eq!(
        (said(&second), &second["previous_response_id"]),
        (&json!(BOTH_RESULTS), &first["id"])
    );
    let third = server
        .post(
            RESPONSES,
            &with(&ask(TEXT), "/previous_response_id", second["id"].clone()),
        )
        .ok()
        .json();
    assert_eq!(said(&third), HELLO);
}

#[test]
fn responses_with_different_histories_have_different_ids() {
    let server = Room::new().serve(&[]);
    let id = |earlier: &str| {
        let input =
            json!([{ "role": "user", "content": earlier }, { "role": "user", "content": TEXT }]);
        server
            .post(RESPONSES, &json!({ "model": "m", "input": input }))
            .ok()
            .json()["id"]
            .clone()
    };
    assert_eq!(id("a"), id("a"));
    assert_ne!(id("a"), id("b"));
}

#[test]
fn a_reference_stands_for_its_call() {
    let server = Room::new().serve(&[]);
    let call = server.post(RESPONSES, &ask(ONE_TOOL)).ok().json()["output"][0].clone();
    assert_ne!(call["id"], call["call_id"]);
    let answer = output(call["call_id"].as_str().unwrap(), "seen");
    let input = json!([{ "role": "user", "content": ONE_TOOL }, { "type": "item_reference", "id": call["id"] }, answer]);
    let body = json!({ "model": "m", "input": input });
    assert_eq!(
        said(&server.post(RESPONSES, &body).ok().json()),
        "read_file roundtrip complete: seen"
    );
    refuses(
        &server,
        RESPONSES,
        &body,
        &[("/input/1/id", json!("fc_other"), "No tool call found")],
    );
}

#[test]
fn a_compressed_body_gets_the_same_answer_and_a_corrupt_one_a_400() {
    let server = Room::new().serve(&[]);
    let headers = [&KEYS[..], &[("content-encoding", "zstd")]].concat();
    let packed = zstd::encode_all(ask(TEXT).to_string().as_bytes(), 0).unwrap();
    assert_eq!(
        server.send("POST", RESPONSES, &headers, &packed).ok().body,
        server.post(RESPONSES, &ask(TEXT)).body
    );
    let corrupt = server.send("POST", RESPONSES, &headers, &packed[..packed.len() / 2]);
    assert_eq!(
        corrupt.refused(400, "zstd").json()["error"]["type"],
        "invalid_request_error"
    );
}

#[test]
fn a_conversation_that_was_never_made_is_not_found() {
    let request = with(&ask("Hi"), "/conversation", json!("conv_1"));
    let answer = Room::new().serve(&[]).post(RESPONSES, &request);
    answer.refused(404, "Conversation with id 'conv_1' not found");
}

#[test]
fn a_get_is_refused_and_a_count_is_no_turn() {
    let server = Room::new().serve(&[]);
    let key = ("authorization", "Bearer k");
    server
        .send("GET", RESPONSES, &[key], b"")
        .refused(405, "Invalid method");
    assert_eq!(
        server
            .post("/v1/responses/input_tokens", &ask("123456"))
            .ok()
            .json()["input_tokens"],
        2
    );
    assert_eq!(kinds(&server), ["refused", "count_tokens"]);
}

#[test]
fn streams_reasoning_a_call_without_arguments_and_free_text() {
    let room = Room::new();
    let server = scripted(&room);
    let joined = |prompt, kind: &str| {
        let mut events = server
            .post(RESPONSES, &with(&ask(prompt), "/stream", json!(true)))
            .ok()
            .events();
        events.retain(|event| event["type"] == format!("response.{kind}.delta"));
        strings(&events, "/delta").concat()
    };
    assert_eq!(joined(THINKS, "reasoning_summary_text"), "What time is it?");
    assert_eq!(joined(THINKS, "function_call_arguments"), "{}");
    assert_eq!(joined(FREE_TEXT, "custom_tool_call_input"), r#"say("hi")"#);
}

#[test]
fn says_why_a_response_is_incomplete() {
    let reasons = stops(RESPONSES, ask, "/incomplete_details/reason");
    assert_eq!(
        reasons,
        "- - max_output_tokens - - content_filter max_output_tokens"
    );
}
