//! Seeded random input.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;

const ALPHANUMERIC: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
/// Every trigger of a rule, and pieces of what follows one.
const PIECES: &str = "password|token|key|api_key|phone|value|name|delta|text|Cookie|Bearer | is | --|=|=|:|: |>|<|\"|\"|'|\\|\\n|\\u0040|\
    \\ud83d|%40|%22|%|%C3|@|ana|example.com|.|-|+|(|)|212|555-0110|1|x1| | |\n|{|}|[|]|[\"|\"]|{\"|\":\"|\":|\"}|,|https://|/|?|&|#|\
    [REDACTED]|[REDACTED_PHONE]|电话|密码是|é|😀|\u{a0}|＠|sk-|eyJ|aB3xK9mQ2zL7pR4tV8wY1c|-----BEGIN |PRIVATE KEY-----|-----END |\
    curl -u |(\"|\", \"|#define |ENV |:** |plum";

fn drawn(rng: &mut StdRng, alphabet: &str, length: usize) -> String {
    (0..length)
        .map(|_| char::from(*alphabet.as_bytes().choose(rng).unwrap()))
        .collect()
}

fn soup(rng: &mut StdRng, most: usize) -> String {
    let pieces: Vec<&str> = PIECES.split('|').collect();
    (0..rng.random_range(1..=most))
        .map(|_| *pieces.choose(rng).unwrap())
        .collect()
}

fn value(rng: &mut StdRng, depth: u32) -> Value {
    match rng.random_range(0..if depth == 0 { 3 } else { 7 }) {
        0 => json!(rng.random_range(0..9_999_999_999_u64)),
        1 | 2 => json!(soup(rng, 16)),
        3 => json!(value(rng, depth - 1).to_string()),
        4 => (0..rng.random_range(0..4))
            .map(|_| value(rng, depth - 1))
            .collect(),
        _ => (0..rng.random_range(0..4))
            .map(|_| (soup(rng, 2), value(rng, depth - 1)))
            .collect(),
    }
}

#[test]
fn masking_is_idempotent_and_json_stays_json() {
    let policy =
        Policy::parse("secrets = ['plum', 'TED]']\npatterns = ['[A-Z]{3}', 'x*']\nkeys = ['text']")
            .unwrap();
    for seed in 0..3000 {
        let value = json!([[value(&mut StdRng::seed_from_u64(seed), 3)]]);
        assert_eq!(
            mask_text(&value.to_string()),
            mask(&value).to_string(),
            "seed {seed}"
        );
        let masked = mask_with(&policy, &value.to_string());
        assert!(
            serde_json::from_str::<Value>(&masked).is_ok() && !masked.contains("plum"),
            "seed {seed}"
        );
    }
}

#[test]
fn a_planted_secret_is_in_no_output_byte() {
    let texts = [
        "API_KEY=§",
        "Authorization: Bearer §",
        "my password is §.",
        "db://a:§@h/x",
        "ws://h/?token=§&a=1",
        "ghp_§",
        "§@example.com",
    ];
    for seed in 0..2000 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let secret = drawn(rng, ALPHANUMERIC, 23) + "7";
        let is_literal = rng.random_bool(0.2);
        let policy = Policy::parse(&if is_literal {
            format!("secrets = ['{secret}']")
        } else {
            String::new()
        })
        .unwrap();
        let text = texts.choose(rng).unwrap().replace('§', &secret);
        let mut planted = match rng.random_range(0..4) {
            _ if is_literal => {
                json!({ soup(rng, 2) + &secret: soup(rng, 8) + &secret + &soup(rng, 8) })
            }
            0 => json!({ "name": "client_secret", "value": secret }),
            1 => json!({ "accessToken": [secret] }),
            _ => json!(format!("{}\n{text}\n{}", soup(rng, 8), soup(rng, 8))),
        };
        for _ in 0..rng.random_range(0..4) {
            planted = match rng.random_range(0..3) {
                0 => json!(planted.to_string()),
                1 => json!([value(rng, 1), planted]),
                _ => json!({ "content": planted }),
            };
        }
        for mode in [Mode::Mask, Mode::Drop] {
            let output = redact(&policy, mode, &planted.to_string()).unwrap();
            assert!(
                !output.contains(&secret[..8]) && !output.contains(&secret[16..]),
                "seed {seed}: {output}"
            );
        }
    }
}

#[test]
fn uuids_are_left_alone() {
    let rng = &mut StdRng::seed_from_u64(0);
    for n in 0..20_000 {
        let alphabet = if n % 10 == 0 {
            "0123456789"
        } else {
            "0123456789abcdef"
        };
        let uuid = [8, 4, 4, 4, 12]
            .map(|length| drawn(rng, alphabet, length))
            .join("-");
        assert_eq!(
            hashed(&format!("\"call {uuid}\"")),
            format!("\"call {uuid}\"")
        );
    }
}

#[test]
fn base64_is_never_corrupted() {
    let rng = &mut StdRng::seed_from_u64(0);
    let lookalikes = format!(
        "/55501234/A+12125550110/AKIA{}/AIza{}+",
        "Q7".repeat(8),
        "a1B2c".repeat(7)
    );
    for length in [40, 100, 5000] {
        let [head, tail] = [(); 2].map(|()| drawn(rng, &format!("{ALPHANUMERIC}+/"), length));
        let data = format!("{head}{lookalikes}{tail}/pwd==");
        let url = format!("data:image/png;base64,{data}");
        let value = json!({ "a": { "audio_b64": data }, "url": url, "html": format!("<img src=\"{url}\"> ![a]({url})") });
        assert_eq!(mask(&value), value);
    }
}

/// Anything worse than linear would not finish.
#[test]
fn long_repetitions_finish() {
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
        "eyJaaaaaaaaaaaaaaa.",
        "key='",
        "Bearer ",
    ]
    .into_iter()
    .chain(["curl -u a", "(\"token\", \"", "ENV token "])
    {
        hashed(&json!(unit.repeat(100_000 / unit.len())).to_string());
    }
}

#[test]
fn a_string_that_never_settles_is_masked_whole() {
    let policy = Policy::parse(r"patterns = ['^a', '\](?<secret>a)']").unwrap();
    assert_eq!(
        mask_with(&policy, r#"["aa b","aaaaaaaaaaaaaaaaaaaa b"]"#),
        r#"["[REDACTED][REDACTED] b","[REDACTED]"]"#
    );
}
