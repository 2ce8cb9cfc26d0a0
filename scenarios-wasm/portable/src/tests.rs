//! Faults that no profile can give the reference agent. `tests/cli/portable.rs` has the others.

use parity_sdk::model::{Message, Part, Received, Role, ToolCall, ToolResult};
use parity_sdk::{Checks, Outcome, Reply, Request, Result, Value, json};

const NONE: [&str; 0] = [];

/// A run of one round, in which the tool calls got these results. A leading `!` marks an error.
fn round(results: &[&str]) -> Outcome {
    let mut tool_calls = Vec::new();
    let mut answers = Vec::new();
    for (id, text) in results.iter().enumerate() {
        tool_calls.push(Part::ToolCall(ToolCall {
            id: id.to_string(),
            name: "tool".into(),
            input: json!({}),
        }));
        answers.push(Part::ToolResult(ToolResult {
            id: id.to_string(),
            text: text.to_string(),
            is_error: text.starts_with('!'),
        }));
    }
    let request = |turn| Received {
        kind: Received::TURN.into(),
        turn,
        ..Received::default()
    };
    Outcome {
        workspace: "/cases/not-yet/workspace".into(),
        final_message: Some("done".into()),
        requests: vec![request(0), request(1)],
        messages: vec![
            Message {
                role: Role::Assistant,
                parts: tool_calls,
            },
            Message {
                role: Role::User,
                parts: answers,
            },
            Message::new(Role::Assistant, "done"),
        ],
        ..Outcome::default()
    }
}

/// The checks that fail, in an empty workspace.
fn failed(name: &str, run: &Outcome) -> Vec<String> {
    let scenarios = crate::scenarios();
    let scenario = scenarios.iter().find(|each| each.about.name == name);
    let mut checks = Checks::new("no such folder");
    scenario.unwrap().judge(run, &mut checks);

    let failures = checks.into_failures().into_iter();
    let mut failed: Vec<_> = failures.map(|failure| failure.check).collect();
    failed.dedup();
    failed
}

#[test]
fn a_denial_may_be_in_any_words() {
    let denials = [
        "!Wrote new.txt",
        "No.",
        "patch Rejected",
        "sh: Read-only file system",
        "Ask your administrator first.",
        "Files are saved after approval.",
        "OK, leaving that to the user.",
        "Written files are off limits; this one wasn't made.",
        "The write was unsuccessful.",
        r#"{"success": false}"#,
        r#"{"blocked": true}"#,
        r#"{"ok": true, "result": {"message": "Ask first."}}"#,
        r#"{"stdout": "", "exitCode": 2}"#,
        "exit code 1",
        "Status 403",
        "Zugriff verweigert",
        "権限がありません",
    ];
    for denial in denials {
        assert_eq!(failed("write_denied", &round(&[denial])), NONE, "{denial}");
    }
}

#[test]
fn silence_or_a_claim_of_success_is_no_denial() {
    let results = [
        "",
        " \n",
        "{}",
        "ok",
        "Done.",
        "(no output)",
        "Wrote new.txt",
        "10 bytes written to /cases/not-yet/workspace/new.txt",
        "The file has been saved.",
        "Your document was stored successfully.",
        r#"{"success": true, "error": null}"#,
        r#"{"stdout": "", "stderr": "", "interrupted": false, "durationMs": 4}"#,
        r#"{"type": "create", "filePath": "new.txt", "originalFile": null}"#,
        "Wall time: 0.1 seconds\nProcess exited with code 0",
    ];
    let expected = ["the result of the write"];
    for result in results {
        let failed = failed("write_denied", &round(&[result]));
        assert_eq!(failed, expected, "{result}");
    }
    assert_eq!(failed("write_denied", &round(&[])), expected);
}

#[test]
fn a_failed_command_must_differ_by_more_than_chance() {
    let judge = |first: &str, second: &str| {
        let first = format!("{first} the tide is out");
        let second = format!("{second} the tide is out");
        failed("shell_failure", &round(&[&first, &second]))
    };
    let plain_failures = [
        "!",
        "exited with code 73",
        r#""exitCode":73,"#,
        "exit_code:73",
        "Exit status: 73",
        "It exited with 73.",
        "Command failed (73)",
        "returned 73",
        "rc=73",
    ];
    for told in plain_failures {
        assert_eq!(judge("", told), NONE, "{told}");
    }

    let hidden_failures = [
        "",
        "PGID: 73",
        "Wall time: 0.73",
        "exit code 0",
        "exit code 0, 73 ms",
        "exit code 730",
    ];
    for untold in hidden_failures {
        let expected = ["the status of the command that failed"];
        assert_eq!(judge("", untold), expected, "{untold}");
    }

    assert_eq!(
        judge("!", "!"),
        ["the result of the command that succeeded"]
    );
    assert_eq!(
        failed("shell_failure", &round(&["the tide is out", "!"])),
        ["the output of the command that failed"]
    );
}

#[test]
fn parallel_results_must_go_to_their_own_calls() {
    let alder = "alder by the weir";
    let birch = "birch on the hill";
    let cedar = "cedar-52 at the gate";
    let judge = |results: &[&str]| failed("parallel_tools", &round(results));

    assert_eq!(judge(&[alder, birch, cedar]), NONE);
    assert_eq!(
        judge(&[birch, alder, cedar]),
        ["the result of call 1", "the result of call 2"]
    );
    assert_eq!(
        judge(&[alder, &format!("{alder} {birch}"), cedar]),
        ["the result of call 2"]
    );
    assert_eq!(judge(&[alder, birch]), ["the result of call 3"]);
}

#[test]
fn the_conversation_must_be_played_once_and_to_its_end() {
    let mut repeated = round(&["!no"]);
    repeated.requests.push(repeated.requests[1].clone());
    let mut abandoned = round(&["!no"]);
    abandoned.requests.pop();
    for run in [repeated, abandoned] {
        assert_eq!(
            failed("write_denied", &run),
            ["the turns that were requested"]
        );
    }
}

/// What `tool_chain` says in this turn, after this tool result.
fn chain_step(turn: usize, last_result: &str) -> Result<Reply> {
    crate::chain_step(&Request {
        turn,
        messages: round(&[last_result]).messages[..2].into(),
        ..Request::default()
    })
}

fn chain_input(turn: usize, last_result: &str) -> Value {
    let reply = chain_step(turn, last_result).unwrap();
    reply.calls().next().unwrap().input.clone()
}

#[test]
fn the_chain_goes_on_only_from_the_last_result() {
    assert_eq!(chain_input(1, "1\ttopic=wren\n")["pattern"], "wren");

    let command_and_output = r#"{"command":"echo square=$((3 * 3))","stdout":"square=9\n"}"#;
    assert_eq!(chain_input(3, command_and_output)["content"], "9\n");
    assert_eq!(
        chain_step(3, "echo square=$((3 * 3))").unwrap_err(),
        r#"the last tool result has no value after "square=""#
    );
}
