//! `parity exec`, and the mock as a library.

use parity_harness::MockServer;

use crate::seal::is_running;
use crate::support::{PARITY, Room, eventually, run};

#[test]
fn a_command_keeps_its_files_stdin_and_environment_but_not_its_keys() {
    let room = Room::new();
    let script = "cat note -; echo $MINE $OPENAI_API_KEY $ANTHROPIC_AUTH_TOKEN ${OPENAI_BASE_URL##*/}; echo made > out; exit 7";
    let stdin = std::fs::File::open(room.write("note", "note\n")).unwrap();
    let mut command = room.command(&["exec", "--seal", "on", "--", "sh", "-c", script]);
    command.stdin(stdin).envs([
        ("MINE", "kept"),
        ("OPENAI_API_KEY", "real"),
        ("ANTHROPIC_AUTH_TOKEN", "real"),
    ]);
    assert_eq!(
        run(&mut command).exits(7).stdout,
        "note\nnote\nkept test-parity-key test-parity-key v1\n"
    );
    assert_eq!(room.read("out"), "made\n");
}

#[test]
fn a_miss_fails_the_command_even_if_it_swallows_the_error() {
    let room = Room::new();
    let exec = |prompt: &str| {
        room.parity(&[
            "exec",
            "--",
            "sh",
            "-c",
            &format!("{PARITY} agent {prompt} || true"),
        ])
    };
    exec("PARITY_SCENARIO:streaming_text")
        .exits(0)
        .prints("Mock streaming says hello");
    exec("PARITY_SCENARIO:streaming_txet")
        .exits(1)
        .warns("1 of the command's requests found no answer");
}

#[test]
fn a_command_that_cannot_start_is_bad_usage() {
    Room::new()
        .parity(&["exec", "--", "no-such-program"])
        .exits(2)
        .warns("cannot run no-such-program");
    Room::new().parity(&["exec"]).exits(2).warns("<CMD>");
}

#[test]
fn the_command_dies_with_parity() {
    let (room, mark) = (Room::new(), format!("600.{}2", std::process::id()));
    let mut command = room.command(&["exec", "--", "sh", "-c", "echo > up; exec sleep $MARK"]);
    let mut parity = command.env("MARK", &mark).spawn().unwrap();
    eventually("the command starts", || is_running(&mark));
    parity.kill().unwrap();
    parity.wait().unwrap();
    eventually("the command ends", || !is_running(&mark));
}

fn ask(server: &MockServer, prompt: &str) -> String {
    let room = Room::new();
    run(room
        .command(&["agent", prompt])
        .env("ANTHROPIC_BASE_URL", server.url())
        .env("ANTHROPIC_API_KEY", "k"))
    .stdout
}

#[test]
fn a_rust_test_can_embed_the_mock() {
    let server = MockServer::builder()
        .scenario("streaming_text")
        .start()
        .unwrap();
    assert!(ask(&server, "hello").contains("Mock streaming says hello"));
    let paths: Vec<_> = server
        .requests()
        .iter()
        .map(|request| request.path().to_owned())
        .collect();
    assert_eq!(paths, ["/v1/messages/count_tokens", "/v1/messages"]);
    let turn = &server.requests()[1];
    assert_eq!(
        (turn.method(), turn.status(), turn.kind(), turn.error()),
        ("POST", 200, "turn", None)
    );
    assert_eq!(
        (turn.scenario(), turn.header("X-Api-Key")),
        (Some("streaming_text"), Some("[masked]"))
    );
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(turn.body()).unwrap()["stream"],
        true
    );
    assert_eq!(serde_json::to_value(turn).unwrap()["attempt"], 1);
    assert!(MockServer::builder().scenarios("nowhere").start().is_err());
}

#[test]
#[should_panic(expected = "found no answer")]
fn the_embedded_mock_fails_the_test_after_a_miss() {
    ask(
        &MockServer::builder().start().unwrap(),
        "no scenario is named here",
    );
}

#[test]
fn a_wrong_path_fails_and_a_refusal_or_silence_is_warned_of() {
    let room = Room::new();
    let exec = |request: &str| {
        let script = format!(
            "exec 3<>/dev/tcp/127.0.0.1/${{PARITY_URL##*:}}; printf '{request} HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
        );
        room.parity(&["exec", "--", "bash", "-c", &script])
    };
    exec("POST /v1/v1/messages")
        .exits(1)
        .warns("no provider serves");
    exec("POST /v1/messages")
        .exits(0)
        .warns("would refuse 1 of");
    assert_eq!(exec("HEAD /api/hello").exits(0).stderr, "");
    room.parity(&["exec", "--", "true"])
        .exits(0)
        .warns("may never have called it");
}
