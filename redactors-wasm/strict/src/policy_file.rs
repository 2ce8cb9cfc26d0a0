//! Reads a [`Policy`] from its TOML file, once, before the first value is redacted.
//!
//! An error names the line and never quotes a value, since any of them may be a secret.

use std::io::ErrorKind;

use memchr::memmem::Finder;
use parity_sdk::Result;
use regex_lite::Regex;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::edit::{self, Span};
use crate::names;
use crate::policy::Policy;
use crate::text::Scanner;

/// Where the host puts the policy, if there is one.
const FILE: &str = "/data/policy.toml";
const KEYS: [&str; 6] = [
    "keys",
    "patterns",
    "secrets",
    "keep_keys",
    "keep_values",
    "keep_patterns",
];

/// Something that is wrong at a place in the file.
struct Mistake {
    span: Span,
    message: String,
}

impl Policy {
    pub(crate) fn load() -> Result<Self> {
        match std::fs::read_to_string(FILE) {
            Ok(text) => Self::parse(&text),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(format!("cannot read the policy as UTF-8 text: {error}")),
        }
    }

    /// Reads the text of a policy file.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        read(text).map_err(|mistake| {
            let before = text.bytes().take(mistake.span.start);
            let line = 1 + before.filter(|byte| *byte == b'\n').count();
            format!("policy, line {line}: {}", mistake.message)
        })
    }
}

fn read(text: &str) -> std::result::Result<Policy, Mistake> {
    let table = DeTable::parse(text).map_err(|error| Mistake {
        span: error.span().unwrap_or_default(),
        message: error.message().to_owned(),
    })?;

    let mut policy = Policy::default();
    let mut unknown_keys = Vec::new();
    for (key, value) in table.get_ref().iter() {
        if KEYS.contains(&key.get_ref().as_ref()) {
            add_list(&mut policy, key.get_ref(), value)?;
        } else {
            unknown_keys.push(key);
        }
    }

    // An unknown key is reported last, so that the policy's own secrets can be masked in it.
    match unknown_keys.iter().min_by_key(|key| key.span().start) {
        None => Ok(policy),
        Some(key) => Err(Mistake {
            span: key.span(),
            message: describe_unknown_key(&policy, key.get_ref()),
        }),
    }
}

fn add_list(
    policy: &mut Policy,
    key: &str,
    list: &Spanned<DeValue>,
) -> std::result::Result<(), Mistake> {
    let not_strings = |span| Mistake {
        span,
        message: format!("`{key}` takes a list of strings, as in {key} = [\"...\"]"),
    };
    let DeValue::Array(items) = list.get_ref() else {
        return Err(not_strings(list.span()));
    };

    for item in items.iter() {
        let DeValue::String(entry) = item.get_ref() else {
            return Err(not_strings(item.span()));
        };
        if let Err(flaw) = add_entry(policy, key, entry) {
            return Err(Mistake {
                span: item.span(),
                message: format!("an entry of `{key}` {flaw}"),
            });
        }
    }
    Ok(())
}

/// An error ends the sentence "An entry of KEY ...".
fn add_entry(policy: &mut Policy, key: &str, entry: &str) -> Result<()> {
    if entry.trim().is_empty() {
        return Err("is empty; remove it".into());
    }
    match key {
        "keys" => policy.keys.push(folded_name(entry)?),
        "keep_keys" => policy.keep_keys.push(folded_name(entry)?),
        "patterns" => policy.patterns.push(pattern(entry)?),
        "keep_patterns" => policy.keep_patterns.push(pattern(entry)?),
        "keep_values" => policy.keep_values.push(literal(entry)),
        _ => add_secret(policy, entry),
    }
    Ok(())
}

fn add_secret(policy: &mut Policy, secret: &str) {
    policy.secrets.push(literal(secret));
    // A web form writes a space as a plus. Percent escapes are read through, but a plus is not one.
    if secret.contains(' ') {
        policy.secrets.push(literal(&secret.replace(' ', "+")));
    }
}

fn folded_name(entry: &str) -> Result<String> {
    let name = names::folded(entry);
    if name.is_empty() {
        return Err("has no letter or digit".into());
    }
    Ok(name)
}

fn pattern(entry: &str) -> Result<Regex> {
    Regex::new(entry).map_err(|error| format!("is not a regular expression: {error}"))
}

fn literal(entry: &str) -> Finder<'static> {
    Finder::new(entry).into_owned()
}

fn describe_unknown_key(policy: &Policy, key: &str) -> String {
    let lower_case = key.to_lowercase();
    let likeness = |valid: &str| strsim::jaro_winkler(&lower_case, valid);
    let nearest = KEYS
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .unwrap_or_default();

    let edits = Scanner::new(policy).text_edits(key);
    let shown = edit::apply(key, &edits);
    format!("unknown key {shown:?}; the nearest is {nearest:?}")
}
