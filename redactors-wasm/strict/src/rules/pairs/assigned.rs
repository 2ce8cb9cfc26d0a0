//! Finds the value that a sign joins to a name: `name = value`, `name: value`, `--name value` and `<name>value`.

use super::value::{self, after_spaces, ends_line};
use super::{Name, block, near};
use crate::edit::{Edit, NUMBER, Span};
use crate::judge::{self, Bond, Look};
use crate::names::{self, Kind};
use crate::rules::scan::{head, is_word, run_end, tail};
use crate::values;

/// The signs that assign. One that starts like another comes before it.
#[rustfmt::skip]
const SIGNS: &[&str] = &[":=", "=>", "?=", "||=", "??=", "<-", ":**", "=", ":", "：", "是", "为"];
/// What starts like a sign, and assigns nothing.
const OTHER_SIGNS: &[&str] = &["::", "==", "://", "=~"];
/// How many bytes a type may have between a name and its `=`.
const LONGEST_TYPE: usize = 60;
/// How far above a setting the header of its section is looked for.
const SECTION_REACH: usize = 400;
const SHORTEST_NUMBER: usize = 4;
/// Words that say something about a password, or follow a flag in a sentence about it.
#[rustfmt::skip]
const REMARKS: &[&str] = &[
    "wrong", "incorrect", "invalid", "correct", "valid", "expired", "weak", "strong", "set", "secure", "safe", "gone",
    "lost", "changed", "compromised", "to", "is", "or", "and", "for", "flag", "flags", "option", "options", "argument",
    "if", "with", "when", "instead", "can", "in", "the", "a", "as", "on", "was", "will", "must", "not", "ok", "failed",
    "unchanged", "updated", "provided", "found", "present", "accepted", "rejected", "denied", "arg", "name", "file", "from",
];

/// Returns whether the name has a sign after it, whatever its value turns out to be.
pub fn find(name: &mut Name) -> bool {
    let text = name.text;
    let end = name.end();
    if name.before.ends_with('<') && name.span.end == end {
        return find_in_element(name);
    }
    if name.before.ends_with("${") && text[end..].starts_with([':', '-', '=']) {
        let start = run_end(text, end, |byte| b":-=".contains(&byte));
        let is_error_message = text[start..].starts_with(['?', '+']);
        if !is_error_message {
            let fallback = start..run_end(text, start, |byte| !b"}\n".contains(&byte));
            name.judge(fallback, Bond::Literal);
        }
        return true;
    }

    let at = after_spaces(text, end);
    let rest = &text[at..];
    if OTHER_SIGNS.iter().any(|sign| rest.starts_with(sign)) {
        return false;
    }
    if let Some(sign) = SIGNS.iter().find(|sign| rest.starts_with(**sign)) {
        let is_tight = at == end && !rest[sign.len()..].starts_with([' ', '\t']);
        find_after_sign(name, sign, at + sign.len(), is_tight);
        return true;
    }
    if at == end + 1 && is_set_by_space(name) && !rest.starts_with('-') {
        let bond = if name.is_flag() {
            Bond::Literal
        } else {
            Bond::Bare
        };
        find_value(name, at, bond);
        return true;
    }
    if let Some(start) = after_type(text, end) {
        find_value(name, after_spaces(text, start), Bond::Bare);
        return true;
    }
    false
}

/// Whether a space alone joins this name to its value, as after a flag, `ENV` or `#define`.
fn is_set_by_space(name: &Name) -> bool {
    let is_declared = matches!(name.word_before(), "define" | "ENV" | "setenv" | "setx");
    name.span.end == name.end() && (name.is_flag() || is_declared)
}

fn find_after_sign(name: &mut Name, sign: &str, sign_end: usize, is_tight: bool) {
    let text = name.text;
    let is_setting = sign == "=" && name.span.end + 1 == sign_end && takes_literal(name);
    if is_setting && !is_tight {
        // After `NAME=`, a space means that the value is empty.
        let next = value::bare(text, after_spaces(text, sign_end));
        if !text[next.clone()].trim_end_matches('=').contains('=') {
            find_value(name, next.start, Bond::Near);
        }
        return;
    }

    let start = after_spaces(text, sign_end);
    if sign == ":"
        && let Some(after_equals) = after_type(text, start).filter(|_| !is_tight)
    {
        return find_value(name, after_spaces(text, after_equals), Bond::Bare);
    }
    if block::opens_at(text, start) {
        return block::find_below(name, start);
    }
    let bond = if is_setting || !sign.is_ascii() {
        Bond::Literal
    } else {
        Bond::Bare
    };
    find_value(name, start, bond);
}

/// Whether what follows `name=` is text even without quotes: in an environment, a flag, a query or a list of settings.
fn takes_literal(name: &Name) -> bool {
    let is_in_list = name.before.ends_with([';', '=']) || name.is_in_query();
    let is_property =
        name.starts_line() && name.written.contains('.') && !name.written.starts_with("self.");
    judge::is_variable_name(name.written)
        || name.written.starts_with('-')
        || is_in_list
        || is_property
}

/// Where the `=` ends in `NAME: Type = value`, `name string = value`, `Name { get; } = value` or `name[] = value`.
fn after_type(text: &str, from: usize) -> Option<usize> {
    let near = head(&text[from..], LONGEST_TYPE);
    if near.starts_with(" { get;") {
        return Some(from + near.find("} =")? + "} =".len());
    }
    let length = run_end(near, 0, |byte| {
        is_word(byte) || b" &'[]<>|?.*:".contains(&byte)
    });
    let written = near[..length].trim().trim_start_matches("As ");
    let is_type = !written.is_empty() && (written.contains(['&', '|']) || !written.contains(' '));
    let is_assigned = near[..length].ends_with(' ') && near[length..].starts_with("= ");
    (is_type && is_assigned).then_some(from + length + 1)
}

/// Finds the text of `<name>value</name>`. Returns whether the name opens such an element.
fn find_in_element(name: &mut Name) -> bool {
    let text = name.text;
    let Some(offset) = head(&text[name.span.end..], LONGEST_TYPE).find('>') else {
        return false;
    };
    let after_tag = text[name.span.end + offset + 1..].trim_start();
    let content = after_tag.strip_prefix("<![CDATA[").unwrap_or(after_tag);
    let start = text.len() - content.len();
    let length = content.find('<').unwrap_or(content.len());
    name.pass_over(&(start..start + length));

    let is_closed = content[length..]
        .strip_prefix("</")
        .is_some_and(|rest| rest.starts_with(name.written));
    if is_closed {
        let value = content[..length].trim_end().trim_end_matches("]]>");
        name.judge(start..start + value.len(), Bond::Literal);
    }
    is_closed
}

/// Reads the value at `start`, and masks it if it is a secret. `bond` holds for one without quotes.
pub fn find_value(name: &mut Name, start: usize, bond: Bond) {
    let text = name.text;
    let is_cookie_header = name.written.to_ascii_lowercase().ends_with("cookie");
    if let Some(quoted) = value::quoted(text, start) {
        let inside = quoted.inside;
        name.pass_over(&inside);
        if value::is_between_strings(&text[inside.clone()]) || name.is_in_query() {
            return;
        }
        // Prose puts any word in backticks.
        let is_code_span = text[start..].starts_with('`');
        let bond = match bond {
            Bond::Near => Bond::Near,
            _ if is_code_span => Bond::Bare,
            _ => Bond::Literal,
        };
        if !name.judge(inside, bond) {
            near::find_in_statement(name, quoted.end, 0);
        }
        return;
    }
    if is_cookie_header && text[value::bare(text, start)].contains('=') {
        let end = run_end(text, start, |byte| !b"\r\n\"'\\".contains(&byte));
        name.judge(start..end, Bond::Literal);
        return;
    }

    if let Some(credential) = values::after_scheme(&text[start..]) {
        let span = value::bare(text, text.len() - credential.len());
        let is_header = name.written.to_ascii_lowercase().ends_with("authorization")
            && !is_in_sentence(text, &span);
        name.judge_as(
            Kind::Secret,
            span,
            if is_header { Bond::Literal } else { Bond::Bare },
        );
        return;
    }
    let mut span = value::bare(text, start);
    name.pass_over(&span);
    if let Some(credential) = after_own_scheme(name, &span) {
        return name.mask(credential);
    }
    if name.is_in_query() {
        let length = text[span.clone()]
            .find(['&', '#'])
            .filter(|length| judge::look(&text[start..start + length]) < Look::Odd);
        span.end = length.map_or(span.end, |length| start + length);
    }
    if !judge_bare(name, span, bond) {
        near::find_in_statement(name, start, 0);
    }
}

/// The credential in `Authorization: Splunk …`, given the first word. Any vendor may make up a scheme.
fn after_own_scheme(name: &mut Name, scheme: &Span) -> Option<Span> {
    let text = name.text;
    let is_word = text[scheme.clone()]
        .bytes()
        .all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
    let is_header = name.written.to_ascii_lowercase().ends_with("authorization");
    if !is_header || !is_word || !text[scheme.end..].starts_with(' ') {
        return None;
    }
    let credential = value::bare(text, scheme.end + 1);
    name.pass_over(&credential);
    (judge::look(&text[credential.clone()]) >= Look::Password).then_some(credential)
}

/// Masks a value without quotes if it is a secret, and says whether it is.
fn judge_bare(name: &mut Name, span: Span, bond: Bond) -> bool {
    let text = name.text;
    let value = &text[span.clone()];
    if value.is_empty() || names::is_directory(name.written, value) {
        return false;
    }
    if value.bytes().all(|byte| byte.is_ascii_digit()) {
        return judge_number(name, span, bond);
    }
    let may_be_code = bond != Bond::Literal || value.contains(['(', '[']) || value.starts_with('<');
    if may_be_code && value::is_expression(value) {
        return false;
    }

    if name.kind == Kind::Secret && judge::look(value) == Look::Words {
        let is_secret = is_set_to_words(name, &span, bond)
            && judge::is_secret(name.written, name.kind, value, Bond::Literal);
        if is_secret {
            name.mask(span);
        }
        return is_secret;
    }
    name.judge(span, bond)
}

fn judge_number(name: &mut Name, span: Span, bond: Bond) -> bool {
    let digits = &name.text[span.clone()];
    // In JSON that was cut short, a number stays a number too.
    let is_json_member =
        name.before.ends_with('"') && name.text[name.span.end..].starts_with("\":");
    if name.kind == Kind::Phone && is_json_member {
        let number = name
            .policy
            .settings
            .number_for_phone(digits)
            .filter(|_| values::is_phone(digits));
        name.edits
            .extend(number.map(|number| Edit::new(span, number)));
        return true;
    }
    if name.kind == Kind::Phone {
        return name.judge(span, bond);
    }

    let is_long_enough = digits.len() >= SHORTEST_NUMBER || name.kind == Kind::Listed;
    // A constant of a program is an error's code or a flag, whatever it is named for.
    let sign = name.sign_before(&span);
    let goes_on = |sign: &&str| name.text[span.end..].starts_with(sign);
    let is_declared = judge::is_variable_name(name.written)
        || [",", ";", " + ", " * ", " << "].iter().any(goes_on);
    let is_constant = bond == Bond::Bare
        && is_declared
        && sign.ends_with([' ', '\t'])
        && !sign.trim_end().ends_with(':');
    let is_secret = is_long_enough
        && digits != NUMBER
        && bond != Bond::Near
        && !is_constant
        && names::guards_numbers(name.written, name.kind);
    if is_secret && is_json_member {
        name.edits.push(Edit::new(span, NUMBER));
    } else if is_secret {
        name.mask(span);
    }
    is_secret
}

pub fn is_remark(word: &str) -> bool {
    REMARKS
        .iter()
        .any(|remark| remark.eq_ignore_ascii_case(word))
}

/// Whether the word after a flag or a scheme only goes on with a sentence, as in `pass --password twice to confirm`.
fn is_in_sentence(text: &str, word: &Span) -> bool {
    let written = &text[word.clone()];
    let is_ordinary = written.bytes().all(|byte| byte.is_ascii_lowercase());
    let after = head(&text[word.end..], LONGEST_TYPE).strip_prefix(' ');
    let next = after.and_then(|after| after.split(' ').next());
    is_remark(written) || (is_ordinary && next.is_some_and(is_remark))
}

/// Whether ordinary words without quotes are a setting's value, and not a variable or the start of a sentence.
fn is_set_to_words(name: &Name, span: &Span, bond: Bond) -> bool {
    let text = name.text;
    let value = &text[span.clone()];
    let follows_space = name.sign_before(span) == " ";
    if is_remark(value) || (follows_space && is_in_sentence(text, span)) {
        return false;
    }
    let is_shouted = !value.contains(char::is_lowercase);
    match bond {
        // A usage text writes `--token TOKEN`.
        Bond::Literal => !(is_shouted && name.written.starts_with('-')),
        Bond::Bare => {
            let is_identifier =
                value.bytes().all(is_word) && !value.bytes().all(|byte| byte.is_ascii_lowercase());
            let sign = name.sign_before(span);
            let is_setting = match sign.trim() {
                ":" => sign != ":" && !is_shouted,
                "=" => sign == "=" && name.before.is_empty() || is_in_section(name),
                _ => false,
            };
            let is_header = name.written.contains('-') && text[span.end..].starts_with(['"', '\'']);
            is_header
                || (is_setting && !is_identifier && name.starts_line() && ends_line(text, span.end))
        }
        Bond::Data | Bond::Near => false,
    }
}

/// Whether a line is one of the settings under a header such as `[client]`.
fn is_in_section(name: &Name) -> bool {
    let above = tail(&name.text[..name.span.start], SECTION_REACH);
    let mut lines = above.rsplit('\n').skip(1).map(str::trim);
    let header = lines.find(|line| !line.contains('='));
    header.is_some_and(|line| line.starts_with('[') && line.ends_with(']'))
}
