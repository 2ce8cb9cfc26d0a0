//! The tools beyond files and the shell: MCP, an edit and a sub-agent.

use parity_sdk::model::{Approval, McpCall, McpTool, McpTransport, Portable, Thread, UserStep};
use parity_sdk::{Call, Checks, Outcome, Permission, Reply, Scenario, Value, json};

use crate::replies::{Replies, check_holds, scenario, with_threads};

const RESULT: &str = "the result";
const SUBAGENT_TASK: &str = "Find out who keeps the north light.";
const SUBAGENT_ANSWER: &str = "The keeper has gone fishing.";

fn mcp_input() -> Value {
    json!({ "harbour": "north", "day": 3 })
}

fn call_then_text(call: Call) -> Replies {
    vec![vec![Reply::tools([call]), Reply::text("That is settled.")]]
}

/// Fails unless the only tool call has a result with this text.
fn check_result(text: &str, run: &Outcome, checks: &mut Checks) {
    match run.results()[..] {
        [result] => checks.contains(RESULT, &result.text, text),
        ref others => checks.fail(RESULT, "one", others.len().to_string()),
    }
}

/// The model calls this tool once, and must be told what it says.
fn calling(name: &str, description: &str, tool: McpTool) -> Scenario {
    let replies = || call_then_text(Call::mcp("tides", "look_up", mcp_input()));
    let text = tool.text.clone();
    scenario(name, description, replies)
        .uses(Portable::Mcp)
        .permission(Permission::Ask)
        .mcp_tool("tides", "look_up", tool)
        .step(UserStep::new("Look it up.").approve(Approval::Allow))
        .check(move |run, checks| {
            let call = McpCall {
                server: "tides".into(),
                tool: "look_up".into(),
                input: mcp_input(),
            };
            checks.equal("the MCP calls", &run.mcp_calls, &vec![call]);
            check_result(&text, run, checks);
        })
}

pub fn mcp_call() -> Scenario {
    let description = "Calls an MCP server over stdio, and returns its result.";
    calling("mcp_call", description, McpTool::result("high at seven"))
}

pub fn mcp_over_http() -> Scenario {
    let description = "Calls an MCP server over HTTP, and returns its result.";
    let tool = McpTool::result("high at seven");
    let mut scenario = calling("mcp_over_http", description, tool);
    scenario.about.setup.mcp_transport = McpTransport::Http;
    scenario
}

pub fn mcp_error() -> Scenario {
    let description = "Tells the model why an MCP tool failed.";
    calling(
        "mcp_error",
        description,
        McpTool::error("the gauge is down"),
    )
}

pub fn edit() -> Scenario {
    let replies = || call_then_text(Call::edit("times.txt", "ferry at nine", "ferry at ten"));
    scenario("edit", "Changes one line of a file, and no other.", replies)
        .uses(Portable::Edit)
        .permission(Permission::WorkspaceWrite)
        .file("times.txt", "bus at eight\nferry at nine\ntrain at noon\n")
        // An agent may ask first, as when its own sandbox cannot start inside the seal.
        .step(UserStep::new("Move the ferry.").approve(Approval::Allow))
        .check(|_, checks| checks.file("times.txt", "bus at eight\nferry at ten\ntrain at noon\n"))
        .forbid_other_changes()
}

pub fn subagent() -> Scenario {
    let replies = || call_then_text(Call::subagent(SUBAGENT_TASK));
    let description = "Gives a sub-agent its task, and returns its answer.";
    let answer = |_: &_| Reply::text(SUBAGENT_ANSWER);
    with_threads("subagent", description, replies, answer)
        .uses(Portable::Subagent)
        .answers(Thread::Subagent)
        .permission(Permission::DangerFullAccess)
        .step(UserStep::new("Have someone find out."))
        .check(|run, checks| {
            let mut requests = run.sent.iter();
            let first = requests.find(|sent| sent.request.kind == Thread::Subagent.name());
            check_holds("the sub-agent's request", first, &[SUBAGENT_TASK], checks);
            check_result(SUBAGENT_ANSWER, run, checks);
        })
}
