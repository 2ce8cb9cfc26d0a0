//! Fuzzes the SDK's reader of request bodies against serde_json.

#![no_main]

use libfuzzer_sys::fuzz_target;
use parity_sdk::provider::{Member, parse};
use serde::de::IgnoredAny;
use serde_json::Value;

fuzz_target!(|text: &str| {
    let expected = serde_json::from_str::<Value>(text).ok();
    assert_eq!(parse::<Value>(text.as_bytes()).ok(), expected);

    // A member that is passed over may be too deep for a value, or hold a number that is too large.
    let is_accepted = parse::<Member>(text.as_bytes()).is_ok();
    let is_json = serde_json::from_str::<IgnoredAny>(text).is_ok();
    assert!(is_accepted || expected.is_none(), "refused JSON");
    assert!(!is_accepted || is_json, "accepted what is not JSON");
});
