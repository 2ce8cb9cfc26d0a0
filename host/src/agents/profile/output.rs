//! Finds the final message and the usage in what an agent printed, by the profile's `[output]`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::mistake::Mistake;
use super::pattern::Pattern;
use crate::model::Usage;

/// Where an agent's stdout has the things that a scenario checks.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// If absent, the agent prints plain text, and all of it is the final message.
    final_message: Option<Selector>,
    input_tokens: Option<Selector>,
    output_tokens: Option<Selector>,
}

/// Picks values out of the JSON objects on stdout, or out of its text.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Selector {
    /// A JSON pointer to the value.
    at: Option<String>,
    /// Picks parts of the text at that pointer, or without one of all stdout.
    matches: Option<Pattern>,
    /// Only objects that fit this filter count.
    #[serde(default, rename = "where")]
    filter: Filter,
    /// Only objects after the last one that fits this filter count.
    after: Option<Filter>,
    /// Whether every match is joined or summed. Otherwise the last one counts.
    #[serde(default)]
    all: bool,
}

/// The values that an object must have, by JSON pointer.
type Filter = BTreeMap<String, Value>;

/// What was found in an agent's stdout.
pub struct Printed {
    /// The last JSON object, or null.
    pub last_object: Value,
    pub final_message: Option<String>,
    pub usage: Option<Usage>,
}

impl Output {
    pub(super) fn validate(&self) -> Result<(), Mistake> {
        if self.input_tokens.is_some() != self.output_tokens.is_some() {
            let problem = "[output] needs both `input_tokens` and `output_tokens`, or neither";
            return Err(Mistake::at(&[], problem));
        }
        let validate = |key: &str, selector: &Option<Selector>| match selector {
            Some(selector) => selector.validate().map_err(|mistake| mistake.under(&[key])),
            None => Ok(()),
        };
        validate("final_message", &self.final_message)?;
        validate("input_tokens", &self.input_tokens)?;
        validate("output_tokens", &self.output_tokens)
    }

    /// Whether the final message is joined from all the pieces that the agent printed.
    pub fn is_in_pieces(&self) -> bool {
        self.final_message.as_ref().is_some_and(|picks| picks.all)
    }

    pub fn read(&self, stdout: &str) -> Printed {
        let mut objects = json_objects(stdout);
        let final_message = match &self.final_message {
            Some(selector) => selector.text(stdout, &objects),
            None => Some(stdout.trim().to_owned()),
        };
        let usage = self.usage(stdout, &objects);
        let last_object = objects.pop().unwrap_or_default();
        Printed {
            last_object,
            final_message,
            usage,
        }
    }

    fn usage(&self, stdout: &str, objects: &[Value]) -> Option<Usage> {
        Some(Usage {
            input_tokens: self.input_tokens.as_ref()?.count(stdout, objects)?,
            output_tokens: self.output_tokens.as_ref()?.count(stdout, objects)?,
        })
    }
}

impl Selector {
    fn validate(&self) -> Result<(), Mistake> {
        for pointer in self.after.iter().flat_map(Filter::keys) {
            validate_pointer(pointer, &["after", pointer])?;
        }
        for pointer in self.filter.keys() {
            validate_pointer(pointer, &["where", pointer])?;
        }
        match &self.at {
            Some(at) => validate_pointer(at, &["at"]),
            None if self.matches.is_some() && self.filter.is_empty() && self.after.is_none() => {
                Ok(())
            }
            None => Err(Mistake::at(
                &[],
                "a selector needs `at`, unless it has only `matches`",
            )),
        }
    }

    /// The texts that it picks, joined.
    fn text(&self, stdout: &str, objects: &[Value]) -> Option<String> {
        let values = self.pick(stdout, objects)?;
        Some(values.iter().filter_map(Value::as_str).collect())
    }

    /// The sum of the counts that it picks, or `None` if one of them is no count.
    fn count(&self, stdout: &str, objects: &[Value]) -> Option<u64> {
        let mut sum: u64 = 0;
        for value in self.pick(stdout, objects)? {
            let count = match value {
                Value::String(digits) if self.matches.is_some() => digits.parse().ok()?,
                other => other.as_u64()?,
            };
            sum = sum.checked_add(count)?;
        }
        Some(sum)
    }

    /// The values that count, or `None` if nothing matches.
    fn pick(&self, stdout: &str, objects: &[Value]) -> Option<Vec<Value>> {
        let mut found = match &self.at {
            Some(pointer) => self.values_at(pointer, objects),
            None => vec![stdout.into()],
        };
        if let Some(pattern) = &self.matches {
            let texts = found.iter().filter_map(Value::as_str);
            let parts = texts.flat_map(|text| pattern.find_all(text));
            found = parts.map(Value::from).collect();
        }
        let last = found.last()?.clone();
        Some(if self.all { found } else { vec![last] })
    }

    fn values_at(&self, pointer: &str, objects: &[Value]) -> Vec<Value> {
        let mut candidates = objects;
        if let Some(after) = &self.after
            && let Some(index) = objects.iter().rposition(|object| fits(after, object))
        {
            candidates = &objects[index + 1..];
        }
        candidates
            .iter()
            .filter(|object| fits(&self.filter, object))
            .filter_map(|object| object.pointer(pointer).cloned())
            .collect()
    }
}

fn validate_pointer(pointer: &str, keys: &[&str]) -> Result<(), Mistake> {
    if pointer.starts_with('/') {
        return Ok(());
    }
    let problem =
        format!("[output] has {pointer:?}; write a JSON pointer, such as \"/usage/total\"");
    Err(Mistake::at(keys, problem))
}

fn fits(filter: &Filter, object: &Value) -> bool {
    filter
        .iter()
        .all(|(pointer, value)| object.pointer(pointer) == Some(value))
}

/// Every top-level JSON object in the text, whatever lies between them: one may follow a prompt
/// on the same line, or span lines.
pub fn json_objects(text: &str) -> Vec<Value> {
    let mut objects = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter();
        if let Some(Ok(object)) = values.next() {
            objects.push(object);
            rest = &rest[values.byte_offset()..];
        } else {
            rest = &rest[1..];
        }
    }
    objects
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(section: &str, stdout: &str) -> Printed {
        toml::from_str::<Output>(section).unwrap().read(stdout)
    }

    #[test]
    fn objects_are_found_among_other_text() {
        let found = json_objects("Allow? {\"a\":\n{\"b\":1}} {oops {\"c\":2}");
        assert_eq!(found, [json!({ "a": { "b": 1 } }), json!({ "c": 2 })]);
    }

    #[test]
    fn the_last_match_counts_unless_all_are_asked_for() {
        let stdout = r#"{"t":"a"} {"tool":1} {"t":"b"} {"t":"c"}"#;
        let message = |selector: &str| {
            let section = format!("final_message = {{ {selector} }}");
            read(&section, stdout).final_message
        };
        assert_eq!(message("at = '/t'").unwrap(), "c");
        assert_eq!(message("at = '/t', all = true").unwrap(), "abc");
        assert_eq!(
            message("at = '/t', all = true, after.'/tool' = 1").unwrap(),
            "bc"
        );
        assert_eq!(message("at = '/t', where.'/tool' = 1"), None);
    }

    #[test]
    fn a_count_that_is_none_or_overflows_gives_no_usage() {
        let section = "input_tokens = { at = '/i', all = true }\noutput_tokens = { at = '/o' }";
        let input_tokens = |first: &str| {
            let stdout = format!(r#"{{"i":{first}}} {{"i":2,"o":3}}"#);
            Some(read(section, &stdout).usage?.input_tokens)
        };
        assert_eq!(input_tokens("1"), Some(3));
        assert_eq!(input_tokens("-1"), None);
        assert_eq!(input_tokens(&u64::MAX.to_string()), None);
    }
}
