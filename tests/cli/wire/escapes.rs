//! A provider reads strings with vector instructions, which its native tests cannot run.

use serde_json::json;

use crate::support::{KEYS, Room};

#[test]
fn an_escape_is_read_or_refused_wherever_it_lies_in_a_block() {
    let room = Room::new();
    room.write("s/echo.toml", "turn.text = '{{ prompt }}'");
    let server = room.serve(&["--scenarios", "s", "--scenario", "echo"]);
    let ask = |string: &str| {
        let message = json!({ "role": "user", "content": [{ "type": "text", "text": "TEXT" }] });
        let request = json!({ "model": "m", "max_tokens": 9, "messages": [message] });
        let body = request.to_string().replace("\"TEXT\"", string);
        server.send("POST", "/v1/messages", &KEYS, body.as_bytes())
    };

    for padding in 1..=66 {
        let padded = |escape: &str| format!("\"{}{escape}z\"", "a".repeat(padding));
        for valid in [r#"\n\"\\n\\\"\\"#, r"\ud83d\ude42\té"] {
            let expected: String = serde_json::from_str(&padded(valid)).unwrap();
            assert_eq!(
                ask(&padded(valid)).ok().json()["content"][0]["text"],
                expected
            );
        }
        for invalid in [r"\ud83d", r"\x", "\n", r#"\\""#] {
            ask(&padded(invalid)).refused(400, "not valid JSON");
        }
    }
}
