//! Checks the events that an agent reported against a list of `events`.

use parity_sdk::{Checks, Value, json};

use super::json::is_found;
use crate::program::ExpectedEvent;

pub const CHECK: &str = "the events";
/// How many of the last events a failure shows, and how much of each.
const SHOWN_EVENTS: usize = 10;
const SHOWN_CHARS: usize = 300;

pub fn check(expected: &[ExpectedEvent], name: &str, events: &[Value], checks: &mut Checks) {
    let mut later = events;
    for wanted in expected {
        if let Some(count) = wanted.count {
            let found = events.iter().filter(|event| wanted.fits(event)).count();
            if found != count {
                let expected = format!("{count} with {}", wanted.describe());
                checks.fail(name, expected, format!("{found}, of {}", listing(events)));
            }
        } else if let Some(index) = later.iter().position(|event| wanted.fits(event)) {
            later = &later[index + 1..];
        } else {
            let place = if later.len() < events.len() {
                ", after the one before"
            } else {
                ""
            };
            let expected = format!("one with {}{place}", wanted.describe());
            checks.fail(name, expected, format!("none, of {}", listing(later)));
        }
    }
}

impl ExpectedEvent {
    fn fits(&self, event: &Value) -> bool {
        let has = |(pointer, value): (&String, &Value)| is_found(value, event.pointer(pointer));
        self.values.iter().all(has) && self.parts.iter().all(|part| has_text(event, part))
    }

    fn describe(&self) -> String {
        let values = self.values.iter();
        let values = values.map(|(pointer, value)| format!("{value} at {pointer}"));
        let parts = self.parts.iter();
        let parts = parts.map(|part| format!("the text {}", json!(part)));
        let wishes = Vec::from_iter(values.chain(parts));
        if wishes.is_empty() {
            return "any content".into();
        }
        wishes.join(" and ")
    }
}

fn has_text(value: &Value, part: &str) -> bool {
    match value {
        Value::String(text) => text.contains(part),
        Value::Array(items) => items.iter().any(|item| has_text(item, part)),
        Value::Object(members) => members.values().any(|member| has_text(member, part)),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

fn listing(events: &[Value]) -> String {
    let mut text = format!("{} events", events.len());
    for event in &events[events.len().saturating_sub(SHOWN_EVENTS)..] {
        text.push('\n');
        text.extend(event.to_string().chars().take(SHOWN_CHARS));
    }
    text
}
