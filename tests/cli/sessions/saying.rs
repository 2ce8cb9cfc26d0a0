//! What a reply can say, in the shape of each API.

use serde_json::{Value, json};

use super::Session;
use crate::support::{Answer, Room};

const GEMINI: &str = "/v1beta/models/m:generateContent";

impl Session<'_> {
    fn post_to(&self, path: &str, request: &Value) -> Answer {
        self.server.post(&format!("{}{path}", self.prefix), request)
    }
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
