//! What differs between the pack that was pinned and the one that replaces it.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use similar::TextDiff;

use super::cache;
use super::contents::Contents;
use super::pin::Pin;
use crate::text::excerpt;

/// A larger file is only named.
const MAX_COMPARED_BYTES: usize = 1 << 20;
const MAX_DIFF_LINES: usize = 200;
const MAX_LINE_CHARS: usize = 500;
/// After this long, the comparison of two files settles for a rougher result.
const COMPARING_TIME: Duration = Duration::from_millis(200);
const CONTEXT_LINES: usize = 2;

/// A line for each file that is added, removed or changed. A changed text is followed by its differences, if the
/// earlier pack is in the cache.
pub fn changes(earlier: &Pin, contents: &Contents) -> Vec<String> {
    let earlier_folder = cache::find(earlier).ok();
    let paths = BTreeSet::from_iter(earlier.files.keys().chain(contents.hashes().keys()));

    let mut lines = Vec::new();
    for path in paths {
        match (earlier.files.get(path), contents.hashes().get(path)) {
            (None, _) => lines.push(format!("added    {path}")),
            (_, None) => lines.push(format!("removed  {path}")),
            (before, after) if before == after => {}
            _ => {
                lines.push(format!("changed  {path}"));
                if let Some(folder) = &earlier_folder {
                    let after = &contents.files()[path];
                    lines.extend(differences(&folder.join(path), after).unwrap_or_default());
                }
            }
        }
    }
    lines
}

/// `None` unless both versions are text of a size to compare.
fn differences(earlier_file: &Path, after: &[u8]) -> Option<Vec<String>> {
    let before = std::fs::read_to_string(earlier_file).ok()?;
    let after = str::from_utf8(after).ok()?;
    if before.len().max(after.len()) > MAX_COMPARED_BYTES {
        return None;
    }

    let diff = TextDiff::configure()
        .timeout(COMPARING_TIME)
        .diff_lines(before.as_str(), after);
    let text = diff
        .unified_diff()
        .context_radius(CONTEXT_LINES)
        .to_string();

    let indented = |line| format!("  {}", excerpt(line, MAX_LINE_CHARS));
    let mut lines = Vec::from_iter(text.lines().take(MAX_DIFF_LINES).map(indented));
    let left_out = text.lines().count() - lines.len();
    if left_out > 0 {
        lines.push(format!("  … and {left_out} more lines"));
    }
    Some(lines)
}
