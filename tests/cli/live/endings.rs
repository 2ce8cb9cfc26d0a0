//! How an agent stops: at an interrupt, at the end of a step, and once the user has left.

use super::{flawed, play, play_with, shell_agent};

const ONE_STEP: &str = "step.turn.text = 'Hi'\n";

#[test]
fn an_agent_that_goes_on_after_an_interrupt_fails() {
    let script = "setup.permission = 'danger-full-access'
        [[step]]
        interrupt = 'tool'
        turn = [{ tools = { use = 'shell', command = 'sleep 600' } }, { text = 'Done.' }]";
    play_with(&flawed("sound"), script, &[]).passes();
    play_with(&flawed("ignores_interrupt"), script, &[])
        .fails(&["step 1: the interrupt"])
        .prints("went on to ask for turn 1");
}

#[test]
fn so_does_one_that_goes_on_after_a_signal() {
    let agent = shell_agent(
        r#"trap 'stopped=1' INT
        touch up
        until [ "$stopped" ]; do sleep 0.1; done
        python3 -S -c '
import json, os, sys, urllib.request as http
body = {"model": "m", "messages": [{"role": "user", "content": sys.argv[1]}]}
headers = {"authorization": "Bearer k", "content-type": "application/json"}
http.urlopen(http.Request(os.environ["URL"] + "/v1/chat/completions", json.dumps(body).encode(), headers))
' "$0""#,
    );
    let script = "setup.interrupt.file = 'up'\nturn.text = 'Hi'\nexpect.files.up = ''";
    play_with(&agent, script, &[]).fails(&["the interrupt"]);
}

#[test]
fn the_calls_that_an_interrupt_forestalled_keep_their_indexes() {
    let second_steps_first = |test: &str| {
        let script = format!(
            "setup.permission = 'danger-full-access'
            expect.results = {{ index = 2, {test} = 'third' }}
            [[step]]
            interrupt = 'tool'
            turn = [
                {{ tools = {{ use = 'shell', command = 'sleep 600' }} }},
                {{ tools = {{ use = 'shell', command = 'echo second' }} }},
            ]
            [[step]]
            turn = [
                {{ tools = {{ use = 'shell', command = 'echo third' }} }},
                {{ tools = {{ use = 'shell', command = 'echo fourth' }} }},
                {{ text = 'Done.' }},
            ]"
        );
        play(&script, &[])
    };
    second_steps_first("contains").passes();
    second_steps_first("lacks").fails(&["tool result 2"]);
}

#[test]
fn a_step_must_end_with_a_fitting_reason_and_a_launch_without_a_crash() {
    for (flaw, check) in [
        ("gives_no_reason", "step 1: the stop reason"),
        ("cancels_unasked", "step 1: the stop reason"),
        ("crashes_at_the_end", "step 1: the agent"),
        ("asks_late", "the questions"),
    ] {
        play_with(&flawed(flaw), ONE_STEP, &[]).fails(&[check]);
    }
    play_with(&flawed("asks_early"), ONE_STEP, &[])
        .ran
        .exits(1)
        .prints("asked for permission before it had a prompt");
}

#[test]
fn what_an_agent_says_after_its_last_answer_is_checked_too() {
    let script = format!(
        "{ONE_STEP}expect = {{ stdout_lacks = 'secret', events = {{ contains = 'secret', count = 0 }} }}"
    );
    play_with(&flawed("sound"), &script, &[]).passes();
    play_with(&flawed("speaks_late"), &script, &[]).fails(&["stdout", "the events"]);
}
