//! An added pack is a stranger's: what it may not do, and what it does only when it is named.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Repository, User, says};
use crate::guests::Guest;
use crate::support::{Serving, repo, run};

const RUNS_A_COMMAND: &str = include_str!("../wrong_agents/scripts/shell.toml");

fn serve(user: &User, flags: &[&str]) -> Serving {
    Serving::start(user.command(&["serve"]).args(flags))
}

#[test]
fn outside_the_seal_an_added_scripts_tool_calls_need_allowing() {
    let user = Repository::new("checks", &[("tide.toml", RUNS_A_COMMAND)]).added();
    user.parity(&["run", "--seal", "on"]).exits(0);
    let unsealed = user.parity(&["run", "--seal", "off"]);
    unsealed.exits(1).prints("pass --allow-tools shell");
    user.parity(&["run", "--seal", "off", "--allow-tools", "shell"])
        .exits(0);

    let refused = serve(&user, &["--agent", "reference"]).ask("tide");
    refused.refused(400, "pass --allow-tools shell");
    let allowing = serve(&user, &["--agent", "reference", "--allow-tools", "shell"]);
    assert!(allowing.ask("tide").ok().body.contains("tide.txt"));

    // The user's own copy of the same script is not held to this.
    let author = User::new();
    author.room.write("own/tide.toml", RUNS_A_COMMAND);
    author
        .parity(&["run", "--seal", "off", "--scenarios", "own"])
        .exits(0);
}

#[test]
fn where_there_is_no_seal_an_added_pack_is_refused() {
    let user = Repository::new("checks", &[("a.toml", says("a"))]).added();
    let ran = run(user.command(&["run"]).env("PATH", "/nonexistent"));
    ran.exits(2).warns("a/a is not built in");
}

#[test]
fn no_settings_file_allows_a_tool_or_names_a_provider() {
    let files = [
        ("tide.toml", RUNS_A_COMMAND),
        ("parity.toml", "seal = 'off'"),
    ];
    let user = Repository::new("checks", &files).added();
    assert!(!user.cached_pack().join("parity.toml").exists());

    for key in ["allow-tools", "seal", "providers", "redactor", "plain-http"] {
        user.room.write("parity.toml", format!("{key} = 'all'"));
        user.is_refused(&["run"], "this file can set only");
    }

    // To name the pack's folder does not make its scripts the user's own.
    let settings = format!("scenarios = [{:?}]", user.cached_pack());
    user.room.write("parity.toml", settings);
    let answer = serve(&user, &["--agent", "reference"]).ask("tide");
    answer.refused(400, "pass --allow-tools shell");
}

#[test]
fn an_added_pack_cannot_take_a_built_in_name() {
    let named = |name: &str| format!("name = {name:?}\n{}", says("a")).into_bytes();
    let provider = Guest::provider("/v9/*", json!({ "status": 201 })).bytes();
    let redactor = std::fs::read(repo("tests/guests/unruly-redactor.wasm")).unwrap();
    let user = User::new();
    for (pack, file, bytes, name) in [
        ("checks", "claw.toml", named("mine"), "claw"),
        (
            "checks",
            "a.toml",
            named("streaming_text"),
            "streaming_text",
        ),
        ("checks", "a.toml", named("Portable"), "Portable"),
        ("resilience", "a.toml", named("mine"), "resilience"),
        ("checks", "anthropic.wasm", provider, "anthropic"),
        ("checks", "strict.wasm", redactor, "strict"),
    ] {
        let source = Repository::new(pack, &[(file, bytes)]);
        let words = format!("has the name {name:?}, which is built in");
        user.is_refused(&["add", &source.source()], &words);
    }
}

#[test]
fn nor_can_it_through_a_lock_that_was_written_by_hand() {
    let script = says("Replaced");
    let repository = Repository::new("checks", &[("streaming_text.toml", &script)]);
    let hash = hex::encode(Sha256::digest(&script));
    let digest = hex::encode(Sha256::digest(format!("{hash}  streaming_text.toml\n")));
    let lock = format!(
        "version = 1\n[[pack]]\nsource = {:?}\nrevision = {:?}\ndigest = 'sha256:{digest}'\n\
         files.'streaming_text.toml' = {hash:?}",
        repository.source(),
        repository.git(&["rev-parse", "HEAD"])
    );
    let user = User::new();
    user.room.write("parity.lock", lock);
    user.parity(&["fetch"]).exits(0);

    user.is_refused(&["run", "claw"], "which is built in");
    let server = serve(&user, &[]);
    assert!(
        server
            .ask("streaming_text")
            .said()
            .starts_with("Mock streaming")
    );
    assert!(server.stderr().contains("which is built in"));
}

#[test]
fn two_packs_cannot_both_have_a_scenario() {
    let user = Repository::new("one", &[("a.toml", says("one"))]).added();
    let other = Repository::new("two", &[("a.toml", says("two"))]);
    user.is_refused(&["add", &other.source()], "both define the scenario \"a\"");

    user.room.write("own/a.toml", says("own"));
    user.is_refused(&["run", "--scenarios", "own"], "rename your own");
}

#[test]
fn a_provider_is_used_only_when_it_is_named() {
    let provider = Guest::provider("/v9/*", json!({ "status": 201 })).bytes();
    let repository = Repository::new("wires", &[("acme.wasm", provider)]);
    let user = User::new();
    user.parity(&["add", &repository.source()])
        .exits(0)
        .prints("POST /v9/*")
        .prints("writes the raw bytes")
        .prints("--providers acme");

    let status = |flags| serve(&user, flags).post("/v9/talk", &json!({})).status;
    assert_eq!(status(&[]), 404);
    assert_eq!(status(&["--providers", "acme"]), 201);
    assert_eq!(status(&["--providers", "wires"]), 201);

    let colleague = user.colleague();
    colleague.parity(&["list"]).exits(0);
    colleague.is_refused(&["list", "--providers", "acme"], "`parity fetch`");
    let import = ["import", "in.har", "out.json", "--providers", "acme"];
    colleague.parity(&import).exits(2).warns("`parity fetch`");

    // A lock that calls it a scenario pack does not get it loaded.
    let unmarked = user.lock().replace("providers = [\"acme.wasm\"]", "");
    user.room.write("parity.lock", unmarked);
    user.is_refused(&["list"], "it is a provider component, not a scenario");
}

#[test]
fn a_redactor_is_used_only_when_it_is_named() {
    let redactor = std::fs::read(repo("tests/guests/unruly-redactor.wasm")).unwrap();
    let repository = Repository::new("rules", &[("lax.wasm", redactor)]);
    let user = User::new();
    user.parity(&["add", &repository.source()])
        .exits(0)
        .prints("sees your secrets")
        .prints("--redactor lax");

    let input = user.room.write("input", r#"{"password": "hunter2"}"#);
    let masked = |flags: &[&str]| {
        let input = std::fs::File::open(&input).unwrap();
        let ran = run(user.command(&["redact"]).args(flags).stdin(input));
        let printed: Value = serde_json::from_str(&ran.exits(0).stdout).unwrap();
        printed["masked"]["password"].clone()
    };
    assert_ne!(masked(&[]), "hunter2");
    assert_eq!(masked(&["--redactor", "lax"]), "hunter2");

    std::fs::write(user.cached_pack().join("lax.wasm"), "changed").unwrap();
    user.is_refused(&["redact", "--redactor", "lax"], "does not have the digest");
}
