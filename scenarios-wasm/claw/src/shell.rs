//! The scenarios that run a shell command, with and without the user's approval.

use parity_sdk::model::{Permission, ToolResult};
use parity_sdk::{Call, Checks, Outcome, Scenario, json};

use crate::contract::{PERMISSIONS, Step, two_turns};
use crate::evidence::{member, result, result_member};

/// A line of PARITY.md.
const SHELL: &str = "Shell commands run and return their output";

pub fn bash_stdout_roundtrip() -> Scenario {
    const PRINTED: &str = "alpha from bash";

    let steps = [Step::succeeds(print("toolu_bash_stdout", PRINTED))];
    let answer =
        |results: &[&ToolResult]| format!("bash completed: {}", member(results[0], "/stdout"));
    two_turns("bash_stdout_roundtrip", steps, answer)
        .describe("bash", "Runs a shell command with full access.")
        .backs(SHELL)
        .permission(Permission::DangerFullAccess)
        .only_tools(&["bash"])
        .check(|run, checks| check_stdout(run, checks, PRINTED))
}

pub fn bash_permission_prompt_approved() -> Scenario {
    const PRINTED: &str = "approved via prompt";

    let steps = [Step::succeeds(print("toolu_bash_prompt_allow", PRINTED))];
    let answer = |results: &[&ToolResult]| {
        let stdout = member(results[0], "/stdout");
        format!("bash approved and executed: {stdout}")
    };
    let scenario = two_turns("bash_permission_prompt_approved", steps, answer);
    let description = "Asks before running a shell command, and runs it on yes.";
    asking_the_user(scenario, "y\n")
        .describe("permissions", description)
        .backs(SHELL)
        .check(|run, checks| check_stdout(run, checks, PRINTED))
}

pub fn bash_permission_prompt_denied() -> Scenario {
    const UNPRINTED: &str = "should not run";

    let steps = [Step::fails(print("toolu_bash_prompt_deny", UNPRINTED))];
    let answer = |results: &[&ToolResult]| format!("bash denied as expected: {}", results[0].text);
    let scenario = two_turns("bash_permission_prompt_denied", steps, answer);
    let description = "Asks before running a shell command, and refuses on no.";
    asking_the_user(scenario, "n\n")
        .describe("permissions", description)
        .check(|run, checks| {
            let error = result(run, 0).text;
            checks.contains("the tool's error", &error, "denied by user approval prompt");

            let stdout = result_member(run, 0, "/stdout");
            checks.lacks("the denied command's stdout", &stdout, UNPRINTED);
        })
}

fn print(id: &str, text: &str) -> Call {
    let input = json!({ "command": format!("printf '{text}'"), "timeout": 1000 });
    Call::named("bash", input).with_id(id)
}

/// Puts the agent in a mode in which a command needs the approval of the user, who types `answer`.
fn asking_the_user(scenario: Scenario, answer: &str) -> Scenario {
    const PROMPT: [&str; 2] = [
        "Permission approval required",
        "Approve this tool call? [y/N]:",
    ];

    scenario
        .backs(PERMISSIONS)
        .permission(Permission::WorkspaceWrite)
        .only_tools(&["bash"])
        .stdin(answer)
        .check(|run, checks| {
            for words in PROMPT {
                checks.contains("the approval prompt on stdout", &run.stdout, words);
            }
        })
}

fn check_stdout(run: &Outcome, checks: &mut Checks, expected: &str) {
    let stdout = result_member(run, 0, "/stdout");
    checks.equal("the command's stdout", stdout, expected);
}
