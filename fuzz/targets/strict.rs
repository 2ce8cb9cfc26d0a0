//! Fuzzes the `strict` redactor, natively. Each input is tried as a JSON document, and as the text of a string.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use parity_sdk::canonical::Json;
use parity_sdk::redactor::Mode;
use redactors_strict::{Policy, redact};

/// A secret that only the policy makes one.
const LITERAL: &str = "plum";
/// A secret that is known by the name before it.
const PLANTED: &str = "Zq8Vw3Kd7Rt2Xn5Bf9Hs4Lc";

static NO_POLICY: LazyLock<Policy> = LazyLock::new(Policy::default);
static POLICY: LazyLock<Policy> =
    LazyLock::new(|| Policy::parse(&format!("secrets = ['{LITERAL}']")).unwrap());

fuzz_target!(|text: &str| {
    if text.parse::<Json>().is_ok() {
        mask(&NO_POLICY, text);
    } else {
        // The host never sends what is not JSON, so any answer will do but a panic.
        let _ = redact(&NO_POLICY, Mode::Mask, text);
    }

    let masked = mask(&POLICY, &Json::from(text).canonical());
    assert!(!masked.as_str().unwrap().contains(LITERAL), "{masked}");

    if !text.contains(PLANTED) {
        let planted = format!("{text}\nAPI_KEY={PLANTED}\n");
        let masked = mask(&NO_POLICY, &Json::from(planted).canonical());
        assert!(!masked.canonical().contains(PLANTED), "{masked}");
    }
});

/// Checks that masking gives JSON, and that masking again changes neither the value nor its fingerprint.
fn mask(policy: &Policy, json: &str) -> Json {
    let run = |mode, json: &str| redact(policy, mode, json).unwrap();
    let masked = run(Mode::Mask, json);
    assert_eq!(run(Mode::Mask, &masked), masked, "not a fixed point");

    let dropped = run(Mode::Drop, json);
    assert_eq!(run(Mode::Drop, &masked), dropped);
    dropped.parse::<Json>().expect("what is hashed is not JSON");
    masked.parse().expect("what is stored is not JSON")
}
