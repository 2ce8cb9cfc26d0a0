//! Where each value of a JSON text lies.
//!
//! A parsed value has no positions. They are needed to mask a JSON file that a tool read, or JSON
//! amid other text, and still keep its layout.

use std::borrow::Cow;

use parity_sdk::Result;
use parity_sdk::canonical::MAX_DEPTH;

use crate::edit::Span;
use crate::escapes::{self, Escapes};

pub type Members = [(Node, Node)];

pub struct Node {
    pub span: Span,
    pub shape: Shape,
}

pub enum Shape {
    String {
        escaped: bool,
    },
    Number,
    /// `true`, `false` or `null`.
    Word,
    Array(Vec<Node>),
    Object(Vec<(Node, Node)>),
}

impl Node {
    /// Of a string, what is between the quotes.
    pub fn inside(&self) -> Span {
        self.span.start + 1..self.span.end - 1
    }

    pub fn string<'a>(&self, json: &'a str) -> Option<Cow<'a, str>> {
        match self.shape {
            Shape::String { escaped: true } => {
                Some(Escapes::Backslash.decode(&json[self.inside()]))
            }
            Shape::String { escaped: false } => Some(json[self.inside()].into()),
            _ => None,
        }
    }
}

pub fn whole(json: &str) -> Result<Node> {
    let mut reader = Reader {
        bytes: json.as_bytes(),
        at: 0,
    };
    let root = reader.value(MAX_DEPTH).filter(|_| reader.peek().is_none());
    root.ok_or_else(|| {
        format!(
            "not JSON, or nested more than {MAX_DEPTH} deep, at byte {}",
            reader.at
        )
    })
}

/// The value that starts at a position, if there is one, and how far it was read.
pub fn starting_at(text: &str, at: usize, depth: usize) -> (Option<Node>, usize) {
    let mut reader = Reader {
        bytes: text.as_bytes(),
        at,
    };
    (reader.value(depth), reader.at)
}

struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    fn peek(&mut self) -> Option<u8> {
        self.skip(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'));
        self.bytes.get(self.at).copied()
    }

    fn skip(&mut self, wanted: impl Fn(u8) -> bool) -> &[u8] {
        let start = self.at;
        self.at += self.bytes[start..]
            .iter()
            .take_while(|byte| wanted(**byte))
            .count();
        &self.bytes[start..self.at]
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    fn value(&mut self, depth: usize) -> Option<Node> {
        let (first, start) = (self.peek()?, self.at);
        let shape = match first {
            b'"' => self.string()?,
            b'[' => Shape::Array(self.list(b']', |reader| reader.value(depth.checked_sub(1)?))?),
            b'{' => Shape::Object(self.list(b'}', |reader| reader.member(depth.checked_sub(1)?))?),
            _ => match self.skip(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)) {
                b"true" | b"false" | b"null" => Shape::Word,
                number => str::from_utf8(number)
                    .ok()?
                    .parse::<f64>()
                    .ok()
                    .map(|_| Shape::Number)?,
            },
        };
        Some(Node {
            span: start..self.at,
            shape,
        })
    }

    fn member(&mut self, depth: usize) -> Option<(Node, Node)> {
        self.peek().filter(|first| *first == b'"')?;
        let key = self.value(0)?;
        self.take(b':')?;
        Some((key, self.value(depth)?))
    }

    fn list<T>(&mut self, close: u8, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.at += 1;
        let mut items = Vec::new();
        while self.take(close).is_none() {
            if !items.is_empty() {
                self.take(b',')?;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn string(&mut self) -> Option<Shape> {
        self.at += 1;
        let mut escaped = false;
        loop {
            let rest = &self.bytes[self.at..];
            self.at += memchr::memchr3(b'"', b'\\', b'\n', rest).unwrap_or(rest.len());
            match self.bytes.get(self.at)? {
                b'"' => return self.take(b'"').map(|()| Shape::String { escaped }),
                b'\\' => self.at += escapes::backslash(&self.bytes[self.at..])?.1,
                _ => return None,
            }
            escaped = true;
        }
    }
}
