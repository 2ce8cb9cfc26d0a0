//! Writes a text of several lines as a list of them, so that it can be read and a change shows as one line.

use anyhow::{Context, Result, bail};

use crate::canonical::{Json, Object, Text};

/// How the names of the file's own members start, inside a request. A name that starts so itself gets it twice.
const RESERVED: &str = "parity:";
const LINES: &str = "parity:lines";
/// A text with fewer bytes stays on one line.
const SHORTEST_BROKEN: usize = 60;

pub fn spell(value: &Json) -> Json {
    match value {
        Json::Text(text) => match text.as_str() {
            Some(text) if text.len() >= SHORTEST_BROKEN && text.trim_end().contains('\n') => {
                Json::object([(LINES, text.split('\n').collect())])
            }
            _ => value.clone(),
        },
        Json::Array(items) => items.iter().map(spell).collect(),
        Json::Object(members) => {
            let spelt = members
                .iter()
                .map(|(name, member)| (escaped(name), spell(member)));
            Json::Object(spelt.collect())
        }
        _ => value.clone(),
    }
}

fn escaped(name: &Text) -> Text {
    match name.as_str() {
        Some(name) if name.starts_with(RESERVED) => format!("{RESERVED}{name}").into(),
        _ => name.clone(),
    }
}

/// Undoes [`spell`].
pub fn unspell(value: &Json) -> Result<Json> {
    if let Some(lines) = value.get(LINES) {
        let lines: Option<Vec<&str>> = lines
            .as_array()
            .and_then(|lines| lines.iter().map(Json::as_str).collect());
        let lines = lines.with_context(|| format!("`{LINES}` must be a list of strings"))?;
        return Ok(lines.join("\n").into());
    }

    match value {
        Json::Array(items) => items.iter().map(unspell).collect(),
        Json::Object(members) => {
            let mut plain = Object::new();
            for (name, member) in members {
                plain.insert(unescaped(name)?, unspell(member)?);
            }
            Ok(Json::Object(plain))
        }
        _ => Ok(value.clone()),
    }
}

fn unescaped(name: &Text) -> Result<Text> {
    match name.as_str().and_then(|name| name.strip_prefix(RESERVED)) {
        None => Ok(name.clone()),
        Some(own_name) if own_name.starts_with(RESERVED) => Ok(own_name.into()),
        Some(_) => bail!("the member {name:?} means nothing in that place"),
    }
}
