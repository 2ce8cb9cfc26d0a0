//! The interpreter, compiled natively and driven through the interface that the host uses.

mod inline;
mod judge;
mod properties;
mod strings;

use parity_sdk::model::{Message, Role, Scenario, Source};
use parity_sdk::scenario::ScenarioPack;
use parity_sdk::{Reply, Request, Result, Value};
use scenarios_script::Interpreter;

fn describe(text: &str, inline: bool) -> Result<Scenario> {
    let source = Source {
        path: "it.toml".into(),
        text: text.into(),
        inline,
    };
    let mut pack = Interpreter::describe(&source)?;
    assert_eq!(pack.scenarios.len(), 1);
    Ok(pack.scenarios.remove(0))
}

fn script(text: &str) -> Result<Scenario> {
    describe(text, false)
}

fn inline(reply: &Value) -> Result<Scenario> {
    describe(&reply.to_string(), true)
}

/// The first request of a conversation.
fn request_for(scenario: &Scenario) -> Request {
    Request {
        data: scenario.data.clone(),
        attempt: 1,
        model: "m-1".into(),
        tools: vec!["lookup".into()],
        messages: vec![Message::new(Role::User, "hello")],
        ..Request::default()
    }
}

fn first_reply(scenario: &Scenario) -> Result<Reply> {
    Interpreter::respond(&request_for(scenario))
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let error = result.expect_err(words);
    assert!(error.contains(words), "no {words:?} in {error}");
}
