//! Where the format's text is defined by Python: trimming, truth, and the notation in messages.
//!
//! Capture and the players use these, so that their files and errors equal Omi's to the byte.

use unicode_general_category::GeneralCategory::{
    Control, Format, LineSeparator, ParagraphSeparator, PrivateUse, SpaceSeparator, Unassigned,
};
use unicode_general_category::get_general_category;

use crate::canonical::{Json, Text};

/// Trims as Python's `strip` does, which also takes the four ASCII separators for white space.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\x1c'..='\x1f'))
}

/// Whether Python's `if` would take the value for false.
pub fn is_falsy(value: &Json) -> bool {
    match value {
        Json::Null | Json::Bool(false) => true,
        Json::Text(text) => text.as_bytes().is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(members) => members.is_empty(),
        _ => value.as_f64() == Some(0.0),
    }
}

/// The value as Python's `str` gives it.
pub fn text_of(value: &Json) -> Text {
    match value {
        Json::Text(text) => text.clone(),
        _ => notation(value).into(),
    }
}

/// The value as Python's `repr` gives it.
pub fn notation(value: &Json) -> String {
    match value {
        Json::Null => "None".into(),
        Json::Bool(true) => "True".into(),
        Json::Bool(false) => "False".into(),
        Json::Text(text) => quoted(text),
        Json::Array(items) => {
            let items: Vec<_> = items.iter().map(notation).collect();
            format!("[{}]", items.join(", "))
        }
        Json::Object(members) => dictionary(members.clone().into_iter()),
        number => {
            let text = number.canonical();
            text.replace("NaN", "nan").replace("Infinity", "inf")
        }
    }
}

/// A dictionary as Python's `repr` gives it, with the members in the order given.
pub fn dictionary(members: impl Iterator<Item = (Text, Json)>) -> String {
    let members: Vec<_> = members
        .map(|(key, member)| format!("{}: {}", quoted(&key), notation(&member)))
        .collect();
    format!("{{{}}}", members.join(", "))
}

fn quoted(text: &Text) -> String {
    let has = |byte| text.as_bytes().contains(&byte);
    let quote = if has(b'\'') && !has(b'"') { '"' } else { '\'' };
    let inside: String = text.codes().map(|code| spell(code, quote)).collect();
    format!("{quote}{inside}{quote}")
}

/// How a code point is written between these quotes.
fn spell(code: u32, quote: char) -> String {
    match char::from_u32(code) {
        Some(c) if c == quote || c == '\\' => format!("\\{c}"),
        Some(c @ ('\t' | '\n' | '\r')) => c.escape_default().to_string(),
        Some(c) if is_printable(c) => c.to_string(),
        _ if code < 0x100 => format!("\\x{code:02x}"),
        _ if code < 0x10000 => format!("\\u{code:04x}"),
        _ => format!("\\U{code:08x}"),
    }
}

fn is_printable(c: char) -> bool {
    let hidden = [
        Control,
        Format,
        PrivateUse,
        Unassigned,
        LineSeparator,
        ParagraphSeparator,
        SpaceSeparator,
    ];
    c == ' ' || !hidden.contains(&get_general_category(c))
}
