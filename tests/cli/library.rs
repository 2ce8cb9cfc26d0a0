//! `exec`, `record` and `replay` as calls from a Rust test.

use std::io::Write;
use std::net::TcpStream;
use std::process::Command;

use parity_harness::capture::Gate;
use parity_harness::exec::{Exec, Outcome, SealMode};
use parity_harness::record::{Recorder, RecorderBuilder};
use parity_harness::replay::{Replayer, ReplayerBuilder};

use crate::record::{CALL, counting, replay, stored};
use crate::support::{Answer, PARITY, Room, run};

fn recorder(room: &Room) -> RecorderBuilder {
    let pack = room.path("pack").display().to_string();
    let gate = Gate::new(|name| match name {
        "PARITY_STAGE" => Some("dev".into()),
        "PARITY_CAPTURE" => Some("1".into()),
        "PARITY_ALLOWED_PRINCIPALS" => Some("ana".into()),
        "PARITY_PACK_ROOT" => Some(pack.clone()),
        _ => None,
    });
    let builder = Recorder::builder(gate, counting(), "c");
    builder.principal("ana").parity_bin(PARITY)
}

fn replayer(room: &Room) -> ReplayerBuilder {
    Replayer::builder(room.path("pack"), "c").parity_bin(PARITY)
}

fn get(url: &str, path: &str) -> Answer {
    let mut socket = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
    write!(socket, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
    Answer::read(socket)
}

/// A room whose pack has these paths, answered 1, 2 and so on.
fn recorded(paths: &[&str]) -> Room {
    let room = Room::new();
    let recorder = recorder(&room).start().unwrap();
    for path in paths {
        get(recorder.url(), path).ok();
    }
    passes(recorder.finish());
    room
}

/// Bash in the room, with `argument` as `$0`.
fn bash(room: &Room, script: &str, argument: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", script, argument]);
    command.current_dir(room.path(""));
    command
}

#[track_caller]
fn passes(outcome: anyhow::Result<Outcome>) -> String {
    let outcome = outcome.unwrap();
    assert!(outcome.passed(), "{outcome}");
    String::from_utf8_lossy(outcome.stdout()).into_owned()
}

#[track_caller]
fn fails(outcome: anyhow::Result<Outcome>, words: &str) {
    let outcome = outcome.unwrap();
    assert!(!outcome.passed(), "{outcome}");
    assert!(outcome.failures().concat().contains(words), "{outcome}");
    assert!(outcome.to_string().contains(words), "{outcome}");
}

#[track_caller]
fn is_refused<T>(result: anyhow::Result<T>, words: &str) {
    let error = format!("{:#}", result.err().expect("it is an error"));
    assert!(error.contains(words), "{error}");
}

#[test]
fn exec_points_a_command_at_the_mock_and_fails_on_a_swallowed_miss() {
    let room = Room::new();
    room.write("scripts/greet.toml", "[[turn]]\ntext = 'Hola'\n");
    let exec = || Exec::new().parity_bin(PARITY).seal(SealMode::On);
    let agent = bash(&room, "$0 agent hello || true", PARITY);

    let scripted = exec().scenarios(room.path("scripts")).scenario("greet");
    assert!(passes(scripted.run(&agent)).contains("Hola"));
    fails(exec().run(&agent), "found no answer");
}

#[test]
fn a_command_has_its_folder_and_variables_and_its_output_is_returned() {
    let room = Room::new();
    room.write("note", "note\n");
    let script = "cat note -; echo $MINE ${HOME-unset} $OPENAI_API_KEY; echo oops >&2; exit 7";
    let mut command = bash(&room, script, "");
    command.env("MINE", "kept").env("OPENAI_API_KEY", "made-up");
    command.env_remove("HOME");

    let outcome = Exec::new().parity_bin(PARITY).run(&command).unwrap();
    assert_eq!(outcome.stdout(), b"note\nkept unset test-parity-key\n");
    assert_eq!(outcome.stderr(), b"oops\n");
    assert_eq!(outcome.exit_code(), 7);
    assert!(!outcome.passed() && outcome.failures().is_empty());
    assert!(outcome.warnings()[0].contains("never have called it"));
    assert!(outcome.to_string().ends_with("exited with 7\n  oops"));
}

#[test]
fn a_wrong_set_up_is_an_error() {
    let room = Room::new();
    let exec = || Exec::new().parity_bin(PARITY);
    let idle = bash(&room, "true", "");
    is_refused(exec().run(&Command::new("no-such")), "cannot run no-such");
    is_refused(exec().scenario("no_such").run(&idle), "no_such");
    is_refused(exec().parity_bin("/no/such").run(&idle), "parity_bin");
    is_refused(exec().parity_bin("/bin/false").run(&idle), "ended early");
    let mut homeless = Command::new("true");
    homeless.current_dir(room.path("nowhere"));
    is_refused(exec().run(&homeless), "nowhere is not a folder");

    is_refused(replayer(&room).start(), "pack");
    let room = recorded(&["/a"]);
    is_refused(recorder(&room).start(), "already has a case");
    is_refused(replayer(&room).fault("no-such").start(), "no-such");
    is_refused(replayer(&room).seal(SealMode::On).start(), "need a command");
}

#[test]
fn a_command_is_recorded_and_replayed_in_another_folder() {
    let room = Room::new();
    let asks_about_its_folder = CALL.replace("\"$0\"", "\"$0?in=$(pwd -P)/x\"");
    let calling = |room: &Room, path| bash(room, &asks_about_its_folder, path);
    assert!(passes(recorder(&room).run(&calling(&room, "a"))).ends_with(r#"{"n":1}"#));

    let elsewhere = Room::new();
    assert!(passes(replayer(&room).run(&calling(&elsewhere, "a"))).ends_with(r#"{"n":1}"#));
    fails(replayer(&room).run(&calling(&room, "b")), "missed calls: 1");
}

#[test]
fn a_sealed_replay_fails_on_an_attempt_to_leave_unless_it_is_harmless() {
    let room = recorded(&["/a"]);
    let script = format!("{CALL}; (: </dev/tcp/b.example.invalid/443); exit 0");
    let leaving = bash(&room, &script, "a");
    let sealed = || replayer(&room).seal(SealMode::On);
    fails(sealed().run(&leaving), "reach b.example.invalid");
    passes(sealed().harmless_host("*.invalid").run(&leaving));
}

#[tokio::test]
async fn a_client_in_this_process_is_recorded_and_replayed_even_from_an_async_test() {
    let room = recorded(&["/a", "/b"]);
    let in_reverse = |builder: ReplayerBuilder| {
        let replayer = builder.start().unwrap();
        get(replayer.url(), "/b");
        assert_eq!(get(replayer.url(), "/a").json()["n"], 1);
        replayer.finish()
    };
    passes(in_reverse(replayer(&room).any_order(true)));
    fails(in_reverse(replayer(&room)), "missed calls: 1");

    // The command line plays what the library recorded.
    let both = format!("{CALL}; {}", CALL.replace("$0", "b"));
    run(&mut replay(&room, &["--", "bash", "-c", &both, "a"])).exits(0);
}

#[test]
fn what_is_ignored_does_not_count() {
    let room = recorded(&["/a?at=1"]);
    let later = |builder: ReplayerBuilder| {
        let replayer = builder.start().unwrap();
        get(replayer.url(), "/a?at=2");
        replayer.finish()
    };
    fails(later(replayer(&room)), "$.query.at");
    passes(later(replayer(&room).ignore_field("$.query.at")));
    passes(later(replayer(&room).ignore_pattern(r"\d")));
}

#[test]
fn a_fault_that_never_strikes_is_a_failure() {
    let room = recorded(&["/a"]);
    let replayer = replayer(&room).fault("429,on=5").start().unwrap();
    get(replayer.url(), "/a").ok();
    fails(replayer.finish(), "never struck");
}

#[test]
#[should_panic(expected = "unused cassettes: 1")]
fn a_replayer_that_is_dropped_still_fails_the_test() {
    let room = recorded(&["/a"]);
    drop(replayer(&room).start().unwrap());
}

#[test]
fn only_a_recorder_that_is_finished_changes_the_pack() {
    let room = recorded(&["/a"]);
    let before = stored(&room);
    let replacing = || recorder(&room).replace(true).start().unwrap();

    let dropped = replacing();
    get(dropped.url(), "/b").ok();
    drop(dropped);
    fails(replacing().finish(), "no call came");
    assert_eq!(stored(&room), before);

    let finished = replacing();
    get(finished.url(), "/b").ok();
    passes(finished.finish());
    assert_ne!(stored(&room), before);
}

#[test]
fn a_shut_gate_forwards_and_warns() {
    let room = Room::new();
    let recorder = recorder(&room).principal("bo").start().unwrap();
    assert_eq!(get(recorder.url(), "/a").json()["n"], 1);
    let outcome = recorder.finish().unwrap();
    assert!(outcome.passed(), "{outcome}");
    assert!(outcome.warnings()[0].contains("allowlist_miss"));
    assert_eq!(stored(&room), "");
}

/// Runs a test of this module in a process of its own, with an empty PATH and nothing captured.
/// Returns its stderr in the outer test, and `None` in the inner one.
fn stderr_apart(test: &str) -> Option<String> {
    if std::env::var_os("PARITY_TEST_APART").is_some() {
        return None;
    }
    let mut inner = Command::new(std::env::current_exe().unwrap());
    inner.args(["--exact", &format!("library::{test}"), "--nocapture"]);
    inner.env("PARITY_TEST_APART", "1");
    let ran = run(inner.env("PATH", "/no/such/folder"));
    ran.exits(0).prints("1 passed");
    Some(ran.stderr)
}

#[test]
fn warnings_are_returned_and_nothing_is_printed() {
    if let Some(stderr) = stderr_apart("warnings_are_returned_and_nothing_is_printed") {
        assert_eq!(stderr, "");
        return;
    }
    let mut noisy = Command::new("/bin/sh");
    noisy.args(["-c", "echo noise >&2"]);
    is_refused(Exec::new().run(&noisy), "it is not on the PATH");
    let unsealed = Exec::new().parity_bin(PARITY).run(&noisy).unwrap();
    assert!(unsealed.warnings()[0].contains("running without the seal"));

    let room = recorded(&["/a"]);
    let replayer = replayer(&room).start().unwrap();
    get(replayer.url(), "/b");
    let missed = replayer.finish().unwrap();
    assert!(missed.warnings()[0].starts_with("replay miss"));
}
