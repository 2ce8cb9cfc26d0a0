//! Hashes, as they are stored and shown.

use sha2::{Digest, Sha256};

/// What identifies a request once it has been redacted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    /// The name of the redactor's algorithm, such as `sha256-canonical-redacted-v1`.
    pub algorithm: String,
    /// The SHA-256 of the redacted request, in hex.
    pub digest: String,
}

/// In lowercase hex.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
