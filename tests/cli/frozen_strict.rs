//! What the second `strict` gave and stored when it was released, it still gives and replays. See tests/frozen/README.md.

use std::fs::File;

use serde_json::{Value, json};

use crate::record::while_serving;
use crate::support::{Room, repo, run};

/// The made-up key that the frozen files were tagged with.
const TAG_KEY: &str = "the key of the frozen files";

/// The frozen fingerprints of the two inputs whose secret `strict` left in the clear, and those that they have now.
/// `none` tags what `strict` finds, so it has the same.
const CORRECTED: [(&str, &str); 2] = [
    (
        "3ac87de3db4f7f9a2a954761bd9144a9d847dc288e287b0b9a47e76e86d21997",
        "6d8f09b96e31b1ccaa34dfdb56a7474aea821bff28c16dadc512d8d433fb857a",
    ),
    (
        "ec2819be64fa2d73dd218b39f10e3c7f5aac573e54d4884f11eb9957174d6dac",
        "45915056790f0fb234f651e23c6d8ea1713c336ca9e1922396e4e6843ceccb45",
    ),
];

fn frozen(name: &str) -> std::path::PathBuf {
    repo("tests/frozen/strict-v2").join(name)
}

#[test]
fn each_algorithm_gives_the_fingerprints_that_it_gave() {
    for redactor in ["strict", "none", "strict-v1"] {
        let room = Room::new();
        let mut command = room.command(&["redact", "--redactor", redactor]);
        command.env("PARITY_TAG_KEY", TAG_KEY);
        let ran = run(command.stdin(File::open(frozen("inputs.jsonl")).unwrap()));

        let mut wanted = std::fs::read_to_string(frozen(&format!("{redactor}.sha256"))).unwrap();
        if redactor != "strict-v1" {
            for (leaking, masked) in CORRECTED {
                wanted = wanted.replace(leaking, masked);
            }
        }
        assert_eq!(ran.exits(0).stdout.lines().count(), wanted.lines().count());
        for (line, digest) in ran.stdout.lines().zip(wanted.lines()) {
            let result: Value = serde_json::from_str(line).unwrap();
            assert_eq!(result["fingerprint"], digest, "{redactor}: {line}");
        }
    }
}

#[test]
fn the_recording_replays_with_its_key_and_without() {
    let room = Room::new();
    let replay = |key: &str| {
        let mut command = room.command(&["replay", "--case", "frozen", "--pack"]);
        command.arg(frozen("pack")).env("PARITY_TAG_KEY", key);
        command
    };
    let first = |address| json!({ "prompt": format!("Write to {address}, with Zq8Vw3Kd7Rt2"), "phone": 2125550213 });

    for key in [TAG_KEY, ""] {
        let ran = while_serving(replay(key), |server| {
            let answer = server.post("/ask", &first("ana@mail.de")).ok().json();
            assert_eq!(answer["password"], "[REDACTED]");
            server
                .post("/ask", &json!([first("ana@mail.de"), answer]))
                .ok();
        });
        assert_eq!(ran.exits(0).stderr.contains("masked text"), key.is_empty());
    }
    while_serving(replay(TAG_KEY), |server| {
        server
            .post("/ask", &first("bo@mail.de"))
            .refused(400, "$.body.prompt");
    })
    .exits(1);
}

#[test]
fn a_recording_with_an_order_and_a_recurring_word_replays() {
    let room = Room::new();
    let mut command = room.command(&["replay", "--case", "frozen", "--pack"]);
    command.arg(repo("tests/frozen/reordered/pack"));
    let ran = while_serving(command, |server| {
        for prompt in ["added", "try swordfish", "PASSWORD=swordfish"] {
            server.post("/ask", &json!({ "prompt": prompt })).ok();
        }
    });
    ran.exits(0).warns("any other word would have passed");
}
