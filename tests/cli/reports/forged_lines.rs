//! Text from a profile, a script, an agent or a saved file cannot start a line of parity's output.

use serde_json::{Value, json};

use crate::portable::altered;
use crate::support::{PARITY, Ran, Room};

/// Tries each way of starting a new line, or of reordering one.
const FORGERY: &str =
    "x\nFORGED\rFORGED\u{b}FORGED\u{85}FORGED\u{2028}FORGED\u{2029}FORGED\u{1b}[1GFORGED\u{202e}y";
/// The start of [`FORGERY`] where it is kept to one line.
const ON_ONE_LINE: &str = r"x\nFORGED\rFORGED";

/// The forgery as a string of TOML or JSON.
fn quoted() -> String {
    json!(FORGERY).to_string()
}

/// The forgery was shown, and none of its tricks reached the terminal.
#[track_caller]
fn assert_harmless(ran: &Ran) {
    let output = format!("{}{}", ran.stdout, ran.stderr);
    assert!(output.contains("FORGED"), "nothing was tested:\n{output}");
    assert!(!output.contains("\nFORGED"), "{output}");

    let is_trick = |c: char| c != '\n' && !c.is_ascii_graphic() && c != ' ' && FORGERY.contains(c);
    assert!(!output.contains(is_trick), "{output:?}");
}

#[test]
fn a_profile_forges_no_line() {
    let room = Room::new();
    let lacks = format!("[lacks]\nread = {}", quoted());
    let file = format!("{FORGERY}.toml");
    altered(&room, &file, "[lacks]", &lacks);

    let scenarios = ["portable/plain_text", "portable/file_read"];
    let agents = ["--agent", "reference", "--agent", &file];
    let ran = room.parity(&[&["run"], &scenarios[..], &agents[..]].concat());
    assert_harmless(ran.exits(0));
    ran.prints(&format!("lacks read: {ON_ONE_LINE}"));
}

#[test]
fn an_error_about_a_profile_or_a_script_forges_no_line() {
    let room = Room::new();
    let programs = format!("programs = [{}]\n[launch]", quoted());
    altered(&room, "needy.toml", "[launch]", &programs);
    let needy = room.parity(&["run", "portable/plain_text", "--agent", "needy.toml"]);
    assert_harmless(needy.exits(2));

    room.write("s/a.toml", format!("{} = 1", quoted()));
    assert_harmless(room.parity(&["run", "--scenarios", "s"]).exits(2));
}

#[test]
fn a_failure_and_its_checklist_forge_no_line() {
    let room = Room::new();
    let text = quoted();
    let script = format!("[[turn]]\ntext = {text}\n[expect]\nfinal_equals = 'other'");
    room.write("s/a.toml", script);
    let agent = format!("#!/bin/sh\nprintf %s '{FORGERY}' >&2\nexec {PARITY} agent \"$@\"\n");
    room.write_executable("agent.sh", &agent);
    let flags = ["--scenarios", "s", "--agent-bin", "agent.sh"];
    assert_harmless(room.parity(&[&["run"], &flags[..]].concat()).exits(1));

    let item = |name: &str| json!({ "name": name, "category": FORGERY, "description": FORGERY, "parity_refs": [FORGERY] });
    let manifest = json!([item("a"), item(FORGERY)]);
    room.write("mock_parity_scenarios.json", manifest.to_string());
    for document in ["It lacks the reference.", FORGERY] {
        room.write("PARITY.md", document);
        assert_harmless(room.parity(&[&["diff"], &flags[..]].concat()).exits(1));
    }
}

/// A shard's report with the forgery in every text of its one case.
fn forged_report(reason: Value) -> String {
    let case = json!({
        "name": FORGERY, "pack": FORGERY, "agent": FORGERY, "status": "fail", "reason": reason,
        "failures": [{ "check": FORGERY, "expected": FORGERY, "actual": FORGERY }],
        "conversation": [{ "speaker": FORGERY, "text": FORGERY }],
        "iterations": 1, "request_count": 1, "tool_uses": [FORGERY], "tool_error_count": 0,
        "final_message": FORGERY, "stderr": FORGERY, "rerun": FORGERY, "kept": FORGERY,
    });
    let shard = json!({
        "index": 1, "count": 1, "scenarios": [format!("{FORGERY}/{FORGERY}")], "agents": [FORGERY],
        "settings": env!("CARGO_PKG_VERSION"),
    });
    let report = json!({
        "schema_version": 1, "scenario_count": 1, "failed_count": 1, "request_count": 1,
        "scenarios": [case], "shard": shard,
    });
    report.to_string()
}

#[test]
fn a_saved_report_forges_no_line() {
    let room = Room::new();
    room.write("failed.json", forged_report(Value::Null));
    room.write("excused.json", forged_report(FORGERY.into()));

    let failed = room.parity(&["merge", "failed.json"]);
    assert_harmless(failed.exits(1));
    // The lines of an explanation start in this column.
    assert!(
        !failed.stdout.contains("\n      FORGED"),
        "{}",
        failed.stdout
    );

    assert_harmless(room.parity(&["merge", "excused.json"]).exits(0));
    assert_harmless(
        room.parity(&["diff", "failed.json", "excused.json"])
            .exits(1),
    );
}
