//! Reads through backslash and percent escapes, and carries edits back to the escaped text.
//!
//! A secret is looked for in the decoded text, but is masked in the raw one, so that the rest keeps its spelling.

use std::borrow::Cow;

use crate::edit::Edit;

/// The length of `\u0041`.
const UNICODE_ESCAPE_LENGTH: usize = 6;
/// The length of `%41`.
const PERCENT_ESCAPE_LENGTH: usize = 3;
/// The most bytes of one character in UTF-8.
const LONGEST_CHARACTER: usize = 4;

/// A way of escaping. Its value is the byte that starts an escape.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Escapes {
    Backslash = b'\\',
    Percent = b'%',
}

/// One escape: the character that it stands for, and how many bytes it takes.
#[derive(Clone, Copy)]
pub struct Escape {
    character: char,
    pub length: usize,
}

/// An escape, and where it starts in the raw text.
#[derive(Clone, Copy)]
struct Found {
    at: usize,
    escape: Escape,
}

impl Escapes {
    pub fn decode(self, raw: &str) -> Cow<'_, str> {
        let mut decoded = String::new();
        let mut read_to = 0;
        while let Some(Found { at, escape }) = self.next(raw, read_to) {
            decoded.reserve(raw.len() - read_to);
            decoded.push_str(&raw[read_to..at]);
            decoded.push(escape.character);
            read_to = at + escape.length;
        }

        if read_to == 0 {
            return Cow::Borrowed(raw);
        }
        Cow::Owned(decoded + &raw[read_to..])
    }

    /// Turns sorted, disjoint edits of the decoded text into edits of `raw`.
    pub fn restore(self, raw: &str, edits: &mut [Edit]) {
        if edits.is_empty() {
            return;
        }
        let mut cursor = Cursor {
            escapes: self,
            raw,
            upcoming: self.next(raw, 0),
            saved: 0,
        };
        for edit in edits {
            let start = cursor.advance_to(edit.span.start);
            let end = cursor.advance_to(edit.span.end);
            edit.span = start..end;
            if edit.replacement.contains('"') {
                edit.replacement = self.escape_quotes(&edit.replacement).into();
            }
        }
    }

    fn escape_quotes(self, text: &str) -> String {
        match self {
            Self::Backslash => text.replace('\\', r"\\").replace('"', "\\\""),
            Self::Percent => text.replace('"', "%22"),
        }
    }

    /// The first valid escape at or after `from`.
    fn next(self, raw: &str, from: usize) -> Option<Found> {
        let bytes = raw.as_bytes();
        for offset in memchr::memchr_iter(self as u8, &bytes[from..]) {
            let at = from + offset;
            let escape = match self {
                Self::Backslash => backslash(&bytes[at..]),
                Self::Percent => percent(&bytes[at..]),
            };
            if let Some(escape) = escape {
                return Some(Found { at, escape });
            }
        }
        None
    }
}

/// Moves forward through a raw text, in step with rising positions in the decoded one.
struct Cursor<'a> {
    escapes: Escapes,
    raw: &'a str,
    upcoming: Option<Found>,
    /// How many bytes shorter the decoded text is, up to `upcoming`.
    saved: usize,
}

impl Cursor<'_> {
    /// Returns the position in the raw text of a position in the decoded one.
    fn advance_to(&mut self, decoded: usize) -> usize {
        while let Some(Found { at, escape }) = self.upcoming
            && at - self.saved < decoded
        {
            self.saved += escape.length - escape.character.len_utf8();
            self.upcoming = self.escapes.next(self.raw, at + escape.length);
        }
        decoded + self.saved
    }
}

/// Reads the JSON escape that the bytes start with.
pub fn backslash(bytes: &[u8]) -> Option<Escape> {
    let character = match bytes.get(1)? {
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        same @ (b'"' | b'\\' | b'/') => char::from(*same),
        _ => return unicode(bytes),
    };
    Some(Escape {
        character,
        length: 2,
    })
}

/// Reads one `\uXXXX`, or the two of a surrogate pair. A lone surrogate reads as U+FFFD.
fn unicode(bytes: &[u8]) -> Option<Escape> {
    let unit_at = |at: usize| {
        let escape = bytes.get(at..at + UNICODE_ESCAPE_LENGTH)?;
        Some(hex(escape.strip_prefix(b"\\u")?)? as u16)
    };
    let first = unit_at(0)?;
    let second = unit_at(UNICODE_ESCAPE_LENGTH).unwrap_or(0);

    let decoded = char::decode_utf16([first, second]).next()?;
    let character = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some(Escape {
        character,
        length: UNICODE_ESCAPE_LENGTH * character.len_utf16(),
    })
}

/// Reads as many `%XX` as make up one character in UTF-8.
fn percent(bytes: &[u8]) -> Option<Escape> {
    let nth_byte = |index: usize| {
        let at = index * PERCENT_ESCAPE_LENGTH;
        let escape = bytes.get(at..at + PERCENT_ESCAPE_LENGTH)?;
        Some(hex(escape.strip_prefix(b"%")?)? as u8)
    };
    // The leading ones of a character's first byte count its bytes.
    let leading_ones = nth_byte(0)?.leading_ones() as usize;
    let count = leading_ones.clamp(1, LONGEST_CHARACTER);

    let mut utf8 = [0; LONGEST_CHARACTER];
    for (index, byte) in utf8[..count].iter_mut().enumerate() {
        *byte = nth_byte(index)?;
    }
    let character = str::from_utf8(&utf8[..count]).ok()?.chars().next()?;
    Some(Escape {
        character,
        length: PERCENT_ESCAPE_LENGTH * count,
    })
}

fn hex(digits: &[u8]) -> Option<u32> {
    let mut number = 0;
    for digit in digits {
        number = number * 16 + char::from(*digit).to_digit(16)?;
    }
    Some(number)
}
