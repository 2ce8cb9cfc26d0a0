//! Reads claw's tool results, each of which is a JSON object or else the text of an error.

use parity_sdk::model::ToolResult;
use parity_sdk::{Outcome, Value};

/// A member of a JSON result, as text. A result without it stands for itself, so that it shows.
pub fn member(result: &ToolResult, pointer: &str) -> String {
    match result.json().pointer(pointer) {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => result.text.clone(),
    }
}

/// The result of the run's tool call at `index`. It is empty if none came.
pub fn result(run: &Outcome, index: usize) -> ToolResult {
    match run.results().get(index) {
        Some(&result) => result.clone(),
        None => ToolResult::default(),
    }
}

/// A member of the result of the run's tool call at `index`.
pub fn result_member(run: &Outcome, index: usize, pointer: &str) -> String {
    member(&result(run, index), pointer)
}
