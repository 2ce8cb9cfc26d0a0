//! Email addresses.

use super::{finder, is_unspaced};
use crate::edit::{EMAIL, Edit, Span};
use crate::escapes;

/// As in `icon@2x.png`.
const FILE_ENDINGS: &[&str] = &[
    "png", "jpg", "jpeg", "gif", "svg", "webp", "js", "ts", "css", "json", "service",
];

pub fn find(text: &str, edits: &mut Vec<Edit>) {
    let signs = memchr::memchr_iter(b'@', text.as_bytes()).map(|at| at..at + 1);
    let wide_signs = finder!("＠")
        .find_iter(text.as_bytes())
        .map(|at| at..at + '＠'.len_utf8());
    edits.extend(
        signs
            .chain(wide_signs)
            .filter_map(|sign| address(text, sign))
            .map(|span| Edit::new(span, EMAIL)),
    );
}

fn is_letter(c: char) -> bool {
    (c.is_alphanumeric() && !is_unspaced(c)) || matches!(c, '\u{300}'..='\u{36f}')
}

fn address(text: &str, sign: Span) -> Option<Span> {
    let local = local_part(&text[..sign.start]);
    let domain = domain(&text[sign.end..])?;
    (!local.is_empty() && local != "git").then(|| sign.start - local.len()..sign.end + domain.len())
}

fn local_part(before: &str) -> &str {
    let mut start = before
        .trim_end_matches(|c| is_letter(c) || "._+-".contains(c))
        .len();
    if let Some(name) = before[..start]
        .strip_suffix('\'')
        .filter(|name| name.ends_with(['o', 'O', 'd', 'D']))
    {
        start = name.trim_end_matches(|c| is_letter(c) || c == '.').len();
    }
    // The letter of `\n` and the digits of `%20` are not the start of an address.
    if before[..start].ends_with('\\') {
        start +=
            escapes::backslash(&before.as_bytes()[start - 1..]).map_or(0, |(_, length)| length - 1);
    } else if before[..start].ends_with('%') && before[start..].starts_with(['0', '2', '3']) {
        start = before.ceil_char_boundary(start + 2);
    }
    before[start..].trim_start_matches(['.', '+', '-'])
}

fn domain(after: &str) -> Option<&str> {
    let run = after
        .split(|c| !is_letter(c) && c != '.' && c != '-')
        .next()?;
    let mut domain = run.split("..").next()?;
    // What follows the last label that could be a top-level one is not part of it.
    loop {
        let (rest, last) = domain
            .rsplit_once('.')
            .filter(|(rest, _)| !rest.is_empty())?;
        let top = if last.starts_with("xn--") {
            last
        } else {
            last.split(|c: char| c == '-' || c.is_numeric()).next()?
        };
        if top.len() >= 2 {
            let is_version = rest
                .split(['.', '-'])
                .take(2)
                .filter(|label| label.parse::<u32>().is_ok())
                .count()
                == 2;
            return (!is_version && !FILE_ENDINGS.contains(&top))
                .then(|| &after[..rest.len() + 1 + top.len()]);
        }
        domain = rest;
    }
}
