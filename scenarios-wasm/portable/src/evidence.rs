//! Checks tool results, which every agent words in its own way. Some APIs have no mark for an error.

use parity_sdk::model::ToolResult;
use parity_sdk::{Checks, Outcome};

use crate::denial::is_denial;
use crate::dialogue::result;
use crate::words;

/// The result is not marked as an error, and has each of the texts.
pub fn success(checks: &mut Checks, check: &str, result: &ToolResult, texts: &[&str]) {
    if result.is_error {
        return checks.fail(check, "no error", format!("the error {:?}", result.text));
    }
    for text in texts {
        checks.contains(check, &result.text, text);
    }
}

/// The model can tell that the run's one tool call was not carried out.
pub fn denial(checks: &mut Checks, check: &str, run: &Outcome) {
    let result = result(run, 0);
    // The workspace's path may have any words in it, and they are not the agent's.
    let said = result.text.replace(&run.workspace, "");
    if !result.is_error && !is_denial(&said) {
        let expected = "marked as an error, or saying that it was not carried out";
        checks.fail(check, expected, format!("{:?}", result.text));
    }
}

/// The model can tell that the command failed.
pub fn failure(checks: &mut Checks, check: &str, result: &ToolResult, code: &str) {
    let text = result.text.to_lowercase();
    let words = words::of(&text);
    let gives_code = words::exit_codes(&words).any(|given| given == code);
    if !result.is_error && !gives_code {
        let expected = format!("marked as an error, or giving the exit code {code}");
        checks.fail(check, expected, format!("{:?}", result.text));
    }
}

/// A shell command for [`not_run_twice`] to find the trace of. Its `mkdir` fails on a second run.
pub fn mark_run(name: &str) -> String {
    format!("mkdir {name}.ran 2>/dev/null || : > {name}.ran-twice")
}

/// The command that [`mark_run`] made with this name ran once at most.
pub fn not_run_twice(checks: &mut Checks, name: &str) {
    checks.absent(&format!("{name}.ran-twice"));
}
