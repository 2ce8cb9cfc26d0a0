//! A redactor that hides a few members by their names, and nothing else.

use parity_sdk::redactor::{Mode, Redactor};
use parity_sdk::{Result, Value, serde_json};

parity_sdk::redactor!(Policy);

/// A member is sensitive if its name contains one of these, in any letter case.
const SENSITIVE: [&str; 6] = [
    "authorization",
    "api_key",
    "api-key",
    "cookie",
    "password",
    "secret",
];

pub struct Policy;

impl Redactor for Policy {
    const NAME: &str = "__NAME__";
    const ALGORITHM: &str = "__NAME__-1";

    fn redact(mode: Mode, json: &str) -> Result<String> {
        // An error must not quote the input.
        let mut value = serde_json::from_str(json).map_err(|_| "the value is not JSON")?;
        hide(mode, &mut value);
        Ok(value.to_string())
    }
}

fn hide(mode: Mode, value: &mut Value) {
    match value {
        Value::Object(members) => {
            if mode == Mode::Drop {
                members.retain(|name, _| !is_sensitive(name));
            }
            for (name, member) in members {
                if is_sensitive(name) {
                    *member = "[REDACTED]".into();
                } else {
                    hide(mode, member);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                hide(mode, item);
            }
        }
        _ => {}
    }
}

fn is_sensitive(name: &str) -> bool {
    let name = name.to_lowercase();
    SENSITIVE.iter().any(|word| name.contains(word))
}

#[test]
fn masks_what_is_stored_and_drops_what_is_hashed() {
    let json = r#"[{"Password":"hunter2","user":"ada"}]"#;
    assert_eq!(
        Policy::redact(Mode::Mask, json).unwrap(),
        r#"[{"Password":"[REDACTED]","user":"ada"}]"#
    );
    assert_eq!(
        Policy::redact(Mode::Drop, json).unwrap(),
        r#"[{"user":"ada"}]"#
    );
}
