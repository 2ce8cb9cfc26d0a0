//! The skimmer agrees with serde_json on every small change to a document.

use serde_json::Value;
use serde_json::value::RawValue;

use super::read;

const DOCUMENT: &str = r#"{"a": [1, -2.5e3, true, false, null, {}, []], "b\n": {"c": "é\u00e9 \ud83d\ude42 \\\" \/\b\f\r\t and a text of over one block"}}"#;
const INSERTED: [&str; 14] = [
    "\"", "\\", "\\u", "\\ud83d", "\\ude42", ",", ":", "]", "}", "0", " ", "\n", "\u{1}", "é",
];

#[track_caller]
fn assert_agrees(json: &str) {
    let expected = serde_json::from_str::<Value>(json).ok();
    assert_eq!(read::<Value>(json), expected, "{json}");
    let skipped = read::<&RawValue>(json).map(RawValue::get);
    assert_eq!(skipped, expected.map(|_| json.trim()), "{json}");
}

#[test]
fn every_cut_removal_and_insertion_is_judged_as_serde_json_judges_it() {
    assert!(read::<Value>(DOCUMENT).is_some());
    for (offset, character) in DOCUMENT.char_indices() {
        let (before, after) = DOCUMENT.split_at(offset);
        assert_agrees(before);
        assert_agrees(&[before, &after[character.len_utf8()..]].concat());
        for inserted in INSERTED {
            assert_agrees(&[before, inserted, after].concat());
        }
    }
}

#[test]
fn an_escape_may_lie_anywhere_in_a_block() {
    for padding in 0..70 {
        for escape in [
            r"\\",
            r#"\""#,
            r#"\\\""#,
            r"\ud83d\ude42",
            r"\ud83d",
            r"\\ud83d",
            r"\x",
            r"\n",
            r"\\n",
            r"\\\n",
        ] {
            assert_agrees(&format!("\"{}{escape}\"", "a".repeat(padding)));
        }
    }
}

#[test]
fn deep_nesting_is_left_to_serde_json() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    assert!(read::<&RawValue>(&deep).is_none());
}
