//! Replacements in a text, and the markers that they leave.

use std::borrow::Cow;
use std::ops::Range;

pub const SECRET: &str = "[REDACTED]";
pub const EMAIL: &str = "[REDACTED_EMAIL]";
pub const PHONE: &str = "[REDACTED_PHONE]";
const MARKERS: [&str; 3] = [SECRET, EMAIL, PHONE];

pub type Span = Range<usize>;

pub struct Edit {
    pub span: Span,
    pub with: Cow<'static, str>,
}

impl Edit {
    pub fn new(span: Span, marker: &'static str) -> Self {
        Self {
            span,
            with: marker.into(),
        }
    }

    pub fn secret(span: Span) -> Self {
        Self::new(span, SECRET)
    }

    /// For the place of a JSON value that is not a string.
    pub fn quoted(span: Span, marker: &str) -> Self {
        Self {
            span,
            with: format!("\"{marker}\"").into(),
        }
    }

    pub fn shifted(self, by: usize) -> Self {
        Self {
            span: self.span.start + by..self.span.end + by,
            ..self
        }
    }
}

pub fn is_marker(text: &str) -> bool {
    MARKERS.contains(&text)
}

pub fn ends_with_marker(text: &str) -> bool {
    MARKERS.iter().any(|marker| text.ends_with(marker))
}

/// Whether one of these sorted, disjoint spans holds the whole of `span`.
pub fn covers(spans: &[Span], span: &Span) -> bool {
    around(spans, span.start).is_some_and(|outer| span.end <= outer.end)
}

/// The one of these sorted, disjoint spans that holds a position.
pub fn around(spans: &[Span], at: usize) -> Option<&Span> {
    spans
        .get(spans.partition_point(|span| span.end <= at))
        .filter(|span| span.start <= at)
}

/// Sorts edits and joins those that overlap. None is left that would alter or cut a marker.
pub fn settle(text: &str, edits: &mut Vec<Edit>) {
    if edits.is_empty() {
        return;
    }
    let marker_at = |at: usize| {
        MARKERS
            .iter()
            .find(|marker| text[at..].starts_with(**marker))
            .map(|m| at..at + m.len())
    };
    let markers: Vec<Span> = memchr::memchr_iter(b'[', text.as_bytes())
        .filter_map(marker_at)
        .collect();
    edits.retain(|edit| !edit.span.is_empty() && !covers(&markers, &edit.span));
    for Edit { span, .. } in edits.iter_mut() {
        span.start = around(&markers, span.start).map_or(span.start, |marker| marker.start);
        span.end = around(&markers, span.end - 1).map_or(span.end, |marker| marker.end);
    }
    edits.sort_by_key(|edit| (edit.span.start, usize::MAX - edit.span.end));
    edits.dedup_by(|next, kept| {
        let overlaps = next.span.start < kept.span.end;
        if overlaps {
            kept.span.end = kept.span.end.max(next.span.end);
        }
        overlaps
    });
}

/// The edits are sorted and disjoint.
pub fn apply(text: &str, edits: &[Edit]) -> String {
    let mut edited = String::with_capacity(text.len() + edits.len() * EMAIL.len());
    let mut done = 0;
    for edit in edits {
        edited.push_str(&text[done..edit.span.start]);
        edited.push_str(&edit.with);
        done = edit.span.end;
    }
    edited + &text[done..]
}
