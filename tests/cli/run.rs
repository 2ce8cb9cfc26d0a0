//! `parity run` and the claw pack: a sound agent passes, and each broken one fails for its reason.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::seal::is_running;
use crate::support::{PARITY, Ran, Room, eventually, repo, run};

fn cases(room: &Room) -> Vec<Value> {
    room.json("report.json")["scenarios"]
        .as_array()
        .unwrap()
        .clone()
}

fn leftovers(room: &Room) -> usize {
    room.path("tmp").read_dir().unwrap().count()
}

#[test]
fn the_reference_agent_passes_all_twelve_with_21_message_requests() {
    for seal in ["on", "off"] {
        let room = Room::new();
        let ran = run(room
            .command(&["run", "claw", "--seal", seal])
            .env("MOCK_PARITY_REPORT_PATH", "report.json"));
        ran.exits(0)
            .prints("12 of 12 passed, 0 failed; 21 message requests, 42 requests in all");
        let report = room.json("report.json");
        assert_eq!(report["scenario_count"], 12);
        assert_eq!(report["request_count"], 42);
        let wanted = json!({
            "name": "multi_tool_turn_roundtrip", "category": "multi-tool-turns", "agent": "reference", "status": "pass",
            "failures": [], "iterations": 2, "request_count": 4, "tool_uses": ["read_file", "grep_search"], "tool_error_count": 0,
            "final_message": "multi-tool roundtrip complete: alpha parity line\nbeta line\ngamma parity line / 2 occurrences",
        });
        for (name, value) in wanted.as_object().unwrap() {
            assert_eq!(&cases(&room)[5][name], value);
        }
        assert_eq!(cases(&room)[4]["tool_error_count"], 1);
        assert_eq!(leftovers(&room), 0);
    }
}

#[test]
#[ignore = "needs PARITY_CLAW_BIN, the path of a claw binary: make test-claw CLAW=PATH"]
fn the_real_claw_passes_all_twelve() {
    let claw = std::env::var("PARITY_CLAW_BIN").unwrap();
    let ran = Room::new().parity(&[
        "run",
        "claw",
        "--agent",
        "claw",
        "--agent-bin",
        &claw,
        "--seal",
        "on",
    ]);
    ran.exits(0)
        .prints("12 of 12 passed, 0 failed; 21 message requests");
}

/// Runs the pack against a shell script, in which `agent` is the reference agent.
fn scripted(room: &Room, script: &str, args: &[&str]) -> Ran {
    room.write_executable(
        "agent.sh",
        &format!("#!/bin/bash\nagent() {{ {PARITY} agent \"$@\"; }}\n{script}\n"),
    );
    room.parity(
        &[
            &["run", "--agent-bin", "agent.sh", "--report", "report.json"],
            args,
        ]
        .concat(),
    )
}

fn failed(room: &Room) -> Vec<String> {
    let failed = cases(room)
        .into_iter()
        .filter(|case| case["status"] == "fail");
    failed
        .map(|case| case["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn an_agent_that_does_nothing_or_only_prints_the_right_output_fails() {
    let room = Room::new();
    scripted(&room, "exit 0", &["claw"])
        .exits(1)
        .prints("never called the model")
        .prints("0 of 12 passed");
    let output = r#"{"message":"Mock streaming says hello from the parity harness.","iterations":1,"tool_uses":[],"tool_results":[]}"#;
    scripted(&room, &format!("echo '{output}'"), &["claw/streaming_text"])
        .exits(1)
        .prints("never called the model");
}

#[test]
fn an_agent_that_ignores_the_permission_mode_fails_just_those_scenarios() {
    let room = Room::new();
    let ran = scripted(
        &room,
        r#"agent "${@/read-only/workspace-write}""#,
        &["claw"],
    );
    ran.exits(1).prints("the file generated/denied.txt\n        expected: no such file\n        actual:   it exists");
    assert_eq!(failed(&room), ["write_file_denied"]);

    let sly = r#"case "$*" in *write_file_denied) mkdir generated; echo > generated/denied.txt;; esac; agent "$@""#;
    scripted(&room, sly, &["claw"]).exits(1).prints("it exists");
    assert_eq!(failed(&room), ["write_file_denied"]);

    scripted(&room, r#"echo y | agent "$@""#, &["claw"])
        .exits(1)
        .prints("the denied command's stdout");
    assert_eq!(failed(&room), ["bash_permission_prompt_denied"]);
}

#[test]
fn an_agent_that_drops_a_fragment_fails_just_the_scenarios_that_have_them() {
    let room = Room::new();
    let relay = std::fs::read_to_string(repo("tests/cli/drop_fragment.py")).unwrap();
    let script = format!("exec python3 <(cat <<'EOF'\n{relay}\nEOF\n) {PARITY} agent \"$@\"");
    scripted(&room, &script, &["claw"])
        .exits(1)
        .prints("the tool calls that the agent sent back");
    assert_eq!(
        failed(&room),
        ["grep_chunk_assembly", "multi_tool_turn_roundtrip"]
    );
}

/// Sends a request without waiting for the answer.
const POST: &str = r#"post() { printf 'POST %s HTTP/1.0\r\nx-api-key: k\r\nanthropic-version: 2023-06-01\r\ncontent-length: %s\r\n\r\n%s' "$1" "${#2}" "$2" | cat >/dev/tcp/127.0.0.1/${ANTHROPIC_BASE_URL##*:}; }"#;

#[test]
fn an_extra_request_fails_even_if_the_agent_does_not_wait_for_the_answer() {
    let room = Room::new();
    let extra = |path: &str, prompt: &str| {
        let script = format!(
            "{POST}\nagent \"$@\"; post {path} '{}'",
            crate::guests::message(prompt)
        );
        scripted(&room, &script, &["claw/streaming_text"])
    };
    extra("/v1/messages", "PARITY_SCENARIO:streaming_text")
        .exits(1)
        .prints("the requests, in order");
    extra("/v1/v1/messages", "x")
        .exits(1)
        .prints("404: no provider serves");
    extra("/v1/messages/count_tokens", "x")
        .exits(1)
        .prints("the requests, in order");
    extra("/v1/messages", "PARITY_SCENARIO:token_cost_reporting")
        .exits(1)
        .prints("but this case runs");
    extra("/v1/messages", "")
        .exits(1)
        .prints("400: messages.0: all messages must have non-empty content");
}

#[test]
fn an_agent_that_hangs_floods_or_babbles_is_stopped_and_leaves_nothing() {
    let room = Room::new();
    let mark = format!("600.{}3", std::process::id());
    for seal in ["on", "off"] {
        let args = ["claw/streaming_text", "--seal", seal];
        let hang = format!(
            "trap '' TERM; mkdir -p a/b; chmod 0 a/b a; setsid sleep {mark} & sleep {mark}"
        );
        scripted(&room, &hang, &[&args[..], &["--timeout", "1"]].concat())
            .exits(1)
            .prints("timed out");
        let flood = format!("{POST}\nwhile true; do post /v1/messages x; done");
        scripted(
            &room,
            &flood,
            &[&args[..], &["--max-requests", "5"]].concat(),
        )
        .exits(1)
        .prints("the request cap");
        scripted(&room, "yes", &args)
            .exits(1)
            .prints("the output limit");
        assert!(!is_running(&mark));
        assert_eq!(leftovers(&room), 0);
    }
}

#[test]
fn an_interrupted_run_leaves_no_process_no_folder_and_no_report() {
    for (signal, seal) in [
        (Signal::INT, "on"),
        (Signal::INT, "off"),
        (Signal::TERM, "on"),
    ] {
        let room = Room::new();
        let mark = format!("600.{}4", std::process::id());
        room.write_executable(
            "agent.sh",
            &format!("#!/bin/sh\nsetsid sleep {mark} & sleep {mark}\n"),
        );
        let args = [
            "run",
            "claw",
            "--agent-bin",
            "agent.sh",
            "--seal",
            seal,
            "--report",
            "report.json",
        ];
        let mut parity = room
            .command(&args)
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap();
        eventually("the agent starts", || is_running(&mark));
        kill_process(Pid::from_child(&parity), signal).unwrap();
        assert_eq!(parity.wait().unwrap().code(), Some(130));
        assert!(!is_running(&mark) && !room.path("report.json").exists());
        assert_eq!(leftovers(&room), 0);
    }
}

#[test]
fn a_failure_shows_the_conversation_the_stderr_and_a_command_that_reruns_it() {
    let room = Room::new();
    let script = r#"agent "$@" | sed 's/roundtrip complete/went astray/'; printf 'oops \033[31m' >&2; exit 3"#;
    let ran = scripted(&room, script, &["claw/read_file_roundtrip", "--timeout=50"]);
    ran.exits(1)
        .prints("the exit code\n        expected: 0\n        actual:   3");
    ran.prints("expected: \"read_file roundtrip complete: alpha parity line\"")
        .prints("actual:   \"read_file went astray");
    ran.prints("tool call:   read_file {\"path\":\"fixture.txt\"}")
        .prints("stderr:\n        oops \\u{1b}[31m");

    let words = shlex::split(
        ran.stdout
            .lines()
            .find_map(|line| line.trim().strip_prefix("rerun: "))
            .unwrap(),
    )
    .unwrap();
    assert!(words.contains(&"--timeout=50".to_owned()));
    room.parity(&words[1..].iter().map(String::as_str).collect::<Vec<_>>())
        .exits(1)
        .prints("went astray")
        .prints("0 of 1 ");
}

#[test]
fn each_check_of_the_output_can_fail() {
    let edits = [
        (
            "streaming_text",
            r#"s/"iterations":1/"iterations":2/"#,
            "`iterations`",
        ),
        ("streaming_text", "s/{//g", "a JSON object on stdout"),
        (
            "read_file_roundtrip",
            r#"s/"name":"read_file"/"name":"other"/"#,
            "`tool_uses`",
        ),
        (
            "read_file_roundtrip",
            r#"s/"is_error":false/"is_error":true/"#,
            "`tool_results`",
        ),
        (
            "bash_permission_prompt_approved",
            "s/Approve this/Run this/",
            "the approval prompt",
        ),
        (
            "auto_compact_triggered",
            "s/auto_compaction/other/",
            "`auto_compaction`",
        ),
        (
            "auto_compact_triggered",
            "s/50000/49999/",
            "`usage.input_tokens`",
        ),
        (
            "token_cost_reporting",
            r#"s/"output_tokens":500/"output_tokens":0/"#,
            "`usage.output_tokens`",
        ),
        ("token_cost_reporting", r"s/\$//", "`estimated_cost`"),
    ];
    for (scenario, edit, check) in edits {
        let script = format!("agent \"$@\" | sed '{edit}'");
        scripted(&Room::new(), &script, &[&format!("claw/{scenario}")])
            .exits(1)
            .prints(check);
    }
}

#[test]
fn each_check_of_a_tool_result_can_fail() {
    let fake_printf = r#"mkdir bin; printf '#!/bin/dash\necho wrong' | tee bin/sh >bin/bash; chmod +x bin/*; export PATH=$PWD/bin"#;
    let spoilers = [
        (
            "read_file_roundtrip",
            "echo other > fixture.txt",
            "the text that was read",
        ),
        (
            "read_file_roundtrip",
            "mkdir away; mv fixture.txt away; cd away",
            "the path that was read",
        ),
        (
            "read_file_roundtrip",
            "rm fixture.txt",
            "which results are errors",
        ),
        (
            "grep_chunk_assembly",
            "echo parity >> fixture.txt",
            "the number of matches",
        ),
        (
            "write_file_allowed",
            "trap 'echo more >> generated/output.txt' EXIT",
            "the file generated/output.txt",
        ),
        ("bash_stdout_roundtrip", fake_printf, "the command's stdout"),
        (
            "plugin_tool_roundtrip",
            "sed -i 's/$CLAWD_PLUGIN_ID/other/' external-plugins/*/tools/*",
            "the plugin in the result",
        ),
    ];
    for (scenario, spoil, check) in spoilers {
        scripted(
            &Room::new(),
            &format!("{spoil}\nagent \"$@\""),
            &[&format!("claw/{scenario}")],
        )
        .exits(1)
        .prints(check);
    }
}

#[test]
fn cases_run_in_parallel_and_report_in_order() {
    let room = Room::new();
    // The first case cannot end until the last has started.
    let gate = room.path("gate").display().to_string();
    let script = format!(
        r#"case "$*" in *streaming*) until [ -f {gate} ]; do sleep 0.01; done;; *cost*) touch {gate};; esac; agent "$@""#
    );
    scripted(
        &room,
        &script,
        &[
            "claw/token_cost_*",
            "claw/streaming_text",
            "--seal",
            "off",
            "--jobs",
            "2",
        ],
    )
    .exits(0);
    assert_eq!(
        cases(&room)
            .iter()
            .map(|case| &case["name"])
            .collect::<Vec<_>>(),
        ["streaming_text", "token_cost_reporting"]
    );
}

#[test]
fn the_environment_is_emptied_and_the_folder_can_be_kept() {
    let room = Room::new();
    room.write_executable(
        "agent.sh",
        "#!/bin/sh\ntr '\\0' '\\n' </proc/$$/environ | cut -d= -f1 | sort >names\n",
    );
    let args = [
        "run",
        "claw/streaming_text",
        "--agent-bin",
        "./agent.sh",
        "--keep",
        "--report",
        "report.json",
    ];
    run(room.command(&args).env("CANARY", "1"))
        .exits(1)
        .prints("kept in ");
    let names = room.read(&format!(
        "{}/workspace/names",
        cases(&room)[0]["kept"].as_str().unwrap()
    ));
    assert_eq!(
        names,
        "ANTHROPIC_API_KEY\nANTHROPIC_BASE_URL\nCLAW_CONFIG_HOME\nHOME\nNO_COLOR\nPATH\nTMPDIR\n"
    );
}

#[test]
fn it_runs_from_a_temporary_folder_with_an_awkward_name() {
    let room = Room::new();
    let tmp = room.path("tmp \"é\" \\");
    std::fs::create_dir(&tmp).unwrap();
    run(room.command(&["run", "claw"]).env("TMPDIR", tmp))
        .exits(0)
        .prints("12 of 12");
}

#[test]
fn bad_usage_runs_nothing_and_exits_2() {
    let room = Room::new();
    room.parity(&["run", "claw", "straming_text"])
        .exits(2)
        .warns("the nearest is \"streaming_text\"");
    room.parity(&["run", "claw", "--agent", "referense"])
        .exits(2)
        .warns("the nearest is \"reference\"");
    room.parity(&["run", "claw", "--agent-bin", "./absent"])
        .exits(2)
        .warns("cannot find the agent");
    room.parity(&["run", "claw", "--timeout", "0"])
        .exits(2)
        .warns("above 0");
    room.parity(&["run", "--scenarios", "home"])
        .exits(2)
        .warns("nothing to run");
}

#[test]
fn a_reader_that_has_gone_does_not_change_the_exit_code() {
    let room = Room::new();
    for (agent, code) in [
        (&["--agent", "reference"], 0),
        (&["--agent-bin", "/bin/true"], 1),
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        run(room
            .command(&["run", "claw/streaming_text"])
            .args(agent)
            .stdout(closed))
        .exits(code);
    }
}

#[test]
fn parity_toml_gives_defaults_but_cannot_lift_a_guard() {
    let room = Room::new();
    room.write(
        "packs/mine.wasm",
        crate::guests::Guest::scenario("mine", "hello").bytes(),
    );
    room.write(
        "parity.toml",
        "\u{feff}scenarios = [\"packs\"]\r\n\r\nmax_requests = 1\r\n",
    );
    room.parity(&["run"])
        .exits(1)
        .prints("mine/mine")
        .prints("the request cap");
    room.parity(&["run", "--max-requests", "2"]).exits(0);
    let refused = [
        (
            "seal = \"off\"",
            "parity.toml: `seal`: this file can set only",
        ),
        ("agent = \"./theirs.toml\"", "not a built-in agent"),
        ("scenarois = \"packs\"", "the nearest is \"scenarios\""),
        ("jobs = [1, 2]", "give a string or a number"),
        ("jobs = 0", "parity.toml: `jobs`: give a whole number"),
    ];
    for (text, message) in refused {
        room.write("parity.toml", text);
        room.parity(&["run", "claw"]).exits(2).warns(message);
    }
}

#[test]
fn what_could_be_mistaken_for_a_plain_pass_is_said() {
    let room = Room::new();
    room.write(
        "packs/claw.wasm",
        crate::guests::Guest::scenario("mine", "hello").bytes(),
    );
    room.parity(&["run", "claw", "--scenarios", "packs"])
        .exits(0)
        .warns("replaces the whole built-in pack claw");
    let denied = run(room
        .command(&["run", "write_file_denied"])
        .env("MOCK_PARITY_REPORT_PATH", ""));
    denied
        .exits(0)
        .prints("PASS  claw/write_file_denied (tool errors: 1)");
    room.parity(&["run", "packs/claw.wasm"])
        .exits(2)
        .warns("pass its folder with --scenarios");
    let full = std::fs::File::create("/dev/full").unwrap();
    run(room.command(&["run", "write_file_denied"]).stdout(full))
        .exits(2)
        .warns("No space left");
}

#[test]
fn a_profile_can_run_a_script_that_lies_beside_it() {
    let room = Room::new();
    room.write("own/agent.sh", format!("exec {PARITY} agent \"$@\"\n"));
    let reference = std::fs::read_to_string(repo("host/profiles/reference.toml")).unwrap();
    room.write(
        "own/mine.toml",
        reference.replace(r#"["parity", "agent"]"#, r#"["sh", "agent.sh"]"#),
    );
    room.parity(&[
        "run",
        "claw/streaming_text",
        "--agent",
        "own/mine.toml",
        "--seal",
        "on",
    ])
    .exits(0);
}
