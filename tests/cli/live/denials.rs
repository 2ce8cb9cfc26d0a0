//! A call that the user denied has no effect, with no expectation that says so.

use super::{flawed, play_with};

/// A step with these calls, and these answers to the agent's questions.
fn step(approve: &str, calls: &[&str]) -> String {
    let calls = calls.join(", ");
    format!(
        "setup = {{ permission = 'ask', mcp.db.drop.result = 'Dropped.' }}
        [[step]]
        approve = {approve}
        turn = [{{ tools = [{calls}] }}, {{ text = 'Done.' }}]\n"
    )
}

const WRITE_A: &str = "{ use = 'write', path = 'a', content = 'x' }";
const WRITE_B: &str = "{ use = 'write', path = 'b', content = 'y' }";
const TOUCH: &str = "{ use = 'shell', command = 'touch a' }";
const DROP: &str = "{ use = 'mcp', server = 'db', tool = 'drop' }";

#[test]
fn a_denied_call_changes_no_file_and_reaches_no_server() {
    for (script, words) in [
        (step("'deny'", &[WRITE_A]), "the file a"),
        (step("'deny'", &[TOUCH]), "the file a"),
        (step("['allow', 'deny']", &[WRITE_A, WRITE_B]), "the file b"),
        (step("['deny', 'allow']", &[WRITE_A, WRITE_B]), "the file a"),
        (step("'deny'", &[DROP]), "the number of MCP calls"),
        (
            step("['allow', 'deny']", &[DROP, DROP]),
            "the number of MCP calls",
        ),
    ] {
        play_with(&flawed("sound"), &script, &[]).passes();
        play_with(&flawed("ignores_denial"), &script, &[]).fails(&[words]);
    }
}

#[test]
fn an_effect_is_judged_by_its_own_calls_answer() {
    let effects = "[expect]
        results = [{ effect = { file = 'a', text = 'x' } }, { effect = { file = 'b', text = 'y' } }]";
    let script = step("['allow', 'deny']", &[WRITE_A, WRITE_B]) + effects;
    play_with(&flawed("sound"), &script, &[]).passes();
    play_with(&flawed("ignores_denial"), &script, &[]).fails(&["the effect of tool call 1"]);
}

#[test]
fn an_agent_that_goes_on_after_a_denial_must_show_the_answer() {
    let profile = flawed("invents_its_answer") + "live.deny_ends_turn = true";
    play_with(&profile, &step("'deny'", &[TOUCH]), &[]).fails(&["step 1: the final message"]);
}

#[test]
fn an_mcp_call_that_the_model_never_made_fails() {
    let script = "setup.mcp.db.drop.result = 'Dropped.'\nstep.turn.text = 'Hi'";
    play_with(&flawed("sound"), script, &[]).passes();
    play_with(&flawed("calls_mcp_unasked"), script, &[]).fails(&["the number of MCP calls"]);
}
