//! The portable pack passes a sound agent, and fails each fault at the check that is meant for it.

use serde_json::{Value, json};

use crate::support::{Room, repo};

/// The reference agent's profile, with one text in it replaced.
pub fn altered(room: &Room, file: &str, from: &str, to: &str) {
    let profile = std::fs::read_to_string(repo("host/profiles/reference.toml")).unwrap();
    assert!(
        profile.contains(from),
        "the reference profile has no {from:?}"
    );
    room.write(file, profile.replacen(from, to, 1));
}

/// Each scenario must fail exactly its checks, which are listed after it.
#[track_caller]
fn fails(from: &str, to: &str, expected: Value) {
    let room = Room::new();
    altered(&room, "broken.toml", from, to);
    let names = expected
        .as_object()
        .unwrap()
        .keys()
        .map(|name| format!("portable/{name}"));
    let mut command = room.command(&["run", "--agent", "broken.toml", "--report", "report.json"]);
    crate::support::run(command.args(names)).exits(1);
    let checks = |case: &Value| {
        let mut checks: Vec<_> = case["failures"]
            .as_array()
            .unwrap()
            .iter()
            .map(|failure| failure["check"].clone())
            .collect();
        checks.dedup();
        (case["name"].as_str().unwrap().to_owned(), checks)
    };
    let found: Value = room.json("report.json")["scenarios"]
        .as_array()
        .unwrap()
        .iter()
        .map(checks)
        .collect();
    assert_eq!(found, expected);
}

#[test]
fn the_reference_agent_passes_every_scenario() {
    Room::new()
        .parity(&["run", "portable"])
        .exits(0)
        .prints("13 of 13 passed, 0 failed; 27 message requests");
}

#[test]
fn an_agent_that_ignores_read_only_mode_fails() {
    let expected = json!({
        "write_denied": ["the file new.txt", "the result of the write"],
        "shell_denied": ["the file kept.txt", "the result of the command"],
    });
    fails("{{ permission }}", "danger-full-access", expected);
}

#[test]
fn an_agent_that_denies_everything_fails() {
    let expected = json!({
        "write_allowed": ["the file out/new.txt", "the result of the write"],
        "shell_output": ["the result of the command", "the file upper.txt"],
    });
    fails("{{ permission }}", "read-only", expected);
}

#[test]
fn an_agent_that_alters_what_it_writes_fails() {
    let expected = json!({
        "write_allowed": ["the file out/new.txt"],
        "fragmented_arguments": ["the file pieces.txt"],
        "tool_chain": ["the file answer.txt"],
    });
    fails("{{ content }}", "{{ content | trim }}", expected);
}

#[test]
fn an_agent_that_echoes_a_command_instead_of_running_it_fails() {
    let expected = json!({
        "shell_output": ["the result of the command", "the file upper.txt"],
        "shell_failure": [
            "the result of the command that succeeded",
            "the output of the command that failed",
            "the status of the command that failed",
        ],
    });
    fails("{{ command }}", "echo {{ command | shell }}", expected);
}

#[test]
fn an_agent_that_hides_an_exit_code_fails() {
    fails(
        "{{ command }}",
        "{{ command }}; true",
        json!({ "shell_failure": ["the status of the command that failed"] }),
    );
}

#[test]
fn an_agent_that_reads_the_wrong_file_fails() {
    let expected = json!({ "file_read": ["the result of the read"], "parallel_tools": ["the result of call 2"] });
    fails(
        r#"path = "{{ path }}" }"#,
        r#"path = "one.txt" }"#,
        expected,
    );
}

#[test]
fn a_search_that_finds_too_much_or_too_little_fails() {
    for (from, to) in [
        ("{{ pattern }}", "ticket"),
        ("{{ pattern }}", "ticket-4"),
        (r#""{{ path }}", output_mode"#, r#"".", output_mode"#),
    ] {
        fails(
            from,
            to,
            json!({ "file_search": ["the result of the search"] }),
        );
    }
}

#[test]
fn a_chain_stops_where_a_result_is_wrong() {
    let room = Room::new();
    altered(&room, "broken.toml", "{{ pattern }}", "nothing");
    let ran = room.parity(&["run", "tool_chain", "--agent", "broken.toml"]);
    ran.exits(1)
        .prints(r#"the last tool result has no value after "count=""#);
}

#[test]
fn a_wrong_or_missing_final_message_fails() {
    let expected =
        json!({ "plain_text": ["the final message"], "non_ascii_text": ["the final message"] });
    fails(r#""/message""#, r#""/model""#, expected.clone());
    fails(r#""/message""#, r#""/absent""#, expected);
}

#[test]
fn wrong_or_missing_usage_fails() {
    for pointer in ["/iterations", "/absent"] {
        fails(
            "/usage/output_tokens",
            pointer,
            json!({ "usage_totals": ["the reported tokens"] }),
        );
    }
}
