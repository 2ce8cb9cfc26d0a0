//! Prompts, questions, interrupts and relaunches.

use super::{flawed, play, play_with, shell_agent};
use crate::support::{Room, repo};
use crate::wire::strings;

const TWO_STEPS: &str = "[[step]]\nturn = { text = 'One' }\n[[step]]\nturn = { text = 'Two' }\n";
const COMMAND: &str =
    "turn = [{ tools = { use = 'shell', command = 'touch made' } }, { text = 'Done.' }]";
const STALL: &str = "text = ['One', 'two'], faults = { kind = 'stall' }";

fn example() -> String {
    std::fs::read_to_string(repo("examples/live/session.toml")).unwrap()
}

#[test]
fn the_example_passes_with_the_seal_and_without_and_is_reported_in_order() {
    play(&example(), &["--seal", "off"]).passes();
    let played = play(&example(), &["--seal", "on", "--html", "r.html"]);
    let case = played.passes().case();
    assert_eq!(
        strings(case["conversation"].as_array().unwrap(), "/speaker").join(" "),
        "step user tool_call question answer tool_result assistant stopped \
         step user assistant interrupt stopped \
         step user user tool_call question answer tool_result assistant stopped"
    );
    assert_eq!(case["iterations"], 5);
    assert!(
        played
            .room
            .read("r.html")
            .contains("Step 3, after a relaunch")
    );
}

#[test]
fn a_question_must_be_foreseen_and_a_denial_must_be_needed() {
    let step = |permission: &str, approve: &str| {
        play(
            &format!("setup.permission = '{permission}'\n[[step]]\n{approve}\n{COMMAND}"),
            &[],
        )
    };
    let questions = ["step 1: the questions"];
    step("ask", "").fails(&questions).prints("touch made");
    step("ask", "approve = ['allow', 'deny']").fails(&questions);
    step("ask", "approve = []").fails(&questions);
    step("danger-full-access", "approve = 'deny'").fails(&questions);
    step("danger-full-access", "approve = 'allow'").passes();
}

#[test]
fn each_question_gets_its_own_answer() {
    let script = "setup.permission = 'ask'
        [[step]]
        approve = ['deny', 'allow']
        turn = [
            { tools = [{ use = 'shell', command = 'touch a' }, { use = 'shell', command = 'touch b' }] },
            { text = 'Done.' },
        ]
        [expect]
        absent = ['a']
        files.b = ''
        results = [{ is_error = true }, { is_error = false }]";
    play(script, &[]).passes();
}

#[test]
fn a_step_that_hangs_fails_with_its_number_and_the_last_messages() {
    play_with(&flawed("hangs"), TWO_STEPS, &["--timeout", "8"])
        .fails(&["step 2: the time limit"])
        .prints("the last messages:")
        .prints("session/prompt");
}

#[test]
fn an_agent_that_dies_fails_the_step_that_it_was_in() {
    play_with(&flawed("crashes"), TWO_STEPS, &[])
        .fails(&["step 2: the agent"])
        .prints("exited with 3");
    let silent = "extends = 'reference'\ncommand = ['true']";
    play_with(silent, TWO_STEPS, &[]).fails(&["step 1: the agent", "requests to the model"]);
}

#[test]
fn an_error_in_place_of_an_answer_fails_unless_it_is_expected() {
    let script = "[[step]]\nturn = { faults = { status = 401 } }\n";
    play(script, &[]).fails(&["step 1: the answer"]);
    play(&format!("{script}[expect]\nexit_code = 1"), &[]).passes();
}

#[test]
fn a_step_checks_its_own_answer_stop_reason_and_events() {
    let step = |expect: &str| {
        play(
            &format!("[[step]]\nturn.text = 'One'\nexpect = {{ {expect} }}\n{TWO_STEPS}"),
            &[],
        )
    };
    step("final_equals = 'One', stop_reason = 'end_turn', events = { contains = 'One' }").passes();
    step("final_lacks = 'One', stop_reason = 'refusal', events = { contains = 'Two' }").fails(&[
        "step 1: the final message",
        "step 1: the stop reason",
        "step 1: the events",
    ]);
}

#[test]
fn an_interrupt_during_a_tool_call_leaves_the_results_in_their_places() {
    let script = "setup.permission = 'danger-full-access'
        [[step]]
        interrupt = 'tool'
        turn.tools = { use = 'shell', command = 'sleep 600' }
        [[step]]
        turn = [{ tools = { use = 'shell', command = 'echo second' } }, { text = 'Done.' }]
        [expect]
        results = { index = 1, contains = 'second' }";
    play(script, &[]).passes();
}

#[test]
fn an_interrupt_that_never_happened_is_no_pass() {
    let live = "[[step]]\ninterrupt = 'tool'\nturn.text = 'Quick.'";
    play(live, &[]).fails(&["step 1: the interrupt"]);
    let one_prompt = "setup.interrupt = 'tool'\nturn.text = 'Quick.'";
    play(one_prompt, &[]).fails(&["the interrupt"]);
}

#[test]
fn a_launch_with_one_prompt_is_interrupted_by_a_signal() {
    play(
        &format!("setup.interrupt = 'streaming'\nturn = {{ {STALL} }}"),
        &[],
    )
    .passes();

    let script =
        "setup.interrupt.file = 'up'\nexpect = { requests = 0, exit_code = 130, files.up = '' }";
    let agent = |trap: &str| {
        shell_agent(&format!(
            "trap {trap} INT; touch up; while :; do sleep 0.1; done"
        ))
    };
    play_with(&agent("'exit 130'"), script, &[]).passes();
    play_with(&agent("'exit 0'"), script, &[]).fails(&["the exit code"]);
    play_with(&agent("true"), script, &["--timeout", "3"]).fails(&["the time limit"]);
}

#[test]
fn a_profile_without_a_driver_skips_and_a_missing_adapter_says_how_to_install_it() {
    play_with(&shell_agent("true"), TWO_STEPS, &[])
        .ran
        .prints("SKIP  case/case: the profile mine has no [live]");
    let adapted = "extends = 'reference'\nlive = { adapter = ['not-installed'], install = 'npm install it@1' }";
    play_with(adapted, TWO_STEPS, &[]).is_refused("install it with `npm install it@1`");
    play_with(adapted, "turn.text = 'One'", &[]).passes();
}

#[test]
fn steps_that_cannot_work_are_refused() {
    let relaunches = "[[step]]\nrelaunch = true\nturn.text = 'a'\n".repeat(11);
    for (script, words) in [
        (
            "[[step]]\nrelaunch = true\nturn.text = 'a'",
            "no conversation to resume",
        ),
        (
            "turn.text = 'a'\n[[step]]\nturn.text = 'a'",
            "write [[step.turn]]",
        ),
        (
            "setup.stdin = 'a'\nstep.turn.text = 'a'",
            "the script has steps",
        ),
        ("step = { approve = 'yes', turn.text = 'a' }", "allow"),
        (
            "step = { interrupt = 'soon', turn.text = 'a' }",
            "\"streaming\", \"tool\"",
        ),
        (
            "step = { interrupt.file = '../a', turn.text = 'a' }",
            "not inside the workspace",
        ),
        (
            "step.turn.tools = { use = 'read', path = 'a' }",
            "last turn calls a tool",
        ),
        (
            &format!("{TWO_STEPS}{relaunches}"),
            "relaunches the agent over 10 times",
        ),
        ("step = { expect = {}, turn.text = 'a' }", "checks nothing"),
        (
            "step.turn.text = 'a'\nexpect.usage = { input_tokens = 1, output_tokens = 1 }",
            "reports no `usage`",
        ),
        (
            "step.turn.text = 'a'\nexpect.mcp_calls = { server = 'db', tool = 'drop' }",
            "which `setup.mcp` lacks",
        ),
        (&TWO_STEPS.repeat(51), "over 100 steps"),
    ] {
        play(script, &[]).is_refused(words);
    }
}

#[test]
fn a_server_plays_the_turns_of_all_steps_in_a_row() {
    let room = Room::new();
    room.write("s/case.toml", TWO_STEPS);
    let server = room.serve(&["--scenarios", "s", "--scenario", "case"]);
    let second = crate::sessions::chat(&["Hi", "One", "And?"]);
    let answer = server.post("/v1/chat/completions", &second).ok().json();
    assert_eq!(answer["choices"][0]["message"]["content"], "Two");
}
