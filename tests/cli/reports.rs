//! JUnit and HTML reports, masking, shards and `parity merge`.

mod forged_lines;
mod library;

use serde_json::{Value, json};

use crate::portable::altered;
use crate::support::{PARITY, Ran, Room};
use crate::vectors::room_with_pack;

/// Writes a scenario in which the model says one thing, and the check wants another or the same.
fn scenario(room: &Room, name: &str, says: &str, wants: &str) {
    let says = json!(says);
    let wants = json!(wants);
    let script = format!(
        "name = \"{name}\"\n[[turn]]\ntext = {says}\n[expect]\nfinal_contains = [{wants}]\n"
    );
    room.write(&format!("own/{name}.toml"), script);
}

fn run(room: &Room, args: &str) -> Ran {
    room.parity(&[vec!["run", "--scenarios", "own"], args.split(' ').collect()].concat())
}

fn names(report: &Value) -> Vec<&str> {
    report["scenarios"]
        .as_array()
        .unwrap()
        .iter()
        .map(|case| case["name"].as_str().unwrap())
        .collect()
}

#[test]
fn every_format_escapes_text_and_masks_credentials() {
    let room = Room::new();
    let key = |tail: &str| format!("sk-ant-api03-{}", tail.repeat(8));
    scenario(&room, "good", &format!("fine {}", key("Qq1Ww")), "fine");
    scenario(
        &room,
        "bad",
        &format!("<script>x</script> ]]> {}", key("Aa1Bb")),
        &key("Cc2Dd"),
    );
    let noise = format!(
        r"printf 'tab\there \001 \033[31m \357\277\276 {}\n' >&2",
        key("Ee3Ff")
    );
    room.write_executable(
        "agent.sh",
        &format!("#!/bin/bash\n{noise}\nexec {PARITY} agent \"$@\"\n"),
    );
    let plain = run(&room, "--agent-bin agent.sh");
    plain.exits(1).prints("what is masked here differs");
    run(
        &room,
        "--agent-bin agent.sh --report r.json --junit out/r.xml --html r.html",
    )
    .exits(1);
    let xml = room.read("out/r.xml");
    let html = room.read("r.html");
    for text in [&plain.stdout, &room.read("r.json"), &xml, &html] {
        assert!(
            text.contains("[REDACTED]") && !text.contains("sk-ant"),
            "{text}"
        );
    }
    for text in [&xml, &html] {
        assert!(
            text.contains("&lt;script&gt;") && !text.contains("<script"),
            "{text}"
        );
        assert!(
            text.contains(r"\u{1}") && !text.contains(['\u{1}', '\u{1b}']),
            "{text}"
        );
    }
    assert!(!xml.contains('\u{fffe}') && !xml.contains("]]>"));
    assert_eq!(xml.matches("<testcase ").count(), 2);
    assert_eq!(xml.matches("<failure ").count(), 1);
    for part in [
        "href=\"#case-1\"",
        "id=\"case-1\"",
        "<ins>",
        "<del>",
        "message_stop",
        "--agent-bin agent.sh",
    ] {
        assert!(html.contains(part), "no {part} in {html}");
    }
}

#[test]
fn junit_counts_skipped_cases_only_where_jenkins_allows_it() {
    let room = Room::new();
    altered(&room, "blind.toml", "[lacks]", "[lacks]\nread = 'no tool'");
    let scenarios = ["portable/plain_text", "portable/file_read"];
    let flags = ["--agent", "blind.toml", "--junit", "r.xml"];
    room.parity(&[&["run"], &scenarios[..], &flags[..]].concat())
        .exits(0);

    let xml = room.read("r.xml");
    let root = r#"<testsuites name="parity" tests="2" failures="0" errors="0">"#;
    let suite = r#"<testsuite name="blind.portable" tests="2" skipped="1" "#;
    assert!(xml.contains(root) && xml.contains(suite), "{xml}");
}

#[test]
fn a_secret_that_lies_across_the_cut_is_masked() {
    let room = Room::new();
    scenario(
        &room,
        "long",
        &format!("{}ana.lopez@example.com and more", "word ".repeat(797)),
        "word",
    );
    run(&room, "--report r.json").exits(0);
    let shown = room.json("r.json")["scenarios"][0]["final_message"].to_string();
    assert!(
        shown.contains("more bytes") && !shown.contains("lopez"),
        "{shown}"
    );
}

#[test]
fn a_report_that_cannot_be_written_is_refused_before_the_run() {
    let room = Room::new();
    scenario(&room, "good", "fine", "fine");
    room.write("file", "an earlier report");
    for flags in [
        "--report file/r.json",
        "--junit own",
        "--report file --html file/r.html",
    ] {
        assert_eq!(
            run(&room, flags)
                .exits(2)
                .warns("cannot write the report")
                .stdout,
            ""
        );
    }
    run(&room, "--junit same --html ./same")
        .exits(2)
        .warns("two reports");
    assert!(!room.path("file").exists() && !room.path("same").exists());
}

#[test]
fn shards_merge_into_the_whole_run_and_nothing_less() {
    let room = Room::new();
    for name in ["a", "b", "c"] {
        scenario(
            &room,
            name,
            "fine",
            if name == "b" { "other" } else { "fine" },
        );
    }
    for (index, code, own) in [(1, 0, vec!["a", "c"]), (2, 1, vec!["b"])] {
        run(&room, &format!("--shard {index}/2 --report {index}.json")).exits(code);
        assert_eq!(names(&room.json(&format!("{index}.json"))), own);
    }
    let merge = |args: &str| room.parity(&[vec!["merge"], args.split(' ').collect()].concat());
    merge("2.json 1.json --report all.json")
        .exits(1)
        .prints("2 of 3 passed, 1 failed");
    assert_eq!(names(&room.json("all.json")), ["a", "b", "c"]);

    merge("1.json").exits(2).warns("no report for shard 2/2");
    merge("1.json 1.json").exits(2).warns("given twice");
    merge("all.json").exits(2).warns("not a shard's report");
    for (flags, cause) in [
        ("4/4", "number of shards"),
        ("2/2 a", "scenarios"),
        ("2/2 --seed 1", "settings"),
    ] {
        run(&room, &format!("--report other.json --shard {flags}"))
            .exits(i32::from(cause == "settings"));
        merge("1.json other.json")
            .exits(2)
            .warns(&format!("differ in the {cause}"));
    }
    let edit = |change: &dyn Fn(&mut Value)| {
        let mut report = room.json("2.json");
        change(&mut report["scenarios"]);
        room.write(
            "edited.json",
            format!("\u{feff}{report:#}").replace('\n', "\r\n"),
        );
        merge("1.json edited.json --junit all.xml")
    };
    edit(&|cases| *cases = json!([]))
        .exits(2)
        .warns("exactly the cases");
    edit(&|cases| cases[0]["reason"] = "known".into()).exits(0);
    assert!(
        room.read("all.xml")
            .contains("<skipped message=\"expected failure: known\"")
    );
    for slot in ["0/2", "3/2", "1/0", "2"] {
        run(&room, &format!("--shard {slot}"))
            .exits(2)
            .warns("give I/N");
    }
}

#[test]
fn a_recording_is_shown_with_its_events_and_without_its_audio() {
    let room = room_with_pack();
    room.parity(&["pack", "show", "pack", "--html", "pack.html"])
        .exits(0);
    let html = room.read("pack.html");
    for part in [
        "llm-retry",
        "30000 ms",
        "← inbound",
        "A note",
        "bytes of audio",
    ] {
        assert!(html.contains(part), "no {part} in {html}");
    }
    assert_eq!(
        html.matches("audio_b64").count(),
        html.matches("bytes of audio").count()
    );
}
