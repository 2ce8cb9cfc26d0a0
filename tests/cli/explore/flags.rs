//! The seed, shards, reports and bad usage.

use super::{explore, profile, scripts};
use crate::support::Room;

const REFERENCE: &str = "extends = 'reference'\n";

fn written(profile: &str, cases: &str, seed: &str) -> Vec<String> {
    let room = Room::new();
    let flags = [
        "--write-all",
        "--shard",
        "1/1000",
        "--cases",
        cases,
        "--seed",
        seed,
    ];
    explore(&room, profile, &flags).exits(0);
    scripts(&room, "found/all")
}

#[test]
fn the_same_seed_gives_the_same_scripts() {
    let first = written(REFERENCE, "9", "7");
    assert_eq!(first.len(), 9);
    assert_eq!(first[..5], written(REFERENCE, "5", "7"));
    assert_ne!(first, written(REFERENCE, "9", "8"));
}

#[test]
fn scripts_use_only_what_the_profile_has() {
    let uses = |profile: &str| {
        let all = written(profile, "100", "0").concat();
        ["use = \"shell\"", "name = \"bash\"", "[[step]]"].map(|words| all.contains(words))
    };
    assert_eq!(uses(REFERENCE), [true; 3]);
    let lesser = format!("{REFERENCE}lacks = {{ shell = 'it has none', live = 'nor that' }}");
    assert_eq!(uses(&lesser), [false; 3]);
}

#[test]
fn shards_merge_into_the_whole_run() {
    let room = Room::new();
    for (shard, report) in [("1/2", "1.json"), ("2/2", "2.json")] {
        let flags = ["--cases", "5", "--shard", shard, "--report", report];
        explore(&room, &profile("none"), &flags).exits(0);
    }
    let merged = room.parity(&["merge", "1.json", "2.json"]);
    merged.exits(0).prints("5 of 5 passed");
}

#[test]
fn an_agent_that_always_fails_is_reported_once_and_in_every_report() {
    let room = Room::new();
    let broken = format!("{REFERENCE}command = ['false']\nlacks.live = 'no'");
    let flags = [
        "--cases", "10", "--junit", "r.xml", "--html", "r.html", "--report", "r.json",
    ];
    let ran = explore(&room, &broken, &flags);
    ran.exits(1).prints("0 of 10 passed, 1 failed, 9 skipped");
    ran.prints("SKIP  9 more: the same cause as seed0_case");
    ran.warns("tried 10 of 10 cases")
        .warns("shrinking seed0_case");

    assert_eq!(scripts(&room, "found")[0].matches("[[turn]]").count(), 1);
    assert_eq!(room.json("r.json")["failed_count"], 1);
    assert_eq!(room.read("r.xml").matches("<failure").count(), 1);
    assert!(room.read("r.html").contains("--scenarios found"));
}

#[test]
fn a_failure_that_does_not_hold_is_undecided_and_not_written() {
    let room = Room::new();
    let marker = room.path("failed-once");
    let parity = crate::support::PARITY;
    let command = format!("mkdir {marker:?} && exit 1; exec {parity:?} agent \"$@\"");
    let flaky = format!("{REFERENCE}command = ['sh', '-c', '{command}', 'sh']\nlacks.live = 'no'");
    let ran = explore(
        &room,
        &flaky,
        &["--cases", "2", "--jobs", "1", "--seal", "off"],
    );
    ran.exits(0).prints("but not when it was run again");
    assert!(scripts(&room, "found").is_empty());
}

#[test]
fn bad_usage_is_refused_before_any_case() {
    let room = Room::new();
    room.write("file", "");
    let refusals: [(&[&str], &str); 4] = [
        (&["--cases", "0"], "1..=10000"),
        (
            &["--agent", "reference", "--agent", "claw"],
            "a single --agent",
        ),
        (&["--agent", "referenze"], "reference"),
        (&["--out", "file/found"], "name another with --out"),
    ];
    for (flags, words) in refusals {
        room.parity(&[&["explore"], flags].concat())
            .exits(2)
            .warns(words);
    }
}
