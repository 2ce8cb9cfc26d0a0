//! What a policy file adds and exempts.

use super::*;

fn check(policy: &str, lines: &str) {
    for algorithm in BOTH {
        let policy = policy_for(algorithm, policy);
        check_lines(lines, |json| mask_with(&policy, json));
    }
}

#[test]
fn keys_and_patterns() {
    check(
        "keys = ['patient_name']\npatterns = ['EMP-\\d{4}', 'badge (?<secret>\\d+)']",
        r#"{"patientName":"«Ana»","name":"Bo","note":"«EMP-1234» has badge «77»","a":"Patient-Name: '«Ana»'"}"#,
    );
    let policy = Policy::parse("keys = ['chart']").unwrap();
    assert_eq!(
        mask_with(&policy, r#"{"chart":{"a":[1]}}"#),
        r#"{"chart":"[REDACTED]"}"#
    );
}

#[test]
fn a_literal_goes_in_every_spelling_and_place() {
    check(
        r#"secrets = ['a"b/é c', 'plum', 'RED', '1,2']"#,
        r#"["x«a\"b/é c»y","«a\"b\/\u00e9 c»","say «a\\\"b/\\u00e9 c»","«a%22b%2f%C3%A9%20c»","«a%22b%2F%C3%A9+c»"]
        {"a«plum»":"«%70lum»","thoughtSignature":"«plum»","b":"«RED» [REDACTED]","c":"[[«1,2»]]"}"#,
    );
    let policy = policy_for(Algorithm::First, "secrets = ['4711']");
    assert_eq!(
        mask_with(&policy, r#"[147110,"[[4711]]"]"#),
        r#"["[REDACTED]","[[\"[REDACTED]\"]]"]"#
    );
}

#[test]
fn exceptions_yield_only_to_literals() {
    check(
        "keep_keys = ['session_id']\nkeep_values = ['help@example.com']\nkeep_patterns = ['\\S+@example\\.org']\nsecrets = ['plum']",
        r#"{"session_id":"a1 «plum»","to":"help@example.com ‹selfhelp@example.com› bo@example.org «plum»@example.org"}"#,
    );
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    check(
        "\u{feff}# ours\r\n\r\nsecrets = [\r\n  'plum',\r\n]\r\n",
        r#""a «plum»""#,
    );
}

#[test]
fn errors_name_the_place_and_no_secret() {
    for (policy, wanted) in [
        (
            "\nsecret = ['plum']",
            r#"line 2: unknown key "secret"; the nearest is "secrets""#,
        ),
        ("Patterns = []", r#"the nearest is "patterns""#),
        (
            "plum = 1\nsecrets = ['plum']",
            r#"line 1: unknown key "[REDACTED]""#,
        ),
        (
            "secrets = 'plum'",
            "line 1: `secrets` takes a list of strings",
        ),
        (
            "secrets = [\n'plum',\n7]",
            "line 3: `secrets` takes a list of strings",
        ),
        ("secrets = ['']", "line 1: an entry of `secrets` is empty"),
        (
            "patterns = ['plum(']",
            "line 1: an entry of `patterns` is not a regular expression",
        ),
        ("\n\nsecrets = [plum]", "line 3: "),
        ("secrets = [\"plum\\q\"]", "line 1: "),
    ] {
        let error = Policy::parse(policy).err().unwrap();
        assert!(error.contains(wanted) && !error.contains("plum"), "{error}");
    }
}
