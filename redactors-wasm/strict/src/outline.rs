//! Reads where each value of a JSON text lies. Every pass of the redactor starts here.
//!
//! A parsed value has no positions. They are needed to mask a JSON file that a tool read, or JSON amid other text, and
//! still keep its layout.

use std::borrow::Cow;

use parity_sdk::Result;
use parity_sdk::canonical::MAX_DEPTH;

use crate::edit::Span;
use crate::escapes::{self, Escapes};

/// How deep JSON amid other text may be nested before it is taken for plain text.
const MAX_EMBEDDED_DEPTH: usize = 64;

/// One value. Its methods take the text that it was read from.
pub struct Node {
    pub span: Span,
    pub shape: Shape,
}

pub enum Shape {
    String {
        has_escapes: bool,
    },
    Number,
    /// `true`, `false` or `null`.
    Word,
    Array(Vec<Node>),
    Object(Vec<Member>),
}

pub struct Member {
    pub key: Node,
    pub value: Node,
}

impl Node {
    /// The value as it is written.
    pub fn raw<'a>(&self, json: &'a str) -> &'a str {
        &json[self.span.clone()]
    }

    /// The span between the quotes of a string.
    pub fn inside(&self) -> Span {
        self.span.start + 1..self.span.end - 1
    }

    /// The decoded text, if the value is a string.
    pub fn string<'a>(&self, json: &'a str) -> Option<Cow<'a, str>> {
        let Shape::String { has_escapes } = self.shape else {
            return None;
        };
        let raw = &json[self.inside()];
        if has_escapes {
            Some(Escapes::Backslash.decode(raw))
        } else {
            Some(Cow::Borrowed(raw))
        }
    }
}

/// Reads a text that is one JSON value. The error does not quote it.
pub fn whole(json: &str) -> Result<Node> {
    let mut reader = Reader {
        bytes: json.as_bytes(),
        at: 0,
    };
    if let Some(root) = reader.value(MAX_DEPTH)
        && reader.peek().is_none()
    {
        return Ok(root);
    }
    Err(format!(
        "not JSON, or nested more than {MAX_DEPTH} deep, at byte {}",
        reader.at
    ))
}

/// Finds the JSON objects and arrays amid a text. No byte is read twice, even where one turns out to be broken.
pub fn embedded(text: &str) -> Vec<Node> {
    let bytes = text.as_bytes();
    let mut reader = Reader { bytes, at: 0 };
    let mut roots = Vec::new();
    while let Some(offset) = memchr::memchr2(b'{', b'[', &bytes[reader.at..]) {
        reader.at += offset;
        let contents = text[reader.at + 1..].trim_ascii_start();
        if contents.starts_with(['"', '{', '[']) {
            roots.extend(reader.value(MAX_EMBEDDED_DEPTH));
        } else {
            reader.at += 1;
        }
    }
    roots
}

/// A method that returns `None` has met something that is not JSON, and leaves `at` there.
struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    /// Passes over white space, and returns the next byte without taking it.
    fn peek(&mut self) -> Option<u8> {
        self.take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'));
        self.bytes.get(self.at).copied()
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &[u8] {
        let start = self.at;
        let rest = self.bytes[start..].iter();
        self.at += rest.take_while(|byte| wanted(**byte)).count();
        &self.bytes[start..self.at]
    }

    /// Takes the next byte if it is this one.
    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        if is_next {
            self.at += 1;
        }
        is_next
    }

    /// Reads a value in which at most `depth` arrays and objects are nested.
    fn value(&mut self, depth: usize) -> Option<Node> {
        let first = self.peek()?;
        let start = self.at;
        let shape = match first {
            b'"' => self.string()?,
            b'[' => Shape::Array(self.list(b']', depth, Self::value)?),
            b'{' => Shape::Object(self.list(b'}', depth, Self::member)?),
            _ => self.word_or_number()?,
        };
        Some(Node {
            span: start..self.at,
            shape,
        })
    }

    fn member(&mut self, depth: usize) -> Option<Member> {
        if self.peek()? != b'"' {
            return None;
        }
        let key = self.value(0)?;
        if !self.take(b':') {
            return None;
        }
        let value = self.value(depth)?;
        Some(Member { key, value })
    }

    /// Reads from an opening bracket to `close`, with commas between the items.
    fn list<T>(
        &mut self,
        close: u8,
        depth: usize,
        read_item: impl Fn(&mut Self, usize) -> Option<T>,
    ) -> Option<Vec<T>> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.take(close) {
            if !items.is_empty() && !self.take(b',') {
                return None;
            }
            let inner_depth = depth.checked_sub(1)?;
            items.push(read_item(self, inner_depth)?);
        }
        Some(items)
    }

    fn word_or_number(&mut self) -> Option<Shape> {
        let word = self.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
        if matches!(word, b"true" | b"false" | b"null") {
            return Some(Shape::Word);
        }
        let is_number = str::from_utf8(word).ok()?.parse::<f64>().is_ok();
        is_number.then_some(Shape::Number)
    }

    /// Reads from an opening quote to the closing one, which must be on the same line.
    fn string(&mut self) -> Option<Shape> {
        self.at += 1;
        let mut has_escapes = false;
        loop {
            let rest = &self.bytes[self.at..];
            self.at += memchr::memchr3(b'"', b'\\', b'\n', rest).unwrap_or(rest.len());
            match self.bytes.get(self.at)? {
                b'"' => {
                    self.at += 1;
                    return Some(Shape::String { has_escapes });
                }
                b'\\' => {
                    self.at += escapes::backslash(&self.bytes[self.at..])?.length;
                    has_escapes = true;
                }
                _ => return None,
            }
        }
    }
}
