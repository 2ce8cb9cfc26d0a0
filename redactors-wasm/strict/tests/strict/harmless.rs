//! What must stay as it is, and keep requests apart.

use super::*;

#[test]
fn numbers_dates_and_versions() {
    check_texts(
        "2024-03-15, 2024-03-15 10:20:30, 2024-03-15T10:20:30+02:00, 15.03.2024 and 03-15-2024
        demo-llm-2024-08-06 3.14159265 1700000000 $1234567.89 1990 - 2020 198.51.100.7 198.151.100.200:8080
        call at 1700000000, or call on 2024-03-15
        +1700000000000 +2024-03-15 10 +1234567.89 2147483647 4294967295 1 000 000 000 100 200 3000
        demo@1.2.3 demo@1.2.3-beta.one @scope/demo@latest icon@2x.png git@example.com:a/b.git
        +@pytest.mark.slow
        @@ -120,7 +120,8 @@
        订单2125550124
        AAAA/55501234/AAAA",
    );
}

#[test]
fn urls() {
    check_texts(
        "https://example.com/listen?language=en&max_tokens=5&page_token=aB3xK9mQ2zL7pR4tV8wY1c
        https://example.com/a?b=1，然后回复
        [https://example.com](https://example.com) https://example.com？ http:////a http://[::1]x/a
        https://example.com[REDACTED_URL_PARAMS]
        https://example.com/a/commit/9fe4290d7719d278964c528bfa9b1b3f10505c63/docs/secrets/overview
        https://example.com/v1/123e4567-e89b-12d3-a456-426614174000/XMLHttpRequestEventTarget
        ssh://git@example.com/a postgres://${USER}:${PASSWORD}@db http://localhost:3000/@vite/client",
    );
}

#[test]
fn source_code_and_prose() {
    check_texts(
        r#"let token = next();
        let token = tokens[i]; let key = k2; let secret = Secret::new(bytes);
        self.password = password
        connect(password=password, api_key=os.environ["API_KEY"], token=tok2)
        API_KEY = os.getenv("API_KEY")
        fn login(password: &str, api_key: Option<String>, token: Token, secret: [u8; 32]) {
        def login(password: str, api_key: SecretStr | None = None) -> None:
        password: string;
        Signer { private_key: Ed25519PrivateKey, session_id: *id, key: AmazonS3ConfigKey }
        Self::AccessKey => "access_key", "passwd:name", KEY=VALUE, API_KEY=os.getenv("KEY")
        if token == "abc" || password != "" { token = "ident"; }
        headers = {"Authorization": f"Bearer {token}", 'x-api-key': apiKey}
        print("password: " + password + "!")
        input("Enter your password: ")
        API_KEY=$API_KEY TOKEN=${TOKEN} SECRET=$(cat file) PWD=/home/a MAX_TOKENS=4096
        token: ${{ secrets.GITHUB_TOKEN }}
        fetch(url, { credentials: "include", key: "Enter" })
        The password is required. The token is a word, and the key is to use Bearer tokens.
        Password: must be long. Pass --token TOKEN, or use --password to log in.
        npm_config_registry_url sk-learn-compatible-model hf_hub_download_url"#,
    );
}

#[test]
fn counts_settings_and_what_replay_needs() {
    check_values(
        r#"{"max_tokens":16,"prompt_tokens":1,"total_tokens":2,"token_count":3,"input_tokens_details":{"a":1}}
        {"tokens":["hello",2],"next_page_token":"aB3xK9","auth_mode":"sso","author":"Ana","session_id":4711}
        {"token":"Hello","logprob":-0.1,"top_logprobs":[{"token":"X1Y2","logprob":-2}]}
        {"id":"toolu_01aB3xK9mQ2zL7pR4tV8wY1c","call_id":"call_aB3xK9mQ2zL7pR4tV8wY1c"}
        {"type":"thinking","thinking":"hm","signature":"EqQBCkYIARgCIkA1b2+/=="}
        {"delta":{"type":"signature_delta","signature":"EqQBCkYIARgCIkA1b2+/=="}}
        {"functionCall":{"name":"a"},"thoughtSignature":"EqQBCkYIARgCIkA1b2+/=="}
        {"properties":{"password":{"type":"string","minLength":8,"pattern":"^a"},"token":{"enum":["a"]}}}
        {"required":["password","oauth2"],"columns":["password","email"],"also":["api_key","client_secret"]}
        {"key":"ArrowDown","a":{"key":"PROJ-123"},"b":{"key":"docs/a.txt"},"c":{"key":"COLOR","value":"red"}}
        {"signature":"fn add(a: u8)","prompt_cache_key":"aB3xK9","password":null,"has_secret":true,"api_key":""}
        {"key1":"value1","cookies":12,"mobile":"2024-03-15","phone":{"created":1700000000}}
        ["ana@exam","ple.com",123456789012345678901234567890,1.0,"\udc00"]"#,
    );
}

#[test]
fn requests_that_differ_keep_different_fingerprints() {
    let requests = r#"{} {"max_tokens":16} {"max_tokens":4096} {"tokens":[1,2]} {"tokens":[9]} 1 1.5 "1"
        {"model":"demo-2024-05-13"} {"model":"demo-2024-08-06"} {"auth":{"mode":"a"}} {"auth":{"mode":"b"}}
        "https://example.com/listen?language=en" "https://example.com/listen?language=zh"
        "https://a:pw@one.example.com" "https://a:pw@two.example.com" 9007199254740993 9007199254740992
        "due 2024-03-15" "due 2031-12-01" "pay 10000.00" "pay 99999999.99"
        "请取消订单并通知ana@example.com" "请确认订单并通知bo@example.com"
        "{\"password\":\"a\"}" "{ \"password\":\"a\"}" {"key":"Enter"} {"key":"Escape"}"#;
    let mut seen = std::collections::HashSet::new();
    for request in serde_json::Deserializer::from_str(requests).into_iter::<Value>() {
        let request = request.unwrap().to_string();
        assert!(seen.insert(hashed(&request)), "{request}");
    }
}

#[test]
fn requests_that_differ_in_a_secret_or_a_spelling_share_one() {
    assert_eq!(hashed("[1.0, 1e2, -0.0, 0.5]"), hashed("[1,100,0,0.5]"));
    assert_eq!(
        hashed(r#"{"api_key":"a","to":"ana@example.com"}"#),
        hashed(r#"{"api_key":"b","to":"bo@example.com"}"#)
    );
}

#[test]
fn what_is_not_json_is_refused_without_being_quoted() {
    for bad in [
        r#"{"password":"FAKE"#,
        "FAKE",
        "[1,]",
        "",
        &"[".repeat(100_000),
    ] {
        let error = redact(&Policy::default(), Mode::Mask, bad).unwrap_err();
        assert!(
            error.starts_with("not JSON") && !error.contains("FAKE"),
            "{error}"
        );
    }
}
