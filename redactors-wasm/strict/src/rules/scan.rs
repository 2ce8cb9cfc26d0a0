//! Small tools for moving through text, which the rules share.

use aho_corasick::automaton::Automaton;
use aho_corasick::dfa::DFA;
use aho_corasick::{Input, MatchKind};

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

/// A searcher for several literal texts at once.
pub struct Needles(DFA);

impl Needles {
    pub fn new<'a>(needles: impl IntoIterator<Item = &'a str>) -> Self {
        Self::build(needles, false)
    }

    pub fn in_any_case(needles: &[&str]) -> Self {
        Self::build(needles.iter().copied(), true)
    }

    fn build<'a>(needles: impl IntoIterator<Item = &'a str>, ignores_case: bool) -> Self {
        let automaton = DFA::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .ascii_case_insensitive(ignores_case)
            .prefilter(false)
            .build(needles);
        Self(automaton.expect("a few short needles fit any limit"))
    }

    /// The first needle at or after `from`.
    pub fn find(&self, text: &str, from: usize) -> Option<Span> {
        let found = self.0.try_find(&Input::new(text).range(from..)).ok()??;
        Some(found.range())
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
pub(super) use finder;
