//! The OpenAI provider.

mod chat;
mod responses;

use base64::prelude::{BASE64_STANDARD, Engine};
use rand::prelude::*;
use serde_json::{Value, json};

use crate::support::Room;
use crate::wire::*;

const EMBEDDINGS: &str = "/v1/embeddings";

#[test]
fn needs_a_key() {
    let server = Room::new().serve(&[]);
    let keyless = server.get("/v1/models");
    let error = keyless.refused(401, "API key").json()["error"].clone();
    assert_eq!(
        error.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["message", "type", "param", "code"]
    );
    assert!(keyless.header("x-request-id").is_some());
    server
        .send("GET", "/v1/models", &[("authorization", "Bearer")], b"")
        .refused(401, "API key");
    server
        .send("GET", "/v1/models", &[("authorization", "Bearer k")], b"")
        .ok();
}

#[test]
fn lists_models_and_knows_any() {
    let server = Room::new().serve(&[]);
    let get = |path| {
        server
            .send("GET", path, &[("authorization", "Bearer k")], b"")
            .ok()
            .json()
    };
    assert_eq!(get("/v1/models")["data"][0]["object"], "model");
    assert_eq!(get("/v1/models/gpt-x")["id"], "gpt-x");
}

#[test]
fn serves_azure_paths() {
    let server = Room::new().serve(&[]);
    let post = |path: &str, body: &Value| {
        server.send(
            "POST",
            path,
            &[("api-key", "k")],
            body.to_string().as_bytes(),
        )
    };
    let chat = with(&chat::ask(TEXT), "/model", Value::Null);
    for (path, body) in [
        ("/openai/deployments/mine/chat/completions", &chat),
        (
            "/openai/deployments/mine/embeddings",
            &json!({ "input": "a" }),
        ),
        ("/openai/responses", &responses::ask(TEXT)),
    ] {
        post(&format!("{path}?api-version=2025-04-01-preview"), body).ok();
        post(path, body).refused(404, "api-version");
    }
    post("/openai/v1/chat/completions", &chat::ask(TEXT)).ok();
    post("/openai/v1/chat/completions", &chat).refused(400, "'model'");
}

#[test]
fn embeddings_are_of_unit_length_and_the_same_in_both_formats() {
    let server = Room::new().serve(&[]);
    let mut random = StdRng::seed_from_u64(1);
    for dimensions in [1, 2, 3, 64, 1536] {
        let mut text = || {
            (0..random.random_range(1..40))
                .map(|_| ['a', 'é', ' ', '.'][random.random_range(0..4)])
                .collect()
        };
        let inputs: Vec<String> = (0..5).map(|_| text()).collect();
        let body = json!({ "model": "m", "input": inputs, "dimensions": dimensions });
        let floats = server.post(EMBEDDINGS, &body).ok().json();
        let packed = server
            .post(
                EMBEDDINGS,
                &with(&body, "/encoding_format", json!("base64")),
            )
            .ok()
            .json();
        for n in 0..inputs.len() {
            let vector = numbers(&floats["data"][n]["embedding"]);
            assert!(
                vector.len() == dimensions && (dot(&vector, &vector) - 1.0).abs() < 1e-5,
                "{:?}",
                inputs[n]
            );
            let bytes: Vec<u8> = vector
                .iter()
                .flat_map(|number| (*number as f32).to_le_bytes())
                .collect();
            assert_eq!(
                packed["data"][n]["embedding"],
                BASE64_STANDARD.encode(bytes)
            );
        }
    }
}

#[test]
fn texts_that_share_words_are_closer() {
    let body = json!({ "model": "text-embedding-3-large", "input": ["the red fox", "A Red Fox!", "tax law", "fox red the"] });
    let list = Room::new().serve(&[]).post(EMBEDDINGS, &body).ok().json();
    let [fox, alike, unlike, reordered] =
        [0, 1, 2, 3].map(|n| numbers(&list["data"][n]["embedding"]));
    assert_eq!(fox.len(), 3072);
    assert!(dot(&fox, &alike) > 0.5 && dot(&fox, &unlike).abs() < 0.2);
    assert_ne!(fox, reordered);
}

#[test]
fn refuses_malformed_embedding_requests() {
    let server = Room::new().serve(&[]);
    let good = json!({ "model": "m", "input": vec!["a"; 2048], "dimensions": 1 });
    let changes = [
        ("/model", Value::Null, "'model'"),
        ("/input", Value::Null, "missing field `input`"),
        ("/input", json!(""), "none of them empty"),
        ("/input", json!([]), "none of them empty"),
        (
            "/input",
            json!(["a", {}]),
            "expected strings or lists of tokens",
        ),
        ("/input/-", json!("a"), "at most 2048"),
        ("/dimensions", json!(0), "1 to 1536"),
        ("/dimensions", json!(1537), "1 to 1536"),
        ("/encoding_format", json!("hex"), "encoding_format"),
    ];
    refuses(&server, EMBEDDINGS, &good, &changes);
    let huge = with(
        &with(&good, "/model", json!("text-embedding-3-large")),
        "/dimensions",
        json!(1537),
    );
    server
        .post(EMBEDDINGS, &huge)
        .refused(400, "ask for 'base64'");
    for (tokens, count) in [(json!([1, 2, 3]), 1), (json!([[1, 2], [3]]), 2)] {
        let list = server
            .post(EMBEDDINGS, &with(&good, "/input", tokens))
            .ok()
            .json();
        assert_eq!(
            (
                list["data"].as_array().unwrap().len(),
                &list["usage"]["total_tokens"]
            ),
            (count, &json!(3))
        );
    }
}
