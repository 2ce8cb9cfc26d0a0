//! What must not be stored.

use super::*;

#[test]
fn addresses() {
    check_texts(
        "Write to ‹ana@example.com›.
        请联系‹ana@example.com›谢谢。
        <‹ana.b+c@mail.example.co.uk›>, ‹o'neil@example.com›...and ‹li@163.com›
        ‹ana%40example.com› and /a?to=x%20‹ana%40example.com›&b=1
        ‹jose\u{301}@example.com› ‹josé@exämple.de› ‹ana＠example.com›
        printf(\"to\\n‹ana@example.com›\\n\")
        mailto:‹ana@example.com›?subject=hi
        https://example.com/users/‹ana@example.com›/orders",
    );
}

#[test]
fn phone_numbers() {
    check_texts(
        "电话⟦2125550124⟧
        请打⟦13800138000⟧谢谢
        ⟦(212) 555-0113⟧, ⟦212.555.0110⟧, ⟦212 555 0110⟧ or ⟦1-800-555-0199⟧.
        ⟦+1 (212) 555-0113⟧ ⟦+12125550119⟧ ⟦+44 20 7946 0958⟧ and ⟦020 7946 0958⟧
        ⟦212\u{2013}555\u{2013}0110⟧ ⟦212\u{a0}555\u{a0}0110⟧ ⟦646-555-0150x12⟧
        call me at ⟦2125550124⟧ or dial ⟦555-0110⟧
        ⟦212-555-0110⟧ ⟦212-555-0111⟧ 3 times
        tel:⟦+12125550119⟧ ?to=⟦%2B12125550119⟧",
    );
}

#[test]
fn urls() {
    check_texts(
        "wss://example.com/listen?token=«FAKE-ws»&language=en
        postgres://«app:FAKE-pw»@db:5432/x
        redis://«:FAKE/pw»@db
        example.com/a?sig=«FAKE»
        http://«ana:FAKE-pw»@localhost/x
        https://«ana:FAKE-pw!»@example.com/
        https://«ana:FAKE@pw»@example.com/
        https://«x-access-token:FAKE-pw»@example.com/a.git
        https://example.com/hook/«FAKE-path-secret»
        https://example.com/a?q=it's&sig=«FAKE-tail»
        https://example.com/a?b=1&api_key=«FAKE»，然后回复
        https://example.com/cb#access_token=«FAKE%26x»&state=1
        https://example.com/a?next=%2Fb%3Ftoken%3D«FAKE-in»",
    );
}

#[test]
fn secrets_in_commands_code_and_markdown() {
    check_texts(
        r#"curl -s -u ana:«FAKE-pw» example.com and curl --user '«FAKE-key»:' example.com
        curl -u $USER:$PASSWORD example.com && docker run -u 1000:1000 demo
        os.getenv("API_KEY", "«abc123»") and headers.set('Authorization', 'Bearer «abc123»')
        os.getenv("API_KEY", "") or f("password", "email") or f("password", "password2") or f("model", "abc123")
        #define API_KEY "«abc»"
        #define MAX_TOKENS 4096
        #define PASSWORD read_password()
        ENV API_TOKEN «abc123»
        Set the ENV API_KEY to yours
        **API key:** «abc123» and **Password:** must be long"#,
    );
    assert_eq!(
        mask_text("curl a \\\n -u a:b1\nsudo -u a:b"),
        "curl a \\\n -u a:[REDACTED]\nsudo -u a:b"
    );
}

#[test]
fn secrets_in_text() {
    check_texts(
        r#"my password is «FAKE-pw»
        My password is «swordfish». The API key is «hunter2», thanks
        the password is "«open sesame»"
        我的密码是«FAKE-pw»。
        Authorization: Bearer «FAKE-tok»
        curl -H 'Authorization: Basic «YW5hOnB3»' -H "x-api-key: «FAKE»" example.com
        send Bearer «FAKE-tok» along
        Cookie: «a=b; c=d»
        API_KEY=«FAKE-env»
        export PGPASSWORD=«swordfish» GITHUB_TOKEN="«abc»" DEBUG=1
        password: «swordfish»
        password=«swordfish»
        password = «hunter2»
        token: «FAKE-tok»
        user: ana, password: «hunter2», token: «abc123def»
        DB_PASSWORD=«my.pass.word» `API_KEY`: `«a1b2c3d4»`
        Server=db;Password=«p@ss,word»;Port=1
        login --password «hunter2» --token=«abc» --verbose
        <password>«swordfish»</password>
        const API_KEY: &str = "«abc»";
        headers["Authorization"] = "«Bearer abc»"
        {'client_secret': '«x y»', 'n': 1}
        12  "password": "«a\"b»",
        {"a":1,"api_key":"«FAKE-cu»
        - {name: DB_PASSWORD, value: «hunter2»}
        sent \"api_key\":\"«FAKE-in»\" twice"#,
    );
}

#[test]
fn the_first_algorithm_masks_more_on_suspicion() {
    let first = policy_for(Algorithm::First, "");
    let lines = r#"https://example.com/d/«aB3xK9mQ2zL7pR4tV8wY1c»/edit
        {'client_secret': '«a b»'} {"auth":{"user":"«ana»"},"key":"«FAKE»","signature":"«hunter2»"}"#;
    check_lines(lines, |text| mask_text_with(&first, text));
    let unmarked = lines.replace(['«', '»'], "");
    check_lines(&unmarked, |text| mask_text_with(&Policy::default(), text));
}

#[test]
fn key_names() {
    let telling = "passphrase secretkey JWTToken IDToken oauth2Token passWord db.password authentication session_id \
        Ocp-Demo-Subscription-Key 密码 token accessToken X-Api-Key myAPIKey Set-Cookie SECRET_KEY_BASE \
        user[password] api_key_staging credentials pwd auth jwt card_number";
    let check = |name: &str, secret: &str| {
        assert_eq!(
            mask(&json!({ name: secret })),
            json!({ name: "[REDACTED]" })
        );
        assert_eq!(
            hashed(&json!({ name: secret, "n": 1 }).to_string()),
            r#"{"n":1}"#
        );
    };
    for name in telling.split(' ') {
        for secret in ["FAKE", "FAKE-value", "hunter2"] {
            check(name, secret);
        }
    }
    for doubtful in ["key", "signature", "OPENAI_KEY"] {
        check(doubtful, "aB3xK9mQ2zL7pR4tV8wY1c");
    }
}

#[test]
fn structures() {
    check_values(
        r#"{ "b" : 1.50, "api_key" : "«FAKE-in»", "a": "\u00e9 \ud800 ‹ana\u0040example.com›" }
        {"arguments":"{\"api_key\":\"«FAKE-in»\"}"}
        ["Authorization","«Bearer FAKE»"]
        [["x-api-key","«abc»"],["accept","text/plain"]]
        ["login","--password","«abc»","--user","ana"]
        {"name":"api_key","value":"«FAKE»"}
        {"Value":"«FAKE»","Key":"DB_PASSWORD"}
        {"‹ana@example.com›":1}
        {"auth":{"type":"basic","code":"«a1b2»","retry":true},"secrets":["«a»"]}
        {"cookies":[{"name":"sid","value":"«abc»"}]}
        {"properties":{"password":"«abc»"}}
        {"audio_b64":"write to ‹ana@example.com›"}
        {"result":{"email":"‹ana@example.com›","token":"«abc»"}}"#,
    );
}

#[test]
fn the_first_algorithm_makes_strings_of_numbers_at_every_level() {
    let nest = |value: Value| {
        json!([
            value,
            value.to_string(),
            json!([value.to_string()]).to_string()
        ])
    };
    let masked = json!({ "phone": "[REDACTED_PHONE]", "password": "[REDACTED]" });
    let given = nest(json!({ "phone": 2125550110, "password": 1234 }));
    let first = policy_for(Algorithm::First, "");
    assert_eq!(
        mask_with(&first, &given.to_string()),
        nest(masked).to_string()
    );
}

#[test]
fn keys_that_become_equal_keep_their_members() {
    let masked =
        mask(&json!({ "ana@example.com": 1, "[REDACTED_EMAIL]#2": 2, "bo@example.com": 3 }));
    assert_eq!(
        masked,
        json!({ "[REDACTED_EMAIL]": 1, "[REDACTED_EMAIL]#2": 2, "[REDACTED_EMAIL]#3": 3 })
    );
}

#[test]
fn secrets_split_over_deltas() {
    let shapes: [fn(&str) -> Value; 4] = [
        |text| json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": text } }),
        |text| json!({ "payload": { "choices": [{ "index": 0, "delta": { "content": text } }] } }),
        |text| json!({ "type": "response.output_text.delta", "delta": text }),
        |text| json!({ "candidates": [{ "content": { "parts": [{ "text": text }] } }] }),
    ];
    for event in shapes {
        let sent = ["to ana@exam", "ple.com", " 212-55", "", "5-0110 ok"].map(event);
        assert_eq!(
            mask(&json!(sent)),
            json!(["to [REDACTED_EMAIL]", "", " [REDACTED_PHONE]", "", " ok"].map(event))
        );
    }
    let delta = |(index, json)| json!({ "choices": [{ "delta": { "tool_calls": [{ "index": index, "function": { "arguments": json } }] } }] });
    let sent = [
        (0, r#"{"api_"#),
        (1, r#"{"a":"#),
        (0, r#"key":"FA"#),
        (1, "1}"),
        (0, r#"KE"}"#),
    ];
    let stored = [
        (0, r#"{"api_"#),
        (1, r#"{"a":"#),
        (0, r#"key":"[REDACTED]"#),
        (1, "1}"),
        (0, r#""}"#),
    ];
    assert_eq!(mask(&json!(sent.map(delta))), json!(stored.map(delta)));
}

#[test]
fn an_address_far_into_a_long_text() {
    let padding = "x ".repeat(8186);
    assert_eq!(
        mask_text(&format!("{padding}ana@example.com")),
        format!("{padding}[REDACTED_EMAIL]")
    );
}

#[test]
fn credential_shapes() {
    let body = "a1B2c3D4e5".repeat(4);
    let prefixes = [
        "sk-ant-api03-",
        "sk-proj-",
        "sk_live_",
        "ghp_",
        "github_pat_",
        "xoxb-1-",
        "AIza",
        "hf_",
        "ya29.",
    ];
    let jwt = ["eyJ", "hbGciOiJub25lIn0.", "eyJ", "zdWIiOiIxIn0.", &body].concat();
    for key in prefixes
        .map(|prefix| format!("{prefix}{body}"))
        .into_iter()
        .chain([jwt, format!("AKIA{}", "Q7".repeat(8))])
    {
        check_texts(&format!(
            "«{key}»\nuse «{key}».\n-«{key}»\n用«{key}»吧\necho 'a\\n«{key}»'"
        ));
    }
}

#[test]
fn private_keys() {
    let boundary = |word: &str| format!("-----{word} RSA PRIVATE {}-----", "KEY");
    let begin = boundary("BEGIN");
    let end = boundary("END");
    let line = "a1B2c3D4".repeat(8);
    for gap in ["\n", "\r\n", "\\n", " ", "\"\n  \"", "\n    12\t"] {
        assert_eq!(
            mask_text(&format!("a {begin}{gap}{line}{gap}{line} b")),
            "a [REDACTED] b"
        );
        assert_eq!(
            mask_text(&format!("a {begin}{gap}{line}{gap}Zm9v{gap}{end} b")),
            "a [REDACTED] b"
        );
    }
    check_texts(&format!(
        "pem.starts_with(\"{begin}\") && pem.ends_with(\"{end}\")"
    ));
}
