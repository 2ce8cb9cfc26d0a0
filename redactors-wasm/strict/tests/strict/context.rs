//! What the second algorithm makes of a value by its surroundings, and by what else the value could be.

use super::*;

const DRAWN: &str = "aB3xK9mQ2zL7pR4tV8wY";
const HEX: &str = "9fe4290d7719d278964c528bfa9b1b3f";

/// As [`check_lines`], where `¶` is a line break, and `DRAWN` and `HEX` stand for random words.
#[track_caller]
fn check(lines: &str) {
    let lines = lines.replace("DRAWN", DRAWN).replace("HEX", HEX);
    check_lines(&lines, |text| {
        mask_text_with(&Policy::default(), &text.replace('¶', "\n")).replace('\n', "¶")
    });
}

#[test]
fn a_secret_on_a_line_of_its_own_goes_with_the_words_above_it() {
    check(
        "## Admin password¶¶«DRAWN»
        Your API key¶¶```¶«HEX»¶```
        That key is gone. Try this:¶«HEX»
        secret_key:¶  # made at the first start¶  «HEX»
        token = next()¶¶HEX
        The token is valid for these orders¶¶HEX¶HEX",
    );
}

#[test]
fn a_list_in_json_is_a_row_of_the_titles_before_it() {
    check(
        r#"{"columns":["user","password","note"],"rows":[["ana","«DRAWN»","DRAWN"],["bo","unknown",""]]}
        [["Service","API key"],["maps","«HEX»"]]
        {"columns":["id","token_count"],"rows":[["DRAWN",41]]}
        [{"columns":["user","password"]},["ana","DRAWN"]]"#,
    );
}

#[test]
fn a_label_in_json_speaks_for_the_content_beside_it_and_below() {
    check(
        r#"{"type":"random_password","instances":[{"result":"«DRAWN»","etag":"DRAWN"}]}
        {"path":"secrets/mail.txt","content":"«HEX»"}
        {"path":"secrets/README","content":"Ask Ana"}
        {"path":"dist/app.md5","content":"HEX"}"#,
    );
}

#[test]
fn a_suspect_that_a_tool_types_is_masked() {
    check(
        r#"{"action":"type","text":"«Walnutriver42!»"}
        {"action":"type","text":"Budget2026"}"#,
    );
}

#[test]
fn tokens_that_are_listed_by_owner_are_credentials() {
    check(
        r#"tokens:¶  agent: «HEX»
        {"tokens":{"mailer":"«HEX»","input":12,"first":"Hello"}}"#,
    );
}

#[test]
fn a_single_line_that_a_search_found_has_a_gutter() {
    check("app/.env:8:MAILER=«HEX»");
}

#[test]
fn a_key_follows_the_version_of_an_api_and_an_id_its_collection() {
    check(
        "https://rpc.example.com/v3/«HEX»
        https://api.example.com/v3/orders/HEX",
    );
}

#[test]
fn what_is_hashed_as_a_password_or_encrypts_is_a_secret() {
    check(
        r#"bcrypt.hash('«DRAWN»', 10)
        md5.hash('DRAWN')
        encrypt: "«DRAWN»""#,
    );
}

#[test]
fn a_generated_password_may_have_a_semicolon() {
    check("MAPS_KEY=«aB3xK9mQ;2zL7pR4t»");
}

#[test]
fn a_sentence_about_a_flag_or_a_format_has_no_value() {
    check(
        "Pass --password twice to confirm.
        Send an Authorization: Bearer header with it.
        The API key is 4096-bit, and the secret is base64url-encoded.
        tool --password «swordfish» shop
        The password is «hunter2»
        The key is «CANARY-12345»",
    );
}

#[test]
fn a_name_that_asks_or_describes_is_no_credential() {
    check(
        r#"{"has_password":1,"get_secret":"vault","api_key_last4":"9f2c","secret":{"uid":"HEX"}}
        INVALID_PASSWORD = "E1042"
        get_password("«Summer2024!»")
        pwr8 = fast8path2;
        Sec-WebSocket-Key: DRAWNab==
        arn:aws:secretsmanager:us-east-2:444455556666:secret:mail-x9Kq2Z
        initdb --auth kerberos
        http --auth «ana:hunter2» localhost"#,
    );
}

#[test]
fn references_patterns_times_and_versions_stand_in_for_a_secret() {
    check(
        r#"docker build --secret id=npm,src=.npmrc .
        sed 's/^DB_PASSWORD=.*/x/'
        sed 's/A/API_KEY='"$KEY"'/'
        PASSWORD=$pass1 TOKEN=$MY_TOKEN_2
        PASSWORD=«$ummer2024»
        {"secret":"2026-01-15T09:00:00Z","password":"«1990-05-17»"}
        example.com/secret v1.2.1-0.20251104120000-4be09c7a31fd
        Client(api_key="my-api-key")
        {"api_key":"«my-api-key»"}"#,
    );
}

#[test]
fn alphabets_symbols_and_public_ids_are_not_suspect() {
    check(
        r#"Alphabet("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
        password = pick("abcdefghijkLMNOPQRSTUV23456789")
        API_KEY=«abcdefghijkLMNOPQRSTUV23456789»
        demangle("ZN13test$u20$test4foobE")
        Signed with key 4AEE18F83AFDEB23"#,
    );
}

#[test]
fn what_changelogs_and_manuals_write_beside_a_name_stays() {
    check(
        "Keep the password file in order. Closes: Bug#133121
        The password is «Summer#2024»
        HEX  /etc/pam.d/common-password
        Add the signing key 19882D92DDA4C400C22C0D56CC2AF4472167BE03
        export TRACING_API_KEY=ls_...
        Now --ask-password wins
        passphrase: &lt;string2&gt;
        after 2017-05-16T16:23:52!‹ana@mail.de›",
    );
}
