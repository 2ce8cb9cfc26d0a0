//! Places in a JSON document, written as a miss reports them: `$.body.input[*].id`.
//!
//! Users, profiles and providers name a [`Field`] to say what is volatile, or which strings of a
//! stream are one text. A field stands for any number of places, each of which is a list of [`Key`]s.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use crate::canonical::{Json, Text};

/// The members of a request or of a payload that a field may start with.
const ROOTS: [&str; 8] = [
    "body", "query", "path", "headers", "form", "parts", "text", "binary",
];

/// One step into a document: to a member of an object, or to an element of an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Name(Text),
    Index(usize),
}

/// A pattern of places.
#[derive(Clone, Debug)]
pub struct Field(Vec<Step>);

#[derive(Clone, Debug)]
enum Step {
    Exactly(Key),
    /// Any member or element, written `*`.
    Any,
}

impl FromStr for Field {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let path = match text.trim().strip_prefix('$') {
            Some(path) => path.to_owned(),
            None => format!(".{}", text.trim()),
        };

        let mut rest = path.as_str();
        let mut steps = Vec::new();
        while !rest.is_empty() {
            let step = Step::take_from(&mut rest)
                .with_context(|| format!("{text:?} is not a path like $.body.input[*].id"))?;
            steps.push(step);
        }

        ensure!(
            steps.first().is_some_and(Step::is_root),
            "{text:?} must start with one of $.{}, as in $.body.metadata",
            ROOTS.join(", $.")
        );
        Ok(Self(steps))
    }
}

impl Step {
    /// Reads `["name"]`, `[1]`, `[*]`, `.name` or `.*` off the start of the path.
    fn take_from(path: &mut &str) -> Option<Self> {
        if let Some(quoted) = path.strip_prefix("[\"") {
            let (name, rest) = quoted.split_once("\"]")?;
            *path = rest;
            return Some(Self::Exactly(Key::Name(name.into())));
        }

        if let Some(bracketed) = path.strip_prefix('[') {
            let (index, rest) = bracketed.split_once(']')?;
            *path = rest;
            return match index {
                "*" => Some(Self::Any),
                _ => Some(Self::Exactly(Key::Index(index.parse().ok()?))),
            };
        }

        let dotted = path.strip_prefix('.')?;
        let (name, rest) = dotted.split_at(dotted.find(['.', '[']).unwrap_or(dotted.len()));
        *path = rest;
        match name {
            "" => None,
            "*" => Some(Self::Any),
            _ => Some(Self::Exactly(Key::Name(name.into()))),
        }
    }

    fn is_root(&self) -> bool {
        let Self::Exactly(Key::Name(name)) = self else {
            return false;
        };
        name.as_str().is_some_and(|name| ROOTS.contains(&name))
    }

    fn fits(&self, key: &Key) -> bool {
        match self {
            Self::Exactly(wanted) => wanted == key,
            Self::Any => true,
        }
    }
}

impl Field {
    /// Parses each of the paths.
    pub fn parse_all(paths: &[String]) -> Result<Vec<Self>> {
        paths.iter().map(|path| path.parse()).collect()
    }

    /// Whether the field stands for this place.
    pub fn matches(&self, place: &[Key]) -> bool {
        let steps = &self.0;
        steps.len() == place.len() && steps.iter().zip(place).all(|(step, key)| step.fits(key))
    }

    /// The places in the document that the field stands for.
    pub fn places(&self, document: &Json) -> Vec<Vec<Key>> {
        let mut found = Vec::new();
        collect_places(&self.0, document, &mut Vec::new(), &mut found);
        found
    }
}

/// Follows the steps from `json`, which is at `place`.
fn collect_places(steps: &[Step], json: &Json, place: &mut Vec<Key>, found: &mut Vec<Vec<Key>>) {
    let Some((step, later_steps)) = steps.split_first() else {
        found.push(place.clone());
        return;
    };
    for (key, child) in Key::children(json) {
        if step.fits(&key) {
            place.push(key);
            collect_places(later_steps, child, place, found);
            place.pop();
        }
    }
}

impl Key {
    /// The members of an object or the elements of an array, each with its key.
    pub fn children(json: &Json) -> impl Iterator<Item = (Self, &Json)> {
        let members = json.as_object().into_iter().flatten();
        let members = members.map(|(name, member)| (Self::Name(name.clone()), member));

        let items = json.as_array().into_iter().flatten().enumerate();
        let items = items.map(|(index, item)| (Self::Index(index), item));

        members.chain(items)
    }
}

/// The value at a place, if the document has one there.
pub fn at_mut<'a>(document: &'a mut Json, place: &[Key]) -> Option<&'a mut Json> {
    let mut json = document;
    for key in place {
        json = match (json, key) {
            (Json::Object(members), Key::Name(name)) => members.get_mut(name)?,
            (Json::Array(items), Key::Index(index)) => items.get_mut(*index)?,
            _ => return None,
        };
    }
    Some(json)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values that the path finds in a small document.
    fn found(path: &str) -> String {
        let text = r#"{"body": {"a.b": 1, "list": [{"id": 2}, {"no": 3}, {"id": 4}]}}"#;
        let mut document: Json = text.parse().unwrap();
        let field: Field = path.parse().unwrap();

        let mut values = Vec::new();
        for place in field.places(&document) {
            assert!(field.matches(&place) && !field.matches(&place[1..]));
            values.push(at_mut(&mut document, &place).unwrap().canonical());
        }
        values.join(" ")
    }

    #[test]
    fn each_kind_of_step_finds_its_places() {
        assert_eq!(found("$.body.list[*].id"), "2 4");
        assert_eq!(found(" body.list[1].* "), "3");
        assert_eq!(found(r#"$.body["a.b"]"#), "1");
        assert_eq!(found("$.body.list.id"), "");
    }

    #[test]
    fn a_bad_path_says_what_a_good_one_is() {
        let error = |path: &str| path.parse::<Field>().unwrap_err().to_string();
        for path in [
            "$.body..a",
            "$.body[a]",
            "$.body[1",
            "$.body[\"a]",
            "$body",
            "",
        ] {
            assert!(error(path).contains("is not a path like"), "{path}");
        }
        for path in ["$", "$.*", "$.metadata", "$[0]"] {
            assert!(error(path).contains("must start with one of"), "{path}");
        }
    }
}
