//! What the reader and the writer both know about JSON strings: which bytes need no escape, and how a code point
//! beyond U+FFFF is spelt as two `\uXXXX` escapes.

use std::ops::Range;

/// The first halves of UTF-16's pairs.
pub const HIGH_SURROGATES: Range<u32> = 0xd800..0xdc00;
/// The second halves of UTF-16's pairs.
pub const LOW_SURROGATES: Range<u32> = 0xdc00..0xe000;
/// The first code point that UTF-16 spells as a pair.
pub const FIRST_PAIRED: u32 = 0x10000;
/// Each half of a pair carries this many bits of the code point.
const BITS_PER_HALF: u32 = 10;

pub const BACKSPACE: u8 = 0x08;
pub const FORM_FEED: u8 = 0x0c;
/// The first byte after printable ASCII.
pub const DELETE: u8 = 0x7f;

/// How many bytes are tested at once, which is the width of a vector register.
const BLOCK_BYTES: usize = 16;

/// How many bytes at the start are printable ASCII other than `"` and `\`, and so are the same in JSON and out of it.
pub fn plain_prefix(bytes: &[u8]) -> usize {
    let (blocks, _) = bytes.as_chunks::<BLOCK_BYTES>();
    let plain_blocks = blocks.iter().take_while(|block| is_plain(block)).count();
    let in_blocks = plain_blocks * BLOCK_BYTES;

    let rest = bytes[in_blocks..].iter();
    in_blocks + rest.take_while(|&&byte| !is_special(byte)).count()
}

/// Tests a block without a branch, so that the compiler can use vector instructions.
#[inline]
fn is_plain(block: &[u8; BLOCK_BYTES]) -> bool {
    let mut any_special = false;
    for &byte in block {
        any_special |= is_special(byte);
    }
    !any_special
}

#[inline]
fn is_special(byte: u8) -> bool {
    !(b' '..DELETE).contains(&byte) | (byte == b'"') | (byte == b'\\')
}

/// The code point that a high and a low surrogate stand for.
pub fn join_surrogates(high: u32, low: u32) -> u32 {
    let high_bits = high - HIGH_SURROGATES.start;
    let low_bits = low - LOW_SURROGATES.start;
    FIRST_PAIRED + (high_bits << BITS_PER_HALF) + low_bits
}

/// The high and the low surrogate that stand for a code point beyond U+FFFF.
pub fn split_into_surrogates(code: u32) -> [u32; 2] {
    let bits = code - FIRST_PAIRED;
    let high_bits = bits >> BITS_PER_HALF;
    let low_bits = bits - (high_bits << BITS_PER_HALF);
    [
        HIGH_SURROGATES.start + high_bits,
        LOW_SURROGATES.start + low_bits,
    ]
}
