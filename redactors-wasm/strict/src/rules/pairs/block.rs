//! Pairs a name with a value that has a place of its own: an attribute beside it, or the lines below it.

use super::value::{self, after_spaces, ends_line, line_end};
use super::{Name, assigned};
use crate::judge::Bond;
use crate::names::{self, Kind};
use crate::rules::scan::{head, is_word_or_dash, run_end, tail};

/// How many bytes from a name its `value` may be.
const ATTRIBUTE_REACH: usize = 300;
/// How many bytes below a name the last line of its block may start.
const BLOCK_REACH: usize = 4096;
/// What may follow a sign when the value is on the next line.
const OPENINGS: &[&str] = &[
    "|-", "|+", ">-", ">+", "|", ">", "\\", "\"\"\"", "'''", "[", "{", "",
];
/// The last words of the attributes that hold a name, and of those that hold its value.
const NAME_WORDS: &[&str] = &[
    "name", "key", "id", "variable", "output", "header", "field", "selector", "type",
];
const VALUE_WORDS: &[&str] = &["value", "default", "val", "content"];

/// Whether the line ends at `at`, or only says that its value follows.
pub fn opens_at(text: &str, at: usize) -> bool {
    let opens =
        |opening: &&str| text[at..].starts_with(opening) && ends_line(text, at + opening.len());
    OPENINGS.iter().any(opens)
}

/// Searches the lines that are indented below a name.
pub fn find_below(name: &mut Name, opening: usize) {
    let text = name.text;
    let is_text_block = text[opening..].starts_with(['|', '>']);
    let own_indent = name.before.len() - name.before.trim_start_matches([' ', '\t']).len();
    let mut end = line_end(text, opening);

    for position in 0.. {
        let first = run_end(text, end, |byte| byte.is_ascii_whitespace());
        if first == text.len() || first > opening + BLOCK_REACH {
            return;
        }
        let line_start = text[..first].trim_end_matches([' ', '\t']).len();
        end = line_end(text, first);
        if text[first..end].starts_with("# ") || text[first..end].starts_with("// ") {
            continue;
        }
        let item = text[first..end].strip_prefix("- ");
        let start = if item.is_some() { first + 2 } else { first };
        let is_inside = first - line_start > own_indent || item.is_some();

        let line = text[start..end].trim_end();
        if !is_inside {
            // A label may have its value right below it.
            if position == 0
                && !line.contains([' ', ':'])
                && !line.trim_end_matches('=').contains('=')
            {
                assigned::find_value(name, start, Bond::Near);
            }
            return;
        }
        if !find_in_line(name, start, line, is_text_block) {
            return;
        }
    }
}

/// Returns whether the block goes on. One that has a telling name of its own is left to that name.
fn find_in_line(name: &mut Name, start: usize, line: &str, is_text_block: bool) -> bool {
    let text = name.text;
    let Some(key) = key_of(line) else {
        if is_text_block && !line.contains(' ') {
            name.judge(start..start + line.len(), Bond::Literal);
        } else if name.kind == Kind::Doubtful && text[..start].ends_with("- ") {
            assigned::find_value(name, start, Bond::Bare);
        } else if !line.contains(' ') || value::quoted(text, start).is_some() {
            assigned::find_value(name, start, Bond::Near);
        }
        return !line.contains(' ') || line.starts_with(['"', '\'']);
    };

    let value_start = after_spaces(text, start + key.len() + 1);
    let key = key.trim().trim_matches(['"', '\'']);
    if !key
        .bytes()
        .all(|byte| is_word_or_dash(byte) || byte == b'.')
    {
        return false;
    }
    match name.policy.kind(key) {
        _ if VALUE_WORDS.contains(&key) => find_setting(name, value_start),
        Kind::Plain if name.kind >= Kind::Likely || name.written == "tokens" => {
            let span = value::quoted_or_bare(text, value_start);
            if !value::is_expression(&text[span.clone()]) {
                name.judge_as(kind_of_entries(name), span, Bond::Near);
            }
        }
        Kind::Plain | Kind::Descriptive | Kind::Kept => {}
        _ => return false,
    }
    true
}

/// `tokens` may be counts or words, but those that are listed by their owners are credentials.
fn kind_of_entries(name: &Name) -> Kind {
    match name.kind {
        Kind::Doubtful => Kind::Likely,
        kind => kind,
    }
}

/// The key of a line such as `key: value`, `key = value` or `key:`. The padding of base64 makes none.
fn key_of(line: &str) -> Option<&str> {
    let (key, rest) = line.split_once([':', '='])?;
    let opens_block = rest.is_empty() && line.ends_with(':');
    (opens_block || rest.starts_with(' ')).then_some(key)
}

fn find_setting(name: &mut Name, start: usize) {
    if opens_at(name.text, start) {
        let below = name.text[line_end(name.text, start)..].trim_start();
        return assigned::find_value(name, name.text.len() - below.len(), Bond::Near);
    }
    let is_alone = ends_line(name.text, value::bare(name.text, start).end);
    let bond = if is_alone { Bond::Literal } else { Bond::Bare };
    assigned::find_value(name, start, bond);
}

/// Finds the value in `name: NAME` … `value: …`, in `<add key="NAME" value="…">` and in `variable "NAME" { default = … }`.
pub fn find_in_attribute(name: &mut Name) {
    if name.before.trim_start().is_empty() {
        return;
    }
    // The name may be the end of a path, such as `/prod/db/password`.
    let before = name
        .before
        .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '/' | '_' | '-'));
    let holder = before.trim_end_matches([' ', '"', '\'', ':', '=', '>', '#']);
    let holder = holder
        .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
        .next()
        .unwrap_or(holder);
    if !ends_with_any(holder, NAME_WORDS) || before.ends_with(holder) {
        return;
    }
    if let Some(start) = value_after(name).or_else(|| value_before(name)) {
        if name.text[..start].ends_with('>') {
            let content = head(&name.text[start..], BLOCK_REACH);
            let length = content.find('<').unwrap_or(0);
            name.judge(start..start + length, Bond::Literal);
        } else {
            find_setting(name, start);
        }
    }
}

fn ends_with_any(attribute: &str, words: &[&str]) -> bool {
    let own = names::words(attribute);
    own.split_whitespace()
        .next_back()
        .is_some_and(|last| words.contains(&last))
}

/// Where the value starts of the first `value` after the name, unless another entry begins first.
fn value_after(name: &Name) -> Option<usize> {
    let from = name.end();
    let near = head(&name.text[from..], ATTRIBUTE_REACH);
    let content = near.strip_prefix('>').filter(|_| from > name.span.end);
    if content.is_some_and(|content| !content.trim_start().starts_with('<')) {
        return Some(from + 1);
    }
    let mut at = 0;
    while at < near.len() {
        let rest = &near[at..];
        let is_next_item = rest.starts_with('\n') && rest.trim_start().starts_with("- ");
        if is_next_item || rest.starts_with('}') || rest.starts_with("/>") {
            return None;
        }
        let word_end = run_end(near, at, is_word_or_dash);
        if word_end == at {
            at = near.ceil_char_boundary(at + 1);
            continue;
        }

        let word = &near[at..word_end];
        let after = near[word_end..].trim_start_matches(['"', '\'', ' ']);
        let is_opening_tag = near[..at].ends_with('<') && after.starts_with('>');
        if is_opening_tag || after.starts_with([':', '=']) {
            if ends_with_any(word, VALUE_WORDS) || (is_opening_tag && word == "string") {
                let sign_end = from + near.len() - after.len() + 1;
                let sign_end = sign_end + usize::from(after.starts_with("=>"));
                return Some(after_spaces(name.text, sign_end));
            }
            // An HTML input has a `name` beside its `type`.
            let starts_next_entry =
                ends_with_any(word, &["name", "key"]) && near[..at].contains(['\n', '<']);
            if starts_next_entry || word == "valueFrom" {
                return None;
            }
        }
        at = word_end;
    }
    None
}

/// Where the value starts if it comes first: in the same tag or object, or on the line that starts the list's item.
fn value_before(name: &Name) -> Option<usize> {
    let near = tail(&name.text[..name.span.start], ATTRIBUTE_REACH);
    let at = near.rfind("value")?;
    let after = near[at + "value".len()..].trim_start_matches(['"', '\'', ' ']);
    let between = after.strip_prefix([':', '='])?;

    let is_same_entry = match between.matches('\n').count() {
        0 => !between.contains(['}', '<', '{']),
        1 => near[..at].ends_with("- ") && !name.before.trim_start().starts_with('-'),
        _ => false,
    };
    is_same_entry.then(|| after_spaces(name.text, name.span.start - between.len()))
}
