//! No output of a command overwrites one of its inputs, and a report is replaced in one step.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use crate::guests::Guest;
use crate::portable::altered;
use crate::support::{PARITY, Ran, Room, run};
use crate::vectors::room_with_pack;

const SCRIPT: &str = "[[turn]]\ntext = 'hello'\n";
const REPORT_FLAGS: [&str; 3] = ["--report", "--junit", "--html"];

fn parity(room: &Room, line: &str) -> Ran {
    let words: Vec<_> = line.split(' ').collect();
    room.parity(&words)
}

/// Every path in the room, with its bytes if it leads to a file.
fn contents(room: &Room) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut contents = BTreeMap::new();
    for entry in walkdir::WalkDir::new(room.path("")) {
        let path = entry.unwrap().into_path();
        let bytes = std::fs::read(&path).ok();
        contents.insert(path, bytes);
    }
    contents
}

/// The command is refused with these words, and nothing in the room changes.
#[track_caller]
fn refused_with(room: &Room, line: &str, words: &str) {
    let before = contents(room);
    let ran = parity(room, line);
    assert!(contents(room) == before, "`{line}` changed a file");
    ran.exits(2).warns(words);
}

#[track_caller]
fn refused(room: &Room, line: &str) {
    refused_with(room, line, "would overwrite");
}

fn room_with_script() -> Room {
    let room = Room::new();
    room.write("s/a.toml", SCRIPT);
    room
}

#[test]
fn no_report_overwrites_a_scenario_under_any_of_its_names() {
    let room = room_with_script();
    symlink("s/a.toml", room.path("link")).unwrap();
    symlink("s", room.path("folder")).unwrap();
    std::fs::hard_link(room.path("s/a.toml"), room.path("twin")).unwrap();
    room.write("elsewhere.txt", SCRIPT);
    symlink("../elsewhere.txt", room.path("s/b.toml")).unwrap();

    for flag in REPORT_FLAGS {
        for name in [
            "s/a.toml",
            "./s/../s/a.toml",
            "absent/../s/a.toml",
            "link",
            "folder/a.toml",
            "twin",
            "elsewhere.txt",
        ] {
            refused(&room, &format!("run --scenarios s {flag} {name}"));
        }
    }
    refused_with(
        &room,
        "run --scenarios folder --junit s/a.toml",
        "--junit s/a.toml would overwrite the file folder/a.toml, which this command reads",
    );
}

#[test]
fn a_refused_command_clears_no_other_report() {
    let room = room_with_script();
    room.write("r.json", "an earlier report");
    refused(&room, "run --scenarios s --report r.json --html s/a.toml");
}

#[test]
fn no_report_lands_among_components_or_their_data() {
    let room = room_with_script();
    room.write("s/a.data/deep/words.txt", "words");
    std::fs::hard_link(room.path("s/a.data/deep/words.txt"), room.path("twin")).unwrap();
    room.write("s/c.wasm", Guest::scenario("c", "hello").bytes());
    room.write("p/api.wasm", "not even a component");
    symlink("s/later.toml", room.path("dangling")).unwrap();

    for name in [
        "s/a.data/deep/words.txt",
        "twin",
        "s/a.data/new.json",
        "s/c.data/new.json",
        "s/c.wasm",
        "s/new.TOML",
        "dangling",
        "p/api.wasm",
    ] {
        let line = format!("run --scenarios s --providers p --report {name}");
        refused(&room, &line);
    }
}

#[test]
fn no_report_overwrites_a_file_of_the_agent() {
    let room = Room::new();
    let launcher = format!("#!/bin/sh\nexec {PARITY} agent \"$@\"\n");
    room.write_executable("agent.sh", &launcher);
    room.write("own/script.sh", &launcher);
    room.write("own/lib/helper.py", "print()");
    room.write("shown/settings.json", "{}");
    let command = r#"command = ["sh", "script.sh"]"#;
    altered(
        &room,
        "own/mine.toml",
        r#"command = ["parity", "agent"]"#,
        &format!("{command}\nmounts = ['lib']"),
    );
    room.write("own/broken.toml", format!("{command}\nno such key"));

    for flags in [
        "--agent own/mine.toml --report own/mine.toml",
        "--agent own/mine.toml --report own/script.sh",
        "--agent own/mine.toml --report own/lib/helper.py",
        "--agent own/broken.toml --report own/broken.toml",
        "--agent own/broken.toml --report own/script.sh",
        "--agent-bin agent.sh --report ./agent.sh",
        "--agent-bin own/script.sh --report own/script.sh",
        "--mount shown --report shown/settings.json",
        "--mount shown/settings.json --report shown/settings.json",
    ] {
        refused(&room, &format!("run claw {flags}"));
    }
}

#[test]
fn reports_may_be_kept_beside_scenarios_and_in_a_mounted_folder() {
    let room = room_with_script();
    let line = "run --scenarios s --mount s --report s/r.json --junit s/r.xml --html s/r.html";
    for _ in 0..2 {
        parity(&room, line).exits(0);
        assert_eq!(room.json("s/r.json")["scenario_count"], 1);
    }
}

#[test]
fn no_report_overwrites_the_defaults_or_what_they_name() {
    let room = room_with_script();
    refused(&room, "run --report parity.toml");

    room.write("parity.toml", "scenarios = ['s']");
    refused(&room, "run --report parity.toml");
    refused(&room, "run --report s/a.toml");

    room.write("parity.toml", "scenarios = ['s']\njobs =");
    refused_with(&room, "run --report parity.toml", "parity.toml");
    refused_with(&room, "run --report s/a.toml", "parity.toml");
}

#[test]
fn the_report_variable_is_guarded_only_where_it_is_written() {
    let room = room_with_script();
    let with_variable =
        |path: &str, args: &[&str]| run(room.command(args).env("MOCK_PARITY_REPORT_PATH", path));
    with_variable("s/a.toml", &["run", "--scenarios", "s"])
        .exits(2)
        .warns("would overwrite");
    assert_eq!(room.read("s/a.toml"), SCRIPT);

    with_variable("r.json", &["run", "--scenarios", "s"]).exits(0);
    with_variable("r.json", &["diff", "r.json", "r.json"]).exits(0);
}

#[test]
fn no_report_overwrites_a_shard_or_a_checklist() {
    let room = room_with_script();
    parity(&room, "run --scenarios s --shard 1/1 --report 1.json").exits(0);
    room.write("mock_parity_scenarios.json", "[]");
    room.write("notes.md", "Notes");

    for flag in REPORT_FLAGS {
        refused(&room, &format!("merge 1.json {flag} ./1.json"));
        refused(&room, &format!("diff {flag} mock_parity_scenarios.json"));
        refused(&room, &format!("diff --doc notes.md {flag} notes.md"));
        refused(&room, &format!("diff --scenarios s {flag} s/a.toml"));
    }
}

#[test]
fn no_page_overwrites_a_file_of_its_pack() {
    let room = room_with_pack();
    let manifest = room.json("pack/manifest.json");
    let listed = manifest["artifact_hashes"].as_object().unwrap();
    assert!(listed.len() > 1);
    let first = listed.keys().next().unwrap();
    std::fs::hard_link(room.path(&format!("pack/{first}")), room.path("twin")).unwrap();

    for name in listed.keys() {
        refused(&room, &format!("pack show pack --html pack/{name}"));
    }
    for name in ["pack/manifest.json", "pack/cassettes/new.json", "twin"] {
        refused(&room, &format!("pack show pack --html {name}"));
    }
    parity(&room, "pack show pack --html pack/page.html").exits(0);
}

#[test]
fn no_copy_of_a_pack_lands_on_the_pack() {
    let room = room_with_pack();
    symlink("pack", room.path("link")).unwrap();
    let uri = |folder: &str| format!("file://{}", room.path(folder).display());

    for folder in ["pack", "link", "pack/inputs", "pack/cassettes/new"] {
        refused(&room, &format!("pack export pack --to {}", uri(folder)));
        let pull = format!("pack pull {folder} --from {} --replace", uri("pack"));
        refused(&room, &pull);
    }
    parity(&room, &format!("pack export pack --to {}", uri("copy"))).exits(0);
}

#[test]
fn two_reports_do_not_share_a_file() {
    let room = room_with_script();
    room.write("earlier", "an earlier report");
    std::fs::hard_link(room.path("earlier"), room.path("twin")).unwrap();
    symlink("out", room.path("dangling")).unwrap();

    for flags in [
        "--report out --junit s/../out",
        "--report out --html dangling",
        "--junit earlier --html twin",
    ] {
        refused_with(&room, &format!("run --scenarios s {flags}"), "two reports");
    }
}

#[test]
fn a_page_is_replaced_in_one_step_and_through_a_link() {
    let room = room_with_pack();
    let page = room.write("pages/real.html", "the old page");
    std::fs::set_permissions(&page, std::fs::Permissions::from_mode(0o600)).unwrap();
    symlink("pages/real.html", room.path("link.html")).unwrap();
    let mut reader = std::fs::File::open(&page).unwrap();

    parity(&room, "pack show pack --html link.html").exits(0);

    let mut seen = String::new();
    reader.read_to_string(&mut seen).unwrap();
    assert_eq!(seen, "the old page");
    assert!(room.path("link.html").is_symlink());
    assert!(room.read("pages/real.html").ends_with("</html>\n"));
    assert_eq!(page.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(room.path("pages").read_dir().unwrap().count(), 1);
}

#[test]
fn clearing_a_report_spares_a_hard_link_to_it() {
    let room = Room::new();
    let report = room.write("r.json", "an archived report");
    std::fs::hard_link(&report, room.path("archive.json")).unwrap();

    parity(&room, "merge absent.json --report r.json").exits(2);

    assert!(!report.exists());
    assert_eq!(room.read("archive.json"), "an archived report");
}

#[test]
fn a_report_can_go_to_stdout() {
    let room = room_with_script();
    parity(
        &room,
        "run --scenarios s --junit /dev/stdout --html /dev/null",
    )
    .exits(0)
    .prints("<testsuites ");
}
