//! The shapes that the second algorithm adds: keys that have base64 or other signs in them, and hashes of passwords.

use super::needles::{Needles, needles_of};
use super::scan::{finder, is_word_or_dash, next_long_run, run_end};
use crate::edit::{Edit, Span};
use crate::judge;
use crate::values::{is_base64, is_name};

const BASE64: &str = "+/=_-";
const WORD: &str = "_-";
const DOTTED: &str = "_-.";
const CRYPT: &str = "./$=,+";
const SHORTEST_BODY: usize = 20;
/// From this length, a body need not be scrambled. It only must not be a name.
const LONG_BODY: usize = 40;

/// How far into a key of Azure's its fixed letters start.
const AZURE_SIGNATURE_AT: usize = 52;

/// Each kind of key: how it starts, and the signs that it has beside letters and digits.
#[rustfmt::skip]
const SHAPES: &[[&str; 2]] = &[
    // Amazon Bedrock's keys, and AWS session tokens.
    ["ABSK", BASE64], ["bedrock-api-key-", BASE64], ["IQoJb3JpZ2lu", BASE64], ["FwoGZXIvYXdz", BASE64],
    // Google's keys, refresh tokens and short-lived tokens.
    ["AQ.", DOTTED], ["1//0", WORD], ["auth_tokens/", WORD],
    // OpenAI's short-lived keys.
    ["ek_", WORD], ["sess-", WORD],
    ["csk-", WORD], ["fw_", WORD], ["tgp_v1_", WORD], ["jina_", WORD], ["glc_", BASE64], ["gldt-", WORD], ["glptt-", WORD],
    ["dapi", WORD], ["dp.pt.", WORD], ["dp.st.", DOTTED], ["doo_v1_", WORD], ["sntrys_", BASE64], ["sntryu_", WORD],
    ["shpca_", WORD], ["shppa_", WORD], ["sq0atp-", WORD], ["sq0csp-", WORD], ["PMAK-", WORD], ["NRAK-", WORD],
    ["rubygems_", WORD], ["pscale_tkn_", DOTTED], ["pscale_pw_", DOTTED], ["sb_secret_", WORD], ["tskey-", WORD],
    ["figd_", WORD], ["ops_eyJ", BASE64], ["hvb.", WORD], ["xoxc-", WORD], ["xkeysib-", WORD], ["nfp_", WORD],
    ["LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVk", BASE64], ["LS0tLS1CRUdJTiBQUklWQVRFIEtFWS", BASE64],
    ["$2a$", CRYPT], ["$2b$", CRYPT], ["$2y$", CRYPT], ["$6$", CRYPT], ["$y$", CRYPT], ["$apr1$", CRYPT], ["$argon2", CRYPT],
];

static STARTS: Needles = needles_of!(SHAPES, shape => shape[0]);

/// Whether a text starts as a key does. Some keys are long enough to be taken for media otherwise.
pub fn starts_text(text: &str) -> bool {
    SHAPES.iter().any(|[start, _]| text.starts_with(start))
}

pub fn find(text: &str, edits: &mut Vec<Edit>) {
    let is_visible = |byte: u8| byte.is_ascii_graphic();
    let mut from = 0;
    while let Some(word) = next_long_run(text, from, SHORTEST_BODY, is_visible) {
        find_in_last_word(&text[..word.end], word.start, edits);
        for offset in finder!("JQQJ9").find_iter(text[word.clone()].as_bytes()) {
            edits.extend(azure_key(text, word.start + offset).map(Edit::secret));
        }
        from = word.end;
    }
}

/// Searches the word that starts at `from` and ends the text.
fn find_in_last_word(text: &str, mut from: usize, edits: &mut Vec<Edit>) {
    while let Some(found) = STARTS.find(text, from) {
        from = found.end;
        let shape = SHAPES
            .iter()
            .find(|[start, _]| *start == &text[found.clone()]);
        let Some([_, signs]) = shape.filter(|_| !is_inside_word(&text[..found.start])) else {
            continue;
        };

        let is_in_body =
            |byte: u8| byte.is_ascii_alphanumeric() || signs.as_bytes().contains(&byte);
        from = run_end(text, found.end, is_in_body);
        let body = text[found.end..from].trim_end_matches(['.', ',']);
        let is_key = judge::is_scrambled(body) || (body.len() >= LONG_BODY && !is_name(body));
        if body.len() >= SHORTEST_BODY && is_key && !judge::is_placeholder(body) {
            edits.push(Edit::secret(found.start..found.end + body.len()));
        }
    }
}

/// Whether what comes next continues a word or some base64. A lone `+`, `-` or `/` before it starts neither.
fn is_inside_word(before: &str) -> bool {
    const SURROUNDING_BASE64: usize = 24;
    let backwards = before.bytes().rev().take(SURROUNDING_BASE64);
    let run = backwards.take_while(|byte| is_base64(*byte) || is_word_or_dash(*byte));
    before.ends_with(|c: char| c.is_ascii_alphanumeric()) || run.count() == SURROUNDING_BASE64
}

fn azure_key(text: &str, signature: usize) -> Option<Span> {
    let start = signature.checked_sub(AZURE_SIGNATURE_AT)?;
    let is_in_key = |byte: u8| byte.is_ascii_alphanumeric();
    let is_whole = text.as_bytes()[start..signature]
        .iter()
        .all(|byte| is_in_key(*byte));
    (is_whole && !is_inside_word(&text[..start]))
        .then(|| start..run_end(text, signature, is_in_key))
}
