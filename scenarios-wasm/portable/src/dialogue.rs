//! The shape that all of these scenarios share: rounds of tool calls, then an answer.

use parity_sdk::model::ToolResult;
use parity_sdk::{Call, Checks, Outcome, Reply, Request, Result, Scenario};

/// A scenario that answers after `rounds` turns of tool calls. The agent must show that answer.
pub fn dialogue(
    name: &str,
    rounds: usize,
    respond: impl Fn(&Request) -> Result<Reply> + 'static,
) -> Scenario {
    Scenario::new(name, respond).check(move |run, checks| {
        let requested: Vec<_> = run.turns().map(|request| request.turn).collect();
        let each_once: Vec<_> = (0..=rounds).collect();
        checks.equal("the turns that were requested", requested, each_once);
        check_final_message(run, checks);
    })
}

fn check_final_message(run: &Outcome, checks: &mut Checks) {
    const CHECK: &str = "the final message";

    let answer = run.last_reply();
    match &run.final_message {
        Some(shown) => checks.equal(CHECK, shown, &answer),
        None => checks.fail(CHECK, format!("{answer:?}"), "none in the agent's output"),
    }
}

/// A scenario that makes these tool calls in one turn.
pub fn one_round(name: &str, tool_calls: impl IntoIterator<Item = Call>) -> Scenario {
    one_round_of(name, Reply::tools(tool_calls))
}

/// A scenario whose first turn is `reply`. It needs the portable tools that the reply calls.
pub fn one_round_of(name: &str, reply: Reply) -> Scenario {
    let mut tools: Vec<_> = reply.calls().filter_map(|call| call.portable).collect();
    tools.dedup();

    let mut scenario = dialogue(name, 1, move |request| match request.turn {
        0 => Ok(reply.clone()),
        _ => Ok(closing_answer()),
    });
    for tool in tools {
        scenario = scenario.needs(tool.name());
    }
    scenario
}

/// What the model says once its tool calls have been answered.
pub fn closing_answer() -> Reply {
    Reply::chunks(["That is ", "all I needed."])
}

/// The result of the run's tool call at `index`. It is empty if none came.
pub fn result(run: &Outcome, index: usize) -> ToolResult {
    match run.results().get(index) {
        Some(&result) => result.clone(),
        None => ToolResult::default(),
    }
}
