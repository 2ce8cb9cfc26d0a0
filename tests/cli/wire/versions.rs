//! Clients disagree on whether a base URL includes the API's version, so a path may come without it.

use serde_json::{Value, json};

use super::{TEXT, strings};
use crate::record::{JSON, chat, counting, recorded, replay, respond, upstream, while_serving};
use crate::support::{KEYS, Room, Serving};

const VERTEX_PROJECT: &str = "/projects/p/locations/l";

fn journal(server: &Serving) -> Vec<Value> {
    let mut journal = server.get("/_parity/requests").ok().json();
    serde_json::from_value(journal["requests"].take()).unwrap()
}

/// Each of the provider's paths gets the same answer without its version as with it.
#[track_caller]
fn answers_alike(provider: &str, posts: &[(&str, &Value)]) {
    let server = Room::new().serve(&[]);
    for (path, body) in posts {
        let versioned = server.post(&format!("/v1{path}"), body).ok();
        let bare = server.post(path, body).ok();
        assert_eq!(bare.body, versioned.body, "{path}");
    }
    assert_eq!(
        strings(&journal(&server), "/provider"),
        vec![provider; 2 * posts.len()]
    );
}

#[test]
fn anthropic_answers_without_the_version() {
    let message = chat(TEXT);
    let mut on_vertex = chat(TEXT);
    on_vertex["anthropic_version"] = json!("vertex-2023-10-16");
    let models = format!("{VERTEX_PROJECT}/publishers/anthropic/models");
    let posts = [
        ("/messages", &message),
        ("/messages/count_tokens", &message),
        (&format!("{models}/m:rawPredict"), &on_vertex),
        (&format!("{models}/count-tokens:rawPredict"), &on_vertex),
    ];
    answers_alike("anthropic", &posts);
}

#[test]
fn openai_answers_without_the_version() {
    let input = json!({ "model": "m", "input": TEXT });
    let posts = [
        ("/chat/completions", &chat(TEXT)),
        ("/responses", &input),
        ("/responses/input_tokens", &input),
        ("/embeddings", &input),
        ("/deployments/d/chat/completions", &chat(TEXT)),
        ("/deployments/d/embeddings", &input),
    ];
    answers_alike("openai", &posts);
}

#[test]
fn gemini_answers_without_the_version() {
    let content = json!({ "parts": [{ "text": TEXT }] });
    let contents = json!({ "contents": [content] });
    let instances = json!({ "instances": [{ "content": "fox" }] });
    let in_project = format!("{VERTEX_PROJECT}/publishers/google/models/m");
    let posts = [
        ("/models/m:generateContent", &contents),
        ("/models/m:streamGenerateContent?alt=sse", &contents),
        ("/models/m:countTokens", &contents),
        ("/models/m:embedContent", &json!({ "content": content })),
        ("/publishers/google/models/m:generateContent", &contents),
        (&format!("{in_project}:streamGenerateContent"), &contents),
        (&format!("{in_project}:predict"), &instances),
    ];
    answers_alike("gemini", &posts);
}

#[test]
fn deepgram_answers_without_the_version() {
    let room = Room::new();
    room.write(
        "s/hello.toml",
        "name = 'hello'\n[[turn]]\ntranscript = 'Hello.'\n",
    );
    let server = room.serve(&["--scenarios", "s", "--scenario", "hello"]);

    let link = json!({ "url": "https://example.com/a.wav" });
    let answer = server.post("/listen", &link).ok().json();
    let heard = &answer["results"]["channels"][0]["alternatives"][0]["transcript"];
    assert_eq!(heard, "Hello.");
}

#[test]
fn a_header_says_whose_models_are_meant() {
    let server = Room::new().serve(&[]);
    let [_, bearer, google_key, anthropic_version] = KEYS;
    let clients: [&[(&str, &str)]; 3] = [&[bearer, anthropic_version], &[google_key], &[bearer]];

    for path in ["/models", "/models/m"] {
        server.send("POST", "/_parity/reset", &[], b"");
        for headers in clients {
            let versioned = server.send("GET", &format!("/v1{path}"), headers, b"").ok();
            let bare = server.send("GET", path, headers, b"").ok();
            assert_eq!(bare.body, versioned.body, "{path} {headers:?}");
        }
        let journal = journal(&server);
        let mut providers = strings(&journal, "/provider");
        providers.dedup();
        assert_eq!(providers, ["anthropic", "gemini", "openai"], "{path}");
    }
}

#[test]
fn a_path_without_the_version_is_checked_as_strictly() {
    let server = Room::new().serve(&[]);
    let empty = json!({ "model": "m", "max_tokens": 1, "messages": [] });
    server
        .post("/messages", &empty)
        .refused(400, "at least one message");
    server
        .post("/chat/completions", &empty)
        .refused(400, "empty array");
    server
        .post("/models/m:generateContent", &json!({}))
        .refused(400, "contents is not specified");
    server
        .send("POST", "/messages", &[], b"{}")
        .refused(401, "x-api-key");
}

#[test]
fn any_other_difference_in_a_path_is_unrouted() {
    let server = Room::new().serve(&[]);
    let wrong_paths = [
        "/v1/v1/messages",
        "/v1/v1/chat/completions",
        "/v1/responses/chat/completions",
        "/v1/chat/chat/completions",
        "/v1/embeddings/chat/completions",
        "/v1/messages/v1/messages",
        "/v1/chat/completions/responses",
        "/v1/chat/completion",
        "/v1beta/v1beta/models/m:generateContent",
        "/v1beta/messages",
        "/v2/messages",
        "/v2/listen",
        "/v2/projects/p/locations/l/publishers/google/models/m:generateContent",
        "/api/messages",
        "/message",
        "/completion",
    ];
    for path in wrong_paths {
        server
            .post(path, &chat(TEXT))
            .refused(404, "no provider serves");
    }
    assert_eq!(
        strings(&journal(&server), "/kind"),
        vec!["unrouted"; wrong_paths.len()]
    );
}

#[test]
fn an_upstream_that_has_the_version_suits_both_kinds_of_client() {
    let api = upstream(|got, socket| {
        let path = got.head.split(' ').nth(1);
        let body = json!({ "path": path }).to_string();
        respond(socket, 200, JSON, "", body.as_bytes());
    });
    let both_clients = |server: &Serving| {
        for path in ["/messages", "/v1/messages"] {
            let answer = server.post(path, &chat("hello")).ok().json();
            assert_eq!(answer["path"], "/v1/messages");
        }
    };

    let room = recorded(&format!("{api}/v1"), &[], both_clients);
    while_serving(replay(&room, &[]), both_clients).exits(0);
}

/// The fingerprints in a pack depend on which values are volatile, so that cannot change for a path.
#[test]
fn a_providers_volatile_values_count_on_a_path_without_the_version() {
    let post = |server: &Serving, path: &str, user: &str| {
        let mut request = chat("hello");
        request["metadata"] = json!({ "user_id": user });
        server.post(path, &request)
    };
    let room = recorded(&counting(), &[], |server| {
        post(server, "/v1/messages", "first").ok();
        post(server, "/messages", "first").ok();
    });

    let ran = while_serving(replay(&room, &[]), |server| {
        post(server, "/v1/messages", "second").ok();
        post(server, "/messages", "second").refused(400, "user_id");
        post(server, "/messages", "first").ok();
    });
    ran.exits(1).warns("missed calls: 1");
}
