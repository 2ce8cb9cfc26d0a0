//! What every script checks: the retries that it demands or refuses, and the files that may change.

use parity_sdk::model::{Change, FaultKind, Message, Received, Role};
use parity_sdk::scenario::ScenarioPack;
use parity_sdk::{Checks, Outcome};
use scenarios_script::Interpreter;

use crate::script;

const REPEATED: [&str; 1] = ["the attempts at each turn"];
const NONE: [&str; 0] = [];

fn answered(turn: usize) -> Received {
    Received {
        kind: Received::TURN.into(),
        status: 200,
        turn,
        attempt: 1,
        ..Received::default()
    }
}

fn cut(turn: usize) -> Received {
    Received {
        fault: Some(FaultKind::Cut),
        ..answered(turn)
    }
}

/// A run that made these requests and ended well, with the model's last words.
fn run_of(requests: &[Received]) -> Outcome {
    Outcome {
        exit_code: Some(0),
        final_message: Some("done".into()),
        messages: vec![Message::new(Role::Assistant, "done")],
        requests: requests.to_vec(),
        ..Outcome::default()
    }
}

fn failed_checks(text: &str, mut run: Outcome) -> Vec<String> {
    run.data = script(text).unwrap().data;
    let mut checks = Checks::new("");
    Interpreter::check(&run, &mut checks).unwrap();
    let failures = checks.into_failures();
    failures.into_iter().map(|failure| failure.check).collect()
}

#[test]
fn any_turn_that_was_answered_whole_may_not_be_asked_for_again() {
    let text = "turn = [{ text = 'a' }, { text = 'done' }]";
    assert_eq!(failed_checks(text, run_of(&[0, 1].map(answered))), NONE);
    for turns in [[0, 0, 1], [0, 1, 1], [0, 1, 0]] {
        assert_eq!(failed_checks(text, run_of(&turns.map(answered))), REPEATED);
    }
}

#[test]
fn a_fault_excuses_only_the_request_after_it() {
    let text = "turn = { text = 'done', faults = { kind = 'cut', attempts = 1 } }";
    assert_eq!(failed_checks(text, run_of(&[cut(0), answered(0)])), NONE);
    let once_too_often = run_of(&[cut(0), answered(0), answered(0)]);
    assert_eq!(failed_checks(text, once_too_often), REPEATED);
}

#[test]
fn a_reply_that_is_no_answer_or_a_script_that_counts_allows_a_repeat() {
    for text in [
        "turn.text = ' '",
        "turn.thinking = 'hm'",
        "turn = { text = 'done', stop = 'max_tokens' }",
        "turn.text = 'done'\nexpect.requests = 2",
        "turn.text = 'done'\nexpect.attempts = [2]",
    ] {
        let run = run_of(&[0, 0].map(answered));
        assert_eq!(failed_checks(text, run), NONE, "{text}");
    }
}

#[test]
fn a_slow_reply_excuses_a_repeat_only_if_the_agent_gives_up() {
    let text = "turn = { text = 'done', pacing.first_token_ms = 9000 }";
    let mut run = run_of(&[0, 0].map(answered));
    assert_eq!(failed_checks(text, run.clone()), REPEATED);
    run.exit_code = Some(1);
    assert_eq!(failed_checks(text, run), NONE);
}

#[test]
fn an_agent_may_not_end_well_with_no_answer_where_a_retry_would_get_one() {
    let once = "turn = { text = 'done', faults = { kind = 'cut', attempts = 1 } }";
    let always = "turn = { text = 'done', faults.kind = 'cut' }";
    let mut silent = run_of(&[cut(0)]);
    silent.final_message = None;
    silent.messages.clear();
    assert_eq!(failed_checks(once, silent.clone()), ["the final message"]);
    assert_eq!(failed_checks(always, silent.clone()), NONE);

    silent.exit_code = Some(1);
    assert_eq!(failed_checks(once, silent), NONE);
}

#[test]
fn a_file_may_change_only_if_a_tool_call_could_have_changed_it() {
    let blames_the_file = |tool_call: &str| {
        let text = format!("turn = [{{ tools = {{ {tool_call} }} }}, {{ text = 'done' }}]");
        let mut run = run_of(&[0, 1].map(answered));
        run.changes.insert("a".into(), Change::Edited);
        failed_checks(&text, run).contains(&"the file a".into())
    };
    assert!(blames_the_file("use = 'read', path = 'a'"));
    assert!(blames_the_file("use = 'search', path = 'a', pattern = 'b'"));
    assert!(blames_the_file("use = 'write', path = 'b', content = ''"));

    for tool_call in [
        "use = 'write', path = './a', content = ''",
        "use = 'write', path = '{{ prompt }}', content = ''",
        "use = 'shell', command = 'make'",
        "name = 'Edit'",
    ] {
        assert!(!blames_the_file(tool_call), "{tool_call}");
    }
}
