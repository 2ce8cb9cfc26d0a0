//! Writes a [`Json`] in its canonical form: ASCII only, with members in order and numbers spelt as Python spells them.

use std::fmt;
use std::io::Write;

use super::float;
use super::strings::{BACKSPACE, FIRST_PAIRED, FORM_FEED, plain_prefix, split_into_surrogates};
use super::text::Text;
use super::value::{Json, Object};

const SPACES_PER_LEVEL: usize = 2;

/// A value that is to be hashed holds NaN or an infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotFinite;

impl fmt::Display for NotFinite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("NaN and infinities cannot be hashed")
    }
}

impl std::error::Error for NotFinite {}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.canonical())
    }
}

impl Json {
    /// The canonical form, with no white space. NaN and the infinities are written as bare words.
    pub fn canonical(&self) -> String {
        Writer::write(self, Layout::Compact)
    }

    /// The canonical form of a value that is to be hashed. It must hold no NaN and no infinity.
    pub fn hashable(&self) -> Result<String, NotFinite> {
        if self.is_finite() {
            Ok(self.canonical())
        } else {
            Err(NotFinite)
        }
    }

    /// The canonical form with one member or element on each line.
    pub fn indented(&self) -> String {
        Writer::write(self, Layout::Indented)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Compact,
    Indented,
}

struct Writer {
    out: Vec<u8>,
    layout: Layout,
}

/// Each `level` is the number of arrays and objects around what is being written.
impl Writer {
    fn write(value: &Json, layout: Layout) -> String {
        let mut writer = Self {
            out: Vec::new(),
            layout,
        };
        writer.value(value, 0);
        String::from_utf8(writer.out).expect("only ASCII is written")
    }

    fn value(&mut self, value: &Json, level: usize) {
        match value {
            Json::Null => self.raw("null"),
            Json::Bool(true) => self.raw("true"),
            Json::Bool(false) => self.raw("false"),
            Json::Int(number) => write!(self.out, "{number}").expect("a vector takes any write"),
            Json::BigInt(digits) => self.raw(digits),
            Json::Float(number) => self.raw(&float::spell(*number)),
            Json::Text(text) => self.string(text),
            Json::Array(items) => self.array(items, level),
            Json::Object(members) => self.object(members, level),
        }
    }

    fn array(&mut self, items: &[Json], level: usize) {
        self.out.push(b'[');
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.out.push(b',');
            }
            self.new_line(level + 1);
            self.value(item, level + 1);
        }
        if !items.is_empty() {
            self.new_line(level);
        }
        self.out.push(b']');
    }

    fn object(&mut self, members: &Object, level: usize) {
        self.out.push(b'{');
        for (index, (key, member)) in members.iter().enumerate() {
            if index > 0 {
                self.out.push(b',');
            }
            self.new_line(level + 1);
            self.string(key);
            self.out.push(b':');
            if self.layout == Layout::Indented {
                self.out.push(b' ');
            }
            self.value(member, level + 1);
        }
        if !members.is_empty() {
            self.new_line(level);
        }
        self.out.push(b'}');
    }

    fn new_line(&mut self, level: usize) {
        if self.layout == Layout::Indented {
            self.out.push(b'\n');
            let indented_length = self.out.len() + SPACES_PER_LEVEL * level;
            self.out.resize(indented_length, b' ');
        }
    }

    fn string(&mut self, text: &Text) {
        self.out.push(b'"');
        let mut at = 0;
        while let Some((code, length)) = text.code_at(at) {
            if let Some(letter) = escape_letter(code) {
                self.out.extend([b'\\', letter]);
                at += length;
            } else if is_printable_ascii(code) {
                at += self.plain_stretch(&text.as_bytes()[at..]);
            } else {
                self.escaped_code(code);
                at += length;
            }
        }
        self.out.push(b'"');
    }

    /// Copies the bytes at the start that need no escape, and returns how many there were.
    fn plain_stretch(&mut self, bytes: &[u8]) -> usize {
        let length = plain_prefix(bytes);
        self.out.extend_from_slice(&bytes[..length]);
        length
    }

    fn escaped_code(&mut self, code: u32) {
        if code < FIRST_PAIRED {
            self.escaped_unit(code);
        } else {
            let [high, low] = split_into_surrogates(code);
            self.escaped_unit(high);
            self.escaped_unit(low);
        }
    }

    /// Writes one UTF-16 unit as `\uxxxx`.
    fn escaped_unit(&mut self, unit: u32) {
        let hex = |shift: u32| b"0123456789abcdef"[(unit >> shift & 0xf) as usize];
        let escape = [b'\\', b'u', hex(12), hex(8), hex(4), hex(0)];
        self.out.extend(escape);
    }

    fn raw(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }
}

/// What follows the backslash, if JSON has a short escape for this code point.
fn escape_letter(code: u32) -> Option<u8> {
    match u8::try_from(code).ok()? {
        b'"' => Some(b'"'),
        b'\\' => Some(b'\\'),
        BACKSPACE => Some(b'b'),
        FORM_FEED => Some(b'f'),
        b'\n' => Some(b'n'),
        b'\r' => Some(b'r'),
        b'\t' => Some(b't'),
        _ => None,
    }
}

fn is_printable_ascii(code: u32) -> bool {
    (u32::from(b' ')..=u32::from(b'~')).contains(&code)
}
