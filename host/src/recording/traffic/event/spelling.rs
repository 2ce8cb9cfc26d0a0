//! How a cleaned JSON body is spelt when it is replayed.
//!
//! A cassette holds a body in canonical form, which loses its white space, its escapes and the order
//! of its members. The spelling that is stored beside it brings them back.

use serde_json::Value;

use crate::canonical::{Json, Object};

/// The text as it was `sent`, if cleaning changed nothing. Otherwise it is the cleaned body with its
/// members in the order in which they were sent.
pub fn respell(sent: String, cleaned: &Json) -> String {
    if spells(&sent, cleaned) {
        return sent;
    }
    match serde_json::from_str(&sent) {
        Ok(sent) => in_order(cleaned, &sent),
        Err(_) => cleaned.canonical(),
    }
}

/// Whether the text says this value and nothing more.
fn spells(text: &str, value: &Json) -> bool {
    let is_equal = text.parse().is_ok_and(|parsed: Json| parsed == *value);
    // Of two members with one name, the redactor has seen only the last.
    is_equal && members_in_text(text) == members_in_value(value)
}

/// Counts the colons outside strings, of which each member has one.
fn members_in_text(json: &str) -> usize {
    let mut members = 0;
    let mut in_string = false;
    let mut bytes = json.bytes();

    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b':' if !in_string => members += 1,
            b'\\' => {
                bytes.next();
            }
            _ => {}
        }
    }
    members
}

fn members_in_value(json: &Json) -> usize {
    match json {
        Json::Array(items) => items.iter().map(members_in_value).sum(),
        Json::Object(members) => {
            let nested: usize = members.values().map(members_in_value).sum();
            members.len() + nested
        }
        _ => 0,
    }
}

/// Writes the value with its members in the order that they have in `sent`.
fn in_order(json: &Json, sent: &Value) -> String {
    match json {
        Json::Array(items) => {
            let mut written = Vec::new();
            for (index, item) in items.iter().enumerate() {
                written.push(in_order(item, &sent[index]));
            }
            format!("[{}]", written.join(","))
        }
        Json::Object(members) => object_in_order(members, sent),
        _ => json.canonical(),
    }
}

/// The members that cleaning renamed come last.
fn object_in_order(members: &Object, sent: &Value) -> String {
    let sent_names = sent.as_object().into_iter().flat_map(|sent| sent.keys());
    let kept = sent_names.filter_map(|name| members.get_key_value(name.as_bytes()));
    let renamed = members
        .iter()
        .filter(|(name, _)| name.as_str().and_then(|name| sent.get(name)).is_none());

    let mut written = Vec::new();
    for (name, member) in kept.chain(renamed) {
        let quoted_name = Json::from(name.clone());
        let value = in_order(member, &sent[name.to_string()]);
        written.push(format!("{quoted_name}:{value}"));
    }
    format!("{{{}}}", written.join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn respelt(sent: &str, cleaned: &str) -> String {
        respell(sent.into(), &cleaned.parse().unwrap())
    }

    #[test]
    fn an_unchanged_body_is_spelt_as_it_was_sent() {
        let sent = r#" {"z": "a\u003a\":", "a": [1.50]}"#;
        assert_eq!(respelt(sent, sent), sent);
    }

    #[test]
    fn a_changed_body_keeps_the_order_of_its_members() {
        assert_eq!(
            respelt(r#"{"z": 1, "k": 2, "a": 3}"#, r#"{"a":0,"b":2,"z":1}"#),
            r#"{"z":1,"a":0,"b":2}"#
        );
    }

    #[test]
    fn a_shadowed_member_is_left_out() {
        let sent = r#"{"a": "secret", "a": 1}"#;
        assert_eq!(respelt(sent, sent), r#"{"a":1}"#);
    }
}
