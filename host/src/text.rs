//! Text that came from users, agents or components: reading it from a file, and showing it safely.
//!
//! Everything that parity prints passes through [`printable`]. A name or a reason that is put
//! inside one of parity's own lines passes through [`one_line`] first, and an error or a warning
//! through [`message`].

use std::cell::OnceCell;
use std::io::Write;
use std::path::Path;
use std::sync::mpsc::SyncSender;

use anyhow::{Context, Result};

const BYTE_ORDER_MARK: char = '\u{feff}';
/// Comparing two names takes time in the product of their lengths.
const MAX_COMPARED_CHARS: usize = 200;

/// At most `max` characters of the text, with a note of how much is left out.
pub fn excerpt(text: &str, max: usize) -> String {
    match text.char_indices().nth(max) {
        Some((end, _)) => format!("{}… ({} more bytes)", &text[..end], text.len() - end),
        None => text.to_owned(),
    }
}

/// Escapes every character that a terminal would obey, other than line feeds and tabs.
pub fn printable(text: &str) -> String {
    escape(text, steers_display)
}

/// As [`printable`], but escapes line feeds too, so that the text cannot start a line of its own.
pub fn one_line(text: &str) -> String {
    // Prose in Arabic or Hebrew needs these marks, but inside a line they move its other words.
    let marks_direction = |c| matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}');
    escape(text, |c| {
        steers_display(c) || marks_direction(c) || c == '\n'
    })
}

/// As [`printable`], for an error or a warning, of which only the first line may start at the margin.
///
/// If a later line does, all later lines are indented alike, so that a quoted source stays aligned.
pub fn message(text: &str) -> String {
    let text = printable(text);
    let starts_at_margin = |line: &str| !line.is_empty() && !line.starts_with(' ');
    if !text.split('\n').skip(1).any(starts_at_margin) {
        return text;
    }

    let mut lines = text.split('\n');
    let mut shown = lines.next().unwrap_or_default().to_owned();
    for line in lines {
        shown.push('\n');
        if !line.is_empty() {
            shown.push_str("  ");
        }
        shown.push_str(line);
    }
    shown
}

fn steers_display(c: char) -> bool {
    let is_command = c.is_control() && !matches!(c, '\n' | '\t');
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    // A terminal ignores these two separators, but programs that read a log break lines at them.
    let separates_lines = matches!(c, '\u{2028}' | '\u{2029}');
    is_command || reorders_text || separates_lines
}

fn escape(text: &str, must_escape: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if must_escape(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The candidate that is most like `name`.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name.chars().take(MAX_COMPARED_CHARS).collect();
    let name = name.to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&name, &candidate.to_lowercase());
    candidates
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// `; the nearest is "x"`, or nothing if there are no candidates.
pub fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(name, candidates) {
        Some(candidate) => format!("; the nearest is {candidate:?}"),
        None => String::new(),
    }
}

/// Reads a file that a person wrote, without the byte order mark or the CRLF that editors add.
pub fn read_typed(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path)
        .with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?;
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    Ok(text.replace("\r\n", "\n"))
}

/// A command line that a POSIX shell reads back as these words.
pub fn shell_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let quoted: Vec<_> = words
        .into_iter()
        .map(|word| shlex::try_quote(word).unwrap_or_default())
        .collect();
    quoted.join(" ")
}

thread_local! {
    /// Where this thread's warnings go, if not to stderr.
    static DIVERTED: OnceCell<SyncSender<String>> = const { OnceCell::new() };
}

/// Sends this thread's warnings to a caller of the library. Those that it has no room for are dropped.
pub fn divert_warnings(caller: SyncSender<String>) {
    DIVERTED.with(|diverted| _ = diverted.set(caller));
}

/// Prints a warning on stderr. Unlike `eprintln!`, it does not panic when stderr is closed or full.
pub fn warn(text: &str) {
    if let Some(caller) = DIVERTED.with(|diverted| diverted.get().cloned()) {
        let _ = caller.try_send(text.to_owned());
        return;
    }
    let line = format!("warning: {}\n", message(text));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_counts_characters_and_says_what_is_left_out() {
        assert_eq!(excerpt("één", 3), "één");
        assert_eq!(excerpt("één", 1), "é… (3 more bytes)");
    }

    #[test]
    fn commands_to_the_display_are_escaped() {
        let text = "\r\u{1b}[2K\u{202e}\u{2028}";
        assert_eq!(printable(text), r"\r\u{1b}[2K\u{202e}\u{2028}");
        assert_eq!(one_line(text), printable(text));
    }

    #[test]
    fn only_one_line_escapes_line_feeds_and_marks() {
        let text = "a\tb\nc\u{200f}";
        assert_eq!(printable(text), text);
        assert_eq!(one_line(text), "a\tb\\nc\\u{200f}");
    }

    #[test]
    fn only_the_first_line_of_a_message_starts_at_the_margin() {
        assert_eq!(message("a\n  b\n\n c"), "a\n  b\n\n c");
        assert_eq!(message("a\nPASS b\n\n c"), "a\n  PASS b\n\n   c");
    }

    #[test]
    fn a_suggestion_ignores_letter_case() {
        let suggested = suggestion("CODX", ["claw", "codex"]);
        assert_eq!(suggested, "; the nearest is \"codex\"");
        assert_eq!(suggestion("a", []), "");
    }
}
