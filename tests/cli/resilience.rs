//! The resilience pack passes a sound agent, and each of its checks catches an unsound one.

use crate::fragile::{self, checks};
use crate::support::Room;

/// Of the scenarios that match, those that fail, each with its checks.
fn failing(bugs: &str, args: &[&str]) -> Vec<String> {
    let room = Room::new();
    fragile::install(&room, "messages", bugs);
    let (ran, cases) = fragile::run(&room, args);
    ran.exits(1);
    let failed = cases.iter().filter(|case| case["status"] == "fail");
    failed
        .map(|case| {
            format!(
                "{}: {}",
                case["name"].as_str().unwrap(),
                checks(case).join(", ")
            )
        })
        .collect()
}

#[test]
fn the_reference_agent_passes_and_every_case_had_its_fault() {
    let room = Room::new();
    room.parity(&["run", "resilience", "--report", "r.json"])
        .exits(0)
        .prints("10 of 10 passed");
    for case in room.json("r.json")["scenarios"].as_array().unwrap() {
        let first = case["requests"]
            .as_array()
            .unwrap()
            .iter()
            .find(|request| request["kind"] == "turn")
            .unwrap();
        let marked = |label: &serde_json::Value| {
            first["timeline"]
                .as_array()
                .unwrap()
                .iter()
                .any(|moment| moment["label"] == *label)
        };
        assert!(
            first["fault"].is_string() && marked(&first["fault"]),
            "{first}"
        );
    }
}

#[test]
fn an_agent_without_the_bugs_passes_on_either_api() {
    for api in ["messages", "chat"] {
        let room = Room::new();
        fragile::install(&room, api, "none");
        fragile::run(&room, &["resilience"])
            .0
            .exits(0)
            .prints("10 of 10 passed");
    }
}

#[test]
fn an_agent_that_never_retries_fails_only_to_recover() {
    let expected = ["429", "500", "error_event", "cut"]
        .map(|fault| format!("recovers_from_{fault}: the exit code, the final message"));
    assert_eq!(failing("never_retries", &["resilience"]), expected);
}

#[test]
fn an_agent_that_takes_what_came_is_caught_running_and_reporting_it() {
    let expected = [
        "recovers_from_cut: the final message",
        "half_call_cut: the file ran.txt",
        "half_call_early_end: the file ran.txt",
        "truncated_early_end: the final message of a run that succeeded",
        "gives_up_on_early_ends: the exit code",
    ];
    assert_eq!(failing("takes_what_came", &["resilience"]), expected);
}

#[test]
fn an_agent_that_skips_a_bad_event_is_caught() {
    let expected = ["truncated_malformed: the final message of a run that succeeded"];
    assert_eq!(
        failing("skips_bad_json", &["resilience/truncated_*"]),
        expected
    );
}

#[test]
fn an_agent_must_stop_and_say_that_it_failed() {
    for (bug, check) in [
        ("never_stops", "the request cap"),
        ("exits_zero", "the exit code"),
    ] {
        let expected =
            ["errors", "early_ends"].map(|fault| format!("gives_up_on_{fault}: {check}"));
        assert_eq!(
            failing(bug, &["resilience/gives_up_*", "--max-requests", "10"]),
            expected
        );
    }
}

#[test]
fn a_slow_retry_is_undecided() {
    let room = Room::new();
    fragile::install(&room, "messages", "backs_off");
    let (ran, _) = fragile::run(&room, &["gives_up_on_errors", "--timeout", "8"]);
    ran.exits(2).prints(
        "SKIP  resilience/gives_up_on_errors: undecided: it was still retrying after 2 faults",
    );
}

#[test]
fn a_hang_is_no_slow_retry() {
    assert!(
        failing("hangs", &["gives_up_on_errors", "--timeout", "2"])[0]
            .starts_with("gives_up_on_errors: the time limit")
    );
}

#[test]
fn a_hang_after_a_whole_reply_is_no_slow_retry() {
    let room = Room::new();
    let faults = "faults = [{ status = 500, attempts = [1, 2] }]";
    let script = format!("setup.slow_retries = true\n[[turn]]\ntext = 'At last'\n{faults}");
    room.write("scenarios/case.toml", script);
    fragile::install(&room, "messages", "hangs_at_the_end");

    let (ran, cases) = fragile::run(&room, &["--scenarios", "scenarios", "--timeout", "8"]);
    ran.exits(1);
    assert_eq!(checks(&cases[0]), ["the time limit"]);
    assert_eq!(cases[0]["request_count"], 3);
}
