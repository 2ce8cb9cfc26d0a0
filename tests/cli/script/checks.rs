//! Each check of a script, where it holds and where it does not.

use serde_json::Value;

use crate::support::{PARITY, Room};

const SCRIPT: &str = r#"
[setup]
files = { "note.txt" = "alpha\n" }
[[turn]]
tools = [{ use = "read", path = "note.txt" }, { use = "read", path = "none.txt" }]
usage = { input_tokens = 1, output_tokens = 2 }
[[turn]]
text = "All done."
usage = { input_tokens = 10, output_tokens = 20 }
[expect]
"#;

/// An expectation that holds, one that does not, and the check that then fails.
const EXPECTATIONS: &[(&str, &str, &str)] = &[
    (
        "final_equals = 'All done.'",
        "final_equals = 'All'",
        "the final message",
    ),
    (
        "final_contains = ['All', 'done']",
        "final_contains = ['All', 'Done']",
        "the final message",
    ),
    (
        "final_lacks = 'alpha'",
        "final_lacks = 'done'",
        "the final message",
    ),
    (
        "stdout_contains = 'iterations'",
        "stdout_contains = 'zebra'",
        "stdout",
    ),
    ("stderr_equals = ''", "stderr_contains = 'done'", "stderr"),
    (
        "model_contains = 'sonnet'",
        "model_lacks = 'sonnet'",
        "the requested model",
    ),
    (
        "files.'note.txt' = \"alpha\\n\"",
        "files.'note.txt' = 'alpha'",
        "the file note.txt",
    ),
    (
        "files.'note.txt'.contains = 'lph'",
        "files.'note.txt'.contains = 'beta'",
        "the file note.txt",
    ),
    (
        "files.'note.txt'.lacks = 'beta'",
        "files.'none.txt'.lacks = 'beta'",
        "the file none.txt",
    ),
    (
        "absent = 'none.txt'",
        "absent = './note.txt'",
        "the file note.txt",
    ),
    (
        "results = [{ contains = 'alpha' }]",
        "results = [{ index = 1, contains = 'alpha' }]",
        "tool result 1",
    ),
    (
        "results = [{ index = 1, is_error = true }]",
        "results = [{ is_error = true }]",
        "tool result 0",
    ),
    ("requests = 2", "requests = 3", "the number of requests"),
    (
        "attempts = [1, 1]",
        "attempts = [1, 2]",
        "the attempts at each turn",
    ),
    (
        "streamed = true",
        "streamed = false",
        "whether requests are streamed",
    ),
    (
        "usage = { input_tokens = 11, output_tokens = 22 }",
        "usage = { input_tokens = 11, output_tokens = 20 }",
        "the reported usage",
    ),
    ("exit_code = 0", "exit_code = 3", "the exit code"),
];

/// Runs the scripts `s/it-*.toml`, and returns the checks that failed in each, in the order of their names.
fn failed(room: &Room, args: &[&str]) -> Vec<Vec<String>> {
    let ran = room.parity(
        &[
            &["run", "it-*", "--scenarios", "s", "--report", "report.json"],
            args,
        ]
        .concat(),
    );
    assert!(matches!(ran.code, Some(0 | 1)), "{}", ran.stderr);
    let checks = |case: &Value| {
        assert_ne!(case["status"], "skip");
        case["failures"]
            .as_array()
            .unwrap()
            .iter()
            .map(|failure| failure["check"].as_str().unwrap().to_owned())
            .collect()
    };
    room.json("report.json")["scenarios"]
        .as_array()
        .unwrap()
        .iter()
        .map(checks)
        .collect()
}

#[test]
fn each_expectation_can_hold_and_can_fail() {
    let room = Room::new();
    for (index, (holds, fails, _)) in EXPECTATIONS.iter().enumerate() {
        room.write(
            &format!("s/it-{index:02}-a.toml"),
            format!("{SCRIPT}{holds}"),
        );
        room.write(
            &format!("s/it-{index:02}-b.toml"),
            format!("{SCRIPT}{fails}"),
        );
    }
    let expected: Vec<_> = EXPECTATIONS
        .iter()
        .flat_map(|(.., check)| [vec![], vec![*check]])
        .collect();
    assert_eq!(failed(&room, &[]), expected);
}

#[test]
fn a_run_that_stops_early_fails() {
    let room = Room::new();
    room.write(
        "s/it-a.toml",
        "[[turn]]\ntext = 'one'\n[[turn]]\ntext = 'two'",
    );
    // Any exit will do, and still the call must be answered.
    room.write(
        "s/it-b.toml",
        "setup.any_exit = true\n[[turn]]\ntools = [{ use = 'read', path = 'a' }]",
    );
    let failed = failed(&room, &[]);
    assert_eq!(failed[0], ["the turns"]);
    assert!(failed[1].contains(&"the tool results".into()), "{failed:?}");
}

#[test]
fn an_agent_that_shows_other_words_than_the_model_fails() {
    let room = Room::new();
    room.write("s/it-a.toml", SCRIPT);
    for (edit, expected) in [
        ("s/zebra//", vec![]),
        ("s/done/gone/", vec!["the final message"]),
        ("d", vec!["the final message"]),
    ] {
        let agent = room.write_executable(
            "agent.sh",
            &format!("#!/bin/sh\n'{PARITY}' agent \"$@\" | sed {edit}\n"),
        );
        assert_eq!(
            failed(
                &room,
                &["--seal", "off", "--agent-bin", agent.to_str().unwrap()]
            ),
            [expected]
        );
    }
}

#[test]
fn an_agent_that_asks_again_for_an_answered_turn_fails() {
    let room = Room::new();
    room.write("s/it-a.toml", "turn.text = 'done'");
    room.write("s/it-b.toml", "turn.text = 'done'\nexpect.attempts = [2]");
    let once = format!("'{PARITY}' agent \"$@\"");
    let twice = format!("#!/bin/sh\n{once} >/dev/null\n{once}\n");
    let agent = room.write_executable("agent.sh", &twice);
    let args = ["--seal", "off", "--agent-bin", agent.to_str().unwrap()];
    assert_eq!(
        failed(&room, &args),
        [vec!["the attempts at each turn"], vec![]]
    );
}

#[test]
fn a_script_may_expect_the_agent_to_give_up() {
    let room = Room::new();
    let refused = "[[turn]]\nfaults = [{ status = 401 }]\n";
    room.write(
        "s/it-a.toml",
        format!("{refused}[expect]\nexit_code = 1\nstderr_contains = '401'"),
    );
    room.write("s/it-b.toml", refused);
    assert_eq!(failed(&room, &[]), [vec![], vec!["the exit code"]]);
}

#[test]
fn the_setup_reaches_the_agent() {
    let room = Room::new();
    let echo = "[[turn]]\ntext = '{{ prompt }} {{ tools | join }}'\n[expect]\nfinal_contains =";
    room.write(
        "s/it-a.toml",
        format!("setup.prompt = 'some words'\n{echo} 'some words'"),
    );
    room.write(
        "s/it-b.toml",
        format!("setup.only_tools = ['read_file']\n{echo} 'read_file'\nfinal_lacks = 'bash'"),
    );
    // The agent asks before it runs a command in this mode, and reads the answer from stdin.
    let approved =
        "setup = { stdin = \"y\\n\", permission = 'workspace-write' }\nexpect.files.made = ''";
    let turns = "[[turn]]\ntools = { use = 'shell', command = ': > made' }\n[[turn]]\ntext = 'ok'";
    room.write("s/it-c.toml", format!("{approved}\n{turns}"));
    let earlier = "[{ role = 'user', text = 'before' }, { role = 'assistant', text = 'yes' }]";
    room.write(
        "s/it-d.toml",
        format!("setup.resume = {earlier}\n{echo} 'it-d'"),
    );
    assert_eq!(failed(&room, &[]), [[""; 0]; 4]);
}
