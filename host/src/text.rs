//! Text that came from users, agents or components: reading it from a file, and showing it safely.
//!
//! Everything that parity prints passes through [`printable`]. A name or a reason that is put
//! inside one of parity's own lines passes through [`one_line`] first.

use std::io::Write;
use std::path::Path;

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
    escape(text, |c| steers_terminal(c) && c != '\n')
}

/// As [`printable`], but escapes line breaks too, so that the text cannot start a line of its own.
pub fn one_line(text: &str) -> String {
    escape(text, is_unfit_for_a_line)
}

/// Whether [`one_line`] leaves the text as it is.
pub fn is_one_line(text: &str) -> bool {
    !text.contains(is_unfit_for_a_line)
}

fn is_unfit_for_a_line(c: char) -> bool {
    // A terminal ignores these two separators, but programs that read a log break lines at them.
    steers_terminal(c) || matches!(c, '\u{2028}' | '\u{2029}')
}

fn steers_terminal(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders_text || (c.is_control() && c != '\t')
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

/// Prints a warning on stderr. Unlike `eprintln!`, it does not panic when stderr is closed or full.
pub fn warn(text: &str) {
    let _ = std::io::stderr().write_all(warning(text).as_bytes());
}

/// Later lines are indented, so that none of them can pass for a message of its own.
fn warning(text: &str) -> String {
    let mut shown = String::from("warning: ");
    for (index, line) in text.split('\n').enumerate() {
        if index > 0 && !line.starts_with(' ') {
            shown.push_str("  ");
        }
        shown.push_str(&one_line(line));
        shown.push('\n');
    }
    shown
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
    fn only_one_line_escapes_line_breaks() {
        let text = "a\tb\nc\r\u{1b}[2K\u{202e}\u{2028}";
        assert_eq!(printable(text), "a\tb\nc\\r\\u{1b}[2K\\u{202e}\u{2028}");
        assert_eq!(one_line(text), "a\tb\\nc\\r\\u{1b}[2K\\u{202e}\\u{2028}");
        assert!(!is_one_line(text));
        assert!(is_one_line(&one_line(text)));
    }

    #[test]
    fn a_warning_starts_one_line() {
        assert_eq!(warning("a\nPASS b\n  c"), "warning: a\n  PASS b\n  c\n");
    }

    #[test]
    fn a_suggestion_ignores_letter_case() {
        let suggested = suggestion("CODX", ["claw", "codex"]);
        assert_eq!(suggested, "; the nearest is \"codex\"");
        assert_eq!(suggestion("a", []), "");
    }
}
