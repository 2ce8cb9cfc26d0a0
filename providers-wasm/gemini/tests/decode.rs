//! What a scenario is shown of a request.

use parity_sdk::json;
use parity_sdk::provider::{Decoded, Head, Provider};

#[test]
fn chunks_join_and_results_are_unwrapped() {
    let call = json!({ "role": "model", "parts": [{ "functionCall": { "name": "now" } }] });
    let responses = [
        json!({ "output": "noon" }),
        json!({ "error": "no clock" }),
        json!({ "output": 1, "zone": 2 }),
    ]
    .map(|response| json!({ "functionResponse": { "name": "now", "response": response } }));
    let body = json!({
        "systemInstruction": { "parts": [{ "text": "rules" }] },
        "tools": [{ "functionDeclarations": [{ "name": "now" }] }],
        "contents": [
            { "parts": [{ "text": "when?" }, { "inlineData": {} }] },
            { "role": "model", "parts": [{ "text": "hm", "thought": true }] },
            call, call, call,
            { "role": "user", "parts": responses },
        ],
    });
    let head = Head {
        method: "POST".into(),
        path: "/v1/models/m:streamGenerateContent".into(),
        query: vec![("key".into(), "[masked]".into())],
        whole: true,
        ..Head::default()
    };
    let decoded = provider_gemini::Gemini::decode(&head, body.to_string().as_bytes());
    let Ok(Decoded::Turn {
        conversation: seen, ..
    }) = decoded
    else {
        panic!("{decoded:?}")
    };

    assert_eq!(seen.model, "m");
    assert!(seen.stream);
    assert_eq!(seen.system, "rules");
    assert_eq!(seen.tools, ["now"]);

    let [prompt, step, answer] = &seen.messages[..] else {
        panic!("{seen:?}")
    };
    assert_eq!(
        json!(prompt.parts),
        json!([{ "text": "when?" }, { "other": "inlineData" }])
    );
    assert_eq!(json!(step.parts[0]), json!({ "thinking": "hm" }));
    assert!(
        step.calls()
            .map(|call| &call.id)
            .eq(answer.results().map(|result| &result.id))
    );
    let results: Vec<_> = answer
        .results()
        .map(|result| (result.text.as_str(), result.is_error))
        .collect();
    assert_eq!(
        results,
        [
            ("noon", false),
            ("no clock", true),
            (r#"{"output":1,"zone":2}"#, false)
        ]
    );
}
