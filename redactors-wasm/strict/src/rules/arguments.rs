//! A secret that is an argument: of `curl -u`, or of a call whose first argument names it.

use super::{finder, is_word, run_end, tail};
use crate::edit::Edit;
use crate::names::{self, Kind};
use crate::policy::Policy;
use crate::values::{self, is_stand_in};

/// How far a command is read before a flag, and an argument after its start.
const REACH: usize = 512;

pub fn find(policy: &Policy, text: &str, edits: &mut Vec<Edit>) {
    let bytes = text.as_bytes();
    let flags = finder!(" -u ").find_iter(bytes).map(|at| at + 4);
    let flags = flags.chain(finder!(" --user ").find_iter(bytes).map(|at| at + 8));
    edits.extend(flags.filter_map(|start| login(text, start)));
    let calls = finder!("(\"")
        .find_iter(bytes)
        .chain(finder!("('").find_iter(bytes));
    edits.extend(calls.filter_map(|at| second_argument(policy, text, at + 1)));
}

fn within_reach(text: &str, start: usize) -> &str {
    &text[..text.floor_char_boundary(start + REACH)]
}

/// The password in `user:password`, or else the user: some APIs take their key as that.
fn login(text: &str, start: usize) -> Option<Edit> {
    let command = tail(&text[..start], REACH)
        .rsplit_once("curl ")?
        .1
        .replace("\\\n", "");
    if ["\n", " | ", "&&", "; "]
        .iter()
        .any(|end| command.contains(end))
    {
        return None;
    }
    let text = within_reach(text, start);
    let start = start + usize::from(text[start..].starts_with(['"', '\'']));
    let end = run_end(text, start, |byte| {
        !byte.is_ascii_whitespace() && !b"\"'`\\".contains(&byte)
    });
    let colon = start + text[start..end].find(':')?;
    let span = if colon + 1 == end {
        start..colon
    } else {
        colon + 1..end
    };
    (!is_stand_in(&text[span.clone()])).then(|| Edit::secret(span))
}

/// As in `getenv("API_KEY", "abc123")`. Words stay, since a list of names looks the same.
fn second_argument(policy: &Policy, text: &str, opening: usize) -> Option<Edit> {
    let text = within_reach(text, opening);
    let quote = text.as_bytes()[opening];
    let name = &text[opening + 1..run_end(text, opening + 1, |byte| is_word(byte) || byte == b'-')];
    let rest = text[opening + 1 + name.len()..]
        .strip_prefix(char::from(quote))?
        .strip_prefix(',')?;
    let rest = rest
        .trim_start_matches(' ')
        .strip_prefix(char::from(quote))?;
    let rest = values::after_scheme(rest).unwrap_or(rest);
    let (start, value) = (
        text.len() - rest.len(),
        rest.split_once(char::from(quote))?.0,
    );
    let is_secret = policy.kind(name) >= Kind::Likely
        && values::is_secret(Kind::Doubtful, value)
        && !names::is_directory(name, value)
        && !names::folded(value).starts_with(&names::folded(name));
    is_secret.then(|| Edit::secret(start..start + value.len()))
}
