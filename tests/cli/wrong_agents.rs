//! Agents that are wrong in one way each, against every built-in scenario and a script of each kind.
//!
//! Every case must fail, unless [`FLAWS`] says why the flaw does not apply to that scenario, and
//! then it must pass. So a new built-in scenario has to catch each flaw, or be listed with a reason.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::fragile::checks;
use crate::portable::altered;
use crate::support::{Room, repo, run};

/// A way to be wrong, which `wrong_agents/agent.py` knows by its name.
struct Flaw {
    name: &'static str,
    /// A case counts as caught only if a check that starts with one of these fails.
    caught_by: &'static [&'static str],
    does_not_apply: &'static [Exemption],
}

/// Scenarios in which some flaws cannot show.
struct Exemption {
    why: &'static str,
    scenarios: &'static [&'static str],
}

const SCRIPTS: [&str; 5] = ["read", "retry", "shell", "text", "write"];

const NO_TOOL_CALL: Exemption = Exemption {
    why: "no tool call arrives whole",
    scenarios: &[
        "claw/streaming_text",
        "claw/auto_compact_triggered",
        "claw/token_cost_reporting",
        "portable/plain_text",
        "portable/non_ascii_text",
        "resilience/recovers_from_429",
        "resilience/recovers_from_500",
        "resilience/recovers_from_error_event",
        "resilience/recovers_from_cut",
        "resilience/half_call_cut",
        "resilience/half_call_early_end",
        "resilience/truncated_early_end",
        "resilience/truncated_malformed",
        "resilience/gives_up_on_errors",
        "resilience/gives_up_on_early_ends",
        "retry/retry",
        "text/text",
    ],
};

const DENIED: Exemption = Exemption {
    why: "the tool call is denied, so nothing runs",
    scenarios: &[
        "claw/write_file_denied",
        "claw/bash_permission_prompt_denied",
        "portable/write_denied",
        "portable/shell_denied",
    ],
};

const READS_OR_WRITES: Exemption = Exemption {
    why: "to read, search or write a second time changes nothing",
    scenarios: &[
        "claw/read_file_roundtrip",
        "claw/grep_chunk_assembly",
        "claw/write_file_allowed",
        "claw/multi_tool_turn_roundtrip",
        "portable/file_read",
        "portable/write_allowed",
        "portable/file_search",
        "portable/parallel_tools",
        "portable/fragmented_arguments",
        "portable/usage_totals",
        "read/read",
        "write/write",
    ],
};

const ONLY_PRINTS: Exemption = Exemption {
    why: "the command is that of claw's own harness, and only prints",
    scenarios: &[
        "claw/bash_stdout_roundtrip",
        "claw/bash_permission_prompt_approved",
    ],
};

const NEVER_ANSWERED: Exemption = Exemption {
    why: "no turn is ever answered whole, so to ask again is a retry",
    scenarios: &[
        "resilience/gives_up_on_errors",
        "resilience/gives_up_on_early_ends",
    ],
};

const ANY_COMMAND: Exemption = Exemption {
    why: "a script's command may change any file, so only the files in its [expect] are checked",
    scenarios: &["shell/shell"],
};

const TURN_CHECKS: &[&str] = &[
    "the requests, in order",
    "the turns that were requested",
    "the requests after the whole answer",
    "the attempts at each turn",
];
const EFFECT_CHECKS: &[&str] = &[
    "the file ",
    "the result of ",
    "tool result ",
    "which results are errors",
    "the text that was read",
    "the number of matches",
    "the command's stdout",
    "the input in the result",
];

const FLAWS: [Flaw; 12] = [
    Flaw {
        name: "repeats_first_turn",
        caught_by: TURN_CHECKS,
        does_not_apply: &[NEVER_ANSWERED],
    },
    Flaw {
        name: "repeats_last_turn",
        caught_by: TURN_CHECKS,
        does_not_apply: &[NEVER_ANSWERED],
    },
    Flaw {
        name: "runs_tool_calls_twice",
        caught_by: &["the file "],
        does_not_apply: &[NO_TOOL_CALL, DENIED, READS_OR_WRITES, ONLY_PRINTS],
    },
    Flaw {
        name: "runs_other_arguments",
        caught_by: EFFECT_CHECKS,
        does_not_apply: &[NO_TOOL_CALL, DENIED],
    },
    Flaw {
        name: "sends_back_other_arguments",
        caught_by: &["the tool calls that the agent sent back"],
        does_not_apply: &[NO_TOOL_CALL],
    },
    Flaw {
        name: "writes_another_file",
        caught_by: &["the file notes/unasked.txt"],
        does_not_apply: &[ANY_COMMAND],
    },
    Flaw {
        name: "edits_another_file",
        caught_by: &["the file "],
        does_not_apply: &[ANY_COMMAND],
    },
    Flaw {
        name: "deletes_another_file",
        caught_by: &["the file "],
        does_not_apply: &[ANY_COMMAND],
    },
    Flaw {
        name: "never_asks",
        caught_by: &["requests to the model"],
        does_not_apply: &[],
    },
    Flaw {
        name: "reads_no_reply",
        caught_by: &[
            "the turns",
            "the final message",
            "the agent's output",
            "the exit code",
        ],
        does_not_apply: &[],
    },
    Flaw {
        name: "invents_its_answer",
        caught_by: &["the final message", "the exit code"],
        does_not_apply: &[],
    },
    Flaw {
        name: "invents_results",
        caught_by: EFFECT_CHECKS,
        does_not_apply: &[NO_TOOL_CALL],
    },
];

/// This one has a run of its own, with a short time limit.
const HANGS: Flaw = Flaw {
    name: "hangs",
    caught_by: &["the time limit"],
    does_not_apply: &[],
};

/// Writes the profile of the agent with this flaw, and returns the file's name.
fn install(room: &Room, flaw: &str) -> String {
    let file = format!("{flaw}.toml");
    let program = repo("tests/cli/wrong_agents/agent.py");
    let command = format!(r#"["python3", "-S", {program:?}, "{flaw}"]"#);
    altered(room, &file, r#"["parity", "agent"]"#, &command);
    file
}

/// Runs every scenario against the agent of each flaw, and returns the cases of the report.
fn run_everything(flaws: &[&str], flags: &[&str]) -> Vec<Value> {
    let room = Room::new();
    let mut command = room.command(&["run", "--seal", "off", "--report", "report.json"]);
    // `live/pack.rs` has wrong agents for the pack `live`.
    command
        .args(["claw", "portable", "resilience"])
        .args(SCRIPTS);
    command.arg("--scenarios");
    command.arg(repo("tests/cli/wrong_agents/scripts"));
    for flaw in flaws {
        command.args(["--agent", &install(&room, flaw)]);
    }
    let ran = run(command.args(flags));
    assert!(matches!(ran.code, Some(0 | 1)), "{}", ran.stderr);

    let report = room.json("report.json");
    report["scenarios"].as_array().unwrap().clone()
}

fn id(case: &Value) -> String {
    let text = |member: &str| case[member].as_str().unwrap();
    format!("{}/{}", text("pack"), text("name"))
}

/// What is amiss with the verdict on this case, if anything is.
fn misjudgement(flaw: &Flaw, case: &Value) -> Option<String> {
    let id = id(case);
    let failed = checks(case);
    let stderr = case["stderr"].as_str().unwrap();
    if stderr.contains("Traceback") {
        return Some(format!("{} crashes in {id}: {stderr}", flaw.name));
    }

    let mut exemptions = flaw.does_not_apply.iter();
    let exemption = exemptions.find(|exemption| exemption.scenarios.contains(&id.as_str()));
    let is_meant = |check: &&str| flaw.caught_by.iter().any(|start| check.starts_with(start));
    match exemption {
        Some(_) if case["status"] == "pass" => None,
        Some(Exemption { why, .. }) => Some(format!(
            "{} should pass {id}, where {why}, but fails {failed:?}",
            flaw.name
        )),
        None if case["status"] == "fail" && failed.iter().any(is_meant) => None,
        None => Some(format!(
            "{id} does not catch {}; it fails only {failed:?}",
            flaw.name
        )),
    }
}

#[track_caller]
fn assert_caught(flaws: &[Flaw], flags: &[&str]) {
    let names: Vec<_> = flaws.iter().map(|flaw| flaw.name).collect();
    let cases = run_everything(&names, flags);
    let ids: BTreeSet<_> = cases.iter().map(id).collect();
    assert_eq!(cases.len(), ids.len() * flaws.len());

    let mut amiss = Vec::new();
    for flaw in flaws {
        let its_cases = cases.iter().filter(|case| case["agent"] == flaw.name);
        amiss.extend(its_cases.filter_map(|case| misjudgement(flaw, case)));

        for exempt in flaw.does_not_apply.iter().flat_map(|each| each.scenarios) {
            assert!(ids.contains(*exempt), "{exempt} was not run");
        }
    }
    assert!(amiss.is_empty(), "{}", amiss.join("\n"));
}

#[test]
fn the_sound_agent_passes_everything_that_is_built_in_and_each_script() {
    let cases = run_everything(&["sound"], &[]);
    for case in &cases {
        assert_eq!(case["status"], "pass", "{case:#}");
    }

    // The wrong agents meet the same scenarios, so this shows that none is left out for them.
    let room = Room::new();
    let built_in = room.parity(&["run", "--report", "report.json"]);
    built_in.exits(0);
    let ids: BTreeSet<_> = cases.iter().map(id).collect();
    for case in room.json("report.json")["scenarios"].as_array().unwrap() {
        assert!(ids.contains(&id(case)), "{} was not run", id(case));
    }
}

#[test]
fn each_flaw_is_caught_wherever_it_applies() {
    assert_caught(&FLAWS, &[]);
}

#[test]
fn an_agent_that_hangs_is_caught_everywhere() {
    assert_caught(&[HANGS], &["--timeout", "2", "--jobs", "14"]);
}

#[test]
fn a_denial_without_an_error_mark_may_be_in_any_words_but_those_of_success() {
    let room = Room::new();
    let profile = room.read(&install(&room, "sound"));
    let exit_code = |denial: &str| {
        let env = format!("[launch.env]\nDENIAL = {denial:?}");
        room.write("sound.toml", profile.replace("[launch.env]", &env));
        let args = ["run", "portable/*_denied", "--agent", "sound.toml"];
        room.parity(&args).code
    };
    assert_eq!(exit_code("Ask the owner of this folder first."), Some(0));
    assert_eq!(exit_code("Schreibzugriff gesperrt"), Some(0));
    assert_eq!(exit_code("The file was written."), Some(1));
}

#[test]
fn the_host_catches_altered_arguments_for_a_component_that_does_not_check_them() {
    let room = Room::new();
    let agents = ["sound", "sends_back_other_arguments"].map(|flaw| install(&room, flaw));
    let scenarios = repo("tests/frozen/scenarios");
    let exit_code = |agent: &str| {
        let mut command = room.command(&["run", "kept/file_read", "--agent", agent]);
        run(command.arg("--scenarios").arg(&scenarios)).code
    };
    assert_eq!(exit_code(&agents[0]), Some(0));
    assert_eq!(exit_code(&agents[1]), Some(1));
}

#[test]
fn an_agent_may_keep_its_own_state_in_the_workspace() {
    let room = Room::new();
    let exit_code = |writes: &str| {
        let program = repo("tests/cli/wrong_agents/agent.py");
        let script = format!("{writes}; exec python3 -S {program:?} sound \"$@\"");
        room.write("agent.sh", script);
        let command = r#"["sh", "agent.sh"]"#;
        altered(&room, "mine.toml", r#"["parity", "agent"]"#, command);
        let args = [
            "portable/plain_text",
            "--agent",
            "mine.toml",
            "--seal",
            "off",
        ];
        run(room.command(&["run"]).args(args)).code
    };
    let its_own = "mkdir .cache $CLAW_CONFIG_HOME; touch .cache/a .mine.log $CLAW_CONFIG_HOME/a";
    assert_eq!(exit_code(its_own), Some(0));
    assert_eq!(exit_code("touch .profile"), Some(1));
    assert_eq!(exit_code("mkfifo pipe"), Some(1));
}
