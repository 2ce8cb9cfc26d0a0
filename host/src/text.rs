//! Showing text that came from users, agents or components.

use std::path::Path;

use anyhow::{Context, Result};

/// At most `max` characters of the text, with a note of how much is left out.
pub fn excerpt(text: &str, max: usize) -> String {
    match text.char_indices().nth(max) {
        Some((end, _)) => format!("{}… ({} more bytes)", &text[..end], text.len() - end),
        None => text.to_owned(),
    }
}

/// Escapes every character that a terminal would obey, other than line feeds and tabs.
pub fn printable(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match (c.is_control() || reorders(c)) && !matches!(c, '\n' | '\t') {
            true => shown.extend(c.escape_default()),
            false => shown.push(c),
        }
    }
    shown
}

/// The candidate that is most like `name`.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name.chars().take(200).collect::<String>().to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&name, &candidate.to_lowercase());
    candidates
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// `; the nearest is "x"`, or nothing if there are no candidates.
pub fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, candidates)
        .map(|near| format!("; the nearest is {near:?}"))
        .unwrap_or_default()
}

/// Reads a file that a person wrote, without the byte order mark or the CRLF that editors add.
pub fn read_typed(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path)
        .with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// A command line that a POSIX shell reads back as these words.
pub fn shell_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words
        .into_iter()
        .map(|word| shlex::try_quote(word).unwrap_or_default())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Unlike `eprintln!`, it does not panic when stderr is closed or full.
pub fn warn(text: &str) {
    let _ = std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("warning: {}\n", printable(text)).as_bytes(),
    );
}
