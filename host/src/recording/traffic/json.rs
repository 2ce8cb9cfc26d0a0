//! Small ways to build and rewrite JSON that the files of this module share.

use std::collections::BTreeMap;

use crate::canonical::{Json, Object};
use crate::digest::sha256;

/// Stands for bytes that must count in a match and must not be stored.
pub fn digest(bytes: &[u8]) -> Json {
    Json::object([
        ("length", bytes.len().into()),
        ("sha256", sha256(bytes).into()),
    ])
}

/// Makes an object of names and values. A name that is repeated has a list of its values, in order.
pub fn by_name(pairs: impl Iterator<Item = (String, String)>) -> Json {
    let mut lists = BTreeMap::<String, Vec<Json>>::new();
    for (name, value) in pairs {
        lists.entry(name).or_default().push(value.into());
    }

    let mut members = Object::new();
    for (name, mut values) in lists {
        let member = match values.len() {
            1 => values.remove(0),
            _ => values.into(),
        };
        members.insert(name.into(), member);
    }
    Json::Object(members)
}

/// The text as it is written inside a JSON string, in ASCII.
pub fn escaped(text: &str) -> String {
    let quoted = Json::from(text).canonical();
    quoted[1..quoted.len() - 1].to_owned()
}

/// Rewrites every string and every member's name. Where `change` gives `None`, the text stays.
pub fn rewrite_strings(json: &mut Json, change: &impl Fn(&str) -> Option<String>) {
    match json {
        Json::Text(text) => text.rewrite(change),
        Json::Array(items) => {
            for item in items {
                rewrite_strings(item, change);
            }
        }
        Json::Object(members) => {
            for member in members.values_mut() {
                rewrite_strings(member, change);
            }
            rewrite_names(members, change);
        }
        _ => {}
    }
}

fn rewrite_names(members: &mut Object, change: &impl Fn(&str) -> Option<String>) {
    let mut renamings = Vec::new();
    for old_name in members.keys() {
        if let Some(new_name) = old_name.as_str().and_then(change) {
            renamings.push((old_name.clone(), new_name));
        }
    }

    for (old_name, mut new_name) in renamings {
        let Some(member) = members.remove(&old_name) else {
            continue;
        };
        // Names that become equal must not lose a member.
        while members.contains_key(new_name.as_bytes()) {
            new_name.push('#');
        }
        members.insert(new_name.into(), member);
    }
}

/// Turns `1.0` into `1`, at any depth.
pub fn make_whole_numbers_integers(json: &mut Json) {
    match json {
        Json::Float(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            *json = Json::Int(*number as i64);
        }
        Json::Array(items) => items.iter_mut().for_each(make_whole_numbers_integers),
        Json::Object(members) => members.values_mut().for_each(make_whole_numbers_integers),
        _ => {}
    }
}

/// Shows every string and every member's name to `visit`.
pub fn visit_strings(json: &Json, visit: &mut impl FnMut(&str)) {
    match json {
        Json::Text(text) => visit(&text.to_string()),
        Json::Array(items) => {
            for item in items {
                visit_strings(item, visit);
            }
        }
        Json::Object(members) => {
            for (name, member) in members {
                visit(&name.to_string());
                visit_strings(member, visit);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_become_equal_keep_their_members() {
        let mut json: Json = r#"{"k1": ["k3", "a"], "k2": 2}"#.parse().unwrap();
        rewrite_strings(&mut json, &|text| text.starts_with('k').then(|| "x".into()));
        assert_eq!(json.canonical(), r#"{"x":["x","a"],"x#":2}"#);
    }
}
