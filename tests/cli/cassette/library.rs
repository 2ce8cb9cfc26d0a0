//! A cassette in a Rust test.

use std::panic::{AssertUnwindSafe, catch_unwind};

use parity_harness::cassette::{Cassette, Record};

use super::{OPENAI_KEY, Project};
use crate::record::chat;

fn start(project: &Project, mode: Option<Record>) -> Cassette {
    let builder = Cassette::builder(project.room.path("c.json")).record(mode);
    let builder = builder.env("OPENAI_BASE_URL", &project.openai.url);
    builder.env("OPENAI_API_KEY", OPENAI_KEY).start().unwrap()
}

fn ask(cassette: &Cassette, prompt: &str) -> Option<String> {
    let request = ureq::post(format!("{}/v1/chat/completions", cassette.url()));
    let request = request.header("authorization", format!("Bearer {}", Cassette::KEY));
    request
        .send(chat(prompt).to_string())
        .ok()?
        .body_mut()
        .read_to_string()
        .ok()
}

#[test]
fn only_finish_writes_and_a_miss_fails_even_without_it() {
    let project = Project::new();
    let dropped = start(&project, Some(Record::Missing));
    ask(&dropped, "Hi").unwrap();
    drop(dropped);
    assert!(!project.room.path("c.json").exists());

    for mode in [Some(Record::Missing), None] {
        let cassette = start(&project, mode);
        assert!(ask(&cassette, "Hi").unwrap().contains("You said Hi"));
        let outcome = cassette.finish().unwrap();
        assert!(outcome.passed(), "{outcome}");
    }
    assert_eq!(project.openai.calls(), 2);
    assert!(project.openai.heads()[1].contains(OPENAI_KEY));

    let missed = start(&project, None);
    assert_eq!(ask(&missed, "Other"), None);
    let outcome = missed.finish().unwrap();
    assert!(!outcome.passed() && outcome.to_string().contains("PARITY_RECORD=missing"));

    let unused = start(&project, None);
    assert!(catch_unwind(AssertUnwindSafe(|| drop(unused))).is_err());
}
