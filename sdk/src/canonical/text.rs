//! Strings as JSON has them: Unicode text that may also hold lone surrogates. Keys and string values are both [`Text`].

use std::borrow::Borrow;
use std::fmt;
use std::ops::Range;

/// In UTF-8, each byte of a code point but the first is this tag and then six bits of the code point.
const CONTINUATION_TAG: u8 = 0b1000_0000;
const CONTINUATION_MASK: u8 = 0b0011_1111;
const CONTINUATION_BITS: u32 = 6;
/// The first of the three bytes that any surrogate takes.
const SURROGATE_FIRST_BYTE: u8 = 0xed;
/// Room for a few markers, so that an edit seldom has to allocate twice.
const SPARE_BYTES: usize = 32;

/// A JSON string. It is held as UTF-8, in which a lone surrogate takes the three bytes that its number would.
///
/// Texts are ordered by their code points.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(pub(super) Vec<u8>);

impl Text {
    /// The bytes, which are valid UTF-8 unless the text holds a lone surrogate.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The text, unless it holds a lone surrogate.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok()
    }

    /// The code point that starts at this byte, and its length in bytes.
    #[inline]
    #[doc(hidden)]
    pub fn code_at(&self, at: usize) -> Option<(u32, usize)> {
        let first = *self.0.get(at)?;
        if first.is_ascii() {
            return Some((first.into(), 1));
        }

        // The first byte has a one for each byte of the code point, then a zero, and then the code point's top bits.
        let length = first.leading_ones() as usize;
        let mut code = u32::from(first) & (0b0111_1111 >> length);
        for byte in self.0.get(at + 1..at + length)? {
            code = code << CONTINUATION_BITS | u32::from(byte & CONTINUATION_MASK);
        }
        Some((code, length))
    }

    /// The code point that ends just before this byte, and its length in bytes.
    #[inline]
    #[doc(hidden)]
    pub fn code_before(&self, at: usize) -> Option<(u32, usize)> {
        let start = self.0[..at].iter().rposition(|&byte| starts_code(byte))?;
        self.code_at(start)
    }

    /// Each code point, lone surrogates included.
    #[doc(hidden)]
    pub fn codes(&self) -> impl Iterator<Item = u32> {
        let mut at = 0;
        std::iter::from_fn(move || {
            let (code, length) = self.code_at(at)?;
            at += length;
            Some(code)
        })
    }

    /// Keeps at most this many code points, and says whether any were cut.
    #[doc(hidden)]
    pub fn truncate(&mut self, max: usize) -> bool {
        let mut starts = (0..self.0.len()).filter(|&at| starts_code(self.0[at]));
        let Some(end) = starts.nth(max) else {
            return false;
        };
        self.0.truncate(end);
        true
    }

    /// Replaces ranges of bytes. They must be in order, and must neither overlap nor split a code point.
    #[doc(hidden)]
    pub fn replace<S: AsRef<str>>(&mut self, edits: &[(Range<usize>, S)]) {
        if edits.is_empty() {
            return;
        }
        let mut edited = Vec::with_capacity(self.0.len() + SPARE_BYTES);
        let mut copied_to = 0;
        for (range, replacement) in edits {
            assert!(
                self.is_boundary(range.start) && self.is_boundary(range.end),
                "an edit splits a code point"
            );
            edited.extend_from_slice(&self.0[copied_to..range.start]);
            edited.extend_from_slice(replacement.as_ref().as_bytes());
            copied_to = range.end;
        }
        edited.extend_from_slice(&self.0[copied_to..]);
        self.0 = edited;
    }

    /// Passes the text to `change` as a `str`, or each stretch of it between lone surrogates. `None` keeps a stretch.
    #[doc(hidden)]
    pub fn rewrite(&mut self, mut change: impl FnMut(&str) -> Option<String>) {
        if let Some(text) = self.as_str() {
            if let Some(changed) = change(text) {
                *self = changed.into();
            }
            return;
        }

        let mut rewritten = Vec::with_capacity(self.0.len());
        for chunk in self.0.utf8_chunks() {
            let stretch = chunk.valid();
            if !stretch.is_empty() {
                let changed = change(stretch);
                rewritten.extend_from_slice(changed.as_deref().unwrap_or(stretch).as_bytes());
            }
            rewritten.extend_from_slice(chunk.invalid());
        }
        self.0 = rewritten;
    }

    /// Appends a code point, which may be a surrogate.
    pub(super) fn push(&mut self, code: u32) {
        if let Some(character) = char::from_u32(code) {
            let mut buffer = [0; 4];
            let encoded = character.encode_utf8(&mut buffer);
            self.0.extend_from_slice(encoded.as_bytes());
        } else {
            let middle = continuation(code >> CONTINUATION_BITS);
            let last = continuation(code);
            self.0.extend([SURROGATE_FIRST_BYTE, middle, last]);
        }
    }

    fn is_boundary(&self, at: usize) -> bool {
        self.0.get(at).is_none_or(|&byte| starts_code(byte))
    }
}

fn starts_code(byte: u8) -> bool {
    byte & !CONTINUATION_MASK != CONTINUATION_TAG
}

/// The continuation byte that carries the lowest six of these bits.
fn continuation(bits: u32) -> u8 {
    CONTINUATION_TAG | (bits as u8 & CONTINUATION_MASK)
}

/// A lone surrogate is shown as U+FFFD.
impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(text) = self.as_str() {
            return f.pad(text);
        }
        let show = |code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
        let shown: String = self.codes().map(show).collect();
        f.pad(&shown)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}

impl Borrow<[u8]> for Text {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into_bytes())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}
