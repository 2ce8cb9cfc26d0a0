//! Fuzzes the canonical JSON reader and writer, against each other and against serde_json.

#![no_main]

use libfuzzer_sys::fuzz_target;
use parity_sdk::canonical::{Json, SyntaxError};
use serde::de::IgnoredAny;
use serde_json::Value;

fuzz_target!(|text: &str| {
    match text.parse::<Json>() {
        Ok(value) => {
            check_writing(&value);
            check_acceptance(text, &value);
        }
        Err(error) => check_refusal(text, &error),
    }
});

/// Both written forms read back as the same value, and the canonical one is a fixed point in printable ASCII.
fn check_writing(value: &Json) {
    let canonical = value.canonical();
    assert!(canonical.bytes().all(|byte| matches!(byte, b' '..=b'~')));

    let read_back: Json = canonical.parse().unwrap();
    assert_eq!(&read_back, value);
    assert_eq!(read_back.canonical(), canonical);
    assert_eq!(value.indented().parse().as_ref(), Ok(value));
}

/// Apart from NaN and the infinities, what is accepted is JSON, and it means what serde_json takes it to mean.
fn check_acceptance(text: &str, value: &Json) {
    let standard = text.replace("NaN", "0").replace("Infinity", "0");
    assert!(is_json(&standard), "accepted what is not JSON");

    // serde_json has no value for lone surrogates, for numbers out of range, or for deep nesting.
    if let Ok(theirs) = serde_json::from_str::<Value>(text) {
        assert!(agree(value, &theirs), "{value} differs from {theirs}");
    }
}

/// JSON is refused only for a stated limit, and the error's place is in the text.
fn check_refusal(text: &str, error: &SyntaxError) {
    let is_a_limit = error.problem.contains("over");
    assert!(is_a_limit || !is_json(text), "refused JSON: {error}");

    let line = text.split('\n').nth(error.line - 1).unwrap();
    assert!(error.column <= line.chars().count() + 1, "{error}");
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn agree(ours: &Json, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Json::Array(ours), Value::Array(theirs)) => {
            let mut pairs = ours.iter().zip(theirs);
            ours.len() == theirs.len() && pairs.all(|(ours, theirs)| agree(ours, theirs))
        }
        (Json::Object(members), Value::Object(theirs)) => {
            let has =
                |(key, theirs): (&String, _)| ours.get(key).is_some_and(|ours| agree(ours, theirs));
            members.len() == theirs.len() && theirs.iter().all(has)
        }
        // serde_json reads `-0` and huge integers as floats.
        (Json::Int(0) | Json::BigInt(_), Value::Number(theirs)) if theirs.is_f64() => {
            ours.as_f64() == theirs.as_f64()
        }
        _ => *ours == Json::from(theirs.clone()),
    }
}
