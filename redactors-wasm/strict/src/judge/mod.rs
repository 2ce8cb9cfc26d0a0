//! How the second algorithm decides that a value is a secret.
//!
//! Three things count: the kind of the value's `name`, how firmly the value is joined to that name, and how the value
//! itself `look`s. The less one of them says, the more the others must. With no name at all, it must be a
//! `suspect`.

mod label;
mod look;
mod name;
mod recent;
mod spelling;
mod stand_in;
mod suspect;

use crate::edit::is_marker;
use crate::names::{self, Kind};
use crate::values::{self, after_scheme};
pub use label::{is_content, mentions_secret};
pub use look::{Look, look};
pub use name::{STEMS, is_statement, is_variable_name};
pub use recent::kind;
pub use spelling::{has_few_words, is_scrambled};
pub use stand_in::is_placeholder;
pub use suspect::{
    LONGEST_SUSPECT, Suspect, is_in_suspect, is_named_after_a_thing, is_other_thing, is_round_key,
    suspect,
};

/// In a text, a shorter value is a flag or a letter of a menu.
const SHORTEST_IN_TEXT: usize = 2;

/// How a value stands to its name.
#[derive(Clone, Copy, PartialEq)]
pub enum Bond {
    /// It is a string in JSON, under that name.
    Data,
    /// It is assigned to the name, and is surely text: it is in quotes, or follows `NAME=` or a flag.
    Literal,
    /// It is assigned to the name without quotes, and so may be a variable, a type or a word of a sentence.
    Bare,
    /// It is only near the name: an argument, a fallback, a later word of the sentence.
    Near,
}

/// Whether a value is to be masked.
pub fn is_secret(name: &str, kind: Kind, value: &str, bond: Bond) -> bool {
    if kind == Kind::Listed && bond != Bond::Near {
        return !value.is_empty() && !is_marker(value);
    }
    if kind == Kind::Plain && bond == Bond::Data {
        return suspect::is_secret_under_plain_key(name, value);
    }
    if kind < Kind::Doubtful || (bond != Bond::Data && value.len() < SHORTEST_IN_TEXT) {
        return false;
    }
    let credential = after_scheme(value).unwrap_or(value);
    if credential.len() < value.len() && !credential.contains(' ') && bond != Bond::Near {
        return is_secret(name, Kind::Secret, credential, bond);
    }
    if bond != Bond::Near && value.contains('=') && name::is_cookie(name) && has_cookies(value) {
        return true;
    }

    if bond == Bond::Near && (value.len() < look::SHORTEST_PASSWORD || spelling::is_alphabet(value))
    {
        return false;
    }

    let look = look(credential);
    match (kind, bond) {
        _ if look == Look::StandIn => false,
        (Kind::Doubtful, _) if suspect(value) == Some(Suspect::Password) => true,
        (_, Bond::Near) if name == "key" && spelling::is_key_id(value) => false,
        // A cluster's messages name a secret so: `secret "db-login-8f7h2k9m4t" not found`.
        (_, Bond::Near) if name == "secret" && spelling::is_name_with_suffix(value) => false,
        (_, Bond::Bare) if name == "secrets" && spelling::is_name_with_suffix(value) => false,
        (Kind::Doubtful, Bond::Near) if is_one_word(name) || spelling::is_prefixed_id(value) => {
            false
        }
        (Kind::Doubtful, _) => look == Look::Random && !(may_look_up(name) && names_a_thing(value)),
        (Kind::Likely, Bond::Near) => look == Look::Random && !spelling::is_address(value),
        (Kind::Likely, Bond::Data) if look < Look::Password => is_opaque(name, value, look),
        (Kind::Likely, _) if look == Look::Words => {
            is_unusual(value) && is_chosen(name, value, bond)
        }
        (Kind::Likely, Bond::Literal) if look == Look::Odd => {
            value.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && !is_variable(value)
                && !spelling::is_ticker(value)
        }
        (Kind::Likely, _) => look >= Look::Password && !spelling::is_address(value),
        (_, Bond::Near) => look >= Look::Password,
        (_, Bond::Bare) => look >= Look::Password || (look == Look::Odd && !is_variable(value)),
        (_, Bond::Data | Bond::Literal) => look > Look::Words || is_chosen(name, value, bond),
    }
}

/// Whether a value that is ordinary words is still the credential, and not a label or a sentence about it.
pub fn is_chosen(name: &str, value: &str, bond: Bond) -> bool {
    let is_prose = value.contains(char::is_whitespace) && !stand_in::is_passphrase(name, value);
    !is_prose && !stand_in::is_label(name, value, bond)
}

/// Under `token` or `auth`, one word or a ticker is what is meant: a lexer's token, a currency, a way to log in.
fn is_opaque(name: &str, value: &str, look: Look) -> bool {
    let is_word = look == Look::Words && value.chars().all(char::is_alphanumeric);
    let is_meant = (is_word || spelling::is_ticker(value)) && !stand_in::is_made_up(value);
    !is_meant && is_chosen(name, value, Bond::Literal)
}

/// Whether words with dashes between are unlike a name, as `DEMO-48213` is.
pub fn is_unusual(value: &str) -> bool {
    let is_dashed = value.contains('-')
        && value
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    is_dashed && value.contains(char::is_alphabetic) && !values::is_name(value)
}

/// Whether a random value is as often what a thing is looked up by: a UUID, a hash, `orders/4f2a…`.
pub fn names_a_thing(value: &str) -> bool {
    spelling::is_uuid(value)
        || spelling::is_hash(value)
        || spelling::is_key_id(value)
        || spelling::starts_with_word(value)
        || spelling::is_address(value)
}

/// Whether a name is as often that of a key in a table or a queue.
fn may_look_up(name: &str) -> bool {
    is_one_word(name)
        || names::words(name)
            .split(' ')
            .any(name::is_key_of_either_kind)
}

fn is_one_word(name: &str) -> bool {
    let field = name.strip_prefix("self.").or(name.strip_prefix("this."));
    names::words(field.unwrap_or(name))
        .split_whitespace()
        .count()
        == 1
}

/// Whether a bare word with a digit in it reads as code, as `new_token2`, `password1` and `arg1` do.
fn is_variable(value: &str) -> bool {
    let stem = value.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_numbered = value.len() - stem.len() <= 1;
    let is_identifier = value.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_identifier
        && (value.contains('_') || value.len() < 6 || (is_numbered && kind(stem) > Kind::Plain))
}

/// Whether a value is a list such as `sid=abc; theme=dark`, with a cookie that is filled in.
fn has_cookies(value: &str) -> bool {
    let mut cookies = value.split(';').filter_map(|cookie| cookie.split_once('='));
    cookies.any(|(_, value)| look(value) != Look::StandIn)
}
