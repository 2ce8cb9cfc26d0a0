//! What the second `strict` does across a whole recording: tags, secrets that recur, and saying what it changed.

use super::*;

const KEY_FILE: &str = "home/.config/parity/tag-key";
/// No rule knows it without a name beside it.
const SECRET: &str = "Zq8Vw3Kd7Rt2";

fn ask(server: &Serving, prompt: &str) -> crate::support::Answer {
    server.post("/v1/messages", &chat(prompt))
}

fn number(server: &Serving, prompt: &str) -> Value {
    ask(server, prompt).ok().json()["n"].take()
}

/// A room in which these prompts were answered 1, 2 and so on.
fn numbered(flags: &[&str], prompts: &[&str]) -> Room {
    recorded(&counting(), flags, |server| {
        for prompt in prompts {
            number(server, prompt);
        }
    })
}

fn text_deltas(pieces: &[&str]) -> String {
    let delta = |text| json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": text } });
    sse(pieces.iter().map(delta))
}

#[test]
fn another_address_or_number_misses_and_answers_are_never_swapped() {
    for [first, second, other] in [
        ["ana@mail.de", "bo@mail.de", "cy@mail.de"],
        [
            "call 212-555-0213",
            "call 212-555-0214",
            "call 212-555-0215",
        ],
    ] {
        let room = numbered(&[], &[first, second]);
        let pack = stored(&room);
        assert!(!pack.contains(first) && !pack.contains(room.read(KEY_FILE).trim()));

        let ran = while_serving(replay(&room, &["--order", "any"]), |server| {
            assert_eq!([number(server, second), number(server, first)], [2, 1]);
        });
        assert!(!ran.exits(0).stderr.contains("warning"), "{}", ran.stderr);

        let ran = while_serving(replay(&room, &[]), |server| {
            ask(server, second).refused(400, "out of order");
            ask(server, other).refused(400, "no cassette matches");
        });
        assert!(!ran.exits(1).stderr.contains(other));
    }
}

#[test]
fn without_the_key_the_masked_text_is_matched_and_a_warning_says_so() {
    let room = numbered(&[], &["tea for ana@mail.de"]);
    let key = room.read(KEY_FILE);
    std::fs::remove_file(room.path(KEY_FILE)).unwrap();
    let with_variable = |value: &str| {
        let mut command = replay(&room, &[]);
        command.env("PARITY_TAG_KEY", value);
        command
    };

    for variable in ["", "the key of another machine"] {
        while_serving(with_variable(variable), |server| {
            _ = number(server, "tea for bo@mail.de")
        })
        .exits(0)
        .warns("matched as masked text");
        while_serving(with_variable(variable), |server| {
            ask(server, "tea for ana@mail.de, please").refused(400, "], please");
        })
        .exits(1);
    }
    assert!(!room.path(KEY_FILE).exists());

    while_serving(with_variable(&key), |server| {
        ask(server, "tea for bo@mail.de").refused(400, "no cassette matches");
        number(server, "tea for ana@mail.de");
    })
    .exits(1);
    crate::support::run(&mut with_variable("short"))
        .exits(2)
        .warns("the key in PARITY_TAG_KEY is too short");
}

#[test]
fn a_masked_reply_that_is_sent_back_matches_and_its_numbers_are_numbers() {
    let reply = json!({ "to": "ana@mail.de", "phone": 2125550213, "password": 48213, "n": 1 });
    let converse = |server: &Serving| {
        let answer = server.get("/contact").ok().json();
        assert!(answer["phone"].is_u64() && answer["password"].is_u64());
        let note = format!("call {}", answer["phone"]);
        server
            .post("/next", &json!({ "contact": answer, "note": note }))
            .ok();
    };
    let room = Room::new();
    let url = fixed(JSON, reply.to_string());
    while_serving(record(&room, &url, &[]), converse)
        .exits(0)
        .warns("call 1: redaction changed the reply at $.body.password, $.body.phone, $.body.to,");
    assert!(!stored(&room).contains("2125550213"));

    while_serving(replay(&room, &[]), converse).exits(0);
    std::fs::remove_file(room.path(KEY_FILE)).unwrap();
    while_serving(replay(&room, &[]), converse).exits(0);
}

#[test]
fn a_reply_that_is_not_changed_brings_no_warning() {
    let room = Room::new();
    let ran = while_serving(record(&room, &counting(), &[]), |server| {
        number(server, "to ana@mail.de, password=hunter2");
    });
    assert!(!ran.exits(0).stderr.contains("warning"), "{}", ran.stderr);
}

#[test]
fn a_secret_is_masked_before_and_after_the_call_that_gives_it_away() {
    let (start, end) = SECRET.split_at(5);
    let url = fixed(
        SSE,
        text_deltas(&[&format!("Got {start}"), &format!("{end}.")]),
    );
    let prompts = [
        format!("try {SECRET} first"),
        format!("DB_PASSWORD={SECRET}"),
        format!("was {SECRET}, it"),
    ];
    let converse = |server: &Serving, wanted: &str| {
        for prompt in &prompts {
            let events = ask(server, prompt).ok().events();
            assert_eq!(joined(&events, "/delta/text"), format!("Got {wanted}."));
        }
    };

    let room = Room::new();
    while_serving(record(&room, &url, &[]), |server| converse(server, SECRET))
        .exits(0)
        .warns("call 1: redaction changed the reply at $.body.delta.text")
        .warns("call 3: redaction changed");
    let pack = stored(&room);
    assert!(!pack.contains(start) && !pack.contains(end), "{pack}");
    room.parity(&["pack", "verify", "pack"]).exits(0);
    while_serving(replay(&room, &[]), |server| converse(server, "[REDACTED]")).exits(0);

    while_serving(replay(&room, &[]), |server| {
        ask(server, "try nothing at all first").refused(400, "no cassette matches");
        ask(server, &format!("try {SECRET} last")).refused(400, "[REDACTED_AGAIN] last");
    })
    .exits(1);
}

#[test]
fn a_secret_that_only_the_reply_names_is_masked_in_the_prompt_too() {
    let url = fixed(JSON, json!({ "input": { "password": SECRET } }).to_string());
    let converse = |server: &Serving| {
        let prompt = format!("connect with {SECRET}");
        let answer = ask(server, &prompt).ok().json();
        server
            .post("/v1/messages", &json!({ "history": [prompt, answer] }))
            .ok();
    };
    let room = recorded(&url, &[], converse);
    assert!(!stored(&room).contains(SECRET));
    while_serving(replay(&room, &[]), converse).exits(0);

    let first = recorded(&url, &["--redactor", "strict-v1"], converse);
    assert!(stored(&first).contains(SECRET));
    while_serving(replay(&first, &[]), converse).exits(0);
}

#[test]
fn none_masks_credentials_alone() {
    let prompt = |secret| format!("ana@mail.de, 212-555-0213, API_KEY={secret}");
    let room = numbered(&["--redactor", "none"], &[&prompt(SECRET)]);
    assert!(stored(&room).contains(&prompt("[REDACTED]")));
    assert!(!room.path(KEY_FILE).exists());

    while_serving(replay(&room, &[]), |server| {
        _ = number(server, &prompt("hunter2"))
    })
    .exits(0);
    while_serving(replay(&room, &[]), |server| {
        ask(server, &prompt(SECRET).replace("ana", "bo")).refused(400, "no cassette matches");
    })
    .exits(1);
}

#[test]
fn a_kept_key_holds_for_a_text_that_comes_in_fragments() {
    let url = fixed(SSE, text_deltas(&["to ana@", "mail.de"]));
    for (kept, wanted) in [
        ("delta", "to ana@mail.de"),
        ("other", "to [REDACTED_EMAIL]"),
    ] {
        let folder = Room::new();
        let policy = folder.write("policy.toml", format!("keep_keys = ['{kept}']"));
        let flags = ["--policy", policy.to_str().unwrap()];
        let room = recorded(&url, &flags, |server| _ = ask(server, "hi"));
        while_serving(replay(&room, &flags), |server| {
            let text = joined(&ask(server, "hi").events(), "/delta/text");
            assert_eq!(crate::support::untagged(&text), wanted);
        })
        .exits(0);
    }
}

#[test]
fn a_bedrock_key_without_a_label_is_masked() {
    let body = format!("Qm/V+{}==", "a1B2c3D4e5".repeat(9));
    let text = |long: &str, short: &str| {
        format!("Use {long} or {short}, not ABSKILL or bedrock-api-key-guide.")
    };
    let sent = text(&format!("ABSK{body}"), &format!("bedrock-api-key-{body}"));
    let (start, end) = sent.split_at(30);
    let room = recorded(&fixed(SSE, text_deltas(&[start, end])), &[], |server| {
        _ = ask(server, "hi")
    });
    while_serving(replay(&room, &[]), |server| {
        let replayed = joined(&ask(server, "hi").events(), "/delta/text");
        assert_eq!(replayed, text("[REDACTED]", "[REDACTED]"));
    })
    .exits(0);
}

#[test]
fn no_header_says_whose_account_it_is_and_the_others_replay() {
    let private = [
        (
            "x-amzn-bedrock-inference-profile",
            "arn:aws:bedrock:us-east-1:~:inference-profile/a",
            "210987654321",
        ),
        (
            "anthropic-organization-id",
            "~",
            "0b7e4f52-91aa-4c1d-8e55-3d2f6a7c9b10",
        ),
        ("anthropic-workspace-id", "~", "wrkspc_madeup"),
        ("openai-organization", "~", "madeup-labs"),
        ("openai-project", "~", "proj_madeup1"),
        ("dg-project-id", "~", "madeup-77"),
        ("location", "/v1/projects/~/operations/1", "madeup-project"),
        (
            "operation-location",
            "https://example.com/subscriptions/~/x",
            "madeup-subscription",
        ),
    ];
    let public = [
        ("retry-after", "7"),
        ("request-id", "req_011CdoZnTHdYogjzJ6Wuzf6Y"),
        ("x-ratelimit-remaining-tokens", "149984"),
        ("x-ratelimit-limit-project", "30000000"),
        (
            "anthropic-ratelimit-input-tokens-reset",
            "2026-03-04T10:15:32Z",
        ),
        ("x-amzn-bedrock-input-token-count", "22"),
    ];
    let mut headers = String::new();
    for (name, form, id) in private {
        headers += &format!("{name}: {}\r\n", form.replace('~', id));
    }
    for (name, value) in public {
        headers += &format!("{name}: {value}\r\n");
    }
    let url = upstream(move |_, socket| {
        respond(
            socket,
            429,
            JSON,
            &headers,
            br#"{"error":"slow down, 210987654321"}"#,
        )
    });

    for redactor in ["strict", "none"] {
        let room = recorded(&url, &["--redactor", redactor], |server| {
            _ = server.get("/")
        });
        let pack = stored(&room);
        for (name, _, id) in private {
            assert!(!pack.contains(id), "{name} in {pack}");
        }
        while_serving(replay(&room, &[]), |server| {
            let answer = server.get("/");
            for (name, value) in public {
                assert_eq!(answer.header(name), Some(value));
            }
        })
        .exits(0);
    }
}
