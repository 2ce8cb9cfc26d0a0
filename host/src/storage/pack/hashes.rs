//! The hashes by which a manifest vouches for files: taking one, and finding out why one differs.

use std::io::{self, Read, Write};
use std::sync::LazyLock;

use regex::Regex;
use sha2::{Digest, Sha256};

use super::folder;
use crate::digest::sha256;

const SHA256_HEX_DIGITS: usize = 64;

pub fn is_sha256(text: &str) -> bool {
    let is_lowercase_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    text.len() == SHA256_HEX_DIGITS && text.bytes().all(is_lowercase_hex)
}

/// A reader or a writer that hashes the bytes which pass through it.
pub struct Hashing<T> {
    inner: T,
    hasher: Sha256,
}

impl<T> Hashing<T> {
    pub fn new(inner: T) -> Self {
        Self {
            inner,
            hasher: Sha256::new(),
        }
    }

    /// The hash of all that has passed, as a manifest lists it.
    pub fn finish(self) -> String {
        hex::encode(self.hasher.finalize())
    }
}

impl<T: Read> Read for Hashing<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        Ok(count)
    }
}

impl<T: Write> Write for Hashing<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// Why a file does not have the hash that the manifest lists for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// Only its line ends or its byte order mark have changed.
    LineEnds,
    /// It holds the same JSON, spelt another way.
    Layout,
    Edited,
}

impl Mismatch {
    /// Compares a file with its listed hash. It gives `None` if they agree.
    pub fn find(bytes: &[u8], listed: &str) -> Option<Self> {
        if sha256(bytes) == listed {
            return None;
        }
        let text = String::from_utf8_lossy(bytes);
        let unix_text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        if sha256(&unix_text) == listed {
            return Some(Self::LineEnds);
        }

        let has_listed_hash =
            |text: &String| sha256(text) == listed || sha256(format!("{text}\n")) == listed;
        if usual_layouts(&unix_text).iter().any(has_listed_hash) {
            Some(Self::Layout)
        } else {
            Some(Self::Edited)
        }
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::LineEnds => {
                "it gained CRLF line ends or a byte order mark; mark the pack `-text` in .gitattributes"
            }
            Self::Layout => {
                "it was reformatted, and holds the same JSON; restore it, and keep formatters away from the pack"
            }
            Self::Edited => "it or the manifest was edited",
        }
    }
}

/// The same JSON in each layout that the writers of packs use.
fn usual_layouts(text: &str) -> Vec<String> {
    match folder::parse(text.as_bytes()) {
        Ok(json) => vec![json.canonical(), json.indented(), indent_in_place(text)],
        Err(_) => Vec::new(),
    }
}

/// Indents valid JSON by two spaces, and keeps the order and the spelling of all else. Inputs files are often so.
fn indent_in_place(json: &str) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let string = r#""(?:[^"\\]|\\.)*""#;
        let empty_container = r"\{\s*\}|\[\s*\]";
        Regex::new(&format!(r"{string}|{empty_container}|\S")).unwrap()
    });
    let new_line = |depth: usize| format!("\n{}", "  ".repeat(depth));

    let mut indented = String::new();
    let mut depth = 0;
    for token in TOKEN.find_iter(json).map(|found| found.as_str()) {
        match token {
            "{" | "[" => {
                depth += 1;
                indented += token;
                indented += &new_line(depth);
            }
            "}" | "]" => {
                depth -= 1;
                indented += &new_line(depth);
                indented += token;
            }
            "," => indented += &format!(",{}", new_line(depth)),
            ":" => indented += ": ",
            _ if token.starts_with('"') => indented += token,
            _ => indented.extend(token.split_whitespace()),
        }
    }
    indented
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_that_were_never_sorted_keep_their_order() {
        let listed = sha256("{\n  \"b\": [\n    1e-07,\n    {}\n  ],\n  \"a\": \"[\\\" :\"\n}\n");
        let mismatch = |text: &str| Mismatch::find(text.as_bytes(), &listed);
        assert_eq!(
            mismatch(r#"{"b":[1e-07,{ }],"a":"[\" :"}"#),
            Some(Mismatch::Layout)
        );
        assert_eq!(
            mismatch(r#"{"b":[1e-07,{ }],"a":"[\":"}"#),
            Some(Mismatch::Edited)
        );
    }

    #[test]
    fn a_change_of_layout_is_told_from_a_change_of_content() {
        let listed = sha256("{\"a\":[1,\"\\u00e9\"],\"b\":1.0}\n");
        let mismatch = |text: &str| Mismatch::find(text.as_bytes(), &listed);

        assert_eq!(mismatch("{\"a\":[1,\"\\u00e9\"],\"b\":1.0}\n"), None);
        assert_eq!(
            mismatch("\u{feff}{\"a\":[1,\"\\u00e9\"],\"b\":1.0}\r\n"),
            Some(Mismatch::LineEnds)
        );
        assert_eq!(
            mismatch("\n{\r\n\t\"b\": 1.0,\r\n\t\"a\": [1, \"é\"]\r\n}"),
            Some(Mismatch::Layout)
        );
        assert_eq!(
            mismatch("{\"a\":[1,\"\\u00e9\"],\"b\":1}\n"),
            Some(Mismatch::Edited)
        );
    }
}
