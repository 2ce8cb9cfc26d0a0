//! How much a value looks like a secret, whatever its name is.

use super::spelling::{self, Spelling};
use super::stand_in;

/// Each look is more like a secret than the one before.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Look {
    /// It stands where a secret could, and is none: `${API_KEY}`, `your-key-here`, `none`, a path, a version.
    StandIn,
    /// It is ordinary words, names or numbers: `swordfish`, `SHOP-1482`, `sha256`.
    Words,
    /// It has a digit or a sign where words have none: `hunter2`, `p@ss`.
    Odd,
    /// It is odd in the way of passwords, and long enough for one: `Summer2024!`.
    Password,
    /// A machine drew it.
    Random,
}

pub const SHORTEST_PASSWORD: usize = 8;
const SHORTEST_RANDOM: usize = 16;
/// A value with spaces and more words than this is a sentence, whatever is in it.
const MOST_WORDS: usize = 4;
/// The signs that people put into passwords, and not into names.
const PASSWORD_SIGNS: [char; 9] = ['!', '@', '#', '$', '%', '^', '&', '*', '?'];
/// The signs of code and of regular expressions.
const CODE_SIGNS: [char; 11] = ['(', ')', '[', ']', '{', '}', '<', '>', '\\', '|', '`'];

pub fn look(value: &str) -> Look {
    let value = value.trim();
    if stand_in::is_reference(value) {
        return Look::StandIn;
    }
    if value.contains(char::is_whitespace) {
        return look_of_phrase(value);
    }

    let spelling = Spelling::of(value);
    let has_code_signs = value.contains(CODE_SIGNS);
    if spelling::is_uuid(value) {
        return Look::Random;
    }
    if spelling.is_scrambled() && !has_code_signs && !stand_in::is_file(value) {
        let is_in_key = |c: char| c.is_ascii_alphanumeric() || "+/=_-.~".contains(c);
        let is_key = value.len() >= SHORTEST_RANDOM && value.chars().all(is_in_key);
        return if is_key { Look::Random } else { Look::Password };
    }
    if stand_in::is_filled_in_elsewhere(value) {
        return Look::StandIn;
    }

    let has_sign = value.contains(PASSWORD_SIGNS) && spelling.letters > 0;
    if !has_sign && spelling.odd_numbers == 0 {
        return Look::Words;
    }
    let is_compound = value.contains(['_', '.', '/', ':', '=', ',', '-']);
    let is_password = if has_sign {
        spelling.digits > 0
    } else {
        !is_compound && spelling.digits >= 2 && value.contains(char::is_lowercase)
    };
    if is_password && value.len() >= SHORTEST_PASSWORD && !has_code_signs {
        Look::Password
    } else {
        Look::Odd
    }
}

fn look_of_phrase(phrase: &str) -> Look {
    if stand_in::is_filled_in_elsewhere(phrase) {
        return Look::StandIn;
    }
    let mut words = phrase.split_whitespace();
    let is_short = words.clone().nth(MOST_WORDS).is_none();
    if is_short && words.any(|word| look(word) >= Look::Password) {
        Look::Odd
    } else {
        Look::Words
    }
}
