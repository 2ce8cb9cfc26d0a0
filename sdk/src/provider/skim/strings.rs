//! Finds the end of a JSON string with vector instructions, and checks the string on the way.

/// How many bytes are looked at in one step: as many as a `u32` has bits.
const BLOCK_BYTES: usize = 32;
/// The length of an escape such as `\ud83d`.
const UNIT_BYTES: usize = 6;

/// What a valid string turned out to be.
pub struct Scanned {
    /// The offset of its closing quote.
    pub end: usize,
    pub has_escapes: bool,
}

/// Scans the string whose content starts at this offset. `None` if it is not valid, as with half a surrogate pair.
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "simd128"))]
pub fn scan(json: &[u8], start: usize) -> Option<Scanned> {
    let mut has_escapes = false;
    let mut block_start = start;
    loop {
        let rest = json.get(block_start..)?;
        let bits = match rest.first_chunk() {
            Some(block) => Bits::of(block),
            None => Bits::of(&padded(rest)),
        };
        let usual_escapes = bits.usual_escapes();
        let mut stops = bits.special & !(usual_escapes | usual_escapes << 1);

        let mut next_block = block_start + BLOCK_BYTES;
        while stops != 0 {
            let position = stops.trailing_zeros();
            let stop = block_start + position as usize;
            match json.get(stop)? {
                b'"' => {
                    return Some(Scanned {
                        end: stop,
                        has_escapes: has_escapes || usual_escapes.trailing_zeros() < position,
                    });
                }
                b'\\' => has_escapes = true,
                _ => return None,
            }
            // A quote or a backslash inside the escape is no stop.
            let escape_end = stop + escape(&json[stop..])?.bytes;
            let passed = (escape_end - block_start) as u32;
            stops &= u32::MAX.checked_shl(passed).unwrap_or(0);
            next_block = next_block.max(escape_end);
        }
        has_escapes |= usual_escapes != 0;
        block_start = next_block;
    }
}

/// The text of a string's content, which [`scan`] has found valid.
pub fn unescape(mut content: &str) -> Option<String> {
    let mut text = String::with_capacity(content.len());
    while let Some(backslash) = memchr::memchr(b'\\', content.as_bytes()) {
        let escape = escape(&content.as_bytes()[backslash..])?;
        text.push_str(&content[..backslash]);
        text.push(escape.character);
        content = &content[backslash + escape.bytes..];
    }
    text.push_str(content);
    Some(text)
}

/// The last bytes of the JSON, and then NUL bytes, which no string may hold.
fn padded(rest: &[u8]) -> [u8; BLOCK_BYTES] {
    let mut block = [0; BLOCK_BYTES];
    block[..rest.len()].copy_from_slice(rest);
    block
}

/// Sets of a block's bytes. The lowest bit is the first byte.
#[derive(Default)]
struct Bits {
    /// Quotes, backslashes and control characters.
    special: u32,
    backslashes: u32,
    /// Quotes, and the letter `n`.
    usually_escaped: u32,
}

impl Bits {
    #[cfg(target_arch = "wasm32")]
    #[target_feature(enable = "simd128")]
    #[inline]
    fn of(block: &[u8; BLOCK_BYTES]) -> Self {
        use std::arch::wasm32::{u8x16_bitmask, u8x16_eq, u8x16_lt, u8x16_splat, u64x2, v128_or};

        let (words, _) = block.as_chunks::<8>();
        let mut bits = Self::default();
        for (half, pair) in words.chunks(2).enumerate() {
            let bytes = u64x2(u64::from_le_bytes(pair[0]), u64::from_le_bytes(pair[1]));
            let equal_to = |byte| u8x16_eq(bytes, u8x16_splat(byte));
            let placed = |found| u32::from(u8x16_bitmask(found)) << (16 * half);

            let controls = u8x16_lt(bytes, u8x16_splat(b' '));
            bits.special |= placed(v128_or(equal_to(b'"'), controls));
            bits.backslashes |= placed(equal_to(b'\\'));
            bits.usually_escaped |= placed(v128_or(equal_to(b'"'), equal_to(b'n')));
        }
        bits.special |= bits.backslashes;
        bits
    }

    /// The same for a component's native tests.
    #[cfg(not(target_arch = "wasm32"))]
    fn of(block: &[u8; BLOCK_BYTES]) -> Self {
        let mut bits = Self::default();
        for (index, &byte) in block.iter().enumerate() {
            bits.special |= u32::from(matches!(byte, b'"' | b'\\' | ..b' ')) << index;
            bits.backslashes |= u32::from(byte == b'\\') << index;
            bits.usually_escaped |= u32::from(matches!(byte, b'"' | b'n')) << index;
        }
        bits
    }

    /// The backslashes that surely start `\n` or `\"`, and so need no closer look.
    fn usual_escapes(&self) -> u32 {
        let surely_unescaped = self.backslashes & !(self.backslashes << 1);
        surely_unescaped & self.usually_escaped >> 1
    }
}

/// A character, and the length of its escape.
struct Escape {
    character: char,
    bytes: usize,
}

/// The escape with which the JSON starts.
#[inline(always)]
fn escape(json: &[u8]) -> Option<Escape> {
    let character = match json.get(1)? {
        b'n' => '\n',
        b'"' => '"',
        b'\\' => '\\',
        b't' => '\t',
        b'r' => '\r',
        b'/' => '/',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        _ => return unicode_escape(json),
    };
    Some(Escape {
        character,
        bytes: 2,
    })
}

/// One escape such as `\u00e9`, or the two of a surrogate pair.
fn unicode_escape(json: &[u8]) -> Option<Escape> {
    let units = json.chunks(UNIT_BYTES).map_while(code_unit);
    let character = char::decode_utf16(units).next()?.ok()?;
    Some(Escape {
        character,
        bytes: character.len_utf16() * UNIT_BYTES,
    })
}

fn code_unit(escape: &[u8]) -> Option<u16> {
    let digits: &[u8; 4] = escape.strip_prefix(br"\u")?.try_into().ok()?;
    let mut unit = 0;
    for &digit in digits {
        unit = unit << 4 | char::from(digit).to_digit(16)? as u16;
    }
    Some(unit)
}
