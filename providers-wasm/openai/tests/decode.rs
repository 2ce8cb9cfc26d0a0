//! What a scenario is shown of a request.

use parity_sdk::provider::{Decoded, Head, Provider};
use parity_sdk::{Value, json};

fn decode(path: &str, body: &Value, whole: bool) -> Value {
    let headers = vec![("api-key".into(), "[masked]".into())];
    let head = Head {
        method: "POST".into(),
        path: path.into(),
        headers,
        whole,
        ..Head::default()
    };
    match provider_openai::OpenAi::decode(&head, body.to_string().as_bytes()) {
        Ok(Decoded::Turn { conversation, .. }) => json!(conversation),
        other => panic!("{other:?}"),
    }
}

#[test]
fn both_apis_decode_to_one_conversation() {
    let opening = [
        ("system", "a"),
        ("developer", "b"),
        ("user", "old"),
        ("assistant", "ok"),
        ("user", "new"),
    ]
    .map(|(role, content)| json!({ "role": role, "content": content }));
    let chat = [
        json!({ "role": "assistant", "content": "", "reasoning_content": "hm", "tool_calls": [
            { "id": "1", "type": "function", "function": { "name": "now", "arguments": "" } },
            { "id": "2", "type": "custom", "custom": { "name": "exec", "input": "{}" } },
        ] }),
        json!({ "role": "tool", "tool_call_id": "1", "content": "noon" }),
        json!({ "role": "tool", "tool_call_id": "2", "content": [{ "type": "text", "text": "done" }] }),
    ];
    let tools = json!([{ "type": "function", "function": { "name": "now" } }, { "type": "custom", "custom": { "name": "exec" } }]);
    let chat =
        json!({ "model": "m", "tools": tools, "messages": ([&opening[..], &chat].concat()) });

    let namespace = json!({ "type": "namespace", "name": "own", "tools": [{ "type": "custom", "name": "exec" }] });
    let items = [
        json!({ "type": "reasoning", "summary": [{ "type": "summary_text", "text": "hm" }] }),
        json!({ "type": "function_call", "call_id": "1", "name": "now", "arguments": "{}" }),
        json!({ "type": "additional_tools", "role": "developer", "tools": [namespace] }),
        json!({ "type": "custom_tool_call", "call_id": "2", "name": "exec", "input": "{}" }),
        json!({ "type": "function_call_output", "call_id": "1", "output": "noon" }),
        json!({ "type": "custom_tool_call_output", "call_id": "2", "output": "done" }),
    ];
    let tools = json!([{ "type": "function", "name": "now" }]);
    let responses = json!({ "model": "m", "instructions": "a", "tools": tools, "input": ([&opening[1..], &items].concat()) });

    let call = |id, name, input| json!({ "tool_call": { "id": id, "name": name, "input": input } });
    let result = |id, text| json!({ "tool_result": { "id": id, "text": text, "is_error": false } });
    let latest = [
        json!({ "role": "user", "parts": [{ "text": "new" }] }),
        json!({ "role": "assistant", "parts": [{ "thinking": "hm" }, call("1", "now", json!({})), call("2", "exec", json!("{}"))] }),
        json!({ "role": "user", "parts": [result("1", "noon"), result("2", "done")] }),
    ];
    for (path, body) in [("/v1/chat/completions", chat), ("/v1/responses", responses)] {
        let whole = decode(path, &body, true);
        assert_eq!(whole["system"], "a\nb");
        assert_eq!(whole["tools"], json!(["now", "exec"]));
        assert_eq!(whole["omitted"], Value::Null);
        assert_eq!(whole["messages"].as_array().unwrap()[2..], latest, "{path}");

        let end = decode(path, &body, false);
        assert_eq!(end["system"], Value::Null);
        assert_eq!(end["omitted"], 2);
        assert_eq!(end["messages"], json!(latest));
        assert_eq!(end["input_tokens"], whole["input_tokens"]);
    }
}
