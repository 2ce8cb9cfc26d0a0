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

#[test]
fn a_summary_that_is_shown_late_is_no_part_of_the_answer() {
    let script = format!("expect.final_equals = 'plum'\n{FILLING}");
    play_with(&flawed("shows_summary_late"), &script, &[]).passes();

    let scripted = format!("summary.text = 'So far.'\n{script}");
    play_with(&flawed("shows_summary_late"), &scripted, &[]).passes();
}

#[test]
fn a_retry_with_words_of_the_agents_own_is_the_next_attempt() {
    let script = "expect.attempts = [2]
        [[step]]
        turn = { text = 'Hi', faults = { status = 429, retry_after = 0, attempts = [1] } }";
    play_with(&flawed("nudges"), script, &[]).passes();
}

#[test]
fn each_subagent_plays_its_turns_once() {
    let script = "subagent.text = 'Plum'
        [[step]]
        turn = [
            { tools = [{ use = 'subagent', prompt = 'First.' }, { use = 'subagent', prompt = 'Second.' }] },
            { text = 'Done.' },
        ]";
    play_with(&flawed("sound"), script, &[]).passes();
    for flaw in ["skips_a_subagent", "repeats_a_subagent"] {
        play_with(&flawed(flaw), script, &[]).fails(&["subagent: the attempts at each turn"]);
    }

    // The second sub-agent's request is no retry of the first one's.
    let waiting = format!("subagent.expect.retry_wait_ms = 1\n{script}");
    play_with(&flawed("sound"), &waiting, &[]).fails(&["subagent: the request for turn 0"]);
}

#[test]
fn a_summary_excuses_only_the_results_that_it_sums_up() {
    let script = FILLING.replace("{{ results[0].text }}", "Done.");
    play_with(&flawed("drops_results_after_summary"), &script, &[])
        .fails(&["step 1: the tool results"]);
}
