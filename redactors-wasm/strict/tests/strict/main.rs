//! The redactor, run natively. Keys in a vendor's shape are put together at run time, so that no
//! secret scanner finds one in the repository.

mod harmless;
mod leaks;
mod policy;
mod properties;

use parity_sdk::redactor::Mode;
use parity_sdk::{Value, json, serde_json};
use redactors_strict::{Policy, redact};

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
    serde_json::from_str(&mask_with(&Policy::default(), &value.to_string())).unwrap()
}

#[track_caller]
fn mask_text(text: &str) -> String {
    mask(&json!(text)).as_str().unwrap().to_owned()
}

fn hashed(json: &str) -> String {
    redact(&Policy::default(), Mode::Drop, json).unwrap()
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
    check_lines(lines, |json| mask_with(&Policy::default(), json));
    check_texts(lines);
    check_lines(lines, |json| {
        mask_text(&format!("data: {json}\n\n"))["data: ".len()..]
            .trim_end()
            .to_owned()
    });
}
