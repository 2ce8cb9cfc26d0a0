//! Finds a secret that no sign joins to its name, later in the same statement or sentence.
//!
//! Little ties such a value to the name, so it has to look like a secret by itself.

use super::value::{self, after_spaces};
use super::{Name, assigned};
use crate::judge::{self, Bond};
use crate::names::{self, Kind};
use crate::rules::scan::{ends_with_word, head};
use crate::values;

/// How many bytes after a name a value may start.
const REACH: usize = 160;
/// How many strings of a statement are read after a name, and within how many brackets.
const MOST_STRINGS: usize = 5;
const DEEPEST: usize = 5;
/// How many words of a sentence are read after a name.
const MOST_WORDS: usize = 9;
/// The words of a sentence after which a value comes.
const LINKS: &[&str] = &[
    "is",
    "was",
    "to",
    "as",
    "be",
    "now",
    "are",
    "ist",
    "es",
    "est",
    "by",
    "BY",
    "/",
    "-",
    "–",
    "—",
    "--body",
    "--value",
    "--secret-string",
    "-b",
];
/// What leads from a name in code to a value that stands for it or is compared with it.
const OPERATORS: &[&str] = &["||", "??", "?:", "or ", "==", "!=", "->", ")", "("];

/// How the names of functions and keywords end that take a password among other things.
const LOGINS: &[&str] = &[
    "login",
    "authenticate",
    "connect",
    "connection",
    "_bind",
    "_bind_s",
    "identified",
    "securestring",
    "pdo",
    "mysqli",
    "btoa",
    "b64encode",
    "toCharArray",
];
/// The modules whose functions all take a password.
const PASSWORD_HASHERS: &[&str] = &["bcrypt.", "scrypt.", "argon2."];

/// Whether a name that says nothing by itself takes a password, as `login("ana", …)` and `IDENTIFIED BY …` do.
pub fn takes_a_login(name: &str) -> bool {
    let ends_with = |ending: &&str| {
        let start = name.len().saturating_sub(ending.len());
        name.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes())
    };
    LOGINS.iter().any(ends_with)
        || PASSWORD_HASHERS
            .iter()
            .any(|module| name.starts_with(module))
}

/// Whether a word is a user whose password is often given right after it, as in `admin / …`.
pub fn is_usual_user(word: &str) -> bool {
    matches!(word, "admin" | "root")
}

pub fn find(name: &mut Name) {
    if name.kind < Kind::Doubtful {
        return;
    }
    let text = name.text;
    let end = name.end();
    let next = after_spaces(text, end);
    let rest = &text[next..];
    let is_quoted = text[name.span.end..end].contains(['"', '\'']);

    if text[end..].starts_with('(') {
        find_in_arguments(name, end);
    } else if is_quoted && rest.starts_with(',') {
        find_next_argument(name, next + 1);
    } else if OPERATORS.iter().any(|operator| rest.starts_with(operator)) {
        find_in_statement(name, next, usize::from(rest.starts_with(')')) * 2);
    } else if next > end || rest.starts_with(',') {
        find_in_sentence(name, end);
    }
}

/// Finds the secret in `setPassword("…")` and in `BasicAuth("ana", "…")`.
fn find_in_arguments(name: &mut Name, bracket: usize) {
    let function = name.written.rsplit('.').next().unwrap_or_default();
    let words = names::words(function);
    if words.starts_with("set ") || words.starts_with("with ") {
        let first = value::quoted(name.text, bracket + 1);
        if let Some(first) = first.filter(|first| name.text[first.end..].starts_with(')')) {
            name.judge(first.inside, Bond::Literal);
            return;
        }
    }
    find_in_statement(name, bracket, 0);
}

/// Finds the secret in `define("DB_PASSWORD", "…")`. It must be odd, since a list of names looks the same.
fn find_next_argument(name: &mut Name, after_comma: usize) {
    let text = name.text;
    let start = text.len() - text[after_comma..].trim_start().len();
    match value::quoted(text, start) {
        // The name was a value itself, and the next member has begun.
        Some(quoted) if text[quoted.end..].starts_with(':') => {}
        Some(quoted) => {
            let is_loose = name.kind == Kind::Listed;
            let credential = values::after_scheme(&text[quoted.inside.clone()]);
            let start =
                credential.map_or(quoted.inside.start, |rest| quoted.inside.end - rest.len());
            let kind = if credential.is_some() {
                Kind::Secret
            } else {
                name.kind
            };
            name.judge_as(
                kind,
                start..quoted.inside.end,
                if is_loose { Bond::Near } else { Bond::Bare },
            );
        }
        None => find_in_statement(name, after_comma, 0),
    }
}

/// Looks at each string from `from` to the end of the statement, which is `depth` brackets further out.
pub fn find_in_statement(name: &mut Name, from: usize, mut depth: usize) {
    if name.kind < Kind::Doubtful {
        return;
    }
    let text = name.text;
    let limit = from + head(&text[from..], REACH).len();
    let outer_depth = depth;
    let mut at = from;
    let mut strings = 0;

    while at < limit && strings < MOST_STRINGS && depth <= DEEPEST {
        match text.as_bytes()[at] {
            b'"' | b'\'' if !ends_with_word(&text[..at]) || text[..at].ends_with(['b', 'r']) => {
                let Some(quoted) = value::quoted(text, at) else {
                    return;
                };
                let lead = text[from..at].trim_end_matches([' ', 'b', 'r']);
                if !has_own_name(lead) {
                    name.judge_as(kind_of_string(name, lead), quoted.inside, Bond::Near);
                }
                at = quoted.end;
                strings += 1;
                continue;
            }
            b'(' | b'[' => depth += 1,
            b')' | b']' if depth == 0 => return,
            b')' | b']' => depth -= 1,
            b',' if depth == 0 => return,
            b'\n' if depth <= outer_depth => return,
            b'{' if text[after_spaces(text, at + 1)..].starts_with(['"', '\'']) => {}
            b';' | b'{' | b'}' | b'#' => return,
            _ => {}
        }
        at += 1;
    }
}

/// Whether the string after `lead` is a keyword argument, which its own name speaks for.
fn has_own_name(lead: &str) -> bool {
    let Some(before_sign) = lead.strip_suffix(['=', ':']) else {
        return false;
    };
    let name = before_sign.trim_end();
    ends_with_word(name) && !name.ends_with("default") && !name.ends_with("fallback")
}

/// What goes with `pw` is a password, and so is what follows a user's name under `auth` or `credentials`.
fn kind_of_string(name: &Name, lead: &str) -> Kind {
    let written = name.written.to_ascii_lowercase();
    let is_login = !written.contains("token") && lead.trim_end().ends_with(',');
    let is_password = ["pw", "pass", "password"]
        .iter()
        .any(|ending| written.ends_with(ending));
    if name.kind == Kind::Likely && (is_login || is_password) {
        Kind::Secret
    } else {
        name.kind
    }
}

/// Finds the secret in `password S`, in `| password | S |` and in `the password for staging is S`.
fn find_in_sentence(name: &mut Name, mut at: usize) {
    let text = name.text;
    let limit = at + REACH;
    let mut previous = "";

    for position in 0..MOST_WORDS {
        let rest = text[at..].trim_start_matches([' ', '\t', '|', '│', '*', ',']);
        at = text.len() - rest.len();
        if rest.starts_with(['\n', '\r']) && previous.ends_with(':') {
            // The sentence announces what is on the next line.
            let below = rest.trim_start().trim_start_matches("```").trim_start();
            return assigned::find_value(name, text.len() - below.len(), Bond::Near);
        }
        if at > limit || rest.is_empty() || rest.starts_with(['\n', '\r']) {
            return;
        }

        let word = at..at + rest.find(char::is_whitespace).unwrap_or(rest.len());
        name.pass_over(&word);
        let link = Link {
            word: previous,
            is_next_to_name: position <= 1,
        };
        let is_linked = position == 0 || LINKS.contains(&previous) || previous.ends_with(':');
        if is_linked && judge_word(name, at, link) {
            return;
        }

        previous = &text[word.clone()];
        // Where the name comes again, the search starts anew.
        if previous.ends_with(['.', ';', '?', '!', '=']) || previous == name.written {
            return;
        }
        at = word.end;
    }
}

/// What stands before a word of a sentence that may be a value.
#[derive(Clone, Copy)]
struct Link<'a> {
    /// It is empty if the value follows the name itself.
    word: &'a str,
    is_next_to_name: bool,
}

/// Masks the word or the string at `start` if it is the name's secret, and says whether it is.
fn judge_word(name: &mut Name, start: usize, link: Link) -> bool {
    let text = name.text;
    let is_stated = link.is_next_to_name && link.word == "is";
    let kind = kind_in_sentence(name, link);

    if let Some(quoted) = value::quoted(text, start) {
        let is_sql = link.is_next_to_name && matches!(name.written, "PASSWORD" | "IDENTIFIED");
        let is_literal = is_sql || (is_stated && !text[start..].starts_with('`'));
        return name.judge_as(
            kind,
            quoted.inside,
            if is_literal {
                Bond::Literal
            } else {
                Bond::Near
            },
        );
    }

    let span = value::bare(text, start);
    let word = &text[span.clone()];
    let ends_sentence =
        value::ends_line(text, span.end) || text[span.end..].starts_with(['.', ',']);
    let is_own_word =
        is_stated && is_the_writers(name) && ends_sentence && !assigned::is_remark(word);
    let is_bearer_token =
        link.word.is_empty() && name.written == "Bearer" && judge::is_unusual(word);
    let bond = if is_own_word || is_bearer_token {
        Bond::Literal
    } else if is_stated && word.contains(char::is_numeric) && !is_adjective(word) {
        Bond::Bare
    } else {
        Bond::Near
    };
    let is_look_up_key = name.kind == Kind::Doubtful && judge::names_a_thing(word);
    !value::is_expression(word) && !is_look_up_key && name.judge_as(kind, span, bond)
}

/// Whether a word describes a secret, as `4096-bit` and `base64-encoded` do.
fn is_adjective(word: &str) -> bool {
    let halves = word.rsplit_once('-');
    halves.is_some_and(|(_, last)| last.bytes().all(|byte| byte.is_ascii_lowercase()))
}

/// A sentence says more than its name alone: `the key is …`, `the credentials are admin / …`.
fn kind_in_sentence(name: &Name, link: Link) -> Kind {
    let written = name.written.to_ascii_lowercase();
    let is_login = ["cred", "pass", "pw", "login"]
        .iter()
        .any(|start| written.starts_with(start));
    match name.kind {
        Kind::Likely if is_login && !link.word.is_empty() => Kind::Secret,
        Kind::Doubtful if written == "key" => Kind::Likely,
        kind => kind,
    }
}

/// Whether the sentence is about "my password" or "our password".
fn is_the_writers(name: &Name) -> bool {
    matches!(name.word_before(), "my" | "My" | "our" | "Our")
}
