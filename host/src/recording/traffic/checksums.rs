//! Keeps a response's checksum headers true, although its body is decompressed and redacted.
//!
//! The recorder puts a marker in place of each checksum that fitted the live body, and replay computes
//! it anew. One that did not fit stays as it was, so that a client which refused the body does so again.

use base64::prelude::{BASE64_STANDARD, Engine};
use crc_fast::CrcAlgorithm;
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};

/// A header with one of these in its name may hold a checksum of the body.
const NAME_PARTS: [&str; 6] = ["crc", "checksum", "digest", "md5", "hash", "sha"];
const MARKER_START: &str = "[PARITY_";

struct Algorithm {
    name: &'static str,
    compute: fn(&[u8]) -> Vec<u8>,
}

const ALGORITHMS: [Algorithm; 7] = [
    Algorithm {
        name: "SHA512",
        compute: |body| <sha2::Sha512 as sha2::Digest>::digest(body).to_vec(),
    },
    Algorithm {
        name: "SHA256",
        compute: |body| <sha2::Sha256 as sha2::Digest>::digest(body).to_vec(),
    },
    Algorithm {
        name: "SHA1",
        compute: |body| <sha1::Sha1 as sha1::Digest>::digest(body).to_vec(),
    },
    Algorithm {
        name: "MD5",
        compute: |body| <md5::Md5 as md5::Digest>::digest(body).to_vec(),
    },
    Algorithm {
        name: "CRC64",
        compute: |body| {
            crc_fast::checksum(CrcAlgorithm::Crc64Nvme, body)
                .to_be_bytes()
                .into()
        },
    },
    Algorithm {
        name: "CRC32",
        compute: |body| crc32(CrcAlgorithm::Crc32IsoHdlc, body),
    },
    Algorithm {
        name: "CRC32C",
        compute: |body| crc32(CrcAlgorithm::Crc32Iscsi, body),
    },
];

fn crc32(algorithm: CrcAlgorithm, body: &[u8]) -> Vec<u8> {
    let sum = crc_fast::checksum(algorithm, body) as u32;
    sum.to_be_bytes().into()
}

/// One way to write one checksum of a body.
struct Checksum {
    marker: String,
    text: String,
}

fn checksums_of(body: &[u8]) -> Vec<Checksum> {
    let mut checksums = Vec::new();
    for algorithm in ALGORITHMS {
        let sum = (algorithm.compute)(body);
        let mut add = |notation: &str, text: String| {
            let marker = format!("{MARKER_START}{}_{notation}]", algorithm.name);
            checksums.push(Checksum { marker, text });
        };
        add("BASE64", BASE64_STANDARD.encode(&sum));
        add("HEX", hex::encode(&sum));
        if let Ok(word) = sum.try_into() {
            add("DECIMAL", u32::from_be_bytes(word).to_string());
        }
    }
    checksums
}

/// Puts a marker in place of each checksum of `body`. A response without a body speaks of another, and keeps its own.
pub fn mark(headers: &mut HeaderMap, body: &[u8]) {
    if !body.is_empty() {
        replace(headers, body, |value, sum| {
            value.replace(&sum.text, &sum.marker)
        });
    }
}

/// Puts the checksums of `body` in place of their markers.
pub fn fill(headers: &mut HeaderMap, body: &[u8]) {
    replace(headers, body, |value, sum| {
        value.replace(&sum.marker, &sum.text)
    });
}

fn replace(headers: &mut HeaderMap, body: &[u8], change: impl Fn(&str, &Checksum) -> String) {
    let may_hold_one =
        |name: &HeaderName| NAME_PARTS.iter().any(|part| name.as_str().contains(part));
    if !headers.keys().any(may_hold_one) {
        return;
    }

    let checksums = checksums_of(body);
    for (name, value) in headers.iter_mut() {
        if may_hold_one(name)
            && let Ok(text) = value.to_str()
        {
            let changed = checksums
                .iter()
                .fold(text.to_owned(), |text, sum| change(&text, sum));
            *value = HeaderValue::try_from(changed).expect("it is still printable ASCII");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What becomes of a header of the body `123456789`, whose checksums are published, if `a` is sent instead.
    fn replayed(name: &'static str, value: &str) -> String {
        let mut headers = HeaderMap::new();
        headers.insert(name, value.parse().unwrap());
        mark(&mut headers, b"123456789");
        fill(&mut headers, b"a");
        headers[name].to_str().unwrap().to_owned()
    }

    #[test]
    fn a_checksum_that_fitted_fits_the_new_body_and_a_wrong_one_stays() {
        assert_eq!(replayed("x-amz-crc32", "3421780262"), "3904355907");
        assert_eq!(
            replayed(
                "x-goog-hash",
                "crc32c=4waSgw==,md5=JfnnlDI7RTiF9RgfG2JNCw=="
            ),
            "crc32c=wdBDMA==,md5=DMF1ucDxtqgxw5niaXcmYQ=="
        );
        assert_eq!(replayed("x-amz-crc32", "12345"), "12345");
        assert_eq!(replayed("x-other", "3421780262"), "3421780262");
    }
}
