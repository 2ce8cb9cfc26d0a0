//! Strings as JSON has them: Unicode text that may also hold lone surrogates.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Range;

/// UTF-8, in which a lone surrogate takes the three bytes that its number would. Byte order is code point order.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(pub(super) Vec<u8>);

impl Text {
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
        if first < 0x80 {
            return Some((first.into(), 1));
        }
        let length = first.leading_ones() as usize;
        let rest = self.0.get(at + 1..at + length)?;
        Some((
            rest.iter()
                .fold(u32::from(first) & (0x7f >> length), |code, byte| {
                    code << 6 | u32::from(byte & 0x3f)
                }),
            length,
        ))
    }

    /// The code point that ends just before this byte, and its length in bytes.
    #[inline]
    #[doc(hidden)]
    pub fn code_before(&self, at: usize) -> Option<(u32, usize)> {
        self.code_at(self.0[..at].iter().rposition(|&byte| starts_code(byte))?)
    }

    #[doc(hidden)]
    pub fn codes(&self) -> impl Iterator<Item = u32> {
        let mut at = 0;
        std::iter::from_fn(move || {
            self.code_at(at)
                .inspect(|(_, length)| at += length)
                .map(|(code, _)| code)
        })
    }

    /// Keeps at most this many code points, and says whether any were cut.
    #[doc(hidden)]
    pub fn truncate(&mut self, max: usize) -> bool {
        let end = self
            .0
            .iter()
            .enumerate()
            .filter(|(_, byte)| starts_code(**byte))
            .nth(max)
            .map(|(at, _)| at);
        end.inspect(|&end| self.0.truncate(end)).is_some()
    }

    /// Replaces ranges of bytes. They must be in order, and must neither overlap nor split a code point.
    #[doc(hidden)]
    pub fn replace<S: AsRef<str>>(&mut self, edits: &[(Range<usize>, S)]) {
        if edits.is_empty() {
            return;
        }
        let (mut edited, mut kept) = (Vec::with_capacity(self.0.len() + 32), 0);
        for (range, replacement) in edits {
            let whole = |at: usize| self.0.get(at).is_none_or(|&byte| starts_code(byte));
            assert!(
                whole(range.start) && whole(range.end),
                "an edit splits a code point"
            );
            edited.extend_from_slice(&self.0[kept..range.start]);
            edited.extend_from_slice(replacement.as_ref().as_bytes());
            kept = range.end;
        }
        edited.extend_from_slice(&self.0[kept..]);
        self.0 = edited;
    }

    /// Rewrites the text as a `str`, or each stretch of it between lone surrogates. `None` keeps a stretch.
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
            let changed = Some(chunk.valid())
                .filter(|valid| !valid.is_empty())
                .and_then(&mut change);
            rewritten.extend_from_slice(changed.as_deref().unwrap_or(chunk.valid()).as_bytes());
            rewritten.extend_from_slice(chunk.invalid());
        }
        self.0 = rewritten;
    }

    pub(super) fn push(&mut self, code: u32) {
        match char::from_u32(code) {
            Some(c) => self
                .0
                .extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            None => self.0.extend([
                0xed,
                0x80 | (code >> 6 & 0x3f) as u8,
                0x80 | (code & 0x3f) as u8,
            ]),
        }
    }
}

fn starts_code(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

/// A lone surrogate is shown as U+FFFD.
impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_str() {
            Some(text) => f.pad(text),
            None => f.pad(
                &self
                    .codes()
                    .map(|code| char::from_u32(code).unwrap_or('\u{fffd}'))
                    .collect::<String>(),
            ),
        }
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
