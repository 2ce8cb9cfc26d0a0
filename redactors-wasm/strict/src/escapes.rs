//! Reads through backslash and percent escapes, and carries edits back to the escaped text.

use std::borrow::Cow;

use crate::edit::Edit;

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Escapes {
    Backslash = b'\\',
    Percent = b'%',
}

impl Escapes {
    pub fn decode(self, raw: &str) -> Cow<'_, str> {
        let (mut text, mut done) = (String::new(), 0);
        while let Some((at, c, length)) = self.next(raw, done) {
            text.reserve(raw.len() - done);
            text.push_str(&raw[done..at]);
            text.push(c);
            done = at + length;
        }
        if done == 0 {
            raw.into()
        } else {
            (text + &raw[done..]).into()
        }
    }

    /// Turns sorted, disjoint edits of the decoded text into edits of `raw`.
    pub fn restore(self, raw: &str, edits: &mut [Edit]) {
        if edits.is_empty() {
            return;
        }
        let (mut next, mut saved) = (self.next(raw, 0), 0);
        let mut place = |decoded: usize| {
            while let Some((at, c, length)) = next.filter(|(at, ..)| at - saved < decoded) {
                saved += length - c.len_utf8();
                next = self.next(raw, at + length);
            }
            decoded + saved
        };
        for edit in edits {
            edit.span = place(edit.span.start)..place(edit.span.end);
            if edit.with.contains('"') {
                edit.with = match self {
                    Self::Backslash => edit.with.replace('\\', r"\\").replace('"', "\\\"").into(),
                    Self::Percent => edit.with.replace('"', "%22").into(),
                };
            }
        }
    }

    /// Where the next escape is, what it stands for and how long it is.
    fn next(self, raw: &str, from: usize) -> Option<(usize, char, usize)> {
        memchr::memchr_iter(self as u8, &raw.as_bytes()[from..]).find_map(|offset| {
            let rest = &raw.as_bytes()[from + offset..];
            let (c, length) = if self == Self::Backslash {
                backslash(rest)?
            } else {
                percent(rest)?
            };
            Some((from + offset, c, length))
        })
    }
}

/// The JSON escape at the start. A lone surrogate reads as U+FFFD.
pub fn backslash(bytes: &[u8]) -> Option<(char, usize)> {
    let unit =
        |at: usize| hex(bytes.get(at..at + 6)?.strip_prefix(b"\\u")?).map(|unit| unit as u16);
    let c = match bytes.get(1)? {
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        same @ (b'"' | b'\\' | b'/') => char::from(*same),
        _ => {
            let c = char::decode_utf16([unit(0)?, unit(6).unwrap_or(0)])
                .next()?
                .unwrap_or('\u{fffd}');
            return Some((c, 6 * c.len_utf16()));
        }
    };
    Some((c, 2))
}

fn percent(bytes: &[u8]) -> Option<(char, usize)> {
    let byte =
        |n: usize| hex(bytes.get(3 * n..3 * n + 3)?.strip_prefix(b"%")?).map(|byte| byte as u8);
    let length = (byte(0)?.leading_ones() as usize).clamp(1, 4);
    let mut utf8 = [0; 4];
    for (n, slot) in utf8[..length].iter_mut().enumerate() {
        *slot = byte(n)?;
    }
    Some((
        str::from_utf8(&utf8[..length]).ok()?.chars().next()?,
        3 * length,
    ))
}

fn hex(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |sum, digit| {
        Some(sum * 16 + char::from(*digit).to_digit(16)?)
    })
}
