//! What an answer says, for whoever reviews its cassette. Nothing is matched or replayed from this.
//!
//! A stream's texts are joined as its provider declares. Anywhere else they are guessed, by the names
//! that APIs commonly give them.

use anyhow::Result;

use crate::canonical::Json;
use crate::model::Recording;
use crate::recording::traffic::content::{BODY, TEXT};
use crate::recording::traffic::event::Payload;
use crate::recording::traffic::{Events, Field, Key};
use crate::storage::pack::{Direction, is_falsy};

/// The members whose strings are something that was said.
const SAID: [&str; 7] = [
    "text",
    "content",
    "thinking",
    "refusal",
    "transcript",
    "response",
    "message",
];
/// Beside a `name`, one of these makes an object a tool call.
const ARGUMENTS: [&str; 3] = ["input", "arguments", "args"];

/// One text of an answer.
struct Joined {
    /// What tells it from the answer's other texts.
    label: String,
    text: String,
}

/// The lines of each text in the answer. The events must be clean.
pub fn lines(events: &Events, declared: &Recording) -> Result<Vec<String>> {
    let mut fields = Vec::new();
    for rule in &declared.fragments {
        fields.push(Field::parse_all(&rule.at)?);
    }

    let mut joined: Vec<Joined> = Vec::new();
    let mut guessed = Vec::new();
    let mut is_in_pieces = false;
    for event in events
        .iter()
        .filter(|event| event.direction == Direction::Inbound)
    {
        let payload = event.payload();
        let document = payload.document();
        if let Some(body) = document.get(BODY) {
            is_in_pieces |= !matches!(payload, Payload::Body(_)) || body.as_array().is_some();
            guess(body, &mut guessed);
        } else if let (Payload::Body(_), Some(Json::Text(text))) = (&payload, document.get(TEXT)) {
            guessed.push(text.to_string());
        }

        for (number, (rule, fields)) in declared.fragments.iter().zip(&fields).enumerate() {
            for place in fields.iter().flat_map(|field| field.places(&document)) {
                let Some(mut fragment) = fragment_at(&document, &place, &rule.by) else {
                    continue;
                };
                fragment.label += &number.to_string();
                match joined.iter_mut().rfind(|text| text.label == fragment.label) {
                    Some(text) => text.text += &fragment.text,
                    None => joined.push(fragment),
                }
            }
        }
    }

    let mut texts = Vec::from_iter(joined.into_iter().map(|joined| joined.text));
    texts.retain(|text| !text.is_empty());
    if texts.is_empty() {
        let joins = is_in_pieces && !declared.self_contained;
        texts = if joins {
            vec![guessed.concat()]
        } else {
            guessed
        };
    }
    Ok(texts
        .iter()
        .flat_map(|text| text.lines())
        .map(String::from)
        .collect())
}

/// The string at a place, labelled with the members named in `by` that are on the way there.
fn fragment_at(document: &Json, place: &[Key], by: &[String]) -> Option<Joined> {
    let mut label = String::new();
    let mut json = document;
    for key in place {
        for name in by {
            if let Some(value) = json.get(name).filter(|value| !is_falsy(value)) {
                label += &format!("{name}={value} ");
            }
        }
        json = match key {
            Key::Name(name) => json.as_object()?.get(name)?,
            Key::Index(index) => json.as_array()?.get(*index)?,
        };
    }
    let Json::Text(text) = json else {
        return None;
    };
    let text = text.to_string();
    Some(Joined { label, text })
}

fn guess(json: &Json, texts: &mut Vec<String>) {
    if let Some(name) = json.get("name").and_then(Json::as_str)
        && let Some(arguments) = ARGUMENTS.iter().find_map(|member| json.get(member))
    {
        let arguments = arguments
            .as_str()
            .map_or_else(|| arguments.canonical(), String::from);
        return texts.push(format!("{name}({arguments})"));
    }
    for (key, child) in Key::children(json) {
        let is_said = matches!(&key, Key::Name(name) if name.as_str().is_some_and(|name| SAID.contains(&name)));
        match child {
            Json::Text(text) if is_said => texts.push(text.to_string()),
            _ => guess(child, texts),
        }
    }
}
