//! The canonical JSON that every digest depends on.

use parity_harness::canonical::Json;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::vectors::json;

#[test]
fn values_have_one_spelling() {
    let cases = [
        (
            "[-0, -0.0, 1E5, 1e-400, 1, 1.0, 1e999, NaN, -Infinity]",
            "[0,-0.0,100000.0,0.0,1,1.0,Infinity,NaN,-Infinity]",
        ),
        (
            "[0.0001, 0.00001, 1e15, 1e16, 12345e12, 4.9e-324]",
            "[0.0001,1e-05,1000000000000000.0,1e+16,1.2345e+16,5e-324]",
        ),
        (
            "[1125899906842624.25, 1125899906842624.75]",
            "[1125899906842624.2,1125899906842624.8]",
        ),
        (
            "-123456789012345678901234567890",
            "-123456789012345678901234567890",
        ),
        (r#"{"a":1,"\u0061":2}"#, r#"{"a":2}"#),
        (
            r#"{"😀":1,"\ue000":2,"\uD800":3,"z":4}"#,
            r#"{"z":4,"\ud800":3,"\ue000":2,"\ud83d\ude00":1}"#,
        ),
        (
            "\"\\/\x7f\\u0008\\u000b\\u000C\\udc00\\ud800\"",
            r#""/\u007f\b\u000b\f\udc00\ud800""#,
        ),
    ];
    for (input, canonical) in cases {
        assert_eq!(json(input).canonical(), canonical);
    }
    assert_eq!(
        json(r#"{"b":[1,{}],"a":[]}"#).indented(),
        "{\n  \"a\": [],\n  \"b\": [\n    1,\n    {}\n  ]\n}"
    );
    assert!(json("[[NaN]]").hashable().is_err());
}

#[test]
fn what_is_not_json_is_refused() {
    let long = "9".repeat(4301);
    for input in [
        "",
        "[1,]",
        "[,1]",
        "{\"a\":1,}",
        "01",
        "1.",
        "-",
        "+1",
        "nan",
        "'a'",
        "\"\n\"",
        "\"\\x\"",
        "\"\\u+123\"",
        &long,
    ] {
        assert!(input.parse::<Json>().is_err(), "{input}");
    }
    assert_eq!(json(&long[1..]).canonical(), long[1..]);
    assert_eq!(
        "[\n \"é\" 1]".parse::<Json>().unwrap_err().to_string(),
        "expected `,` or `]` at line 2, column 6"
    );
}

/// Pieces of a JSON string, as they are typed.
const PIECES: [&str; 10] = [
    "a",
    "sixteen plain by",
    "é",
    "😀",
    "\\n",
    "\\\"",
    "\\/",
    "\x7f",
    "\\u0000",
    "\\uFFFF",
];
/// These make pairs by chance, and otherwise stand alone, which serde_json refuses.
const SURROGATES: [&str; 2] = ["\\ud800", "\\udfff"];

fn finite_float() -> impl Strategy<Value = f64> {
    let any_bits = any::<u64>().prop_map(f64::from_bits);
    // Random bits seldom give a number that is written out in full.
    let everyday =
        (any::<i32>(), -15..12).prop_map(|(digits, power)| f64::from(digits) * 10_f64.powi(power));
    prop_oneof![any_bits, everyday].prop_filter("not finite", |float| float.is_finite())
}

/// JSON text with loose spelling, whose strings are made of these pieces.
fn json_text(pieces: Vec<&'static str>) -> impl Strategy<Value = String> {
    let string = vec(select(pieces), 0..6).prop_map(|pieces| format!("\"{}\"", pieces.concat()));
    let scalar = prop_oneof![
        select(vec!["null", "true", "false"]).prop_map(String::from),
        (any::<i64>(), 0..64_u32).prop_map(|(number, shift)| (number >> shift).to_string()),
        finite_float().prop_map(|float| format!("{float:E}")),
        string.clone(),
    ];
    scalar.prop_recursive(3, 30, 4, move |value| {
        let member =
            (string.clone(), value.clone()).prop_map(|(key, value)| format!("{key}\t: {value}"));
        prop_oneof![
            vec(value, 0..4).prop_map(|items| format!("[ {}]", items.join(" ,\r\n"))),
            vec(member, 0..4).prop_map(|members| format!("{{{} }}", members.join(","))),
        ]
    })
}

fn any_json_text() -> impl Strategy<Value = String> {
    json_text([&PIECES[..], &SURROGATES].concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn writing_gives_printable_ascii_and_loses_nothing(text in any_json_text()) {
        let value = json(&text);
        let canonical = value.canonical();
        prop_assert!(canonical.bytes().all(|byte| matches!(byte, b' '..=b'~')));
        prop_assert_eq!(&json(&canonical), &value);
        prop_assert_eq!(&json(&value.indented()), &value);
    }

    #[test]
    fn reading_and_writing_agree_with_serde_json(text in json_text(PIECES.to_vec())) {
        let ours = json(&text);
        let theirs: Value = serde_json::from_str(&text).unwrap();
        prop_assert_eq!(&Json::from(theirs), &ours);

        let read_back: Value = serde_json::from_str(&ours.canonical()).unwrap();
        prop_assert_eq!(read_back, ours.to_value());
    }

    #[test]
    fn a_text_that_is_cut_is_an_error_or_a_shorter_number(text in any_json_text(), place: Index) {
        let end = text.floor_char_boundary(place.index(text.len()));
        if let Ok(shorter) = text[..end].parse::<Json>() {
            prop_assert!(shorter.as_f64().is_some());
        }
    }

    #[test]
    fn a_float_has_an_exponent_only_where_python_gives_it_one(float in finite_float()) {
        let spelt = Json::Float(float).canonical();
        let is_written_in_full = float == 0.0 || (1e-4..1e16).contains(&float.abs());
        prop_assert_eq!(!spelt.contains('e'), is_written_in_full);
        prop_assert_eq!(spelt.parse::<f64>().unwrap().to_bits(), float.to_bits());
    }
}
