//! Finds the final message and the usage in what an agent printed.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::model::Usage;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// If absent, the agent prints plain text, and all of it is the final message.
    final_message: Option<Selector>,
    input_tokens: Option<Selector>,
    output_tokens: Option<Selector>,
}

/// Picks values out of the JSON objects on stdout.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Selector {
    /// A JSON pointer to the value.
    at: String,
    /// Only in objects that have these values at these pointers.
    #[serde(default, rename = "where")]
    filter: Filter,
    /// Only in what follows the last object that has these values.
    after: Option<Filter>,
    /// Joins or sums every match. Otherwise the last one counts.
    #[serde(default)]
    all: bool,
}

type Filter = BTreeMap<String, Value>;

pub struct Printed {
    pub last_object: Value,
    pub final_message: Option<String>,
    pub usage: Option<Usage>,
}

impl Output {
    pub(super) fn validate(&self) -> Result<()> {
        let counts = self.input_tokens.is_some() == self.output_tokens.is_some();
        ensure!(
            counts,
            "[output] needs both `input_tokens` and `output_tokens`, or neither"
        );
        for selector in [&self.final_message, &self.input_tokens, &self.output_tokens]
            .into_iter()
            .flatten()
        {
            let filters = selector
                .after
                .iter()
                .chain([&selector.filter])
                .flat_map(Filter::keys);
            for at in filters.chain([&selector.at]) {
                ensure!(
                    at.starts_with('/'),
                    "[output] has {at:?}; write a JSON pointer, such as \"/usage/total\""
                );
            }
        }
        Ok(())
    }

    pub fn read(&self, stdout: &str) -> Printed {
        let mut objects = objects(stdout);
        let final_message = match &self.final_message {
            Some(selector) => selector
                .pick(&objects)
                .map(|texts| texts.into_iter().filter_map(Value::as_str).collect()),
            None => Some(stdout.trim().to_owned()),
        };
        let count = |selector: &Option<Selector>| {
            selector
                .as_ref()?
                .pick(&objects)?
                .into_iter()
                .try_fold(0u64, |sum, count| sum.checked_add(count.as_u64()?))
        };
        let counts = count(&self.input_tokens).zip(count(&self.output_tokens));
        let usage = counts.map(|(input_tokens, output_tokens)| Usage {
            input_tokens,
            output_tokens,
        });
        Printed {
            final_message,
            usage,
            last_object: objects.pop().unwrap_or_default(),
        }
    }
}

impl Selector {
    fn pick<'a>(&self, objects: &'a [Value]) -> Option<Vec<&'a Value>> {
        let fits = |filter: &Filter, object: &Value| {
            filter
                .iter()
                .all(|(at, value)| object.pointer(at) == Some(value))
        };
        let latest = objects
            .rsplit(|object| self.after.as_ref().is_some_and(|after| fits(after, object)))
            .next()?;
        let wanted = latest.iter().filter(|object| fits(&self.filter, object));
        let mut found: Vec<_> = wanted
            .filter_map(|object| object.pointer(&self.at))
            .collect();
        let last = found.len().checked_sub(1)?;
        Some(if self.all {
            found
        } else {
            found.split_off(last)
        })
    }
}

/// Every top-level JSON object in the text, whatever lies between them: one may follow a prompt
/// on the same line, or span lines.
fn objects(mut text: &str) -> Vec<Value> {
    let mut found = Vec::new();
    while let Some(start) = text.find('{') {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter();
        let used = match values.next() {
            Some(Ok(object)) => {
                found.push(object);
                values.byte_offset()
            }
            _ => 1,
        };
        text = &text[start + used..];
    }
    found
}
