//! Inline replies: which request takes which, and what the verdict says of those that are left.

use serde_json::json;

use super::{Session, chat, with};
use crate::guests::message;
use crate::support::Room;

#[test]
fn replies_are_taken_in_order_and_then_the_scenarios_answer() {
    let room = Room::new();
    let server = room.serve(&["--scenario", "streaming_text"]);
    let session = Session::open(&server);
    session.reply(json!({ "text": "one" }));
    session.reply(json!({ "text": "two", "times": 2 }));

    assert_eq!(session.ask("Hi").said(), "one");
    assert_eq!(session.ask("PARITY_SCENARIO:streaming_text").said(), "two");
    assert_eq!(session.ask("Hi").said(), "two");
    assert!(session.ask("Hi").said().starts_with("Mock streaming"));
    session.passes();
}

#[test]
fn a_reply_can_quote_the_results_of_the_one_before() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "tools": [{ "name": "weather", "input": { "city": "Lima" } }] }));
    session.reply(json!({ "text": "It is {{ results[0].text }}." }));

    let mut request = message("Weather in Lima?");
    let content = session.post(&request).json()["content"].take();
    assert_eq!(content[0]["input"], json!({ "city": "Lima" }));
    let result = json!({ "type": "tool_result", "tool_use_id": content[0]["id"], "content": "18" });
    request["messages"].as_array_mut().unwrap().extend([
        json!({ "role": "assistant", "content": content }),
        json!({ "role": "user", "content": [result] }),
    ]);
    assert_eq!(session.post(&request).said(), "It is 18.");
    session.passes();
}

#[test]
fn a_request_passes_over_the_replies_whose_when_does_not_fit() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    for (text, when) in [
        ("text", json!({ "prompt_contains": "rain" })),
        ("pattern", json!({ "prompt_matches": r"^Order \d+$" })),
        ("system", json!({ "system_contains": "French" })),
        ("tool", json!({ "tool_offered": "look" })),
        ("model", json!({ "model": "big-*" })),
        ("other", json!({})),
    ] {
        session.reply(json!({ "text": text, "when": when, "times": "any" }));
    }

    let tools = json!([{ "name": "look", "input_schema": { "type": "object" } }]);
    let with_token = || message("PARITY_SCENARIO:streaming_text");
    for (request, text) in [
        (message("Will it rain?"), "text"),
        (message("Order 66"), "pattern"),
        (with(with_token(), "system", json!("In French.")), "system"),
        (with(message("Hi"), "tools", tools), "tool"),
        (with(message("Hi"), "model", json!("big-1")), "model"),
        (chat(&["Will it rain?", "No", "Order six"]), "other"),
    ] {
        assert_eq!(session.post(&request).said(), text);
    }
    session.passes();
}

#[test]
fn a_miss_says_what_was_asked_and_why_no_reply_fitted() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "text": "Wet", "when": { "prompt_contains": "rain" } }));
    session
        .ask("Will it snow?")
        .refused(400, r#"the prompt "Will it snow?""#)
        .refused(400, r#"reply 1 wants a prompt containing "rain""#);
    session.fails(&[
        "found no answer",
        r#"reply 1 was left unused: {"text":"Wet""#,
    ]);

    let session = Session::open(&server);
    session.reply(json!({ "text": "Once" }));
    session.ask("Hi").ok();
    session.ask("Hi").refused(400, "used up");
    session.fails(&["used up"]);

    Session::open(&server)
        .ask("Hi")
        .refused(400, r#"the prompt "Hi": no reply is queued"#);
}

#[test]
fn a_reply_must_be_used_as_many_times_as_it_says() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "text": "Thrice", "times": 3 }));
    session.reply(json!({ "text": "Maybe", "times": "any" }));
    session.ask("Hi").ok();
    session.fails(&["reply 1 was used 1 of 3 times"]);
}

#[test]
fn a_faults_retries_stay_with_their_reply() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let twice = json!([{ "status": 429, "attempts": [1, 2] }]);
    let once = json!([{ "status": 529, "attempts": [1] }]);
    session.reply(json!({ "text": "first", "faults": twice }));
    session.reply(json!({ "text": "between" }));
    session.reply(json!({ "text": "last", "faults": once }));

    assert_eq!(session.ask("Hi").status, 429);
    assert_eq!(session.ask("Something else").said(), "between");
    let other_model = with(message("Hi"), "model", json!("fallback"));
    assert_eq!(session.post(&other_model).status, 429);
    assert_eq!(session.ask("Hi").said(), "first");
    // The same words again are a new request now, with attempts of its own.
    assert_eq!(session.ask("Hi").status, 529);
    assert_eq!(session.ask("Hi").said(), "last");
    session.passes();
}

#[test]
fn a_client_may_give_up_only_on_a_fault_that_never_ends() {
    let room = Room::new();
    let server = room.serve(&[]);
    let endless = Session::open(&server);
    endless.reply(json!({ "text": "never", "faults": [{ "status": 500 }] }));
    assert_eq!(
        [endless.ask("Hi").status, endless.ask("Hi").status],
        [500; 2]
    );
    endless.passes();

    let passing = Session::open(&server);
    passing.reply(json!({ "text": "later", "faults": [{ "status": 500, "attempts": [1] }] }));
    assert_eq!(passing.ask("Hi").status, 500);
    passing.fails(&["a fault struck attempt 1, and no retry came"]);
}

#[test]
fn a_stall_that_the_client_waits_out_uses_its_reply() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let stall = json!([{ "kind": "stall", "stall_ms": 1, "attempts": [1] }]);
    session.reply(json!({ "text": "slow", "faults": stall }));
    session.reply(json!({ "text": "next" }));
    assert_eq!(session.ask("Hi").said(), "slow");
    assert_eq!(session.ask("Hi").said(), "next");
    session.passes();
}

#[test]
fn a_wrong_reply_is_refused_at_once_and_is_not_queued() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    for (reply, words) in [
        (json!({ "txt": "a" }), "`txt`"),
        (json!({ "text": "a", "time": 2 }), "`times`"),
        (json!({ "text": "a", "times": 0 }), "`times`"),
        (json!({ "text": "a", "times": "all" }), "`times`"),
        (json!({ "text": "a", "when": { "prompt": "a" } }), "prompt"),
        (
            json!({ "text": "a", "when": { "prompt_matches": "(" } }),
            "prompt_matches",
        ),
        (
            json!({ "tools": [{ "name": "a", "inputs": {} }] }),
            "inputs",
        ),
        (
            json!({ "text": "a", "faults": [{ "status": 200 }] }),
            "status",
        ),
        (
            json!({ "text": "a", "faults": [{ "kind": "cut", "retry_after": 1 }] }),
            "retry",
        ),
        (json!({ "text": "a", "pacing": { "jitter": 2 } }), "jitter"),
        (json!({ "text": "{{ nothing }}" }), "nothing"),
        (json!("a"), "JSON object"),
    ] {
        session.try_reply(&reply).refused(400, words);
    }
    session.passes();
}

#[test]
fn the_number_and_the_size_of_queued_replies_are_limited() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    let huge = json!({ "text": "x".repeat(4 << 20) });
    session.try_reply(&huge).refused(400, "at most 4 MiB");

    let reply = json!({ "text": "a" });
    for _ in 0..1000 {
        session.reply(reply.clone());
    }
    session
        .try_reply(&reply)
        .refused(400, "1000 replies are queued");
    session.ask("Hi").ok();
    session.reply(reply);
}

#[test]
fn a_reply_can_be_a_transcript() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    session.reply(json!({ "transcript": "hello there" }));
    let path = format!(
        "{}/v1/listen?encoding=linear16&sample_rate=8000",
        session.prefix
    );
    let headers = [("authorization", "Token k"), ("content-type", "audio/raw")];
    let heard = server
        .send("POST", &path, &headers, &[0; 32_000])
        .ok()
        .json();
    let alternative = &heard["results"]["channels"][0]["alternatives"][0];
    assert_eq!(alternative["transcript"], "hello there");
    session.passes();
}
