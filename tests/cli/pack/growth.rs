//! A pack grows in step with its conversation, and a request that builds on an earlier one reads back whole.

use parity_harness::pack::{Cassette, Pack};
use serde_json::{Value, json};

use super::forge;
use crate::record::{cassettes, counting, recorded, references, replay, stored, while_serving};
use crate::support::{Room, Serving, run};
use crate::vectors::sha256;

const DELTA: &str = "parity_request_delta";

fn line(topic: &str, number: usize) -> String {
    format!("Line {number} of the {topic} goes on for a while. ").repeat(8)
}

fn messages(topic: &str, numbers: std::ops::RangeInclusive<usize>) -> Value {
    let message = |number| json!({ "role": "user", "content": line(topic, number) });
    numbers.map(message).collect()
}

/// All of the conversation so far.
fn growing(turn: usize) -> Value {
    json!({ "messages": messages("story", 0..=turn), "model": "m" })
}

/// Three conversations take turns.
fn interleaved(turn: usize) -> Value {
    let topic = ["story", "poem", "play"][turn % 3];
    json!({ "messages": messages(topic, 0..=turn / 3) })
}

/// The conversation is one string, and both ends of the request change with each turn.
fn one_prompt(turn: usize) -> Value {
    let prompt: String = (0..=turn).map(|number| line("story", number)).collect();
    json!({ "attempt": turn, "prompt": prompt, "turn": turn })
}

/// The older half of the conversation is left out.
fn sliding(turn: usize) -> Value {
    json!({ "messages": messages("story", turn / 2..=turn) })
}

fn converse(server: &Serving, request: fn(usize) -> Value, turns: usize) {
    for turn in 0..turns {
        let answer = server.post("/chat", &request(turn)).ok();
        assert_eq!(answer.json()["n"], turn + 1);
    }
}

fn record_turns(request: fn(usize) -> Value, turns: usize) -> Room {
    recorded(&counting(), &[], |server| converse(server, request, turns))
}

#[test]
fn each_turn_adds_about_as_much_as_it_says() {
    const TURNS: usize = 90;
    // A line, the members that every cassette has, and its entries in the manifest.
    const MAX_BYTES_A_TURN: usize = 2200;

    for request in [growing, interleaved, one_prompt, sliding] {
        let room = record_turns(request, TURNS);
        let size = stored(&room).len();
        assert!(size < TURNS * MAX_BYTES_A_TURN, "{size}: {}", request(1));
        while_serving(replay(&room, &[]), |server| {
            converse(server, request, TURNS)
        })
        .exits(0);
    }
}

#[test]
fn only_a_member_that_omis_players_ignore_is_different() {
    let room = record_turns(growing, 8);
    let cassettes = cassettes(&room);
    let members = |cassette: &Value| -> Vec<String> {
        cassette.as_object().unwrap().keys().cloned().collect()
    };
    let with_request = |name| {
        let before = ["events", "identity"];
        let after = ["request_fingerprint", "schema_version", "source"];
        [&before[..], &[name], &after].concat()
    };
    assert_eq!(members(&cassettes[0]), with_request("redacted_request"));
    assert_eq!(members(&cassettes[7]), with_request(DELTA));
}

#[test]
fn a_request_reads_back_whole_from_a_pack_or_a_file() {
    let room = record_turns(growing, 8);
    let last = references(&room).pop().unwrap();
    let file = format!("pack/{last}");

    let from_pack = Pack::open(&room.path("pack")).unwrap().cassette(&last);
    for cassette in [
        from_pack.unwrap(),
        Cassette::read(&room.path(&file)).unwrap(),
    ] {
        let request = cassette.request().unwrap();
        assert_eq!(request.to_value()["body"], growing(7));
        assert_eq!(sha256(request.canonical()), cassette.fingerprint.digest);
        assert_eq!(cassette.to_text(), room.read(&file));
    }

    // Away from the others it has no request to show, and still has all that a player needs.
    let alone = room.write(&last, room.read(&file));
    assert_eq!(Cassette::read(&alone).unwrap().request(), None);
}

#[test]
fn a_miss_names_the_difference_in_an_early_turn() {
    let room = record_turns(growing, 8);
    let mut changed = growing(7);
    changed["messages"][1]["content"] = "Another line.".into();
    let ran = while_serving(replay(&room, &[]), |server| {
        converse(server, growing, 7);
        let miss = server.post("/chat", &changed);
        miss.refused(400, "$.body.messages[1].content: recorded \"Line 1 of");
    });
    ran.exits(1);
}

#[test]
fn a_forged_delta_is_refused() {
    let key_of = |reference: &str| reference["cassettes/".len()..].replace(".json", "");
    for damage in ["text", "loop", "missing base"] {
        let room = record_turns(growing, 8);
        let references = references(&room);
        let file = format!("pack/{}", references[7]);
        let base = key_of(&references[6]);

        let cause = match damage {
            "text" => {
                forge(&room, &file, "Line 7", "Line 8");
                "its stored request does not have its digest"
            }
            "loop" => {
                forge(&room, &file, &base, &key_of(&references[7]));
                "its request builds on itself"
            }
            _ => {
                forge(&room, &file, &base, &sha256(""));
                "builds on a damaged cassette"
            }
        };
        super::verify(&room).exits(1).warns(cause);
        run(&mut replay(&room, &["--", "true"]))
            .exits(2)
            .warns(cause);
    }
}
