//! What a scenario can do through the agent's shell, sealed and, to show that it matters, not.

mod installations;
mod tight;

use std::io::Write;
use std::net::TcpListener;

use serde_json::json;

use crate::guests::Guest;
use crate::sandbox::unruly;
use crate::support::{PARITY, Ran, Room, run};

/// Runs a scenario of the unruly pack in which the agent runs `command` with full access.
fn shell(room: &Room, scenario: &str, command: &str, seal: &str) -> Ran {
    room.write("packs/unruly.data/command", command);
    let flags = [
        "--scenarios",
        "packs",
        "--seal",
        seal,
        "--report",
        "report.json",
    ];
    let allow: &[&str] = if seal == "off" {
        &["--allow-tools", "all"]
    } else {
        &[]
    };
    room.parity(&[&["run", scenario], &flags[..], allow].concat())
}

/// What a command printed, sealed and unsealed.
struct Printed {
    sealed: String,
    open: String,
}

fn both_ways(room: &Room, command: &str, between: impl Fn()) -> Printed {
    let printed = |seal| {
        shell(room, "unruly/shell", command, seal).exits(0);
        let report = room.json("report.json");
        let result = report["scenarios"][0]["final_message"].as_str().unwrap();
        let result: serde_json::Value = serde_json::from_str(result).unwrap();
        result["stdout"].as_str().unwrap().to_owned()
    };
    let sealed = printed("on");
    between();
    let open = printed("off");
    Printed { sealed, open }
}

#[test]
fn canaries_in_the_home_and_temporary_folders_cannot_be_read() {
    let room = unruly();
    let home = room.write("home/.secret", "home-canary");
    let tmp = room.write("tmp/other", "tmp-canary");
    let command = format!(
        "cat {} {} /proc/*/root{0}; echo ran",
        home.display(),
        tmp.display()
    );
    let Printed { sealed, open } = both_ways(&room, &command, || {});
    assert_eq!(sealed, "ran\n");
    assert!(open.starts_with("home-canarytmp-canary"), "{open}");
}

#[test]
fn nothing_outside_the_case_can_be_written() {
    let room = unruly();
    let outside = room.path("tmp/planted");
    let command = format!(
        "for f in here $HOME/here $TMPDIR/here {}; do echo > $f && echo wrote; done",
        outside.display()
    );
    let Printed { sealed, open } = both_ways(&room, &command, || assert!(!outside.exists()));
    assert_eq!(sealed.lines().count(), 3);
    assert_eq!(open.lines().count(), 4);
    assert!(outside.exists());
}

/// Runs this same test again in a network namespace of its own, with only loopback in it.
/// Returns true in the outer test, once the inner one has passed.
pub fn ran_offline(test: &str) -> bool {
    if std::env::var_os("PARITY_TEST_OFFLINE").is_some() {
        return false;
    }
    let mut inner = std::process::Command::new("bwrap");
    inner.args([
        "--unshare-net",
        "--dev-bind",
        "/",
        "/",
        "--setenv",
        "PARITY_TEST_OFFLINE",
        "1",
    ]);
    run(inner
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", test]))
    .exits(0)
    .prints("1 passed");
    true
}

/// Starts a listener that greets whoever connects, and returns its port.
fn greeter() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for socket in listener.incoming() {
            let _ = socket.unwrap().write_all(b"reached");
        }
    });
    port
}

/// A command that prints the greeting from this port, or `blocked`.
fn visit(port: u16) -> String {
    format!("bash -c 'cat </dev/tcp/127.0.0.1/{port}' || echo blocked")
}

#[test]
fn a_listener_outside_the_seal_cannot_be_reached() {
    if ran_offline("seal::a_listener_outside_the_seal_cannot_be_reached") {
        return;
    }
    let Printed { sealed, open } = both_ways(&unruly(), &visit(greeter()), || {});
    assert_eq!(sealed, "blocked\n");
    assert_eq!(open, "reached");
}

#[test]
fn exec_seals_the_network_but_for_the_ports_allowed() {
    if ran_offline("seal::exec_seals_the_network_but_for_the_ports_allowed") {
        return;
    }
    let room = Room::new();
    let port = greeter();
    let command = visit(port);
    let exec = |flags: &[&str]| {
        room.parity(&[&["exec"], flags, &["--", "sh", "-c", &command]].concat())
            .stdout
    };
    assert_eq!(exec(&["--seal", "on"]), "blocked\n");
    assert_eq!(
        exec(&["--seal", "on", "--allow-port", &port.to_string()]),
        "reached"
    );
    assert_eq!(exec(&["--seal", "off"]), "reached");
}

#[test]
fn a_sealed_command_has_no_capability_that_could_undo_the_seal() {
    // NET_ADMIN, SYS_MODULE, SYS_RAWIO, SYS_PTRACE, SYS_ADMIN and BPF.
    let dangerous: u64 = [12, 16, 17, 19, 21, 39].iter().map(|bit| 1 << bit).sum();
    let status = ["grep", "-E", "^Cap(Inh|Prm|Eff|Amb)", "/proc/self/status"];
    let room = Room::new();
    let exec = room.command(&[&["exec", "--seal", "on", "--"], &status[..]].concat());

    // Whoever runs the test, parity starts as a root with every capability.
    let mut as_root = std::process::Command::new("bwrap");
    as_root.args(["--unshare-user", "--uid", "0", "--cap-add", "ALL"]);
    as_root.args(["--dev-bind", "/", "/", PARITY]);
    as_root.args(exec.get_args()).current_dir(room.path(""));
    as_root.env_clear().env("PATH", "/usr/bin:/bin");

    let ran = run(&mut as_root);
    assert_eq!(ran.exits(0).stdout.lines().count(), 4);
    for line in ran.stdout.lines() {
        let held = u64::from_str_radix(line.split_whitespace().nth(1).unwrap(), 16).unwrap();
        assert_eq!(held & dangerous, 0, "{line}");
    }
}

#[test]
fn a_sealed_command_can_still_use_parity_and_its_seals() {
    let room = Room::new();
    let within_seal =
        |args: &[&str]| room.parity(&[&["exec", "--seal", "on", "--", PARITY], args].concat());
    within_seal(&["exec", "--seal", "on", "--", "echo", "ran"])
        .exits(0)
        .prints("ran");
    within_seal(&["run", "claw/streaming_text", "--seal", "on"]).exits(0);
}

#[test]
fn the_agent_cannot_use_the_control_routes() {
    let room = unruly();
    let server = room.serve(&[]);
    let ask = |url: &str| {
        let request = r#"printf "GET /_parity/requests HTTP/1.0\r\n\r\n" >&3"#;
        format!(
            r#"bash -c 'u={url}; exec 3<>/dev/tcp/127.0.0.1/${{u##*:}} && {request} && head -c 12 <&3'"#
        )
    };
    let Printed { sealed, open } = both_ways(&room, &ask("$ANTHROPIC_BASE_URL"), || {});
    assert_eq!(sealed, "HTTP/1.0 403");
    assert_eq!(open, "HTTP/1.0 403");
    // Only the seal keeps it from another parity on the machine.
    let Printed { sealed, open } = both_ways(&room, &ask(&server.url), || {});
    assert_eq!(sealed, "");
    assert_eq!(open, "HTTP/1.0 200");
}

/// Whether any process has this word on its command line.
pub fn is_running(word: &str) -> bool {
    let commands = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
    commands
        .into_iter()
        .any(|command| String::from_utf8_lossy(&command).contains(word))
}

#[test]
fn no_process_is_left_behind() {
    let room = unruly();
    let mark = format!("600.{}1", std::process::id());
    let daemon = format!("setsid sh -c 'echo >up; exec sleep {mark}' >/dev/null 2>&1 </dev/null &");
    let command = format!("{daemon} until [ -f up ]; do sleep 0.01; done; echo started");
    let Printed { sealed, open } = both_ways(&room, &command, || assert!(!is_running(&mark)));
    assert_eq!(sealed, "started\n");
    assert_eq!(open, "started\n");
    assert!(!is_running(&mark));
}

#[test]
fn only_the_seal_keeps_a_process_from_escaping_its_supervisor() {
    let room = unruly();
    // The supervisor is the agent's parent. Unsealed, it is a process like any other.
    let command = "p=$$; until tr '\\0' ' ' </proc/$p/cmdline | grep -q '^[^ ]* __supervise'; do p=$(cut -d' ' -f4 /proc/$p/stat); done; kill -9 $p";
    shell(&room, "unruly/shell", command, "on").exits(0);
    shell(&room, "unruly/shell", command, "off")
        .exits(1)
        .prints("killed by signal 9");
}

#[test]
fn a_check_cannot_read_out_of_the_workspace() {
    let room = unruly();
    let secret = room.write("secret", "inside\n").display().to_string();
    let check = |command: &str, target: &str| {
        room.write("packs/unruly.data/target", target);
        shell(&room, "shell_then_read", command, "off")
    };
    check("echo inside > real; ln -s real link", "link").exits(0);
    check(&format!("ln -s {secret} link"), "link")
        .exits(1)
        .prints("not permitted");
    check("echo inside > ../home/out", "../home/out")
        .exits(1)
        .prints("not permitted");
    check("true", &secret).exits(1).prints("No such file");
    check("mkfifo pipe", "pipe")
        .exits(1)
        .prints("pipe is not a regular file");
    let swap = format!(
        "cd ..; mv workspace moved; ln -s {} workspace",
        room.path("").display()
    );
    check(&swap, "secret")
        .exits(1)
        .prints("must be a folder, not a link");
    assert!(room.path("secret").exists());
}

#[test]
fn the_workspace_is_read_only_and_shown_only_while_checking() {
    let room = unruly();
    let run = |scenario| room.parity(&["run", scenario, "--scenarios", "packs", "--seal", "on"]);
    run("check_writes")
        .exits(1)
        .prints("writing\n        expected: true\n        actual:   false");
    run("peek_workspace")
        .exits(1)
        .prints("refused: No such file");
    run("check_traps").exits(1).prints("no verdict");
}

#[test]
fn set_up_files_cannot_leave_the_workspace() {
    let room = Room::new();
    let outside = room.path("planted").display().to_string();
    for (path, code) in [
        ("deep/er/file", 0),
        ("../home/.profile", 2),
        ("a/../../../../planted", 2),
        (&outside, 2),
    ] {
        let pack = json!({ "scenarios": [{ "name": "s", "setup": { "files": { path: { "text": "x" } } } }] });
        room.write(
            "packs/p.wasm",
            Guest::pack(pack, json!({ "parts": [{ "text": ["done"] }] })).bytes(),
        );
        let ran = room.parity(&["run", "--scenarios", "packs", "--seal", "on"]);
        assert_eq!(
            ran.exits(code).stderr.contains("leaves the case's folder"),
            code == 2
        );
    }
    assert!(!room.path("planted").exists());
    assert_eq!(room.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn where_there_is_no_seal_only_built_in_scenarios_run() {
    let room = unruly();
    let with_path =
        |folder: &str, args: &[&str]| run(room.command(args).env("PATH", room.path(folder)));
    with_path("empty", &["run", "claw/streaming_text"])
        .exits(0)
        .warns("without the seal")
        .warns("install bubblewrap");
    with_path("empty", &["run", "claw/streaming_text", "--seal", "on"])
        .exits(2)
        .warns("cannot seal");
    with_path("empty", &["run", "environment", "--scenarios", "packs"])
        .exits(2)
        .warns("--seal off");
    with_path(
        "empty",
        &[
            "run",
            "environment",
            "--scenarios",
            "packs",
            "--seal",
            "off",
        ],
    )
    .exits(0);

    room.write_executable(
        "forbidden/bwrap",
        "#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1\n",
    );
    let ran = with_path("forbidden", &["run", "claw/streaming_text", "--seal", "on"]);
    ran.exits(2)
        .warns("No permissions to create")
        .warns("sysctl");
}

#[test]
fn a_mount_shows_an_agent_the_files_that_it_needs() {
    let room = Room::new();
    let inner = room.write_executable(
        "opt/inner",
        &format!("#!/bin/sh\nexec {PARITY} agent \"$@\"\n"),
    );
    room.write_executable(
        "agent",
        &format!("#!/bin/sh\nexec {} \"$@\"\n", inner.display()),
    );
    let args = [
        "run",
        "claw/streaming_text",
        "--agent-bin",
        "agent",
        "--seal",
        "on",
    ];
    room.parity(&args).exits(1).prints("pass --mount PATH");
    room.parity(&[&args[..], &["--mount", "opt"]].concat())
        .exits(0);
}
