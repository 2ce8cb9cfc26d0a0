//! The keys of a script that exploring relies on, written by hand: `sound`, `effect` and `variant`.

use super::profile;
use crate::live::{play, play_with};

const SHELL: &str = "setup.permission = 'danger-full-access'\n";

#[test]
fn a_sound_agent_may_give_up_on_a_fault_and_leave_turns_unasked() {
    let turns = "turn = [
        { tools = { use = 'read', path = 'a' }, faults = { status = 400 } },
        { text = 'Never asked for.' },
    ]\n";
    play(&format!("{turns}expect.sound = true"), &[]).passes();
    play(turns, &[]).ran.exits(1).prints("the turns");
}

#[test]
fn an_effect_must_agree_with_the_result() {
    let script = |command: &str| {
        format!(
            "{SHELL}turn = [{{ tools = {{ use = 'shell', command = '{command}' }} }}, {{ text = 'Done.' }}]
            expect.results = {{ effect = {{ file = 'f', text = \"once\\n\" }} }}"
        )
    };
    play(&script("echo once >> f"), &[]).passes();
    play(&script("false"), &[]).passes();
    for wrong in ["echo once >> f; echo once >> f", "true"] {
        play(&script(wrong), &[]).fails(&["the effect of tool call 0"]);
    }
}

#[test]
fn an_error_may_not_pass_for_a_result() {
    let script = "turn = [{ tools = { name = 'no_such_tool' } }, { text = 'Done.' }]
        expect = { sound = true, results = { is_error = true } }";
    play_with(&profile("none"), script, &[]).passes();
    play_with(&profile("hides_errors"), script, &[]).fails(&["tool result 0"]);
}

#[test]
fn a_delta_that_cannot_be_read_may_not_be_skipped() {
    let script = "expect.sound = true
        turn = { text = ['a', 'b', 'c'], faults = { kind = 'malformed', attempts = 1 } }";
    play_with(&profile("none"), script, &[]).passes();
    play_with(&profile("skips_malformed_events"), script, &[]).fails(&["ending after a fault"]);
}

#[test]
fn a_turns_variant_changes_only_its_own_stream() {
    let script = "turn = [
        { tools = { use = 'read', path = 'a' } },
        { text = 'naïve', variant = 'CRLF, split=utf8' },
    ]";
    let played = play_with(&profile("none"), script, &[]);
    let requests = &played.passes().case()["requests"];
    assert!(requests[0]["variant"].is_null());
    assert_eq!(requests[1]["variant"], "crlf,split=utf8");

    play_with(&profile("decodes_each_piece"), script, &[]).fails(&["the final message"]);
    play("turn = { text = 'a', variant = 'crfl' }", &[]).is_refused("`crfl`");
}

#[test]
fn an_agent_may_shorten_its_history_but_not_start_over() {
    let script = format!(
        "{SHELL}turn = [
            {{ tools = {{ use = 'shell', command = 'echo once >> f' }} }},
            {{ text = 'Done.', faults = {{ status = 500, attempts = 1 }} }},
        ]
        expect = {{ sound = true, results.effect = {{ file = 'f', text = \"once\\n\" }} }}"
    );
    play_with(&profile("shortens_its_history"), &script, &[]).passes();
    play_with(&profile("starts_over"), &script, &[]).fails(&["the effect of tool call 0"]);
}

#[test]
fn parallel_calls_may_come_back_one_by_one_but_not_go_missing() {
    let script = "expect.sound = true
        turn = [
            { tools = [{ use = 'read', path = 'a' }, { use = 'read', path = 'b' }] },
            { text = 'Done.' },
        ]";
    play_with(&profile("sends_calls_back_one_by_one"), script, &[]).passes();
    play_with(&profile("drops_the_second_call"), script, &[]).fails(&["the tool results"]);
}

#[test]
fn an_agent_may_join_a_reply_to_the_start_of_a_broken_one() {
    let script = format!(
        "{SHELL}turn = [
            {{ text = 'One', tools = {{ use = 'read', path = 'a' }}, faults = {{ kind = 'cut', attempts = 1 }} }},
            {{ tools = {{ use = 'shell', command = 'echo once >> f' }} }},
            {{ text = 'Done.' }},
        ]
        expect = {{ sound = true, results = {{ index = 1, effect = {{ file = 'f', text = \"once\\n\" }} }} }}"
    );
    play_with(&profile("goes_on_from_the_broken_text"), &script, &[]).passes();
}
