//! The character classes of Python 3.11's regular expressions, which follow Unicode 14.0. A surrogate is in none.

use unicode_general_category::GeneralCategory::{self, *};
use unicode_general_category::get_general_category;

/// The first code point that is not ASCII.
const ASCII_END: u32 = 0x80;
/// What [`fold`] gives for a character that matches no ASCII one.
const NOT_ASCII: u8 = 0xff;

// These are the only characters outside ASCII that match an ASCII letter when case is ignored.
const LONG_S: u32 = 0x17f;
const KELVIN_SIGN: u32 = 0x212a;
const DOTTED_CAPITAL_I: u32 = 0x130;
const DOTLESS_I: u32 = 0x131;

fn category(code: u32) -> GeneralCategory {
    char::from_u32(code).map_or(Surrogate, get_general_category)
}

/// Whether a code point matches `\s`.
pub fn is_space(code: u32) -> bool {
    // Unlike Rust, Python counts ASCII's file, group, record and unit separators as space.
    let is_separator = matches!(code, 0x1c..=0x1f);
    is_separator || char::from_u32(code).is_some_and(char::is_whitespace)
}

/// Whether a code point matches `\d`.
pub fn is_digit(code: u32) -> bool {
    if code < ASCII_END {
        return (code as u8).is_ascii_digit();
    }
    category(code) == DecimalNumber
}

/// Whether a code point matches `\w`.
pub fn is_word(code: u32) -> bool {
    if code < ASCII_END {
        return (code as u8).is_ascii_alphanumeric() || code == u32::from(b'_');
    }
    let category = category(code);
    let is_letter = matches!(
        category,
        UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter
    );
    is_letter || matches!(category, DecimalNumber | LetterNumber | OtherNumber)
}

/// The small ASCII character that this one matches when case is ignored, or else a byte that matches nothing.
pub fn fold(code: u32) -> u8 {
    match code {
        ..ASCII_END => (code as u8).to_ascii_lowercase(),
        LONG_S => b's',
        KELVIN_SIGN => b'k',
        DOTTED_CAPITAL_I | DOTLESS_I => b'i',
        _ => NOT_ASCII,
    }
}
