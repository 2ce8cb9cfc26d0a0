//! Writing JSON: ASCII only, with members in order and numbers spelt as Python spells them.

use std::fmt;
use std::io::Write;

use super::{Json, Text, plain_prefix};

/// A value that is to be hashed holds NaN or an infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotFinite;

impl fmt::Display for NotFinite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("NaN and infinities cannot be hashed")
    }
}

impl std::error::Error for NotFinite {}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.canonical())
    }
}

impl Json {
    /// The canonical form, with no white space. NaN and the infinities are written as bare words.
    pub fn canonical(&self) -> String {
        self.written(None)
    }

    /// The canonical form of a value that is to be hashed.
    pub fn hashable(&self) -> Result<String, NotFinite> {
        if self.is_finite() {
            Ok(self.canonical())
        } else {
            Err(NotFinite)
        }
    }

    /// The canonical form with one member or element on each line.
    pub fn indented(&self) -> String {
        self.written(Some(0))
    }

    fn written(&self, level: Option<usize>) -> String {
        let mut out = Vec::new();
        self.write(&mut out, level);
        String::from_utf8(out).expect("only ASCII is written")
    }

    fn write(&self, out: &mut Vec<u8>, level: Option<usize>) {
        match self {
            Self::Null => out.extend_from_slice(b"null"),
            Self::Bool(truth) => out.extend_from_slice(if *truth { b"true" } else { b"false" }),
            Self::Int(number) => write!(out, "{number}").expect("a vector takes any write"),
            Self::BigInt(digits) => out.extend_from_slice(digits.as_bytes()),
            Self::Float(number) => out.extend_from_slice(float(*number).as_bytes()),
            Self::Text(text) => string(out, text),
            Self::Array(items) => {
                container(out, level, *b"[]", items.iter().map(|item| (None, item)))
            }
            Self::Object(members) => container(
                out,
                level,
                *b"{}",
                members.iter().map(|(key, item)| (Some(key), item)),
            ),
        }
    }
}

fn container<'a>(
    out: &mut Vec<u8>,
    level: Option<usize>,
    [open, close]: [u8; 2],
    items: impl Iterator<Item = (Option<&'a Text>, &'a Json)>,
) {
    let (inner, mut empty) = (level.map(|level| level + 1), true);
    out.push(open);
    for (key, item) in items {
        if !std::mem::take(&mut empty) {
            out.push(b',');
        }
        new_line(out, inner);
        if let Some(key) = key {
            string(out, key);
            out.extend_from_slice(if level.is_some() { b": " } else { b":" });
        }
        item.write(out, inner);
    }
    new_line(out, level.filter(|_| !empty));
    out.push(close);
}

fn new_line(out: &mut Vec<u8>, level: Option<usize>) {
    if let Some(level) = level {
        out.push(b'\n');
        out.resize(out.len() + 2 * level, b' ');
    }
}

fn string(out: &mut Vec<u8>, text: &Text) {
    out.push(b'"');
    let mut at = 0;
    while let Some((code, length)) = text.code_at(at) {
        match code {
            0x22 | 0x5c => out.extend([b'\\', code as u8]),
            8 | 9 | 10 | 12 | 13 => out.extend([b'\\', b"btn_fr"[code as usize - 8]]),
            0x20..0x7f => {
                let plain = plain_prefix(&text.0[at..]);
                out.extend_from_slice(&text.0[at..at + plain]);
                at += plain;
                continue;
            }
            ..0x10000 => unit(out, code),
            _ => {
                unit(out, 0xd800 + ((code - 0x10000) >> 10));
                unit(out, 0xdc00 + (code & 0x3ff));
            }
        }
        at += length;
    }
    out.push(b'"');
}

fn unit(out: &mut Vec<u8>, unit: u32) {
    let hex = |shift: u32| b"0123456789abcdef"[(unit >> shift & 15) as usize];
    out.extend([b'\\', b'u', hex(12), hex(8), hex(4), hex(0)]);
}

fn float(number: f64) -> String {
    let sign = if number.is_sign_negative() { "-" } else { "" };
    // The standard library breaks a tie between two shortest spellings upwards; serde_json, to the even digit.
    let shortest = match serde_json::Number::from_f64(number.abs()) {
        None if number.is_nan() => return "NaN".into(),
        None => return format!("{sign}Infinity"),
        Some(_) if number == 0.0 => return format!("{sign}0.0"),
        Some(finite) => finite.to_string(),
    };
    let (mantissa, power) = shortest.split_once('e').unwrap_or((&shortest, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let padded = [whole, fraction].concat();
    let digits = padded.trim_start_matches('0');
    let exponent =
        power.parse::<i32>().unwrap_or(0) + digits.len() as i32 - fraction.len() as i32 - 1;
    let digits = digits.trim_end_matches('0');
    let point = exponent.unsigned_abs() as usize + 1;
    match exponent {
        -4..0 => format!("{sign}0.{}{digits}", "0".repeat(point - 2)),
        0..=15 if digits.len() <= point => format!("{sign}{digits:0<point$}.0"),
        0..=15 => format!("{sign}{}.{}", &digits[..point], &digits[point..]),
        _ if digits.len() == 1 => format!("{sign}{digits}e{exponent:+03}"),
        _ => format!("{sign}{}.{}e{exponent:+03}", &digits[..1], &digits[1..]),
    }
}
