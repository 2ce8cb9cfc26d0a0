//! The redactor, run natively. Keys in a vendor's shape are put together at run time, so that no
//! secret scanner finds one in the repository.

mod context;
mod forms;
mod harmless;
mod leaks;
mod policy;
mod properties;
mod second;

use parity_sdk::redactor::Mode;
use parity_sdk::{Value, json, serde_json};
use redactors_strict::{Algorithm, Policy, Settings, redact};

const BOTH: [Algorithm; 2] = [Algorithm::First, Algorithm::Second];

/// A policy's text under an algorithm, with no key.
fn policy_for(algorithm: Algorithm, text: &str) -> Policy {
    Policy::parse(text).unwrap().with(Settings {
        algorithm,
        ..Settings::default()
    })
}

/// Runs something under each algorithm with no policy, and checks that they agree.
#[track_caller]
fn agreed(run: impl Fn(&Policy) -> String) -> String {
    let [first, second] = BOTH.map(|algorithm| run(&policy_for(algorithm, "")));
    if first == second {
        return first;
    }
    json!(format!("the first gives {first} and the second {second}")).to_string()
}

/// Every use also checks that masking again changes neither the value nor its fingerprint.
#[track_caller]
fn mask_with(policy: &Policy, json: &str) -> String {
    let run = |mode, json: &str| redact(policy, mode, json).unwrap();
    let masked = run(Mode::Mask, json);
    assert_eq!(run(Mode::Mask, &masked), masked, "from {json}");
    assert_eq!(
        run(Mode::Drop, &masked),
        run(Mode::Drop, json),
        "from {json}"
    );
    masked
}

#[track_caller]
fn mask(value: &Value) -> Value {
    let json = value.to_string();
    serde_json::from_str(&agreed(|policy| mask_with(policy, &json))).unwrap()
}

#[track_caller]
fn mask_text(text: &str) -> String {
    mask(&json!(text)).as_str().unwrap().to_owned()
}

fn hashed(json: &str) -> String {
    agreed(|policy| redact(policy, Mode::Drop, json).unwrap())
}

#[track_caller]
fn mask_text_with(policy: &Policy, text: &str) -> String {
    serde_json::from_str(&mask_with(policy, &json!(text).to_string())).unwrap()
}

/// Brackets in a test's line, and the marker that is to replace what they enclose.
struct Mark {
    open: char,
    close: char,
    marker: &'static str,
}

const MARKS: [Mark; 3] = [
    Mark {
        open: '«',
        close: '»',
        marker: "[REDACTED]",
    },
    Mark {
        open: '‹',
        close: '›',
        marker: "[REDACTED_EMAIL]",
    },
    Mark {
        open: '⟦',
        close: '⟧',
        marker: "[REDACTED_PHONE]",
    },
];

/// Each line is a text in which `«…»` is to be masked as a secret, `‹…›` as an address and `⟦…⟧` as
/// a phone number. All else is to stay.
#[track_caller]
fn check_lines(lines: &str, mask: impl Fn(&str) -> String) {
    let mut wrong = Vec::new();
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let mut given = line.to_owned();
        let mut wanted = line.to_owned();
        for mark in MARKS {
            given = given.replace([mark.open, mark.close], "");
            while let Some(start) = wanted.find(mark.open) {
                let end = wanted.find(mark.close).unwrap() + mark.close.len_utf8();
                wanted.replace_range(start..end, mark.marker);
            }
        }

        let masked = mask(&given);
        if masked != wanted {
            wrong.push(format!("{line}\n    gave {masked}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[track_caller]
fn check_texts(lines: &str) {
    check_lines(lines, mask_text);
}

/// Each line is JSON, and is checked as a value, inside a string, and as an event in a stream's text.
#[track_caller]
fn check_values(lines: &str) {
    check_lines(lines, |json| agreed(|policy| mask_with(policy, json)));
    check_texts(lines);
    check_lines(lines, |json| {
        mask_text(&format!("data: {json}\n\n"))["data: ".len()..]
            .trim_end()
            .to_owned()
    });
}
