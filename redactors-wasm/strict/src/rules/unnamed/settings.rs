//! Tells whether a suspect is the value of a setting or a flag whose name does not say that it is an id.

use super::{Candidate, last_name, sets_name_apart};
use crate::judge::{self, Suspect};
use crate::names::Kind;
use crate::rules::pairs::value::ends_line;
use crate::rules::scan::tail;

/// The letters of the short flags that commands give to passwords, keys and tokens.
const FLAG_LETTERS: &[u8] = b"pPkKtTwWaAX";
/// How many bytes above a value its block may say that it is a secret.
const BLOCK_REACH: usize = 300;

pub fn holds(candidate: &Candidate) -> bool {
    follows_flag(candidate) || follows_sign(candidate)
}

fn follows_flag(candidate: &Candidate) -> bool {
    let [.., b' ', b'-' | b'/', letter, b' '] = candidate.before.as_bytes() else {
        return false;
    };
    // A container or a commit may be named in hex after any flag.
    FLAG_LETTERS.contains(letter)
        && candidate.why != Suspect::Hex
        && !candidate.value().contains('/')
}

fn follows_sign(candidate: &Candidate) -> bool {
    let with_sign = candidate.before.trim_end();
    let Some(with_spaces) = with_sign.strip_suffix(['=', ':']) else {
        return false;
    };
    let with_name = with_spaces.trim_end();
    let name = last_name(with_name);
    let lead = &with_name[..with_name.len() - name.len()];

    let is_equals = with_sign.ends_with('=');
    let is_tight = with_name.len() + 1 == candidate.before.len();
    // `a:b` is no setting.
    let is_setting = (is_equals || !is_tight) && sets_name_apart(lead) && name.len() > 1;
    let says_nothing = || {
        judge::kind(name) == Kind::Plain
            && !judge::is_named_after_a_thing(name)
            && !judge::is_scrambled(name)
    };
    if !is_setting || !says_nothing() {
        return false;
    }

    // Code, logs and reports give ids all kinds of names. Environments and files of settings seldom hold one unannounced.
    let has_line_to_itself =
        !lead.contains(char::is_alphabetic) && ends_line(candidate.text, candidate.end);
    let is_passed_to_program = is_tight && (name.starts_with('-') || lead.ends_with('='));
    let is_variable =
        judge::is_variable_name(name) && !name.contains('-') && (is_tight || has_line_to_itself);
    candidate.why == Suspect::Password
        || is_passed_to_program
        || is_variable
        || (is_equals && has_line_to_itself)
        || is_value_of_secret(candidate, name)
}

/// Whether a name such as `value` is in a block about a secret, as in `resource "vault_secret" "db" { value = … }`.
fn is_value_of_secret(candidate: &Candidate, name: &str) -> bool {
    let above = tail(&candidate.text[..candidate.span.start], BLOCK_REACH);
    let block = above.rsplit("\n\n").next().unwrap_or(above);
    judge::is_content(name) && judge::mentions_secret(block)
}
