//! Places in a JSON document, written as a miss reports them: `$.body.input[*].id`.

use std::str::FromStr;

use anyhow::{Context, Result, bail};

use crate::canonical::{Json, Text};

/// The members that a request or a payload can have.
const ROOTS: [&str; 8] = [
    "body", "query", "path", "headers", "form", "parts", "text", "binary",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Name(Text),
    Index(usize),
}

/// `None` stands for any member or element.
#[derive(Clone, Debug)]
pub struct Field(Vec<Option<Key>>);

impl FromStr for Field {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let whole = text
            .trim()
            .strip_prefix('$')
            .map_or_else(|| format!(".{}", text.trim()), str::to_owned);
        let (mut rest, mut keys) = (whole.as_str(), Vec::new());
        while !rest.is_empty() {
            let (key, after) = step(rest)
                .with_context(|| format!("{text:?} is not a path like $.body.input[*].id"))?;
            keys.push(key);
            rest = after;
        }
        match keys.first() {
            Some(Some(Key::Name(root))) if ROOTS.map(Some).contains(&root.as_str()) => {
                Ok(Self(keys))
            }
            _ => bail!(
                "{text:?} must start with one of $.{}, as in $.body.metadata",
                ROOTS.join(", $.")
            ),
        }
    }
}

fn step(text: &str) -> Option<(Option<Key>, &str)> {
    if let Some(quoted) = text.strip_prefix("[\"") {
        return quoted
            .split_once("\"]")
            .map(|(name, rest)| (Some(Key::Name(name.into())), rest));
    }
    if let Some((index, rest)) = text
        .strip_prefix('[')
        .and_then(|inside| inside.split_once(']'))
    {
        return Some((
            if index == "*" {
                None
            } else {
                Some(Key::Index(index.parse().ok()?))
            },
            rest,
        ));
    }
    let text = text.strip_prefix('.')?;
    let (name, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
    (!name.is_empty()).then(|| ((name != "*").then(|| Key::Name(name.into())), rest))
}

impl Field {
    pub fn matches(&self, place: &[Key]) -> bool {
        let fits = |(own, key): (&Option<Key>, &Key)| own.as_ref().is_none_or(|own| own == key);
        self.0.len() == place.len() && self.0.iter().zip(place).all(fits)
    }

    /// Where the document has it.
    pub fn places(&self, document: &Json) -> Vec<Vec<Key>> {
        let mut found = vec![(Vec::new(), document)];
        for wanted in &self.0 {
            let mut below = Vec::new();
            for (place, json) in found {
                let fitting = Key::children(json)
                    .filter(|(key, _)| wanted.as_ref().is_none_or(|wanted| wanted == key));
                below.extend(fitting.map(|(key, child)| ([&place[..], &[key]].concat(), child)));
            }
            found = below;
        }
        found.into_iter().map(|(place, _)| place).collect()
    }
}

impl Key {
    pub fn children(json: &Json) -> impl Iterator<Item = (Self, &Json)> {
        let members = json
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, member)| (Self::Name(name.clone()), member));
        let items = json.as_array().into_iter().flatten().enumerate();
        members.chain(items.map(|(index, item)| (Self::Index(index), item)))
    }
}

pub fn at_mut<'a>(document: &'a mut Json, place: &[Key]) -> Option<&'a mut Json> {
    place
        .iter()
        .try_fold(document, |json, key| match (json, key) {
            (Json::Object(members), Key::Name(name)) => members.get_mut(name),
            (Json::Array(items), Key::Index(index)) => items.get_mut(*index),
            _ => None,
        })
}
