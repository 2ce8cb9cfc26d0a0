//! The examples for `cargo test` and GitHub Actions. Those for pytest and Vitest are tested in tests/clients.

use std::process::Command;

use crate::support::{PARITY, Ran, Room, repo, run};

// As a test target of its own, it would link wasmtime once more.
#[path = "../../examples/cargo-test/capital.rs"]
mod capital;

#[test]
fn the_rust_example_fails_on_a_wrong_answer_or_a_miss() {
    let path = "examples/cargo-test/scenarios/capital.toml";
    for (from, to, problem) in [
        ("Lima", "Cusco", "left: \"Cusco\""),
        ("Peru", "Chile", "found no answer"),
    ] {
        let room = Room::new();
        room.write(
            path,
            std::fs::read_to_string(repo(path))
                .unwrap()
                .replace(from, to),
        );
        let mut tests = Command::new(std::env::current_exe().unwrap());
        tests
            .args(["examples::capital::", "--nocapture"])
            .current_dir(room.path(""));
        run(&mut tests).exits(101).warns(problem);
    }
}

/// The workflow's parity commands, in a checkout that has the example scenarios.
struct Workflow {
    room: Room,
    text: String,
}

impl Workflow {
    fn new() -> Self {
        let room = Room::new();
        for entry in repo("examples/scenarios").read_dir().unwrap().flatten() {
            room.write(
                &format!("scenarios/{}", entry.file_name().display()),
                std::fs::read(entry.path()).unwrap(),
            );
        }
        Self {
            room,
            text: std::fs::read_to_string(repo("examples/github-actions/parity.yml")).unwrap(),
        }
    }

    fn after(&self, start: &str) -> &str {
        self.text
            .lines()
            .find_map(|line| line.trim().strip_prefix(start))
            .unwrap()
    }

    fn shell(&self, line: &str) -> Ran {
        let mut bash = Command::new("bash");
        bash.args(["-ec", &format!("\"$0\" {line}"), PARITY])
            .current_dir(self.room.path(""));
        run(bash.env_clear().envs(
            self.room
                .command(&[])
                .get_envs()
                .map(|(name, value)| (name, value.unwrap())),
        ))
    }

    /// The exit codes, lowest first.
    fn shards(&self) -> Vec<i32> {
        let line = format!("run {}", self.after("- run: parity run "));
        let matrix: Vec<u32> = serde_json::from_str(self.after("shard: ")).unwrap();
        let code = |shard: &u32| {
            self.shell(&line.replace("${{ matrix.shard }}", &shard.to_string()))
                .code
                .unwrap()
        };
        let mut codes: Vec<_> = matrix.iter().map(code).collect();
        codes.sort();
        codes
    }

    fn merge(&self) -> Ran {
        self.shell(&format!("merge {}", self.after("- run: parity merge ")))
    }
}

#[test]
fn the_workflow_passes_only_with_every_shard() {
    let workflow = Workflow::new();
    assert_eq!(workflow.shards(), [0, 0, 0]);
    workflow.merge().exits(0);
    let junit = workflow.room.read("reports/junit.xml");
    assert!(
        ["bump_version", "retry_overloaded", "summarise_note"]
            .iter()
            .all(|name| junit.contains(name)),
        "{junit}"
    );

    std::fs::remove_file(workflow.room.path("shard-2.json")).unwrap();
    workflow.merge().exits(2).warns("no report for shard 2/3");
}

#[test]
fn the_workflow_fails_with_a_case() {
    let workflow = Workflow::new();
    workflow.room.write(
        "scenarios/wrong.toml",
        "[[turn]]\ntext = 'yes'\n[expect]\nfinal_equals = 'no'",
    );
    assert_eq!(workflow.shards(), [0, 0, 1]);
    workflow.merge().exits(1);
    assert_eq!(
        workflow
            .room
            .read("reports/junit.xml")
            .matches("<failure")
            .count(),
        1
    );
}
