//! What each vendor refuses, and what other vendors take in OpenAI's format.

use serde_json::{Value, json};

use super::Session;
use super::apis::{ANTHROPIC, CHAT, CONVERSE, GEMINI, OLLAMA, RESPONSES};
use crate::support::{Room, Serving};

/// A session in which any valid request is answered.
fn answering(server: &Serving) -> Session<'_> {
    let session = Session::open(server);
    session.reply(json!({ "text": ["One", "two"], "times": "any" }));
    session
}

fn object(properties: Value) -> Value {
    let names: Vec<&String> = properties.as_object().unwrap().keys().collect();
    json!({ "type": "object", "required": names, "properties": properties, "additionalProperties": false })
}

#[test]
fn a_strict_schema_is_checked_at_any_depth_wherever_a_request_has_one() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = answering(&server);
    let places = |schema: &Value, strict: bool| {
        let function =
            json!({ "type": "function", "name": "f", "strict": strict, "parameters": schema });
        let format =
            json!({ "type": "json_schema", "name": "f", "strict": strict, "schema": schema });
        [
            (
                CHAT,
                json!({ "tools": [{ "type": "function", "function": function }] }),
            ),
            (
                CHAT,
                json!({ "response_format": { "type": "json_schema", "json_schema": format } }),
            ),
            (RESPONSES, json!({ "tools": [function] })),
            (
                RESPONSES,
                json!({ "tools": [{ "type": "namespace", "name": "n", "tools": [function] }] }),
            ),
            (RESPONSES, json!({ "text": { "format": format } })),
        ]
    };

    let sound = object(json!({ "a": { "type": "string" } }));
    let mut optional = sound.clone();
    optional["required"] = json!([]);
    let open = json!({ "type": ["object", "null"] });
    let mut defining = sound.clone();
    defining["$defs"] = json!({ "D": optional });
    let nested =
        object(json!({ "list": { "type": "array", "items": { "anyOf": [sound, open] } } }));

    for (schema, words) in [
        (&optional, "In context=(), 'required' is required"),
        (&defining, "In context=('$defs', 'D'), 'required'"),
        (
            &nested,
            "('properties', 'list', 'items', 'anyOf', '1'), 'additionalProperties'",
        ),
        (
            &json!({ "type": "array" }),
            "must be a JSON Schema of 'type: \"object\"'",
        ),
    ] {
        for (path, more) in places(schema, true) {
            session.greet_with(path, more).refused(400, words);
        }
        for (path, more) in places(schema, false) {
            session.greet_with(path, more).ok();
        }
    }
    // A property may have the name of a keyword.
    for (path, more) in places(&object(json!({ "type": sound, "properties": sound })), true) {
        session.greet_with(path, more).ok();
    }
}

#[test]
fn a_request_cannot_force_a_tool_that_it_does_not_offer() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = answering(&server);
    let forcing = |name: &str| {
        let in_chat = |name: &str| json!({ "type": "function", "function": { "name": name } });
        let flat = |name: &str| json!({ "type": "function", "name": name });
        let of_chat =
            json!({ "type": "allowed_tools", "allowed_tools": { "tools": [in_chat(name)] } });
        let spec = json!({ "toolSpec": { "name": "f", "inputSchema": { "json": {} } } });
        [
            (
                ANTHROPIC,
                json!({ "tools": [{ "name": "f", "input_schema": {} }], "tool_choice": { "type": "tool", "name": name } }),
            ),
            (
                CHAT,
                json!({ "tools": [in_chat("f")], "tool_choice": in_chat(name) }),
            ),
            (
                CHAT,
                json!({ "tools": [in_chat("f")], "tool_choice": of_chat }),
            ),
            (
                RESPONSES,
                json!({ "tools": [flat("f")], "tool_choice": flat(name) }),
            ),
            (
                RESPONSES,
                json!({ "tools": [flat("f")], "tool_choice": { "type": "allowed_tools", "tools": [flat(name)] } }),
            ),
            (
                GEMINI,
                json!({
                    "tools": [{ "functionDeclarations": [{ "name": "f" }] }],
                    "toolConfig": { "functionCallingConfig": { "allowedFunctionNames": [name] } },
                }),
            ),
            (
                CONVERSE,
                json!({ "toolConfig": { "tools": [spec], "toolChoice": { "tool": { "name": name } } } }),
            ),
        ]
    };
    for (path, more) in forcing("f") {
        session.greet_with(path, more).ok();
    }
    for (path, more) in forcing("other_tool") {
        let refused = session.greet_with(path, more);
        assert!(
            refused.status == 400 && refused.body.contains("other_tool"),
            "{refused:?}"
        );
    }
}

#[test]
fn openais_stricter_refusals_spare_only_what_is_plainly_for_another_vendor() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = answering(&server);
    let untyped =
        |model: &str| json!({ "model": model, "tools": [{ "function": { "name": "f" } }] });

    for (path, model) in [
        (CHAT, "mistral-large-latest"),
        (CHAT, "meta-llama/Llama-3.3-70B"),
        (CHAT, "gpt-oss-120b"),
        ("/api/paas/v4/chat/completions", "m"),
        ("/v1beta/openai/chat/completions", "m"),
    ] {
        session.greet_with(path, untyped(model)).ok();
    }
    for (path, model) in [
        (CHAT, "m"),
        (CHAT, "ft:gpt-4o:org::id"),
        ("/gateway/v1/chat/completions", "gpt-5"),
    ] {
        session
            .greet_with(path, untyped(model))
            .refused(400, "tools[0].type");
    }

    let unpaired = json!({ "model": "deepseek-chat", "messages": [{ "role": "tool", "tool_call_id": "1", "content": "" }] });
    session
        .greet_with(CHAT, unpaired)
        .refused(400, "must be a response to a preceding");
}

#[test]
fn a_path_that_no_vendor_has_is_a_miss_even_under_a_route_for_any_root() {
    let room = Room::new();
    let server = room.serve(&[]);
    for path in [
        "/api/v1/v1/chat/completions",
        "/v1/v1/messages",
        "/v1/chat/completions/chat/completions",
        "/v1/fim/completions",
        "/v1/responses/id/other",
        "/model/meta.llama3-8b/invoke",
    ] {
        let session = answering(&server);
        assert_eq!(session.greet(path, false).status, 404, "{path}");
        session.fails(&["no provider serves POST"]);
    }
}

#[test]
fn converse_refuses_a_broken_history() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = answering(&server);
    let user = |block: Value| json!({ "role": "user", "content": [block] });
    let assistant = |block: Value| json!({ "role": "assistant", "content": [block] });
    let prompt = user(json!({ "text": "Hi" }));
    let call = assistant(json!({ "toolUse": { "toolUseId": "t1", "name": "f", "input": {} } }));
    let result = user(json!({ "toolResult": { "toolUseId": "t1", "content": [{ "text": "a" }] } }));
    let forged = assistant(
        json!({ "reasoningContent": { "reasoningText": { "text": "a", "signature": "parity00" } } }),
    );
    let config =
        json!({ "tools": [{ "toolSpec": { "name": "f", "inputSchema": { "json": {} } } }] });

    let ask = |messages: Value, config: &Value| {
        session.greet_with(
            CONVERSE,
            json!({ "messages": messages, "toolConfig": config }),
        )
    };
    ask(json!([prompt, call, result]), &config).ok();
    for (messages, config, words) in [
        (json!([]), &config, "must start with a user message"),
        (json!([user(json!({ "text": "" }))]), &config, "is blank"),
        (
            json!([{ "role": "user", "content": [] }]),
            &config,
            "is empty",
        ),
        (
            json!([prompt, call, prompt]),
            &config,
            "Expected toolResult blocks at messages.2",
        ),
        (json!([result]), &config, "t1 answers none"),
        (
            json!([prompt, call, result]),
            &Value::Null,
            "toolConfig field must be defined",
        ),
        (
            json!([prompt, forged, prompt]),
            &config,
            "Invalid `signature`",
        ),
    ] {
        let refused = ask(messages, config);
        assert!(
            refused.status == 400 && refused.body.contains(words),
            "{refused:?}"
        );
        assert_eq!(
            refused.header("x-amzn-errortype"),
            Some("ValidationException")
        );
    }
    assert_eq!(server.send("POST", CONVERSE, &[], b"{}").status, 403);
}

#[test]
fn ollama_streams_lines_unless_it_is_told_not_to() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = answering(&server);
    let chat = json!({ "model": "m", "messages": [{ "role": "user", "content": "Hi" }] });
    let generate = json!({ "model": "m", "prompt": "Hi" });

    for (path, mut request, text) in [
        (OLLAMA, chat, "/message/content"),
        ("/api/generate", generate, "/response"),
    ] {
        let streamed = session.post_to(path, &request).ok();
        assert_eq!(
            streamed.header("content-type"),
            Some("application/x-ndjson")
        );
        let lines = streamed
            .body
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        let said = Vec::from_iter(lines.map(|line| json!([line.pointer(text), line["done"]])));
        assert_eq!(
            json!(said),
            json!([["One", false], ["two", false], ["", true]])
        );

        request["stream"] = json!(false);
        let whole = session.post_to(path, &request).ok().json();
        assert_eq!(
            json!([whole.pointer(text), whole["done"]]),
            json!(["Onetwo", true])
        );
    }
    session.passes();
}
