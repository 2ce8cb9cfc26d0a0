//! `--repeat` tells a case that always passes, one that never does and a flaky one apart.

use serde_json::json;

use super::{Played, play_in, shell_agent};
use crate::support::Room;

/// Runs an agent four times. It exits with `code`, which may use `$runs`, the number of its run.
fn repeated(code: &str, more_keys: &str) -> Played {
    let room = Room::new();
    let tally = room.path("tally");
    let command = format!("echo >> {tally:?}; runs=$(wc -l < {tally:?}); exit $(({code}))");
    room.write("mine.toml", shell_agent(&command) + more_keys);
    let flags = ["--agent", "mine.toml", "--seal", "off", "--repeat", "4"];
    play_in(room, "expect.requests = 0", &flags)
}

#[test]
fn a_steady_case_keeps_its_verdict() {
    repeated("0", "")
        .passes()
        .ran
        .prints("(passed 4 of 4 runs)");
    let failing = repeated("1", "");
    assert!(!failing.fails(&["the exit code"]).stdout.contains("flaky"));
}

#[test]
fn a_case_that_passes_only_sometimes_fails_the_run_even_if_its_failure_is_expected() {
    let excuse = "expected_failure = [{ scenario = 'case/case', checks = ['the exit code'], reason = 'known' }]";
    repeated("1", excuse).ran.exits(0).prints("XFAIL");
    for more_keys in ["", excuse] {
        let flaky = repeated("runs == 3", more_keys);
        flaky
            .fails(&["the repeats", "the exit code"])
            .prints("(flaky: passed 3 of 4 runs)")
            .prints("--repeat 4");
        assert_eq!(
            flaky.case()["repeats"],
            json!({ "runs": 4, "passed": 3, "failed": 1 })
        );
    }
}
