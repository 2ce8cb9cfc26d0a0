//! What holds for any text that the reader is given.

use parity_sdk::{Call, Reply, Value, json};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{first_reply, inline, script};

const EXAMPLE: &str = include_str!("../../../../examples/scenarios/bump_version.toml");
/// Pieces that mean something to TOML, to a template or to a terminal.
const PIECES: [&str; 16] = [
    "\n", "\r", "\t", "\"", "'''", "[", "]", "{{", "{%", "=", ".", "\\n", "é", "日本", "\u{1b}",
    "\u{2028}",
];

/// The example script with a few characters replaced.
fn damaged_example() -> impl Strategy<Value = String> {
    let edit = (any::<Index>(), select(&PIECES[..]));
    prop::collection::vec(edit, 1..4).prop_map(|edits| {
        let mut parts: Vec<_> = EXAMPLE.chars().map(String::from).collect();
        for (place, piece) in edits {
            *place.get_mut(&mut parts) = piece.into();
        }
        parts.concat()
    })
}

/// A JSON value that TOML can hold too, with no tag in its strings.
fn shared_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1e9..1e9).prop_map(Value::from),
        "[a-z \n\"\\\\}é]{0,8}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map("[a-z. ]{0,3}", inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn to_toml(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(to_toml).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(members) => {
            let write = |(name, value)| format!("{name:?} = {}", to_toml(value));
            let members: Vec<_> = members.iter().map(write).collect();
            format!("{{ {} }}", members.join(", "))
        }
        scalar => scalar.to_string(),
    }
}

/// An error is a line that gives the place, and then at most a drawing of one line of the script.
fn check_error(error: &str, text: &str) -> Result<(), TestCaseError> {
    let breaks_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    let lines: Vec<_> = error.split(breaks_line).collect();
    let place = lines[0].strip_prefix("it.toml:").unwrap();
    let number: usize = place.split(':').next().unwrap().parse().unwrap();
    prop_assert!((1..=text.split('\n').count()).contains(&number), "{error}");

    let source_line = format!("{number} |");
    for line in &lines[1..] {
        let is_drawing = line.starts_with(' ') || line.starts_with(&source_line);
        prop_assert!(is_drawing, "{error}");
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 1000,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_script_loads_or_gets_a_located_error(text in damaged_example()) {
        if let Err(error) = script(&text) {
            check_error(&error, &text)?;
        }
    }

    #[test]
    fn no_key_or_value_starts_a_line_of_an_error(foreign in "(.|\n|\u{85}|\u{2028}){0,200}") {
        let quoted = json!(foreign);
        for text in [
            format!("turn.text = ''\n[setup]\n{quoted} = 1.5"),
            format!("turn = {{ text = {quoted}, stop = {quoted} }}"),
            format!("turn.text = ''\nwhen = {foreign}\n="),
        ] {
            check_error(&script(&text).unwrap_err(), &text)?;
        }
    }

    #[test]
    fn a_turn_means_the_same_in_toml_and_in_json(value in shared_value()) {
        let input = json!({ "value": value });
        let turn = json!({ "tools": [{ "name": "t", "input": input }] });
        let expected = Ok(Reply::tools([Call::named("t", input)]));

        let from_toml = script(&format!("turn = {}", to_toml(&turn))).unwrap();
        prop_assert_eq!(&first_reply(&from_toml), &expected);
        prop_assert_eq!(&first_reply(&inline(&turn).unwrap()), &expected);
    }

    #[test]
    fn a_raw_block_gives_the_same_text_in_any_string(text in "([{}%# \n]|prompt){1,12}") {
        let raw = json!(format!("{{% raw %}}{text}{{% endraw %}}"));
        let scenario = script(&format!("setup.stdin = {raw}\nturn.text = {raw}")).unwrap();
        prop_assert_eq!(&scenario.setup.stdin, &text);
        prop_assert_eq!(first_reply(&scenario), Ok(Reply::text(text)));
    }
}
