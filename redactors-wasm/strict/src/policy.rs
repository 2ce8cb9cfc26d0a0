//! What the user adds to the built-in rules, and exempts from them.

use std::io::ErrorKind;

use memchr::memmem::Finder;
use parity_sdk::Result;
use regex_lite::Regex;
use toml::de::{DeTable, DeValue};

use crate::edit::{self, Edit, Span};
use crate::names::{self, Kind};
use crate::text::Scanner;
use crate::values::amid_base64;

const FILE: &str = "/data/policy.toml";
const KEYS: [&str; 6] = [
    "keys",
    "patterns",
    "secrets",
    "keep_keys",
    "keep_values",
    "keep_patterns",
];

#[derive(Default)]
pub struct Policy {
    keys: Vec<String>,
    patterns: Vec<Regex>,
    secrets: Vec<Finder<'static>>,
    keep_keys: Vec<String>,
    keep_values: Vec<Finder<'static>>,
    keep_patterns: Vec<Regex>,
}

impl Policy {
    pub(crate) fn load() -> Result<Self> {
        match std::fs::read_to_string(FILE) {
            Ok(text) => Self::parse(&text),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(format!("cannot read the policy as UTF-8 text: {error}")),
        }
    }

    /// An error never quotes a value, since any of them may be a secret.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let fault = |span: Span, message: &str| {
            let line = 1 + text
                .bytes()
                .take(span.start)
                .filter(|byte| *byte == b'\n')
                .count();
            format!("policy, line {line}: {message}")
        };
        let table = DeTable::parse(text)
            .map_err(|error| fault(error.span().unwrap_or_default(), error.message()))?;
        let (known, unknown): (Vec<_>, Vec<_>) = table
            .get_ref()
            .iter()
            .partition(|(key, _)| KEYS.contains(&key.get_ref().as_ref()));
        let mut policy = Self::default();
        for (key, value) in known {
            let key = key.get_ref();
            let misshapen = |span| {
                fault(
                    span,
                    &format!("`{key}` takes a list of strings, as in {key} = [\"...\"]"),
                )
            };
            let DeValue::Array(items) = value.get_ref() else {
                return Err(misshapen(value.span()));
            };
            for item in items.iter() {
                let DeValue::String(entry) = item.get_ref() else {
                    return Err(misshapen(item.span()));
                };
                policy
                    .add(key, entry)
                    .map_err(|why| fault(item.span(), &format!("an entry of `{key}` {why}")))?;
            }
        }
        match unknown
            .iter()
            .map(|(key, _)| key)
            .min_by_key(|key| key.span().start)
        {
            Some(key) => Err(fault(key.span(), &policy.unknown_key(key.get_ref()))),
            None => Ok(policy),
        }
    }

    fn add(&mut self, key: &str, entry: &str) -> Result<()> {
        let regex =
            || Regex::new(entry).map_err(|error| format!("is not a regular expression: {error}"));
        let finder = |text: &str| Finder::new(text).into_owned();
        let name = || {
            Some(names::folded(entry))
                .filter(|name| !name.is_empty())
                .ok_or("has no letter or digit")
        };
        match key {
            _ if entry.trim().is_empty() => return Err("is empty; remove it".into()),
            "keys" => self.keys.push(name()?),
            "keep_keys" => self.keep_keys.push(name()?),
            "patterns" => self.patterns.push(regex()?),
            "keep_patterns" => self.keep_patterns.push(regex()?),
            "keep_values" => self.keep_values.push(finder(entry)),
            _ => {
                self.secrets.push(finder(entry));
                // How a form encodes it. Percent escapes are read through, but a plus is not one.
                self.secrets.extend(
                    entry
                        .contains(' ')
                        .then(|| finder(&entry.replace(' ', "+"))),
                );
            }
        }
        Ok(())
    }

    fn unknown_key(&self, key: &str) -> String {
        let likeness = |valid: &str| strsim::jaro_winkler(&key.to_lowercase(), valid);
        let nearest = KEYS
            .into_iter()
            .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
            .unwrap_or_default();
        let shown = edit::apply(key, &Scanner::new(self, false).edits(key));
        format!("unknown key {shown:?}; the nearest is {nearest:?}")
    }

    pub(crate) fn kind(&self, name: &str) -> Kind {
        if self.keys.is_empty() && self.keep_keys.is_empty() {
            return names::kind(name);
        }
        match names::folded(name) {
            folded if self.keys.contains(&folded) => Kind::Listed,
            folded if self.keep_keys.contains(&folded) => Kind::Kept,
            _ => names::kind(name),
        }
    }

    pub(crate) fn secrets_in(&self, text: &str) -> impl Iterator<Item = Edit> {
        occurrences(&self.secrets, text).map(Edit::secret)
    }

    /// Of a pattern with a group named `secret`, only that group.
    pub(crate) fn matches_in(&self, text: &str) -> impl Iterator<Item = Edit> {
        let found = self
            .patterns
            .iter()
            .flat_map(|pattern| pattern.captures_iter(text));
        let spans = found
            .filter_map(|groups| groups.name("secret").or(groups.get(0)))
            .map(|found| found.range());
        spans
            .filter(|span| !amid_base64(text, span))
            .map(Edit::secret)
    }

    /// Removes the edits that lie within an exception.
    pub(crate) fn exempt(&self, text: &str, edits: &mut Vec<Edit>) {
        if edits.is_empty() {
            return;
        }
        let matches = self
            .keep_patterns
            .iter()
            .flat_map(|pattern| pattern.find_iter(text))
            .map(|found| found.range());
        let mut kept: Vec<Edit> = occurrences(&self.keep_values, text)
            .chain(matches)
            .map(Edit::secret)
            .collect();
        edit::settle(text, &mut kept);
        let kept: Vec<Span> = kept.into_iter().map(|edit| edit.span).collect();
        edits.retain(|edit| !edit::covers(&kept, &edit.span));
    }
}

fn occurrences(finders: &[Finder], text: &str) -> impl Iterator<Item = Span> {
    finders.iter().flat_map(|finder| {
        finder
            .find_iter(text.as_bytes())
            .map(|at| at..at + finder.needle().len())
    })
}
