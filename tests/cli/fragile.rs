//! An agent with one chosen bug, for showing that a check can fail.

use serde_json::Value;

use crate::support::{Ran, Room};

/// Writes `fragile.toml`. `api` is `messages` or `chat`; `agent.py` lists the bugs.
pub fn install(room: &Room, api: &str, bugs: &str) {
    let program = room.write("agent.py", include_str!("fragile/agent.py"));
    let profile = format!(
        r#"command = ["python3", "-S", {program:?}, "{api}", "{bugs}"]
        prompt.args = ["{{{{ url }}}}", "{{{{ prompt }}}}"]
        permission = {{ read-only = {{}}, danger-full-access = {{}} }}
        tools.shell = {{ name = "sh", input = {{ command = "{{{{ command }}}}" }} }}
        output = {{ final_message.at = "/message", input_tokens.at = "/tokens", output_tokens.at = "/tokens" }}"#
    );
    room.write("fragile.toml", profile);
}

/// Runs the installed agent, and returns the cases of the report too.
pub fn run(room: &Room, args: &[&str]) -> (Ran, Vec<Value>) {
    let mut command = room.command(&["run", "--agent", "fragile.toml", "--seal", "off"]);
    let ran = crate::support::run(command.args(["--report", "r.json"]).args(args));
    assert!(room.path("r.json").exists(), "{}", ran.stderr);

    let cases = room.json("r.json")["scenarios"].as_array().unwrap().clone();
    (ran, cases)
}

/// The name of each check that failed.
pub fn checks(case: &Value) -> Vec<&str> {
    crate::wire::strings(case["failures"].as_array().unwrap(), "/check")
}
