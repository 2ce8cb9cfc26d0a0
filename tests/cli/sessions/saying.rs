//! What a reply can say, in the shape of each API.

use serde_json::{Value, json};

use super::Session;
use super::apis::{ANTHROPIC, CHAT, GEMINI, RESPONSES};
use crate::support::{Answer, Room};

const EMBEDDINGS: &str = "/v1/embeddings";

impl Session<'_> {
    fn embed(&self, inputs: &[&str]) -> Answer {
        self.post_to(EMBEDDINGS, &json!({ "model": "small", "input": inputs }))
    }

    #[track_caller]
    fn vectors(&self, inputs: &[&str]) -> Value {
        let list = self.embed(inputs).ok().json();
        let entries = list["data"].as_array().unwrap();
        entries
            .iter()
            .map(|entry| entry["embedding"].clone())
            .collect()
    }
}

#[test]
fn a_json_answer_stays_json_whatever_its_templates_give() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "json": { "asked": ["{{ prompt }}", { "n": { "m": null } }] } }));
    let prompt = "a \"quoted\"\nline \\ {{ x }}";
    let answer = session.ask(prompt).ok().json();
    let text = answer["content"][0]["text"].as_str().unwrap();
    let expected = json!({ "asked": [prompt, { "n": { "m": null } }] });
    assert_eq!(serde_json::from_str::<Value>(text).unwrap(), expected);
    session.passes();
}

#[test]
fn an_error_has_its_own_status_code_message_and_headers() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let headers = json!({ "X-Should-Retry": "false", "retry-after-ms": 5, "request-id": "mine" });
    let fault = json!({ "status": 402, "code": "broke", "message": "Pay up.", "headers": headers });
    session.reply(json!({ "faults": [fault], "times": "any" }));

    for (path, code_member) in [
        (ANTHROPIC, "type"),
        (CHAT, "code"),
        (RESPONSES, "code"),
        (GEMINI, "status"),
    ] {
        let answer = session.greet(path, false);
        assert_eq!(answer.status, 402, "{path}");
        assert_eq!(answer.json()["error"][code_member], "broke", "{path}");
        assert_eq!(answer.json()["error"]["message"], "Pay up.", "{path}");
        assert_eq!(answer.header("x-should-retry"), Some("false"));
        assert_eq!(answer.header("retry-after-ms"), Some("5"));
        assert_eq!(answer.header("request-id"), Some("mine"));
    }
    session.passes();
}

#[test]
fn an_error_event_has_its_own_code_and_message() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let fault = json!({ "kind": "error_event", "code": "broke", "message": "Pay up." });
    session.reply(json!({ "text": "Hello", "faults": [fault], "times": "any" }));
    for path in [ANTHROPIC, CHAT, RESPONSES] {
        let stream = session.greet(path, true).ok().body;
        assert!(
            stream.contains(r#""broke""#) && stream.contains("Pay up."),
            "{stream}"
        );
    }
    session.passes();
}

#[test]
fn tool_arguments_need_not_be_json() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    for broken in [r#"{"city": "#, "", "[1]"] {
        session.reply(json!({ "tools": [{ "name": "weather", "raw_input": broken }], "times": 4 }));
        assert_eq!(
            session.said(CHAT, "/choices/0/message/tool_calls/0/function/arguments"),
            broken
        );
        assert_eq!(session.said(RESPONSES, "/output/0/arguments"), broken);
        assert_eq!(
            session.said(GEMINI, "/candidates/0/finishReason"),
            "MALFORMED_FUNCTION_CALL"
        );
        let stream = session.greet(ANTHROPIC, true).ok().body;
        assert!(
            stream.contains(&format!(r#""partial_json":{}"#, json!(broken))),
            "{stream}"
        );
    }

    session.reply(json!({ "tools": [{ "name": "weather", "raw_input": r#"{ "a":1 }"# }] }));
    assert_eq!(
        session.said(ANTHROPIC, "/content/0/input"),
        json!({ "a": 1 })
    );
    session.reply(json!({ "tools": [{ "name": "weather", "raw_input": "{" }] }));
    assert_eq!(session.greet(ANTHROPIC, false).status, 400);
    session.fails(&["only in a stream"]);
}

#[test]
fn a_refusal_is_worded_as_each_api_words_one() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "refusal": "No.", "times": "any" }));
    let message =
        json!({ "role": "assistant", "content": null, "refusal": "No.", "annotations": [] });
    let part = json!({ "type": "refusal", "refusal": "No." });
    assert_eq!(session.said(CHAT, "/choices/0/message"), message);
    assert_eq!(session.said(CHAT, "/choices/0/finish_reason"), "stop");
    assert_eq!(session.said(RESPONSES, "/output/0/content/0"), part);
    assert_eq!(session.said(RESPONSES, "/status"), "completed");
    assert_eq!(session.said(ANTHROPIC, "/stop_reason"), "refusal");
    assert_eq!(session.said(ANTHROPIC, "/content/0/text"), "No.");
    assert_eq!(session.said(GEMINI, "/candidates/0/finishReason"), "SAFETY");
    session.passes();
}

#[test]
fn cached_and_reasoning_tokens_are_counted_as_each_api_counts_them() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let usage = json!({ "input_tokens": 100, "output_tokens": 30, "cached_tokens": 80, "reasoning_tokens": 20 });
    let counts = [
        (ANTHROPIC, "/usage/input_tokens", 20),
        (ANTHROPIC, "/usage/cache_read_input_tokens", 80),
        (ANTHROPIC, "/usage/output_tokens", 30),
        (
            ANTHROPIC,
            "/usage/output_tokens_details/thinking_tokens",
            20,
        ),
        (CHAT, "/usage/prompt_tokens", 100),
        (CHAT, "/usage/prompt_tokens_details/cached_tokens", 80),
        (
            CHAT,
            "/usage/completion_tokens_details/reasoning_tokens",
            20,
        ),
        (RESPONSES, "/usage/input_tokens_details/cached_tokens", 80),
        (
            RESPONSES,
            "/usage/output_tokens_details/reasoning_tokens",
            20,
        ),
        (GEMINI, "/usageMetadata/cachedContentTokenCount", 80),
        (GEMINI, "/usageMetadata/candidatesTokenCount", 10),
        (GEMINI, "/usageMetadata/thoughtsTokenCount", 20),
        (GEMINI, "/usageMetadata/totalTokenCount", 130),
    ];
    session.reply(json!({ "text": "Hello", "usage": usage, "times": counts.len() }));
    for (path, pointer, count) in counts {
        assert_eq!(session.said(path, pointer), count, "{path} {pointer}");
    }

    // Without totals, the shares are added to the estimate.
    session.reply(json!({ "text": "Hi", "usage": { "reasoning_tokens": 500 } }));
    assert_eq!(session.said(CHAT, "/usage/completion_tokens"), 501);
    session.passes();
}

#[test]
fn a_reply_that_could_not_be_sent_as_written_is_refused_at_once() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let with_headers =
        |headers: Value| json!({ "faults": [{ "status": 500, "headers": headers }] });
    let too_cached = json!({ "input_tokens": 1, "output_tokens": 1, "cached_tokens": 2 });
    for (reply, words) in [
        (json!({ "text": "a", "json": 1 }), "only one of"),
        (with_headers(json!({ "x": "a\r\nforged: 1" })), "line break"),
        (with_headers(json!({ "a b": "1" })), "name is malformed"),
        (
            with_headers(json!({ "Content-Length": 1 })),
            "the host's to set",
        ),
        (with_headers(json!({ "A": 1, "a": 2 })), "listed twice"),
        (
            json!({ "faults": [{ "kind": "cut", "message": "m" }] }),
            "faults[0].message",
        ),
        (
            json!({ "text": "a", "usage": too_cached }),
            "a part of `input_tokens`",
        ),
        (
            json!({ "tools": [{ "name": "t", "raw_input": "{", "input": {} }] }),
            "tools[0].input",
        ),
        (
            json!({ "text": "a", "faults": [{ "status": 429, "attempts": [1, 3] }] }),
            "attempt 3 would never come",
        ),
        (json!({ "embeddings": [] }), "a list of vectors"),
        (json!({ "embeddings": false }), "a list of vectors"),
        (json!({ "embeddings": [[1], []] }), "at least one number"),
        (json!({ "embeddings": [1e99] }), "embeddings[0]"),
        (json!({ "embeddings": [1], "text": "a" }), "`text`"),
    ] {
        let answer = session.try_reply(&reply);
        assert_eq!(answer.status, 400, "{reply}");
        assert!(answer.body.contains(words), "{reply}: {}", answer.body);
    }
    session.passes();
}

#[test]
fn embeddings_take_only_the_replies_that_are_meant_for_them() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "text": "Hello" }));
    session.reply(json!({ "embeddings": [[0.1, 2.0], [3.0, 4.0]] }));
    session.reply(json!({ "embeddings": [5.0, 6.0] }));
    session.reply(json!({ "embeddings": { "cat": [1.0], "dog": [2.0] } }));

    assert_eq!(
        session.vectors(&["a", "b"]),
        json!([[0.1, 2.0], [3.0, 4.0]])
    );
    assert_eq!(session.said(ANTHROPIC, "/content/0/text"), "Hello");
    let content = json!({ "content": { "parts": [{ "text": "a" }] } });
    let gemini = session.post_to("/v1beta/models/e:embedContent", &content);
    assert_eq!(gemini.ok().json()["embedding"]["values"], json!([5.0, 6.0]));
    assert_eq!(session.vectors(&["dog", "cat"]), json!([[2.0], [1.0]]));
    assert_eq!(
        session.vectors(&["derived"])[0].as_array().unwrap().len(),
        1536
    );

    let first = &session.requests()[0];
    assert_eq!(first["kind"], "embeddings");
    assert_eq!(
        first["conversation"]["messages"][1]["parts"][0]["text"],
        "b"
    );
    session.passes();
}

#[test]
fn vectors_that_do_not_fit_the_inputs_fail_the_test() {
    let room = Room::new();
    let server = room.serve(&[]);
    for (vectors, words) in [
        (json!([[1]]), "the number of its vectors is 1"),
        (json!({ "cat": [1] }), r#"no vector for "dog""#),
    ] {
        let session = Session::open(&server);
        session.reply(json!({ "embeddings": vectors }));
        assert_eq!(session.embed(&["cat", "dog"]).status, 400);
        session.fails(&[words]);
    }

    let session = Session::open(&server);
    session.reply(json!({ "embeddings": [1] }));
    assert_eq!(session.ask("Hi").status, 400);
    session.fails(&["reply 1 wants a request for embeddings", "left unused"]);
}

#[test]
fn a_fault_strikes_embeddings_and_their_retry_gets_through() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let derived = session.vectors(&["cat"]);
    session.reply(json!({ "embeddings": true, "faults": [{ "status": 429, "attempts": [1] }] }));
    assert_eq!(session.embed(&["cat"]).status, 429);
    assert_eq!(session.vectors(&["cat"]), derived);
    session.passes();
}

#[test]
fn a_script_of_embeddings_answers_beside_a_script_of_words() {
    let room = Room::new();
    room.write(
        "s/words.toml",
        "when.model = '*'\n[[turn]]\njson = { a = 1 }\n",
    );
    let vectors = "when.model = 'sm*'\n[[turn]]\nembeddings = { cat = [1.0, 0.5] }\n";
    room.write("s/vectors.toml", vectors);
    let server = room.serve(&["--scenarios", "s"]);

    let session = Session::open_with(&server, &json!({ "scenario": "words" }));
    assert_eq!(session.vectors(&["cat"]), json!([[1.0, 0.5]]));
    assert_eq!(
        session.said(CHAT, "/choices/0/message/content"),
        r#"{"a":1}"#
    );
    session.passes();

    let session = Session::open_with(&server, &json!({ "scenario": "vectors" }));
    assert_eq!(session.ask("Hi").status, 400);
    session.fails(&["answers only requests for embeddings"]);
}

#[test]
fn a_gemini_tool_result_loses_its_wrapper_and_nothing_else() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "text": "{{ results[0].text }}", "times": "any" }));
    let seen = |response: &Value| {
        let result = json!({ "name": "weather", "response": response });
        let request = json!({ "contents": [
            { "role": "user", "parts": [{ "text": "Weather?" }] },
            { "role": "model", "parts": [{ "functionCall": { "name": "weather" } }] },
            { "role": "user", "parts": [{ "functionResponse": result }] },
        ] });
        let answer = session.post_to(GEMINI, &request).ok().json();
        answer["candidates"][0]["content"]["parts"][0]["text"].clone()
    };

    for wrapper in ["output", "result", "return_value", "content"] {
        assert_eq!(seen(&json!({ wrapper: "mild" })), "mild", "{wrapper}");
    }
    let wrapped_object = json!({ "name": "weather", "content": { "degrees": 18 } });
    assert_eq!(seen(&wrapped_object), r#"{"degrees":18}"#);

    for object in [
        json!({ "degrees": 18 }),
        json!({ "name": "Lima", "content": "mild" }),
        json!({ "name": "weather", "degrees": 18 }),
        json!({ "content": [{ "type": "text" }] }),
        json!({ "result": "mild", "unit": "C" }),
    ] {
        assert_eq!(seen(&object), object.to_string());
    }
    session.passes();
}

#[test]
fn an_error_and_its_cure_in_two_replies_are_told_how_to_be_one() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "faults": [{ "status": 500 }] }));
    session.reply(json!({ "text": "Better." }));
    assert_eq!(session.ask("Hi").status, 500);
    assert_eq!(session.ask("Hi").status, 500);
    session.fails(&["the fault of reply 1 struck its retries too"]);
}
