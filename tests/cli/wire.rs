//! What the tests of the three chat providers share, and what holds for every provider.

mod escapes;
mod versions;

use serde_json::Value;

use crate::support::{Answer, Room, Serving, repo};

/// Prompts for built-in scenarios: one that answers any history with [`HELLO`], one that calls a
/// tool, and one that calls two. The last two then quote the results.
pub const TEXT: &str = "PARITY_SCENARIO:streaming_text";
pub const ONE_TOOL: &str = "PARITY_SCENARIO:read_file_roundtrip";
pub const TWO_TOOLS: &str = "PARITY_SCENARIO:multi_tool_turn_roundtrip";
pub const HELLO: &str = "Mock streaming says hello from the parity harness.";
/// The end of [`TWO_TOOLS`], when its calls return `first` and `second`.
pub const BOTH_RESULTS: &str = "multi-tool roundtrip complete: first / second occurrences";

/// Prompts for [`scripted`]: one that thinks, speaks and calls a tool that has no arguments, and
/// one that calls a tool with free text.
pub const THINKS: &str = "PARITY_SCENARIO:thinks";
pub const FREE_TEXT: &str = "PARITY_SCENARIO:free_text";

pub fn scripted(room: &Room) -> Serving {
    room.serve(&[
        "--scenarios",
        repo("tests/clients/scenarios").to_str().unwrap(),
    ])
}

/// For each way to stop, what the answer has at `pointer`.
pub fn stops(path: &str, ask: fn(&str) -> Value, pointer: &str) -> String {
    let names = [
        "end_turn",
        "tool_use",
        "max_tokens",
        "stop_sequence",
        "pause_turn",
        "refusal",
        "context_window_exceeded",
    ];
    let room = Room::new();
    for name in names {
        room.write(
            &format!("stops/{name}.toml"),
            format!("name = '{name}'\n[[turn]]\nstop = '{name}'\n"),
        );
    }
    let server = room.serve(&["--scenarios", "stops"]);
    let answers = names.map(|name| {
        server
            .post(path, &ask(&format!("PARITY_SCENARIO:{name}")))
            .ok()
            .json()
    });
    answers
        .each_ref()
        .map(|answer| {
            answer
                .pointer(pointer)
                .and_then(Value::as_str)
                .unwrap_or("-")
        })
        .join(" ")
}

/// A copy with another value at a JSON pointer. Null removes what is there, and `-` appends.
pub fn with(body: &Value, pointer: &str, value: Value) -> Value {
    let mut body = body.clone();
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match (body.pointer_mut(parent).unwrap(), value) {
        (Value::Array(list), value) if key == "-" => list.push(value),
        (Value::Array(list), Value::Null) => drop(list.remove(key.parse().unwrap())),
        (Value::Array(list), value) => list[key.parse::<usize>().unwrap()] = value,
        (Value::Object(members), Value::Null) => drop(members.shift_remove(key).unwrap()),
        (object, value) => object[key] = value,
    }
    body
}

/// `good` is accepted, and each change to it alone gets a 400 that has the words.
#[track_caller]
pub fn refuses(
    server: &Serving,
    path: &str,
    good: &Value,
    changes: &[(&str, Value, &str)],
) -> Vec<Answer> {
    server.post(path, good).ok();
    let mut answers = Vec::new();
    for (pointer, value, words) in changes {
        let answer = server.post(path, &with(good, pointer, value.clone()));
        answer.refused(400, words);
        answers.push(answer);
    }
    answers
}

/// The strings at a pointer in those values that have one.
pub fn strings<'a>(values: &'a [Value], pointer: &str) -> Vec<&'a str> {
    values
        .iter()
        .filter_map(|value| value.pointer(pointer)?.as_str())
        .collect()
}

/// Each event of a stream is named after its `type`, without which the SDKs drop it.
#[track_caller]
pub fn named_events(answer: &Answer) -> Vec<Value> {
    let events = answer.events();
    let names: Vec<_> = answer
        .body
        .lines()
        .filter_map(|line| line.strip_prefix("event: "))
        .collect();
    assert_eq!(names, strings(&events, "/type"));
    events
}

/// The `kind` of each request in the journal.
pub fn kinds(server: &Serving) -> Vec<String> {
    let journal = server.get("/_parity/requests").ok().json();
    strings(journal["requests"].as_array().unwrap(), "/kind")
        .into_iter()
        .map(String::from)
        .collect()
}

pub fn numbers(vector: &Value) -> Vec<f64> {
    vector
        .as_array()
        .unwrap()
        .iter()
        .map(|number| number.as_f64().unwrap())
        .collect()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
