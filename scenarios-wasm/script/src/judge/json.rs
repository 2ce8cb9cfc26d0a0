//! Compares what a script expects with the JSON that an agent sent.

use parity_sdk::Value;

/// Like `==`, but `1` and `1.0` are one number, since languages differ in which they write.
pub fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => {
            one.as_f64() == other.as_f64()
        }
        (Value::Array(one), Value::Array(other)) => {
            let mut pairs = one.iter().zip(other);
            one.len() == other.len() && pairs.all(|(one, other)| is_same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            let is_shared = |(name, value)| is_found(value, other.get::<String>(name));
            one.len() == other.len() && one.iter().all(is_shared)
        }
        _ => one == other,
    }
}

/// Whether something was `found`, and is what was wanted.
pub fn is_found(wanted: &Value, found: Option<&Value>) -> bool {
    found.is_some_and(|found| is_same(wanted, found))
}
