//! The reference agent against a scripted server that shares no code with it or with the providers.

mod history;
mod model;
mod streams;
mod tools;

use serde_json::json;

use crate::support::{Room, run};
use model::{Model, Output, answer, events, sse, text_events, tool_call};

#[test]
fn counts_tokens_before_each_streamed_turn_and_gives_an_account() {
    let room = Room::new();
    room.write("note.txt", "alpha\n");
    let model = Model::start([
        tool_call("read_file", json!({ "path": "note.txt" })),
        answer("done"),
    ]);
    let output = model
        .ask(&room, &["--allowedTools", "read_file,bash"])
        .exits(0)
        .output();

    assert_eq!(
        model.paths(),
        ["/v1/messages/count_tokens", "/v1/messages"].repeat(2)
    );
    let request = &model.turns()[0];
    assert_eq!(
        [&request["model"], &request["stream"]],
        [&json!("claude-sonnet-4-6"), &json!(true)]
    );
    let offered: Vec<_> = request["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| &tool["name"])
        .collect();
    assert_eq!(offered, ["read_file", "bash"]);
    assert_eq!(
        [&output["message"], &output["iterations"]],
        [&json!("done"), &json!(2)]
    );
    assert_eq!(
        output["tool_uses"],
        json!([{ "id": "id0", "name": "read_file", "input": r#"{"path":"note.txt"}"# }])
    );
    assert_eq!(
        output["tool_results"][0]["output"],
        model.turns()[1]["messages"][2]["content"][0]["content"]
    );
    assert_eq!(
        [
            &output["usage"]["input_tokens"],
            &output["usage"]["output_tokens"]
        ],
        [20, 10]
    );
    assert_eq!(output.get("auto_compaction"), Some(&json!(null)));
}

#[test]
fn control_characters_are_escaped_in_text_and_intact_in_json() {
    let room = Room::new();
    let text = "a\u{1b}[2J\u{9b}b";
    let model = Model::start([answer(text), answer(text)]);
    assert_eq!(
        run(&mut model.command(&room, &[])).exits(0).stdout,
        "a\\u{1b}[2J\\u{9b}b\n"
    );
    assert_eq!(model.ask(&room, &[]).output()["message"], text);
}

#[test]
fn prices_usage_by_model() {
    let mut stream = events(text_events(0, "hi"), "end_turn");
    stream[0]["message"]["usage"] = json!({
        "input_tokens": 100_000, "output_tokens": 1,
        "cache_creation_input_tokens": 20_000, "cache_read_input_tokens": 50_000,
    });
    let last = stream.len() - 2;
    stream[last]["usage"] = json!({ "input_tokens": null, "output_tokens": 2000 });
    for (name, cost) in [
        ("sonnet", json!("$0.4200")),
        ("haiku", json!("$0.1400")),
        ("other", json!(null)),
    ] {
        let output = Model::start([sse(&stream)])
            .ask(&Room::new(), &["--model", name])
            .exits(0)
            .output();
        assert_eq!(output["estimated_cost"], cost, "{name}");
    }
}

#[test]
fn ignores_proxy_variables() {
    let model = Model::start([answer("direct")]);
    let proxy = Model::start([]);
    run(model
        .command(&Room::new(), &[])
        .env("http_proxy", &proxy.url)
        .env("ALL_PROXY", &proxy.url))
    .exits(0);
    assert!(proxy.paths().is_empty());
}

#[test]
fn a_bad_set_up_is_refused_before_any_request() {
    let room = Room::new();
    let model = Model::start([]);
    run(model.command(&room, &[]).env_remove("ANTHROPIC_BASE_URL"))
        .exits(2)
        .warns("--base-url");
    run(model
        .command(&room, &[])
        .env("ANTHROPIC_BASE_URL", "no-scheme"))
    .exits(2)
    .warns("starts with http://");
    model
        .ask(&room, &["--allowedTools", "read_fiel"])
        .exits(2)
        .warns("the nearest is \"read_file\"");
    model
        .ask(&room, &["--idle-timeout", "0"])
        .exits(2)
        .warns("above 0");
    model
        .ask(&room, &["--resume", "../up"])
        .exits(2)
        .warns("only letters");
    model
        .ask(&room, &["--resume", "gone"])
        .exits(2)
        .warns("gone.jsonl");
    room.write("config/settings.json", "{");
    model
        .ask(&room, &[])
        .exits(2)
        .warns("settings.json is not valid");
    assert!(model.paths().is_empty());
}

#[test]
fn gives_up_on_a_model_that_never_stops_calling_tools() {
    let model = Model::start(vec![tool_call("read_file", json!({ "path": "none" })); 5]);
    model
        .ask(&Room::new(), &["--max-iterations", "3"])
        .exits(1)
        .warns("no answer after 3 turns");
    assert_eq!(model.turns().len(), 3);
}
