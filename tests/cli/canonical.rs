//! The canonical JSON that every digest depends on.

use parity_harness::canonical::Json;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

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

/// JSON text with loose spelling, and with lone surrogates if `lone`.
fn any_text(random: &mut StdRng, depth: u32, lone: bool) -> String {
    let string = |random: &mut StdRng| {
        let pieces = [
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
            "\\ud800",
            "\\udfff",
        ];
        let choices = if lone { pieces.len() } else { pieces.len() - 2 };
        format!(
            "\"{}\"",
            (0..random.random_range(0..6))
                .map(|_| pieces[random.random_range(0..choices)])
                .collect::<String>()
        )
    };
    let count = random.random_range(0..4);
    match random.random_range(0..if depth == 0 { 4 } else { 6 }) {
        0 => ["null", "true", "false"][count % 3].into(),
        1 => (random.random::<i64>() >> random.random_range(0..64)).to_string(),
        2 => format!(
            "{:E}",
            Some(f64::from_bits(random.random()))
                .filter(|float| float.is_finite())
                .unwrap_or(0.5)
        ),
        3 => string(random),
        4 => format!(
            "[ {}]",
            (0..count)
                .map(|_| any_text(random, depth - 1, lone))
                .collect::<Vec<_>>()
                .join(" ,\r\n")
        ),
        _ => {
            let members = (0..count).map(|_| {
                format!(
                    "{}\t: {}",
                    string(random),
                    any_text(random, depth - 1, lone)
                )
            });
            format!("{{{} }}", members.collect::<Vec<_>>().join(","))
        }
    }
}

#[test]
fn writing_loses_nothing_and_agrees_with_another_reader() {
    let mut random = StdRng::seed_from_u64(5);
    for round in 0..3000 {
        let lone = round % 2 == 0;
        let text = any_text(&mut random, 3, lone);
        let (value, canonical) = (json(&text), json(&text).canonical());
        assert!(
            canonical.bytes().all(|byte| (0x20..0x7f).contains(&byte)),
            "{text}"
        );
        assert_eq!(
            (json(&canonical), json(&value.indented())),
            (value.clone(), value.clone()),
            "{text}"
        );
        if !lone {
            let other = |text| serde_json::from_str::<serde_json::Value>(text).unwrap();
            assert_eq!(
                (other(&canonical), Json::from(other(&text))),
                (value.to_value(), value),
                "{text}"
            );
        }
        // A cut anywhere is an error or a shorter number, and never a panic.
        let cut = &text[..text.floor_char_boundary(random.random_range(0..text.len()))];
        assert!(
            cut.parse::<Json>()
                .ok()
                .is_none_or(|shorter| shorter.as_f64().is_some()),
            "{cut}"
        );
    }
}
