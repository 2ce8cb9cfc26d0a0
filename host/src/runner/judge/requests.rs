//! Judges the journal of a trial: the agent asked the model, and only for what the mock could answer.

use std::sync::Arc;

use crate::mock::{Entry, is_miss};
use crate::model::{Failure, Received};

/// `dropped` is how many requests did not fit in the journal.
pub fn failures(entries: &[Arc<Entry>], dropped: u64) -> Vec<Failure> {
    let mut failures = Vec::new();
    for failure in entries.iter().filter_map(|entry| unanswered(entry)) {
        if !failures.contains(&failure) {
            failures.push(failure);
        }
    }
    failures.extend(model_never_asked(entries));
    if dropped > 0 {
        failures.push(Failure::new(
            "the journal",
            "room for every request",
            format!("{dropped} did not fit"),
        ));
    }
    failures
}

/// A request that missed, or that the real API would refuse.
fn unanswered(entry: &Entry) -> Option<Failure> {
    let request = &entry.received;
    if !is_miss(&request.kind, &request.method) && request.kind != Received::REFUSED {
        return None;
    }
    let error = entry.error.as_deref().unwrap_or_default();
    Some(Failure::new(
        format!("{} {}", request.method, request.path),
        "a request that the mock can answer",
        format!("{}: {error}", request.status),
    ))
}

fn model_never_asked(entries: &[Arc<Entry>]) -> Option<Failure> {
    let mut others = Vec::new();
    for request in entries.iter().map(|entry| &entry.received) {
        if request.kind == Received::TURN {
            return None;
        }
        let Received {
            method,
            path,
            status,
            ..
        } = request;
        others.push(format!("{method} {path} ({status})"));
    }

    let actual = if others.is_empty() {
        "the agent never called the model".into()
    } else {
        format!("only {}", others.join(", "))
    };
    Some(Failure::new(
        "requests to the model",
        "at least one message request",
        actual,
    ))
}
