//! Says which members are credentials, going by their keys. One telling segment anywhere in a key is enough.

use parity_sdk::canonical::Text;

use crate::classes::fold;

pub fn is_sensitive(key: &Text) -> bool {
    let segmented = segmented(key);
    // In Python's regular expressions, `$` also matches before a final line feed.
    let segmented = segmented.strip_suffix(b"\n").unwrap_or(&segmented);

    let mut previous: &[u8] = b"";
    for segment in segmented.split(|&byte| byte == b'_') {
        if is_telling(previous, segment) {
            return true;
        }
        previous = segment;
    }
    false
}

fn is_telling(previous: &[u8], segment: &[u8]) -> bool {
    // These count only as they are, and those below count in the plural too.
    if let b"authorization" | b"passwd" | b"pwd" | b"signed" | b"bearer" = segment {
        return true;
    }
    match segment.strip_suffix(b"s").unwrap_or(segment) {
        b"auth" | b"cookie" | b"token" | b"secret" | b"password" | b"signature" => true,
        b"credential" | b"jwt" | b"apikey" | b"privatekey" | b"accesskey" => true,
        b"key" => matches!(previous, b"api" | b"private" | b"access"),
        _ => false,
    }
}

/// The key without its case, and with `_` wherever one segment ends and the next begins.
fn segmented(key: &Text) -> Vec<u8> {
    let mut segmented = Vec::with_capacity(key.as_bytes().len() + 4);
    let mut after_small_letter = false;
    for code in key.codes() {
        // A code point that is too large for a byte is neither a letter of ASCII nor a dash.
        let byte = u8::try_from(code).unwrap_or(u8::MAX);
        if after_small_letter && byte.is_ascii_uppercase() {
            segmented.push(b'_');
        }
        segmented.push(if byte == b'-' { b'_' } else { fold(code) });
        after_small_letter = byte.is_ascii_lowercase();
    }
    segmented
}
