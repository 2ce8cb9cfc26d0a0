//! What the three passes over a string share.
//!
//! A `Text` may hold lone surrogates, as a Python string may, so it is read as code points and not as `char`s.

use std::ops::Range;

use parity_sdk::canonical::Text;

/// Ranges of bytes in rising order, each with what replaces it, as `Text::replace` takes them.
pub type Edits = Vec<(Range<usize>, &'static str)>;

/// Where the run of wanted code points that starts at `at` ends.
pub fn run_end(text: &Text, mut at: usize, wanted: impl Fn(u32) -> bool) -> usize {
    while let Some((code, length)) = text.code_at(at)
        && wanted(code)
    {
        at += length;
    }
    at
}

/// Where the run of wanted code points that ends at `at` starts.
pub fn run_start(text: &Text, mut at: usize, wanted: impl Fn(u32) -> bool) -> usize {
    while let Some((code, length)) = text.code_before(at)
        && wanted(code)
    {
        at -= length;
    }
    at
}

/// Whether a code point is one of these ASCII characters.
pub fn is_one_of(code: u32, ascii: &[u8]) -> bool {
    ascii.iter().any(|&byte| u32::from(byte) == code)
}
