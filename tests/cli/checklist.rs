//! `parity list`, and `parity diff` with a manifest and a parity document.

use serde_json::{Value, json};

use crate::support::{Ran, Room, repo};

/// A room with the project's own manifest and document.
fn project() -> Room {
    let room = Room::new();
    for name in ["mock_parity_scenarios.json", "PARITY.md"] {
        room.write(name, std::fs::read(repo(name)).unwrap());
    }
    room
}

fn with_manifest(edit: impl FnOnce(&mut Vec<Value>)) -> Ran {
    let room = project();
    let mut manifest = room.json("mock_parity_scenarios.json");
    edit(manifest.as_array_mut().unwrap());
    room.write("mock_parity_scenarios.json", manifest.to_string());
    room.parity(&["diff", "--no-run"])
}

#[test]
fn the_projects_own_manifest_and_document_hold() {
    let room = project();
    let ran = room.parity(&["diff", "--report", "report.json"]);
    ran.exits(0)
        .prints("[PASS] write_file_denied (permissions)")
        .prints("requests=4 tool_uses=write_file tool_errors=1");
    ran.prints("- Compaction is reported\n  scenarios: auto_compact_triggered")
        .prints("12 of 12 passed");

    let manifest = room.json("mock_parity_scenarios.json");
    let report = room.json("report.json");
    for (index, item) in manifest.as_array().unwrap().iter().enumerate() {
        for (name, value) in item.as_object().unwrap() {
            assert_eq!(&report["scenarios"][index][name], value);
        }
    }
}

#[test]
fn no_run_maps_without_an_agent_however_the_files_were_saved() {
    let room = project();
    for name in ["mock_parity_scenarios.json", "PARITY.md"] {
        room.write(
            &format!("saved/{name}"),
            format!("\u{feff}{}", room.read(name).replace('\n', "\r\n")),
        );
    }
    let files = [
        "--manifest",
        "saved/mock_parity_scenarios.json",
        "--doc",
        "saved/PARITY.md",
    ];
    let ran = room.parity(&[&["diff", "--no-run", "--agent-bin", "absent"], &files[..]].concat());
    assert_eq!(ran.exits(0).stdout.matches("[MAPPED]").count(), 12);
}

#[test]
fn each_disagreement_fails() {
    let missing =
        with_manifest(|all| all[1]["parity_refs"] = json!(["Not in the document", "Nor this"]));
    missing
        .exits(1)
        .prints("read_file_roundtrip: Not in the document")
        .prints("read_file_roundtrip: Nor this");
    with_manifest(|all| all[0]["parity_refs"] = json!([""])).exits(1);
    with_manifest(|all| all[0]["name"] = json!("streaming"))
        .exits(1)
        .prints("[MISSING] streaming ");
    with_manifest(|all| all.truncate(11))
        .exits(1)
        .prints("token_cost_reporting is a scenario, but is not in the manifest");
    with_manifest(|all| all.swap(0, 1))
        .exits(1)
        .prints("streaming_text is out of order");
    with_manifest(|all| all.push(all[11].clone()))
        .exits(1)
        .prints("in the manifest twice");
    with_manifest(Vec::clear)
        .exits(2)
        .warns("lists no scenarios");
    with_manifest(|all| all[0] = json!({ "name": "x" }))
        .exits(2)
        .warns("missing field `category`");
    Room::new()
        .parity(&["diff"])
        .exits(2)
        .warns("--manifest: cannot read mock_parity_scenarios.json");
}

#[test]
fn a_failing_agent_fails_the_checklist() {
    project()
        .parity(&["diff", "--agent-bin", "/bin/true"])
        .exits(1)
        .prints("[FAIL] streaming_text")
        .prints("rerun: ");
}

#[test]
fn list_shows_scenarios_providers_and_agents() {
    let ran = Room::new().parity(&["list"]);
    ran.exits(0)
        .prints("Pack claw (built-in)")
        .prints("claw/plugin_tool_roundtrip")
        .prints("POST /v1/messages");
    ran.prints("  reference ");
    assert_eq!(
        Room::new()
            .parity(&["list", "claw/bash_*"])
            .exits(0)
            .stdout
            .lines()
            .count(),
        4
    );
}
