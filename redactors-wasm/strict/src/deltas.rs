//! Text that a stream of events delivers in fragments, so that a secret may be split over several strings.
//!
//! The walk of a `document` sets the fragments aside. At its end it searches each stream's text joined, and shares the
//! edits out among the fragments again.

use crate::edit::{Edit, Span};

/// The keys whose string, inside a delta, is a fragment of a longer text.
pub const FRAGMENT_KEYS: &[&str] = &[
    "text",
    "content",
    "delta",
    "partial_json",
    "arguments",
    "thinking",
    "reasoning_content",
];
/// The keys under which all is part of a delta.
pub const DELTA_KEYS: &[&str] = &["delta", "candidates"];
/// The keys of arrays that lie inside one event. Any other array may be a list of events.
pub const EVENT_PARTS: &[&str] = &["choices", "tool_calls", "candidates", "parts"];

/// What the fragments of one text have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct StreamId {
    /// Where their list of events starts.
    pub list_start: usize,
    /// The indexes of their choice, block or tool call, folded into one number.
    pub index: u64,
    pub key: String,
}

/// Takes the sorted, disjoint edits of a joined text, and returns those of the fragment that lies at `fragment` in it.
///
/// A marker goes into the fragment in which its secret starts. From later ones the secret is only removed.
pub fn edits_within(edits: &[Edit], fragment: Span) -> Vec<Edit> {
    let first = edits.partition_point(|edit| edit.span.end <= fragment.start);
    let mut within = Vec::new();
    for edit in &edits[first..] {
        if edit.span.start >= fragment.end {
            break;
        }
        let start = edit.span.start.saturating_sub(fragment.start);
        let end = edit.span.end.min(fragment.end) - fragment.start;
        if edit.span.start >= fragment.start {
            within.push(Edit::new(start..end, edit.replacement.clone()));
        } else {
            within.push(Edit::new(start..end, ""));
        }
    }
    within
}
