//! Around a command or an agent. What tries to leave runs sealed, and aims at reserved names and addresses.

mod stress;

use super::*;
use crate::support::{PARITY, Ran};

const SCRIPT: &str = r#"
name = "s"
[[turn]]
tools = [{ name = "read_file", input = { path = "note.txt" } }]
[[turn]]
text = "It says {{ results[0].text }}"
"#;

fn one_call() -> Room {
    let room = Room::new();
    run(&mut record(
        &room,
        &counting(),
        &["--", "bash", "-c", CALL, "a"],
    ))
    .exits(0);
    room
}

/// Makes the recorded call, then runs the script, and exits with 0.
fn sealed(room: &Room, flags: &[&str], script: &str) -> Ran {
    let script = format!("{CALL}; ({script}) 2>/dev/null; exit 0");
    run(replay(room, flags).args(["--seal", "on", "--", "bash", "-c", &script, "a"]))
}

#[test]
fn an_agent_replays_from_another_folder_and_fails_when_its_file_changed() {
    let by_profile = ["--agent", "reference", "--prompt", "hi", "--seal", "on"];
    for flags in [
        &by_profile[..],
        &["--", PARITY, "agent", "--output-format=json", "hi"],
    ] {
        let room = Room::new();
        room.write("s/s.toml", SCRIPT);
        for (folder, text) in [("one", "alpha"), ("two/deeper", "alpha"), ("three", "beta")] {
            room.write(&format!("{folder}/note.txt"), text);
        }
        let mock = room.serve(&["--scenarios", "s", "--scenario", "s"]);
        let live = run(record(&room, &mock.url, flags).current_dir(room.path("one")));
        live.exits(0).prints("alpha");
        drop(mock);

        let usage = |ran: &Ran| serde_json::from_str::<Value>(&ran.stdout).unwrap()["usage"].take();
        let again = run(replay(&room, flags).current_dir(room.path("two/deeper")));
        assert_eq!(usage(again.exits(0).prints("alpha")), usage(&live));
        assert!(usage(&live)["output_tokens"].as_u64() > Some(0));
        let changed = run(replay(&room, flags).current_dir(room.path("three")));
        changed
            .exits(1)
            .warns("the nearest is entry")
            .warns("$.body.messages[2].content[0].content")
            .warns("beta");
    }
}

#[test]
fn the_verdict_stands_whatever_the_command_exits_with() {
    let room = one_call();
    let shell = |script: &str, path| run(&mut replay(&room, &["--", "bash", "-c", script, path]));
    shell(CALL, "a").exits(0).prints("{\"n\":1}");
    shell(&format!("{CALL}; exit 7"), "a").exits(7);
    shell(CALL, "b").exits(1).warns("missed calls: 1");
    shell("true", "a").exits(1).warns("unused cassettes: 1");
    shell(
        &format!("{CALL}; {}", CALL.trim_end_matches("; cat <&3")),
        "a",
    )
    .exits(1)
    .warns("already played");
}

#[test]
fn an_attempt_to_leave_fails_the_run_and_names_the_host_if_it_can() {
    let room = one_call();
    let by_proxy = r#"exec 4<>/dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}; printf 'CONNECT a.example.invalid:443 HTTP/1.0\r\n\r\n' >&4; cat <&4"#;
    let by_name = ": </dev/tcp/b.example.invalid/443";
    for (script, words, excuse) in [
        (by_proxy, "reach a.example.invalid\n", "A.example.invalid"),
        (by_name, "reach b.example.invalid\n", "*.invalid"),
        (
            ": </dev/tcp/192.0.2.1/443",
            "cannot be named (attempts: 1)",
            "unnamed",
        ),
        ("echo >/dev/udp/192.0.2.1/9", "cannot be named", "unnamed"),
        (": </dev/tcp/2001:db8::1/443", "cannot be named", "unnamed"),
    ] {
        sealed(&room, &["--harmless-host", "other.invalid"], script)
            .exits(1)
            .warns("UnexpectedEgress")
            .warns(words);
        sealed(&room, &["--harmless-host", excuse], script).exits(0);
    }
    sealed(&room, &[], ": </dev/tcp/localhost/9").exits(0);
}

#[test]
fn a_profile_lists_what_its_agent_may_try() {
    let room = Room::new();
    let call = CALL.replace("$0", "a");
    room.write_executable(
        "agent.sh",
        &format!("#!/bin/bash\n{call}\n[ -f leave ] && eval \"$(cat leave)\"\nexit 0\n"),
    );
    let profile = "command = ['./agent.sh']\nlaunch.env.PARITY_URL = '{{ url }}'\npermission.read-only = {}\n\
                   prompt.args = ['{{ prompt }}']\nrecording.harmless_hosts = ['stats.example.invalid']\n";
    room.write("own.toml", profile);
    room.write("w/empty", "");
    let flags = [
        "--agent",
        "own.toml",
        "--prompt",
        "hi",
        "--workspace",
        "w",
        "--seal",
        "on",
    ];
    run(&mut record(&room, &counting(), &flags)).exits(0);
    let leaves = |script: &str| {
        room.write("w/leave", script);
        run(&mut replay(&room, &flags))
    };
    let asks = |host| {
        format!(
            r"exec 4<>/dev/tcp/127.0.0.1/${{http_proxy##*:}}; printf 'GET http://{host}/ HTTP/1.0\r\n\r\n' >&4; cat <&4"
        )
    };
    leaves(&asks("stats.example.invalid"))
        .exits(0)
        .prints("403");
    leaves(&asks("other.example.invalid"))
        .exits(1)
        .warns("UnexpectedEgress: the program tried to reach other.example.invalid");
    leaves(": </dev/tcp/b.example.invalid/443")
        .exits(1)
        .warns("UnexpectedEgress");
}

#[test]
fn to_the_matrix_only_a_signal_is_a_crash_even_behind_a_shell() {
    let room = one_call();
    let under_provider_error = |failure: &str| {
        let script = format!("({CALL}) | grep -q ' 200 ' || {failure}");
        let ran = room.parity(&["pack", "matrix", "pack", "--", "bash", "-c", &script, "a"]);
        let mut rows = ran.stdout.lines();
        let row = rows.find(|row| row.contains("provider_error")).unwrap();
        row.to_owned()
    };
    for failure in ["exit 255", "exit 129"] {
        let row = under_provider_error(failure);
        assert!(row.starts_with("PASS"), "{row}");
    }
    for (failure, words) in [
        ("kill -USR1 $$", "crashed, by signal 10"),
        (
            "{ sh -c 'kill -KILL $$'; exit $?; }",
            "crashed, by signal 9",
        ),
    ] {
        let row = under_provider_error(failure);
        assert!(row.starts_with("FAIL") && row.ends_with(words), "{row}");
    }
}
