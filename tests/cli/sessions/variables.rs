//! The variables that providers declare, as a session and a wrapped command get them.

use serde_json::{Value, json};

use crate::guests::Guest;
use crate::support::{Room, run};

const FAKE_KEY: &str = "test-parity-key";

/// A room whose folder `p` has one provider, which declares these variables.
fn room_with(file: &str, variables: Value) -> Room {
    let room = Room::new();
    let provider = Guest::provider("/acme/chat", json!({ "status": 200 }));
    room.write(file, provider.declaring("variables", variables).bytes());
    room
}

fn acme() -> Room {
    let variables = json!({
        "base_urls": { "ACME_BASE_URL": "/acme" },
        "keys": ["ACME_API_KEY"],
        "other_keys": ["ACME_TOKEN", "OPENAI_API_KEY"],
    });
    room_with("p/acme.wasm", variables)
}

#[test]
fn a_session_gets_the_variables_of_every_provider() {
    let room = acme();
    let server = room.serve(&["--providers", "p"]);
    let opened = server.post("/_parity/sessions", &json!({})).ok().json();
    let url = opened["url"].as_str().unwrap();

    let env = &opened["env"];
    assert_eq!(env["PARITY_URL"], url);
    assert_eq!(env["ACME_BASE_URL"], format!("{url}/acme"));
    assert_eq!(env["ACME_API_KEY"], FAKE_KEY);
    assert_eq!(env["GEMINI_API_BASE"], url);
    assert_eq!(env["GOOGLE_GENERATIVE_AI_API_KEY"], FAKE_KEY);
    assert_eq!(env["OPENAI_API_TYPE"], "openai");

    let unset = opened["unset"].as_array().unwrap();
    assert!(unset.contains(&json!("ACME_TOKEN")));
    assert!(unset.contains(&json!("ANTHROPIC_AUTH_TOKEN")));
    for name in unset {
        assert!(env.get(name.as_str().unwrap()).is_none(), "{name}");
    }
}

#[test]
fn a_command_gets_a_dropped_in_providers_variables_and_loses_its_keys() {
    let script =
        "echo ${ACME_BASE_URL#$PARITY_URL} $ACME_API_KEY $ACME_TOKEN $GOOGLE_GENERATIVE_AI_API_KEY";
    let room = acme();
    let mut command = room.command(&["exec", "--providers", "p", "--", "sh", "-c", script]);
    for name in ["ACME_API_KEY", "ACME_TOKEN", "GOOGLE_GENERATIVE_AI_API_KEY"] {
        command.env(name, "real");
    }
    assert_eq!(
        run(&mut command).exits(0).stdout,
        format!("/acme {FAKE_KEY} {FAKE_KEY} {FAKE_KEY}\n")
    );
}

#[test]
fn a_provider_that_replaces_a_built_in_one_leaves_its_variables() {
    let room = room_with("p/anthropic.wasm", json!({}));
    let script = "echo $ANTHROPIC_API_KEY";
    let ran = room.parity(&["exec", "--providers", "p", "--", "sh", "-c", script]);
    ran.exits(0).prints(FAKE_KEY);
}

#[test]
fn a_preset_gives_way_to_the_users_value() {
    let room = Room::new();
    let mut command = room.command(&["exec", "--", "sh", "-c", "echo $OPENAI_API_TYPE"]);
    assert_eq!(run(&mut command).exits(0).stdout, "openai\n");
    command.env("OPENAI_API_TYPE", "azure");
    assert_eq!(run(&mut command).exits(0).stdout, "azure\n");
}

#[test]
fn a_provider_may_declare_only_base_urls_and_keys() {
    let base_url = |name: &str, path: &str| json!({ "base_urls": { name: path } });
    let preset = json!({ "name": "PATH", "value": "/tmp", "beside_key": "OPENAI_API_KEY" });
    let too_many = vec!["ACME_KEY"; 101];
    for (variables, words) in [
        (base_url("PATH", ""), "cannot hold a base URL"),
        (base_url("HTTPS_PROXY", ""), "cannot hold a base URL"),
        (base_url("PATH=A_BASE_URL", ""), "cannot hold a base URL"),
        (base_url("PARITY_BASE_URL", ""), "cannot hold a base URL"),
        (
            base_url("A_BASE_URL", "@host.invalid"),
            "cannot have the path",
        ),
        (base_url("A_BASE_URL", "0"), "cannot have the path"),
        (base_url("A_BASE_URL", "/../other"), "cannot have the path"),
        (json!({ "keys": ["LD_PRELOAD"] }), "cannot hold a key"),
        (json!({ "other_keys": ["HOME"] }), "cannot hold a key"),
        (json!({ "presets": [preset] }), "only base URLs and keys"),
        (json!({ "keys": too_many }), "over 100 variables"),
    ] {
        let room = room_with("p/acme.wasm", variables);
        let ran = room.parity(&["exec", "--providers", "p", "--", "true"]);
        ran.exits(2).warns(words);
    }
}
