//! Character classes as Python 3.11 has them, which is by Unicode 14.0. A surrogate is in none.

use unicode_general_category::GeneralCategory::{self, *};
use unicode_general_category::get_general_category;

fn category(code: u32) -> GeneralCategory {
    char::from_u32(code).map_or(Surrogate, get_general_category)
}

pub fn is_space(code: u32) -> bool {
    matches!(code, 0x1c..=0x1f) || char::from_u32(code).is_some_and(char::is_whitespace)
}

pub fn is_digit(code: u32) -> bool {
    if code < 0x80 {
        (code as u8).is_ascii_digit()
    } else {
        category(code) == DecimalNumber
    }
}

pub fn is_word(code: u32) -> bool {
    if code < 0x80 {
        return (code as u8).is_ascii_alphanumeric() || code == u32::from(b'_');
    }
    let category = category(code);
    matches!(
        category,
        UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter
    ) || matches!(category, DecimalNumber | LetterNumber | OtherNumber)
}

/// The lowercase ASCII character that a caseless match takes this one for, or a byte that matches nothing.
pub fn fold(code: u32) -> u8 {
    match code {
        ..0x80 => (code as u8).to_ascii_lowercase(),
        0x17f => b's',
        0x212a => b'k',
        0x130 | 0x131 => b'i',
        _ => 0xff,
    }
}
