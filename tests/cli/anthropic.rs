//! The Anthropic provider.

use serde_json::{Value, json};

use crate::support::{Answer, Room, Serving};
use crate::wire::*;

const MESSAGES: &str = "/v1/messages";
const COUNT: &str = "/v1/messages/count_tokens";
const VERTEX: &str = "/v1/projects/p/locations/global/publishers/anthropic/models";

fn ask(prompt: &str) -> Value {
    json!({ "model": "m", "max_tokens": 2000, "messages": [{ "role": "user", "content": prompt }] })
}

fn call(id: &str) -> Value {
    json!({ "type": "tool_use", "id": id, "name": "look", "input": {} })
}

fn result(id: &str, text: &str) -> Value {
    json!({ "type": "tool_result", "tool_use_id": id, "content": text })
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

/// A request in which the assistant has said one thing, and the user another.
fn exchange(prompt: &str, said: Value, answered: Value) -> Value {
    let request = with(
        &ask(prompt),
        "/messages/-",
        json!({ "role": "assistant", "content": said }),
    );
    with(
        &request,
        "/messages/-",
        json!({ "role": "user", "content": answered }),
    )
}

fn versioned(server: &Serving, version: &str, body: &Value) -> Answer {
    server.send(
        "POST",
        MESSAGES,
        &[("x-api-key", "k"), ("anthropic-version", version)],
        body.to_string().as_bytes(),
    )
}

#[test]
fn streams_only_when_asked() {
    let server = Room::new().serve(&[]);
    let whole = server.post(MESSAGES, &ask(TEXT)).ok();
    assert_eq!(whole.header("content-type"), Some("application/json"));
    assert!(whole.header("request-id").unwrap().starts_with("req_"));
    assert_eq!(whole.json()["content"], json!([text(HELLO)]));

    let events = named_events(
        &server
            .post(
                "/v1/messages?beta=true",
                &with(&ask(TEXT), "/stream", json!(true)),
            )
            .ok(),
    );
    assert_eq!(
        strings(&events, "/type").join(" "),
        "message_start content_block_start ping content_block_delta content_block_delta \
         content_block_stop message_delta message_stop"
    );
    assert_eq!(strings(&events, "/delta/text").concat(), HELLO);
    assert_eq!(strings(&events, "/delta/stop_reason"), ["end_turn"]);
}

#[test]
fn results_go_with_their_calls_in_any_order() {
    let server = Room::new().serve(&[]);
    let first = server.post(MESSAGES, &ask(TWO_TOOLS)).ok().json();
    assert_eq!(first["stop_reason"], "tool_use");
    let ids = strings(first["content"].as_array().unwrap(), "/id");
    let results = json!([result(ids[1], "second"), result(ids[0], "first")]);
    let second = server
        .post(
            MESSAGES,
            &exchange(TWO_TOOLS, first["content"].clone(), results),
        )
        .ok()
        .json();
    assert_eq!(second["content"], json!([text(BOTH_RESULTS)]));
}

#[test]
fn every_call_needs_one_result_at_the_start_of_the_next_message() {
    let server = Room::new().serve(&[]);
    let good = exchange(
        TEXT,
        json!([call("t1"), call("t2")]),
        json!([result("t1", "a"), result("t2", "b"), text("c")]),
    );
    let changes = [
        (
            "/messages/2/content/1",
            Value::Null,
            "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: t2.",
        ),
        ("/messages/2", Value::Null, "immediately after: t1, t2."),
        (
            "/messages/2/content",
            json!([text("c"), result("t1", "a"), result("t2", "b")]),
            "immediately after: t1, t2.",
        ),
        (
            "/messages/2/content/1/tool_use_id",
            json!("t3"),
            "messages.2.content.1: unexpected `tool_use_id` found in `tool_result` blocks: t3.",
        ),
        (
            "/messages/2/content/2",
            result("t1", "again"),
            "multiple `tool_result` blocks with id: t1",
        ),
        (
            "/messages/1/content/1/id",
            json!("t1"),
            "`tool_use` ids must be unique",
        ),
    ];
    for answer in refuses(&server, MESSAGES, &good, &changes) {
        assert_eq!(answer.json()["error"]["type"], "invalid_request_error");
        assert_eq!(
            answer.json()["request_id"].as_str(),
            answer.header("request-id")
        );
    }
    let apart = exchange(
        TEXT,
        json!([call("t1"), call("t2")]),
        json!([result("t1", "a")]),
    );
    let apart = with(
        &apart,
        "/messages/-",
        json!({ "role": "system", "content": "between" }),
    );
    server
        .post(
            MESSAGES,
            &with(
                &apart,
                "/messages/-",
                json!({ "role": "user", "content": [result("t2", "b")] }),
            ),
        )
        .ok();
}

#[test]
fn refuses_malformed_parameters() {
    let server = Room::new().serve(&[]);
    let tool = json!({ "name": "look", "input_schema": { "type": "object" } });
    let good = json!({
        "model": "m", "max_tokens": 1025, "messages": ask(TEXT)["messages"], "temperature": 1, "novel": true,
        "tools": [tool, { "type": "novel_tool" }], "thinking": { "type": "enabled", "budget_tokens": 1024 },
    });
    let changes = [
        ("/model", Value::Null, "model: Field required"),
        ("/model", json!(""), "model: String should have"),
        ("/max_tokens", Value::Null, "max_tokens: Field required"),
        ("/max_tokens", json!(-1), "max_tokens: invalid value"),
        (
            "/max_tokens",
            json!(1024),
            "must be greater than `thinking.budget_tokens`",
        ),
        (
            "/thinking/budget_tokens",
            json!(1023),
            "greater than or equal to 1024",
        ),
        ("/temperature", json!(1.1), "temperature: range"),
        ("/top_p", json!(-0.1), "top_p: range"),
        ("/messages", json!([]), "at least one message"),
        (
            "/messages",
            json!(vec![json!({ "role": "user", "content": "a" }); 100_001]),
            "at most 100000 messages",
        ),
        ("/tools/0/name", Value::Null, "tools.0.custom.name"),
        (
            "/tools/0/input_schema",
            Value::Null,
            "tools.0.custom.input_schema",
        ),
        ("/tools/-", tool.clone(), "names must be unique"),
    ];
    refuses(&server, MESSAGES, &good, &changes);
}

#[test]
fn refuses_malformed_messages() {
    let server = Room::new().serve(&[]);
    let good = exchange(
        TEXT,
        json!([call("t1"), { "type": "novel", "id": 1 }]),
        json!([result("t1", "a"), text("b")]),
    );
    let changes = [
        ("/messages/0/role", json!("robot"), "messages.0.role"),
        (
            "/messages/0/content",
            json!(""),
            "messages.0: all messages must have non-empty content",
        ),
        (
            "/messages/2/content/1/text",
            json!(""),
            "text content blocks must be non-empty",
        ),
        (
            "/messages/2/content/1/text",
            json!(1),
            "messages.2.content.1.text.text: Input should be a valid string",
        ),
        (
            "/messages/1/content/0/name",
            Value::Null,
            "tool_use.name: Field required",
        ),
        (
            "/messages/1/content/0/input",
            json!("{}"),
            "tool_use.input: Input should be a valid dictionary",
        ),
        (
            "/messages/2/content/0/content",
            json!({}),
            "tool_result.content",
        ),
        (
            "/messages/2/content/-",
            call("t2"),
            "can only be in `assistant` messages",
        ),
        (
            "/messages/1/content/-",
            result("t1", "a"),
            "can only be in `user` messages",
        ),
        (
            "/messages/1/content/1",
            json!({ "type": "thinking", "thinking": "hm" }),
            "thinking.signature: Field required",
        ),
    ];
    refuses(&server, MESSAGES, &good, &changes);
    server
        .post(
            MESSAGES,
            &with(
                &good,
                "/messages/-",
                json!({ "role": "assistant", "content": "" }),
            ),
        )
        .ok();
}

#[test]
fn accepts_a_signature_that_could_be_real() {
    let server = Room::new().serve(&[]);
    let thought = json!({ "type": "thinking", "thinking": "hm", "signature": "EqQB".repeat(40) });
    let changes = [(
        "/messages/1/content/0/signature",
        json!("made-up"),
        "Invalid `signature`",
    )];
    refuses(
        &server,
        MESSAGES,
        &exchange(TEXT, json!([thought]), json!("more")),
        &changes,
    );
}

#[test]
fn needs_a_key_and_a_version() {
    let server = Room::new().serve(&[]);
    let body = ask(TEXT).to_string();
    let keyless = server.send(
        "POST",
        MESSAGES,
        &[("anthropic-version", "2023-06-01")],
        body.as_bytes(),
    );
    assert_eq!(
        keyless.refused(401, "x-api-key").json()["error"]["type"],
        "authentication_error"
    );
    versioned(&server, "", &ask(TEXT)).refused(400, "anthropic-version: header is required");
    versioned(&server, "2024-01-01", &ask(TEXT)).refused(400, "not a valid version");
    versioned(&server, "2026-10-21", &ask(TEXT)).ok();
}

#[test]
fn the_second_version_refuses_more() {
    let server = Room::new().serve(&[]);
    let good = exchange(TEXT, json!([text("a")]), json!([text("b")]));
    for (pointer, value, words) in [
        ("/temperature", json!(0.5), "temperature: not supported"),
        ("/top_p", json!(0.5), "top_p: not supported"),
        ("/top_k", json!(5), "top_k: not supported"),
        (
            "/messages/1/content/-",
            json!({ "type": "document" }),
            "`document` blocks can only be in `user`",
        ),
        (
            "/messages/2/content/0/citations",
            json!([{}]),
            "citations: not allowed",
        ),
    ] {
        let body = with(&good, pointer, value);
        versioned(&server, "2023-06-01", &body).ok();
        versioned(&server, "2026-10-21", &body).refused(400, words);
    }
}

#[test]
fn counts_tokens_without_a_scenario() {
    let server = Room::new().serve(&[]);
    let count = |body: &Value| server.post(COUNT, body).ok().json()["input_tokens"].clone();
    let body = with(&ask("12345678"), "/max_tokens", Value::Null);
    assert_eq!(count(&body), 2);
    assert_eq!(count(&with(&body, "/system", json!("1234"))), 3);
    assert_eq!(
        count(&with(
            &body,
            "/tools",
            json!([{ "name": "ab", "input_schema": {} }])
        )),
        3
    );
    server
        .post(COUNT, &with(&body, "/messages", json!([])))
        .refused(400, "at least one message");
    assert_eq!(
        kinds(&server),
        ["count_tokens", "count_tokens", "count_tokens", "refused"]
    );
}

#[test]
fn max_tokens_0_gets_no_content() {
    let message = Room::new()
        .serve(&[])
        .post(MESSAGES, &with(&ask(TEXT), "/max_tokens", json!(0)))
        .ok()
        .json();
    assert_eq!(
        json!([
            message["content"],
            message["stop_reason"],
            message["usage"]["output_tokens"]
        ]),
        json!([[], "max_tokens", 0])
    );
}

#[test]
fn the_version_header_claims_the_model_list() {
    let server = Room::new().serve(&[]);
    let get = |path| {
        server
            .send(
                "GET",
                path,
                &[("x-api-key", "k"), ("anthropic-version", "2023-06-01")],
                b"",
            )
            .ok()
            .json()
    };
    let list = get("/v1/models");
    assert_eq!(
        (&list["data"][0]["type"], &list["first_id"]),
        (&json!("model"), &list["data"][0]["id"])
    );
    assert_eq!(get("/v1/models/claude-x")["display_name"], "claude-x");
}

#[test]
fn vertex_has_the_model_in_the_path_and_the_version_in_the_body() {
    let server = Room::new().serve(&[]);
    let good = with(
        &with(&ask(TEXT), "/model", Value::Null),
        "/anthropic_version",
        json!("vertex-2023-10-16"),
    );
    let changes = [
        (
            "/anthropic_version",
            Value::Null,
            "anthropic_version: Field required",
        ),
        ("/anthropic_version", json!("v1"), "not a valid version"),
    ];
    refuses(
        &server,
        &format!("{VERTEX}/claude-x@1:rawPredict"),
        &good,
        &changes,
    );
    let streamed = server.post(
        &format!("{VERTEX}/claude-x@1:streamRawPredict"),
        &with(&good, "/stream", json!(true)),
    );
    assert_eq!(
        strings(&streamed.ok().events(), "/delta/text").concat(),
        HELLO
    );
    let count = server.post(
        &format!("{VERTEX}/count-tokens:rawPredict"),
        &with(&good, "/model", json!("m")),
    );
    assert_eq!(count.ok().json(), json!({ "input_tokens": 8 }));
}

#[test]
fn a_call_whose_only_fragment_is_empty_has_an_empty_object() {
    let room = Room::new();
    let server = scripted(&room);
    assert_eq!(
        server.post(MESSAGES, &ask(THINKS)).ok().json()["content"][2]["input"],
        json!({})
    );
    let events = server
        .post(MESSAGES, &with(&ask(THINKS), "/stream", json!(true)))
        .ok()
        .events();
    assert_eq!(strings(&events, "/delta/partial_json"), [""]);
    let start = events
        .iter()
        .find(|event| event["content_block"]["name"] == "now")
        .unwrap();
    assert_eq!(start["content_block"]["input"], json!({}));
    server
        .post(MESSAGES, &ask(FREE_TEXT))
        .refused(400, "takes only objects");
}

#[test]
fn thinking_must_come_back_unchanged_and_in_order() {
    let room = Room::new();
    let server = scripted(&room);
    let said = server.post(MESSAGES, &ask(THINKS)).ok().json()["content"].clone();
    let good = exchange(
        THINKS,
        said.clone(),
        json!([result(said[2]["id"].as_str().unwrap(), "noon")]),
    );
    let changes = [
        (
            "/messages/1/content/0/thinking",
            json!("What day is it?"),
            "messages.1.content.0: Invalid `signature`",
        ),
        (
            "/messages/1/content/1",
            said[0].clone(),
            "messages.1.content.1: Invalid `signature`",
        ),
    ];
    refuses(&server, MESSAGES, &good, &changes);
}

#[test]
fn names_each_stop() {
    assert_eq!(
        stops(MESSAGES, ask, "/stop_reason"),
        "end_turn tool_use max_tokens stop_sequence pause_turn refusal model_context_window_exceeded"
    );
}

#[test]
fn half_a_surrogate_pair_is_refused_wherever_it_stands() {
    let server = Room::new().serve(&[]);
    let send = |escapes: &str| {
        let body = exchange("ESCAPES", json!("ok"), json!(TEXT))
            .to_string()
            .replace(
                r#""ESCAPES""#,
                &format!(r#"[{{"type":"text","text":"{escapes}"}}]"#),
            );
        server.send(
            "POST",
            MESSAGES,
            &[("x-api-key", "k"), ("anthropic-version", "2023-06-01")],
            body.as_bytes(),
        )
    };
    for whole in [
        r"\ud83d\ude00",
        r"\uD83D\uDE00\u00e9",
        r"\\ud83d",
        r"\\\ud83d\ude00",
        r"\ud7ff",
    ] {
        send(whole).ok();
    }
    for half in [
        r"\ud83d",
        r"\uDE00",
        r"\ud83d \ude00",
        r"\\ud83d\ude00",
        r"\ud83d\ud83d\ude00",
        r"\ud83d\ude00\ude00",
    ] {
        send(half).refused(400, "not valid JSON");
    }
}
