//! Runs that have not tested what they claim to, and must not look as if they had.

use crate::portable::altered;
use crate::support::{Ran, Room, run};

const PLAIN: &str = "[[turn]]\ntext = 'fine'\n";

fn parity(room: &Room, line: &str) -> Ran {
    room.parity(&line.split(' ').collect::<Vec<_>>())
}

#[test]
fn each_fault_must_strike_on_one_of_its_attempts() {
    let with = |faults: &str, more: &str| {
        let room = Room::new();
        room.write("s/it.toml", format!("{PLAIN}faults = [{faults}]\n{more}"));
        parity(&room, "run --scenarios s")
    };
    let on = |status, attempts| {
        format!("{{ status = {status}, retry_after = 0, attempts = [{attempts}] }},")
    };
    with(&on(500, "2"), "")
        .exits(1)
        .prints("the faults of turn 0")
        .prints("last attempt was number 1");
    with(&(on(500, "1") + &on(500, "3")), "")
        .exits(1)
        .prints("last attempt was number 2");
    with(&(on(500, "1") + &on(529, "1")), "")
        .exits(1)
        .prints("another fault comes before it");
    with(&(on(500, "1") + &on(529, "2")), "").exits(0);
    with(&on(401, "1, 2, 3"), "[expect]\nexit_code = 1").exits(0);
}

#[test]
fn an_earlier_report_does_not_outlive_a_run_that_fails_to_start() {
    let room = Room::new();
    let clears = |command: &str| {
        let files = ["r.json", "r.xml", "r.html"].map(|name| room.write(name, "an earlier pass"));
        parity(
            &room,
            &format!("{command} --report r.json --junit r.xml --html r.html"),
        )
        .exits(2);
        assert!(files.iter().all(|file| !file.exists()), "{command}");
    };
    clears("run no_such");
    clears("run --agent-bin ./absent");
    clears("diff");
    clears("merge absent.json");

    let input = room.write("input.json", "{}");
    parity(&room, "merge input.json --report ./input.json").exits(2);
    assert_eq!(room.read("input.json"), "{}");
    std::os::unix::fs::symlink(input, room.path("link")).unwrap();
    parity(&room, "run no_such --report link").exits(2);
    assert!(room.path("link").is_symlink() && room.read("link").is_empty());

    for defaults in ["timeout =", "timeout = 'soon'", "jobs = 0"] {
        room.write("parity.toml", defaults);
        clears("run");
        parity(&room, "run").warns("parity.toml");
    }
}

#[test]
fn something_must_run_for_each_agent_of_a_matrix() {
    let room = Room::new();
    altered(
        &room,
        "blind.toml",
        "[lacks]",
        "[lacks]\nread = 'it has no such tool'",
    );
    let matrix = |rest: &str| {
        parity(
            &room,
            &format!("run --agent reference --agent blind.toml file_read{rest}"),
        )
    };
    matrix("")
        .exits(2)
        .warns("every case was skipped for blind");
    for (rest, code) in [("", 2), (" plain_text", 0)] {
        for index in 1..=2 {
            matrix(&format!("{rest} --shard {index}/2 --report {index}.json")).exits(0);
        }
        parity(&room, "merge 1.json 2.json").exits(code);
    }
}

#[test]
fn an_expected_failure_that_passes_or_names_no_scenario_is_pointed_out() {
    let room = Room::new();
    let expecting = |scenario: &str, check: &str, flags: &str| {
        let known = format!(
            "[[expected_failure]]\nscenario = '{scenario}'\nchecks = ['{check}']\nreason = 'mute'"
        );
        altered(&room, "mine.toml", "[lacks]", &format!("{known}\n[lacks]"));
        parity(&room, &format!("run plain_text --agent mine.toml{flags}"))
    };
    let id = "portable/plain_text";
    let note = "it was expected to fail (mute)";
    expecting(id, "the final message", " --html r.html")
        .exits(0)
        .prints(note);
    assert!(room.read("r.html").contains(&format!("Passed: {note}")));
    assert!(
        !expecting(id, "under cr: stdout", "")
            .exits(0)
            .stdout
            .contains(note)
    );
    expecting(id, "under cr: stdout", " --variant cr")
        .exits(0)
        .prints(note);
    expecting("portable/plain_txt", "stdout", "")
        .exits(2)
        .warns("the nearest is \"plain_text\"");
    expecting("elsewhere/it", "stdout", "")
        .exits(0)
        .warns("unknown scenario \"elsewhere/it\"");
}

#[test]
fn a_capability_that_no_agent_knows_gets_a_warning() {
    let room = Room::new();
    room.write("s/a.toml", format!("needs = ['shel', 'usage']\n{PLAIN}"));
    room.write("s/b.toml", format!("needs = 'sight'\n{PLAIN}"));
    altered(
        &room,
        "mine.toml",
        "[lacks]",
        "[lacks]\nsight = 'it takes no images'",
    );
    let ran = parity(&room, "run --scenarios s --agent mine.toml");
    ran.exits(0)
        .prints("1 skipped")
        .warns("a/a needs \"shel\"")
        .warns("the nearest is \"shell\"");
    assert_eq!(ran.stderr.matches(" needs ").count(), 1);
}

#[test]
fn each_scenarios_folder_must_add_something() {
    let room = Room::new();
    room.write("s/a.toml", PLAIN);
    room.write("more/deeper/b.toml", PLAIN);
    for folder in ["home", "more"] {
        let ran = parity(&room, &format!("run --scenarios s --scenarios {folder}"));
        ran.exits(2)
            .warns(&format!("nothing to run in the scenarios folder {folder}"));
    }
    parity(&room, "run --scenarios ./s/ --scenarios more/deeper/.")
        .exits(0)
        .prints("2 of 2 passed");
}

#[test]
fn a_diff_that_runs_nothing_takes_no_report_flag() {
    let room = Room::new();
    for flag in ["--report", "--junit", "--html"] {
        for mode in ["--no-run", "old.json new.json"] {
            parity(&room, &format!("diff {mode} {flag} out"))
                .exits(2)
                .warns("cannot be used with")
                .warns(flag);
        }
    }
    room.write("s/a.toml", PLAIN);
    room.write(
        "m.json",
        r#"[{"name": "a", "category": "", "description": "", "parity_refs": []}]"#,
    );
    room.write("kept.json", "kept");
    let args = [
        "diff",
        "--no-run",
        "--scenarios",
        "s",
        "--manifest",
        "m.json",
        "--doc",
        "m.json",
    ];
    run(room
        .command(&args)
        .env("MOCK_PARITY_REPORT_PATH", "kept.json"))
    .exits(0);
    assert_eq!(room.read("kept.json"), "kept");
}

#[test]
fn a_shard_from_before_an_edit_or_an_upgrade_is_refused() {
    let room = Room::new();
    let shard = |index: u8, script: &str, reason: &str| {
        room.write("s/a.toml", script);
        altered(&room, "mine.toml", "it sends no audio", reason);
        let flags = format!("--shard {index}/2 --report {index}.json");
        parity(
            &room,
            &format!("run --scenarios s --agent mine.toml {flags}"),
        )
        .exits(0);
        parity(&room, "merge 1.json 2.json")
    };
    shard(1, PLAIN, "deaf");
    shard(2, &PLAIN.replace("fine", "good"), "deaf")
        .exits(2)
        .warns("differ in the contents of the scenarios");
    shard(2, PLAIN, "mute")
        .exits(2)
        .warns("differ in the agents' profiles");
    shard(2, PLAIN, "deaf").exits(0);
    for name in ["1.json", "2.json"] {
        room.write(
            name,
            room.read(name).replace(
                concat!(env!("CARGO_PKG_VERSION"), " stress"),
                "0.0.0 stress",
            ),
        );
    }
    parity(&room, "merge 1.json 2.json")
        .exits(2)
        .warns("written by version 0.0.0");
}
