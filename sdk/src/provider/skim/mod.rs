//! Reads a valid body several times as fast as serde_json, by passing over its long `strings` with vector instructions.
//!
//! It only ever says yes. Whatever is wrong or unusual it leaves to serde_json, which words the error.

mod strings;
#[cfg(test)]
mod tests;

use serde::de::value::{BorrowedStrDeserializer, MapDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};
use serde_json::Number;

/// The name by which serde_json's `RawValue` asks for a value's text.
const RAW_VALUE: &str = "$serde_json::private::RawValue";
/// This is less than serde_json allows, so that serde_json decides about anything near its limit.
const MAX_DEPTH: usize = 100;

/// The value that serde_json would read, or `None` if serde_json has to be asked.
pub fn read<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    let mut skimmer = Skimmer {
        json,
        offset: 0,
        depth: 0,
    };
    let value = T::deserialize(&mut skimmer).ok()?;
    skimmer.peek().is_err().then_some(value)
}

#[derive(Debug)]
struct GaveUp;

type Result<T> = std::result::Result<T, GaveUp>;

impl std::fmt::Display for GaveUp {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("serde_json has to read this")
    }
}

impl std::error::Error for GaveUp {}

impl de::Error for GaveUp {
    fn custom<T>(_: T) -> Self {
        Self
    }
}

struct Skimmer<'a> {
    json: &'a str,
    offset: usize,
    /// How many arrays and objects are open.
    depth: usize,
}

/// What a string has between its quotes.
struct Content<'a> {
    json: &'a str,
    has_escapes: bool,
}

impl<'a> Skimmer<'a> {
    /// Passes over white space, and returns the byte after it. It fails only at the end.
    #[inline]
    fn peek(&mut self) -> Result<u8> {
        loop {
            match self.json.as_bytes().get(self.offset).ok_or(GaveUp)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.offset += 1,
                &byte => return Ok(byte),
            }
        }
    }

    #[inline]
    fn expect(&mut self, byte: u8) -> Result<()> {
        if self.peek()? != byte {
            return Err(GaveUp);
        }
        self.offset += 1;
        Ok(())
    }

    fn word(&mut self, word: &str) -> Result<()> {
        if !self.json[self.offset..].starts_with(word) {
            return Err(GaveUp);
        }
        self.offset += word.len();
        Ok(())
    }

    fn string(&mut self) -> Result<Content<'a>> {
        self.expect(b'"')?;
        let scanned = strings::scan(self.json.as_bytes(), self.offset).ok_or(GaveUp)?;
        let json = &self.json[self.offset..scanned.end];
        self.offset = scanned.end + 1;
        Ok(Content {
            json,
            has_escapes: scanned.has_escapes,
        })
    }

    fn number(&mut self) -> Result<Number> {
        let rest = &self.json[self.offset..];
        let is_part = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        let length = rest.bytes().take_while(is_part).count();
        self.offset += length;
        rest[..length].parse().map_err(|_| GaveUp)
    }

    /// Has `read` take all the entries of the array or the object that starts here.
    fn entries<T>(
        &mut self,
        close: u8,
        read: impl FnOnce(Entries<'_, 'a>) -> Result<T>,
    ) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(GaveUp);
        }
        self.offset += 1;
        self.depth += 1;
        let value = read(Entries {
            skimmer: self,
            close,
            is_first: true,
        })?;
        self.depth -= 1;
        self.expect(close)?;
        Ok(value)
    }

    /// Checks one value, and keeps nothing of it.
    fn skip(&mut self) -> Result<()> {
        match self.peek()? {
            b'"' => self.string().map(drop),
            b'[' => self.entries(b']', |mut items| {
                while items.has_next()? {
                    items.skimmer.skip()?;
                }
                Ok(())
            }),
            b'{' => self.entries(b'}', |mut members| {
                while members.has_next()? {
                    members.skimmer.string()?;
                    members.skimmer.expect(b':')?;
                    members.skimmer.skip()?;
                }
                Ok(())
            }),
            b'n' => self.word("null"),
            b't' => self.word("true"),
            b'f' => self.word("false"),
            _ => self.number().map(drop),
        }
    }
}

impl<'a> Deserializer<'a> for &mut Skimmer<'a> {
    type Error = GaveUp;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.peek()? {
            b'"' => self.deserialize_str(visitor),
            b'[' => self.deserialize_seq(visitor),
            b'{' => self.deserialize_map(visitor),
            b'n' => self.word("null").and_then(|()| visitor.visit_unit()),
            b't' => self.word("true").and_then(|()| visitor.visit_bool(true)),
            b'f' => self.word("false").and_then(|()| visitor.visit_bool(false)),
            _ => self.number()?.deserialize_any(visitor).map_err(|_| GaveUp),
        }
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let content = self.string()?;
        if content.has_escapes {
            visitor.visit_string(strings::unescape(content.json).ok_or(GaveUp)?)
        } else {
            visitor.visit_borrowed_str(content.json)
        }
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.peek()? {
            b'[' => self.entries(b']', |items| visitor.visit_seq(items)),
            _ => Err(GaveUp),
        }
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.peek()? {
            b'{' => self.entries(b'}', |members| visitor.visit_map(members)),
            _ => Err(GaveUp),
        }
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.peek()? {
            b'n' => self.word("null").and_then(|()| visitor.visit_none()),
            _ => visitor.visit_some(self),
        }
    }

    /// Only a variant without content is read.
    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        let name = self.string()?;
        if name.has_escapes {
            return Err(GaveUp);
        }
        visitor.visit_enum(BorrowedStrDeserializer::new(name.json))
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        if name != RAW_VALUE {
            return visitor.visit_newtype_struct(self);
        }
        self.peek()?;
        let start = self.offset;
        self.skip()?;

        // It expects an object of one member, which has its own name and the text.
        let key = BorrowedStrDeserializer::new(name);
        let text = BorrowedStrDeserializer::new(&self.json[start..self.offset]);
        visitor.visit_map(MapDeserializer::new(std::iter::once((key, text))))
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.skip()?;
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct
    }
}

/// The items of an array, or the members of an object.
struct Entries<'s, 'a> {
    skimmer: &'s mut Skimmer<'a>,
    /// The bracket that ends them.
    close: u8,
    is_first: bool,
}

impl Entries<'_, '_> {
    /// Passes over the comma before the next entry, if there is one.
    #[inline]
    fn has_next(&mut self) -> Result<bool> {
        if self.skimmer.peek()? == self.close {
            return Ok(false);
        }
        if !self.is_first {
            self.skimmer.expect(b',')?;
        }
        self.is_first = false;
        Ok(true)
    }
}

impl<'a> SeqAccess<'a> for Entries<'_, 'a> {
    type Error = GaveUp;

    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        if !self.has_next()? {
            return Ok(None);
        }
        seed.deserialize(&mut *self.skimmer).map(Some)
    }
}

impl<'a> MapAccess<'a> for Entries<'_, 'a> {
    type Error = GaveUp;

    fn next_key_seed<K: DeserializeSeed<'a>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        if !self.has_next()? {
            return Ok(None);
        }
        if self.skimmer.peek()? != b'"' {
            return Err(GaveUp);
        }
        seed.deserialize(&mut *self.skimmer).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> Result<V::Value> {
        self.skimmer.expect(b':')?;
        seed.deserialize(&mut *self.skimmer)
    }
}
