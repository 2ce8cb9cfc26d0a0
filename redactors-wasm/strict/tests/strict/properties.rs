//! What holds for any input.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

/// Every trigger of a rule, and pieces of what follows one, with `|` between.
const PIECES: &str = "password|token|key|api_key|phone|value|name|delta|text|Cookie|Bearer | is | --|=|=|:|: |>|<|\"|\"|'|\\|\\n|\\u0040|\
    \\ud83d|%40|%22|%|%C3|@|ana|example.com|.|-|+|(|)|212|555-0110|1|x1| | |\n|{|}|[|]|[\"|\"]|{\"|\":\"|\":|\"}|,|https://|/|?|&|#|\
    [REDACTED]|[REDACTED_PHONE]|电话|密码是|é|😀|\u{a0}|＠|sk-|eyJ|aB3xK9mQ2zL7pR4tV8wY1c|-----BEGIN |PRIVATE KEY-----|-----END |\
    curl -u |(\"|\", \"|#define |ENV |:** |plum|\
    \n12: |\n+|\n  |\t|→|“|kind: Secret|data:|value: |mysql -p|ABSK|${|;|INSERT INTO t (|) VALUES (|\u{1b}[0m|hunter22!";

/// Texts in which the rules must find a secret that stands in place of the `§`.
const TELLING_TEXTS: &[&str] = &[
    "API_KEY=§",
    "Authorization: Bearer §",
    "my password is §.",
    "db://a:§@h/x",
    "ws://h/?token=§&a=1",
    "ghp_§",
    "§@example.com",
];
/// A secret that no rule could take for words.
const SECRET: &str = "[A-Za-z0-9]{23}7";

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A text of up to this many pieces.
fn soup(most: usize) -> impl Strategy<Value = String> {
    let pieces: Vec<_> = PIECES.split('|').collect();
    vec(select(pieces), 1..=most).prop_map(|pieces| pieces.concat())
}

/// A JSON value of such texts, with up to `depth` levels of arrays, objects and JSON in strings.
fn any_value(depth: u32) -> BoxedStrategy<Value> {
    let leaf = prop_oneof![
        1 => (0..9_999_999_999_u64).prop_map(Value::from),
        2 => soup(16).prop_map(Value::from),
    ];
    if depth == 0 {
        return leaf.boxed();
    }
    let inner = any_value(depth - 1);
    prop_oneof![
        3 => leaf,
        1 => inner.clone().prop_map(|value| json!(value.to_string())),
        1 => vec(inner.clone(), 0..4).prop_map(Value::from),
        2 => vec((soup(2), inner), 0..4).prop_map(Value::from_iter),
    ]
    .boxed()
}

/// A way of putting a value one level deeper.
#[derive(Clone, Debug)]
enum Wrapping {
    AsString,
    AfterItem(Value),
    AsMember,
}

fn wrappings() -> impl Strategy<Value = Vec<Wrapping>> {
    let wrapping = prop_oneof![
        Just(Wrapping::AsString),
        any_value(1).prop_map(Wrapping::AfterItem),
        Just(Wrapping::AsMember),
    ];
    vec(wrapping, 0..4)
}

fn wrap(mut value: Value, wrappings: &[Wrapping]) -> Value {
    for wrapping in wrappings {
        value = match wrapping {
            Wrapping::AsString => json!(value.to_string()),
            Wrapping::AfterItem(first) => json!([first, value]),
            Wrapping::AsMember => json!({ "content": value }),
        };
    }
    value
}

/// Neither end of the secret is in either mode's output, which is JSON, and a marker is stored.
fn check_is_gone(policy: &str, planted: &Value, secret: &str) -> Result<(), TestCaseError> {
    let runs = BOTH.map(|algorithm| [(algorithm, Mode::Mask), (algorithm, Mode::Drop)]);
    for (algorithm, mode) in runs.concat() {
        let output = redact(&policy_for(algorithm, policy), mode, &planted.to_string()).unwrap();
        prop_assert!(!output.contains(&secret[..8]), "{output}");
        prop_assert!(!output.contains(&secret[16..]), "{output}");
        prop_assert!(serde_json::from_str::<Value>(&output).is_ok(), "{output}");
        prop_assert!(
            mode == Mode::Drop || output.contains("[REDACTED"),
            "{output}"
        );
    }
    Ok(())
}

proptest! {
    #![proptest_config(config(1500))]

    // The helpers that mask also check that masking again changes nothing.
    #[test]
    fn json_in_a_string_is_masked_as_it_would_be_outside(value in any_value(3)) {
        let value = json!([[value]]);
        let json = value.to_string();
        for algorithm in BOTH {
            let policy = policy_for(algorithm, "");
            prop_assert_eq!(mask_text_with(&policy, &json), mask_with(&policy, &json));
        }
    }

    // Later passes skip the strings in which an earlier one found nothing, by where those have moved to.
    #[test]
    fn each_message_is_masked_as_it_would_be_alone(texts in vec(soup(30), 2..6), algorithm in select(&BOTH[..])) {
        let policy = policy_for(algorithm, "");
        let messages = Vec::from_iter(texts.iter().map(|text| json!({ "content": text }).to_string()));
        let alone = Vec::from_iter(messages.iter().map(|message| mask_with(&policy, message)));
        let together = mask_with(&policy, &format!("[{}]", messages.join(",")));
        prop_assert_eq!(together, format!("[{}]", alone.join(",")));
    }

    #[test]
    fn json_stays_json_under_a_policy_that_matches_markers(value in any_value(3), algorithm in select(&BOTH[..])) {
        let policy = "secrets = ['plum', 'TED]']\npatterns = ['[A-Z]{3}', 'x*']\nkeys = ['text']";
        let masked = mask_with(&policy_for(algorithm, policy), &json!([[value]]).to_string());
        prop_assert!(serde_json::from_str::<Value>(&masked).is_ok(), "{masked}");
        prop_assert!(!masked.contains("plum"), "{masked}");
    }

    #[test]
    fn a_secret_in_a_telling_text_is_in_no_output(
        secret in SECRET,
        text in select(TELLING_TEXTS),
        before in soup(8),
        after in soup(8),
        wrappings in wrappings(),
    ) {
        let line = text.replace('§', &secret);
        let planted = json!(format!("{before}\n{line}\n{after}"));
        check_is_gone("", &wrap(planted, &wrappings), &secret)?;
    }

    #[test]
    fn a_secret_under_a_telling_name_is_in_no_output(secret in SECRET, wrappings in wrappings()) {
        let pair = json!({ "name": "client_secret", "value": secret });
        let list = json!({ "accessToken": [secret] });
        for planted in [pair, list] {
            check_is_gone("", &wrap(planted, &wrappings), &secret)?;
        }
    }

    #[test]
    fn a_literal_of_the_policy_is_in_no_output(
        secret in SECRET,
        key in soup(2),
        before in soup(8),
        after in soup(8),
        wrappings in wrappings(),
    ) {
        let policy = format!("secrets = ['{secret}']");
        let planted = json!({ format!("{key}{secret}"): format!("{before}{secret}{after}") });
        check_is_gone(&policy, &wrap(planted, &wrappings), &secret)?;
    }
}

proptest! {
    #![proptest_config(config(10_000))]

    #[test]
    fn uuids_are_left_alone(
        hexadecimal in "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        decimal in "[0-9]{8}(-[0-9]{4}){3}-[0-9]{12}",
    ) {
        for uuid in [hexadecimal, decimal] {
            let json = format!("\"call {uuid}\"");
            prop_assert_eq!(hashed(&json), json);
        }
    }
}

/// A few short stretches of the forms, with characters of every length between them.
fn spliced_forms() -> impl Strategy<Value = String> {
    const FORMS: &str = include_str!("../forms/tuned.txt");
    let joints = select(&["", "", "\n", " ", "é", "密", "😀", "\r\n", "\\", "\""][..]);
    let stretch = (0..FORMS.len(), 1..90_usize, joints).prop_map(|(start, length, joint)| {
        let stretch = FORMS.floor_char_boundary(start)..FORMS.floor_char_boundary(start + length);
        FORMS[stretch].replace("{secret}", "aB3xK9mQ2zL7pR4t") + joint
    });
    vec(stretch, 1..6).prop_map(|stretches| stretches.concat())
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn any_mix_of_syntaxes_settles(text in spliced_forms()) {
        for policy in ["", "keys = ['name']\nkeep_keys = ['user', 'value']"] {
            mask_text_with(&policy_for(Algorithm::Second, policy), &text);
        }
    }
}

/// Base64 that is shorter or longer than what is passed over as media.
fn base64() -> impl Strategy<Value = String> {
    prop_oneof!["[A-Za-z0-9+/]{40,100}", "[A-Za-z0-9+/]{1000,2000}"]
}

proptest! {
    #![proptest_config(config(50))]

    #[test]
    fn base64_is_never_corrupted(head in base64(), tail in base64()) {
        let aws = format!("AKIA{}", "Q7".repeat(8));
        let google = format!("AIza{}", "a1B2c".repeat(7));
        let data = format!("{head}/55501234/A+12125550110/{aws}/{google}+{tail}/pwd==");
        let url = format!("data:image/png;base64,{data}");
        let html = format!("<img src=\"{url}\"> ![a]({url})");

        let value = json!({ "a": { "audio_b64": data }, "url": url, "html": html });
        prop_assert_eq!(mask(&value), value);
    }
}

#[test]
fn a_key_is_found_after_any_stretch_of_short_words() {
    let key = ["sk-", "a1B2c3D4e5f6G"].concat();
    let words = "to be or not to be, that is it ".repeat(2);
    for length in 0..words.len() {
        check_texts(&format!("{} «{key}» or not", &words[..length]));
    }
}

/// The size of a long repetition. A rule that read it again from each trigger would take some 10^10 steps.
const REPETITION_BYTES: usize = 200_000;

/// Checks what becomes of a long text, and that a secret after it is still found.
#[track_caller]
fn check_long_text(text: &str, wanted: &str) {
    let json = json!(format!("{text}\nAPI_KEY=hunter2")).to_string();
    let wanted = json!(format!("{wanted}\nAPI_KEY=[REDACTED]")).to_string();
    // A failed `assert_eq!` would print both texts whole.
    assert!(hashed(&json) == wanted, "it starts {:?}", &text[..40]);
}

#[test]
fn a_long_repetition_of_a_trigger_is_kept_and_hides_no_secret() {
    for unit in [
        "a@",
        "1 ",
        "token=",
        "key: a.",
        "://a:",
        "[\"",
        "[[",
        "\\",
        "%25",
        "key='",
        "Bearer ",
        "curl -u a",
        "(\"token\", \"",
        "ENV token ",
        "password ",
        "<token>",
        "token:\n ",
        "name: token\n",
        "token,a\n",
        "kind: Secret\n",
        "mysql ",
        "1: a\n",
        "ABSK-",
        "${token:-",
        "cookie: a",
        "insert into t (token) values (",
        "a1=",
        "a1:",
        "users: a1: ",
        " -p a1",
        "f('a1',",
        "token\n\n",
        "token:\n# a\n",
        ":*:",
        "[\"token\",\"a\"],",
    ] {
        let text = unit.repeat(REPETITION_BYTES / unit.len());
        check_long_text(&text, &text);
    }
}

#[test]
fn a_long_repetition_of_a_secret_is_masked_each_time() {
    // A JSON web token has at most five parts.
    let token = "eyJaaaaaaaaaaaaaaa.".repeat(5);
    let count = REPETITION_BYTES / token.len();
    check_long_text(&token.repeat(count), &"[REDACTED].".repeat(count));
}

#[test]
fn a_string_that_never_settles_is_masked_whole() {
    let policy = Policy::parse(r"patterns = ['^a', '\](?<secret>a)']").unwrap();
    assert_eq!(
        mask_with(&policy, r#"["aa b","aaaaaaaaaaaaaaaaaaaa b"]"#),
        r#"["[REDACTED][REDACTED] b","[REDACTED]"]"#
    );
}
