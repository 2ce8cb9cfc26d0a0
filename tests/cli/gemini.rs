//! The Gemini provider.

use serde_json::{Value, json};

use crate::support::Room;
use crate::wire::*;

const OLD: &str = "/v1beta/models/gemini-2.5-pro:generateContent";
const NEW: &str = "/v1beta/models/gemini-3.8-flash:generateContent";
const VERTEX: &str = "/v1beta1/projects/p/locations/global/publishers/google/models";
const FIRST_TEXT: &str = "/candidates/0/content/parts/0/text";

fn user(text: &str) -> Value {
    json!({ "role": "user", "parts": [{ "text": text }] })
}

fn ask(prompt: &str) -> Value {
    json!({ "contents": [user(prompt)] })
}

fn response(name: &str, text: &str) -> Value {
    json!({ "functionResponse": { "name": name, "response": { "output": text } } })
}

/// Answers the two calls of [`TWO_TOOLS`], last first and without ids.
fn follow_up(content: &Value) -> Value {
    let responses = [
        response("grep_search", "second"),
        response("read_file", "first"),
    ];
    json!({ "contents": [user(TWO_TOOLS), content, { "role": "user", "parts": responses }] })
}

fn unsigned_calls() -> Value {
    let call = |name| json!({ "functionCall": { "name": name, "args": {} } });
    json!({ "role": "model", "parts": [call("read_file"), call("grep_search")] })
}

#[test]
fn streams_as_events_or_as_one_array() {
    let server = Room::new().serve(&[]);
    for root in [
        "/v1/models",
        "/v1beta/models",
        VERTEX,
        "/v1/publishers/google/models",
    ] {
        let post = |action: &str| server.post(&format!("{root}/m:{action}"), &ask(TEXT)).ok();
        assert_eq!(
            strings(&[post("generateContent").json()], FIRST_TEXT),
            [HELLO]
        );
        let stream = post("streamGenerateContent?alt=sse");
        assert!(stream.body.ends_with(if root.contains("publishers") {
            "}\r\n\r\n"
        } else {
            "}\n\n"
        }));
        let events = stream.events();
        assert_eq!(strings(&events, FIRST_TEXT).concat(), HELLO);
        assert_eq!(strings(&events[..1], "/candidates/0/finishReason"), [""; 0]);
        assert_eq!(
            strings(&events[1..], "/candidates/0/finishReason"),
            ["STOP"]
        );
        assert_eq!(events[1]["usageMetadata"]["totalTokenCount"], 19);
        assert_eq!(post("streamGenerateContent").json(), json!(events));
    }
}

#[test]
fn responses_go_with_their_calls_by_id_or_else_by_name() {
    let server = Room::new().serve(&[]);
    let said = |body: &Value| {
        server
            .post(OLD, body)
            .ok()
            .json()
            .pointer(FIRST_TEXT)
            .cloned()
            .unwrap()
    };
    let mut body = follow_up(&unsigned_calls());
    assert_eq!(said(&body), BOTH_RESULTS);
    for (n, id) in ["a", "b"].into_iter().enumerate() {
        body["contents"][1]["parts"][n]["functionCall"] = json!({ "name": "same", "id": id });
        let function = &mut body["contents"][2]["parts"][1 - n]["functionResponse"];
        function["name"] = json!("same");
        function["id"] = json!(id);
    }
    assert_eq!(said(&body), BOTH_RESULTS);
}

#[test]
fn calls_and_responses_must_be_as_many() {
    let changes = [
        (
            "/contents/2/parts/1",
            Value::Null,
            "number of function response parts is equal to the number of function call",
        ),
        (
            "/contents/2/parts/-",
            response("read_file", "again"),
            "Found 3 for 2",
        ),
        ("/contents/2", Value::Null, "Found 0 for 2"),
        (
            "/contents/1",
            Value::Null,
            "function response turn comes immediately after a function call turn",
        ),
    ];
    for answer in refuses(
        &Room::new().serve(&[]),
        OLD,
        &follow_up(&unsigned_calls()),
        &changes,
    ) {
        let error = answer.json()["error"].clone();
        assert_eq!(
            (&error["code"], &error["status"]),
            (&json!(400), &json!("INVALID_ARGUMENT"))
        );
    }
}

#[test]
fn gemini_3_wants_its_signature_back_in_the_current_turn() {
    let server = Room::new().serve(&[]);
    let content =
        |path| server.post(path, &ask(TWO_TOOLS)).ok().json()["candidates"][0]["content"].clone();
    let signatures =
        |content: &Value| strings(content["parts"].as_array().unwrap(), "/thoughtSignature").len();
    assert_eq!(
        (signatures(&content(OLD)), signatures(&content(NEW))),
        (0, 1)
    );

    const SIGNATURE: &str = "/contents/1/parts/0/thoughtSignature";
    let signed = follow_up(&content(NEW));
    let changes = [
        (
            SIGNATURE,
            Value::Null,
            "contents[1]: Function call `read_file` is missing a thought_signature",
        ),
        (SIGNATURE, json!("made-up"), "Corrupted thought signature"),
    ];
    refuses(&server, NEW, &signed, &changes);
    server
        .post(
            NEW,
            &with(
                &signed,
                SIGNATURE,
                json!("skip_thought_signature_validator"),
            ),
        )
        .ok();
    let unsigned = with(&signed, SIGNATURE, Value::Null);
    server.post(OLD, &unsigned).ok();
    server
        .post(NEW, &with(&unsigned, "/contents/-", user(TEXT)))
        .ok();
}

#[test]
fn refuses_malformed_requests() {
    let tools = json!([{ "functionDeclarations": [{ "name": "look" }] }, { "googleSearch": {} }]);
    let good = with(&follow_up(&unsigned_calls()), "/tools", tools);
    let good = with(&good, "/contents/0/parts/-", json!({ "novel": {} }));
    let changes = [
        ("/contents", Value::Null, "contents is not specified"),
        ("/contents", json!("hello"), "expected a list of objects"),
        (
            "/contents/1/role",
            json!("assistant"),
            "contents[1].role: Please use a valid role",
        ),
        ("/contents/0/parts", json!([]), "must not be empty"),
        (
            "/contents/0/parts/0/text",
            json!({}),
            "contents[0].parts[0].text",
        ),
        (
            "/contents/1/parts/0/functionCall/args",
            json!("{}"),
            "function_call.args",
        ),
        (
            "/contents/2/parts/0/functionResponse/response",
            json!("bare"),
            "function_response.response",
        ),
        (
            "/contents/2/parts/0/functionResponse/name",
            Value::Null,
            "missing field `name`",
        ),
        (
            "/tools/0/functionDeclarations/-",
            json!({ "name": "look" }),
            "Duplicate function declaration found: look",
        ),
    ];
    refuses(&Room::new().serve(&[]), OLD, &good, &changes);
}

#[test]
fn takes_snake_case_and_lists_without_brackets() {
    let body = json!({ "system_instruction": { "parts": { "text": TEXT } }, "contents": { "parts": { "text": "hi" } } });
    assert_eq!(
        strings(
            &[Room::new().serve(&[]).post(OLD, &body).ok().json()],
            FIRST_TEXT
        ),
        [HELLO]
    );
}

#[test]
fn needs_a_key_in_a_header_or_the_query() {
    let server = Room::new().serve(&[]);
    let bare = |path: &str| server.send("POST", path, &[], ask(TEXT).to_string().as_bytes());
    assert_eq!(
        bare(OLD).refused(403, "x-goog-api-key").json()["error"]["status"],
        "PERMISSION_DENIED"
    );
    assert_eq!(
        bare(&format!("{VERTEX}/m:generateContent")).json()["error"]["status"],
        "UNAUTHENTICATED"
    );
    bare(&format!("{OLD}?key=")).refused(403, "x-goog-api-key");
    bare(&format!("{OLD}?key=k")).ok();
}

#[test]
fn counts_tokens_and_lists_models_without_a_scenario() {
    let server = Room::new().serve(&[]);
    let count = |body: &Value| server.post("/v1beta/models/m:countTokens", body);
    assert_eq!(
        count(&ask("123456")).ok().json(),
        json!({ "totalTokens": 2 })
    );
    let wrapped =
        json!({ "generateContentRequest": with(&ask("123456"), "/systemInstruction", user("12")) });
    assert_eq!(count(&wrapped).ok().json(), json!({ "totalTokens": 3 }));
    count(&json!({})).refused(400, "contents is not specified");

    let get = |path| {
        server
            .send("GET", path, &[("x-goog-api-key", "k")], b"")
            .ok()
            .json()
    };
    assert_eq!(
        get("/v1/models"),
        server.get("/v1beta/models?key=k").ok().json()
    );
    assert_eq!(get("/v1/models/gemini-x")["name"], "models/gemini-x");
    assert_eq!(
        kinds(&server),
        [
            "count_tokens",
            "count_tokens",
            "refused",
            "models",
            "models",
            "models"
        ]
    );
}

#[test]
fn embeds_a_text_alike_by_every_route() {
    let server = Room::new().serve(&[]);
    let one = "/v1/models/e:embedContent";
    let many = "/v1/models/e:batchEmbedContents";
    let predict = format!("{VERTEX}/e:predict");
    let single = json!({ "content": user("red fox"), "outputDimensionality": 8 });
    let batch = json!({ "requests": vec![&single; 100] });
    let instance = json!({ "content": "red fox" });
    let instances =
        json!({ "instances": vec![&instance; 250], "parameters": { "outputDimensionality": 8 } });

    let values = server.post(one, &single).ok().json()["embedding"]["values"].clone();
    let vector = numbers(&values);
    assert!(vector.len() == 8 && (dot(&vector, &vector) - 1.0).abs() < 1e-5);
    assert_eq!(
        server.post(many, &batch).ok().json()["embeddings"][99]["values"],
        values
    );
    assert_eq!(
        server.post(&predict, &instances).ok().json()["predictions"][249]["embeddings"]["values"],
        values
    );

    let changes = [
        ("/outputDimensionality", json!(3073), "1 to 3072"),
        ("/content/parts", json!([]), "must not be empty"),
    ];
    refuses(&server, one, &single, &changes);
    refuses(
        &server,
        many,
        &batch,
        &[("/requests/-", single, "1 to 100")],
    );
    refuses(
        &server,
        &predict,
        &instances,
        &[("/instances/-", instance, "1 to 250")],
    );
}

#[test]
fn marks_thoughts_and_cannot_call_with_free_text() {
    let room = Room::new();
    let server = scripted(&room);
    assert_eq!(
        server.post(OLD, &ask(THINKS)).ok().json()["candidates"][0]["content"]["parts"],
        json!([
            { "text": "What time is it?", "thought": true }, { "text": "Let me look." },
            { "functionCall": { "name": "now", "args": {} } },
        ])
    );
    assert!(
        server
            .post(NEW, &ask(THINKS))
            .json()
            .pointer("/candidates/0/content/parts/2/functionCall/id")
            .is_some()
    );
    server
        .post(OLD, &ask(FREE_TEXT))
        .refused(400, "takes only objects");
}

#[test]
fn names_each_stop() {
    assert_eq!(
        stops(OLD, ask, "/candidates/0/finishReason"),
        "STOP STOP MAX_TOKENS STOP STOP SAFETY MAX_TOKENS"
    );
}
