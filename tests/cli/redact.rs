//! `parity redact`, the `v0` component, and what the host makes of a dropped-in redactor.

use std::fs::File;

use parity_harness::canonical::Json;
use parity_harness::redact::{Choice, Redactor};

use crate::support::{Ran, Room, run};
use crate::vectors::{self, UNRULY, at, json, sha256, text};

fn redact(room: &Room, args: &[&str], input: impl AsRef<[u8]>) -> Ran {
    run(room
        .command(&["redact"])
        .args(args)
        .stdin(File::open(room.write("input", input)).unwrap()))
}

fn v0(input: &str) -> Vec<Json> {
    redact(&Room::new(), &["--redactor", "v0"], input)
        .exits(0)
        .stdout
        .lines()
        .map(json)
        .collect()
}

#[track_caller]
fn assert_masks(cases: &[(&str, &str)]) {
    let input: String = cases
        .iter()
        .map(|(input, _)| format!("{}\n", Json::from(*input)))
        .collect();
    let output = v0(&input);
    let masked: Vec<_> = output.iter().map(|line| text(line, "masked")).collect();
    assert_eq!(
        masked,
        cases.iter().map(|(_, masked)| *masked).collect::<Vec<_>>()
    );
}

#[test]
fn every_vector_passes_through_the_component() {
    // The inputs are sent as they are spelt.
    let file = std::fs::read_to_string(vectors::path("redaction.jsonl")).unwrap();
    let spelt = |line| {
        serde_json::from_str::<std::collections::HashMap<String, &serde_json::value::RawValue>>(
            line,
        )
    };
    let output = v0(&file
        .lines()
        .map(|line| format!("{}\n", spelt(line).unwrap()["input"]))
        .collect::<String>());
    let expected = vectors::lines("redaction.jsonl");
    assert_eq!(output.len(), expected.len());
    for (got, vector) in output.iter().zip(&expected) {
        for member in ["masked", "dropped", "fingerprint"] {
            assert_eq!(
                at(got, member),
                at(vector, member),
                "{member} of {}",
                text(vector, "name")
            );
        }
    }
}

#[test]
fn the_benchmark_request_has_its_known_digest() {
    let output = v0(&std::fs::read_to_string(vectors::path("bench_request.json")).unwrap());
    assert_eq!(
        text(&output[0], "fingerprint"),
        "9fe4290d7719d278964c528bfa9b1b3f10505c63b31f131611320cd1fd9d99eb"
    );
}

#[test]
fn v0_carries_on_where_the_original_raises() {
    let inputs = vectors::lines("redaction_errors.jsonl");
    let marked: Vec<_> = inputs
        .iter()
        .map(|vector| format!("{}[REDACTED_URL_PARAMS]", text(vector, "input")))
        .collect();
    let cases = inputs
        .iter()
        .zip(&marked)
        .map(|(vector, marked)| (text(vector, "input"), marked.as_str()));
    assert_masks(
        &cases
            .chain([("http://[x/?k=FAKE", "http://[x/[REDACTED_URL_PARAMS]")])
            .collect::<Vec<_>>(),
    );
}

#[test]
fn v0_keeps_the_corners_of_the_original() {
    assert_masks(&[
        ("xHTTPS://A/b#c d", "xhttps://A/b[REDACTED_URL_PARAMS] d"),
        ("HTTP\u{17f}://a?b", "HTTP\u{17f}://a[REDACTED_URL_PARAMS]"),
        (
            "http:// http://a?b\u{1c}c",
            "http:// http://a[REDACTED_URL_PARAMS]\u{1c}c",
        ),
        ("a@b.c@d.e", "[REDACTED_EMAIL]@d.e"),
        ("a@b.c+d a@b..c", "a@b.c+d a@b..c"),
        (
            "tel+12125550119 212-555-0117-99x",
            "tel+[REDACTED_PHONE]-99x",
        ),
        ("٢١٢٥٥٥٠١١٣ ²12345678", "[REDACTED_PHONE] ²12345678"),
        // A letter and a digit of Unicode 15, which are neither in 14.
        ("\u{11f04}12345678", "\u{11f04}[REDACTED_PHONE]"),
        ("1234567\u{11f50}", "1234567\u{11f50}"),
    ]);
    let keys = r#"{"to\u212aen":1,"\u017fecret":1,"AP\u0130_KEY":1,"s\u0131gned\n":1,"pwd\n\n":1,"api__key":1,"a\u212aey":1}"#;
    assert_eq!(
        at(&v0(keys)[0], "dropped").canonical(),
        r#"{"api__key":1,"a\u212aey":1,"pwd\n\n":1}"#
    );
    let lone = v0(r#""\ud800a@b.c\udc00 http://\ud800?x""#);
    assert_eq!(
        at(&lone[0], "masked").canonical(),
        r#""\ud800[REDACTED_EMAIL]\udc00 http://\ud800[REDACTED_URL_PARAMS]""#
    );
}

#[test]
fn nan_is_refused_only_where_it_is_hashed() {
    assert_eq!(
        at(&v0(r#"{"token":NaN,"a":"NaN"}"#)[0], "dropped"),
        &json(r#"{"a":"NaN"}"#)
    );
    for word in ["NaN", "-Infinity", "1e999"] {
        redact(&Room::new(), &["--redactor", "v0"], format!("1\n[{word}]"))
            .exits(2)
            .warns("line 2: NaN and infinities");
    }
}

#[test]
fn values_may_nest_to_the_limit() {
    let nested = |depth| format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
    redact(&Room::new(), &["--redactor", "v0"], nested(1000))
        .exits(0)
        .prints(&sha256(nested(1000)));
    redact(&Room::new(), &["--redactor", "v0"], nested(1001))
        .exits(2)
        .warns("over 1000 levels");
}

#[test]
fn input_may_be_saved_on_windows_and_errors_do_not_quote_it() {
    assert_eq!(v0("\u{feff}1\r\n\r\n  \r\n[2]\r\n"), v0("1\n[2]"));
    let ran = redact(
        &Room::new(),
        &["--redactor", "v0"],
        "1\n{\"a\": FAKE-secret}\n",
    );
    ran.exits(2)
        .prints("\"masked\":1")
        .warns("line 2, column 7: expected a value");
    assert!(!ran.stderr.contains("FAKE"));
    redact(&Room::new(), &["--redactor", "v0"], b"\"\xff\"")
        .exits(2)
        .warns("line 1: it is not UTF-8");
}

#[test]
fn the_default_is_strict_and_an_unknown_name_lists_the_built_ins() {
    let room = Room::new();
    let ran = redact(
        &room,
        &[],
        r#"{"max_tokens":16,"note":"Write to ana@example.com."}"#,
    );
    assert!(
        !ran.exits(0)
            .prints(r#""max_tokens":16"#)
            .stdout
            .contains("ana@")
    );
    redact(&room, &["--redactor", "v1"], "1")
        .exits(2)
        .warns("no redactor \"v1\": give one of strict, v0");
}

#[test]
fn a_bad_policy_is_refused_before_any_input() {
    let room = Room::new();
    room.write("broken.toml", "\nsecrets = [\"FAKE-literal\"");
    room.write("unknown.toml", "no_such_setting = 1");
    let ran = redact(&room, &["--policy", "broken.toml"], "");
    assert!(
        !ran.exits(2)
            .warns("broken.toml is not valid TOML: line 2")
            .stderr
            .contains("FAKE")
    );
    redact(&room, &["--policy", "unknown.toml"], "")
        .exits(2)
        .warns("unknown.toml")
        .warns("no_such_setting");
    redact(&room, &["--policy", "absent.toml"], "")
        .exits(2)
        .warns("absent.toml");
    redact(&room, &["--policy", "unknown.toml", "--redactor", "v0"], "")
        .exits(2)
        .warns("v0 takes no policy");
}

#[test]
fn a_redactor_sees_its_policy_and_its_own_folder_only() {
    let room = Room::new();
    room.write("mine.wasm", std::fs::read(UNRULY).unwrap());
    room.write("rules/team.toml", "a = 1");
    room.write("rules/neighbour.txt", "private");
    let seen = |args: &[&str]| {
        at(
            &json(&redact(&room, args, r#""DO:list ""#).exits(0).stdout),
            "masked",
        )
        .canonical()
    };
    assert_eq!(seen(&["--redactor", "mine.wasm"]), "[]");
    assert_eq!(
        seen(&["--redactor", "mine.wasm", "--policy", "rules/team.toml"]),
        r#"["policy.toml"]"#
    );
    room.write("mine.data/words.txt", "x");
    assert_eq!(seen(&["--redactor", "mine.wasm"]), r#"["words.txt"]"#);
    assert_eq!(vectors::files(&room.path("tmp")), []);
}

#[test]
fn a_dropped_in_redactor_is_not_trusted_to_be_canonical_or_valid() {
    let room = Room::new();
    let ask = |what: &str| {
        redact(
            &room,
            &["--redactor", UNRULY],
            format!("\"DO:{what} FAKE-secret\""),
        )
    };
    ask("sprawl")
        .exits(0)
        .prints(&sha256(r#"{"a":"\u00e9","b":10.0}"#));
    for (what, words) in [
        ("garble", "is not JSON"),
        ("nan", "cannot be hashed"),
        ("trap", "trap"),
        ("quote", "not shown"),
    ] {
        let ran = ask(what);
        assert!(
            ran.exits(2).warns(words).stdout.is_empty() && !ran.stderr.contains("FAKE"),
            "{}",
            ran.stderr
        );
    }
    redact(
        &room,
        &["--redactor", UNRULY, "--show-errors"],
        "\"DO:quote it\"",
    )
    .exits(2)
    .warns("said: \"DO:quote it\"");
}

#[tokio::test]
async fn a_policy_is_known_by_its_meaning_and_not_by_its_secrets() {
    let room = Room::new();
    let digest = async |policy: &str| {
        let choice = Choice::named(UNRULY).with_policy(room.write("policy.toml", policy));
        Redactor::load(&choice)
            .await
            .unwrap()
            .policy()
            .map(str::to_owned)
    };
    let plain = digest("a = 1\nsecrets = ['one']").await;
    assert_eq!(
        plain,
        digest("\u{feff}# Ours.\r\nsecrets = [\"other\"]\r\na=1\r\n").await
    );
    assert_ne!(plain, digest("a = 2\nsecrets = ['one']").await);
    assert_ne!(plain, digest("a = 1").await);
    assert_eq!(None, digest("# Nothing yet.").await);
}

#[test]
fn a_policy_folder_that_is_a_broken_link_is_not_taken_for_no_policy() {
    let room = Room::new();
    room.write(
        "mine.wasm",
        std::fs::read(crate::support::repo("host/builtin/redactors/v0.wasm")).unwrap(),
    );
    std::os::unix::fs::symlink("moved", room.path("mine.data")).unwrap();
    room.parity(&["redact", "--redactor", "mine.wasm"])
        .exits(2)
        .warns("mine.data must be a folder");
}
