//! What only the second algorithm does: tags, numbers, exemptions at any depth, and newer shapes of keys.

use redactors_strict::TagKey;

use super::*;

fn keyed(secret: &str, keeps_examples: bool) -> Policy {
    Policy::default().with(Settings {
        keeps_examples,
        tag_key: Some(TagKey {
            id: "0427".into(),
            secret: secret.into(),
        }),
        ..Settings::default()
    })
}

#[track_caller]
fn check(policy: &Policy, lines: &str) {
    check_lines(lines, |text| mask_text_with(policy, text));
}

#[test]
fn a_tag_is_an_hmac_of_the_value() {
    // The first eight bytes of HMAC-SHA256("key", "ana@example.com") as a number end in these digits.
    let masked = mask_text_with(&keyed("key", false), "to ana@example.com");
    assert_eq!(masked, "to [REDACTED_EMAIL_0427_00701232]");
    assert_ne!(
        masked,
        mask_text_with(&keyed("other", false), "to ana@example.com")
    );
    assert_ne!(
        masked,
        mask_text_with(&keyed("key", false), "to bo@example.com")
    );
    assert_eq!(
        masked,
        mask_text_with(&keyed("key", false), "to ana%40example.com")
    );
}

#[test]
fn a_number_stays_a_number_and_keeps_its_tag_in_a_text() {
    let policy = keyed("key", false);
    let given = json!({ "phone": 2125550110, "password": 1234 });
    let nested = json!([given, given.to_string()]).to_string();
    let masked: Value = serde_json::from_str(&mask_with(&policy, &nested)).unwrap();
    assert_eq!(masked[1], masked[0].to_string());
    assert_eq!(masked[0]["password"], 0);

    let stand_in = masked[0]["phone"].as_u64().unwrap();
    assert_eq!(stand_in / 100_000_000, 999_0427);
    assert_eq!(
        mask_text_with(&policy, &format!("call {stand_in}")),
        mask_text_with(&policy, "call (212) 555-0110")
    );

    let hashed = redact(&Policy::default(), Mode::Drop, &given.to_string());
    assert_eq!(hashed.unwrap(), r#"{"phone":999000000000000}"#);
    let policy = policy_for(Algorithm::Second, "keys = ['age']\nsecrets = ['4711']");
    assert_eq!(
        mask_with(&policy, r#"{"age":41,"n":[4711]}"#),
        r#"{"age":0,"n":[0]}"#
    );
}

#[test]
fn what_is_reserved_for_examples_can_stay() {
    let policy = Policy::default().with(Settings {
        keeps_examples: true,
        ..Settings::default()
    });
    check(
        &policy,
        r#"ana@example.com Bo@Mail.Example.ORG a@shop.test a@b.invalid
        ‹ana@notexample.com› ‹ana@example.com.br› ‹example.com@mail.de›
        (212) 555-0113, +1 415 555 0199, +44 20 7946 0958, 07700 900123 and {"phone":2125550110}
        ⟦(212) 555-0213⟧, ⟦+44 20 7946 1958⟧, ⟦+33 15 55 50 1234⟧
        {"password":"«ana1@mail.de»"}"#,
    );
}

#[test]
fn credentials_alone_leaves_personal_data() {
    check(
        &policy_for(Algorithm::CredentialsAlone, ""),
        r#"ana@mail.de, (212) 555-0213, API_KEY=«hunter2» {"phone":2125550213,"tel":"212 555 0213"}"#,
    );
}

#[test]
fn exemptions_hold_at_any_depth() {
    let policy = "keys = ['chart']\nkeep_keys = ['contact']\nkeep_values = ['2125550110']\n\
        keep_patterns = ['\"to\": ?\"[^\"]*\"']\nsecrets = ['plum']";
    let policy = policy_for(Algorithm::Second, policy);
    check(
        &policy,
        r#"{"a":[{"contact":{"b":[{"password":"abc","mail":"ana@mail.de «plum»"}]}}],"mail":"‹bo@mail.de›"}
        {"chart":{"name":"«Ana»","b":[{"contact":"ana@mail.de"}]}}
        sent {\"contact\":{\"mail\":\"ana@mail.de\"},\"mail\":\"‹bo@mail.de›\"}
        sent \"contact\":\"ana@mail.de «%70lum»\" and ‹bo@mail.de›
        ?contact=ana%40mail.de&cc=‹bo%40mail.de›
        {"phone":2125550110,"to":"ana@mail.de","cc":"‹bo@mail.de›"}"#,
    );

    let yaml = "8\tcontact:\n9\t  mail: ana@mail.de\n10\t  token: aB3xK9mQ2z\n11\tmail: bo@mail.de";
    assert_eq!(
        mask_text_with(&policy, yaml),
        yaml.replace("bo@mail.de", "[REDACTED_EMAIL]")
    );
}

#[test]
fn the_newer_keys_of_vendors_need_no_name() {
    let word = "a1B2c3D4e5".repeat(4);
    let base64 = format!("Qm/V+{word}/x9==");
    let keys = [
        format!("ABSK{base64}"),
        format!("bedrock-api-key-{base64}"),
        format!("bedrock-api-key-{}", word.repeat(40)),
        format!("IQoJb3JpZ2lu{base64}"),
        format!("AQ.Ab8-{word}"),
        format!("1//0{word}"),
        format!("ek_{word}"),
        format!("sk-svcacct-{word}"),
        format!("sk-ant-oat01-{word}"),
        format!("{word}a1B2c3D4e5f6{}9{}", "JQQJ9", &word[..26]),
    ];
    for key in keys {
        check(
            &Policy::default(),
            &format!("«{key}»\nuse «{key}».\n\"«{key}»\"\n用«{key}»吧"),
        );
    }
}

#[test]
fn colours_and_the_context_of_grep_are_seen_through() {
    let masked = |text| mask_text_with(&Policy::default(), text);
    assert_eq!(
        masked("\x1b[31mDB_PASSWORD\x1b[0m: \x1b[1mhunter2\x1b[0m"),
        "\x1b[31mDB_PASSWORD\x1b[0m: \x1b[1m[REDACTED]\x1b[0m"
    );
    assert_eq!(
        masked("a/b.yml:7:- name: DB_PASSWORD\r\na/b.yml-8-  value: hunter2\r\n"),
        "a/b.yml:7:- name: DB_PASSWORD\r\na/b.yml-8-  value: [REDACTED]\r\n"
    );
}

#[test]
fn a_key_of_deepgrams_is_told_from_a_commit_only_by_the_vendors_name() {
    let lines = r#"DeepgramClient("«HEX»")
        Use «HEX» for Deepgram.
        Use HEX for that.
        commit HEX adds Deepgram
        HEX Add Deepgram"#;
    let hex = "9fe4290d7719d278964c528bfa9b1b3f10505c63";
    check(&Policy::default(), &lines.replace("HEX", hex));
}

#[test]
fn a_suspect_is_masked_without_a_telling_name_unless_it_is_called_an_id() {
    check(
        &Policy::default(),
        r#"MAILER=«aB3xK9mQ2zL7pR4tV8wY»
        MAILER_FOLDER=aB3xK9mQ2zL7pR4tV8wY
        new Store('shop', 'shop_rw', '«aB3xK9mQ2zL7pR»')
        getEntry('shop', 'shop_rw', 'aB3xK9mQ2zL7pR')
        tool install «aB3xK9mQ2zL7pR4tV8wY1cD5fG6hJ0nS»
        the trace is aB3xK9mQ2zL7pR4tV8wY1cD5fG6hJ0nS
        Authorization: Acme «123e4567-e89b-12d3-a456-426614174000»
        {"responseId": "-pMcaeacKpS3vdIPuPm34Ak", "args": ["-p«aB3xK9mQ2z»"]}"#,
    );
}
