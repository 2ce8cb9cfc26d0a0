//! Finds what lies under a policy's `keep_keys` in a text that is not whole JSON: YAML, settings, escaped or cut JSON.

use super::next_word;
use super::value::{after_spaces, bare, ends_line, line_end};
use crate::edit::Span;
use crate::policy::Policy;
use crate::rules::scan::run_end;

/// The values of the kept names, in order.
pub fn kept_values(policy: &Policy, text: &str) -> Vec<Span> {
    let mut values = Vec::new();
    let mut from = 0;
    while let Some(name) = next_word(text, from) {
        from = name.end;
        let written = &text[name.clone()];
        // The letter of an escaped line feed is not part of the name.
        let after_escape = written
            .strip_prefix('n')
            .filter(|_| text[..name.start].ends_with('\\'));
        let field = written.rsplit('.').next();
        let mut readings = [Some(written), after_escape, field].into_iter().flatten();
        if !readings.any(|reading| policy.keeps(reading)) {
            continue;
        }

        let sign = run_end(text, name.end, |byte| b"\\\"' ".contains(&byte));
        if text[sign..].starts_with([':', '=']) {
            let start = after_spaces(text, sign + 1);
            from = value_end(text, name.start, start);
            values.push(start..from);
        }
    }
    values
}

fn value_end(text: &str, name_start: usize, start: usize) -> usize {
    let rest = &text[start..];
    let backslashes = run_end(rest, 0, |byte| byte == b'\\');
    if rest[backslashes..].starts_with(['"', '\'']) {
        return string_end(text, start, &rest[..=backslashes]);
    }
    if rest.starts_with(['{', '[']) {
        return brackets_end(text, start);
    }

    let before_indent = text[..name_start].trim_end_matches([' ', '\t', '-']);
    let starts_line = before_indent.is_empty() || before_indent.ends_with('\n');
    if starts_line && (text[..start].ends_with(' ') || ends_line(text, start)) {
        block_end(text, start, name_start - before_indent.len())
    } else {
        bare(text, start).end
    }
}

/// Where a string ends that opens with `quote`, which has as many backslashes as the text has layers of escapes.
fn string_end(text: &str, start: usize, quote: &str) -> usize {
    let inside = start + quote.len();
    let mut closings = text[inside..].match_indices([quote.chars().last().unwrap_or('"'), '\n']);
    let is_closing = |(offset, found): &(usize, &str)| {
        let before = &text[inside..inside + offset];
        *found == "\n" || before.len() - before.trim_end_matches('\\').len() < quote.len()
    };
    closings
        .find(is_closing)
        .map_or(text.len(), |(offset, _)| inside + offset)
}

fn brackets_end(text: &str, start: usize) -> usize {
    let mut depth = 0_usize;
    for (offset, byte) in text[start..].bytes().enumerate() {
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return start + offset,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

/// Where the lines end that are indented further than a name in this column.
fn block_end(text: &str, start: usize, column: usize) -> usize {
    let mut end = line_end(text, start);
    loop {
        let line_start = run_end(text, end, |byte| byte == b'\n' || byte == b'\r');
        let first = after_spaces(text, line_start);
        let indent = first - line_start;
        // A line's number may be one digit longer than that of the line with the name.
        let is_item = indent >= column && text[first..].starts_with("- ");
        if line_start == text.len() || (indent <= column + 1 && !is_item) {
            return end;
        }
        end = line_end(text, first);
    }
}
