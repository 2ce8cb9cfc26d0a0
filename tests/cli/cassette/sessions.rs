//! Sessions that name a cassette.

use std::sync::Barrier;

use serde_json::{Value, json};

use super::Project;
use crate::record::{JSON, SSE, chat, fixed, respond, streamed, upstream};
use crate::support::{Answer, Serving, repo};

fn serve(project: &Project, flags: &[&str]) -> Serving {
    Serving::start(
        project
            .parity(&["serve", "--cassettes", "tests"])
            .args(flags),
    )
}

/// A server that records, and has `url` for its OpenAI and Gemini upstreams.
fn recording_from(project: &Project, url: &str) -> Serving {
    let mut command = project.parity(&["serve", "--cassettes", "tests", "--record", "missing"]);
    command
        .env("OPENAI_BASE_URL", format!("{url}/v1"))
        .env("GOOGLE_GEMINI_BASE_URL", url);
    Serving::start(&mut command)
}

fn try_open(server: &Serving, cassette: Value) -> Answer {
    server.post("/_parity/sessions", &json!({ "cassette": cassette }))
}

struct Test<'a> {
    server: &'a Serving,
    id: String,
}

impl<'a> Test<'a> {
    #[track_caller]
    fn open(server: &'a Serving, cassette: Value) -> Self {
        let id = try_open(server, cassette).ok().json()["id"]
            .as_str()
            .unwrap()
            .into();
        Self { server, id }
    }

    fn post(&self, path: &str, body: &Value) -> Answer {
        self.server
            .post(&format!("/_parity/s/{}{path}", self.id), body)
    }

    fn ask(&self, body: &Value) -> Answer {
        self.post("/v1/chat/completions", body)
    }

    fn end(self, body: &str) -> Value {
        let route = format!("/_parity/sessions/{}", self.id);
        self.server
            .send("DELETE", &route, &[], body.as_bytes())
            .ok()
            .json()
    }

    #[track_caller]
    fn pass(self) {
        let verdict = self.end(r#"{"passed": true}"#);
        assert_eq!(verdict["ok"], true, "{verdict}");
    }
}

fn plain() -> Value {
    json!({ "file": "c.json" })
}

#[test]
fn only_a_test_that_passed_is_written_and_its_requests_are_in_the_journal() {
    let project = Project::new();
    let server = serve(&project, &["--record", "missing"]);
    let failed = Test::open(&server, plain());
    failed.ask(&chat("Hi")).ok();
    assert_eq!(failed.end("")["ok"], true);
    assert!(!project.room.path("tests/c.json").exists());

    let passed = Test::open(&server, plain());
    passed.ask(&chat("Hi")).ok();
    passed.pass();

    let server = serve(&project, &[]);
    let replayed = Test::open(&server, plain());
    assert_eq!(replayed.ask(&chat("Hi")).json()["content"], "You said Hi");
    replayed
        .ask(&chat("Other"))
        .refused(400, "is not in tests/c.json");
    let journal = server
        .get(&format!("/_parity/sessions/{}/requests", replayed.id))
        .json();
    assert_eq!(journal["requests"][0]["model"], "m");
    assert_eq!(
        journal["requests"][0]["conversation"]["messages"][0]["parts"][0]["text"],
        "Hi"
    );
    assert_eq!(journal["requests"][1]["kind"], "miss");
    assert_eq!(replayed.end("")["ok"], false);
    assert_eq!(project.openai.calls(), 2);
}

#[test]
fn a_recording_that_is_held_is_written_only_when_its_test_has_passed_after_all() {
    let project = Project::new();
    let server = serve(&project, &["--record", "missing"]);
    for passed in [false, true] {
        let test = Test::open(&server, plain());
        test.ask(&chat("Hi")).ok();
        let verdict = test.end(r#"{"hold": true, "journal": true}"#);
        assert_eq!(verdict["journal"]["requests"][0]["model"], "m");
        assert!(!project.room.path("tests/c.json").exists());

        let held = Test {
            server: &server,
            id: verdict["held"].as_str().unwrap().into(),
        };
        held.ask(&chat("More")).refused(404, "it has ended");
        let verdict = held.end(&json!({ "passed": passed }).to_string());
        assert_eq!(verdict["ok"], true, "{verdict}");
        assert_eq!(project.room.path("tests/c.json").exists(), passed);
    }
}

#[test]
fn a_session_can_neither_leave_the_servers_folders_nor_turn_recording_on() {
    let project = Project::new();
    project.room.write("tests/keep", "");
    std::os::unix::fs::symlink(project.room.path("home"), project.room.path("tests/link")).unwrap();
    let server = serve(&project, &[]);

    let outside = project.room.path("tests-other/c.json");
    for file in [
        "../c.json",
        "a/../../c.json",
        "link/c.json",
        ".",
        outside.to_str().unwrap(),
    ] {
        try_open(&server, json!({ "file": file })).refused(400, "is not below");
    }
    try_open(&server, json!({ "file": "c.json", "policy": "../p.toml" }))
        .refused(400, "is not below");
    try_open(
        &server,
        json!({ "file": "c.json", "redactor": "../r.wasm" }),
    )
    .refused(400, "is not below");
    try_open(&server, json!({ "file": "c.json", "record": "all" })).refused(400, "may not record");
    try_open(&project.room.serve(&[]), plain()).refused(400, "--cassettes DIR");

    let test = Test::open(&server, plain());
    let reply = server.post(
        &format!("/_parity/sessions/{}/replies", test.id),
        &json!({ "text": "Hi" }),
    );
    reply.refused(400, "has a cassette");
}

#[test]
fn a_test_chooses_its_redactor_policy_and_volatile_values() {
    let project = Project::new();
    project.room.write("tests/p.toml", "secrets = ['Bluebird']");
    project.room.write(
        "tests/own.wasm",
        std::fs::read(repo("tests/frozen/redactor.wasm")).unwrap(),
    );
    let server = serve(&project, &["--record", "missing"]);

    let mut cassette = json!({ "file": "c.json", "redactor": "own.wasm", "policy": "p.toml", "volatile": { "fields": ["$.body.user"] } });
    for user in ["one", "two"] {
        let mut request = chat("Bluebird and Redwing");
        request["user"] = user.into();
        let test = Test::open(&server, cassette.clone());
        test.ask(&request).ok();
        test.pass();
    }
    let text = project.room.read("tests/c.json");
    assert!(
        !text.contains("Bluebird") && text.contains("Redwing"),
        "{text}"
    );
    assert_eq!(project.openai.calls(), 1);
    try_open(&server, plain()).refused(409, "under a redaction policy");

    project
        .room
        .write("tests/p.toml", "secrets = ['Bluebird', 'Redwing']");
    try_open(&server, cassette.clone()).refused(409, "another redactor or policy");
    cassette["record"] = "all".into();
    let test = Test::open(&server, cassette);
    test.ask(&chat("Bluebird and Redwing")).ok();
    test.pass();
    assert!(!project.room.read("tests/c.json").contains("Redwing"));
}

#[test]
fn a_stream_replays_to_the_byte_and_its_text_is_joined_for_the_reader() {
    let stream = concat!(
        "data: {\"z\":1.50, \"choices\":[{\"index\":0,\"delta\":{\"content\":\"It is \"}}]}\n\n",
        "event: named\nid: 7\ndata: {\"choices\":[{\"delta\":{\"content\":\"18\\u00b0.\\nDry.\"}}]}\n\n",
        "data: [DONE]\n\n",
    );
    let project = Project::new();
    for server in [
        recording_from(&project, &fixed(SSE, stream)),
        serve(&project, &[]),
    ] {
        let test = Test::open(&server, plain());
        assert_eq!(test.ask(&streamed("Weather?")).body, stream);
        test.pass();
    }
    let call = &project.room.json("tests/c.json")["calls"][0];
    assert_eq!(call["reply"], json!(["It is 18°.", "Dry."]));
    assert_eq!(call["events"].as_array().unwrap().len(), 3);
}

#[test]
fn history_is_written_once_and_a_new_first_call_changes_no_other() {
    let project = Project::new();
    let server = serve(&project, &["--record", "missing"]);
    let system = json!({ "role": "system", "content": "Be brief.\nBe kind.\n".repeat(20) });
    let converse = |test: &Test, topic: &str| {
        let mut messages = vec![system.clone()];
        for turn in 0..5 {
            messages.push(json!({ "role": "user", "content": format!("{topic} {turn}") }));
            test.ask(&json!({ "model": "m", "messages": messages }))
                .ok();
            messages.push(json!({ "role": "assistant", "content": "Go on." }));
        }
    };

    let first = Test::open(&server, plain());
    converse(&first, "Lima");
    first.pass();
    let text = project.room.read("tests/c.json");
    assert_eq!(text.matches("\"Lima 0\"").count(), 1, "{text}");
    assert_eq!(text.matches("\"Be kind.\",\n").count(), 20, "{text}");
    let before = project.room.json("tests/c.json");

    let second = Test::open(&server, plain());
    converse(&second, "Quito");
    converse(&second, "Lima");
    second.pass();
    let after = project.room.json("tests/c.json");
    assert_eq!(
        after["calls"].as_array().unwrap()[5..],
        before["calls"].as_array().unwrap()[..]
    );
    assert_eq!(project.openai.calls(), 10);
}

#[test]
fn calls_that_overlap_each_get_their_own_answer_in_any_order() {
    let both = Barrier::new(2);
    let url = upstream(move |got, socket| {
        both.wait();
        respond(socket, 200, JSON, "", &got.body);
    });
    let project = Project::new();
    let server = recording_from(&project, &url);
    let test = Test::open(&server, plain());
    std::thread::scope(|scope| {
        scope.spawn(|| test.ask(&chat("one")).ok());
        test.ask(&chat("two")).ok();
    });
    test.pass();

    let server = serve(&project, &[]);
    for order in [["one", "two"], ["two", "one"]] {
        let test = Test::open(&server, plain());
        for prompt in order {
            assert_eq!(test.ask(&chat(prompt)).json(), chat(prompt));
        }
        test.pass();
    }
}

#[test]
fn a_link_leads_back_into_the_session_and_the_upstream_gets_its_own_back() {
    let url = upstream(|got, socket| {
        let own = format!("http://{}", socket.local_addr().unwrap());
        let is_own_link =
            String::from_utf8_lossy(&got.body).contains(&format!("{own}/v1beta/files/f"));
        let body = json!({ "uri": format!("{own}/v1beta/files/f"), "got": got.head.split(' ').nth(1), "knows": is_own_link });
        respond(
            socket,
            200,
            JSON,
            &format!("x-goog-upload-url: {own}/upload/here?id=1\r\n"),
            body.to_string().as_bytes(),
        );
    });
    let project = Project::new();
    for server in [recording_from(&project, &url), serve(&project, &[])] {
        let test = Test::open(&server, plain());
        let started = test.post("/v1beta/models/m:countTokens", &json!({})).ok();
        let link = started
            .header("x-goog-upload-url")
            .unwrap()
            .strip_prefix(&server.url)
            .unwrap();
        assert_eq!(
            server.post(link, &json!({})).json()["got"],
            "/upload/here?id=1"
        );

        let uri = &started.json()["uri"];
        assert!(uri.as_str().unwrap().starts_with(&server.url));
        let used = test.post("/v1beta/models/m:generateContent", &json!({ "file": uri }));
        assert_eq!(used.json()["knows"], true);
        test.pass();
    }
    assert!(!project.room.read("tests/c.json").contains("127.0.0.1"));
}
