//! Where the format's text is defined by Python: trimming, truth, and the notation in messages.

use unicode_general_category::GeneralCategory::{
    Control, Format, LineSeparator, ParagraphSeparator, PrivateUse, SpaceSeparator, Unassigned,
};
use unicode_general_category::get_general_category;

use crate::canonical::{Json, Text};

pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\x1c'..='\x1f'))
}

pub fn is_falsy(value: &Json) -> bool {
    match value {
        Json::Null | Json::Bool(false) => true,
        Json::Text(text) => text.as_bytes().is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(members) => members.is_empty(),
        _ => value.as_f64() == Some(0.0),
    }
}

/// As `str` gives it.
pub fn text_of(value: &Json) -> Text {
    if let Json::Text(text) = value {
        text.clone()
    } else {
        notation(value).into()
    }
}

/// As `repr` gives it.
pub fn notation(value: &Json) -> String {
    match value {
        Json::Null => "None".into(),
        Json::Bool(truth) => if *truth { "True" } else { "False" }.into(),
        Json::Text(text) => quoted(text),
        Json::Array(items) => format!(
            "[{}]",
            items.iter().map(notation).collect::<Vec<_>>().join(", ")
        ),
        Json::Object(members) => dictionary(
            members
                .iter()
                .map(|(key, member)| (key.clone(), member.clone())),
        ),
        number => number
            .canonical()
            .replace("NaN", "nan")
            .replace("Infinity", "inf"),
    }
}

/// With the members in the order given.
pub fn dictionary(members: impl Iterator<Item = (Text, Json)>) -> String {
    let members: Vec<_> = members
        .map(|(key, member)| format!("{}: {}", quoted(&key), notation(&member)))
        .collect();
    format!("{{{}}}", members.join(", "))
}

fn quoted(text: &Text) -> String {
    let quote = if text.as_bytes().contains(&b'\'') && !text.as_bytes().contains(&b'"') {
        '"'
    } else {
        '\''
    };
    let shown = text.codes().map(|code| match char::from_u32(code) {
        Some(c) if c == quote || c == '\\' => format!("\\{c}"),
        Some(c @ ('\t' | '\n' | '\r')) => c.escape_default().to_string(),
        Some(c) if is_printable(c) => c.to_string(),
        _ if code < 0x100 => format!("\\x{code:02x}"),
        _ if code < 0x10000 => format!("\\u{code:04x}"),
        _ => format!("\\U{code:08x}"),
    });
    format!("{quote}{}{quote}", shown.collect::<String>())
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
