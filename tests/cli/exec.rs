//! `parity exec`, and the mock as a library.

mod signals;

use parity_harness::MockServer;

use crate::record::{CALL, counting, record};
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
    let room = Room::new();
    let mark = format!("600.{}2", std::process::id());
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
    assert_eq!(turn.method(), "POST");
    assert_eq!(turn.status(), 200);
    assert_eq!(turn.kind(), "turn");
    assert_eq!(turn.error(), None);
    assert_eq!(turn.scenario(), Some("streaming_text"));
    assert_eq!(turn.header("X-Api-Key"), Some("[masked]"));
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

#[test]
fn an_attempt_to_leave_the_seal_is_warned_of() {
    let room = Room::new();
    let upstream = counting();
    let by_proxy = r#"exec 4<>/dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}; printf 'CONNECT a.example.invalid:443 HTTP/1.0\r\n\r\n' >&4; cat <&4"#;
    for (attempt, words) in [
        (by_proxy, "tried to reach a.example.invalid"),
        (
            ": </dev/tcp/b.example.invalid/443",
            "tried to reach b.example.invalid",
        ),
        (": </dev/tcp/192.0.2.1/443", "cannot be named"),
        (": </dev/tcp/localhost/9", ""),
    ] {
        let script = format!("{CALL}; ({attempt}) 2>/dev/null; exit 0");
        for mut command in [
            room.command(&["exec"]),
            record(&room, &upstream, &["--replace"]),
        ] {
            let ran = run(command.args(["--seal", "on", "--", "bash", "-c", &script, "a"]));
            ran.exits(0).warns(words);
            assert_eq!(ran.stderr.contains("tried to reach"), !words.is_empty());
        }
    }
}

#[test]
fn only_a_sealed_command_with_no_proxy_of_its_own_is_given_one() {
    let room = Room::new();
    let proxies = |seal: &str, users_proxy: &str| {
        let script = "echo ${HTTPS_PROXY%:*} $HTTP_PROXY $NO_PROXY";
        let mut command = room.command(&["exec", "--seal", seal, "--", "sh", "-c", script]);
        command.env("HTTP_PROXY", users_proxy);
        run(command.env("NO_PROXY", "mine")).stdout
    };
    assert_eq!(
        proxies("on", ""),
        "http://127.0.0.1 mine,127.0.0.1,localhost,::1\n"
    );
    assert_eq!(proxies("on", "theirs"), "theirs mine,127.0.0.1\n");
    assert_eq!(proxies("off", ""), "mine,127.0.0.1\n");
}

#[test]
fn a_blank_variable_is_no_key() {
    let room = Room::new();
    let upstream = counting();
    let script = format!("({CALL}) >/dev/null; echo $ANTHROPIC_API_KEY,$OPENAI_API_KEY");
    let keys = |name: &str, value: &str| {
        let flags = ["--replace", "--", "bash", "-c", &script];
        run(record(&room, &upstream, &flags).env(name, value)).stdout
    };
    let fakes = "test-parity-key,test-parity-key\n";
    assert_eq!(keys("OPENAI_API_KEY", ""), fakes);
    assert_eq!(keys("GOOGLE_API_KEY", " \r\n"), fakes);
    assert_eq!(keys("OPENAI_API_KEY", "made-up"), ",made-up\n");
}
