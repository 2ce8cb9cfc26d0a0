//! How error messages quote a script's own text, and suggest what it may have meant.

const MAX_QUOTED_CHARS: usize = 80;
/// Comparing two names takes time in the product of their lengths.
const MAX_COMPARED_CHARS: usize = 100;

/// The valid name that is nearest to `name`, and then all of them.
pub fn choices(name: &str, valid: &[&str]) -> String {
    let name: String = name.chars().take(MAX_COMPARED_CHARS).collect();
    let name = name.to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&name, candidate);
    let nearest = valid
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .unwrap_or(&"");

    let all = valid.join(", ");
    format!("the nearest is `{nearest}` (valid here: {all})")
}

/// The start of a text, in quotes.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Escapes line breaks and other control characters, so that a message stays on its line.
pub fn one_line(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unfit_for_a_line(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Whether this is a control character, or one of Unicode's separators of lines and paragraphs.
pub fn is_unfit_for_a_line(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')
}
