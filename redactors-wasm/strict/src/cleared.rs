//! Remembers in which strings of a JSON text the search found nothing, so that the next pass need not search them again.
//!
//! One address in a long conversation takes a second pass, and that pass then costs little more than that one message.

use std::collections::BTreeMap;

use crate::edit::{Edit, Span};

/// A shorter string is searched about as fast as it is looked up.
const SHORTEST: usize = 32;

#[derive(Default)]
pub struct Cleared {
    /// Where each string ends, by where it starts.
    ends: BTreeMap<usize, usize>,
}

impl Cleared {
    pub fn has(&self, string: &Span) -> bool {
        string.len() >= SHORTEST && self.ends.contains_key(&string.start)
    }

    pub fn add(&mut self, string: &Span) {
        if string.len() >= SHORTEST {
            self.ends.insert(string.start, string.end);
        }
    }

    /// The same strings once these sorted, disjoint edits are made, less those that an edit touches.
    pub fn after(self, edits: &[Edit]) -> Self {
        let mut moved = Self::default();
        let mut edits = edits.iter().peekable();
        let mut added = 0;
        let mut removed = 0;
        for (start, end) in self.ends {
            while let Some(earlier) = edits.next_if(|edit| edit.span.end <= start) {
                added += earlier.replacement.len();
                removed += earlier.span.len();
            }
            if edits.peek().is_none_or(|next| next.span.start >= end) {
                moved.add(&(start + added - removed..end + added - removed));
            }
        }
        moved
    }
}
