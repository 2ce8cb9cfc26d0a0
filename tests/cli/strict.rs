//! The `strict` component in the sandbox. Its rules are tested natively, in its own crate.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::{Ran, Room, run, untagged};

fn redact_lines(lines: &str, policy: Option<&str>) -> Ran {
    let room = Room::new();
    let mut command = room.command(&["redact"]);
    if let Some(policy) = policy {
        command
            .arg("--policy")
            .arg(room.write("policy.toml", policy));
    }
    let mut ran = run(command.stdin(File::open(room.write("input", lines)).unwrap()));
    ran.stdout = untagged(&ran.stdout);
    ran
}

fn redact<const N: usize>(values: [&Value; N], policy: Option<&str>) -> [Value; N] {
    let ran = redact_lines(&values.map(Value::to_string).join("\n"), policy);
    let results: Vec<Value> = ran
        .exits(0)
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    results.try_into().unwrap()
}

fn request(secret: &str, max_tokens: Value) -> Value {
    let text = format!("Due 2024-03-15: 请联系ana@example.com. API_KEY={secret}");
    json!({ "api_key": secret, "max_tokens": max_tokens, "text": text, "arguments": json!({ "password": secret }).to_string() })
}

#[test]
fn it_is_the_default_and_masks_only_what_is_sensitive() {
    let [result] = redact([&request("plum", json!(16))], None);
    let mut wanted = json!({
        "max_tokens": 16,
        "text": "Due 2024-03-15: 请联系[REDACTED_EMAIL]. API_KEY=[REDACTED]",
        "arguments": r#"{"password":"[REDACTED]"}"#,
    });
    assert_eq!(result["dropped"], wanted);
    wanted["api_key"] = json!("[REDACTED]");
    assert_eq!(result["masked"], wanted);
}

#[test]
fn a_fingerprint_ignores_secrets_and_nothing_else() {
    let [first, other_secret, other_limit] = redact(
        [
            &request("plum", json!(16)),
            &request("pear", json!(16.0)),
            &request("plum", json!(4096)),
        ],
        None,
    );
    assert_eq!(first["fingerprint"], other_secret["fingerprint"]);
    assert_ne!(first["fingerprint"], other_limit["fingerprint"]);
}

#[test]
fn masking_twice_changes_nothing_and_a_secret_that_recurs_goes_too() {
    let room = Room::new();
    let redact = |value: &Value| -> Value {
        let input = File::open(room.write("input", value.to_string())).unwrap();
        let ran = run(room.command(&["redact"]).stdin(input));
        serde_json::from_str(&ran.exits(0).stdout).unwrap()
    };
    let first = redact(&json!([request("hunter2", json!(16)), "try hunter2"]));
    assert_eq!(first["masked"][1], "try [REDACTED]");
    assert!(!first.to_string().contains("hunter2"));
    assert_eq!(redact(&first["masked"]), first);
}

#[test]
fn a_policy_adds_and_exempts() {
    let policy = "\u{feff}keys = ['patient']\r\nsecrets = ['ripe plum']\r\nkeep_values = ['help@example.com']\r\n";
    let value =
        json!({ "patient": "Ana", "ripe plum": "/a/ripe%20plum", "to": "help@example.com" });
    let [result] = redact([&value], Some(policy));
    assert_eq!(
        result["masked"],
        json!({ "patient": "[REDACTED]", "[REDACTED]": "/a/[REDACTED]", "to": "help@example.com" })
    );
}

#[test]
fn a_misspelt_policy_is_refused_without_its_secrets() {
    let ran = redact_lines("{}", Some("\nsecret = ['plum']"));
    ran.exits(2)
        .warns("policy.toml")
        .warns(r#"line 2: unknown key "secret"; the nearest is "secrets""#);
    assert!(
        ran.stdout.is_empty() && !ran.stderr.contains("plum"),
        "{}",
        ran.stderr
    );
}

#[test]
fn big_integers_and_lone_surrogates_survive() {
    let ran = redact_lines(
        r#"[123456789012345678901234567890,"\ud800 ana@example.com"]"#,
        None,
    );
    ran.exits(0)
        .prints(r#""dropped":[123456789012345678901234567890,"\ud800 [REDACTED_EMAIL]"]"#);
}

#[test]
fn the_deepest_value_fits_the_sandbox_stack() {
    let nest =
        |inner: &str, depth| format!("{}{inner}{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    let innermost = (0..8).fold("ana@example.com".to_owned(), |text, _| {
        nest(&json!(text).to_string(), 64)
    });
    let ran = redact_lines(&nest(&json!(innermost).to_string(), 1000), None);
    ran.exits(0).prints("[REDACTED_EMAIL]");
    assert!(!ran.stdout.contains("example.com"));
}
