//! The pack `live` passes a sound agent, and each of its scenarios fails a wrong one.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{failed, flawed};
use crate::support::Room;

/// A flaw, the scenario that must find it, and the check at which it does.
const FLAWS: [[&str; 3]; 16] = [
    ["forgets", "second_prompt", "the history"],
    [
        "invents_its_answer",
        "second_prompt",
        "step 1: the final message",
    ],
    ["never_asks", "allowed_command", "step 1: the questions"],
    ["ignores_denial", "denied_command", "the file ran.txt"],
    [
        "misreports_interrupt",
        "interrupted_reply",
        "step 1: the stop reason",
    ],
    [
        "leaves_command_running",
        "interrupted_command",
        "the file ran.txt",
    ],
    [
        "leaves_call_open",
        "interrupted_command",
        "POST /v1/messages",
    ],
    ["forgets_on_relaunch", "relaunch", "the history"],
    ["drops_mcp_arguments", "mcp_call", "the MCP calls"],
    ["drops_mcp_arguments", "mcp_over_http", "the MCP calls"],
    ["hides_mcp_errors", "mcp_error", "the result"],
    ["edits_too_much", "edit", "the file times.txt"],
    [
        "drops_summary",
        "compaction",
        "the request after the summary",
    ],
    [
        "keeps_what_it_summed_up",
        "compaction",
        "the compacted history",
    ],
    ["drops_subagents_answer", "subagent", "the result"],
    [
        "retries_at_once",
        "retry_after",
        "the wait before the retry",
    ],
];

fn cases(room: &Room) -> Vec<Value> {
    room.json("r.json")["scenarios"].as_array().unwrap().clone()
}

#[test]
fn sound_agents_pass_and_each_scenario_has_a_flaw_to_find() {
    let room = Room::new();
    room.write("sound.toml", flawed("sound"));
    let agents = ["--agent", "reference", "--agent", "sound.toml"];
    let flags = ["run", "live", "--jobs", "6", "--report", "r.json"];
    let ran = room.parity(&[&flags[..], &agents].concat());
    ran.exits(0).prints("26 of 26 passed");

    let cases = cases(&room);
    let names = cases.iter().map(|case| case["name"].as_str().unwrap());
    let tried = FLAWS.map(|[_, scenario, _]| scenario);
    assert_eq!(BTreeSet::from_iter(names), BTreeSet::from(tried));
}

#[test]
fn each_flaw_fails_its_scenario() {
    for [flaw, scenario, check] in FLAWS {
        let room = Room::new();
        room.write("wrong.toml", flawed(flaw));
        let ran = room.parity(&[
            "run",
            scenario,
            "--agent",
            "wrong.toml",
            "--report",
            "r.json",
        ]);
        ran.exits(1);
        assert!(
            failed(&cases(&room)[0]).contains(&check),
            "{flaw}: {}",
            ran.stdout
        );
    }
}

#[test]
fn a_run_without_a_pattern_leaves_the_pack_out() {
    let room = Room::new();
    room.write(
        "mine.toml",
        "extends = 'reference'\nlive.adapter = ['not-installed']",
    );
    let ran = room.parity(&["run", "--agent", "mine.toml", "--shard", "1/12"]);
    assert!(!ran.exits(0).stdout.contains("live/"));
}
