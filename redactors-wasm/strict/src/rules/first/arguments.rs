//! Finds a secret that is an argument: of `curl -u`, or of a function whose first argument names it.

use crate::edit::{Edit, Span};
use crate::names::{self, Kind};
use crate::policy::Policy;
use crate::rules::scan::{finder, is_word_or_dash, run_end, tail};
use crate::values::{self, is_stand_in};

/// How many bytes are read of the command before a flag, and of an argument.
const REACH: usize = 512;
/// What ends one command of a shell script and starts another.
const COMMAND_ENDS: [&str; 4] = ["\n", " | ", "&&", "; "];

pub fn find(policy: &Policy, text: &str, edits: &mut Vec<Edit>) {
    for flag in [finder!(" -u "), finder!(" --user ")] {
        for at in flag.find_iter(text.as_bytes()) {
            let secret = curl_login(text, at + flag.needle().len());
            edits.extend(secret.map(Edit::secret));
        }
    }
    for opening in [finder!("(\""), finder!("('")] {
        for at in opening.find_iter(text.as_bytes()) {
            let secret = second_argument(policy, text, at + 1);
            edits.extend(secret.map(Edit::secret));
        }
    }
}

/// The text, cut off where an argument that starts at `start` is no longer read.
fn within_reach(text: &str, start: usize) -> &str {
    &text[..text.floor_char_boundary(start + REACH)]
}

/// Whether a text ends in the middle of a `curl` command.
fn ends_inside_curl(text: &str) -> bool {
    let Some((_, arguments)) = tail(text, REACH).rsplit_once("curl ") else {
        return false;
    };
    let unwrapped = arguments.replace("\\\n", "");
    !COMMAND_ENDS.iter().any(|end| unwrapped.contains(end))
}

/// The password of the `user:password` at `start`. With no password it is the user, which some APIs take as their key.
fn curl_login(text: &str, mut start: usize) -> Option<Span> {
    if !ends_inside_curl(&text[..start]) {
        return None;
    }
    let text = within_reach(text, start);
    if text[start..].starts_with(['"', '\'']) {
        start += 1;
    }

    let is_in_login = |byte: u8| !byte.is_ascii_whitespace() && !b"\"'`\\".contains(&byte);
    let end = run_end(text, start, is_in_login);
    let colon = start + text[start..end].find(':')?;
    let password = colon + 1..end;
    let secret = if password.is_empty() {
        start..colon
    } else {
        password
    };

    if is_stand_in(&text[secret.clone()]) {
        return None;
    }
    Some(secret)
}

/// The value in `getenv("API_KEY", "abc123")`, given where the first quote is.
///
/// A value that is ordinary words stays, since a list of names looks the same.
fn second_argument(policy: &Policy, text: &str, first_quote: usize) -> Option<Span> {
    let text = within_reach(text, first_quote);
    let quote = char::from(text.as_bytes()[first_quote]);
    let name_end = run_end(text, first_quote + 1, is_word_or_dash);
    let name = &text[first_quote + 1..name_end];

    let after_comma = text[name_end..].strip_prefix(quote)?.strip_prefix(',')?;
    let after_quote = after_comma.trim_start_matches(' ').strip_prefix(quote)?;
    let rest = values::after_scheme(after_quote).unwrap_or(after_quote);
    let (value, _) = rest.split_once(quote)?;

    let repeats_name = || names::folded(value).starts_with(&names::folded(name));
    let is_secret = policy.kind(name) >= Kind::Likely
        && values::is_secret(Kind::Doubtful, value)
        && !names::is_directory(name, value)
        && !repeats_name();
    let start = text.len() - rest.len();
    is_secret.then_some(start..start + value.len())
}
