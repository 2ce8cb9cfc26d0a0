//! Replacements in a text, and the markers that they leave. Every rule gives its findings as [`Edit`]s.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

pub const SECRET: &str = "[REDACTED]";
pub const EMAIL: &str = "[REDACTED_EMAIL]";
pub const PHONE: &str = "[REDACTED_PHONE]";
/// What the second algorithm leaves of a secret that is a JSON number.
pub const NUMBER: &str = "0";
/// A tag is two numbers of these lengths, each after an underscore, before the closing bracket of a marker.
pub const TAG_KEY_DIGITS: usize = 4;
pub const TAG_DIGITS: usize = 8;

/// A range of bytes in a text.
pub type Span = Range<usize>;

/// Says to replace the bytes in `span`.
pub struct Edit {
    pub span: Span,
    pub replacement: Cow<'static, str>,
}

impl Edit {
    pub fn new(span: Span, replacement: impl Into<Cow<'static, str>>) -> Self {
        Self {
            span,
            replacement: replacement.into(),
        }
    }

    pub fn secret(span: Span) -> Self {
        Self::new(span, SECRET)
    }

    /// Puts the marker in quotes, to replace a JSON value that is not a string.
    pub fn quoted(span: Span, marker: &str) -> Self {
        Self::new(span, format!("\"{marker}\""))
    }

    /// Turns an edit of a part of a text, which starts at `offset`, into an edit of the whole.
    pub fn shifted(self, offset: usize) -> Self {
        Self {
            span: self.span.start + offset..self.span.end + offset,
            ..self
        }
    }
}

pub fn is_marker(text: &str) -> bool {
    marker_length(text) == Some(text.len())
}

pub fn ends_with_marker(text: &str) -> bool {
    text.ends_with(']') && text.rfind('[').is_some_and(|at| is_marker(&text[at..]))
}

/// The length of the marker that a text starts with.
fn marker_length(text: &str) -> Option<usize> {
    if text.starts_with(SECRET) {
        return Some(SECRET.len());
    }
    let mut openings = [EMAIL, PHONE]
        .into_iter()
        .map(|marker| marker.trim_end_matches(']'));
    let rest = openings.find_map(|opening| text.strip_prefix(opening))?;
    let after_tag =
        after_number(rest, TAG_KEY_DIGITS).and_then(|rest| after_number(rest, TAG_DIGITS));
    let after_marker = after_tag.unwrap_or(rest).strip_prefix(']')?;
    Some(text.len() - after_marker.len())
}

/// What follows an underscore and this many digits.
fn after_number(text: &str, digits: usize) -> Option<&str> {
    let (number, rest) = text.strip_prefix('_')?.split_at_checked(digits)?;
    number
        .bytes()
        .all(|byte| byte.is_ascii_digit())
        .then_some(rest)
}

/// Whether one of these sorted, disjoint spans holds the whole of `span`.
pub fn covers(spans: &[Span], span: &Span) -> bool {
    around(spans, span.start).is_some_and(|outer| span.end <= outer.end)
}

/// The one of these sorted, disjoint spans that holds a position.
pub fn around(spans: &[Span], at: usize) -> Option<&Span> {
    let first_to_end_later = spans.partition_point(|span| span.end <= at);
    spans
        .get(first_to_end_later)
        .filter(|span| span.start <= at)
}

/// Sorts edits and joins those that overlap. None is left that would alter or cut a marker.
pub fn settle(text: &str, edits: &mut Vec<Edit>) {
    if edits.is_empty() {
        return;
    }

    let markers = markers_in(text);
    edits.retain(|edit| !edit.span.is_empty() && !covers(&markers, &edit.span));
    for Edit { span, .. } in edits.iter_mut() {
        if let Some(marker) = around(&markers, span.start) {
            span.start = marker.start;
        }
        if let Some(marker) = around(&markers, span.end - 1) {
            span.end = marker.end;
        }
    }

    // Where two start together, the longer one comes first and so decides the marker.
    edits.sort_by_key(|edit| (edit.span.start, Reverse(edit.span.end)));
    *edits = join_overlapping(std::mem::take(edits));
}

fn markers_in(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    for at in memchr::memchr_iter(b'[', text.as_bytes()) {
        spans.extend(marker_length(&text[at..]).map(|length| at..at + length));
    }
    spans
}

fn join_overlapping(sorted: Vec<Edit>) -> Vec<Edit> {
    let mut joined: Vec<Edit> = Vec::with_capacity(sorted.len());
    for edit in sorted {
        match joined.last_mut() {
            Some(last) if edit.span.start < last.span.end => {
                last.span.end = last.span.end.max(edit.span.end);
            }
            _ => joined.push(edit),
        }
    }
    joined
}

/// Returns the text with these sorted, disjoint edits made.
pub fn apply(text: &str, edits: &[Edit]) -> String {
    let mut edited = String::with_capacity(text.len() + edits.len() * EMAIL.len());
    let mut copied_to = 0;
    for edit in edits {
        edited.push_str(&text[copied_to..edit.span.start]);
        edited.push_str(&edit.replacement);
        copied_to = edit.span.end;
    }
    edited + &text[copied_to..]
}
