//! `parity explore` finds each flaw that is planted in an agent, and nothing in a sound one.

mod flags;
mod sound;

use crate::support::{Ran, Room, repo};

/// An agent without a live driver, which has the flaws that `explore/agent.py` knows by these names.
fn profile(flaws: &str) -> String {
    let program = repo("tests/cli/explore/agent.py");
    format!(
        "extends = 'reference'
        command = ['python3', '-S', {program:?}, '{flaws}']
        lacks.live = 'it takes one prompt'\n"
    )
}

fn explore(room: &Room, profile: &str, flags: &[&str]) -> Ran {
    room.write("agent.toml", profile);
    let command = ["explore", "--agent", "agent.toml", "--out", "found"];
    room.parity(&[&command, flags].concat())
}

/// The texts of the scripts in a folder, in the order of their names.
fn scripts(room: &Room, folder: &str) -> Vec<String> {
    let entries = room.path(folder).read_dir().unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.is_file());
    paths.sort();
    let read = |path| std::fs::read_to_string(path).unwrap();
    paths.into_iter().map(read).collect()
}

/// 100 cases find the flaw, once, in a short script that fails this check until the agent is mended.
#[track_caller]
fn finds(flaw: &str, check: &str) {
    let room = Room::new();
    let ran = explore(&room, &profile(flaw), &[]);
    ran.exits(1).prints(", 1 failed");

    let [script] = &scripts(&room, "found")[..] else {
        panic!("not one script:\n{}", ran.stdout);
    };
    assert!(script.matches("[[turn]]").count() <= 3, "{script}");
    assert!(
        script.contains(&format!("# What went wrong: {check}")),
        "{script}"
    );

    let rerun = script
        .lines()
        .find_map(|line| line.strip_prefix("# Rerun: "));
    let words: Vec<_> = rerun.unwrap().split(' ').skip(1).collect();
    room.parity(&words).exits(1).prints(check);
    room.write("agent.toml", profile("none"));
    room.parity(&words).exits(0).prints("1 of 1 passed");
}

macro_rules! each_is_found {
    ($($flaw:ident => $check:literal,)*) => {
        $(#[test]
        fn $flaw() {
            finds(stringify!($flaw), $check);
        })*
    };
}

each_is_found! {
    answers_only_the_first_call => "POST /v1/messages",
    swaps_results => "tool result 0",
    runs_calls_again => "the effect of tool call 0",
    completes_half_a_call => "the effect of tool call 0",
    crashes_on_unknown_tools => "giving up",
    crashes_on_bad_json => "giving up",
    crashes_on_binary_output => "giving up",
    crashes_on_an_empty_reply => "giving up",
    leaves_paths_unquoted => "tool result 0",
    retries_for_ever => "the request cap",
    gives_up_with_0 => "ending after a fault",
    trusts_an_early_end => "ending after a fault",
    keeps_the_broken_text => "the final message",
    cuts_long_answers => "the final message",
    knows_only_lf => "giving up",
    retries_refusals_for_ever => "the request cap",
    drops_stderr => "tool result 0",
    reads_one_line => "tool result 0",
    reads_latin_1 => "tool result 0",
    does_not_truncate => "the effect of tool call 0",
    edits_lossily => "the effect of tool call 0",
    writes_without_content => "the effect of tool call 0",
    returns_empty_texts => "POST /v1/messages",
}

#[test]
fn two_flaws_with_one_symptom_are_both_found() {
    let room = Room::new();
    let agent = profile("crashes_on_unknown_tools,crashes_on_binary_output");
    explore(&room, &agent, &["--seed", "1"])
        .exits(1)
        .prints(", 2 failed");
    let found = scripts(&room, "found").concat();
    assert!(
        found.contains("no_such_tool") && found.contains(r"\377"),
        "{found}"
    );
}

#[test]
fn a_live_agents_flaw_is_found() {
    let room = Room::new();
    let flawed = crate::live::flawed("ignores_denial");
    // That agent is too small to be sound in other ways, so only the one script is run.
    explore(
        &room,
        "extends = 'reference'",
        &["--write-all", "--shard", "1/100"],
    )
    .exits(0);
    let all = scripts(&room, "found/all");
    let denial = all
        .iter()
        .find(|script| script.contains("\"deny\""))
        .unwrap();
    let played = crate::live::play_with(&flawed, denial, &[]);
    played.ran.exits(1).prints("none, since the user denied it");
}

#[test]
fn sound_agents_pass() {
    for agent in ["extends = 'reference'".into(), profile("none")] {
        let room = Room::new();
        let ran = explore(&room, &agent, &["--cases", "150", "--seed", "2"]);
        ran.exits(0).prints("150 of 150 passed");
        assert!(scripts(&room, "found").is_empty());
    }
}

#[test]
fn a_reply_that_the_api_cannot_send_is_no_failure() {
    let ran = explore(&Room::new(), &profile("does_not_stream"), &[]);
    ran.exits(0).prints("has no way to send one of the replies");
}

/// `make test-agents` shows that each fails on the agent that it was found in.
#[test]
fn the_reference_agent_passes_every_finding() {
    for folder in repo("examples/findings").read_dir().unwrap() {
        let folder = folder.unwrap().path().display().to_string();
        let ran = Room::new().parity(&["run", "--scenarios", &folder]);
        assert!(!ran.exits(0).stdout.contains("SKIP"), "{}", ran.stdout);
    }
}
