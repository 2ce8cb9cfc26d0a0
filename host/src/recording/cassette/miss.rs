//! Words a miss as a diff between the nearest recorded request and the one that was sent.

use std::time::Duration;

use similar::TextDiff;

use super::file;
use crate::canonical::Json;
use crate::recording::traffic::request::line;
use crate::storage::pack::first_difference;
use crate::text::excerpt;

const SHOWN_LINES: usize = 60;
const SHOWN_CHARS: usize = 200;
/// After this long, a diff is made coarser in order to finish.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// Both requests have been redacted. The recorded one starts on `line_number` of the file `shown`.
pub fn explain(sent: &Json, recorded: &Json, shown: &str, line_number: usize) -> String {
    let route = line(sent);
    let Some(difference) = first_difference(recorded, sent) else {
        return format!(
            "{route} came more often than {shown} has it; the last time is at line {line_number}"
        );
    };

    let mut text = format!(
        "{route} is not in {shown}; the nearest call, at line {line_number}, differs at {difference}"
    );
    let recorded = file::readable(recorded);
    let sent = file::readable(sent);
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_lines(&recorded, &sent);
    let diff = diff.unified_diff().header("recorded", "sent").to_string();

    for diff_line in diff.lines().take(SHOWN_LINES) {
        text += &format!("\n  {}", excerpt(diff_line, SHOWN_CHARS));
    }
    let left_out = diff.lines().count().saturating_sub(SHOWN_LINES);
    if left_out > 0 {
        text += &format!("\n  … ({left_out} more lines)");
    }
    text
}
