//! Which scenario answers a request, from which turn, and as which attempt.

use serde_json::{Value, json};

use super::{Session, chat, with};
use crate::guests::message;
use crate::support::{Room, Serving};

fn serve(scripts: &[(&str, &str)]) -> (Room, Serving) {
    let room = Room::new();
    for (name, text) in scripts {
        room.write(&format!("scenarios/{name}.toml"), text);
    }
    let server = room.serve(&["--scenarios", "scenarios"]);
    (room, server)
}

fn tools(name: &str) -> Value {
    json!([{ "name": name, "input_schema": { "type": "object" } }])
}

#[test]
fn a_sessions_scenario_comes_after_a_token_and_before_a_when() {
    let (_room, server) = serve(&[
        ("own", "turn = [{ text = 'own' }]"),
        (
            "rain",
            "when.prompt_contains = 'rain'\nturn = [{ text = 'wet' }]",
        ),
    ]);
    let session = Session::open_with(&server, &json!({ "scenario": "own" }));
    assert_eq!(session.ask("Will it rain?").said(), "own");
    assert_eq!(session.ask("PARITY_SCENARIO:rain").said(), "wet");
    assert_eq!(Session::open(&server).ask("Will it rain?").said(), "wet");
    session.passes();
}

#[test]
fn a_script_is_chosen_by_a_pattern_a_system_prompt_or_a_tool() {
    let (_room, server) = serve(&[
        (
            "pattern",
            "when.prompt_matches = '^No\\. \\d+'\nturn = [{ text = 'pattern' }]",
        ),
        (
            "system",
            "when.system_contains = 'French'\nturn = [{ text = 'system' }]",
        ),
        (
            "tool",
            "when.tool_offered = 'look'\nturn = [{ text = 'tool' }]",
        ),
        (
            "both",
            "when = { tool_offered = 'look', system_contains = 'Greek' }\nturn = [{ text = 'both' }]",
        ),
    ]);
    let ask = |request: Value| server.post("/v1/messages", &request);
    let looking = || with(message("Hi"), "tools", tools("look"));
    assert_eq!(ask(message("No. 5")).said(), "pattern");
    assert_eq!(
        ask(with(message("Hi"), "system", json!("In French"))).said(),
        "system"
    );
    assert_eq!(ask(looking()).said(), "tool");
    assert_eq!(
        ask(with(looking(), "system", json!("In Greek"))).said(),
        "both"
    );
    ask(with(looking(), "system", json!("In French"))).refused(400, "fits the `when` of both");
    ask(message("No. five")).refused(400, "pattern/pattern, which wants a prompt matching");
}

#[test]
fn a_repeated_word_restarts_a_script_only_after_its_end_or_another_scenario() {
    let three_turns = "turn = [{ text = 'one' }, { text = 'two' }, { text = 'three' }]";
    let (_room, server) = serve(&[
        (
            "rain",
            &format!("when.prompt_contains = 'rain'\n{three_turns}"),
        ),
        (
            "news",
            "when.prompt_contains = 'news'\nturn = [{ text = 'none' }]",
        ),
    ]);
    for (texts, expected) in [
        (&["rain", "one", "rain"][..], "two"),
        (&["rain", "one", "and then", "two", "rain"], "three"),
        (
            &["rain", "one", "rain", "two", "rain", "three", "rain"],
            "one",
        ),
        (&["rain", "one", "news", "none", "rain"], "one"),
        (&["hello", "hello", "rain"], "one"),
    ] {
        let said = server.post("/v1/messages", &chat(texts)).said();
        assert_eq!(said, expected, "{texts:?}");
    }
}

#[test]
fn only_the_same_system_prompt_tools_and_history_make_a_retry() {
    let flaky = "when.prompt_contains = 'Go'\n\
                 turn = [{ text = 'ok', faults = [{ status = 529, attempts = [1] }] }]";
    let (_room, server) = serve(&[("flaky", flaky)]);
    // With a token, a provider reads only the conversation's end at first.
    for prompt in ["Go", "PARITY_SCENARIO:flaky"] {
        let base = || with(chat(&["Before", "Yes", prompt]), "system", json!("One"));
        for request in [
            base(),
            with(base(), "system", json!("Two")),
            with(base(), "tools", tools("look")),
            with(chat(&["Other", "Yes", prompt]), "system", json!("One")),
        ] {
            assert_eq!(
                server.post("/v1/messages", &request).status,
                529,
                "{request}"
            );
            let retry = with(request, "model", json!("fallback"));
            assert_eq!(server.post("/v1/messages", &retry).status, 200, "{retry}");
        }
    }
}
