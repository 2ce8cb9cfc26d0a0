//! `--stress` passes a sound agent, and names the variant that each unsound one cannot take.

mod excuses;

use serde_json::Value;

use crate::fragile::{self, checks};
use crate::support::{Ran, Room, run};

/// These expect nothing, so it is the likeness to the plain run that must catch each bug.
const TEXT: &str = "name = 'case'\n[[turn]]\ntext = 'Good café'";
const CALLS: &str = "name = 'case'
    setup.permission = 'danger-full-access'
    [[turn]]
    tools = [{ use = 'shell', command = 'echo née' }, { use = 'shell', command = 'echo two' }]
    [[turn]]
    text = 'Done'";

const TEXT_AND_CALL: &str = "name = 'case'
    setup.permission = 'danger-full-access'
    [[turn]]
    text = 'Voilà'
    tools = [{ use = 'shell', command = 'echo one' }]
    [[turn]]
    text = 'Done'";

fn stress(script: &str, api: &str, bugs: &str, flags: &[&str]) -> (Room, Ran, Value) {
    let room = Room::new();
    room.write("scenarios/case.toml", script);
    fragile::install(&room, api, bugs);
    let (ran, mut cases) = fragile::run(&room, &[&["--scenarios", "scenarios"], flags].concat());
    (room, ran, cases.remove(0))
}

/// The agent fails under just these variants, and the printed command fails again. Returns the smallest.
#[track_caller]
fn caught(script: &str, api: &str, bug: &str, expected: &[&str]) -> String {
    let (room, ran, case) = stress(script, api, bug, &["--stress", "--seed", "7"]);
    let mut named: Vec<_> = checks(&case)
        .iter()
        .map(|check| check.split_once(':').unwrap().0)
        .collect();
    named.dedup();
    assert_eq!(
        named,
        Vec::from_iter(expected.iter().map(|name| format!("under {name}"))),
        "{}",
        ran.stdout
    );
    let smallest = case["variant"].as_str().unwrap();
    let rerun = case["rerun"].as_str().unwrap();
    ran.exits(1).prints(rerun);
    let words = shlex::split(rerun).unwrap();
    let args: Vec<_> = words[1..].iter().map(String::as_str).collect();
    assert!(
        args.windows(2).any(|pair| pair == ["--seed", "7"]),
        "{rerun}"
    );
    run(&mut room.command(&args))
        .exits(1)
        .prints(&format!("under {smallest}: "));
    smallest.to_owned()
}

#[track_caller]
fn assert_one_offset(variant: &str, prefix: &str) {
    assert!(
        variant
            .strip_prefix(prefix)
            .is_some_and(|offset| offset.parse::<usize>().is_ok()),
        "{variant}"
    );
}

#[test]
fn the_reference_agent_survives_every_variant() {
    let room = Room::new();
    room.parity(&[
        "run",
        "portable/fragmented_arguments",
        "portable/parallel_tools",
        "--stress",
    ])
    .exits(0)
    .prints("PASS  portable/parallel_tools (survived 12 of 12 variants)");
}

#[test]
fn an_agent_without_the_bugs_survives_what_its_api_allows() {
    let (_, ran, case) = stress(CALLS, "chat", "none", &["--stress"]);
    ran.exits(0);
    let tried = crate::wire::strings(case["stress"].as_array().unwrap(), "/variant");
    let singles = [
        "split",
        "crlf",
        "cr",
        "comments",
        "multiline",
        "tiny-deltas",
        "empty-deltas",
        "interleave",
    ];
    let mixtures = [
        "crlf,multiline,split=crlf",
        "crlf,comments,multiline,tiny-deltas,empty-deltas,interleave,split",
    ];
    assert_eq!(tried, [&singles[..], &mixtures].concat());
}

#[test]
fn a_character_that_spans_reads() {
    assert_one_offset(
        &caught(TEXT, "messages", "decodes_each_read", &["split=utf8"]),
        "split=",
    );
}

#[test]
fn a_line_that_spans_reads() {
    assert_one_offset(
        &caught(TEXT, "messages", "forgets_half_lines", &["split=text"]),
        "split=",
    );
}

#[test]
fn a_line_end_that_spans_reads() {
    assert_one_offset(
        &caught(TEXT, "messages", "forgets_cr", &["crlf,split=crlf"]),
        "crlf,split=",
    );
}

#[test]
fn a_line_end_that_spans_reads_in_events_without_names() {
    caught(TEXT, "chat", "forgets_cr", &["crlf,multiline,split=crlf"]);
}

#[test]
fn other_line_ends() {
    caught(TEXT, "messages", "crlf_is_two", &["crlf"]);
    caught(TEXT, "messages", "no_cr", &["cr"]);
}

#[test]
fn comments_and_data_over_two_lines() {
    caught(TEXT, "messages", "parses_comments", &["comments"]);
    caught(TEXT, "chat", "keeps_last_line", &["multiline"]);
}

#[test]
fn tiny_and_empty_deltas() {
    caught(TEXT, "messages", "drops_repeats", &["tiny-deltas"]);
    caught(TEXT, "messages", "needs_content", &["empty-deltas"]);
}

#[test]
fn two_bugs_are_both_named() {
    caught(
        TEXT,
        "messages",
        "one_ping+knows_all_events",
        &["pings", "unknown-events"],
    );
}

#[test]
fn a_bug_that_needs_two_variants_is_shrunk_to_those() {
    caught(
        TEXT,
        "messages",
        "one_ping_after_comments",
        &["comments,pings"],
    );
}

#[test]
fn usage_that_comes_twice() {
    caught(TEXT, "messages", "sums_usage", &["usage-only"]);
}

#[test]
fn interleaved_calls() {
    caught(CALLS, "chat", "ignores_index", &["interleave"]);
}

#[test]
fn a_difference_counts_although_the_scenario_passes() {
    let differences = [
        (TEXT, "decodes_each_read", "split=utf8", "the final message"),
        (
            CALLS,
            "decodes_each_read",
            "split=utf8",
            "the tool calls that the agent sent back",
        ),
        (
            TEXT_AND_CALL,
            "decodes_each_read",
            "split=utf8",
            "the replies that it sent back",
        ),
        (
            CALLS,
            "fails_tools_after_comments",
            "comments",
            "which tool results are errors",
        ),
        (
            TEXT,
            "sums_usage",
            "usage-only",
            "the output tokens that it counted",
        ),
        (TEXT, "parses_comments", "comments", "requests to the model"),
    ];
    for (script, bug, variant, check) in differences {
        let (_, ran, case) = stress(script, "messages", bug, &["--variant", variant]);
        assert!(
            checks(&case).contains(&format!("under {variant}: {check}").as_str()),
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn another_exit_code_counts_although_the_scenario_allows_it() {
    let (_, _, case) = stress(
        TEXT,
        "messages",
        "one_ping",
        &["truncated_early_end", "--variant", "pings"],
    );
    assert_eq!(
        checks(&case)[..2],
        [
            "under pings: the exit code",
            "under pings: the turns that it asked for"
        ]
    );
}

#[test]
fn an_unsteady_agent_is_not_blamed_on_a_variant() {
    let (_, ran, case) = stress(TEXT, "messages", "works_once", &["--stress"]);
    ran.exits(1).prints("in a second plain run: the exit code");
    assert!(case["variant"].is_null());
}

#[test]
fn a_variant_that_changed_nothing_is_no_pass() {
    let (_, ran, _) = stress(TEXT, "chat", "one_ping", &["--variant", "pings"]);
    ran.exits(2)
        .prints("SKIP")
        .prints("not legal for this case's streams");
}
