//! Finds credentials that are known by their shape alone: JSON web tokens, and the keys of vendors.

use std::ops::RangeInclusive;

use super::scan::{is_word_or_dash, next_long_run, run_end};
use crate::edit::{Edit, Span};
use crate::judge;
use crate::policy::Policy;
use crate::values::{amid_base64, is_name};

/// The fewest bytes in a row of letters, digits, `_` and `-` that can be such a credential.
pub const SHORTEST: usize = 16;
const LONGEST_VENDOR_KEY: usize = 512;
/// No part of a name between `_` or `-` is this long, so a word with such a part is a key.
const LONG_PART: usize = 16;
const AWS_KEY_LENGTH: usize = 20;
const GOOGLE_KEY_LENGTHS: RangeInclusive<usize> = 30..=48;
/// A signed JSON web token has two parts after its first, and an encrypted one has four.
const MOST_LATER_JWT_PARTS: usize = 4;

/// What vendors' keys start with.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "sk-", "sk_", "rk_live_", "rk_test_", "whsec_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-",
    "glrt-", "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xapp-", "GOCSPX-", "hf_", "gsk_", "xai-",
    "pplx-", "r8_", "nvapi-", "npm_", "pypi-", "dop_v1_", "dckr_pat_", "shpat_", "shpss_", "lin_api_", "ntn_",
    "sbp_", "tvly-", "lsv2_", "pcsk_", "glsa_", "ATATT", "AGE-SECRET-KEY-",
];
/// What vendors' keys start with, where that ends in a dot and so is not part of the word.
const DOTTED_PREFIXES: [&str; 3] = ["SG.", "ya29.", "hvs."];

pub fn find(policy: &Policy, text: &str, edits: &mut Vec<Edit>) {
    let mut from = 0;
    while let Some(run) = next_long_run(text, from, SHORTEST, is_word_or_dash) {
        let start = run_end(text, run.start, |byte| matches!(byte, b'-' | b'_'));
        let end = run.end;
        let Some(span) = credential(text, start, end) else {
            from = end;
            continue;
        };
        from = span.end;
        if !amid_base64(text, &span) && (policy.is_first() || !is_illustration(&text[span.clone()]))
        {
            edits.push(Edit::secret(span));
        }
    }
}

/// Whether what has the shape of a key is a placeholder, or a name such as `sk_X509_NAME_new_null`.
fn is_illustration(key: &str) -> bool {
    let has_long_part = key
        .split(['-', '_', '.'])
        .any(|part| part.len() >= LONG_PART);
    // OpenSSL names its stacks as Stripe does its keys.
    let is_stack =
        key.starts_with("sk_") && !key.starts_with("sk_live_") && !key.starts_with("sk_test_");
    let is_name =
        key.matches('_').count() > 1 && !key.contains('-') && (is_stack || !has_long_part);
    judge::is_placeholder(key) || (is_name && !judge::is_scrambled(key))
}

/// The credential that the word from `start` to `end` is, or is part of.
fn credential(text: &str, start: usize, end: usize) -> Option<Span> {
    let word = &text[start..end];
    if is_jwt_header(text, start, end) {
        return Some(start..after_dotted_parts(text, end, MOST_LATER_JWT_PARTS));
    }

    let before = &text[..start];
    if let Some(prefix) = DOTTED_PREFIXES
        .iter()
        .find(|&prefix| before.ends_with(prefix))
    {
        if is_name(word) {
            return None;
        }
        return Some(start - prefix.len()..after_dotted_parts(text, end, 1));
    }

    let is_aws =
        word.len() == AWS_KEY_LENGTH && (word.starts_with("AKIA") || word.starts_with("ASIA"));
    let is_google = word.starts_with("AIza") && GOOGLE_KEY_LENGTHS.contains(&word.len());
    (is_aws || is_google || is_prefixed_key(word)).then_some(start..end)
}

/// Whether a word is a JSON object in base64, and is followed by another or by two more parts.
fn is_jwt_header(text: &str, start: usize, end: usize) -> bool {
    let has_two_more = || after_dotted_parts(text, end, 2) > after_dotted_parts(text, end, 1);
    text[start..end].starts_with("eyJ") && (text[end..].starts_with(".e") || has_two_more())
}

/// Where a word that ends at `end` would end with up to `most` further parts, each after a dot.
fn after_dotted_parts(text: &str, mut end: usize, most: usize) -> usize {
    for _ in 0..most {
        match text.as_bytes()[end..] {
            [b'.', next, ..] if is_word_or_dash(next) => {
                end = run_end(text, end + 1, is_word_or_dash);
            }
            _ => break,
        }
    }
    end
}

/// Whether a word has a vendor's prefix, and is not a name such as `npm_config_registry` or `sk-learn-compatible`.
fn is_prefixed_key(word: &str) -> bool {
    if word.len() > LONGEST_VENDOR_KEY {
        return false;
    }
    let Some(rest) = PREFIXES.iter().find_map(|prefix| word.strip_prefix(prefix)) else {
        return false;
    };
    let has_long_part = rest.split(['-', '_']).any(|part| part.len() >= LONG_PART);
    let is_snake_case = rest.contains('_') && !word.contains('-');
    has_long_part || (!is_name(rest) && !is_snake_case)
}
