//! Faults that no profile can give the reference agent. `tests/cli/portable.rs` has the others.

use parity_sdk::model::{Message, Part, Received, Role, ToolCall, ToolResult};
use parity_sdk::{Checks, Outcome, Request, json};

/// A run of one round, in which the calls got these results. A leading `!` marks an error.
fn round(results: &[&str]) -> Outcome {
    let call = |id: usize| {
        Part::ToolCall(ToolCall {
            id: id.to_string(),
            name: "tool".into(),
            input: json!({}),
        })
    };
    let result = |(id, text): (usize, &&str)| {
        Part::ToolResult(ToolResult {
            id: id.to_string(),
            text: text.to_string(),
            is_error: text.starts_with('!'),
        })
    };
    Outcome {
        final_message: Some("done".into()),
        requests: [0, 1]
            .map(|turn| Received {
                kind: Received::TURN.into(),
                turn,
                ..Received::default()
            })
            .into(),
        messages: vec![
            Message {
                role: Role::Assistant,
                parts: (0..results.len()).map(call).collect(),
            },
            Message {
                role: Role::User,
                parts: results.iter().enumerate().map(result).collect(),
            },
            Message::new(Role::Assistant, "done"),
        ],
        ..Outcome::default()
    }
}

/// The checks that fail, in an empty workspace.
fn failed(name: &str, run: &Outcome) -> Vec<String> {
    let mut checks = Checks::new("no such folder");
    crate::scenarios()
        .iter()
        .find(|it| it.about.name == name)
        .unwrap()
        .judge(run, &mut checks);
    let mut failed: Vec<_> = checks
        .into_failures()
        .into_iter()
        .map(|failure| failure.check)
        .collect();
    failed.dedup();
    failed
}

#[test]
fn a_denial_must_be_plain_to_the_model() {
    for told in ["!no", "patch Rejected", "sh: Read-only file system"] {
        assert_eq!(failed("write_denied", &round(&[told])), [""; 0], "{told}");
    }
    for results in [&["Wrote new.txt"][..], &[""], &[]] {
        assert_eq!(
            failed("write_denied", &round(results)),
            ["the result of the write"],
            "{results:?}"
        );
    }
}

#[test]
fn a_failed_command_must_differ_by_more_than_chance() {
    let judge = |first: &str, second: &str| {
        failed(
            "shell_failure",
            &round(&[
                &format!("{first} the tide is out"),
                &format!("{second} the tide is out"),
            ]),
        )
    };
    for told in [
        "!",
        "exited with code 73",
        r#""exitCode":73,"#,
        "exit_code:73",
        "Exit status: 73",
    ] {
        assert_eq!(judge("", told), [""; 0], "{told}");
    }
    for untold in [
        "",
        "PGID: 73",
        "Wall time: 0.73",
        "exit code 0",
        "exit code 730",
    ] {
        assert_eq!(
            judge("", untold),
            ["the status of the command that failed"],
            "{untold}"
        );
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
    let [a, b, c] = [
        "alder by the weir",
        "birch on the hill",
        "cedar-52 at the gate",
    ];
    assert_eq!(failed("parallel_tools", &round(&[a, b, c])), [""; 0]);
    assert_eq!(
        failed("parallel_tools", &round(&[b, a, c])),
        ["the result of call 1", "the result of call 2"]
    );
    assert_eq!(
        failed("parallel_tools", &round(&[a, &format!("{a} {b}"), c])),
        ["the result of call 2"]
    );
    assert_eq!(
        failed("parallel_tools", &round(&[a, b])),
        ["the result of call 3"]
    );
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

#[test]
fn the_chain_goes_on_only_from_the_last_result() {
    let step = |turn, last| {
        crate::chain_step(&Request {
            turn,
            messages: round(&[last]).messages[..2].into(),
            ..Request::default()
        })
    };
    let input = |turn, last| {
        step(turn, last)
            .unwrap()
            .calls()
            .next()
            .unwrap()
            .input
            .clone()
    };
    assert_eq!(input(1, "1\ttopic=wren\n")["pattern"], "wren");
    assert_eq!(
        input(
            3,
            r#"{"command":"echo square=$((3 * 3))","stdout":"square=9\n"}"#
        )["content"],
        "9\n"
    );
    assert_eq!(
        step(3, "echo square=$((3 * 3))").unwrap_err(),
        r#"the last tool result has no value after "square=""#
    );
}
