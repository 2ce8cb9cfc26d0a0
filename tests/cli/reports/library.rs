//! Running scenarios from Rust, with `parity_harness::run`.

use std::time::Duration;

use parity_harness::run::{Run, RunBuilder, SealMode, Verdict};
use serde_json::Value;

use super::scenario;
use crate::portable::altered;
use crate::support::{PARITY, Room};

fn builder() -> RunBuilder {
    Run::builder().parity_bin(PARITY)
}

fn verdicts(run: &Run) -> Vec<Verdict> {
    run.cases().iter().map(|case| case.verdict()).collect()
}

fn error_of(builder: RunBuilder) -> String {
    format!("{:#}", builder.run().unwrap_err())
}

#[tokio::test]
async fn a_sound_agent_passes_even_inside_an_async_test() {
    let run = builder().pattern("portable/file_read").run().unwrap();

    assert!(run.passed(), "{run}");
    let case = run.cases()[0];
    assert_eq!(case.scenario(), "portable/file_read");
    assert_eq!(case.agent(), "reference");
    assert_eq!(verdicts(&run), [Verdict::Pass]);
    assert!(run.warnings().is_empty());
}

#[test]
fn a_failing_run_is_a_value_that_says_what_the_command_says() {
    let room = Room::new();
    scenario(&room, "bad", "Write to ana@example.com", "something else");
    scenario(&room, "good", "fine, bo@example.com", "fine");
    let folder = room.path("own");

    let run = builder().scenarios(&folder).jobs(1).run().unwrap();

    assert!(!run.passed());
    assert_eq!(verdicts(&run), [Verdict::Fail, Verdict::Pass]);
    assert_eq!(run.cases()[0].failed_checks(), ["the final message"]);

    let command = room.parity(&["run", "--scenarios", folder.to_str().unwrap()]);
    let printed = command.exits(1).stdout.replace(PARITY, "parity");
    assert_eq!(format!("{run}\n"), printed);

    let json = run.to_json().unwrap();
    let report: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(report["failed_count"], 1);
    assert!(!json.contains("@example.com"), "{json}");
    assert!(run.to_junit().unwrap().contains("<failure "));
    assert!(run.to_html().unwrap().contains("<h2>Failures</h2>"));
}

#[test]
fn an_agent_that_hangs_fails_and_can_be_rerun_alike() {
    let room = Room::new();
    let agent = room.write_executable("agent.sh", "#!/bin/sh\nexec sleep 600\n");

    let run = builder()
        .pattern("portable/plain_text")
        .agent_bin(&agent)
        .timeout(Duration::from_millis(500))
        .seal(SealMode::Off)
        .run()
        .unwrap();

    assert_eq!(verdicts(&run), [Verdict::Fail]);
    let rerun = format!("--agent-bin {} --timeout 0.5 --seal off", agent.display());
    assert!(run.to_string().contains(&rerun), "{run}");
}

#[test]
fn stress_reruns_a_case_and_doubts_come_back_as_warnings() {
    let room = Room::new();
    room.write("s/a.toml", "needs = ['telepathy']\n[[turn]]\ntext = 'hi'");

    let run = builder().scenarios(room.path("s")).stress().run().unwrap();

    assert!(run.passed(), "{run}");
    assert!(run.to_string().contains("(survived "), "{run}");
    assert!(run.warnings()[0].contains("telepathy"));
}

#[test]
fn a_skip_passes_only_if_something_else_ran_for_that_agent() {
    let room = Room::new();
    altered(&room, "blind.toml", "[lacks]", "[lacks]\nread = 'no tool'");
    let matrix = || {
        let with_agents = builder().agent("reference").agent(room.path("blind.toml"));
        with_agents.pattern("portable/file_read")
    };
    assert!(error_of(matrix()).contains("every case was skipped for blind"));

    let run = matrix().pattern("portable/plain_text").run().unwrap();
    assert!(run.passed(), "{run}");
    assert!(run.to_string().contains("SKIP  portable/file_read [blind]"));
}

#[test]
fn a_bad_set_up_is_an_error() {
    let one_case = || builder().pattern("portable/plain_text");
    assert!(error_of(builder().pattern("absent")).contains("no pack or scenario matches"));
    assert!(error_of(one_case().agent("absent")).contains("nor a built-in agent"));
    assert!(error_of(one_case().providers("absent")).contains("providers folder absent"));
    assert!(error_of(one_case().mount("absent")).contains("cannot show absent"));
    assert!(error_of(one_case().parity_bin("./absent")).contains(".parity_bin(PATH)"));
    assert!(error_of(one_case().jobs(0)).contains("0 jobs"));
}
