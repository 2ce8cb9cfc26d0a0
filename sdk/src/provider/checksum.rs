//! The hash behind a provider's ids, signatures and embeddings. It is FNV-1a: quick, and no secret.

const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;

/// 16 hex digits that depend on nothing but `bytes`, for ids and mock signatures.
pub fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", hash(bytes))
}

pub(super) fn hash(bytes: &[u8]) -> u64 {
    let mut hash = FNV_OFFSET_BASIS;
    for byte in bytes {
        hash ^= u64::from(*byte);
        hash = hash.wrapping_mul(FNV_PRIME);
    }
    hash
}
