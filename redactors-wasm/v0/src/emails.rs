//! The second pass over a string, which masks email addresses.

use memchr::memchr_iter;
use parity_sdk::canonical::Text;

use crate::classes::is_word;
use crate::scan::{Edits, is_one_of, run_end, run_start};

const MARKER: &str = "[REDACTED_EMAIL]";

pub fn find(text: &Text) -> Edits {
    let bytes = text.as_bytes();
    let mut edits = Edits::new();
    let mut previous_end = 0;
    for sign in memchr_iter(b'@', bytes) {
        let start = run_start(text, sign, is_in_address);
        let end = run_end(text, sign + 1, is_in_address);

        let has_own_local_part = previous_end <= start && start < sign;
        if has_own_local_part && is_domain(&bytes[sign + 1..end]) {
            edits.push((start..end, MARKER));
            previous_end = end;
        }
    }
    edits
}

fn is_in_address(code: u32) -> bool {
    is_word(code) || is_one_of(code, b".+-")
}

/// Whether the whole run is two or more labels with dots between.
fn is_domain(run: &[u8]) -> bool {
    let mut labels = run.split(|&byte| byte == b'.');
    run.contains(&b'.') && !run.contains(&b'+') && labels.all(|label| !label.is_empty())
}
