//! Reads JSON text into a [`Json`] without loss. It accepts what Python's `json` module does.

use std::fmt;
use std::str::FromStr;

use super::strings::{
    BACKSPACE, DELETE, FORM_FEED, HIGH_SURROGATES, LOW_SURROGATES, join_surrogates, plain_prefix,
};
use super::text::Text;
use super::value::{Json, Object};

/// How many arrays and objects may be inside each other.
pub const MAX_DEPTH: usize = 1000;
/// How many digits an integer may have.
pub const MAX_DIGITS: usize = 4300;

const TOO_DEEP: Problem = "it nests over 1000 levels deep";
const TOO_LONG: Problem = "an integer has over 4300 digits";
const UNIT_ESCAPE_BYTES: usize = r"\uXXXX".len();

/// Where the text stops being JSON. It never quotes the text, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SyntaxError {
    /// What is wrong, such as "expected a value".
    pub problem: &'static str,
    /// The line, counted from 1.
    pub line: usize,
    /// The character in that line, counted from 1.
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

/// Lets `?` work in a component, whose errors are messages.
impl From<SyntaxError> for String {
    fn from(error: SyntaxError) -> Self {
        format!("not JSON: {error}")
    }
}

impl FromStr for Json {
    type Err = SyntaxError;

    /// Reads one value. If an object repeats a key, the last value is kept.
    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        Self::parse_envelope(text, 0)
    }
}

impl Json {
    /// Reads a document that wraps its values in `levels` arrays or objects, which [`MAX_DEPTH`] does not count.
    #[doc(hidden)]
    pub fn parse_envelope(text: &str, levels: usize) -> Result<Self, SyntaxError> {
        let mut reader = Reader { text, at: 0 };
        let document = reader.document(MAX_DEPTH + levels);
        document.map_err(|problem| reader.error_here(problem))
    }
}

/// What is wrong at the reader's position.
type Problem = &'static str;

struct Reader<'a> {
    text: &'a str,
    /// The offset of the next byte to read.
    at: usize,
}

/// Moving through the text.
impl<'a> Reader<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Moves past white space, and looks at the byte after it.
    fn peek_token(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.peek() {
            self.at += 1;
        }
        self.peek()
    }

    /// Moves past this byte if it comes next, and says whether it did.
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        if found {
            self.at += 1;
        }
        found
    }

    /// Moves past white space, and then past this byte if it comes next.
    fn eat_token(&mut self, byte: u8) -> bool {
        self.peek_token();
        self.eat(byte)
    }

    fn error_here(&self, problem: Problem) -> SyntaxError {
        let before = &self.text[..self.text.floor_char_boundary(self.at)];
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        SyntaxError {
            problem,
            line: 1 + before.matches('\n').count(),
            column: 1 + last_line.chars().count(),
        }
    }
}

/// The grammar. Each `depth_left` is how many more arrays and objects may open.
impl Reader<'_> {
    fn document(&mut self, depth_left: usize) -> Result<Json, Problem> {
        let value = match self.value(depth_left) {
            Ok(value) => value,
            Err(problem) if problem == TOO_LONG || self.peek().is_some() => return Err(problem),
            Err(_) => return Err("the text ends before the value does"),
        };
        if self.peek_token().is_some() {
            return Err("more text follows the value");
        }
        Ok(value)
    }

    fn value(&mut self, depth_left: usize) -> Result<Json, Problem> {
        match self.peek_token() {
            Some(b'[' | b'{') if depth_left == 0 => Err(TOO_DEEP),
            Some(b'[') => self.array(depth_left - 1),
            Some(b'{') => self.object(depth_left - 1),
            Some(b'"') => self.string().map(Json::Text),
            // `-Infinity` starts like a number, but is a word.
            Some(b'-' | b'0'..=b'9') if !self.rest().starts_with(b"-I") => self.number(),
            _ => self.word(),
        }
    }

    fn array(&mut self, depth_left: usize) -> Result<Json, Problem> {
        self.eat(b'[');
        let mut items = Vec::new();
        while !self.eat_token(b']') {
            if !items.is_empty() && !self.eat(b',') {
                return Err("expected `,` or `]`");
            }
            items.push(self.value(depth_left)?);
        }
        Ok(Json::Array(items))
    }

    fn object(&mut self, depth_left: usize) -> Result<Json, Problem> {
        self.eat(b'{');
        let mut members = Object::new();
        while !self.eat_token(b'}') {
            if !members.is_empty() && !self.eat(b',') {
                return Err("expected `,` or `}`");
            }
            let key = self.key()?;
            members.insert(key, self.value(depth_left)?);
        }
        Ok(Json::Object(members))
    }

    /// Reads a member's key and the colon after it.
    fn key(&mut self) -> Result<Text, Problem> {
        if self.peek_token() != Some(b'"') {
            return Err("expected a key in double quotes");
        }
        let key = self.string()?;
        if !self.eat_token(b':') {
            return Err("expected `:`");
        }
        Ok(key)
    }

    fn word(&mut self) -> Result<Json, Problem> {
        let words = [
            ("null", Json::Null),
            ("true", Json::Bool(true)),
            ("false", Json::Bool(false)),
            ("NaN", Json::Float(f64::NAN)),
            ("Infinity", Json::Float(f64::INFINITY)),
            ("-Infinity", Json::Float(f64::NEG_INFINITY)),
        ];
        for (word, value) in words {
            if self.rest().starts_with(word.as_bytes()) {
                self.at += word.len();
                return Ok(value);
            }
        }
        Err("expected a value")
    }

    fn number(&mut self) -> Result<Json, Problem> {
        let start = self.at;
        self.eat(b'-');
        // No digit may follow a leading zero.
        let whole_digits = if self.eat(b'0') { 1 } else { self.digits()? };
        let has_fraction = self.fraction()?;
        let has_exponent = self.exponent()?;

        let token = &self.text[start..self.at];
        if has_fraction || has_exponent {
            let number = token.parse().map_err(|_| "expected a number")?;
            return Ok(Json::Float(number));
        }
        if whole_digits > MAX_DIGITS {
            return Err(TOO_LONG);
        }
        match token.parse() {
            Ok(number) => Ok(Json::Int(number)),
            Err(_) => Ok(Json::BigInt(token.into())),
        }
    }

    /// Moves past a number's fraction, and says whether there was one.
    fn fraction(&mut self) -> Result<bool, Problem> {
        if !self.eat(b'.') {
            return Ok(false);
        }
        self.digits()?;
        Ok(true)
    }

    /// Moves past a number's exponent, and says whether there was one.
    fn exponent(&mut self) -> Result<bool, Problem> {
        if !self.eat(b'e') && !self.eat(b'E') {
            return Ok(false);
        }
        if let Some(b'+' | b'-') = self.peek() {
            self.at += 1;
        }
        self.digits()?;
        Ok(true)
    }

    /// Moves past one or more digits, and counts them.
    fn digits(&mut self) -> Result<usize, Problem> {
        let rest = self.rest().iter();
        let count = rest.take_while(|byte| byte.is_ascii_digit()).count();
        if count == 0 {
            return Err("expected a digit");
        }
        self.at += count;
        Ok(count)
    }

    fn string(&mut self) -> Result<Text, Problem> {
        self.eat(b'"');
        let mut text = Text::default();
        loop {
            text.0.extend_from_slice(self.literal_stretch());
            match self.peek() {
                Some(b'"') => break,
                Some(b'\\') => text.push(self.escape()?),
                Some(b' '..) => continue,
                _ => return Err("a control character in a string is not escaped"),
            }
        }
        self.eat(b'"');
        Ok(text)
    }

    /// Moves past some bytes of a string that stand for themselves: first plain ASCII, then whatever is beyond it.
    fn literal_stretch(&mut self) -> &[u8] {
        let rest = self.rest();
        let plain = plain_prefix(rest);
        let beyond = rest[plain..].iter().take_while(|&&byte| byte >= DELETE);
        let length = plain + beyond.count();
        self.at += length;
        &rest[..length]
    }

    /// Moves past an escape, and returns its code point.
    fn escape(&mut self) -> Result<u32, Problem> {
        if let Some(unit) = self.peek_unit() {
            self.at += UNIT_ESCAPE_BYTES;
            return Ok(self.complete_pair(unit));
        }

        self.eat(b'\\');
        let byte = match self.peek() {
            Some(same @ (b'"' | b'\\' | b'/')) => same,
            Some(b'b') => BACKSPACE,
            Some(b'f') => FORM_FEED,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            _ => return Err("an escape is not valid"),
        };
        self.at += 1;
        Ok(byte.into())
    }

    /// If `unit` and the escape that comes next are a surrogate pair, moves past that escape and joins the two.
    fn complete_pair(&mut self, unit: u32) -> u32 {
        if HIGH_SURROGATES.contains(&unit)
            && let Some(low) = self.peek_unit()
            && LOW_SURROGATES.contains(&low)
        {
            self.at += UNIT_ESCAPE_BYTES;
            return join_surrogates(unit, low);
        }
        unit
    }

    /// The value of the `\uXXXX` that comes next, if one does.
    fn peek_unit(&self) -> Option<u32> {
        let hex = self.rest().strip_prefix(b"\\u")?.get(..4)?;
        let mut unit = 0;
        for &digit in hex {
            unit = unit * 16 + char::from(digit).to_digit(16)?;
        }
        Some(unit)
    }
}
