//! Writes JSON for a reader: what matters most comes first, what is short takes one line, and letters are not escaped.

use crate::canonical::{Json, Text};
use crate::text::one_line;

/// These members come first, in this order. The others follow by name.
const FIRST: [&str; 22] = [
    super::MARK,
    "test",
    "redactor",
    "policy",
    "volatile",
    "request",
    "reply",
    "response",
    "status",
    "events",
    "from",
    "method",
    "path",
    "query",
    "model",
    "system",
    "instructions",
    "role",
    "type",
    "event",
    "name",
    "parity:repeated",
];
const WIDTH: usize = 110;
const INDENT: usize = 2;
/// How many arrays and objects are around a member of a call.
const LEVEL_IN_CALL: usize = 3;

pub fn text(value: &Json) -> String {
    let mut text = String::new();
    write(value, 0, None, &mut text);
    text + "\n"
}

/// `name` is that of the member whose value this is.
fn write(value: &Json, level: usize, name: Option<&Text>, out: &mut String) {
    let part_of_call = name
        .filter(|_| level == LEVEL_IN_CALL)
        .and_then(Text::as_str);
    let children = children(value);
    let is_numbers = || {
        value
            .as_array()
            .is_some_and(|items| items.iter().all(|item| item.as_f64().is_some()))
    };
    let is_unbroken = children.is_empty()
        || is_numbers()
        || matches!(part_of_call, Some("response" | "folder_hashes"));
    if is_unbroken || (level > 1 && fits(value, level)) {
        return write_on_one_line(value, out);
    }

    let [open, close] = brackets(value);
    out.push(open);
    for (index, child) in children.iter().enumerate() {
        out.push_str(if index > 0 { ",\n" } else { "\n" });
        out.extend(std::iter::repeat_n(' ', INDENT * (level + 1)));
        write_name(child.name, out);
        if part_of_call == Some("events") {
            write_on_one_line(child.value, out);
        } else {
            write(child.value, level + 1, child.name, out);
        }
    }
    out.push('\n');
    out.extend(std::iter::repeat_n(' ', INDENT * level));
    out.push(close);
}

/// A list of several items is never put on one line, so that one more item is one more line.
fn fits(value: &Json, level: usize) -> bool {
    let mut room = WIDTH.saturating_sub(INDENT * level);
    takes_room(value, &mut room).is_some()
}

/// Takes from `room` about as much as the value needs. `None` if that is too much.
fn takes_room(value: &Json, room: &mut usize) -> Option<()> {
    let own_width = match value {
        Json::Array(items) if items.len() > 1 => return None,
        Json::Text(text) => text.as_bytes().len() + r#""", "#.len(),
        _ => "null, ".len(),
    };
    *room = room.checked_sub(own_width)?;
    for child in children(value) {
        *room = room.checked_sub(
            child
                .name
                .map_or(0, |name| name.as_bytes().len() + r#""": "#.len()),
        )?;
        takes_room(child.value, room)?;
    }
    Some(())
}

fn write_on_one_line(value: &Json, out: &mut String) {
    match value {
        Json::Text(text) => write_string(text, out),
        Json::Array(_) | Json::Object(_) => {
            let [open, close] = brackets(value);
            out.push(open);
            for (index, child) in children(value).iter().enumerate() {
                if index > 0 {
                    out.push_str(", ");
                }
                write_name(child.name, out);
                write_on_one_line(child.value, out);
            }
            out.push(close);
        }
        _ => out.push_str(&value.canonical()),
    }
}

fn write_name(name: Option<&Text>, out: &mut String) {
    if let Some(name) = name {
        write_string(name, out);
        out.push_str(": ");
    }
}

/// Escapes what JSON must, and what would steer a terminal or hide from a reviewer.
fn write_string(text: &Text, out: &mut String) {
    let Some(text) = text.as_str() else {
        return out.push_str(&Json::from(text.clone()).canonical());
    };
    out.push('"');
    for character in text.chars() {
        let mut buffer = [0; 4];
        let alone = &*character.encode_utf8(&mut buffer);
        let is_plain = match character {
            '"' | '\\' | '\u{feff}' => false,
            _ if character.is_ascii() => !character.is_ascii_control(),
            _ => one_line(alone) == alone,
        };
        if is_plain {
            out.push(character);
        } else {
            let quoted = Json::from(alone).canonical();
            out.push_str(&quoted[1..quoted.len() - 1]);
        }
    }
    out.push('"');
}

fn brackets(value: &Json) -> [char; 2] {
    match value {
        Json::Array(_) => ['[', ']'],
        _ => ['{', '}'],
    }
}

struct Child<'a> {
    /// Absent for an item of an array.
    name: Option<&'a Text>,
    value: &'a Json,
}

fn children(value: &Json) -> Vec<Child<'_>> {
    let mut children = Vec::new();
    for value in value.as_array().unwrap_or_default() {
        children.push(Child { name: None, value });
    }
    for (name, value) in value.as_object().into_iter().flatten() {
        let name = Some(name);
        children.push(Child { name, value });
    }

    let rank = |name: &Text| FIRST.iter().position(|first| Some(*first) == name.as_str());
    children.sort_by_key(|child| child.name.and_then(rank).unwrap_or(FIRST.len()));
    children
}
