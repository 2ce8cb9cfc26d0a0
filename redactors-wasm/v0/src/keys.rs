//! Which members are credentials, going by their keys.

use parity_sdk::canonical::Text;

use crate::classes::fold;

pub fn is_sensitive(key: &Text) -> bool {
    let folded = segmented(key);
    let mut previous: &[u8] = b"";
    folded
        .strip_suffix(b"\n")
        .unwrap_or(&folded)
        .split(|&byte| byte == b'_')
        .any(|segment| {
            let singular = segment.strip_suffix(b"s").unwrap_or(segment);
            let after_kind = matches!(
                std::mem::replace(&mut previous, segment),
                b"api" | b"private" | b"access"
            );
            matches!(
                segment,
                b"authorization" | b"passwd" | b"pwd" | b"signed" | b"bearer"
            ) || matches!(
                singular,
                b"auth" | b"cookie" | b"token" | b"secret" | b"password" | b"signature"
            ) || matches!(
                singular,
                b"credential" | b"jwt" | b"apikey" | b"privatekey" | b"accesskey"
            ) || (after_kind && singular == b"key")
        })
}

/// The key without its case, and with `_` wherever one segment ends and the next begins.
fn segmented(key: &Text) -> Vec<u8> {
    let (mut folded, mut after_lowercase) = (Vec::with_capacity(key.as_bytes().len() + 4), false);
    for code in key.codes() {
        let byte = u8::try_from(code).unwrap_or(0xff);
        if after_lowercase && byte.is_ascii_uppercase() {
            folded.push(b'_');
        }
        folded.push(if byte == b'-' { b'_' } else { fold(code) });
        after_lowercase = byte.is_ascii_lowercase();
    }
    folded
}
