//! What is declared to differ between two runs of the same thing.

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::{Field, Key, at_mut, rewrite_strings};
use crate::canonical::Json;
use crate::model::Volatile;

const MARKER: &str = "[VOLATILE]";
/// If a pattern has groups whose names start so, only they are volatile, and the rest says where.
const GROUP: &str = "volatile";

#[derive(Default)]
pub struct Rules {
    fields: Vec<Field>,
    patterns: Vec<Regex>,
    messages: Vec<Json>,
}

impl Rules {
    pub fn compile(
        Volatile {
            fields,
            patterns,
            messages,
        }: &Volatile,
    ) -> Result<Self> {
        let pattern = |text: &String| {
            let regex =
                Regex::new(text).with_context(|| format!("the pattern {text:?} is not valid"))?;
            ensure!(
                !regex.is_match(""),
                "the pattern {text:?} matches empty text, and so everywhere"
            );
            Ok(regex)
        };
        Ok(Self {
            fields: fields
                .iter()
                .map(|field| field.parse())
                .collect::<Result<_>>()?,
            patterns: patterns.iter().map(pattern).collect::<Result<_>>()?,
            messages: messages.iter().cloned().map(Json::from).collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.patterns.is_empty()
    }

    /// Takes what is volatile out of a request or of a client's message.
    pub fn apply(&self, document: &mut Json) {
        for field in &self.fields {
            for place in field.places(document) {
                let Some((last, parent)) = place.split_last() else {
                    continue;
                };
                match (at_mut(document, parent), last) {
                    (Some(Json::Object(members)), Key::Name(name)) => _ = members.remove(name),
                    (Some(Json::Array(items)), Key::Index(index)) => items[*index] = MARKER.into(),
                    _ => {}
                }
            }
        }
        for pattern in &self.patterns {
            rewrite_strings(document, &|text| blank(pattern, text));
        }
    }

    /// Whether a client may send this message at any time, or not at all.
    pub fn skips(&self, message: &Json) -> bool {
        message
            .get("body")
            .is_some_and(|body| self.messages.contains(body))
    }
}

fn blank(pattern: &Regex, text: &str) -> Option<String> {
    if !pattern.is_match(text) {
        return None;
    }
    let names = pattern.capture_names().enumerate();
    let groups: Vec<_> = names
        .filter(|(_, name)| name.is_some_and(|name| name.starts_with(GROUP)))
        .collect();
    let groups = if groups.is_empty() {
        vec![(0, None)]
    } else {
        groups
    };
    let (mut blanked, mut kept) = (String::new(), 0);
    for found in pattern.captures_iter(text) {
        for part in groups.iter().filter_map(|(index, _)| found.get(*index)) {
            if part.start() >= kept {
                blanked.extend([&text[kept..part.start()], MARKER]);
                kept = part.end();
            }
        }
    }
    Some(blanked + &text[kept..])
}
