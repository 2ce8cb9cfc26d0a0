//! Finds a secret that was pasted on a line of its own, below the sentence or the heading that names it.

use super::Name;
use crate::judge::{self, Suspect};
use crate::names::Kind;
use crate::rules::scan::head;

/// How many bytes after a name are read.
const REACH: usize = 300;
/// How many lines below a name the secret may be. Empty lines and the fence of a code block count.
const MOST_LINES: usize = 4;
/// A line with one of these is code or data, and what is below it has nothing to do with the name.
const CODE_SIGNS: [char; 4] = ['=', ';', '{', '['];

pub fn find(name: &mut Name) {
    let is_plain_key = name.kind == Kind::Doubtful && name.written.eq_ignore_ascii_case("key");
    if !is_plain_key && !matches!(name.kind, Kind::Likely | Kind::Secret) {
        return;
    }
    let text = name.text;
    let near = head(&text[name.span.end..], REACH);
    let mut start = name.span.end;
    for (position, line) in near.split_inclusive('\n').enumerate().take(1 + MOST_LINES) {
        let end = start + line.len();
        let is_whole_line = position > 0 && (line.ends_with('\n') || end == text.len());
        if is_whole_line && let Some(why) = judge::suspect(line.trim()) {
            let is_wanted = why != Suspect::Password || !is_plain_key;
            if is_wanted && !starts_with_more_data(&text[end..]) {
                let first = end - line.trim_start().len();
                name.mask(first..first + line.trim().len());
            }
            return;
        }
        if line.contains(CODE_SIGNS) {
            return;
        }
        start = end;
    }
}

/// Whether the next line is scrambled too, as in wrapped base64 or in a list of ids.
fn starts_with_more_data(below: &str) -> bool {
    let line = head(below, judge::LONGEST_SUSPECT).lines().next();
    line.map(str::trim)
        .is_some_and(|line| !line.contains(' ') && judge::is_scrambled(line))
}
