//! Requests that the official SDKs can make, but that little traffic has.

use serde_json::{Value, json};

use super::Session;
use super::apis::{ANTHROPIC, CHAT, CONVERSE, GEMINI, OLLAMA, RESPONSES, request};
use crate::support::Room;

fn user(content: Value) -> Value {
    json!({ "role": "user", "content": content })
}

/// The request is answered, and the one that differs from it only by `spoiling` is refused.
#[track_caller]
fn is_served_unless(path: &str, more: Value, spoiling: Value) {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "text": "Hi", "times": "any" }));

    let mut body = request(path, "Hello", more);
    session.post_to(path, &body).ok();
    for (name, value) in spoiling.as_object().unwrap() {
        body[name] = value.clone();
    }
    assert_eq!(session.post_to(path, &body).status, 400, "{body}");
}

#[test]
fn anthropic_takes_threads_settings_in_a_message_and_an_interleaved_budget() {
    let result = json!([{ "type": "tool_result", "tool_use_id": "a", "content": "18" }]);
    is_served_unless(
        ANTHROPIC,
        json!({ "thread": { "type": "continue" }, "messages": [user(result)] }),
        json!({ "thread": { "type": "create" } }),
    );

    let without_content = |role| json!({ "messages": [user(json!("Hi")), { "role": role }] });
    is_served_unless(
        ANTHROPIC,
        without_content("system"),
        without_content("assistant"),
    );

    let thinking = json!({ "type": "enabled", "budget_tokens": 4000 });
    let beta = ["interleaved-thinking-2025-05-14"];
    is_served_unless(
        ANTHROPIC,
        json!({ "max_tokens": 2000, "thinking": thinking, "anthropic_beta": beta }),
        json!({ "anthropic_beta": [] }),
    );
}

#[test]
fn openai_takes_a_request_that_has_its_model_or_its_call_elsewhere() {
    is_served_unless(
        RESPONSES,
        json!({ "model": null, "prompt": { "id": "pmpt_1" } }),
        json!({ "prompt": null }),
    );

    let output = |name| json!({ "input": [{ "type": "function_call_output", "name": name, "output": "18" }] });
    is_served_unless(RESPONSES, output(Some("f")), output(None));

    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "text": "Hi", "when": { "model": "a/b" } }));
    let listing = request(
        CHAT,
        "Hello",
        json!({ "model": null, "models": ["a/b", "c/d"] }),
    );
    session.post_to(CHAT, &listing).refused(400, "model");
    session.post_to("/api/v1/chat/completions", &listing).ok();

    let unnamed = json!({ "input": "Hello" });
    session.post_to("/v1/responses/input_tokens", &unnamed).ok();
    let wide = json!({ "input": "Hello", "dimensions": 3072 });
    session
        .post_to("/openai/deployments/mine/embeddings?api-version=1", &wide)
        .ok();
}

#[test]
fn openai_refuses_a_root_without_a_type_and_a_forced_call_with_no_tools() {
    let format = |model: &str, schema: Value| {
        let named = json!({ "name": "f", "strict": true, "schema": schema });
        json!({ "model": model, "response_format": { "type": "json_schema", "json_schema": named } })
    };
    let sound = json!({ "type": "object", "additionalProperties": false });
    for model in ["m", "ft:o4-mini:acme::x"] {
        for root in [json!({ "anyOf": [sound] }), json!({ "properties": {} })] {
            is_served_unless(CHAT, format(model, sound.clone()), format(model, root));
        }
    }
    is_served_unless(
        CHAT,
        json!({ "tool_choice": "none" }),
        json!({ "tool_choice": "required" }),
    );
}

#[test]
fn the_tools_that_are_offered_follow_the_changes_in_the_conversation() {
    let tool = |name| json!({ "name": name, "input_schema": { "type": "object" } });
    let changes = json!([
        { "type": "tool_addition", "tool": { "type": "tool_definition", "definition": tool("new") } },
        { "type": "tool_removal", "tool": { "type": "tool_reference", "name": "old" } },
    ]);
    let messages = json!({
        "tools": [tool("old")],
        "tool_choice": { "type": "tool", "name": "new" },
        "messages": [user(json!("Hi")), { "role": "system", "content": changes }],
    });

    let function = |name| json!({ "type": "function", "name": name });
    let responses = |update: Value| {
        json!({
            "tools": [function("old")],
            "tool_choice": function("new"),
            "input": [{ "type": "configuration_update", "tools": update }, user(json!("Hi"))],
        })
    };
    let room = Room::new();
    let server = room.serve(&[]);
    for (path, more) in [
        (ANTHROPIC, messages),
        (
            RESPONSES,
            responses(json!({ "add": [function("new")], "remove": [function("old")] })),
        ),
        (
            RESPONSES,
            responses(json!({ "replace": [function("new")] })),
        ),
    ] {
        let session = Session::open(&server);
        session.reply(json!({ "text": "Old.", "when": { "tool_offered": "old" }, "times": "any" }));
        session.reply(json!({ "text": "New.", "when": { "tool_offered": "new" } }));
        session.greet_with(path, more).ok();
        session.passes();
    }
}

#[test]
fn warming_a_cache_takes_no_reply() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "text": "Hi" }));

    let warming = json!({ "prompt_cache_options": { "prewarm": true } });
    assert_eq!(
        session.greet_with(RESPONSES, warming).ok().json()["output"],
        json!([])
    );
    session.fails(&["reply 1 was left unused"]);
}

#[test]
fn gemini_serves_tuned_models_gateways_and_vertexs_list() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    for place in [
        "/v1beta/tunedModels",
        "/gateway/v1beta/models",
        "/v1/projects/p/locations/l/endpoints",
        "/v1/projects/p/locations/l/publishers/meta/models",
    ] {
        session.reply(json!({ "text": "Hi", "when": { "model": "mine" } }));
        let body = request(GEMINI, "Hello", json!({}));
        session
            .post_to(&format!("{place}/mine:generateContent"), &body)
            .ok();
    }
    session.passes();
}

#[test]
fn a_fallback_to_another_model_is_no_retry_of_a_reply_for_one_model() {
    let room = Room::new();
    let server = room.serve(&[]);
    let statuses = |session: &Session| {
        ["big", "small"].map(|model| session.greet_with(CHAT, json!({ "model": model })).status)
    };

    let session = Session::open(&server);
    session.reply(json!({ "when": { "model": "big" }, "faults": [{ "status": 503 }] }));
    session.reply(json!({ "when": { "model": "small" }, "text": "Hi" }));
    assert_eq!(statuses(&session), [503, 200]);
    session.passes();

    let session = Session::open(&server);
    let once = json!([{ "status": 503, "attempts": [1] }]);
    session.reply(json!({ "when": { "model": "big" }, "text": "Hi", "faults": once }));
    assert_eq!(statuses(&session), [503, 400]);
    session.fails(&["found no answer", "no retry came"]);
}

#[test]
fn a_window_counts_all_text_and_no_media() {
    let long = "word ".repeat(200);
    let image = format!("data:image/png;base64,{}", "A".repeat(4000));
    let call = json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": "a", "name": "f", "input": {} }] });
    let result =
        |block| user(json!([{ "type": "tool_result", "tool_use_id": "a", "content": [block] }]));
    let picture = json!({ "type": "image", "source": { "type": "base64", "data": image } });
    let text = json!({ "type": "text", "text": long });
    let ollamas_call = json!({ "function": { "name": "f", "arguments": { "a": long } } });

    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "text": "Fits.", "context_window": 50, "times": "any" }));
    for (path, more, status) in [
        (
            ANTHROPIC,
            json!({ "messages": [call, result(picture)] }),
            200,
        ),
        (ANTHROPIC, json!({ "messages": [call, result(text)] }), 400),
        (
            CHAT,
            json!({ "messages": [user(json!([{ "type": "image_url", "image_url": { "url": image } }]))] }),
            200,
        ),
        (
            RESPONSES,
            json!({ "input": [user(json!([{ "type": "input_image", "image_url": image }]))] }),
            200,
        ),
        (
            RESPONSES,
            json!({ "input": [{ "type": "apply_patch_call", "operation": { "diff": long } }] }),
            400,
        ),
        (
            CONVERSE,
            json!({ "messages": [user(json!([{ "guardContent": { "text": { "text": long } } }]))] }),
            400,
        ),
        (
            OLLAMA,
            json!({ "messages": [{ "role": "assistant", "tool_calls": [ollamas_call] }] }),
            400,
        ),
    ] {
        let answer = session.greet_with(path, more);
        assert_eq!(answer.status, status, "{path}: {answer:?}");
    }
    session.passes();
}
