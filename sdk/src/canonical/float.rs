//! Spells a float for the writer as Python's `repr` does, since Parity Pack v0's fingerprints were first made in Python.

use std::ops::RangeInclusive;

use serde_json::Number;

/// The powers of ten at which Python writes a number out in full, with no exponent.
const WRITTEN_IN_FULL: RangeInclusive<i32> = -4..=15;

pub fn spell(number: f64) -> String {
    if number.is_nan() {
        return "NaN".into();
    }
    let sign = if number.is_sign_negative() { "-" } else { "" };
    if number == 0.0 {
        return format!("{sign}0.0");
    }
    let Some(magnitude) = Number::from_f64(number.abs()) else {
        return format!("{sign}Infinity");
    };

    let decimal = Decimal::shortest(&magnitude);
    if WRITTEN_IN_FULL.contains(&decimal.exponent) {
        decimal.in_full(sign)
    } else {
        decimal.with_exponent(sign)
    }
}

/// A number above zero. 0.0125 has the digits `125` and the exponent -2.
struct Decimal {
    /// The significant digits, with no zero at either end.
    digits: String,
    /// The power of ten of the first digit.
    exponent: i32,
}

impl Decimal {
    /// The fewest digits that read back as the same float.
    ///
    /// They come from serde_json, which like Python breaks a tie towards the even digit. The standard library breaks
    /// it upwards.
    fn shortest(magnitude: &Number) -> Self {
        let spelt = magnitude.to_string();
        let (mantissa, power) = spelt.split_once('e').unwrap_or((&spelt, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let power: i32 = power.parse().unwrap_or(0);

        let mut digits = [whole, fraction].concat();
        let leading_zeros = digits.len() - digits.trim_start_matches('0').len();
        digits.drain(..leading_zeros);
        digits.truncate(digits.trim_end_matches('0').len());

        let exponent = power + whole.len() as i32 - 1 - leading_zeros as i32;
        Self { digits, exponent }
    }

    /// As in `0.0125`, `12.5` or `12500.0`.
    fn in_full(&self, sign: &str) -> String {
        let digits = &self.digits;
        let distance = self.exponent.unsigned_abs() as usize;
        if self.exponent < 0 {
            let zeros = "0".repeat(distance - 1);
            return format!("{sign}0.{zeros}{digits}");
        }

        let whole_length = distance + 1;
        if digits.len() <= whole_length {
            return format!("{sign}{digits:0<whole_length$}.0");
        }
        let (whole, fraction) = digits.split_at(whole_length);
        format!("{sign}{whole}.{fraction}")
    }

    /// As in `1e-05` or `1.25e+16`.
    fn with_exponent(&self, sign: &str) -> String {
        let (first, rest) = self.digits.split_at(1);
        let point = if rest.is_empty() { "" } else { "." };
        format!("{sign}{first}{point}{rest}e{:+03}", self.exponent)
    }
}
