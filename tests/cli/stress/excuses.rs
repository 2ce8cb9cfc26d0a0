//! Under `--stress` too, an expected failure excuses only the checks that it names.

use serde_json::Value;

use super::TEXT;
use crate::fragile::{self, checks};
use crate::support::{Ran, Room};

/// Runs the script with the agent that has these bugs, whose profile expects these checks to fail.
fn expecting(script: &str, bugs: &str, expected: &[&str], flags: &[&str]) -> (Ran, Value) {
    let room = Room::new();
    room.write("scenarios/case.toml", script);
    fragile::install(&room, "messages", bugs);
    let mut profile = room.read("fragile.toml");
    for check in expected {
        profile += &format!(
            "\n[[expected_failure]]\nscenario = 'case/case'\nchecks = ['{check}']\nreason = 'known'"
        );
    }
    room.write("fragile.toml", profile);

    let (ran, mut cases) = fragile::run(&room, &[&["--scenarios", "scenarios"], flags].concat());
    (ran, cases.remove(0))
}

#[test]
fn a_rerun_that_runs_out_of_time_is_neither_undecided_nor_expected() {
    let script = format!(
        "setup.slow_retries = true\n{TEXT}\nfaults = [{{ kind = 'early_end', attempts = [1, 2] }}]"
    );
    let flags = ["--variant", "comments", "--timeout", "8"];
    let (ran, case) = expecting(&script, "backs_off_after_comments", &[], &flags);
    ran.exits(1);
    assert_eq!(checks(&case), ["under comments: the time limit"]);
    assert!(case["reason"].is_null());
}

#[test]
fn a_case_that_fails_as_expected_is_stressed_all_the_same() {
    let expected = ["the final message"];
    let flags = ["--variant", "comments"];
    let (ran, _) = expecting(TEXT, "shouts", &expected, &flags);
    ran.exits(0)
        .prints("XFAIL case/case (survived 1 of 1 variants): known");

    let (ran, case) = expecting(TEXT, "shouts+parses_comments", &expected, &flags);
    ran.exits(1);
    assert_eq!(checks(&case)[0], "the final message");
    assert!(checks(&case).contains(&"under comments: requests to the model"));
}

#[test]
fn an_expected_failure_of_a_rerun_hides_no_other_difference() {
    let message = "under comments: the final message";
    let tokens = "under comments: the output tokens that it counted";
    let bugs = "shouts_after_comments+counts_comments";
    let flags = ["--variant", "comments"];

    let (ran, case) = expecting(TEXT, bugs, &[message], &flags);
    ran.exits(1);
    assert_eq!(checks(&case), [message, tokens]);

    let (ran, _) = expecting(TEXT, bugs, &[message, tokens], &flags);
    ran.exits(0).prints("XFAIL");
}

#[test]
fn an_expected_failure_under_one_variant_hides_no_bug_in_a_mixture() {
    let expected = ["under usage-only: the output tokens that it counted"];
    let bugs = "sums_usage+one_ping_after_comments";
    let (ran, case) = expecting(TEXT, bugs, &expected, &["--stress"]);
    ran.exits(1);
    assert_eq!(checks(&case)[0], expected[0]);
    assert_eq!(case["variant"], "comments,pings");
}
