//! Sub-agents and summaries, which are scripted apart from the main conversation.

use super::{flawed, play, play_with};

const DELEGATING: &str = "turn = [{ tools = { use = 'subagent', prompt = 'Read it.' } }, { text = '{{ results[0].text }}' }]\n";
const SUBAGENT: &str = "subagent = [
    { tools = { use = 'read', path = 'note' }, expect.request_contains = 'Read it.' },
    { text = 'It says {{ (results[0].text | match(\"plum\")) }}' },
]\n";
const FILLING: &str = "setup.files.note = 'plum'
    [[step]]
    turn = [
        { tools = { use = 'read', path = 'note' }, usage = { input_tokens = 900000, output_tokens = 1 } },
        { tools = { use = 'read', path = 'note' }, faults = { status = 429, retry_after = 0, attempts = [1] } },
        { text = '{{ results[0].text }}', expect.request_lacks = 'PARITY_SCENARIO' },
    ]\n";

#[test]
fn a_subagent_has_turns_of_its_own() {
    let script = format!(
        "setup.files.note = 'plum'\nexpect.final_equals = 'It says plum'\n{DELEGATING}{SUBAGENT}"
    );
    assert_eq!(play(&script, &[]).passes().case()["iterations"], 2);
}

#[test]
fn a_thread_that_is_scripted_must_take_place() {
    let script = "turn.text = 'Hi'\nsubagent.text = 'Unasked'\nsummary.text = 'Unasked'";
    play(script, &[]).fails(&["subagent: the turns", "summary: the turns"]);
}

#[test]
fn a_subagent_that_is_not_scripted_is_a_miss() {
    play(&format!("[[step]]\n{DELEGATING}"), &[])
        .fails(&["POST /v1/messages"])
        .prints("has started a sub-agent");
}

#[test]
fn a_case_keeps_its_place_when_its_token_is_gone() {
    let expect = "[expect]\nattempts = [1, 2, 1]\nfinal_equals = 'plum'\nresults = { index = 1, equals = 'plum' }";
    play_with(&flawed("sound"), &format!("{FILLING}{expect}"), &[]).passes();

    let scripted =
        format!("{FILLING}[summary]\ntext = 'So far.'\nexpect.request_contains = 'pear'");
    play_with(&flawed("sound"), &scripted, &[]).fails(&["summary: the request for turn 0"]);
}

#[test]
fn an_answer_becomes_the_call_that_an_agent_finishes_with() {
    let profile = format!(
        "{}[[side_request]]
        thread = 'subagent'
        system_matches = 'sub-agent'
        with_tools = true
        finish = {{ name = 'done', input.answer = '{{{{ text }}}}' }}",
        flawed("sound")
    );
    // This agent takes only a text from its sub-agent, so a call leaves it with nothing.
    let script = format!(
        "subagent.text = 'Plum'\nexpect.results = {{ equals = '' }}\n[[step]]\n{DELEGATING}"
    );
    play_with(&profile, &script, &[]).passes();
    play_with(&flawed("sound"), &script, &[]).fails(&["tool result 0"]);
}
