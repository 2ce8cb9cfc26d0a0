//! Pins what users see: every `--help`, the output and reports of a run, and the common errors with their exit codes.
//!
//! The snapshots are in `snapshots/`. A test that fails shows the difference. If the change is meant, accept it with
//! `INSTA_UPDATE=always cargo test --test cli snapshots::`, and read it over in `git diff`.

use std::path::Path;
use std::process::{Command, Stdio};

use regex::Regex;

use crate::support::{PARITY, Room, run};

const PASSING_SCRIPT: &str = r#"
description = "Reads a note and quotes it"
category = "files"
parity_refs = ["Reads files"]
setup.files = { "note.txt" = "alpha" }

[[turn]]
tools = [{ id = "toolu_read", use = "read", path = "note.txt" }]
usage = { input_tokens = 10, output_tokens = 5 }

[[turn]]
text = "The note says {{ results[0].text | match('alpha') }}."
usage = { input_tokens = 20, output_tokens = 7 }

[expect]
final_contains = ["alpha"]
"#;

const FAILING_SCRIPT: &str = r#"
description = "Expects <other> words & a file"
parity_refs = ["Reads files", "Answers"]

[[turn]]
thinking = "Which city?"
text = ["The capital ", "is Cusco."]
usage = { input_tokens = 10, output_tokens = 5 }

[expect]
final_equals = "The capital is Lima."
files = { "answer.txt" = "Lima" }
"#;

const SKIPPED_SCRIPT: &str = r#"
description = "Needs what the agent lacks"
needs = ["speech"]

[[turn]]
text = "Never sent."
"#;

/// What differs from run to run, as a pattern, and what a snapshot has in its place.
const VARYING: [[&str; 2]; 7] = [
    [r#""(duration_ms|at_ms)": \d+"#, r#""$1": [TIME]"#],
    [r#"\btime="[\d.]+""#, r#"time="[TIME]""#],
    [r"\b\d+ ms<", "[TIME] ms<"],
    [r#"style="width: \d+%""#, r#"style="width: [TIME]%""#],
    [r"127\.0\.0\.1:\d{4,5}\b", "127.0.0.1:[PORT]"],
    [r"\(os error \d+\)", "(os error [NUMBER])"],
    // Editors strip spaces from the ends of a snapshot's lines.
    [r"(?m) +$", ""],
];

/// Compares a text with `snapshots/NAME.snap`, apart from times, ports and the room's path.
fn assert_pinned(room: &Room, name: &str, text: &str) {
    let folder = room.path("").canonicalize().unwrap();
    let mut masked = text.replace(folder.to_str().unwrap(), "[ROOM]");
    for [pattern, replacement] in VARYING {
        let pattern = Regex::new(pattern).unwrap();
        masked = pattern.replace_all(&masked, replacement).into_owned();
    }

    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, masked);
    });
}

impl Room {
    /// Runs a line in a shell that has `parity` on its path, and the environment of [`Room::command`].
    pub fn shell(&self, line: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", line]).current_dir(self.path(""));
        shell.stdin(Stdio::null()).env_clear();
        for (name, value) in self.command(&[]).get_envs() {
            shell.env(name, value.unwrap());
        }

        let parity_folder = Path::new(PARITY).parent().unwrap().display();
        shell.env(
            "PATH",
            format!("{parity_folder}:/usr/local/bin:/usr/bin:/bin"),
        );
        shell
    }
}

/// Runs each line in a shell, and gives its exit code and all that it printed.
fn transcript(room: &Room, lines: &[&str]) -> String {
    let mut transcript = String::new();
    for line in lines {
        let ran = run(&mut room.shell(line));
        transcript += &format!("$ {line}\nexit code: {}\n", ran.code.unwrap());
        if !ran.stdout.is_empty() {
            transcript += &format!("--- stdout\n{}", ran.stdout);
        }
        if !ran.stderr.is_empty() {
            transcript += &format!("--- stderr\n{}", ran.stderr);
        }
        transcript += "\n";
    }
    transcript
}

fn room_with_scripts() -> Room {
    let room = Room::new();
    room.write("demo/passes.toml", PASSING_SCRIPT);
    room.write("demo/fails.toml", FAILING_SCRIPT);
    room.write("demo/skipped.toml", SKIPPED_SCRIPT);
    room
}

/// The names that a help page lists under "Commands:", without clap's own `help`.
fn subcommands(help: &str) -> Vec<&str> {
    let Some((_, rest)) = help.split_once("\nCommands:\n") else {
        return Vec::new();
    };
    rest.lines()
        .take_while(|line| !line.is_empty())
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .collect()
}

/// Pins the help of a command and of all below it. Returns the names of their snapshots.
fn pin_help(room: &Room, command: &[&str]) -> Vec<String> {
    let ran = room.parity(&[command, &["--help"]].concat());
    assert_eq!(ran.exits(0).stderr, "");
    let name = [&["help"], command].concat().join("-");
    assert_pinned(room, &name, &ran.stdout);

    let mut names = vec![name];
    for subcommand in subcommands(&ran.stdout) {
        names.extend(pin_help(room, &[command, &[subcommand]].concat()));
    }
    names
}

#[test]
fn every_help_page() {
    let mut visited = pin_help(&Room::new(), &[]);
    visited.sort();

    // A walk that found too few commands would leave snapshots that nothing compares.
    let mut stored = Vec::new();
    for entry in std::fs::read_dir(crate::support::repo("tests/cli/snapshots")).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        if let Some(name) = file.strip_suffix(".snap")
            && name.starts_with("help")
        {
            stored.push(name.to_owned());
        }
    }
    stored.sort();
    assert_eq!(visited, stored);
}

#[test]
fn a_run_with_a_pass_a_failure_and_a_skip() {
    let room = room_with_scripts();
    let command = "parity run --scenarios demo --seal on \
        --report report.json --junit junit.xml --html report.html";

    assert_pinned(&room, "run-terminal", &transcript(&room, &[command]));
    assert_pinned(&room, "run-json", &room.read("report.json"));
    assert_pinned(&room, "run-junit", &room.read("junit.xml"));
    assert_pinned(&room, "run-html", &room.read("report.html"));
}

#[test]
fn errors_of_usage() {
    let room = Room::new();
    let lines = [
        "parity rnu",
        "parity run --job 2",
        "parity run --seal maybe",
        "parity run --timeout 0",
        "parity run --shard 3/2",
        "parity exec",
        "parity record",
        "parity replay",
        "parity merge",
        "parity completions csh",
    ];
    assert_pinned(&room, "errors-usage", &transcript(&room, &lines));
}

#[test]
fn errors_in_setting_up_a_run() {
    let room = room_with_scripts();
    room.write("empty/notes.txt", "");
    room.write("half.wasm", "");
    room.write("text.wasm", "not a component");
    room.write("configured/parity.toml", "seal = 'off'\n");
    let lines = [
        "parity run claw/streaming_txt",
        "parity run claw --agent codx",
        "parity run claw --agent-bin missing",
        "parity run --scenarios missing",
        "parity run --scenarios empty",
        "parity run --scenarios demo skipped --seal on",
        "parity run claw --junit demo",
        "parity run claw --junit same --html same",
        "cd configured && parity run claw",
        "parity serve --scenario streaming_txt",
        "parity serve --bind nowhere",
        "parity inspect missing.wasm",
        "parity inspect half.wasm",
        "parity inspect text.wasm",
        "parity new scenario demo",
    ];
    assert_pinned(&room, "errors-setup", &transcript(&room, &lines));
}

#[test]
fn errors_in_scripts_and_profiles() {
    let room = Room::new();
    room.write("syntax/s.toml", "[[turn]]\ntext = 'open\n");
    room.write("key/s.toml", "[[turn]]\ntxet = 'Hello'\n");
    room.write(
        "value/s.toml",
        "setup.permission = 'readonly'\n[[turn]]\ntext = 'Hello'\n",
    );
    room.write("template/s.toml", "[[turn]]\ntext = '{{ promt }}'\n");
    room.write("profile.toml", "comand = ['agent']\n");
    let lines = [
        "parity run --scenarios syntax",
        "parity run --scenarios key",
        "parity run --scenarios value",
        "parity run --scenarios template",
        "parity run claw --agent profile.toml",
    ];
    assert_pinned(&room, "errors-sources", &transcript(&room, &lines));
}

#[test]
fn errors_around_a_command() {
    let room = room_with_scripts();
    let lines = [
        "parity exec --seal on -- sh -c 'exit 7'",
        "parity exec --seal on -- missing-program",
        "parity exec --seal on --scenarios demo -- sh -c 'parity agent hello >/dev/null 2>&1; true'",
        "parity agent hello",
    ];
    assert_pinned(&room, "errors-exec", &transcript(&room, &lines));
}

#[test]
fn errors_about_stored_files() {
    let room = Room::new();
    room.write("empty/notes.txt", "");
    room.write("broken.json", "{");
    let lines = [
        "parity replay --pack missing --case chat -- true",
        "parity pack verify missing",
        "parity pack verify empty",
        "parity merge missing.json",
        "parity merge broken.json",
        "parity diff broken.json broken.json",
        "parity diff --no-run",
        "parity redact --redactor missing",
        "parity redact --policy missing.toml",
        "parity redact < broken.json",
    ];
    assert_pinned(&room, "errors-files", &transcript(&room, &lines));
}
