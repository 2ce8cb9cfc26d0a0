//! Reading JSON without loss.

use std::fmt;
use std::str::FromStr;

use super::{Json, Object, Text, plain_prefix};

/// Arrays and objects inside each other.
pub const MAX_DEPTH: usize = 1000;
/// Of an integer.
pub const MAX_DIGITS: usize = 4300;

/// Where the text stops being JSON. It never quotes the text, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SyntaxError {
    pub problem: &'static str,
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} at line {}, column {}",
            self.problem, self.line, self.column
        )
    }
}

impl std::error::Error for SyntaxError {}

/// So that `?` works in a component, whose errors are messages.
impl From<SyntaxError> for String {
    fn from(error: SyntaxError) -> Self {
        format!("not JSON: {error}")
    }
}

impl FromStr for Json {
    type Err = SyntaxError;

    /// Of duplicate keys, the last wins.
    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        Self::parse_envelope(text, 0)
    }
}

impl Json {
    /// Reads a document that wraps its values in `levels` arrays or objects, which [`MAX_DEPTH`] does not count.
    #[doc(hidden)]
    pub fn parse_envelope(text: &str, levels: usize) -> Result<Self, SyntaxError> {
        let mut reader = Reader { text, at: 0 };
        let read = reader
            .value(MAX_DEPTH + levels)
            .map_err(|problem| match reader.peek() {
                None if problem != TOO_LONG => "the text ends before the value does",
                _ => problem,
            });
        let read = read.and_then(|value| {
            reader
                .token()
                .map_or(Ok(value), |_| Err("more text follows the value"))
        });
        read.map_err(|problem| {
            let before = &text[..text.floor_char_boundary(reader.at)];
            let line = before.rsplit('\n').next().unwrap_or_default();
            SyntaxError {
                problem,
                line: 1 + before.matches('\n').count(),
                column: 1 + line.chars().count(),
            }
        })
    }
}

const TOO_LONG: &str = "an integer has over 4300 digits";

type Read<T> = Result<T, &'static str>;

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// The next byte that is not white space.
    fn token(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.peek() {
            self.at += 1;
        }
        self.peek()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn eat_token(&mut self, byte: u8) -> bool {
        self.token();
        self.eat(byte)
    }

    fn value(&mut self, depth: usize) -> Read<Json> {
        match self.token() {
            Some(b'[' | b'{') if depth == 0 => Err("it nests over 1000 levels deep"),
            Some(b'[') => self.array(depth - 1),
            Some(b'{') => self.object(depth - 1),
            Some(b'"') => self.string().map(Json::Text),
            Some(b'-' | b'0'..=b'9') if !self.rest().starts_with(b"-I") => self.number(),
            _ => self.word(),
        }
    }

    fn array(&mut self, depth: usize) -> Read<Json> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.eat_token(b']') {
            if !items.is_empty() && !self.eat(b',') {
                return Err("expected `,` or `]`");
            }
            items.push(self.value(depth)?);
        }
        Ok(Json::Array(items))
    }

    fn object(&mut self, depth: usize) -> Read<Json> {
        self.at += 1;
        let mut members = Object::new();
        while !self.eat_token(b'}') {
            let key = self.key(members.is_empty())?;
            members.insert(key, self.value(depth)?);
        }
        Ok(Json::Object(members))
    }

    fn key(&mut self, first: bool) -> Read<Text> {
        if !first && !self.eat(b',') {
            return Err("expected `,` or `}`");
        }
        if self.token() != Some(b'"') {
            return Err("expected a key in double quotes");
        }
        let key = self.string()?;
        if self.eat_token(b':') {
            Ok(key)
        } else {
            Err("expected `:`")
        }
    }

    fn word(&mut self) -> Read<Json> {
        let words = [
            ("null", Json::Null),
            ("true", Json::Bool(true)),
            ("false", Json::Bool(false)),
            ("NaN", Json::Float(f64::NAN)),
            ("Infinity", Json::Float(f64::INFINITY)),
            ("-Infinity", Json::Float(f64::NEG_INFINITY)),
        ];
        let found = words
            .into_iter()
            .find(|(word, _)| self.rest().starts_with(word.as_bytes()));
        let (word, value) = found.ok_or("expected a value")?;
        self.at += word.len();
        Ok(value)
    }

    fn digits(&mut self) -> Read<usize> {
        let count = self
            .rest()
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        self.at += count;
        if count > 0 {
            Ok(count)
        } else {
            Err("expected a digit")
        }
    }

    fn number(&mut self) -> Read<Json> {
        let start = self.at;
        self.eat(b'-');
        let digits = if self.eat(b'0') { 1 } else { self.digits()? };
        let whole = self.at;
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            let _sign = self.eat(b'+') || self.eat(b'-');
            self.digits()?;
        }
        let token = &self.text[start..self.at];
        match self.at == whole {
            true if digits > MAX_DIGITS => Err(TOO_LONG),
            true => Ok(token
                .parse()
                .map_or_else(|_| Json::BigInt(token.into()), Json::Int)),
            false => token
                .parse()
                .map(Json::Float)
                .map_err(|_| "expected a number"),
        }
    }

    fn string(&mut self) -> Read<Text> {
        self.at += 1;
        let mut text = Text::default();
        loop {
            let rest = self.rest();
            let plain = plain_prefix(rest);
            let literal = plain
                + rest[plain..]
                    .iter()
                    .take_while(|&&byte| byte >= 0x7f)
                    .count();
            text.0.extend_from_slice(&rest[..literal]);
            self.at += literal;
            match self.peek() {
                Some(b'"') => break,
                Some(b'\\') => text.push(self.escape()?),
                Some(0x20..) => {}
                _ => return Err("a control character in a string is not escaped"),
            }
        }
        self.at += 1;
        Ok(text)
    }

    fn escape(&mut self) -> Read<u32> {
        if let Some(unit) = self.unit() {
            self.at += 6;
            let low = Some(unit)
                .filter(|high| (0xd800..0xdc00).contains(high))
                .and_then(|_| self.unit());
            let Some(low @ 0xdc00..0xe000) = low else {
                return Ok(unit);
            };
            self.at += 6;
            return Ok(0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00));
        }
        self.at += 1;
        let byte = match self.peek() {
            Some(same @ (b'"' | b'\\' | b'/')) => same,
            Some(b'b') => 8,
            Some(b'f') => 12,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            _ => return Err("an escape is not valid"),
        };
        self.at += 1;
        Ok(byte.into())
    }

    /// The value of the `\uXXXX` that comes next, if one does.
    fn unit(&self) -> Option<u32> {
        let hex = self.rest().strip_prefix(b"\\u")?.get(..4)?;
        hex.iter().try_fold(0, |unit, &digit| {
            Some(unit << 4 | char::from(digit).to_digit(16)?)
        })
    }
}
