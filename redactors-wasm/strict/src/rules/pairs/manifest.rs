//! Finds the values of a Kubernetes Secret in YAML, whatever they are named.

use super::Name;
use super::value::{self, after_spaces};
use crate::edit::Span;
use crate::judge::{self, Look};
use crate::rules::scan::{head, tail};

const KIND: &str = "kind: ";
/// How many bytes of a manifest are read above its kind, and below it.
const REACH_ABOVE: usize = 1024;
const REACH_BELOW: usize = 4096;

/// Does nothing unless the name is the `Secret` of `kind: Secret`.
pub fn find(name: &mut Name) {
    if name.written != "Secret" || !name.before.ends_with(KIND) {
        return;
    }
    let text = name.text;
    let column = name.before.len() - KIND.len();
    let manifest = manifest_around(name);

    let mut start = manifest.start;
    let mut is_in_data = false;
    for line in text[manifest].split_inclusive('\n') {
        let indent = line.len() - line.trim_start().len();
        // A line's number may be one digit longer than that of the line with the kind.
        if indent <= column + 1 {
            is_in_data = matches!(line.trim(), "data:" | "stringData:");
        } else if is_in_data && let Some(sign) = line.find(": ") {
            let span = value::quoted_or_bare(text, after_spaces(text, start + sign + 1));
            if judge::look(&text[span.clone()]) > Look::Words {
                name.mask(span);
            }
        }
        start += line.len();
    }
}

/// The lines around the kind, up to the manifests before and after.
fn manifest_around(name: &Name) -> Span {
    let is_inside = |line: &&str| line.trim() != "---" && !line.trim_start().starts_with(KIND);
    let line_start = name.span.start - name.before.len();
    let above = tail(&name.text[..line_start], REACH_ABOVE).split_inclusive('\n');
    let below = head(&name.text[name.span.end..], REACH_BELOW).split_inclusive('\n');

    let bytes_above: usize = above.rev().take_while(is_inside).map(str::len).sum();
    let bytes_below: usize = below.take_while(is_inside).map(str::len).sum();
    line_start - bytes_above..name.span.end + bytes_below
}
