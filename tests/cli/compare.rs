//! Several agents in one run, and `parity diff OLD NEW`.

use serde_json::{Value, json};

use crate::portable::altered;
use crate::support::{Ran, Room};

/// A case as claw's harness writes it, with these members changed or added.
fn case(name: &str, members: Value) -> Value {
    let mut case = json!({
        "name": name, "category": "files", "description": "", "parity_refs": [], "iterations": 2, "request_count": 4,
        "tool_uses": ["read_file"], "tool_error_count": 0, "final_message": "done",
    });
    case.as_object_mut()
        .unwrap()
        .extend(members.as_object().unwrap().clone());
    case
}

fn diff(old: &[Value], new: &[Value]) -> Ran {
    let room = Room::new();
    room.write("old.json", json!({ "scenarios": old }).to_string());
    // As Notepad saves it.
    room.write(
        "new.json",
        format!("\u{feff}{:#}", json!({ "scenarios": new })).replace('\n', "\r\n"),
    );
    room.parity(&["diff", "old.json", "new.json"])
}

#[test]
fn several_agents_give_a_matrix() {
    let room = Room::new();
    altered(&room, "lax.toml", "{{ permission }}", "danger-full-access");
    altered(
        &room,
        "blind.toml",
        "[lacks]",
        "[lacks]\nread = 'it has no such tool'",
    );
    let agents = [
        "--agent",
        "reference",
        "--agent",
        "lax.toml",
        "--agent",
        "blind.toml",
    ];
    let ran = room.parity(
        &[
            &["run", "file_read", "write_denied", "--report", "r.json"],
            &agents[..],
        ]
        .concat(),
    );
    ran.exits(1)
        .prints("SKIP  portable/file_read [blind]: blind lacks read: it has no such tool");
    ran.prints("run portable/write_denied --agent lax.toml")
        .prints(concat!(
            "                       reference  lax    blind\n",
            "portable/file_read     PASS       PASS   SKIP\n",
            "portable/write_denied  PASS       FAIL   PASS\n",
        ));
    room.parity(&["diff", "r.json", "r.json"])
        .exits(0)
        .prints("6 unchanged");
    room.parity(&["run", "--agent", "reference", "--agent", "reference"])
        .exits(2)
        .warns("two agents are named");
}

#[test]
fn real_runs_compare_equal_until_the_agent_changes() {
    let room = Room::new();
    altered(&room, "renamed.toml", "The small agent", "The same agent");
    altered(&room, "lax.toml", "{{ permission }}", "danger-full-access");
    for (agent, report) in [
        ("reference", "a.json"),
        ("renamed.toml", "b.json"),
        ("lax.toml", "c.json"),
    ] {
        room.parity(&[
            "run",
            "read_file_roundtrip",
            "write_denied",
            "--agent",
            agent,
            "--report",
            report,
        ]);
    }
    assert_eq!(
        room.parity(&["diff", "a.json", "b.json"]).exits(0).stdout,
        "2 unchanged, 0 changed, 0 added, 0 gone\n"
    );
    assert_eq!(
        [
            &room.json("a.json")["failed_count"],
            &room.json("c.json")["failed_count"]
        ],
        [0, 1]
    );
    let worse = room.parity(&["diff", "a.json", "c.json"]);
    worse.exits(1).prints("CHANGED portable/write_denied\n        status: pass -> fail\n        tool errors: 1 -> 0\n");
    worse
        .prints("new failure: the file new.txt: expected no such file, got it exists")
        .prints("1 unchanged, 1 changed");
    room.parity(&["diff", "c.json", "a.json"])
        .exits(1)
        .prints("failure gone: the file new.txt");
}

#[test]
fn each_compared_member_is_a_change() {
    for (members, line) in [
        (
            json!({ "status": "skip", "iterations": 0 }),
            "status: pass -> skip",
        ),
        (
            json!({ "status": "fail", "reason": "known" }),
            "status: pass -> expected failure",
        ),
        (
            json!({ "tool_uses": ["bash"] }),
            r#"tools: ["read_file"] -> ["bash"]"#,
        ),
        (json!({ "tool_error_count": 1 }), "tool errors: 0 -> 1"),
        (json!({ "iterations": 3 }), "iterations: 2 -> 3"),
        (json!({ "request_count": 2 }), "requests: 4 -> 2"),
        (
            json!({ "final_message": "done\n\u{1b}" }),
            r#"final message: "done" -> "done\n\u{1b}""#,
        ),
    ] {
        diff(&[case("a", json!({}))], &[case("a", members)])
            .exits(1)
            .prints(&format!("CHANGED a\n        {line}\n\n"));
    }
}

/// Saves the report of a run in which the agent's answer is this text.
fn save_answer(room: &Room, report: &str, answer: &str) {
    room.write("s/a.toml", format!("[[turn]]\ntext = '{answer}'"));
    room.parity(&["run", "--scenarios", "s", "--report", report])
        .exits(0);
}

#[test]
fn masked_text_is_not_passed_in_silence() {
    let room = Room::new();
    save_answer(&room, "old.json", "Write to ana@example.com.");
    save_answer(&room, "new.json", "Write to bo@example.com.");
    room.parity(&["diff", "old.json", "new.json"])
        .exits(0)
        .warns("a/a counts as unchanged, but this could not be compared: the masked part of the final message");

    let failure = json!({ "check": "the key", "expected": "[REDACTED]", "actual": "none" });
    let failed = [case(
        "a",
        json!({ "status": "fail", "failures": [failure] }),
    )];
    diff(&failed, &failed).warns("the masked part of a failure");

    let plain = [case("a", json!({}))];
    assert_eq!(diff(&plain, &plain).exits(0).stderr, "");
}

#[test]
fn a_change_past_the_cut_of_a_long_answer_is_seen() {
    let room = Room::new();
    let start = "word ".repeat(900);
    save_answer(&room, "old.json", &format!("{start}one"));
    save_answer(&room, "new.json", &format!("{start}two"));
    room.parity(&["diff", "old.json", "new.json"])
        .exits(1)
        .prints("final message: it differs after its first 4000 characters");
    let same = room.parity(&["diff", "old.json", "old.json"]);
    assert_eq!(same.exits(0).stderr, "");

    let without_hash = room
        .read("old.json")
        .replace("final_message_sha256", "other");
    room.write("earlier.json", without_hash);
    room.parity(&["diff", "earlier.json", "new.json"])
        .exits(0)
        .warns("the end of the final message, which was cut off");
}

#[test]
fn a_report_of_claws_harness_pairs_with_one_of_ours_in_any_order() {
    let ours = |name| {
        case(
            name,
            json!({ "pack": "claw", "agent": "mine", "status": "pass", "duration_ms": 7 }),
        )
    };
    let claws = [case("a", json!({})), case("b", json!({}))];
    diff(&claws, &[ours("b"), ours("a")])
        .exits(0)
        .prints("2 unchanged");
    let ran = diff(&claws, &[ours("a"), ours("c")]);
    ran.exits(1)
        .prints("GONE    b\n")
        .prints("ADDED   c\n")
        .prints("1 unchanged, 0 changed, 1 added, 1 gone");
}

#[test]
fn matrices_pair_by_agent() {
    let cell = |agent, status| {
        case(
            "a",
            json!({ "pack": "p", "agent": agent, "status": status }),
        )
    };
    let old = [cell("x", "pass"), cell("y", "fail")];
    diff(&old, &[cell("y", "pass"), cell("x", "fail")])
        .exits(1)
        .prints("CHANGED p/a [x]")
        .prints("CHANGED p/a [y]");
    diff(&old, &[cell("x", "pass")])
        .exits(1)
        .prints("GONE    p/a [y]")
        .prints("1 unchanged");
}

#[test]
fn what_is_no_report_is_refused() {
    let good = [case("a", json!({}))];
    diff(&good, &[]).exits(2).warns("new.json has no cases");
    diff(&[json!({ "name": "a" })], &good)
        .exits(2)
        .warns("old.json is not a report")
        .warns("scenarios[0]");
    diff(&good, &[good[0].clone(), good[0].clone()])
        .exits(2)
        .warns("two cases named a");
    let room = Room::new();
    room.parity(&["diff", "old.json", "new.json"])
        .exits(2)
        .warns("cannot read old.json");
    room.parity(&["diff", "old.json"]).exits(2).warns("<NEW>");
    room.parity(&["diff", "old.json", "new.json", "--stress"])
        .exits(2)
        .warns("cannot be used with");
    room.write(
        "later.json",
        json!({ "schema_version": 2, "scenarios": good }).to_string(),
    );
    room.parity(&["diff", "later.json", "later.json"])
        .exits(2)
        .warns("schema_version 2; upgrade parity");
    room.parity(&["merge", "later.json"])
        .exits(2)
        .warns("schema_version 2; upgrade parity");
    room.parity(&["diff", "old.json", "new.json", "--no-run"])
        .exits(2)
        .warns("cannot be used with");
}
