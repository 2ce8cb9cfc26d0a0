//! Credentials that are known by their shape alone.

use super::{finder, is_word, run_end};
use crate::edit::Edit;
use crate::values::{amid_base64, is_base64, is_name};

pub const SHORTEST: usize = 16;
const LONGEST_KEY_BLOCK: usize = 16 * 1024;

/// What vendors' keys start with.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "sk-", "sk_", "rk_live_", "rk_test_", "whsec_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-",
    "glrt-", "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xapp-", "GOCSPX-", "hf_", "gsk_", "xai-",
    "pplx-", "r8_", "nvapi-", "npm_", "pypi-", "dop_v1_", "dckr_pat_", "shpat_", "shpss_", "lin_api_", "ntn_",
    "sbp_", "tvly-", "lsv2_", "pcsk_", "glsa_", "ATATT", "AGE-SECRET-KEY-",
];

fn is_token(byte: u8) -> bool {
    is_word(byte) | (byte == b'-')
}

pub fn find(text: &str, edits: &mut Vec<Edit>) {
    private_keys(text, edits);
    let (bytes, mut from) = (text.as_bytes(), 0);
    while let Some(window) = bytes.get(from..from + SHORTEST) {
        // Reading from the far end skips most of ordinary text.
        if let Some(gap) = window.iter().rposition(|byte| !is_token(*byte)) {
            from += gap + 1;
            continue;
        }
        let end = run_end(text, from, is_token);
        let found = credential(
            text,
            run_end(text, from, |byte| matches!(byte, b'-' | b'_')),
            end,
        );
        from = found.as_ref().map_or(end, |edit| edit.span.end);
        edits.extend(found.filter(|edit| !amid_base64(text, &edit.span)));
    }
}

fn credential(text: &str, start: usize, end: usize) -> Option<Edit> {
    let word = &text[start..end];
    let with_dotted_parts = |most: usize| {
        let has_part =
            |end: usize| matches!(text.as_bytes()[end..], [b'.', next, ..] if is_token(next));
        (0..most).fold(end, |end, _| {
            if has_part(end) {
                run_end(text, end + 1, is_token)
            } else {
                end
            }
        })
    };
    if word.starts_with("eyJ")
        && (text[end..].starts_with(".e") || with_dotted_parts(2) > with_dotted_parts(1))
    {
        return Some(Edit::secret(start..with_dotted_parts(4)));
    }
    if let Some(prefix) = ["SG.", "ya29.", "hvs."]
        .iter()
        .find(|prefix| text[..start].ends_with(**prefix))
    {
        return (!is_name(word)).then(|| Edit::secret(start - prefix.len()..with_dotted_parts(1)));
    }
    let is_aws = word.len() == 20 && (word.starts_with("AKIA") || word.starts_with("ASIA"));
    let is_google = word.starts_with("AIza") && (30..=48).contains(&word.len());
    let rest = PREFIXES
        .iter()
        .find_map(|prefix| word.strip_prefix(prefix))
        .filter(|_| word.len() <= 512);
    // `npm_config_registry` and `sk-learn-compatible` are names.
    let is_key = rest.is_some_and(|rest| {
        rest.split(['-', '_']).any(|part| part.len() >= 16)
            || !is_name(rest) && (word.contains('-') || !rest.contains('_'))
    });
    (is_aws || is_google || is_key).then(|| Edit::secret(start..end))
}

fn private_keys(text: &str, edits: &mut Vec<Edit>) {
    let mut starts = finder!("-----BEGIN ").find_iter(text.as_bytes()).peekable();
    while let Some(start) = starts.next() {
        let limit = starts
            .peek()
            .map_or(text.len(), |next| *next)
            .min(start + LONGEST_KEY_BLOCK);
        edits.extend(
            block_length(&text[start..text.floor_char_boundary(limit)])
                .map(|n| Edit::secret(start..start + n)),
        );
    }
}

fn block_length(block: &str) -> Option<usize> {
    let line_end = |from: usize| {
        let label_end = run_end(block, from + "-----".len(), |byte| {
            byte.is_ascii_alphanumeric() || byte == b' '
        });
        run_end(block, label_end, |byte| byte == b'-')
    };
    let body = Some(line_end(0)).filter(|body| block[..*body].contains("PRIVATE KEY"))?;
    let lines_end = base64_lines_end(block, body);
    // Source code that only mentions the header closes a quote after it, and has no base64.
    let is_mention = lines_end.is_none() && block[body..].starts_with(['"', '\'', '`']);
    block[body..]
        .find("-----END ")
        .filter(|_| !is_mention)
        .map(|end| line_end(body + end))
        .or(lines_end)
}

/// How far a block goes that was cut short. Quotes and line numbers may stand between its lines.
fn base64_lines_end(block: &str, body: usize) -> Option<usize> {
    let (mut at, mut end) = (body, None);
    while at < block.len() && at - end.unwrap_or(body) < 100 {
        let run = run_end(block, at, |byte| is_base64(byte) || byte == b'=');
        let is_last_line =
            run > at && block[run..].trim_end().is_empty() && block[..at].ends_with('\n');
        if run - at >= 32 || is_last_line {
            end = Some(run);
        }
        at = block.ceil_char_boundary(run + 1);
    }
    end
}
