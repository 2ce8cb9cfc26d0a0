//! A context window that a test sets.

use serde_json::json;

use super::Session;
use super::apis::{ANTHROPIC, CHAT, CONVERSE, GEMINI, OLLAMA, RESPONSES, request};
use crate::support::Room;

fn long_prompt() -> String {
    "word ".repeat(200)
}

#[test]
fn each_api_words_an_overflow_as_its_own_and_the_reply_waits_for_a_shorter_request() {
    let room = Room::new();
    let server = room.serve(&[]);
    let session = Session::open(&server);
    for (path, words) in [
        (ANTHROPIC, "prompt is too long: 250 tokens > 50 maximum"),
        (CHAT, "maximum context length is 50 tokens"),
        (CHAT, r#""code":"context_length_exceeded""#),
        (RESPONSES, "Your input exceeds the context window"),
        (RESPONSES, r#""code": "context_length_exceeded""#),
        (GEMINI, "exceeds the maximum number of tokens allowed (50)"),
        (CONVERSE, "Input is too long for requested model."),
        (OLLAMA, "the input length exceeds the context length"),
    ] {
        session.reply(json!({ "text": "Fits.", "context_window": 50 }));
        let refused = session.post_to(path, &request(path, &long_prompt(), json!({})));
        assert!(
            refused.status == 400 && refused.body.contains(words),
            "{refused:?}"
        );
        assert!(session.greet(path, false).ok().body.contains("Fits."));
    }

    session.reply(json!({ "text": "With no window there is no limit." }));
    session.ask(&long_prompt().repeat(5000)).ok();
    session.passes();
}

#[test]
fn a_window_alone_must_overflow_and_an_answer_beside_it_must_be_heard() {
    let room = Room::new();
    let server = room.serve(&[]);

    let session = Session::open(&server);
    session.reply(json!({ "context_window": 50 }));
    session.ask(&long_prompt()).refused(400, "too long");
    session.passes();

    let session = Session::open(&server);
    session.reply(json!({ "context_window": 50 }));
    session.ask("Hi");
    session.fails(&["fit its `context_window` of 50"]);

    let session = Session::open(&server);
    session.reply(json!({ "context_window": 50, "text": "Fits." }));
    session.reply(json!({ "text": "Next." }));
    for _ in 0..2 {
        session.ask(&long_prompt()).refused(400, "too long");
    }
    session.fails(&["reply 1 was left unused", "reply 2 was left unused"]);
}

#[test]
fn a_script_sets_the_window_of_all_its_turns() {
    let room = Room::new();
    room.write(
        "scenarios/small.toml",
        "context_window = 50\n[[turn]]\ntext = 'Fits.'",
    );
    let server = room.serve(&["--scenarios", "scenarios", "--scenario", "small"]);
    let session = Session::open(&server);
    session.ask(&long_prompt()).refused(400, "too long");
    session.ask("Hi").ok();
    session.passes();
}
