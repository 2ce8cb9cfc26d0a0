//! Signatures on reasoning, which let a stateless mock notice that a client altered or moved it.

use super::checksum::checksum;

/// How each signature of the mock starts.
const PREFIX: &str = "parity";
/// A real signature is base64, and far longer than this.
const SHORTEST_REAL: usize = 64;

/// Signs a text. `ordinal` counts the signed parts before this one in its turn.
///
/// The signature is valid base64 in either alphabet, so it survives a client that decodes it and
/// encodes it again.
pub fn sign(ordinal: usize, text: &str) -> String {
    // Two digits keep the length a multiple of four, as base64 needs.
    let ordinal = ordinal % 100;
    let sum = checksum(text.as_bytes());
    format!("{PREFIX}{ordinal:02}{sum}")
}

/// Whether a signature is the one that [`sign`] gives this text in this place. One that could be
/// from the real API holds too, since only that API can verify it.
pub fn holds(signature: &str, ordinal: usize, text: &str) -> bool {
    let could_be_real = signature.len() >= SHORTEST_REAL && !signature.starts_with(PREFIX);
    could_be_real || signature == sign(ordinal, text)
}
