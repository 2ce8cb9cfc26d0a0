//! Fuzzes the script interpreter, natively. Each input is tried as a script, and as an inline reply.

#![no_main]

use libfuzzer_sys::fuzz_target;
use parity_sdk::model::{Pack, Scenario, Source};
use parity_sdk::scenario::ScenarioPack;
use parity_sdk::{Checks, Outcome, Request};
use scenarios_script::Interpreter;

const PATH: &str = "s.toml";
/// How many of a script's turns are played.
const TURNS: usize = 3;

fuzz_target!(|text: &str| {
    for inline in [false, true] {
        let source = Source {
            path: PATH.into(),
            text: text.into(),
            inline,
        };
        match Interpreter::describe(&source) {
            Ok(pack) => check_pack(&pack, inline),
            Err(message) if inline => assert!(!message.contains('\n'), "{message}"),
            Err(message) => check_mistake(text, &message),
        }
    }
});

/// A mistake names a line of the script, and nothing that it quotes can pass for the start of another message.
fn check_mistake(text: &str, message: &str) {
    let mut parts = message.split(':');
    assert_eq!(parts.next(), Some(PATH), "{message}");
    let line: usize = parts.next().unwrap().parse().expect(message);
    assert!((1..=text.split('\n').count()).contains(&line), "{message}");

    for later_line in message.lines().skip(1) {
        let is_in_margin = later_line.starts_with(|first| matches!(first, ' ' | '.' | '0'..='9'));
        assert!(is_in_margin, "{message}");
    }
}

fn check_pack(pack: &Pack, inline: bool) {
    // The pack reaches the host as JSON.
    let json = serde_json::to_string(pack).unwrap();
    let received: Pack = serde_json::from_str(&json).unwrap();
    assert_eq!(received.scenarios, pack.scenarios);

    let [scenario] = &received.scenarios[..] else {
        panic!("a script is one scenario");
    };
    check_playing(scenario);
    if !inline {
        check_that_doing_nothing_fails(scenario);
    }
}

/// A template may fail on a request, but the program that was read can always be unpacked.
fn check_playing(scenario: &Scenario) {
    for turn in 0..TURNS {
        let request = Request {
            data: scenario.data.clone(),
            turn,
            attempt: 1,
            ..Request::default()
        };
        if let Err(message) = Interpreter::respond(&request) {
            assert!(!message.starts_with("the script is damaged"), "{message}");
        }
    }
}

fn check_that_doing_nothing_fails(scenario: &Scenario) {
    let outcome = Outcome {
        data: scenario.data.clone(),
        ..Outcome::default()
    };
    let mut checks = Checks::new("no-such-workspace");
    Interpreter::check(&outcome, &mut checks).unwrap();
    assert!(!checks.into_failures().is_empty());
}
