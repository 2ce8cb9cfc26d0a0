//! The file: what a reviewer sees, what tools may do to it, and what damage is told as.

use serde_json::{Value, json};

use super::Project;
use crate::support::{Room, repo, run};

const PROMPTS: [&str; 2] = ["openai ¿Qué tal?", "anthropic Quito?"];

/// The value as a formatter may leave it, with its members in another order and `1` for `1.0`.
fn reordered(value: &Value) -> Value {
    match value {
        Value::Object(members) => members
            .iter()
            .rev()
            .map(|(name, member)| (name.clone(), reordered(member)))
            .collect(),
        Value::Array(items) => items.iter().map(reordered).collect(),
        Value::Number(number) => json!(number.as_f64().unwrap() as i64),
        other => other.clone(),
    }
}

#[test]
fn it_replays_after_a_checkout_or_a_formatter_and_is_then_left_alone() {
    let project = Project::recorded(&PROMPTS);
    let text = project.text();
    assert!(
        text.contains(r#""content": "¿Qué tal?""#)
            && text.contains(r#""reply": ["You said ¿Qué tal?"]"#),
        "{text}"
    );
    let expected = project.exec(&[], &PROMPTS).stdout;

    let formatted = reordered(&project.room.json("c.json"));
    let variants = [
        format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")),
        formatted.to_string().replace('é', "\\u00e9"),
        format!("{formatted:#}").replace("  ", "\t"),
    ];
    for variant in variants {
        project.room.write("c.json", &variant);
        assert_eq!(
            project
                .exec(&["--record", "missing"], &PROMPTS)
                .exits(0)
                .stdout,
            expected
        );
        assert_eq!(project.text(), variant);
    }
    assert_eq!(project.openai.calls(), 1);
}

#[test]
fn damage_is_an_error_with_its_line_and_all_mends_it() {
    let project = Project::recorded(&PROMPTS);
    let text = project.text();
    let line_of = |words: &str| 1 + text.lines().position(|line| line.contains(words)).unwrap();
    let reply = line_of(r#""reply": ["You said Quito?"]"#);
    let second_call = 2 + text.lines().position(|line| line == "    },").unwrap();

    let conflict = "<<<<<<< HEAD\n      \"reply\": [\"You said Q";
    let cases = [
        (
            text.replace("      \"reply\": [\"You said Q", conflict),
            format!("line {reply}: it has a merge conflict"),
        ),
        (
            text.replace("[\"You said Quito?\"]", "[You]"),
            format!("line {reply}: "),
        ),
        (
            text.replace("said Quito", "said Cusco"),
            format!("line {second_call}: the call that starts here: it has changed"),
        ),
        (
            text.lines().take(reply).collect::<Vec<_>>().join("\n"),
            format!("line {reply}: EOF"),
        ),
        (
            text.replace("\"parity_cassette\": 1", "\"parity_cassette\": 2"),
            "upgrade parity".into(),
        ),
    ];
    for (damaged, words) in cases {
        project.room.write("c.json", &damaged);
        project
            .exec(&[], &PROMPTS)
            .exits(2)
            .warns("c.json, line")
            .warns(&words);
        project.exec(&["--record", "missing"], &PROMPTS).exits(2);
        assert_eq!(project.text(), damaged);
    }

    project.exec(&["--record", "all"], &PROMPTS).exits(0);
    project.exec(&[], &PROMPTS).exits(0);
}

#[test]
fn a_call_without_its_check_may_be_edited() {
    let project = Project::recorded(&PROMPTS);
    let mut file: Value =
        serde_json::from_str(&project.text().replace("said Quito", "said Cusco")).unwrap();
    file["calls"][1].as_object_mut().unwrap().remove("check");
    project.room.write("c.json", file.to_string());
    project
        .exec(&[], &PROMPTS)
        .exits(0)
        .prints("You said Cusco");
}

#[test]
fn the_first_version_still_replays() {
    let room = Room::new();
    let frozen = |name: &str| repo("tests/frozen/cassette-1").join(name);
    let mut command = room.command(&["exec", "--cassette"]);
    command
        .arg(frozen("cassette.json"))
        .args(["--", "python3"])
        .arg(frozen("client.py"));
    let expected = std::fs::read_to_string(frozen("output.txt")).unwrap();
    assert_eq!(run(&mut command).exits(0).stdout, expected);
}

#[test]
fn a_file_that_only_has_a_cassettes_words_is_not_replaced() {
    for text in [
        r#"{"redactor": "ana", "calls": 12}"#,
        r#"markers = ["parity_cassette"]"#,
    ] {
        let project = Project::new();
        project.room.write("c.json", text);
        let recording = project.exec(&["--record", "all"], &["openai Lima?"]);
        recording.exits(2).warns("is not one of parity's");
        assert_eq!(project.text(), text);
    }
}
