//! Small tools for moving through text, which the rules share.

use crate::edit::Span;

/// Where the run of wanted bytes that starts at `from` ends.
pub fn run_end(text: &str, from: usize, wanted: impl Fn(u8) -> bool) -> usize {
    let rest = text.as_bytes()[from..].iter();
    from + rest.take_while(|byte| wanted(**byte)).count()
}

/// Whether a byte can be part of an identifier.
pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Whether a byte can be part of a flag, a header's name or a vendor's key.
pub fn is_word_or_dash(byte: u8) -> bool {
    is_word(byte) | (byte == b'-')
}

pub fn ends_with_word(text: &str) -> bool {
    text.bytes().next_back().is_some_and(is_word)
}

/// Whether a character is of a script such as Thai or Chinese. Those are written without spaces, so their words touch
/// an address or a number.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{109f}' | '\u{2e80}'..='\u{d7ff}' | '\u{f900}'..='\u{ffef}' | '\u{20000}'..)
}

/// The start of a text, in at most `most` bytes.
pub fn head(text: &str, most: usize) -> &str {
    &text[..text.floor_char_boundary(most)]
}

/// The end of a text, in at most `most` bytes.
pub fn tail(text: &str, most: usize) -> &str {
    let start = text.ceil_char_boundary(text.len().saturating_sub(most));
    &text[start..]
}

/// Where the first digit is at or after `from`.
pub fn next_digit(text: &str, from: usize) -> Option<usize> {
    const CHUNK: usize = 16;

    // With no early exit inside a chunk, the compiler checks many bytes at once.
    let has_digit = |chunk: &[u8; CHUNK]| {
        let bytes = chunk.iter();
        bytes.fold(false, |any, byte| any | byte.is_ascii_digit())
    };
    let bytes = text.as_bytes();
    let (chunks, _) = bytes[from..].as_chunks();
    let clear_chunks = chunks.iter().take_while(|chunk| !has_digit(chunk)).count();

    let start = from + CHUNK * clear_chunks;
    let offset = bytes[start..].iter().position(u8::is_ascii_digit)?;
    Some(start + offset)
}

/// Passes over short words. No run of 15 visible bytes starts between `from` and the position that it returns.
fn skip_short_words(text: &str, from: usize) -> usize {
    // Wherever such a run starts, it fills one chunk.
    const CHUNK: usize = 8;
    const ONES: u64 = u64::from_le_bytes([0x01; CHUNK]);
    const HIGH_BITS: u64 = u64::from_le_bytes([0x80; CHUNK]);

    // Subtracting from all eight bytes at once sets a high bit that was clear only if some byte is a space or less.
    let has_space = |chunk: &[u8; CHUNK]| {
        let bytes = u64::from_le_bytes(*chunk);
        bytes.wrapping_sub(ONES * u64::from(b'!')) & !bytes & HIGH_BITS != 0
    };
    let (chunks, _) = text.as_bytes()[from..].as_chunks();
    let spaced_chunks = chunks.iter().take_while(|chunk| has_space(chunk)).count();
    from + CHUNK * spaced_chunks.saturating_sub(1)
}

/// The first run of at least `shortest` wanted bytes, at or after `from`. `shortest` is 15 or more, and only visible bytes are wanted.
pub fn next_long_run(
    text: &str,
    mut from: usize,
    shortest: usize,
    wanted: impl Fn(u8) -> bool,
) -> Option<Span> {
    loop {
        from = skip_short_words(text, from);
        let window = text.as_bytes().get(from..from + shortest)?;
        // Reading from the far end skips most of a window.
        match window.iter().rposition(|byte| !wanted(*byte)) {
            Some(gap) => from += gap + 1,
            None => return Some(from..run_end(text, from + shortest, wanted)),
        }
    }
}

/// A searcher for a literal text, which is built only once.
macro_rules! finder {
    ($needle:literal) => {{
        static FINDER: std::sync::LazyLock<memchr::memmem::Finder> =
            std::sync::LazyLock::new(|| memchr::memmem::Finder::new($needle));
        &*FINDER
    }};
}
pub(crate) use finder;
