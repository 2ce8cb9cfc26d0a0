//! The first pass over a string. Every HTTP URL loses its query and fragment, and gets a marker even if it had neither.

use memchr::{memchr_iter, memchr2};
use parity_sdk::canonical::Text;

use crate::classes::is_space;
use crate::scan::{Edits, is_one_of, run_end};

const MARKER: &str = "[REDACTED_URL_PARAMS]";
/// The original ignores letter case, and so takes a long s for an `s` too.
const SCHEMES: [&str; 3] = ["https", "http", "http\u{17f}"];

pub fn find(text: &Text) -> Edits {
    let bytes = text.as_bytes();
    let mut edits = Edits::new();
    let mut previous_end = 0;
    for colon in memchr_iter(b':', bytes) {
        if colon < previous_end || !bytes[colon..].starts_with(b"://") {
            continue;
        }
        let Some(scheme) = scheme_ending(&bytes[previous_end..colon]) else {
            continue;
        };
        let host = colon + "://".len();
        let end = run_end(text, host, is_in_url);
        if end == host {
            continue;
        }

        // The scheme is put in small letters, unless it has a long s.
        if scheme.is_ascii() {
            edits.push((colon - scheme.len()..colon, scheme));
        }
        let query = memchr2(b'?', b'#', &bytes[colon..end]);
        let cut = query.map_or(end, |offset| colon + offset);
        edits.push((cut..end, MARKER));
        previous_end = end;
    }
    edits
}

fn is_in_url(code: u32) -> bool {
    !is_space(code) && !is_one_of(code, b"\"'")
}

/// The scheme that these bytes end with, in any letter case.
fn scheme_ending(bytes: &[u8]) -> Option<&'static str> {
    SCHEMES.into_iter().find(|scheme| {
        let start = bytes.len().saturating_sub(scheme.len());
        bytes[start..].eq_ignore_ascii_case(scheme.as_bytes())
    })
}
